"""What every action set provides."""

import threading
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regretgym.compiled import Record, Stack, Vec, kernel, virtual
from regretgym.compiled.snapshots import Snapshot
from regretgym.core.settings import Settings

Array = NDArray[np.float64]


class SetState(Record):
    """An action set inside the engine."""

    @virtual
    def project(self, x: Vec) -> None:
        """Replace x by the nearest point of the set."""
        raise NotImplementedError

    @virtual
    def minimize(self, g: Vec) -> None:
        """Replace g by an extreme point that minimises <g, x>."""
        raise NotImplementedError

    @kernel
    def apply(self, stack: Stack, linear: int) -> None:
        for i in range(len(stack)):
            if linear:
                self.minimize(stack[i])
            else:
                self.project(stack[i])


class Set(Settings):
    """A closed convex set of `dim` coordinates. Subclasses have a `dim` field."""

    bounded = True
    in_python = False  # whether its state calls back into Python, so that threads cannot help
    by_lane = False  # whether its state takes the runs one at a time
    far = 1e16  # how many times its size away a point may lie, and still be projected well

    def state(self, lanes: int) -> SetState:
        """The set as kernels use it, for so many runs at once."""
        raise NotImplementedError(
            f"{type(self).__name__} has no compiled state. A set in plain Python is "
            "sets.Custom(projection, best_point, dim)"
        )

    @property
    def family(self) -> Hashable:
        """Sets of one family can lie side by side in one state."""
        return self

    @classmethod
    def side_by_side(cls, family: Sequence[Self], runs: int) -> SetState:
        """One state, with so many lanes for the first set, then for the second, and so on."""
        return family[0].state(len(family) * runs)

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return self.dim  # type: ignore[attr-defined]

    @property
    def extent(self) -> tuple[Array, Array]:
        """The corners of the smallest box that holds the set, widened where that is one point."""
        raise NotImplementedError

    @property
    def middle(self) -> Array:
        """The centre."""
        low, high = self.extent
        return self.project((low + high) / 2)

    def reach(self, point: Array) -> float:
        """The largest distance from `point` to a point of the set, or a bound on it."""
        raise NotImplementedError

    def within(self, radius: float, point: Array) -> "Set":
        """Of an unbounded set: the part within `radius` of `point`."""
        raise NotImplementedError

    def off_centre(self, seat: int) -> Array:
        """A first action for games whose centre is already an equilibrium."""
        return (self.middle + self.best_linear(np.zeros(self.size))) / 2

    def project(self, points: ArrayLike) -> Array:
        """The nearest points of the set. The last axis holds the coordinates."""
        return self._apply(points, linear=False)

    def best_linear(self, gradients: ArrayLike) -> Array:
        """Extreme points x that minimise <g, x>. The last axis holds the coordinates."""
        return self._apply(gradients, linear=True)

    def contains(self, point: ArrayLike) -> bool:
        """Whether the point lies in the set, up to float32 rounding."""
        point = np.asarray(point, dtype=np.float64)
        return bool(np.abs(self.project(point) - point).max() <= 1e-6 * np.abs(point).max())

    def _apply(self, points: Any, linear: bool) -> Array:
        points = np.asarray(points, dtype=np.float64)
        if points.shape[-1:] != (self.size,):
            raise ValueError(f"{self} has {self.size} coordinates: got the shape {points.shape}")
        if points.ndim == 1:
            return _single(self, points, linear)
        if not points.size:
            return points.copy()
        lanes, axes = len(points), range(points.ndim - 1)
        moved = points.transpose(*(axis + 1 for axis in axes), 0).copy()
        self.state(lanes).apply(moved.reshape(-1, self.size, lanes), linear)
        return moved.transpose(-1, *axes)


_ready = threading.local()


def _single(domain: Set, point: Array, linear: bool) -> Array:
    """Agents in plain Python project every round, so the record for one point is kept."""
    kept = vars(_ready)
    if (key := (id(domain), linear)) not in kept:
        if len(kept) > 1024:
            kept.clear()
        state, x = domain.state(1), np.empty((1, domain.size, 1))
        # Holding the set keeps its id from being reused.
        kept[key] = x.ravel(), Snapshot(state), state.bind("apply", x, linear), domain  # type: ignore[index]
    x, fresh, apply, _ = kept[key]  # type: ignore[index]
    x[:] = point
    fresh.restore()
    apply()
    return x.copy()
