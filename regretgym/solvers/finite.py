"""A verified Nash equilibrium of a finite game."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretgym.solvers.blas import blas_threads
from regretgym.solvers.central_path import central_path_search
from regretgym.solvers.lemke_howson import lemke_howson_search
from regretgym.solvers.profiles import Profile, Search, padded, strategy_values
from regretgym.solvers.zero_sum import zero_sum_search

# The central path factorises a square matrix with a row per strategy, several times a step.
_MAX_PATH_STRATEGIES = 1000
_MAX_COMPARISONS = 200_000_000  # in the removal of dominated strategies


@dataclass(frozen=True, eq=False)
class FiniteEquilibrium:
    """A mixed strategy and an expected payoff per player.

    `gap` sums what the players would gain by a best reply, in the payoffs' own units.
    """

    strategies: list[np.ndarray]
    payoffs: np.ndarray
    gap: float


def solve_finite(
    payoffs: Sequence[np.ndarray], tolerance: float = 1e-9, time_limit: float = 60.0
) -> FiniteEquilibrium:
    """Find one Nash equilibrium. The same game always gives the same one.

    `payoffs` holds an array per player, in which axis i runs over player i's strategies. Everyone
    maximises. In the result no player can gain more than `tolerance` times the range of that
    player's own payoffs. Raises TimeoutError if no such point is found in `time_limit` seconds.

    >>> matrix = np.array([[4, 1], [1, 2]])
    >>> solve_finite([matrix, -matrix]).strategies
    [array([0.25, 0.75]), array([0.25, 0.75])]
    """
    tables = [np.ascontiguousarray(table, dtype=float) for table in payoffs]
    # A search may overflow; its candidates then fail the check.
    with np.errstate(all="ignore"), blas_threads(1):
        deadline = time.monotonic() + time_limit
        for profile in _candidates(tables, tolerance):
            if profile is not None and (result := _verified(tables, profile, tolerance)):
                return result
            if time.monotonic() > deadline:
                break
    raise TimeoutError(
        f"no equilibrium of this {' x '.join(map(str, tables[0].shape))} game was verified to "
        f"tolerance {tolerance:g} within {time_limit:g} s; raise the time limit"
    )


def _verified(
    tables: Sequence[np.ndarray], profile: Profile, tolerance: float
) -> FiniteEquilibrium | None:
    likeliest = tuple(mix.argmax() for mix in profile)
    gap, payoffs = 0.0, np.empty(len(tables))
    for player, (table, mix) in enumerate(zip(tables, profile, strict=True)):
        # Measured from a payoff that occurs, or a large offset would round the gain away.
        values = strategy_values(table - table[likeliest], profile, player)
        gain = (values.max() - values) @ mix
        if not gain <= tolerance * np.ptp(table):
            return None
        gap += float(gain)
        payoffs[player] = table[likeliest] + values @ mix
    return FiniteEquilibrium(profile, payoffs, gap)


def _candidates(tables: Sequence[np.ndarray], tolerance: float) -> Search:
    yield _pure_equilibrium(tables)
    kept = _undominated(tables)
    reduced = [table[np.ix_(*kept)] for table in tables]
    scaled = [(table - table.min()) / (np.ptp(table) or 1) for table in reduced]
    for found in _searches(scaled):
        good = found is not None and _verified(scaled, found, tolerance)
        yield padded(found, kept, tables[0].shape) if good else None


def _undominated(tables: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each player's strategies, as indices, that survive a bounded removal of dominated ones.

    A move forbidden by a huge penalty would otherwise set the scale of the search, and hide the
    differences between the moves that matter.
    """
    kept = [np.arange(size) for size in tables[0].shape]
    budget, changed = _MAX_COMPARISONS, True
    while changed:
        changed = False
        for player, table in enumerate(tables):
            rows = np.moveaxis(table[np.ix_(*kept)], player, 0).reshape(len(kept[player]), -1)
            # Testing all pairs costs too much in a large game, so try the safest rows as winners.
            winners = np.argsort(-rows.min(axis=1), kind="stable")[:16]
            budget -= (rows.size + 5000) * (len(winners) + 16)
            if budget < 0:
                return kept
            beaten = np.any([(rows < rows[winner]).all(axis=1) for winner in winners], axis=0)
            kept[player] = kept[player][~beaten]
            changed |= bool(beaten.any())
    return kept


def _searches(tables: Sequence[np.ndarray]) -> Search:
    """Run the searches that suit a game with payoffs in [0, 1]."""
    if len(tables) == 2 and np.ptp(tables[0] + tables[1]) < 1e-10:
        yield from zero_sum_search(tables[0])
    if len(tables) > 2:
        yield from central_path_search(tables)
    elif sum(tables[0].shape) > _MAX_PATH_STRATEGIES:
        yield from lemke_howson_search(tables)
    else:
        # Turns are counted in steps, not seconds, so the answer does not depend on the load.
        pivoting, path = lemke_howson_search(tables), central_path_search(tables)
        while True:
            for _ in range(16):
                yield next(pivoting)
            yield next(path)


def _pure_equilibrium(tables: Sequence[np.ndarray]) -> Profile | None:
    stable = np.ones(tables[0].shape, dtype=bool)
    for player, table in enumerate(tables):
        stable &= table == table.max(axis=player, keepdims=True)
    if not stable.any():
        return None
    return padded(
        [1.0] * len(tables), np.unravel_index(stable.argmax(), stable.shape), stable.shape
    )
