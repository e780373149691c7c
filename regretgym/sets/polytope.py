"""Sets given by linear inequalities."""

import contextlib
import math
from typing import Any

import numpy as np

from regretgym.compiled import shared
from regretgym.core import checks
from regretgym.core.set import Array, Set, SetState
from regretgym.sets.faces import UnboundedError, faces
from regretgym.sets.measures import reach_bound, widened
from regretgym.sets.within import Within, check_scale

MAX_COORDINATES = 500
MAX_ENTRIES = 1_000_000  # of A
MAX_WORK = 2 * 10**10  # rows times coordinates cubed: about half a minute to make it


class Polytope(Set):
    """The points with A x ≤ b and, if they are given, A_eq x = b_eq.

    Rows may repeat or be redundant, and the set may be flat or unbounded. If it is unbounded,
    `scale` is the distance that untuned learners expect to travel. Its middle is the analytic
    centre, where the product of the distances to the faces is largest.
    """

    A: Any
    b: Any
    A_eq: Any = None
    b_eq: Any = None
    scale: float = 1.0

    by_lane = True

    def validate(self) -> None:
        rows, levels = self._system("A", "b")
        if self.A_eq is not None or self.b_eq is not None:
            equal, targets = self._system("A_eq", "b_eq")
            if equal.shape[1] != rows.shape[1]:
                raise ValueError(f"A has {rows.shape[1]} columns, but A_eq has {equal.shape[1]}")
            rows, levels = np.vstack([rows, equal, -equal]), np.r_[levels, targets, -targets]
        dim = checks.integer(
            "a polytope's number of coordinates", rows.shape[1], 1, MAX_COORDINATES
        )
        checks.integer("the number of entries of A", rows.size, 1, MAX_ENTRIES)
        _check_work(rows)
        lengths = np.hypot.reduce(np.abs(rows), axis=1)
        if (levels[lengths == 0] < 0).any():
            raise ValueError("a row of zeros has a negative bound: the polytope is empty")
        if not (kept := lengths > 0).any():
            raise ValueError("A is all zeros, which leaves every point: use Unconstrained")
        normals, levels = shared(rows[kept] / lengths[kept, None]), levels[kept] / lengths[kept]
        self._set(dim=dim, _normals=normals, _levels=checks.array("b / ‖A's rows‖", levels, 1))
        self._set(_size=np.abs(levels).max() or 1.0, bounded=False)
        self._set(scale=checks.positive("scale", self.scale))
        nearest = self.project(np.zeros(dim))
        low, high, corners = _extremes(self)
        sizes = np.abs([low, high, nearest])
        self._set(_size=sizes[sizes < np.inf].max() or 1.0, bounded=bool(sizes.max() < np.inf))
        check_scale(self.scale, self.bounded)
        stride = max(vars(self)["_size"], self.scale * (not self.bounded))
        x, loose = _inside(self, normals, levels, [nearest, *corners], stride)
        _, values, axes = np.linalg.svd(np.linalg.qr(np.vstack([0 * x, normals[~loose]]), mode="r"))
        if not (hull := axes[np.count_nonzero(values > 1e-12) :].T).size:
            raise ValueError(f"the polytope is the one point {x}, which leaves nothing to choose")
        pull, slack = np.isinf(high - low) / self.scale, levels - normals @ nearest
        middle = nearest + _centre(normals[loose], slack[loose], hull, x - nearest, pull)
        self._set(_extent=(shared(low), shared(high)), _middle=shared(self.project(middle)))

    def _system(self, left: str, right: str) -> tuple[Array, Array]:
        given = getattr(self, left)
        entries = math.prod(getattr(given, "shape", ()))
        checks.integer(f"the number of entries of {left}", entries, 0, MAX_ENTRIES)
        if hasattr(given, "toarray"):
            given = given.toarray()
        rows = np.atleast_2d(checks.array(left, given, (1, 2)))
        self._set(**{left: rows, right: checks.vector(right, getattr(self, right), len(rows))})
        return rows, getattr(self, right)

    def state(self, lanes: int) -> SetState:
        own = vars(self)
        return faces(
            lanes, own["_normals"], own["_levels"], size=own["_size"], bounded=self.bounded
        )

    @property
    def middle(self) -> Array:
        return vars(self)["_middle"]

    @property
    def extent(self) -> tuple[Array, Array]:
        return widened(*vars(self)["_extent"])

    def reach(self, point: Array) -> float:
        """A bound on it, as the farthest vertex is hard to find."""
        low, high = vars(self)["_extent"]
        if self.bounded:
            return reach_bound(self, low, high, point)
        farthest = np.maximum(point - low, high - point)
        beyond = self.scale + np.linalg.norm(point - self.middle)
        return float(np.hypot(np.linalg.norm(farthest[farthest < np.inf]), beyond))

    def within(self, radius: float, point: Array) -> Set:
        return Within(self, radius, point)

    def off_centre(self, seat: int) -> Array:
        if self.bounded:
            return super().off_centre(seat)
        return self.within(self.scale, self.middle).best_linear(-np.sqrt(np.arange(self.size) + 1))


def _check_work(rows: Array) -> None:
    """Its extent takes two linear programs per coordinate. Bounds on single ones make them easy."""
    count, dim = rows.shape
    bounds = np.count_nonzero(np.count_nonzero(rows, axis=1) <= 1)
    if count - 0.75 * bounds > (most := MAX_WORK // dim**3):
        raise ValueError(
            f"a polytope in {dim} coordinates takes too long to make with over {most:,} rows, and "
            f"this has {count:,}. An equality counts twice, and a bound on one coordinate as a "
            "quarter. Use a Product of smaller sets, or sets.Custom with your own projection"
        )


def _extremes(domain: Set) -> tuple[Array, Array, list[Array]]:
    """The corners of the smallest box around the set, and the points where it touches that."""
    ends = np.full((2, domain.size), np.inf) * [[-1], [1]]
    points: list[Array] = []
    for j, axis in enumerate(np.eye(domain.size)):
        for side, g in enumerate((axis, -axis)):
            with contextlib.suppress(UnboundedError):
                points.extend(domain.best_linear([g]))  # the state for one point would be kept
                ends[side, j] = points[-1][j] + 0.0
        if ends[1, j] - ends[0, j] <= 1e-13 * np.abs(points[-2:]).max(initial=0):
            ends[1, j] = ends[0, j]
    return ends[0], ends[1], points


def _inside(
    domain: Set, normals: Array, levels: Array, points: list[Array], stride: float
) -> tuple[Array, Any]:
    """A point off every face that the set can leave at all, and which faces those are."""
    loose = np.zeros(len(levels), bool)
    while True:
        x = np.mean(points, axis=0)
        loose |= levels - normals @ x > 1e-13 * np.abs(points).max()
        points = [*points, domain.project(x - stride * normals[~loose].sum(axis=0))]
        gains = (normals @ (x - points[-1]))[~loose]
        if not (gains > 2e-13 * len(points) * max(np.abs(points).max(), stride)).any():
            return x, loose


def _centre(normals: Array, levels: Array, hull: Array, x: Array, pull: Array) -> Array:
    """Damped Newton steps on -Σ log(slack) + ‖pull · x‖²/2, along the columns of `hull`."""
    for _ in range(500):
        steep = normals / (levels - normals @ x)[:, None]
        system = np.vstack([steep, np.diag(pull)]) @ hull
        sizes = np.linalg.norm(system, axis=0)
        step = np.linalg.lstsq(system / sizes, np.r_[np.ones(len(steep)), pull * x])[0]
        decrement = np.linalg.norm(system @ (step / sizes))
        x = x - hull @ (step / sizes) / (1 + decrement)
        if decrement < 1e-9:
            break
    return x
