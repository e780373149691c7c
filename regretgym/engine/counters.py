"""Sums that would slow every round, and so are counted only where they are wanted."""

import math

from regretgym.compiled import (
    Record,
    Row,
    Stack,
    Vec,
    inline,
    kernel,
    smallest,
    virtual,
    where,
    window,
)
from regretgym.core.problem import Problem
from regretgym.core.stage import Stage, rows
from regretgym.core.turns import count_turns, turn
from regretgym.sets import Simplex


class Counter(Record):
    stage: Stage
    everyone: bool  # whether all seats play for one account, as in a task
    kept: Stack  # [checkpoint, row, lane]

    @virtual
    def add(self) -> None:
        """Count the round on the stage."""
        raise NotImplementedError

    @virtual
    def keep(self, checkpoint: int) -> None:
        raise NotImplementedError


class Weighted(Counter):
    """Σ t x_t / Σ t, as a running mean."""

    weight: Row
    mean: Vec

    @kernel
    def add(self) -> None:
        stage = self.stage
        if not self.everyone:
            _weigh(self, stage.action)
        for i in range(count_turns(stage.turns) if self.everyone else 0):
            slot, _, k, count = turn(stage.turns, i)
            _weigh(window(self, k, count), window(rows(stage, stage.action, slot), k, count))

    @kernel
    def keep(self, checkpoint: int) -> None:
        self.kept[checkpoint] = where(self.weight > 0, self.mean, math.nan)


@inline
def _weigh(self: Weighted, x: Vec) -> None:
    self.weight += self.stage.round
    self.mean += (x - self.mean) * (self.stage.round / self.weight)


class Swaps(Counter):
    """Σ_i max_j Σ_t x_t(i) (g_t(i) - g_t(j)) of one account."""

    account: int
    row: int  # of `kept`
    sums: Stack  # [i, j]: Σ_t x_t(i) (g_t(j) - g_t(i))

    @kernel
    def add(self) -> None:
        if not self.everyone:
            _add(self, self.account)
        for i in range(count_turns(self.stage.turns) if self.everyone else 0):
            slot, _, k, count = turn(self.stage.turns, i)
            _add(window(self, k, count), slot)

    @kernel
    def keep(self, checkpoint: int) -> None:
        out = self.kept[checkpoint][self.row]
        out[:] = 0
        for i in range(len(self.sums)):
            out -= smallest(self.sums[i])


@inline
def _add(self: Swaps, slot: int) -> None:
    stage = self.stage
    x, g = rows(stage, stage.action, slot), rows(stage, stage.gradient, slot)
    for i in range(len(x)):
        sums = self.sums[i]
        sums += x[i] * (g - g[i])


def on_simplices(problem: Problem) -> dict[int, int]:
    """The accounts that have a swap regret, and their numbers of actions."""
    runs = (seats for seats in problem.alike if isinstance(problem.domains[seats[0]], Simplex))
    count = len(problem.accounts)
    return {i: problem.domains[i].size for seats in runs for i in seats if i < count}
