"""A game whose rules are a user's functions."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from regretgym.compiled import Vec, kernel
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.problem import Array, Tally, typical
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.custom.calls import Calls
from regretgym.custom.fixed import ENTRIES, Fixed
from regretgym.custom.functions import Functions
from regretgym.games.base import Game, GameOracle
from regretgym.games.checking import chords, random_actions
from regretgym.sets import Set
from regretgym.solvers.convex import Objectives, minimize


class CustomOracle(GameOracle):
    calls: Calls
    row: Vec  # of the round, if the game has data

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        self.calls.evaluate(x, self.row, loss, gradient)

    @kernel
    def remember(self, x: Vec, statistics: Vec, history: Vec) -> None:
        statistics += 1
        history[:] = x[: len(history)]


class CustomGame(Game):
    """See `rg.game`. Regret is found from the history of joint actions."""

    needs_solver = True
    statistics = 1  # the evaluations so far
    strong_convexity = 0.0
    by_lane = True

    def __init__(self, functions: Functions, domains: tuple[Set, ...], **declared: Any) -> None:
        self.domains = domains
        vars(self).update(declared)
        probes = self.in_rounds(chords(self, np.random.default_rng(0), 8)[0], 1)
        self.fixed = Fixed(functions, probes, "game")
        self.certified, self.in_python = self.convex, self.fixed.in_python
        self.history = int(self.offsets[-1]) * self.convex
        actions = random_actions(self, np.random.default_rng(0), 16)
        losses, gradients = self.evaluate(self.in_rounds(actions, 1))
        some = range(0, self.slots, math.ceil(self.slots / checks.MAX_AGENTS))
        slope = max(_size(gradients[:, self.own(seat)]) for seat in some)
        self.loss_scale, self.gradient_scale = typical(_size(losses)), typical(slope)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        calls = self.fixed.calls(stage.lanes)
        return CustomOracle(stage.lanes, stage=stage, calls=calls, row=stage.action[:0])

    def _through(self, method: str, joint: Any) -> tuple[Array, Array]:
        joint = self._stacked(joint)
        losses, gradients = self.fixed.evaluate(joint)
        return losses.reshape(*joint.shape[:-1], -1), gradients.reshape(*joint.shape[:-1], -1)

    def evaluate_seat(self, seat: int, joint: Array) -> tuple[Array, Array]:
        return self.fixed.evaluate(joint, seat)

    def restricted(self, account: int) -> bool:
        searched = self.strong_convexity or (self.convex and "comparator_radius" not in vars(self))
        return not (self.domains[account].bounded or searched)

    def _mean_losses(self, seat: int, past: Array, first: Any, count: Any) -> Objectives:
        """The mean loss of a fixed action over each stretch of `count` rows from `first` on."""
        own = self.own(seat)
        # Once play has settled its rows repeat, and each is evaluated only once.
        others = np.delete(past, own, axis=1)
        changes = np.concatenate([[True], (others[1:] != others[:-1]).any(axis=1)])
        edges, place = np.append(np.flatnonzero(changes), len(past)), np.cumsum(changes) - 1
        begin, length = place[first], place[first + count - 1] - place[first] + 1

        def objectives(which: Any, points: Array) -> tuple[Array, Array]:
            sums = []
            entries = np.cumsum(length[which]) * past.shape[1]
            pieces = np.flatnonzero(np.diff(entries // ENTRIES)) + 1
            for at, x in zip(np.split(which, pieces), np.split(points, pieces), strict=True):
                starts = np.cumsum(length[at]) - length[at]
                owner = np.repeat(np.arange(len(at)), length[at])
                index = np.arange(len(owner)) + (begin[at] - starts)[owner]
                low, high = first[at][owner], (first + count)[at][owner]
                repeats = np.minimum(edges[index + 1], high) - np.maximum(edges[index], low)
                joint = past[edges[index]]
                joint[:, own] = x[owner]
                terms = np.column_stack(self.evaluate_seat(seat, joint)) * repeats[:, None]
                sums.append(np.add.reduceat(terms, starts) / count[at, None])
            means = np.concatenate(sums)
            return means[:, 0], means[:, 1:]

        return objectives

    def _reply(self, seat: int, past: Array, first: Any, count: Any) -> tuple[Array, Array]:
        """For each such stretch: the best fixed action, and its mean loss."""
        if not self.certified:
            raise IncompatibleError("best replies are certified only in a game with convex=True")
        if self.slots > checks.MAX_AGENTS:
            raise IncompatibleError(
                "true regret and gap take a search per player, whose every step evaluates all "
                f"players, so they serve up to {checks.MAX_AGENTS:,} players. Read residual or, "
                "on bounded sets, linear_regret and linear_gap"
            )
        self.fixed.confirm(seat)
        domain = self.comparators(seat) if self.restricted(seat) else self.domains[seat]
        start = domain.project(past[first + count - 1, self.own(seat)])
        objectives = self._mean_losses(seat, past, first, count)
        return minimize(objectives, domain, start, self.strong_convexity)

    def _reply_to_each(self, seat: int, joint: Array) -> tuple[Array, Array]:
        # Where a run has diverged, `joint` holds zeros, which may lie outside the sets.
        flat = self.project(joint).reshape(-1, joint.shape[-1])
        best, least = self._reply(seat, flat, np.arange(len(flat)), np.ones(len(flat), int))
        return best.reshape(*joint.shape[:-1], -1), least.reshape(joint.shape[:-1])

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        joint = joint.copy()
        for _ in range(2):  # the tolerance follows the gain, which from far away is vast
            joint[..., self.own(seat)] = self._reply_to_each(seat, joint)[0]
        return joint[..., self.own(seat)]

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        now = self.evaluate_seat(seat, self.project(joint).reshape(-1, joint.shape[-1]))[0]
        return now.reshape(joint.shape[:-1]) - self._reply_to_each(seat, joint)[1]

    def _histories(self, seat: int, tally: Tally) -> Iterator[tuple[Any, Array, Array, Any]]:
        """For each stretch of runs that played alike: an index of their live checkpoints, the joint
        actions, the seat's losses at those, and how many of them each checkpoint covers.
        """
        played = tally.history[:, : tally.evaluations[-1]]
        changes = [run for run in range(1, len(played)) if (played[run] != played[run - 1]).any()]
        for first, end in itertools.pairwise([0, *changes, len(played)]):
            # Where a run has diverged its sums are all zero, and its metrics are masked.
            live = tally.statistics[first, :, 0] > 0
            if len(count := tally.evaluations[live]):
                rounds = np.arange(count[-1]) // tally.queries + 1
                past = self.in_rounds(played[first, : count[-1]], rounds)
                losses = self.evaluate_seat(seat, past)[0]
                self.fixed.confirm_total(losses, tally.loss[first, live][-1])
                yield (slice(first, end), live), past, losses, count

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        regret, best = np.zeros_like(tally.loss), np.zeros_like(tally.pull) + self.anchor(account)
        for at, past, _, count in self._histories(account, tally):
            best[at], least = self._reply(account, past, 0 * count, count)
            regret[at] = tally.loss[at] - count * least
        return regret, best


def _size(values: Array) -> float:
    """The size of a large entry, whatever a few poles give."""
    sizes = np.abs(values[np.isfinite(values)])
    return float(np.quantile(sizes, 0.75) or sizes.max()) if sizes.size else 0.0
