"""Bilinear zero-sum games."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import LinearMap, Vec, kernel, linear_map, shared, total
from regretgym.core import checks
from regretgym.core.problem import typical
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage, rows
from regretgym.games.base import Game, GameOracle
from regretgym.games.drawing import stacked, uniform
from regretgym.games.parameters import cubes, norm_bound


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

    Convex, monotone and zero-sum. Play starts at the centres, or beside them where they are
    an equilibrium.

    Args:
        matrix: A.
        bounds: (low, high) for every coordinate, or None for no constraint. One may be infinite,
            if 0 lies within them.
        comparator_radius: on an unbounded set, regret and gap compare with the actions within
            this distance of the origin, which is an equilibrium.
        payoff_scale: multiplies every payoff.
        randomize: each episode draws every entry with a random sign, and a size from a quarter
            of the largest given entry up to all of it.
    """

    monotone = zero_sum = dense = True
    curvature = (0.0, 0.0)

    def __init__(
        self,
        matrix: ArrayLike = ((1.0,),),
        bounds: Any = (-4.0, 8.0),
        comparator_radius: float = 1.0,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        self.matrix = shared(self.payoff_scale * checks.array("matrix", matrix, 2))
        self.comparator_radius = checks.positive("comparator_radius", comparator_radius)
        self.domains = cubes(bounds, self.matrix.shape, self.comparator_radius)
        low, high = (corner[0] for corner in self.domains[0].extent)
        if not (self.bounded or low <= 0 <= high):
            raise ValueError(
                f"the bounds {bounds} are infinite and leave out 0, so there may be no equilibrium"
            )
        worst = self.matrix
        if randomize:
            worst = np.full_like(worst, np.abs(worst).max())
        self.lipschitz, size = norm_bound(worst), 1.0
        if self.bounded:
            size = float(max(-low, high))
            self.gradient_bound = self.lipschitz * size * max(worst.shape) ** 0.5
        widest = max(np.linalg.norm(worst, axis=axis).max() for axis in (0, 1))
        self.gradient_scale = typical(widest * size)
        self.loss_scale = typical(np.linalg.norm(worst) * size**2 / 4)

    def _drawn(self, rng: Any) -> dict[str, Any]:
        signs = 2 * rng.integers(2, size=self.matrix.shape) - 1
        sizes = uniform(rng, 0.25, 1, *self.matrix.shape)
        return {"matrix": shared(np.abs(self.matrix).max() * (signs * sizes))}

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        matrices: Any = stacked(instances, "matrix")
        first, second = linear_map(matrices, batch.lanes), linear_map(-matrices.mT, batch.lanes)
        return BilinearOracle(batch.lanes, stage=stage, first=first, second=second)
