"""The probability simplex."""

from typing import Any

import numpy as np

from regretgym.compiled import (
    Row,
    Vec,
    anywhere,
    inline,
    kernel,
    largest,
    maximum,
    smallest,
    total,
    where,
)
from regretgym.core import checks
from regretgym.core.set import Array, Set, SetState


@inline
def _newton(x: Vec, mass: Any, level: Row) -> Row:
    return (total(where(x > level, x, 0)) - mass) / total(x > level)


@inline
def lower_to_mass(x: Vec, mass: Any, level: Row, found: Row) -> None:
    """Find the level at which max(x - level, 0) sums to `mass`, from a `level` at or below it.

    Michelot's iteration is Newton's method on the level, which then only rises.
    """
    found[:] = _newton(x, mass, level)
    while anywhere(found > level):
        level[:] = maximum(level, found)
        found[:] = _newton(x, mass, level)


@inline
def give_to_least(g: Vec, mass: Any, least: Row) -> None:
    """Replace g by `mass` at its first entry that equals `least`, and by 0 elsewhere."""
    for i in range(len(g)):
        g[i] = mass * (g[i] == least)
        least[:] = where(g[i] > 0, np.nan, least)


@inline
def project_to_simplex(x: Vec, mass: float, level: Row, better: Row) -> None:
    """x = max(x - level, 0), with the level at which that sums to `mass`.

    One Newton step from anywhere lands at or below it, so the last call's level is a safe start.
    """
    x -= largest(x)  # makes the sums exact enough for inputs of any size
    level[:] = where(level < 0, level, -mass)
    level[:] = maximum(_newton(x, mass, level), -mass)
    lower_to_mass(x, mass, level, better)
    x[:] = maximum(x - better, 0)


class _Simplex(SetState):
    mass: float
    level: Row
    scratch: Row

    @kernel
    def project(self, x: Vec) -> None:
        project_to_simplex(x, self.mass, self.level, self.scratch)

    @kernel
    def minimize(self, g: Vec) -> None:
        self.scratch[:] = smallest(g)
        give_to_least(g, self.mass, self.scratch)


class Simplex(Set):
    """Non-negative weights on `dim` coordinates that sum to `total`."""

    dim: int
    total: float = 1.0

    def validate(self) -> None:
        dim = checks.integer("dim", self.dim, 1, checks.MAX_DIMENSION)
        self._set(dim=dim, total=checks.positive("total", self.total))

    def state(self, lanes: int) -> SetState:
        return _Simplex(lanes, mass=self.total)

    @property
    def middle(self) -> Array:
        return np.full(self.dim, self.total / self.dim)

    @property
    def extent(self) -> tuple[Array, Array]:
        return np.zeros(self.dim), np.full(self.dim, self.total)

    def reach(self, point: Array) -> float:
        return float(np.linalg.norm(self.best_linear(point) - point))

    def off_centre(self, seat: int) -> Array:
        # No two seats are alike, or play could keep to a symmetric path that is unstable.
        weights = np.roll(np.arange(self.dim, 0, -1.0), seat) + seat // 2
        return self.total * weights / weights.sum()
