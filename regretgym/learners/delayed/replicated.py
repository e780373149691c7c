"""Copies of a learner, none of which ever waits for feedback."""

import dataclasses
import functools
from typing import Any

import numpy as np

from regretgym.compiled import (
    IntRow,
    Ints,
    Record,
    Vec,
    anywhere,
    inline,
    kernel,
    lane,
    seldom,
    virtual,
    window,
)
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.core.stage import Stage
from regretgym.learners.base import Learner, alike, is_alike, stage_of
from regretgym.learners.delayed.adadelay import AdaDelay
from regretgym.learners.descent import OGD
from regretgym.learners.rates.reading import rate_of

_SHELF = 32  # the copies that are made at a time, where their number is not known
_STATE = 8  # about how many vectors a copy holds


class _Shelf(Record):
    """Some copies for every run. They lie side by side, as lanes: [(copy, run)]."""

    learner: Player
    below: IntRow  # for an idle copy, the next one in the pile


class _Copies(Player):
    shelves: list[_Shelf]
    size: int  # copies per shelf
    playing: IntRow
    runs: int

    def read_rate(self, name: str) -> Any:
        """That of the copy that played last."""
        rates = [rate_of(shelf.learner, name) for shelf in self.shelves]
        lanes = self.playing * self.runs + np.arange(self.runs)
        return None if rates[0] is None else np.concatenate(rates)[lanes]


@inline
def _copy(self: _Copies, index: int) -> _Shelf:
    return window(self.shelves[index // self.size], index % self.size * self.runs, self.lanes)


class _InTurn(_Copies):
    stage: Stage

    @kernel
    def act(self, x: Vec) -> None:
        self.playing[:] = index = (self.stage.round - 1) % self.size
        _copy(self, index).learner.act(x)

    @kernel
    def receive(self, message: Message) -> None:
        _copy(self, (message.round[0] - 1) % self.size).learner.receive(message)


class _LastFreed(_Copies):
    own: Ints  # flags its seat
    used: IntRow  # how many copies have played
    idle: IntRow  # the top of the pile of idle copies, from 1; or 0

    @kernel
    def act(self, x: Vec) -> None:
        for k in range(self.lanes):
            if self.idle[k]:
                self.playing[k] = self.idle[k] - 1
                self.idle[k] = _copy(lane(self, k), self.playing[k]).below[0]
            else:
                if self.used[k] == len(self.shelves) * self.size:
                    self.grow()
                self.playing[k] = self.used[k]
                self.used[k] += 1
        width = 1 if anywhere(self.playing != self.playing[0]) else self.lanes
        for k in range(0, self.lanes, width):
            _copy(window(self, k, width), self.playing[k]).learner.act(window(x, k, width))

    @kernel
    def annotate(self, note: Vec) -> None:
        note[0] = self.playing

    @kernel
    def receive(self, message: Message) -> None:
        if not is_alike(self.own, message):
            return
        width = 1 if anywhere(message.note[0] != message.note[0, 0]) else self.lanes
        for k in range(0, self.lanes, width):
            part, index = window(self, k, width), int(message.note[0, k])
            copy = _copy(part, index)
            copy.learner.receive(window(message, k, width))
            copy.below[:] = part.idle
            part.idle[:] = index + 1

    @seldom
    @virtual
    def grow(self) -> None:
        self.shelves = [*self.shelves, self.make_shelf(len(self.shelves) + 1)]


def _shelf(learner: Any, seat: Seat, runs: int, truth: Any, size: int, shelves: int) -> _Shelf:
    copies = shelves * size * runs * (seat.seats if seat.shared else 1)
    remedy = "Use shorter delays, or fewer agents or seeds."
    checks.fits_in_memory("the learner's copies", copies, _STATE, seat.dim + 1, remedy=remedy)
    return _Shelf(size * runs, learner=learner.player(seat, Batch([0] * size * runs), truth))


class Replicated(Learner):
    """One copy of `learner` per outstanding round, so that no copy plays before its feedback.

    Each round goes to the copy that was freed last, or to a new one. With at most ν rounds
    outstanding, a learner with regret B(T) has at most (ν + 1) B(T/(ν + 1)), for a concave B.
    The default learner is `OGD()`.

    Agents that share a task all keep τ + 1 copies, which take the rounds in turn. Where the env
    declares no τ, each agent learns from its own feedback alone.

    Source: Joulani, György and Szepesvári, "Online Learning under Delayed Feedback" (ICML 2013).
    """

    learner: Any = None

    timed = True

    def validate(self) -> None:
        if self.learner is None:
            return
        if not isinstance(self.learner, Learner) or isinstance(self.learner, Replicated):
            raise TypeError(f"learner must be a learner such as OGD(), not {self.learner!r}")
        if self.learner.needs != "gradient" or isinstance(self.learner, AdaDelay):
            raise ValueError(f"{self.learner!r} handles delays itself: play it without Replicated")

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        given = {name: value for name, value in self._given().items() if name != "learner"}
        learner = dataclasses.replace(self.learner or OGD(), **given)
        if learner.note_size(seat):
            raise IncompatibleError(f"{learner!r} writes notes, which its copies cannot")
        turns, undelayed = self._turns(seat), dataclasses.replace(seat, max_delay=0)
        size = turns or min(_SHELF, 1 + (_SHELF if seat.max_delay is None else seat.max_delay))
        make = functools.partial(_shelf, learner, undelayed, batch.lanes, truth, size)
        fields = {"shelves": [make(1)], "size": size, "runs": batch.lanes}
        if turns:
            return _InTurn(batch.lanes, stage=stage_of(truth), **fields)
        pool = _LastFreed(batch.lanes, own=alike(seat), **fields)
        pool.make_shelf = make
        return pool

    def _turns(self, seat: Seat) -> int:
        """The number of copies that take turns, or 0 for a pool."""
        together = seat.shared and seat.seats > 1
        return (
            min(seat.max_delay + 1, seat.horizon) if together and seat.max_delay is not None else 0
        )

    def needs_timing(self, seat: Seat) -> bool:
        return bool(self._turns(seat))

    def note_size(self, seat: Seat) -> int:
        return int(not self._turns(seat))
