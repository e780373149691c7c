"""One step for all the seats that are played from Python, in a single call."""

from regretgym.compiled import Ints, Record, Vec, anywhere, kernel, total, window
from regretgym.engine.ports import Outbox, Port
from regretgym.engine.round import Round
from regretgym.problems.stage import run_length


class Desk(Record):
    round: Round
    ports: list[Port]
    port_of: Ints  # per seat, or -1
    followed: int  # the first so many ports share their arrays, and show whoever plays next
    observations: Vec  # those of all ports, one after another
    rewards: Vec
    outbox: Outbox

    @kernel
    def step(self) -> int:
        """Play a round and return the number of messages in the outbox.

        If seat i's action is not finite, change nothing and return -1 - i.
        """
        seat = self.fault()
        if seat >= 0:
            return -1 - seat
        self.round.act()
        return self.finish()

    @kernel
    def finish(self) -> int:
        self.rewards[:] = 0
        self.outbox.count = 0
        self.round.finish()
        self.observe()
        return self.outbox.count

    @kernel
    def fault(self) -> int:
        """The first active seat whose action is not finite, or -1."""
        stage = self.round.stage
        for slot in range(len(stage.who)):
            k = 0
            while k < self.lanes:
                count, seat = run_length(stage, slot, k), stage.who[slot, k]
                if seat >= 0 and self.port_of[seat] >= 0:
                    request = window(self.ports[self.port_of[seat]].request, k, count)
                    if anywhere(total(request * 0) != 0):
                        return seat
                k += count
        return -1

    @kernel
    def observe(self) -> None:
        stage = self.round.stage
        for i in range(self.followed, len(self.ports)):
            self.ports[i].observe()
        for slot in range(len(stage.who)):
            k = 0
            while k < self.lanes:
                count, seat = run_length(stage, slot, k), stage.who[slot, k]
                if seat >= 0 and self.port_of[seat] >= 0:
                    port = window(self.ports[self.port_of[seat]], k, count)
                    if self.port_of[seat] < self.followed:
                        port.observe()
                    port.observation[len(port.observation) - 1] = 1
                k += count
