"""The truth about the current round, and the running sums that regret is computed from."""

from typing import Any

import numpy as np

from regretgym.compiled import (
    Flag,
    Ints,
    IntVec,
    Record,
    Row,
    Stack,
    Vec,
    inline,
    kernel,
    seldom,
    virtual,
)
from regretgym.core.turns import Turns


class Stage(Record):
    """Actions lie in slots, one after another. A game has a slot per seat; a task has one for
    each agent that can be active at once. Learners never read the stage.
    """

    round: int  # the one being played or about to be, from 1
    evaluations: int  # how many joint actions have been scored: rounds times query points
    lockstep: Flag  # whether `who` is the same in all lanes
    offsets: Ints  # slot s has the rows offsets[s]:offsets[s + 1]
    who: IntVec  # the seat in each slot, or -1
    turns: Turns  # the same, as a list
    played: IntVec  # in a task: `who` as it was in the last round
    action: Vec
    gradient: Vec
    loss: Vec  # per slot

    # The sums are `settled + recent`. The fields after those two are parts of `recent`.
    settled: Vec
    recent: Vec
    payoff: Vec  # per seat
    count: Row  # of losses, in a task
    floor: Vec  # in a task, one row: the sum of each loss's own minimum
    excess: Vec  # and what the losses would gain at the first active agent's action
    pull: Vec  # Σ g
    work: Vec  # Σ g x, by coordinate
    position: Vec  # Σ x
    spread: Vec  # Σ (x - the mean of x)², if the problem states a curvature
    statistics: Vec  # the problem's own
    settled_count: Row  # these two are parts of `settled`
    settled_position: Vec
    history: Stack  # [evaluation, row, lane], for problems with no sufficient statistics

    @seldom
    @kernel
    def settle(self) -> None:
        """Move the recent sums over and keep what rounding drops, so error does not build up."""
        for i in range(len(self.recent)):
            for k in range(self.lanes):
                before = self.settled[i, k]
                self.settled[i, k] = after = before + self.recent[i, k]
                self.recent[i, k] -= after - before if np.isfinite(after) else 0.0


@inline
def rows(stage: Stage, stacked: Vec, slot: int) -> Vec:
    """One slot's part of a stacked action or gradient."""
    return stacked[stage.offsets[slot] : stage.offsets[slot + 1]]


@inline
def accumulate(stage: Stage, x: Vec, g: Vec, earlier: Any) -> None:
    """Add a loss to the sums, which hold `earlier` ones: a number, or one per lane."""
    stage.pull += g
    stage.work += g * x
    if len(stage.spread):  # Welford's update: far from the origin, Σ x² would round regret away
        weight = 1 / (earlier * (earlier + 1.0) + (earlier == 0))
        stage.spread += (earlier * x - (stage.settled_position + stage.position)) ** 2 * weight
    stage.position += x


class Oracle(Record):
    """A game or a task inside the engine."""

    stage: Stage

    @kernel
    def reveal(self) -> None:
        """Fix this round's loss functions. The actions are already on the stage."""

    @virtual
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        """Each slot's loss, and its gradient in that slot's own action, at the stacked x."""
        raise NotImplementedError

    @virtual
    def score(self) -> None:
        """Add the stage's action, loss and gradient to its sums."""
        raise NotImplementedError

    @kernel
    def summarize(self) -> None:
        """Bring `Stage.statistics` up to date. It is called whenever the sums are to be read."""

    @kernel
    def disclose(self, slot: int, field: Vec) -> None:
        """Write what fixes this slot's whole loss function in this round."""
        field[:] = self.stage.action
