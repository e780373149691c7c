"""Non-negative amounts under a common budget."""

from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np

from regretgym.compiled import Row, Vec, anywhere, kernel, largest, maximum, smallest, total, where
from regretgym.core import checks
from regretgym.core.set import Array, Set, SetState
from regretgym.sets.simplex import give_to_least, lower_to_mass


class _Budget(SetState):
    mass: Row
    level: Row
    scratch: Row

    @kernel
    def project(self, x: Vec) -> None:
        x[:] = maximum(x, 0)
        if anywhere(total(x) > self.mass):
            top = self.scratch
            top[:] = largest(x)
            self.level[:] = where(top > self.mass, -self.mass, 0)
            x -= where(top > self.mass, top, 0)  # makes the sums exact enough for any size
            lower_to_mass(x, self.mass, self.level, self.scratch)
            x[:] = maximum(x - maximum(self.scratch, self.level), 0)

    @kernel
    def minimize(self, g: Vec) -> None:
        least = self.scratch
        least[:] = smallest(g)
        least[:] = where(least <= 0, least, np.nan)
        give_to_least(g, self.mass, least)


class Budget(Set):
    """Non-negative amounts on `dim` coordinates that sum to at most `total`."""

    dim: int
    total: float = 1.0

    def validate(self) -> None:
        dim = checks.integer("dim", self.dim, 1, checks.MAX_DIMENSION)
        self._set(dim=dim, total=checks.positive("total", self.total))

    def state(self, lanes: int) -> SetState:
        return self.side_by_side([self], lanes)

    @property
    def family(self) -> Hashable:
        return Budget, self.dim

    @classmethod
    def side_by_side(cls, family: Sequence[Self], runs: int) -> SetState:
        return _Budget(len(family) * runs, mass=np.repeat([each.total for each in family], runs))

    @property
    def middle(self) -> Array:
        return np.full(self.dim, self.total / (self.dim + 1))

    @property
    def extent(self) -> tuple[Array, Array]:
        return np.zeros(self.dim), np.full(self.dim, self.total)

    def reach(self, point: Array) -> float:
        corner = point - self.total * (np.arange(self.dim) == point.argmin())
        return float(max(np.linalg.norm(corner), np.linalg.norm(point)))
