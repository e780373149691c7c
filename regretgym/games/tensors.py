"""Expected payoffs of finite games inside the engine."""

import math
from typing import Any

import numpy as np

from regretgym.compiled import (
    Col,
    Ints,
    LinearMap,
    Row,
    Vec,
    inline,
    kernel,
    linear_map,
    mixing_map,
    shared,
    total,
)
from regretgym.core.random import Batch, Random
from regretgym.core.stage import Oracle, Stage, accumulate, rows
from regretgym.games.base import GameOracle
from regretgym.games.bilinear import BilinearOracle


@inline
def _chances(stage: Stage, x: Vec, seat: int, first: int, last: int, out: Vec) -> Vec:
    """The chance of each joint strategy of the players first..last-1, leaving out `seat`."""
    out[0] = 1
    size = 1
    for other in range(last - 1, first - 1, -1):
        if other != seat:
            mix = rows(stage, x, other)
            for j in range(len(mix) - 1, -1, -1):
                out[j * size : (j + 1) * size] = mix[j] * out[:size]
            size *= len(mix)
    return out[:size]


class _Tensor(GameOracle):
    """Averages over the later players by a matrix product, and then over the earlier ones.

    That needs scratch of about the square root of the number of outcomes.
    """

    tables: list[LinearMap]  # per seat: [(own strategy, earlier players'), later players']
    cuts: Ints  # per seat: the first of the later players
    earlier: Vec
    later: Vec
    partial: Vec

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        stage = self.stage
        for seat in range(len(loss)):
            earlier = _chances(stage, x, seat, 0, self.cuts[seat], self.earlier)
            later = _chances(stage, x, seat, self.cuts[seat], len(loss), self.later)
            own, size = rows(stage, gradient, seat), len(earlier)
            self.tables[seat].apply(self.partial[: len(own) * size], later)
            for j in range(len(own)):
                own[j] = total(self.partial[j * size : (j + 1) * size] * earlier)
            loss[seat] = total(rows(stage, x, seat) * own)


def expectation(payoffs: Any, stage: Stage, batch: Batch) -> GameOracle:
    """The oracle of a stack of payoff arrays: one for all lanes, or one for each."""
    shape, lanes = payoffs.shape[2:], batch.lanes
    if len(shape) == 2:
        first = mixing_map(-payoffs[:, 0], lanes)
        second = mixing_map(-payoffs[:, 1].mT, lanes)
        return BilinearOracle(lanes, stage=stage, first=first, second=second)
    tables, cuts, widths, outcomes = [], [], [], math.prod(shape)
    for seat in range(len(shape)):
        others = [1 if i == seat else size for i, size in enumerate(shape)]
        later = [math.prod(others[cut:]) for cut in range(len(shape) + 1)]
        cuts.append(int(np.argmin([4 * outcomes // width + width for width in later])))
        widths.append(later[cuts[-1]])
        matrices = -np.moveaxis(payoffs[:, seat], 1 + seat, 1)
        tables.append(linear_map(matrices.reshape(len(payoffs), -1, widths[-1]), lanes))
    return _Tensor(
        lanes,
        stage=stage,
        tables=tables,
        cuts=shared(cuts, np.int64),
        earlier=batch.zeros(outcomes // min(widths)),
        later=batch.zeros(max(widths)),
        partial=batch.zeros(outcomes // min(widths)),
    )


class Shifted(GameOracle):
    """A game plus a constant per player, which stays out of the sums that regret comes from."""

    core: GameOracle
    levels: Col  # per seat
    relative: Vec  # the last gradients, without the constants

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        stage = self.stage
        self.core.evaluate(x, loss, self.relative)
        loss -= self.levels
        for seat in range(len(loss)):
            rows(stage, gradient, seat)[:] = rows(stage, self.relative, seat) - self.levels[seat, 0]

    @kernel
    def score(self) -> None:
        self.stage.payoff -= self.stage.loss
        accumulate(self.stage, self.stage.action, self.relative, float(self.stage.evaluations))


class Empirical(Oracle):
    """A finite game at the frequencies of some pure strategies drawn from each mix."""

    exact: Oracle
    random: Random
    draws: Vec  # uniform: as many for each seat
    frequencies: Vec
    below: Row

    @kernel
    def reveal(self) -> None:
        self.random.uniform(self.draws)

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        size, below = len(self.draws) // len(loss), self.below
        for seat in range(len(loss)):
            mix, seen = rows(self.stage, x, seat), rows(self.stage, self.frequencies, seat)
            draws = self.draws[seat * size : (seat + 1) * size]
            below[:] = 0
            for j in range(len(mix)):
                seen[j] = total(draws >= below) / size
                below += mix[j]
            for j in range(len(mix) - 1):
                seen[j] -= seen[j + 1]
        self.exact.evaluate(self.frequencies, loss, gradient)
