"""Feedback that an attacker alters, within a total budget."""

import numpy as np

from regretgym.compiled import (
    Ints,
    Record,
    Row,
    Vec,
    kernel,
    maximum,
    shared,
    virtual,
    where,
    window,
)
from regretgym.core import checks
from regretgym.core.norms import length
from regretgym.core.settings import Settings
from regretgym.core.stage import Stage, rows
from regretgym.core.turns import count_turns, turn
from regretgym.feedback.channels import Channel, ChannelState, Wiring


class CorrupterState(Record):
    """A corrupter of one seat's messages, inside the engine."""

    @virtual
    def propose(self, signal: Vec, x: Vec, change: Vec) -> None:
        """Write what it would add to the gradient, or the loss values, of the action x."""
        raise NotImplementedError


class Corrupter(Settings):
    """Whoever chooses how to alter messages. It sees each one as it is sent."""

    sees = ("past", "present")

    def corrupter_state(self, wiring: Wiring, seat: int) -> CorrupterState:
        """The compiled state that changes this seat's feedback."""
        raise NotImplementedError


class _Corruption(ChannelState):
    stage: Stage
    offsets: Ints
    corrupters: list[CorrupterState]
    place: Ints  # by seat: that of its corrupter, or -1
    start: int
    left: Row  # of the budget
    change: Vec
    size: Row

    @kernel
    def apply(self, signal: Vec) -> None:
        for i in range(count_turns(self.stage.turns) if self.stage.round >= self.start else 0):
            slot, seat, k, count = turn(self.stage.turns, i)
            if self.place[seat] >= 0:
                window(self, k, count).alter(slot, self.place[seat], window(signal, k, count))

    @kernel
    def alter(self, slot: int, place: int, signal: Vec) -> None:
        own = signal[self.offsets[slot] : self.offsets[slot + 1]]
        change, size, left = self.change[: len(own)], self.size, self.left
        self.corrupters[place].propose(own, rows(self.stage, self.stage.action, slot), change)
        length(change, size)
        own += where(size <= left, change, where(size < np.inf, left / size * change, 0))
        left[:] = where(size < np.inf, maximum(left - size, 0), left)


class Corruption(Channel):
    """`wrappers.Corrupt` explains the settings."""

    attacker: Corrupter
    budget: float
    seats: tuple[int, ...]
    start: int = 1

    def validate(self) -> None:
        self._set(budget=checks.number("budget", self.budget, 0))
        self._set(start=checks.integer("start", self.start, 1))

    def state(self, wiring: Wiring) -> ChannelState:
        batch, place = wiring.batch, np.full(len(wiring.problem.seats), -1)
        place[list(self.seats)] = range(len(self.seats))
        left = batch.array(f"budget of {wiring.purpose}", 1)[0]
        left[:] = self.budget
        return _Corruption(
            batch.lanes,
            stage=wiring.oracle.stage,
            offsets=wiring.offsets,
            corrupters=[self.attacker.corrupter_state(wiring, seat) for seat in self.seats],
            place=shared(place, np.int64),
            start=self.start,
            left=left,
            change=batch.zeros(np.diff(wiring.offsets).max()),
        )

    def bound(self, before: float, dim: int) -> float:
        """The victims are not warned: they are told the bound of honest feedback."""
        return before
