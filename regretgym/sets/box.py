"""Boxes, whose coordinates may be open on either side."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from regretgym.compiled import (
    Col,
    Vec,
    anywhere,
    column,
    kernel,
    largest,
    maximum,
    minimum,
    shared,
    where,
)
from regretgym.core import checks
from regretgym.core.set import Array, Set, SetState
from regretgym.sets.within import Within, check_scale


def _clip(self: Any, x: Vec) -> None:
    x[:] = minimum(maximum(x, self.low), self.high)


def _corner(self: Any, g: Vec) -> None:
    g[:] = where(g > 0, self.low, self.high)


class _Box(SetState):
    low: Col
    high: Col

    project, minimize = kernel(_clip), kernel(_corner)


class _Boxes(SetState):
    """A box for each lane. Lanes that share one are quicker with `_Box`, which reads less."""

    low: Vec
    high: Vec

    project, minimize = kernel(_clip), kernel(_corner)


class _OpenBox(_Box):
    tie: Col  # a finite choice for a coordinate that does not matter

    @kernel
    def minimize(self, g: Vec) -> None:
        g[:] = where(g > 0, self.low, where(g < 0, self.high, self.tie))
        if anywhere(largest(abs(g)) == np.inf):
            raise ValueError("the linear function falls without end on this box: no point is best")


class Box(Set):
    """The points with low ≤ x ≤ high. Each bound is a number or one number per coordinate.

    A bound may be infinite, as in `Box(0, np.inf)`. `scale` is then the distance that untuned
    learners expect to travel, and they start at least so far from the other bound.
    """

    low: Any
    high: Any
    dim: int | None = None
    scale: float = 1.0

    def validate(self) -> None:
        bounds = limits("low", self.low), limits("high", self.high)
        dim = max(bound.size for bound in bounds) if self.dim is None else self.dim
        dim = checks.integer("dim", dim, 1, checks.MAX_DIMENSION)
        for name, bound in zip(("low", "high"), bounds, strict=True):
            if bound.ndim and len(bound) != dim:
                raise ValueError(f"{name} needs {dim} entries, not {len(bound)}")
        low, high = (shared(np.full(dim, bound)) for bound in bounds)
        if not (low < high).all():
            raise ValueError(f"a box needs low < high: got {self.low} and {self.high}")
        self._set(low=low, high=high, dim=dim, bounded=bool(np.isfinite(high - low).all()))
        self._set(scale=check_scale(self.scale, self.bounded))

    def state(self, lanes: int) -> SetState:
        ends = {"low": column(shared(self.low)), "high": column(shared(self.high))}
        if self.bounded:
            return _Box(lanes, **ends)
        tie = np.where(self.high < np.inf, self.high, np.nan_to_num(self.low, neginf=0))
        return _OpenBox(lanes, tie=column(shared(tie)), **ends)

    @property
    def family(self) -> Hashable:
        return (Box, self.dim) if self.bounded else self

    @classmethod
    def side_by_side(cls, family: Sequence[Self], runs: int) -> SetState:
        if not family[0].bounded:
            return super().side_by_side(family, runs)
        low, high = np.array([each.extent for each in family]).transpose(1, 2, 0).repeat(runs, 2)
        return _Boxes(len(family) * runs, low=shared(low), high=shared(high))

    @property
    def extent(self) -> tuple[Array, Array]:
        return self.low, self.high

    @property
    def middle(self) -> Array:
        if self.bounded:
            return (self.low + self.high) / 2
        middle = np.clip(0, self.low + self.scale, self.high - self.scale)
        closed = self.high - self.low < np.inf
        middle[closed] = (self.low[closed] + self.high[closed]) / 2
        return middle

    def reach(self, point: Array) -> float:
        farthest = np.maximum(point - self.low, self.high - point)
        if self.bounded:
            return float(np.linalg.norm(farthest))
        closed = farthest < np.inf
        beyond = self.scale + np.linalg.norm((point - self.middle)[~closed])
        return float(np.hypot(np.linalg.norm(farthest[closed]), beyond))

    def within(self, radius: float, point: Array) -> Set:
        return Within(self, radius, point)

    def off_centre(self, seat: int) -> Array:
        ahead = np.where(self.high < np.inf, self.high, self.middle + 2 * self.scale)
        return (self.middle + ahead) / 2


def limits(name: str, value: Any) -> Array:
    """As `checks.array`, but entries may be infinite."""
    if value is None or (isinstance(value, list | tuple) and any(each is None for each in value)):
        raise TypeError(f"{name} holds None: write np.inf or -np.inf for a side with no bound")
    try:
        infinite = np.isinf(np.asarray(value, float))
    except (TypeError, ValueError, OverflowError):
        infinite = np.False_
    if not infinite.any():
        return checks.array(name, value, (0, 1))
    checks.array(name, np.where(infinite, 0, np.asarray(value, float)), (0, 1))
    return np.asarray(value, float)
