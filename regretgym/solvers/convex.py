"""Certified minima of convex functions that are known only by their values and gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretgym.core.problem import Array, dot
from regretgym.sets import Ball, Box, Budget, Set, Simplex, Unconstrained
from regretgym.solvers.gentle_slopes import follow_slopes
from regretgym.solvers.tangents import MAX_COORDINATES, NOT_CONVEX, UncertifiedError

# Takes the indices of some of the functions and a point for each; gives values and gradients.
Objectives = Callable[[Any, Array], tuple[Array, Array]]

_ELLIPSOID_SIZE = 20  # coordinates; its steps grow with their square
_SOLID = (Ball, Box, Budget, Simplex, Unconstrained)  # a simplex is, within its own plane


class _Bracket:
    """For each function: the best point so far, its value, and a proven floor under all values."""

    def __init__(self, objectives: Objectives, domain: Set, start: Array, modulus: float) -> None:
        self.objectives, self.domain, self.modulus = objectives, domain, modulus
        self.width = domain.reach(domain.middle) if domain.bounded else np.inf
        self.point, self.proven = start.copy(), np.zeros(len(start), bool)
        self.rounding, self.largest = np.zeros((2, len(start)))
        self.value, self.floor = np.full(len(start), np.inf), np.full(len(start), -np.inf)
        self.start = start
        self.first, self.slope = self.probe(np.arange(len(start)), start)

    def size(self, x: Array) -> Array:
        """What the rounding of each coordinate is relative to."""
        return np.abs(x) + 1e-2 * min(self.width, 1.0)

    def probe(self, which: Any, x: Array) -> tuple[Array, Array]:
        value, gradient = self.objectives(which, x)
        terms = np.abs(value) + dot(np.abs(gradient), np.abs(x))
        terms[~np.isfinite(terms)] = 0
        self.largest[which] = np.maximum(self.largest[which], terms)
        better = value < self.value[which]
        at = which[better]
        self.point[at], self.value[at], self.rounding[at] = x[better], value[better], terms[better]
        self.add_tangent(which, x, value, gradient)
        return value, gradient

    def add_tangent(self, which: Any, x: Array, value: Array, gradient: Array) -> None:
        if self.domain.bounded:
            corner = self.domain.best_linear(gradient)
            fall = dot(gradient, x - corner)
            terms = dot(np.abs(gradient), np.abs(x) + np.abs(corner))
        elif self.modulus:
            step = x - self.domain.project(x - gradient / self.modulus)
            if isinstance(self.domain, Unconstrained):  # where rounding would lose a short step
                step = gradient / self.modulus
            fall = dot(step, gradient - self.modulus / 2 * step)
            terms = dot(np.abs(step), np.abs(gradient))
        else:
            fall = terms = np.where(gradient.any(axis=1), np.inf, 0)
        self.proven[which] |= (fall <= 1e-14 * terms) & np.isfinite(value + terms)
        # A pole gives a steep tangent, whose floor is good only up to its own rounding.
        self.raise_floor(which, value - fall - 1e-15 * (np.abs(value) + terms))

    def raise_floor(self, which: Any, floor: Array) -> None:
        self.floor[which] = np.fmax(self.floor[which], np.where(floor < np.inf, floor, np.nan))

    def discount_rounding(self, which: Any, x: Array, value: Array, gradient: Array) -> None:
        """Add the tangent without the slope that moving x in its 13th digit could undo.

        Carried across a wide set, that slope alone would keep the floor too low.
        """
        nudge = 1e-6 * self.size(x) * np.random.default_rng(0).uniform(-1, 1, x.shape[1])
        nudge *= np.where(gradient < 0, 1, -1)  # another pattern at each point
        ends = [
            self.objectives(which, self.domain.project(x + each))[1] for each in (nudge, -nudge)
        ]
        doubt = 1e-7 * np.minimum(*(np.abs(each - gradient) for each in ends))
        self.add_tangent(which, x, value, gradient - np.clip(gradient, -doubt, doubt))

    def reopen_gentle(self, which: Any) -> None:
        """Withdraw the proofs, from small balls in a wide set, that a gentle slope gets past."""
        best = self.point[which]
        lower: Any = _further_down(
            lambda at, x: self.objectives(which[at], x), self.domain, best, self.first[which]
        )
        if (moved := (lower != best).any(axis=1)).any():
            self.floor[which[moved]], self.proven[which[moved]] = -np.inf, False
            self.probe(which[moved], lower[moved])

    def unsettled(self) -> Any:
        gain = np.where(np.isfinite(self.first), self.first - self.value, 0)
        slack = 1e-10 * np.minimum(gain, _loss_size(self.first, self.value)) + 1e-14 * self.rounding
        if (self.floor - self.value > 1e-7 * self.largest).any():
            raise ValueError(NOT_CONVEX)
        return np.flatnonzero(~(self.proven | (self.value - self.floor <= slack)))


def _loss_size(first: Array, value: Array) -> Array:
    """What tolerances are relative to. The gain counts little, as a loss may explode at first."""
    return np.abs(value) + np.minimum(1e-6 * np.where(np.isfinite(first), first - value, 0), 10)


def minimize(
    objectives: Objectives, domain: Set, start: Array, modulus: float = 0.0, lines: bool = False
) -> tuple[Array, Array]:
    """Points, and their values, that are proven to be the least.

    The tolerance is 1e-10 of the value or of the gain over `start`, whichever is less, plus
    rounding. The functions are searched side by side, and any that resist go to
    `minimize_prefixes` one by one. On an unbounded set they are searched in a ball that their
    least points lie deep inside, unless they are strongly convex with this `modulus`, or `lines`
    says that many may be functions of one linear form.
    """
    if not (domain.bounded or modulus or lines):
        return _in_growing_balls(objectives, domain, start)
    # The ellipsoid needs room around the points of the set.
    small = domain.size <= _ELLIPSOID_SIZE and isinstance(domain, _SOLID)
    with np.errstate(all="ignore"):
        bracket = _Bracket(objectives, domain, start, modulus)
        if lines:
            _search_lines(bracket)
        if domain.bounded or modulus:
            few = domain.size <= MAX_COORDINATES
            _spectral_gradient(bracket, min(60 * domain.size, 2000) if few else 20_000)
            if small and len(left := bracket.unsettled()):
                _search_balls(bracket, left)
                if domain.bounded:
                    bracket.reopen_gentle(left)
        left = bracket.unsettled()
    for i in left:
        from regretgym.solvers.sums import minimize_prefixes  # which loads SciPy

        def term(which: Any, x: Array, i: int = i) -> tuple[Array, Array]:
            return objectives(which + i, x)

        found = minimize_prefixes(term, domain, [1], bracket.point[i].copy(), 1e-10)
        bracket.point[i], bracket.value[i] = found[0][0], found[1][0]
    return bracket.point, bracket.value


def _in_growing_balls(objectives: Objectives, domain: Set, start: Array) -> tuple[Array, Array]:
    """By convexity, a point that is best in a ball around it is best everywhere.

    But it is best only up to a tolerance, which may hide a gentle slope out of the ball.
    """
    centre = domain.middle
    with np.errstate(all="ignore"):
        first = objectives(np.arange(len(start)), start)[0]
    radius = 100 * max(domain.reach(centre), np.linalg.norm(start - centre, axis=1).max())
    for _ in range(5):
        start, values = minimize(objectives, domain.within(radius, centre), start)
        if np.linalg.norm(start - centre, axis=1).max() < radius / 4:
            if (lower := _further_down(objectives, domain, start, first)) is None:
                break
            if (lower == start).all():
                return start, values
            start, radius = lower, max(radius, np.linalg.norm(lower - centre, axis=1).max())
        radius *= 100
    raise UncertifiedError(
        f"a loss falls without end on {domain}, so no reply is best: give a comparator_radius, "
        "or a bounded set"
    )


def _further_down(objectives: Objectives, domain: Set, best: Array, first: Array) -> Array | None:
    """`follow_slopes` from points that are the best in a ball. `first` are the starts' values."""
    with np.errstate(all="ignore"):
        value, gradient = objectives(np.arange(len(best)), best)
        slack = 1e-9 * _loss_size(first, value) + 1e-14 * dot(np.abs(gradient), np.abs(best))
        return follow_slopes(objectives, domain, best, slack, np.ones(domain.size))


def _search_lines(bracket: _Bracket) -> None:
    """Bisect along x - t·g, projected, for as long as a function's gradients stay parallel to g.

    Two of them that oppose each other then mix to 0, and so give a floor on any set.
    """
    way, count = bracket.slope, len(bracket.slope)
    squares, at = dot(way, way), bracket.unsettled()
    # On each side of the least value: t, the slope as a share of the first, and the tangent at x.
    t, share, level = np.full((3, 2, count), np.nan)
    t[0], share[0], level[0] = 0, 1, bracket.first
    trial = bracket.size(bracket.start).max(axis=1) / np.abs(way).max(axis=1)
    for _ in range(100):
        if not len(at := np.intersect1d(at, bracket.unsettled())):
            return
        x = bracket.domain.project(bracket.start[at] - trial[at, None] * way[at])
        value, gradient = bracket.probe(at, x)
        own = dot(gradient, way[at]) / squares[at]
        parallel = (np.abs(gradient - own[:, None] * way[at]) <= 1e-14 * np.abs(gradient)).all(
            axis=1
        )
        rise = dot(gradient, bracket.start[at] - x)
        side = 1 * (own < 0)
        t[side, at], share[side, at], level[side, at] = trial[at], own, value + rise
        at = at[parallel & (np.abs(own) < np.inf)]
        mix = share[0] / (share[0] - share[1])
        floor = (1 - mix) * level[0] + mix * level[1]
        rounding = 1e-15 * mix * np.abs(level[1])
        bracket.raise_floor(at, (floor - rounding)[at])
        bracket.proven[at] |= ((bracket.value - floor <= rounding) & (rounding < np.inf))[at]
        crossing = (
            (level[0] - level[1]) / (share[0] - share[1]) / squares
        )  # if nothing is projected
        inside = (t[0] + 0.01 * (t[1] - t[0]) < crossing) & (crossing < t[1] - 0.01 * (t[1] - t[0]))
        trial = np.where(np.isnan(t[1]), 8 * t[0], np.where(inside, crossing, t.mean(axis=0)))
        at = at[
            t[0, at] * np.abs(way[at]).max(axis=1)
            < 1e20 * bracket.size(bracket.start[at]).max(axis=1)
        ]


def _spectral_gradient(bracket: _Bracket, steps: int) -> None:
    """Projected steps at the Barzilai-Borwein rate, shortened where they rise too far."""
    domain, x = bracket.domain, bracket.start.copy()
    value, gradient = bracket.first, bracket.slope.copy()
    rate = 0.1 * np.minimum(bracket.width, bracket.size(x).max(axis=1))
    rate /= np.abs(gradient).max(axis=1)
    recent, share = np.repeat(value[:, None], 10, axis=1), np.ones(len(x))
    for _ in range(steps):
        if not len(at := bracket.unsettled()):
            return
        move = share[at, None] * (domain.project(x[at] - rate[at, None] * gradient[at]) - x[at])
        after, slope = bracket.probe(at, x[at] + move)
        still = (np.abs(move) <= 1e-12 * bracket.size(x[at]).max(axis=1)[:, None]).all(axis=1)
        if still.any() and (still := still & np.isin(at, bracket.unsettled())).any():
            bracket.discount_rounding(at[still], (x[at] + move)[still], after[still], slope[still])
        ceiling = recent[at].max(axis=1) + 1e-4 * dot(gradient[at], move)
        good = (after <= ceiling + 1e-14 * np.abs(ceiling)) | (dot(slope, move) <= 0)
        share[at] = np.where(good, 1, share[at] / 4)
        at, move, after, slope = at[good], move[good], after[good], slope[good]
        bend = dot(move, slope - gradient[at])
        rate[at] = np.where(bend > 0, dot(move, move) / bend, 10 * rate[at])
        rate[at] = np.minimum(rate[at], 1e12 * bracket.width / np.abs(slope).max(axis=1))
        x[at], gradient[at] = x[at] + move, slope
        recent[at] = np.column_stack([recent[at, 1:], after])


def _search_balls(bracket: _Bracket, which: Any) -> None:
    """Search around the best point, until it lies deep in a ball that is not far larger than it.

    An ellipsoid as wide as the set would lose the point's digits to rounding.
    """

    def radius() -> Array:
        return np.minimum(1e3 * bracket.size(bracket.point).max(axis=1), 4 * bracket.width)

    for _ in range(20):
        centre, searched = bracket.point.copy(), radius()
        _ellipsoid(bracket, searched, 400 * bracket.domain.size**2)
        moved = np.linalg.norm(bracket.point - centre, axis=1)
        if not len(which := which[((moved > searched / 2) | (radius() < searched / 100))[which]]):
            return
        bracket.floor[which], bracket.proven[which] = -np.inf, False


def _ellipsoid(bracket: _Bracket, radius: Array, steps: int) -> None:
    """The ellipsoid method, which is slower, but minds neither kinks nor conditioning."""
    domain, size = bracket.domain, bracket.domain.size
    axes = np.eye(size)
    if isinstance(domain, Simplex):  # it is flat, so the ellipsoid keeps to its plane
        axes = np.linalg.svd(np.ones((1, size)))[2][1:].T
    n = axes.shape[1]
    growth = n / np.sqrt(n * n - 1) if n > 1 else 1.0
    centre, shape = bracket.point.copy(), radius[:, None, None] * axes
    for _ in range(steps):
        if not len(at := bracket.unsettled()):
            return
        nearest = domain.project(centre[at])
        cut, value = centre[at] - nearest, np.full(len(at), np.nan)
        inside = np.abs(cut).max(axis=1) <= 1e-14 * bracket.size(nearest).max(axis=1)
        if inside.any():
            value[inside], cut[inside] = bracket.probe(at[inside], nearest[inside])
        along = dot(shape[at].transpose(0, 2, 1), cut[:, None])
        length = np.hypot.reduce(along, axis=1, initial=0)
        bracket.raise_floor(at, np.minimum(value - length, bracket.value[at]))
        thin = length <= 1e-15 * dot(np.abs(cut), bracket.size(nearest))
        bracket.proven[at] |= thin & np.isfinite(value + length)
        along /= length[:, None]
        step = dot(shape[at], along[:, None])
        centre[at] -= step / (n + 1)
        shape[at] = growth * shape[at] + (n / (n + 1) - growth) * step[..., None] * along[:, None]
