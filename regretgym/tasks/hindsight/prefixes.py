"""The least total loss of the first n rows, for many n. Each answer starts the next search."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretgym.compiled.routines import machine_code
from regretgym.core.problem import Array
from regretgym.sets import Ball, Box, Set, Simplex, Unconstrained
from regretgym.solvers.blas import blas_threads
from regretgym.solvers.convex import minimize
from regretgym.tasks.hindsight import algebra, descent, interior
from regretgym.tasks.hindsight.descent import (
    ABSOLUTE,
    LOGARITHMIC,
    LOGISTIC,
    RELATIVE,
    ROUNDING,
    SQUARED,
)

Counts = NDArray[np.int64]
SOLVABLE = {
    Unconstrained: interior.FREE,
    Ball: interior.BALL,
    Box: interior.BOX,
    Simplex: interior.SIMPLEX,
}
_STEPS = 3000  # of Newton's method, for one answer
_SOFTNESS = (1e-11, 1e-7, 0.0, 1e-5, 1e-9, 1e-3, 1e-13, 1e-6)  # tried in turn
_THINNING = 16
_DELICATE = 1e6  # the condition number from which features count as nearly repeated
_WORK = 3 * 10**8  # operations in one call of a kernel, so that Ctrl-C is heard
_ENTRIES = 2**20  # of the factors that are held at once


class SolverError(ValueError):
    """The best fixed action could not be verified, so there is no true regret to report."""

    def __init__(self, count: int) -> None:
        super().__init__(count)

    def __str__(self) -> str:
        return (
            f"the best fixed action for the first {self.args[0]:,} rows could not be verified. "
            "Centre and scale the features, and drop those that nearly repeat others"
        )


class _Basis(NamedTuple):
    """Coordinates in which some rows' features are orthonormal: z = into x, and x = back' z."""

    into: Array
    back: Array
    rank: int
    condition: float

    def suits(self, later: "_Basis") -> bool:
        """Whether more rows have added no direction, and stretched none out of proportion."""
        return later.rank == self.rank and np.abs(later.into @ self.back.T).max() <= 4


class _Search:
    """A point of the set, which each `solve` moves to the next answer."""

    def __init__(self, loss: int, domain: Set) -> None:
        self.loss, self.domain, self.shape = loss, domain, SOLVABLE.get(type(domain))
        self.seen = 0  # the rows behind the last answer
        self.start = domain.project(np.zeros(domain.size))
        self.x, self.limits = self.start.copy(), np.array(domain.extent)
        if isinstance(domain, Ball):
            self.limits = np.array([domain.middle, np.full(domain.size, domain.radius)])
        self.whole, self.width = self.limits, float(np.ptp(domain.extent, axis=0).max())

    def solve(self, a: Array, y: Array, x: Array, count: int) -> float:
        return self._absolute(a, y, x) if self.loss == ABSOLUTE else self._smooth(a, y, x, count)

    def solve_in_basis(self, whitened: Array, y: Array, basis: _Basis) -> float:
        """With no constraint only the predictions matter, so work in an orthonormal basis."""
        z = basis.into @ self.x
        value = self.solve(whitened, y, z, len(y))
        self.x = z @ basis.back
        return value

    def solve_in_set(self, a: Array, y: Array, basis: _Basis, count: int) -> float:
        """Where features nearly repeat, rounding can hide a long way down from the certificate.

        Then the answer must be the unconstrained one, or the set too small to hold such a way.
        """
        if self.shape is None:
            return self._solve_by_tangents(a[:, : len(y)], y, count)
        if basis.condition < _DELICATE:
            return self._solve_near_start(a, y, basis, count)
        a, free = a[:, : len(y)].copy(), _Search(self.loss, Unconstrained(len(a)))
        value = free.solve_in_basis(basis.back @ a, y, basis)
        if (self.domain.project(free.x) == free.x).all():
            self.x = free.x
            return value
        value = self._solve_near_start(a, y, basis, count)
        slopes = math.sqrt(2 * value if self.loss == SQUARED else count)
        norms = np.linalg.norm(a, axis=1)
        hidden = (
            ROUNDING * slopes * np.ptp(self.domain.extent, axis=0)[norms > 0] @ norms[norms > 0]
        )
        if min(hidden, value) > 100 * RELATIVE * value + RELATIVE * np.abs(y).sum():
            raise SolverError(count)
        return value

    def _solve_by_tangents(self, a: Array, y: Array, count: int) -> float:
        """On any other bounded set, through its projection and its best linear points."""

        def total(_: object, points: Array) -> tuple[Array, Array]:
            errors = points @ a - y
            if self.loss == LOGISTIC:
                margins = y * (points @ a)
                terms, slopes = np.logaddexp(0, -margins), -y * np.exp(-np.logaddexp(0, margins))
            elif self.loss == ABSOLUTE:
                terms, slopes = np.abs(errors), np.sign(errors)
            else:
                terms, slopes = errors**2 / 2, errors
            return terms.sum(axis=1), slopes @ a.T

        try:
            (self.x,), (value,) = minimize(total, self.domain, self.x[None])
        except ValueError as error:
            raise SolverError(count) from error
        return float(value)

    def _solve_near_start(self, a: Array, y: Array, basis: _Basis, count: int) -> float:
        """Take only as much of a box as the data call for, and more while the answer is at its end.

        Where many points tie, the search ends in their middle, whose size the tolerance follows.
        """
        self.limits = extent = self.whole
        if self.shape != interior.BOX or self.width**2 * np.vdot(basis.into, basis.into) < 1e6 * (
            y @ y
        ):
            return self.solve(a, y, self.x, count)
        sizes = np.linalg.norm(basis.into, axis=0)
        unit = np.linalg.norm(y) + sizes @ np.abs(self.start) or 1.0
        reach = 1e3 * unit / np.where(sizes > 1e-100 * unit, sizes, unit)
        while True:
            self.limits = np.clip(extent, self.start - reach, self.start + reach)
            np.clip(self.x, *self.limits, out=self.x)
            value = self.solve(a, y, self.x, count)
            if not (np.abs(self.x - self.limits) < reach / 10)[self.limits != extent].any():
                return value
            reach *= 100

    def _smooth(self, a: Array, y: Array, x: Array, count: int) -> float:
        call, loss = machine_code(descent.smooth), self.loss
        # An answer that separated its rows may lie far out on the wrong side of the new ones.
        if loss == LOGISTIC and -np.minimum(y * (x @ a[:, : len(y)]), 0).sum() > len(y):
            x[:] = 0 if self.shape == interior.FREE else self.start
        steps = min(max(_WORK // ((len(x) + 8) ** 2 * (len(y) + 8 * len(x))), 1), _STEPS)
        for _ in range(_STEPS // steps):
            value, verified = call(loss, a, y, x, self.shape, self.limits, steps)
            if verified:
                return value
        raise SolverError(count)

    def _absolute(self, a: Array, y: Array, x: Array) -> float:
        call = machine_code(descent.absolute)
        if len(y) > _THINNING * max(self.seen, 20 * len(x)):  # start from a sample's answer
            with contextlib.suppress(SolverError):
                self._absolute(a[:, : len(y) : _THINNING].copy(), y[::_THINNING].copy(), x)
        self.seen = len(y)
        share = (8 * len(x) + math.sqrt(len(x) * len(y))) / len(y)
        widening = [_SOFTNESS[0]] * math.ceil(max(-math.log(share, 3), 0))
        for soft in (*widening, *_SOFTNESS):
            value, verified = call(a, y, x, self.shape, self.limits, share, soft)
            if verified:
                return value
            share *= 3
        raise SolverError(len(y))


def minimise(loss: int, rows: Array, counts: Counts, domain: Set) -> tuple[Array, Array]:
    """The least total loss of each prefix of the rows, and a point that has it.

    Args:
        rows: (n, d + 1), each a row's features and then its target.
        counts: the prefixes' lengths, positive and rising.
    """
    data = np.ascontiguousarray(rows[: counts[-1]].T)
    if loss == SQUARED:
        parts = [least_squares(roots, ends, domain) for ends, roots in _factors(data, counts)]
        values, points = map(np.concatenate, zip(*parts, strict=True))
        return values, points
    search, a, y = _Search(loss, domain), data[:-1], data[-1]
    values, points = np.empty(len(counts)), np.empty((len(counts), len(a)))
    if loss == LOGARITHMIC:  # ratios on a simplex are of one scale
        for k, count in enumerate(counts.tolist()):
            values[k], points[k] = search.solve(a, y[:count], search.x, count), search.x
        return values, points
    bases = (basis for ends, roots in _factors(a, counts) for basis in _whiten(roots, ends)[1])
    basis, whitened = None, a[:, :0]
    for k, (count, own) in enumerate(zip(counts.tolist(), bases, strict=True)):
        if not isinstance(domain, Unconstrained):
            values[k] = search.solve_in_set(a, y[:count], own, count)
        else:
            if basis is None or count > whitened.shape[1] or not basis.suits(own):
                basis, whitened = own, own.back @ a[:, : 4 * count]
            values[k] = search.solve_in_basis(whitened, y[:count], basis)
        points[k] = search.x
    return values, points


def minimise_mixtures(parts: Sequence[Array], weights: Array, domain: Set) -> tuple[Array, Array]:
    """For each row w of `weights`, the least Σ w_i (absolute loss of part i), and its place."""
    data, sizes = np.concatenate(parts).T, [len(part) for part in parts]
    roots = [np.linalg.qr(part[:, :-1], mode="r") for part in parts]
    heights, stacked = [len(root) for root in roots], np.concatenate(roots)
    search = _Search(ABSOLUTE, domain)
    known: dict[bytes, tuple[float, Array]] = {}
    values, points = np.zeros(len(weights)), np.tile(domain.middle, (len(weights), 1))
    for k in np.flatnonzero(weights.any(axis=1)):
        shares = weights[k] / (scale := weights[k].max())
        if (key := shares.tobytes()) not in known:
            each = np.repeat(shares, sizes)
            rows = np.ascontiguousarray(data[:, each > 0] * each[each > 0])
            count, a = rows.shape[1], rows[:-1]
            root = stacked * np.repeat(shares, heights)[:, None]
            (basis,) = _whiten(root[None], np.array([count]))[1]
            if not isinstance(domain, Unconstrained):
                value = search.solve_in_set(a, rows[-1], basis, count)
            else:
                value = search.solve_in_basis(basis.back @ a, rows[-1], basis)
            known[key] = value, search.x.copy()
        values[k], points[k] = scale * known[key][0], known[key][1]
    return values, points


def _factors(a: Array, counts: Counts) -> Iterator[tuple[Counts, Array]]:
    """Some of the counts at a time, with the QR factor of each one's prefix."""
    size, done, rotate = len(a), 0, machine_code(algebra.triangulate)
    root, stride = np.zeros((size, size)), max(_WORK // (4 * size**2), 1)
    group = max(_ENTRIES // size**2, 1)
    while len(counts):
        ends = counts[: min(group, np.searchsorted(counts, done + stride, side="right"))]
        stops = np.array(ends if len(ends) else [done + stride], np.int64)
        roots = np.empty((len(stops), size, size))
        rotate(a, stops, done, root, roots)
        done, counts = int(stops[-1]), counts[len(ends) :]
        if len(ends):
            yield ends, roots


def _whiten(roots: Array, counts: Counts) -> tuple[Array, list[_Basis]]:
    """For each matrix: orthonormal rows that span its range, and its `_Basis`.

    Directions that are within rounding of the null space, once each feature has the same
    size, get rows of zeros.
    """
    scales = np.linalg.norm(roots, axis=1, keepdims=True)
    scales[scales == 0] = 1
    with blas_threads(1 if roots.shape[2] < 200 else None):  # threads slow a small SVD
        left, sizes, right = np.linalg.svd(roots / scales, full_matrices=False)
    cut = np.finfo(float).eps * np.maximum(counts, 8 * roots.shape[2])
    kept = (sizes > cut[:, None] * sizes[:, :1])[..., None]
    sizes, right = np.where(kept, sizes[..., None], 1), kept * right
    ranks, conditions = kept.sum(axis=(1, 2)), sizes.max(axis=(1, 2)) / sizes.min(axis=(1, 2))
    parts = sizes * right * scales, right / sizes / scales, ranks.tolist(), conditions.tolist()
    return kept * left.transpose(0, 2, 1), list(map(_Basis, *parts))


def square_roots(grams: Array) -> Array:
    """For each Gram matrix of some rows, a square matrix of rows that has the same one."""
    scales = np.sqrt(np.diagonal(grams, axis1=1, axis2=2))[:, None]
    scales = np.where(scales > 0, scales, 1)
    sizes, axes = np.linalg.eigh(grams / scales / scales.transpose(0, 2, 1))
    sizes[sizes < 1e-15 * grams.shape[1] * sizes[:, -1:]] = 0
    return np.sqrt(sizes)[..., None] * axes.transpose(0, 2, 1) * scales


def least_squares(roots: Array, counts: Counts, domain: Set) -> tuple[Array, Array]:
    """As `minimise` for squared losses, with each prefix compressed into d + 1 rows."""
    a, y = roots[..., :-1], roots[..., -1:]
    span, bases = _whiten(a, counts)
    points = np.array([basis.back for basis in bases]).transpose(0, 2, 1) @ (span @ y)
    residuals = a @ points - y
    values, excess = ((each**2).sum(axis=(1, 2)) / 2 for each in (residuals, span @ residuals))
    rounding = ((1e-14 * (abs(a) @ abs(points) + abs(y))) ** 2).sum(axis=(1, 2))
    points, verified = points[..., 0], excess <= RELATIVE * values + rounding
    outside = np.flatnonzero((domain.project(points) != points).any(axis=1) | ~verified)
    if len(outside) and isinstance(domain, Unconstrained):
        raise SolverError(counts[outside[0]])
    search, rows = _Search(SQUARED, domain), np.ascontiguousarray(roots.transpose(0, 2, 1))
    for k in outside.tolist():
        values[k] = search.solve_in_set(rows[k, :-1], rows[k, -1], bases[k], int(counts[k]))
        points[k] = search.x
    return values, points
