"""Bilinear zero-sum games."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import LinearMap, Vec, kernel, linear_map, total
from regretgym.core import checks
from regretgym.core.random import Batch
from regretgym.games.base import Game, GameOracle
from regretgym.problems.problem import typical
from regretgym.problems.stage import Oracle, Stage, rows
from regretgym.sets import Box, Unconstrained


class BilinearOracle(GameOracle):
    """Player 0 loses x'Py, and player 1 loses y'Qx."""

    first: LinearMap  # P
    second: LinearMap  # Q

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        stage = self.stage
        self.first.apply(rows(stage, gradient, 0), rows(stage, x, 1))
        self.second.apply(rows(stage, gradient, 1), rows(stage, x, 0))
        for seat in range(2):
            loss[seat] = total(rows(stage, x, seat) * rows(stage, gradient, seat))


class Bilinear(Game):
    """Player 0 loses x'Ay, and player 1 wins it.

    Args:
        matrix: A.
        bounds: (low, high) for every coordinate, or None for no constraint.
        comparator_radius: with no constraint, regret and gap compare with the actions within
            this distance of the equilibrium, which is the origin.
    """

    monotone = zero_sum = True
    curvature = (0.0, 0.0)

    def __init__(
        self,
        matrix: ArrayLike = ((1.0,),),
        bounds: Any = (-4.0, 8.0),
        comparator_radius: float = 1.0,
    ) -> None:
        self.matrix = checks.array("matrix", matrix, 2)
        self.comparator_radius = checks.positive("comparator_radius", comparator_radius)
        magnitudes, size = np.abs(self.matrix), 1.0
        # ‖A‖₂ is at most both of these, which unlike it cost no decomposition.
        crosswise = np.sqrt(magnitudes.sum(0).max() * magnitudes.sum(1).max())
        self.lipschitz = float(min(np.linalg.norm(self.matrix), crosswise))
        if bounds is None:
            self.domains = tuple(Unconstrained(dim) for dim in self.matrix.shape)
        else:
            if np.shape(bounds) != (2,):
                raise ValueError(f"bounds must be (low, high) or None, not {bounds!r}")
            low, high = checks.array("bounds", bounds, 1).tolist()
            self.domains = tuple(Box(low, high, dim) for dim in self.matrix.shape)
            size = max(-low, high)
            self.gradient_bound = self.lipschitz * size * max(self.matrix.shape) ** 0.5
        widest = max(np.linalg.norm(self.matrix, axis=axis).max() for axis in (0, 1))
        self.gradient_scale = typical(widest * size)
        self.loss_scale = typical(np.linalg.norm(self.matrix) * size**2 / 4)

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        first = linear_map([each.matrix for each in instances], batch.lanes)
        second = linear_map([-each.matrix.T for each in instances], batch.lanes)
        return BilinearOracle(batch.lanes, stage=stage, first=first, second=second)
