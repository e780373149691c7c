"""What every game provides."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Stack, Vec, kernel
from regretgym.core.random import Batch
from regretgym.problems.problem import Array, Problem, dot
from regretgym.problems.stage import Oracle, accumulate
from regretgym.problems.staging import make_stage

G = TypeVar("G", bound="Game")


class GameOracle(Oracle):
    """A game inside the engine. Subclasses give `evaluate`, and `remember` if they need it."""

    @kernel
    def score(self) -> None:
        stage = self.stage
        stage.payoff -= stage.loss
        accumulate(stage, stage.action, stage.gradient)
        if len(stage.history):
            self.remember(stage.action, stage.statistics, stage.history[stage.evaluations])
        elif len(stage.statistics):
            self.remember(stage.action, stage.statistics, stage.statistics[:0])

    @kernel
    def remember(self, x: Vec, statistics: Vec, history: Vec) -> None:
        """Add to `statistics`, and fill `history`, with what `hindsight` will need of x."""

    @kernel
    def evaluate_each(self, x: Stack, loss: Stack, gradient: Stack) -> None:
        for i in range(len(x)):
            self.evaluate(x[i], loss[i], gradient[i])


class Game(Problem):
    """Every seat plays every round, and receives the gradient of its own loss."""

    shared = False
    monotone = False  # <V(x) - V(y), x - y> ≥ 0 for all joint actions
    zero_sum = False

    @property
    def slots(self) -> int:  # type: ignore[override]
        return len(self.domains)

    def split(self, stacked: Array) -> list[Array]:
        """Each seat's part of stacked actions or gradients."""
        return [stacked[..., a:b] for a, b in zip(self.offsets, self.offsets[1:], strict=False)]

    def evaluate(self, joint: ArrayLike) -> tuple[Array, Array]:
        """Each seat's loss, and the stacked gradients, at stacked actions (the last axis)."""
        joint, size = np.asarray(joint, dtype=np.float64), self.offsets[-1]
        if joint.shape[-1:] != (size,):
            raise ValueError(f"a joint action has {size} coordinates: got the shape {joint.shape}")
        if self.randomize:
            raise ValueError("this game is drawn anew each episode: evaluate one instance of it")
        flat = joint.reshape(-1, size)
        batch = Batch([0] * min(max(len(flat), 1), 32))
        blocks = -(-len(flat) // batch.lanes)
        x = np.resize(flat, (blocks, batch.lanes, size)).transpose(0, 2, 1).copy()
        loss, gradient = batch.zeros(blocks, self.slots), np.zeros_like(x)
        oracle: Any = self.oracle([self], make_stage(self, batch), batch)
        oracle.evaluate_each(x, loss, gradient)

        def unpack(blocks: Array) -> Array:
            rows = blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[: len(flat)]
            return rows.reshape(*joint.shape[:-1], blocks.shape[1])

        return unpack(loss), unpack(gradient)

    def linear_gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        """What a best reply would save if the seat's loss were linear: a bound on `gain`."""
        own = slice(self.offsets[seat], self.offsets[seat + 1])
        x, g = joint[..., own], gradient[..., own]
        best = dot(g, x - self.comparators(seat).best_linear(g))
        if self.domains[seat].bounded or self.restricted(seat) or not self.convex:
            return best
        return np.maximum(best, dot(g, x - self.best_reply(seat, joint, gradient)))

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        """The seat's best reply to stacked actions, given the stacked gradients there."""
        if self.curvature is None:
            raise NotImplementedError
        own = slice(self.offsets[seat], self.offsets[seat + 1])
        if c := self.curvature[seat]:
            return self.domains[seat].project(joint[..., own] - gradient[..., own] / c)
        return self.comparators(seat).best_linear(gradient[..., own])

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        """What the seat would save by a best reply."""
        own = slice(self.offsets[seat], self.offsets[seat + 1])
        reply = self.best_reply(seat, joint, gradient)
        if self.curvature is not None:
            step = joint[..., own] - reply
            return dot(step, gradient[..., own] - self.curvature[seat] / 2 * step)
        deviated = joint.copy()
        deviated[..., own] = reply
        return self.evaluate(joint)[0][..., seat] - self.evaluate(deviated)[0][..., seat]

    def gap(self, joint: Array, gradient: Array) -> Array:
        """The sum of the seats' gains."""
        return sum(self.gain(seat, joint, gradient) for seat in range(self.slots))  # type: ignore[return-value]

    def linear_gap(self, joint: Array, gradient: Array) -> Array:
        return sum(self.linear_gain(seat, joint, gradient) for seat in range(self.slots))  # type: ignore[return-value]

    def project(self, joint: Array) -> Array:
        """The nearest stacked actions that every seat can play."""
        parts = zip(self.domains, self.split(joint), strict=True)
        return np.concatenate([domain.project(x) for domain, x in parts], axis=-1)

    def residual(self, joint: Array, gradient: Array) -> Array:
        """‖V(x)‖, or under constraints L‖x - Π(x - V(x)/L)‖, with L = 1 if none is declared."""
        if any(domain.bounded for domain in self.domains):
            stiffness = self.lipschitz or 1.0
            gradient = stiffness * (joint - self.project(joint - gradient / stiffness))
        return np.sqrt(dot(gradient, gradient))

    @functools.cached_property
    def starts(self) -> tuple[Array, ...]:
        """The centres, or points beside them where the centres are already an equilibrium."""
        centres = tuple(domain.middle for domain in self.domains)
        if self.randomize:
            return centres
        others = tuple(domain.off_centre(seat) for seat, domain in enumerate(self.domains))
        points = np.array([np.concatenate(centres), np.concatenate(others)])
        gradients = self.evaluate(points)[1]
        replies = [self.comparators(i).best_linear(g) for i, g in enumerate(self.split(gradients))]
        at_centre, beside = dot(gradients, points - np.concatenate(replies, axis=-1))
        return others if at_centre <= 1e-12 * beside else centres


def per_lane(instances: Sequence[G], batch: Batch, parameter: Callable[[G], ArrayLike]) -> Array:
    """A read-only lane array of one parameter, from one instance or from one per lane."""
    values = np.stack([np.asarray(parameter(each)) for each in instances], axis=-1)
    array = batch.zeros(*values.shape[:-1])
    array[...] = values
    array.flags.writeable = False
    return array
