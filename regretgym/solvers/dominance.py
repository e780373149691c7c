"""Iterated removal of strictly dominated strategies, which no equilibrium uses."""

from collections.abc import Sequence

import numpy as np

_MAX_COMPARISONS = 200_000_000


def undominated(tables: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each player's surviving strategies, as indices. The effort is bounded, so some may be spare.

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
