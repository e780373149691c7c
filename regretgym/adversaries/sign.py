"""The adversary that pushes against whatever its victim just did."""

import math

import numpy as np

from regretgym.compiled import Col, Vec, column, kernel, shared, total
from regretgym.core.checks import IncompatibleError
from regretgym.core.random import Batch
from regretgym.problems.seats import Agent, Player, Seat, Truth
from regretgym.problems.stage import Oracle, rows
from regretgym.sets import Ball, Box, Set, Simplex
from regretgym.sets.base import Region
from regretgym.streams.base import Source, Stream

_STEP = 1e-4  # of the central differences, as a share of the set's width


class _Spoiler(Player):
    oracle: Oracle
    region: Region
    seat: int
    zero_sum: bool
    ready: bool  # whether `choice` answers the last round, or before it the default starts
    steps: Col
    joint: Vec
    loss: Vec
    gradient: Vec
    choice: Vec

    @kernel
    def watch(self) -> None:
        stage = self.oracle.stage
        if self.zero_sum:  # what helps it most harms the others most
            self.choice[:] = rows(stage, stage.gradient, self.seat)
            self.region.minimize(self.choice)
        else:
            self.joint[:] = stage.action
            self.ready = False

    @kernel
    def act(self, x: Vec) -> None:
        if not self.ready:
            self.aim()
        for first in range(0, len(x), len(self.choice)):
            x[first : first + len(self.choice)] = self.choice

    @kernel
    def aim(self) -> None:
        """Choose by the slope of the others' losses in its own action, at `joint`."""
        own, relief = rows(self.oracle.stage, self.joint, self.seat), self.choice
        relief[:] = 0
        for i in range(len(own)):
            for move, sign in ((1.0, -1.0), (-2.0, 1.0)):
                own[i] += move * self.steps[i, 0]
                self.oracle.evaluate(self.joint, self.loss, self.gradient)
                self.loss[self.seat] = 0
                relief[i] += sign * total(self.loss) / self.steps[i, 0]
            own[i] += self.steps[i, 0]
        self.region.minimize(relief)
        self.ready = True


class _Picker(Source):
    losses: Region
    centre: Col

    @kernel
    def next(self, agent: int, x: Vec, data: Vec) -> None:
        data[:] = self.centre - x
        self.losses.minimize(data)


class _WorstLinear(Stream):
    oblivious = False

    def _losses(self, domain: Set) -> Set:
        if isinstance(domain, Simplex):
            return Simplex(domain.size)
        return Box(-1, 1, domain.size) if isinstance(domain, Box) else Ball(1, domain.size)

    def source(self, width: int, domain: Set, batch: Batch) -> Source:
        losses = self._losses(domain).region(batch.lanes)
        return _Picker(batch.lanes, losses=losses, centre=column(shared(domain.middle)))

    def bound(self, width: int, domain: Set) -> float:
        return math.sqrt(width) if isinstance(domain, Box) else 1.0

    def __repr__(self) -> str:
        return "Sign()"


class Sign(Agent):
    """As `losses` of a task, it sees x_t and picks the bounded linear loss that is worst for it.

    That is ±1 per coordinate on a box (+1 from the centre upwards), a loss of 1 for the
    heaviest coordinate of a simplex, and else the unit vector from the centre to x_t.

    In a seat of a game it sees the rules and past actions, free of noise and delay. It plays
    the extreme point that most raises the others' losses, linearised at the last joint action.
    """

    needs = None
    watches = True

    def as_stream(self) -> Stream:
        return _WorstLinear()

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        if seat.shared:
            raise IncompatibleError("in an online task it picks the losses: pass losses=Sign()")
        if not seat.domain.bounded:
            raise IncompatibleError(f"it plays extreme points, and {seat.domain} has none")
        assert truth is not None
        game, (low, high) = truth.problem, seat.domain.extent
        return _Spoiler(
            batch.lanes,
            oracle=truth.oracle,
            region=seat.domain.region(batch.lanes),
            seat=seat.index,
            zero_sum=game.zero_sum,
            steps=column(shared(_STEP * (high - low))),
            joint=batch.each(np.concatenate(game.starts)),
            loss=batch.zeros(game.slots),
            gradient=batch.zeros(game.offsets[-1]),
            choice=batch.zeros(seat.dim),
        )
