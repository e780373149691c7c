"""What is kept of a run: the stage at each checkpoint."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.compiled import Ints, IntVec, Record, Stack, Vec, kernel, seldom, window, zeros
from regretgym.core import checks
from regretgym.core.stage import rows
from regretgym.core.staging import sum_rows
from regretgym.core.turns import Turns, count_turns, turn
from regretgym.engine.counters import Counter, on_simplices
from regretgym.engine.setup import Setup
from regretgym.feedback.mailboxes import Mailboxes, player_of


class Recorder(Record):
    opaque = True

    rounds: Ints  # ends with 0
    recorded: int
    mail: Mailboxes
    turns: Turns  # of all whose actions count in this round
    movers: IntVec  # those who chose theirs in it
    signal: Vec
    mixes: Vec  # if actions are discrete and `bases` is asked for: what they were drawn from
    actions: Stack  # these are [checkpoint, row, lane]
    gradients: Stack
    sums: Stack
    who: Stack
    bases: Stack  # these two have no rows unless asked for
    signals: Stack
    counters: list[Counter]

    @seldom
    @kernel
    def record(self) -> None:
        stage, index = self.mail.stage, self.recorded
        self.recorded += 1
        self.actions[index] = stage.action
        self.gradients[index] = stage.gradient
        self.sums[index] = stage.settled + stage.recent
        self.who[index] = self.movers
        for i in range(len(self.counters)):
            self.counters[i].keep(index)
        if len(self.signals[index]):
            self.signals[index] = self.signal
        if len(self.bases[index]) and len(self.mixes):
            self.bases[index] = self.mixes
        elif len(self.bases[index]):
            self.bases[index] = stage.action
            for i in range(count_turns(self.turns)):
                slot, seat, k, count = turn(self.turns, i)
                base = rows(stage, window(self.bases[index], k, count), slot)
                player_of(self.mail, seat, k, count).report(base)


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """The arrays that engines record into. Their last axis runs over all the runs."""

    rounds: NDArray[np.int64]
    actions: Any
    gradients: Any
    sums: Any
    who: Any
    bases: Any
    signals: Any
    swaps: Any
    weighted: Any
    history: Any
    arrivals: Any
    delays: Any  # the number delivered, the sum of their delays, and the longest
    altered: Any  # 1 where a wrapper from elsewhere changed an action or a message

    @classmethod
    def allocate(
        cls,
        setup: Setup,
        runs: int,
        rounds: Any,
        base: bool = False,
        trace: bool = False,
        swaps: bool = False,
        weighted: bool = False,
    ) -> "Checkpoints":
        problem, count = setup.problem, len(rounds)
        size, slots = int(problem.offsets[-1]), problem.slots
        receivers = len(problem.seats) if problem.shared else 1
        shapes = {
            "actions": (count, size),
            "gradients": (count, size),
            "sums": (count, sum_rows(problem)["statistics"].stop),
            "who": (count, slots),
            "bases": (count, size * (base or (trace and problem.discrete))),
            "signals": (count, (slots * setup.points or size) * trace),
            "swaps": (count, len(on_simplices(problem)) if swaps else 0),
            "weighted": (count, int(problem.offsets[len(problem.accounts)]) * weighted),
            "history": (setup.horizon * setup.queries * bool(problem.history), problem.history),
            "arrivals": (setup.horizon * slots * receivers * trace,),
            "delays": (3,),
            "altered": (),
        }
        entries = sum(math.prod(shape) for shape in shapes.values())
        remedy = "Use fewer seeds, checkpoints or rounds."
        checks.fits_in_memory("the record of these runs", entries, runs, remedy=remedy)
        if problem.randomize:  # each run keeps its own instance
            drawn = sum(each.size for each in vars(problem).values() if type(each) is np.ndarray)
            checks.fits_in_memory("the drawn instances", drawn, runs, remedy="Use fewer seeds.")
        arrays = {name: zeros(*shape, runs) for name, shape in shapes.items()}
        arrays["arrivals"] = arrays["arrivals"].view(np.int64)
        return cls(np.asarray(rounds, dtype=np.int64), **arrays)

    @classmethod
    def of_now(cls, mail: Mailboxes) -> "Checkpoints":
        """One checkpoint, at the round that was played last."""
        stage = mail.stage
        none = stage.action[None, :0]
        return cls(
            rounds=np.array([stage.round - 1]),
            actions=stage.action[None].copy(),
            gradients=stage.gradient[None].copy(),
            sums=(stage.settled + stage.recent)[None],
            who=none,
            bases=none,
            signals=none,
            swaps=none,
            weighted=none,
            history=stage.history,
            arrivals=mail.arrivals,
            delays=np.array([mail.delivered, mail.waited, mail.longest]),
            altered=np.zeros(stage.lanes),
        )

    @property
    def _arrays(self) -> list[Any]:
        return [getattr(self, field.name) for field in dataclasses.fields(self)[1:]]

    def window(self, first: int, count: int) -> "Checkpoints":
        """The part that belongs to some of the runs."""
        return Checkpoints(self.rounds, *(window(each, first, count) for each in self._arrays))

    @property
    def entries(self) -> int:
        """The numbers that are kept of each run."""
        return sum(math.prod(each.shape[:-1]) for each in self._arrays)

    def blank(self, runs: int) -> "Checkpoints":
        """Empty checkpoints like these, for so many runs."""
        arrays = (zeros(*each.shape[:-1], runs, dtype=each.dtype) for each in self._arrays)
        return Checkpoints(self.rounds, *arrays)

    def reorder(self, runs: Any) -> None:
        for array in self._arrays:
            array[...] = array[..., runs]

    def fill(self, source: "Checkpoints") -> None:
        for own, other in zip(self._arrays, source._arrays, strict=True):
            own[...] = other
