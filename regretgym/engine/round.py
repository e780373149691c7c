"""One round, for a batch of runs. Every way of using the suite runs this.

seats act -> pickers pick -> mixes are drawn from -> losses and true gradients
    -> sums for the scores
    -> channels -> router -> seats
"""

from regretgym.compiled import Fixed, IntVec, Record, Vec, kernel, total, window
from regretgym.core.seats import Player, ask
from regretgym.core.stage import Oracle, Stage, rows
from regretgym.core.turns import count_turns, is_worth_halving, list_turns, turn
from regretgym.engine.alternation import Alternation
from regretgym.engine.checkpoints import Recorder
from regretgym.engine.draws import Draws
from regretgym.engine.groups import Regrouping, Rivals
from regretgym.engine.pickers import Pick
from regretgym.feedback.channels import ChannelState
from regretgym.feedback.mailboxes import Mailboxes, Router, message_of, player_in_turn
from regretgym.feedback.schedules.base import ScheduleState

SETTLE_EVERY = 256  # rounds


class Round(Record):
    stage: Stage
    oracle: Oracle
    schedules: list[ScheduleState]  # a task's; a game has none
    alternations: list[Alternation]  # one, if a game's seats move in turn
    picks: list[Pick]
    draws: list[Draws]  # one, if actions are discrete
    channels: list[ChannelState]
    mail: Mailboxes
    router: Router
    watchers: list[Player]
    recorder: Recorder
    number: IntVec  # the `round` of every outgoing message
    points: Fixed
    field_size: Fixed  # the rows at the end of each note that disclose the loss, if any
    queries: Vec  # [(slot, point, coordinate), lane]; the stage's action if there is one point
    values: Vec  # [(slot, point), lane]: the loss at each query point
    paid: Vec  # by slot: the loss that its reward is made of
    truth: Vec  # the gradients, or the loss values
    signal: Vec  # what the channels make of them; the same array if there are no channels
    from_groups: list[Regrouping]  # for the messages' fields that are no views of those arrays
    to_groups: list[Regrouping]
    rivals: list[Rivals]  # for the messages that have `others`

    @kernel
    def run(self, rounds: int) -> int:
        """Returns how many it has played, which is fewer if the router has had to grow."""
        self.router.grown = False
        for played in range(rounds):
            if self.router.grown:
                return played
            self.act()
            if len(self.picks) or len(self.draws):
                self.pick()
            self.finish()
        return rounds

    @kernel
    def choose(self) -> None:
        """Who plays the coming round."""
        stage = self.stage
        if len(self.schedules):
            self.schedules[0].choose(stage.round, stage.who)
            list_turns(stage.turns, stage.who, stage.lockstep)

    @kernel
    def act(self) -> None:
        self.ask_seats(0, count_turns(self.mail.turns))
        for i in range(len(self.from_groups)):
            self.from_groups[i].scatter()
        if self.points > 1:
            self.place(0, self.points)

    @kernel
    def ask_seats(self, first: int, last: int) -> None:
        mail = self.mail
        if is_worth_halving(mail.turns, first, last):
            self.ask_seats(first, (first + last) // 2)
            self.ask_seats((first + last) // 2, last)
            return
        for i in range(first, last):
            slot, seat, k, count = turn(mail.turns, i)
            player = player_in_turn(mail, seat, k, count)
            message = window(mail.outgoing[slot], k, count)
            ask(player, message.action)
            if len(message.note):
                player.annotate(message.note)

    @kernel
    def pick(self) -> None:
        for i in range(len(self.picks)):
            self.picks[i].make(self.stage.round)
        if len(self.draws):
            self.draws[0].draw()
            for i in range(len(self.from_groups)):
                self.from_groups[i].scatter()

    @kernel
    def finish(self) -> None:
        stage = self.stage
        if self.points > 1:
            self.score_each_point()
        else:
            self.oracle.reveal()
            self.oracle.evaluate(stage.action, stage.loss, stage.gradient)
            self.oracle.score()
            stage.evaluations += 1
        alternating = len(self.alternations)
        if alternating:
            self.alternations[0].pass_turn()
        if len(self.channels):
            self.signal[:] = self.truth
            if self.points == 1:
                self.paid[:] = stage.loss
            for i in range(len(self.channels)):
                self.channels[i].apply(self.signal)
        for i in range(len(self.recorder.counters)):
            self.recorder.counters[i].add()
        if stage.round % SETTLE_EVERY == 0:
            stage.settle()
        if stage.round == self.recorder.rounds[self.recorder.recorded]:
            self.oracle.summarize()
            self.recorder.record()
        self.number[:] = stage.round
        for i in range(len(self.to_groups)):
            self.to_groups[i].gather()
        for i in range(len(self.rivals)):
            self.rivals[i].gather()
        for slot in range(len(stage.who) if self.field_size else 0):
            note = message_of(self.mail, slot, 0, self.lanes).note
            self.oracle.disclose(slot, note[len(note) - self.field_size :])
        self.router.route()
        for i in range(len(self.watchers)):
            self.watchers[i].watch()
        if alternating:
            self.alternations[0].close()
        stage.round += 1
        if len(self.schedules):
            self.choose()

    @kernel
    def score_each_point(self) -> None:
        """Score every query point on the same losses, and leave their mean on the stage."""
        stage, points = self.stage, self.points
        self.place(0, points)
        self.oracle.reveal()
        for point in range(points):
            self.place(point, point + 1)
            self.oracle.evaluate(stage.action, stage.loss, stage.gradient)
            self.oracle.score()
            stage.evaluations += 1
            for slot in range(len(stage.loss)):
                self.values[slot * points + point] = stage.loss[slot]
        for slot in range(len(stage.loss)):
            self.paid[slot] = total(self.values[slot * points : (slot + 1) * points]) / points
        self.place(0, points)
        self.oracle.evaluate(stage.action, stage.loss, stage.gradient)

    @kernel
    def place(self, first: int, last: int) -> None:
        """Put the mean of these query points on the stage."""
        stage = self.stage
        for slot in range(len(stage.who)):
            x, queries = (
                rows(stage, stage.action, slot),
                self.queries[self.points * stage.offsets[slot] :],
            )
            x[:] = 0
            for point in range(first, last):
                x += queries[point * len(x) : (point + 1) * len(x)] / (last - first)
