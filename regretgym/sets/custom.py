"""A set from a user's two functions."""

import dataclasses
from typing import Any

import numpy as np

from regretgym.compiled import Row, Vec, kernel, largest, shared, where
from regretgym.compiled.users.calls import PartCalls
from regretgym.core import checks
from regretgym.core.functions import Role, UserFunction
from regretgym.core.random import Batch
from regretgym.core.set import Array, Set, SetState
from regretgym.sets.measures import reach_bound, widened

MAX_COORDINATES = 4096  # measuring the set takes two calls for each
_POINT = "a finite number for each coordinate"
_ROLES = {
    "projection": Role("the projection", ("x",), _POINT, array="x"),
    "best_point": Role("the best linear point", ("g",), _POINT, array="g"),
}
_TOLERANCE = 1e-7


class _Custom(SetState):
    nearest: PartCalls
    best: PartCalls
    steepest: Row

    @kernel
    def project(self, x: Vec) -> None:
        self.nearest.replace(x)

    @kernel
    def minimize(self, g: Vec) -> None:
        """The function sees a largest entry of ±1, so that it can divide by a norm."""
        self.steepest[:] = largest(abs(g))
        g[:] = where(self.steepest == 0, 0, g / self.steepest)
        g[0] = where(self.steepest == 0, -1, g[0])
        self.best.replace(g)


class Custom(Set):
    """A bounded convex set of your own, from two functions of an array of `dim` numbers.

    `projection(x)` gives the nearest point of the set, and `best_point(g)` one that minimises
    <g, x>. They are tested against each other at once. `radius` is the largest distance from
    the set's middle, which untuned learners scale their steps by. The default is a bound on it.
    """

    projection: Any = dataclasses.field(repr=False)
    best_point: Any = dataclasses.field(repr=False)
    dim: int
    radius: float | None = None

    far = 1e8  # from further away, the usual formulas lose all their digits
    by_lane = True

    def validate(self) -> None:
        dim = checks.integer("dim", self.dim, 1, MAX_COORDINATES)
        own = {name: UserFunction(getattr(self, name), role, dim) for name, role in _ROLES.items()}
        self._set(dim=dim, in_python=any(each.in_python for each in own.values()), **own)
        low, high = (self.best_linear(sign * np.eye(dim)).diagonal() for sign in (1, -1))
        if (high < low).any():
            raise ValueError(f"{self.best_point.role} must minimise <g, x>, and it does not")
        if (high == low).all():
            raise ValueError(f"{self.best_point.role} gives one point, which leaves no choice")
        self._set(_extent=(shared(low), shared(high)))
        self._set(_middle=shared(self.project((low + high) / 2)))
        if self.radius is not None:
            self._set(radius=checks.positive("radius", self.radius))
        self._check(float(np.linalg.norm(high - low)))

    def _check(self, width: float) -> None:
        """p is nearest to y if it lies in the set and <y - p, z - p> ≤ 0 for all z there."""
        ways = np.random.default_rng(0).normal(size=(64, self.dim))
        ways *= width / np.linalg.norm(ways, axis=1, keepdims=True)
        y = self.middle + ways * np.geomspace(1e-2, 1e2, len(ways))[:, None]
        nearest, corners = self.project(y), self.best_linear(ways)
        points = np.vstack([nearest, corners, self.best_linear(nearest - y)])
        slack = _TOLERANCE * width + 1e-13 * np.abs(self.middle).max()

        def refuse(excess: Array, where: Array, complaint: str) -> None:
            if excess.max() > slack:
                point = np.array2string(where[excess.argmax()], precision=4, threshold=12)
                raise ValueError(complaint.format(point))

        def moved(points: Array) -> Array:
            return np.linalg.norm(self.project(points) - points, axis=1)

        def beaten(slopes: Array, own: Array) -> Array:
            gains = (slopes * own).sum(axis=1) - (slopes @ points.T).min(axis=1)
            return gains / (np.linalg.norm(slopes, axis=1) + width)

        project, best = self.projection.role, self.best_point.role
        refuse(moved(nearest), y, f"{project} is none: it moves its own result for {{}} again")
        refuse(moved(corners), corners, f"{best} gives {{}}, which {project} moves")
        refuse(beaten(ways, corners), ways, f"{best} must minimise <g, x>, but for g = {{}} "
               f"{project} finds a lower point: they describe different sets")  # fmt: skip
        refuse(
            beaten(nearest - y, nearest), y, f"{project} does not give the nearest point to {{}}"
        )
        if self.radius is not None:
            beyond = np.linalg.norm(points - self.middle, axis=1) - self.radius
            refuse(beyond, points, f"radius={self.radius:g}, but {{}} lies further from the middle")

    def state(self, lanes: int) -> SetState:
        batch = Batch([0]).part(np.zeros(lanes, int))
        nearest, best = (f.calls(batch, size=self.dim) for f in (self.projection, self.best_point))
        return _Custom(lanes, nearest=nearest, best=best)

    @property
    def middle(self) -> Array:
        return vars(self)["_middle"]

    @property
    def extent(self) -> tuple[Array, Array]:
        return widened(*vars(self)["_extent"])

    def reach(self, point: Array) -> float:
        stated = (self.radius or np.inf) + float(np.linalg.norm(point - self.middle))
        low, high = vars(self)["_extent"]
        return min(stated, reach_bound(self, low, high, point))
