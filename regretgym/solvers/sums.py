"""Certified minima of sums of convex terms, kinks included, from values and gradients alone.

It is a proximal bundle method with a model for each term: the largest of its tangents. A hinge or
an absolute value is then modelled exactly after two of them, and Newton's term serves what is
smooth. The search is heuristic, but the proof is not: any mix of each term's tangents lies below
that term, so the least value of their sum on the set is a floor.

A kink that all terms share, as an L1 norm's, needs many tangents of each. The terms are then added
up in blocks, whose models are coarser but far fewer. If that fails, they are taken singly again.
"""

import functools
import math
from typing import Any

import numpy as np
from scipy import linalg

from regretgym.core import checks
from regretgym.core.problem import Array
from regretgym.sets import Set
from regretgym.solvers.blocks import block_edges, in_blocks
from regretgym.solvers.cut_models import Model
from regretgym.solvers.gentle_slopes import follow_slopes
from regretgym.solvers.outlines import Outline
from regretgym.solvers.tangents import MAX_COORDINATES, Tangents, Terms, UncertifiedError, hessian

TOLERANCE = 1e-9
_BLOCKS = 50  # about the fewest that terms are gathered into


def minimize_prefixes(
    terms: Terms,
    domain: Set,
    counts: Any,
    start: Array | None = None,
    tolerance: float = TOLERANCE,
    origin: Array | None = None,
) -> tuple[Array, Array]:
    """For rising `counts`: where the sum of so many terms is least, and that sum.

    Nothing is lower by more than `tolerance` of the terms' sizes there, plus a thousandth of that
    of their sizes at the point nearest 0, the middle or `origin`, plus rounding. In the proof, a
    slope counts as 0 once it is below 1e-12 of the gradients that it is the sum of, unless
    it would matter at twice the answer's distance from that point. So does one that has faded
    to 1e-13 of the gradients at that point, if following it leads no lower.
    """
    checks.integer(
        "the number of coordinates of a certified minimum", domain.size, 1, MAX_COORDINATES
    )
    points, values = np.empty((len(counts), domain.size)), np.empty(len(counts))
    begin = functools.partial(Search, domain=domain, tolerance=tolerance, origin=origin)
    enough = max(_BLOCKS, 2 * domain.size)
    with np.errstate(all="ignore"):
        search, edges = begin(terms, most=counts[-1], start=start), np.arange(counts[-1] + 1)
        for i, count in enumerate(counts):
            while True:
                try:
                    search.extend(int(np.searchsorted(edges, count)))
                    if search.run(gives_up=len(search.values) > 2 * enough):
                        search.check_digits()
                        break
                    edges = block_edges(counts[i:], math.ceil(count / enough))
                except UncertifiedError:
                    if search.terms is terms:
                        raise
                    edges, enough = np.arange(counts[-1] + 1), counts[-1]
                blocks = terms if len(edges) > counts[-1] else in_blocks(terms, edges)
                search = begin(blocks, most=len(edges) - 1, start=search.x)
            points[i], values[i] = search.x, search.values.sum()
    return points, values


class Search:
    """`x` is the best point so far, and `values` and `slopes` are the terms' there."""

    def __init__(
        self, terms: Terms, domain: Set, most: int, start: Any, tolerance: float, origin: Any
    ) -> None:
        self.terms, self.domain, self.tolerance, size = terms, domain, tolerance, domain.size
        self.tangents, self.outline, self.rng = (
            Tangents(size),
            Outline(domain),
            np.random.default_rng(0),
        )
        # Sizes are taken at whichever of these has the smaller losses.
        origins = [domain.middle, domain.project(np.zeros(size)), *[origin] * (origin is not None)]
        origins = list({x.tobytes(): x for x in origins}.values())
        found = [self.evaluate(x, 0, most) for x in origins]
        sizes = [np.abs(values).sum() if np.isfinite(g).all() else np.inf for values, g in found]
        best = np.argmin(np.nan_to_num(sizes, nan=np.inf))
        self.origin = origins[best]
        self.sizes = [np.nan_to_num(np.abs(each), posinf=0).cumsum(axis=0) for each in found[best]]
        self.x = self.origin if start is None else start
        self.values, self.slopes = np.zeros(0), np.zeros((0, size))
        self.bend, self.force = np.zeros((size, size)), np.zeros(size)
        self.damping, self.wasted, self.constrained = 1e-2, 0, False

    def evaluate(self, x: Array, first: int, last: int) -> tuple[Array, Array]:
        return self.terms(np.arange(first, last), np.tile(x, (last - first, 1)))

    def extend(self, count: int) -> None:
        """Take in the terms up to this count."""
        known, domain = len(self.values), self.domain
        values, slopes = self.evaluate(self.x, known, count)
        self.values, self.slopes = np.append(self.values, values), np.vstack([self.slopes, slopes])
        ceiling = 1e3 * self.sizes[0][count - 1] or np.inf
        for share in (0.01, 0.1, 0.5, 1):  # at x, a new term may have a pole, or have exploded
            if not (np.isfinite(self.slopes.sum()) and -np.inf < self.values.sum() < ceiling):
                self.x = self.x + share * (self.origin - self.x)
                self.values, self.slopes = self.evaluate(self.x, 0, count)
        if not np.isfinite(self.values.sum() + self.slopes.sum()):
            raise UncertifiedError(f"a loss or its gradient is not finite at {self.x}")
        self.level, self.steepness = (each[count - 1] for each in self.sizes)
        # The search measures losses by `scale`, and each coordinate by its `unit`.
        steep = np.where(self.steepness > 0, self.steepness, np.abs(self.slopes).sum(axis=0))
        reach = domain.reach(domain.middle)
        self.scale = max(self.level, 1e-6 * steep.max() * min(reach, 1)) or 1.0
        unit = np.where(steep > 0, self.scale / steep, self.scale / (steep.max() or self.scale))
        self.unit = np.minimum(unit, 2 * reach if domain.bounded else np.ptp(domain.extent, axis=0))
        self.tangents.limit = 1e12 * max(self.scale, np.abs(self.values).sum())
        ways = self.outline.level_ways * self.unit
        self.axes = linalg.null_space(ways) if len(ways) else np.eye(len(unit))
        self.bend += self.measure(known, count)
        self.damping = min(max(self.damping, 1e-4), 1.0)

    def measure(self, first: int, last: int) -> Array:
        """The Hessian of these terms, a little way off any kink or face that x lies on."""
        size, middle = np.abs(self.x) + np.minimum(self.unit, 1), self.domain.middle
        x = self.domain.project(self.x + 1e-6 * size * self.rng.uniform(-1, 1, len(size)))
        x += (middle - x) * min(0.5, 1e-6 / np.abs((middle - x) / size).max())
        return hessian(self.terms, np.arange(first, last), x, 2e-8 * size, self.rng)

    def run(self, gives_up: bool) -> bool:
        """Improve x until a floor proves it. Returns False if it `gives_up` at a shared kink."""
        count, size = self.slopes.shape
        earlier, moved, stalls = np.inf, True, 0
        for step in range(300 + 10 * size):
            rounding = 1e-14 * np.abs(self.slopes).sum(axis=0) @ np.abs(self.x)
            slack = self.tolerance * (np.abs(self.values).sum() + 1e-3 * self.level) + rounding
            self.tangents.prune(4 + (6 * size + 20) // count)
            model = Model(self, slack)
            move, gain = model.solve(self.bend, self.damping, newton=moved)
            if gain <= 10 * slack:
                if model.gap() <= slack:
                    if self.settled(model, slack):
                        return True
                    continue
                if self.go_outward(slack):
                    continue
                self.damping = max(self.damping / 100, 1e-14)
                if not 0 < gain < earlier / 30 and (gain < slack or step >= 20):
                    if self.surround(move, slack):
                        return True
                    if (stalls := stalls + 1) % (6 + size // 5) == 0:
                        self.restart()
                    if stalls % 2 == 0:
                        continue
                    move, gain = Model(self, slack).solve(self.bend, self.damping, newton=False)
            if gives_up and np.count_nonzero(self.tangents.weight > 1e-4) > 2 * count:
                return False
            before, earlier, shared = self.x, gain, self.tangents.weight.sum() > 0.2 * count
            changed = self.advance(move, gain, slack)
            moved = self.x is not before
            if self.values.sum() < -1e24 * self.scale and not self.domain.bounded:
                raise self.endless()
            lacking = not moved and (shared or 2 * changed > count or self.outline.curved)
            if lacking or (shared and self.bend.any()):
                length = np.sqrt(np.mean((move / self.unit) ** 2))
                self.scatter(move, length * self.unit / (10 if moved else 1), 3)
            # The Hessian is measured again once slow steps have cost as much as that does.
            self.wasted += count * (step > 4)
            if self.wasted > 2 * size * count - 300 and (moved or step % 8 == 7):
                self.bend, self.wasted = self.measure(0, count), 0
        self.go_outward(slack)  # which may find the reason
        raise UncertifiedError(
            f"the least sum of {count} loss(es) could not be certified. Standardise the features, "
            "bound the set or give a comparator_radius, or declare convex=False"
        )

    def settled(self, model: Model, slack: float) -> bool:
        """Whether the slopes that its proof ignored as faded lead no lower. Else go there."""
        if not model.faded.any():
            return True
        count = len(self.values)

        def total(_: Any, points: Array) -> tuple[Array, Array]:
            values, slopes = self.evaluate(points[0], 0, count)
            return values.sum(keepdims=True), slopes.sum(axis=0, keepdims=True)

        value, slope = total(0, self.domain.project([self.x + 100 * (self.x - self.origin)]))
        if not slope.any() and value[0] > self.values.sum() - slack:  # as on separable data
            return True
        unit = self.unit * model.faded
        if (found := follow_slopes(total, self.domain, self.x[None], np.r_[slack], unit)) is None:
            raise self.endless()
        if (found[0] == self.x).all():
            return True
        self.x, (self.values, self.slopes) = found[0], self.evaluate(found[0], 0, count)
        self.bend = self.measure(0, count)
        return False

    def go_outward(self, slack: float) -> bool:
        """Far out, damped steps are too short: double the distance for as long as that gains."""
        start, count = self.x, len(self.values)
        while np.abs((self.x - self.origin) / self.unit).max() > 1e4:
            x = self.domain.project(2 * self.x - self.origin)
            values, slopes = self.evaluate(x, 0, count)
            if not (values.sum() < self.values.sum() - slack / 10 and np.isfinite(slopes.sum())):
                break
            if not self.domain.bounded and np.abs(x - self.origin).max() > 1e60 * self.unit.max():
                raise self.endless()
            self.x, self.values, self.slopes, self.bend = x, values, slopes, self.bend / 4
        return self.x is not start

    def check_digits(self) -> None:
        """Far out, terms that cancel can hide any fall of their sum in their rounding."""
        reach = self.domain.reach(self.domain.middle)
        size = abs(self.values.sum()) + self.scale + self.steepness.sum() * reach
        if not self.domain.bounded and np.abs(self.values).sum() > 1e9 * size:
            raise self.endless()

    def endless(self) -> UncertifiedError:
        return UncertifiedError(
            f"the sum of {len(self.values)} loss(es) falls without end on {self.domain}, so no "
            "action is best: give a comparator_radius, or a bounded set"
        )

    def surround(self, move: Array, slack: float) -> bool:
        """Where Newton's steps have stalled: do tangents from all around x prove it?"""
        bends = self.bend.diagonal() * len(move) + self.scale / self.unit**2
        self.scatter(move, 3 * np.sqrt(slack / bends), 1)
        model = Model(self, slack)
        move, gain = model.solve(0 * self.bend, 1e-9, newton=False)
        if model.gap() <= slack:
            return self.settled(model, slack)
        self.advance(move, gain, slack)
        return False

    def restart(self) -> None:
        """Come in from elsewhere. Of many best points, the tip of a cone is hardest to prove."""
        count, offset = len(self.values), self.unit * self.rng.normal(0, 0.1, len(self.x))
        values, slopes = self.evaluate(x := self.domain.project(self.x + offset), 0, count)
        if np.isfinite(values.sum() + slopes.sum()):
            self.x, self.values, self.slopes, self.damping = x, values, slopes, 1e-2
            self.bend = self.measure(0, count)

    def advance(self, move: Array, gain: float, slack: float) -> int:
        """Try the move, and learn from it. Returns how many terms have another slope there."""
        count, start, value = len(self.values), self.x, self.values.sum()
        owner, pull = np.arange(count), self.slopes.sum(axis=0)
        for _ in range(30):
            x = self.outline.project((start + move)[None], self.unit.min())[0]
            values, slopes = self.evaluate(x, 0, count)
            if np.isfinite(values.sum() + slopes.sum()) and values.sum() < value + 1e6 * self.scale:
                break
            move, self.damping = move / 4, self.damping * 4
        ratio = (value - values.sum()) / max(gain, 1e-4 * slack)
        if not (ratio > 1e-4 or (gain < 1e-3 * slack and values.sum() <= value + 1e-4 * slack)):
            self.damping *= 10 if ratio < -100 else 2 if ratio < -1 else 1
            return self.tangents.add(owner, np.tile(x, (count, 1)), values, slopes, self.slopes)
        self.damping = max(self.damping / (10 if ratio > 0.5 else 1), 1e-14)
        change, expected = slopes.sum(axis=0) - pull, self.bend @ (way := x - start)
        if (
            not self.tangents.weight.max(initial=0) > 1e-3
            and 0.2 < way @ change / (way @ expected) < 5
        ):
            self.bend += np.outer(change, change) / (way @ change)  # BFGS
            self.bend -= np.outer(expected, expected) / (way @ expected)
        straighter = ratio > 1.2 or (ratio > 0.99 and self.damping <= 1e-14 and not self.bend.any())
        for _ in range(40 * (straighter and gain > slack)):
            further = self.domain.project(2 * x - start)
            beyond, steep = self.evaluate(further, 0, count)
            if not (beyond.sum() < values.sum() - slack and np.isfinite(steep.sum())):
                self.tangents.add(owner, np.tile(further, (count, 1)), beyond, steep, slopes)
                break
            x, values, slopes, self.bend = further, beyond, steep, self.bend / 2
        old = np.tile(start, (count, 1)), self.values, self.slopes
        self.x, self.values, self.slopes = x, values, slopes
        return self.tangents.add(owner, *old, slopes)

    def scatter(self, move: Array, radius: Array, decades: int) -> None:
        """Take each term's tangent at a point of its own, close to x.

        A kink that all terms share, as an L1 norm's, has too many sides to visit one by one. But
        the sum needs only the right mean side, so each coordinate draws its side from the mix in
        use, or else takes that of the move.
        """
        (count, size), tangents, rng = self.slopes.shape, self.tangents, self.rng
        mean = tangents.weight @ np.sign(tangents.point - self.x) / count
        owner = np.arange(count).repeat(1 + 2 * size // count)
        follow = rng.uniform(0, 0.5, (len(owner), 1))
        sides = np.sign(
            mean + follow * (np.sign(move) - mean) - rng.uniform(-1, 1, (len(owner), size))
        )
        radius = radius * 10 ** rng.uniform(-decades, 0, follow.shape)
        offsets = sides * np.maximum(radius, 1e-11 * (self.unit + np.abs(self.x)))
        points = self.outline.project(self.x + offsets, self.unit.min())
        tangents.add(owner, points, *self.terms(owner, points), self.slopes[owner])
