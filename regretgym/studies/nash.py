"""Nash averaging (Balduzzi, Tuyls, Pérolat and Graepel, "Re-evaluating evaluation", 2018).

An agent's score is its margin against the strongest mixture of all agents. It is 0 for the
agents in that mixture and negative for the rest, and adding a copy of an agent changes no one's
place in or out of it.
"""

from typing import Any

import numpy as np

from regretgym.problems.problem import Array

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
    """The equilibrium of greatest entropy in the zero-sum game of an antisymmetric matrix."""
    from scipy import optimize, special

    count = len(margins)
    if not margins.any():
        return np.full(count, 1 / count)
    # Scaling an agent's row and column alike keeps the equilibria's supports, and lets one
    # agent's margins be far larger than all others.
    sizes = [np.median(np.abs(row[row != 0])) if row.any() else np.nan for row in margins]
    scale = np.nan_to_num(np.nanmedian(sizes) / np.array(sizes), nan=1.0).clip(1e-150, 1e150)
    scaled = margins * scale * scale[:, None]
    scaled /= np.abs(scaled).max(axis=1, keepdims=True).clip(1e-300)

    # Some equilibrium q has q_i > 0 or (A q)_i < 0 for each i, and no other has a wider support.
    ones = np.ones((count, 1))
    widest = optimize.linprog(
        c=[0] * count + [-1],
        A_ub=np.block([[scaled, 0 * ones], [scaled - np.eye(count), ones]]),
        b_ub=np.zeros(2 * count),
        A_eq=[[1] * count + [0]],
        b_eq=[1],
    ).x[:count]
    support = widest > -scaled @ widest
    weights = np.where(support, widest * scale, 0)
    weights /= weights.sum()

    limits = margins[:, support]
    limits = limits / np.abs(limits).max(axis=1, keepdims=True).clip(1e-300)
    if np.linalg.matrix_rank(limits[support], tol=1e-9) >= support.sum() - 1:
        return weights  # it is the only equilibrium

    def dual(prices: Array) -> tuple[float, Array]:
        logits = -prices @ limits
        return special.logsumexp(logits), -limits @ special.softmax(logits)

    options = {"ftol": 0, "gtol": 1e-12, "maxiter": 5000}
    found = optimize.minimize(
        dual, np.zeros(count), jac=True, bounds=[(0, None)] * count, options=options
    )
    spread = special.softmax(-found.x @ limits)
    if (limits @ spread).max() <= _TOLERANCE:  # else the first equilibrium stands
        weights[support] = spread
    return weights
