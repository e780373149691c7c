"""One step of the search in `sums`: the model's best move, and the floor that it proves."""

from typing import TYPE_CHECKING, Any

import numpy as np

from regretgym.core.problem import Array
from regretgym.solvers.cut_programs import solve_cuts
from regretgym.solvers.tangents import row_dot

if TYPE_CHECKING:
    from regretgym.solvers.sums import Search


class Model:
    """The terms' tangents and the set's half-spaces as cuts, in the search's own units, from x."""

    def __init__(self, search: "Search", slack: float) -> None:
        self.search, tangents, outline = search, search.tangents, search.outline
        self.size = search.scale / len(search.values)  # of one term
        self.unit, self.slack = search.unit / self.size, slack / self.size
        lengths = np.linalg.norm(outline.normals * self.unit, axis=1) + 1e-300
        self.rows = np.vstack(
            [tangents.slope - search.slopes[tangents.owner], outline.normals / lengths[:, None]]
        )
        room = np.maximum(outline.levels - outline.normals @ search.x, 0) / lengths
        self.errors = np.append(tangents.errors(search.x, search.values), room) / self.size + 1e-17
        self.owner = np.append(tangents.owner, np.full(len(room), -1))
        self.pull = search.slopes.sum(axis=0)

    def solve(self, hessian: Array, damping: float, newton: bool) -> tuple[Array, float]:
        """The model's best move, and what it expects to gain. Only the nearer cuts take part."""
        search, owner, errors = self.search, self.owner, self.errors
        count, outline, to_move = (
            len(search.values),
            search.outline,
            search.unit[:, None] * search.axes,
        )
        bend = hessian + outline.curvature(search.x, search.force)
        bend, pull = to_move.T @ bend @ to_move / self.size, self.pull @ to_move / self.size
        damped = bend + damping * count * np.eye(len(pull))
        distance = errors / np.sqrt(np.einsum("ij,ij,j->i", self.rows, self.rows, self.unit**2))
        if newton and hessian.any():
            distance[np.flatnonzero(self.smooth())] = np.inf
        order = np.argsort(distance)[: np.count_nonzero(distance < np.inf)]
        chosen = order[: (60 + 6 * len(pull)) * search.constrained]
        used = np.flatnonzero(search.tangents.weight > 1e-4)
        chosen = np.union1d(chosen, used[distance[used] < np.inf])
        while True:
            slopes = self.rows[chosen] @ to_move / self.size
            y, weights = solve_cuts(
                damped, pull, slopes, errors[chosen], owner[chosen], 1e-5 * self.slack
            )
            above = self.rows @ (to_move @ y) / self.size - errors
            levels, all_levels = np.zeros((2, count + 1))
            np.maximum.at(levels, owner[chosen], above[chosen])
            np.maximum.at(all_levels, owner[order], above[order])
            levels[-1] = 0
            gain = -(pull @ y + y @ bend @ y / 2 + levels.sum())
            above[chosen] = 0
            missed = order[above[order] > levels[owner[order]]]
            slight = (all_levels - levels)[:-1].sum() < max(0.1 * gain, 0)
            if not len(missed) or (slight and owner[missed].min() >= 0):
                break
            chosen = np.append(chosen, missed[: 2 * len(chosen) + 60 + 6 * len(pull)])
        self.chosen, self.weights = chosen, weights
        every = np.zeros(len(owner))
        every[chosen] = weights
        search.tangents.weight, pushes = every[owner >= 0], every[owner < 0]
        search.force, search.constrained = pushes @ self.rows[owner < 0], bool((every > 1e-4).any())
        outline.forget(pushes > 1e-6 * pushes.max(initial=0))
        return to_move @ y, gain * self.size

    def smooth(self) -> Any:
        """The tangents that show no kink, but only curvature that the Hessian already counts."""
        search, tangents = self.search, self.search.tangents
        away, count = tangents.point - search.x, len(tangents.owner)
        rise, errors = row_dot(self.rows[:count], away), self.errors[:count] * self.size
        halfway = (
            np.abs(errors - rise / 2) <= 0.25 * rise + 1e-14 * tangents.rounding + 1e-16 * self.size
        )
        return halfway & (rise * len(search.values) <= 50 * row_dot(away @ search.bend, away))

    def gap(self) -> float:
        """How far the floor that the multipliers prove lies below the value at x.

        `faded` then marks the coordinates whose slope it ignores, although no sum's rounding
        explains it.
        """
        search, rows, owner = self.search, self.rows[self.chosen], self.owner[self.chosen]
        errors, faces, domain = self.errors[self.chosen] * self.size, owner < 0, search.domain
        steep = 1e-13 * search.scale / search.unit
        steep += 1e-15 * np.abs(search.bend) @ np.abs(search.origin)  # where that is the answer
        to_move, weights, least = search.unit[:, None] * search.axes, self.weights, np.inf
        for _ in range(3):
            totals = np.bincount(owner + 1, weights, 1)[owner + 1]
            weights = weights / np.where(faces, 1, np.maximum(totals, 1))  # a true mix, per term
            slope = self.pull + weights[~faces] @ rows[~faces]
            left = (slope + weights[faces] @ rows[faces]) @ to_move
            unbalanced = search.axes @ left / search.unit
            rounding = 1e-12 * (np.abs(search.slopes).sum(axis=0) + weights @ np.abs(rows))
            noise = steep + rounding
            # A slope that is ignored must not matter as far again: that of -log x always does.
            ignored = np.clip(unbalanced, -noise, noise)
            self.faded = np.abs(ignored) > rounding
            onward = max(ignored @ (search.origin - search.x), 0)
            if (ignored == unbalanced).all():
                least = min(least, float(weights @ errors + onward))
            if domain.bounded:
                kept = slope - ignored
                fall = min(
                    slope @ (search.x - domain.best_linear(slope)),
                    kept @ (search.x - domain.best_linear(kept)) + onward,
                )
                least = min(least, float(weights[~faces] @ errors[~faces] + fall))
            if least <= self.slack * self.size or not (len(weights) and np.isfinite(left).all()):
                break
            # The least change of the multipliers, each by a share of itself, that balances them.
            terms, group = np.unique(owner, return_inverse=True)
            scaled, means = rows @ to_move, np.zeros((len(terms), len(left)))
            np.add.at(means, group, (weights * ~faces)[:, None] * scaled)
            roots = np.sqrt(np.append(weights, np.maximum(1 - np.bincount(group, weights), 0)))
            system = roots[:, None] * np.vstack([scaled - means[group], -means])
            change = roots * np.linalg.lstsq(system.T, left, 1e-13)[0]
            weights = np.maximum(weights - change[: len(weights)], 0)
        return float(least)
