"""Nash averaging (Balduzzi, Tuyls, Pérolat and Graepel, "Re-evaluating evaluation", 2018).

An agent's score is its margin against the strongest mixture of all agents. It is 0 for the
agents in that mixture and negative for the rest, and adding a copy of an agent changes no one's
place in or out of it.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from regretgym.core.problem import Array, typical
from regretgym.solvers.blas import blas_threads
from regretgym.solvers.zero_sum import zero_sum_search

_TOLERANCE = 1e-6


def rateable(margins: Array, faults: Any) -> Any:
    """The indices of agents with finite margins among them. Those with the most gaps go first.

    `faults` says who goes where several have as many.
    """
    kept = np.arange(len(margins))
    while len(kept) and (gaps := (~np.isfinite(margins[np.ix_(kept, kept)])).sum(axis=1)).any():
        worst = gaps == gaps.max()
        kept = kept[~(worst & (faults[kept] == faults[kept][worst].max()))]
    return kept


def nash_weights(margins: Array) -> Array:
    """The equilibrium of greatest entropy in the zero-sum game of an antisymmetric matrix.

    Where margins differ so much in size that floats cannot find it, this is another
    equilibrium, found exactly, in which copies of an agent weigh the same.
    """
    # An interior-point method ends at an equilibrium of the widest support.
    with np.errstate(all="ignore"), blas_threads(1):
        profiles = filter(None, zero_sum_search((1 + margins / typical(np.abs(margins).max())) / 2))
        weights = next((mix for mix, _ in profiles if _is_equilibrium(margins, mix)), None)
    if weights is None:
        copies = (margins[:, None] == margins).all(axis=-1)
        weights = copies @ _exact(margins) / copies.sum(axis=1)
    level = margins @ weights >= -_TOLERANCE * (np.abs(margins) @ weights)
    if np.linalg.matrix_rank(_unit_rows(margins[np.ix_(level, level)]), 1e-9) >= level.sum() - 1:
        return weights  # there is no other
    spread = np.zeros_like(weights)
    spread[level] = _most_entropy(_unit_rows(margins[:, level]))
    return spread if _is_equilibrium(margins, spread) else weights


def tiers(margins: Array) -> Iterator[Any]:
    """The indices of the strongest mixture's members, then of the strongest among the rest, ...

    Where each agent beats all those after it, they come one by one and in that order.
    """
    left = np.arange(len(margins))
    while len(left):
        among = margins[np.ix_(left, left)]
        top = (among > 0).sum(axis=1) == len(left) - 1
        if not top.any():
            top = nash_weights(among) > 0
        yield left[top]
        left = left[~top]


def _is_equilibrium(margins: Array, weights: Array) -> bool:
    """Each agent's score is judged by the size of its own terms, so no large one hides a fault."""
    scores, slack = margins @ weights, _TOLERANCE * (np.abs(margins) @ weights)
    return bool(weights.any() and (scores <= slack).all() and (scores >= -slack)[weights > 0].all())


def _unit_rows(matrix: Array) -> Array:
    return matrix / np.abs(matrix).max(axis=1, keepdims=True).clip(1e-300)


def _most_entropy(limits: Array) -> Array:
    """The most even weights p with `limits @ p ≤ 0`, from the dual problem."""
    from scipy import optimize, special

    def dual(prices: Array) -> tuple[float, Array]:
        logits = -prices @ limits
        return special.logsumexp(logits), -limits @ special.softmax(logits)

    options, bounds = {"ftol": 0, "gtol": 1e-12, "maxiter": 5000}, [(0, None)] * len(limits)
    found = optimize.minimize(dual, np.zeros(len(limits)), jac=True, bounds=bounds, options=options)
    return special.softmax(-found.x @ limits)


def _exact(margins: Array) -> Array:
    """Maximise Σx where (A + c) x ≤ 1, by the simplex method in integers."""
    count, entries = len(margins), [Fraction(each) for each in margins.ravel().tolist()]
    unit = math.lcm(*(each.denominator for each in entries))
    whole = np.array([int(each * unit) for each in entries], object).reshape(count, count)
    table = np.ones((count + 1, count + 1), object)
    table[:-1, :-1], table[-1, :-1], table[-1, -1] = whole + whole.max() + 1, -1, 0
    free, basic, divisor = list(range(count)), list(range(count, 2 * count)), 1
    while improving := [j for j in range(count) if table[-1, j] < 0]:
        # The steepest column, but at a degenerate vertex Bland's, which cannot cycle.
        j = min(improving, key=(table[-1] if table[:-1, -1].all() else free).__getitem__)
        rows = (i for i in range(count) if table[i, j] > 0)
        i = min(rows, key=lambda i: (Fraction(table[i, -1], table[i, j]), basic[i]))
        row, column = table[i].copy(), table[:, j].copy()
        table = (table * row[j] - np.outer(column, row)) // divisor
        table[i], table[:, j] = row, -column
        table[i, j], divisor = divisor, row[j]
        free[j], basic[i] = basic[i], free[j]
    found = dict(zip(basic, table[:-1, -1], strict=True))
    return np.array([found.get(agent, 0) / table[-1, -1] for agent in range(count)])
