"""Lemke and Howson's pivoting method for two-player games."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from regretgym.solvers.profiles import Search, normalised, polish

_CELLS_PER_TURN = 200_000


class _Polytope:
    """A vertex of {w ≥ 0 : M w ≤ 1}, as the tableau of basic against non-basic variables.

    Variables are named by their labels. The last two columns hold the right-hand side and a random
    infinitesimal perturbation of it, which breaks the ties of a degenerate game.
    """

    def __init__(
        self, matrix: np.ndarray, own: range, slack: range, rng: np.random.Generator
    ) -> None:
        self.own = own
        self.basic = list(slack)
        self.column = {label: j for j, label in enumerate(own)}
        self.tableau = np.column_stack([matrix, np.ones(len(slack)), 1 + rng.random(len(slack))])

    def pivot(self, entering: int) -> int | None:
        """Bring a label into the basis and return the one that leaves, or None on breakdown."""
        tableau, j = self.tableau, self.column.pop(entering)
        column = tableau[:, j].copy()
        rows = (column > 1e-13 * np.abs(column).max()).nonzero()[0]
        if not len(rows):
            return None
        ratios = tableau[rows, -2] / column[rows]
        rows = rows[ratios <= ratios.min() + 1e-13]
        if not len(rows):
            return None
        i = rows[0] if len(rows) == 1 else rows[(tableau[rows, -1] / column[rows]).argmin()]
        tableau[:, j] = 0
        tableau[i, j] = 1
        row = tableau[i] / column[i]
        tableau -= column[:, None] * row
        tableau[i] = row
        leaving, self.basic[i] = self.basic[i], entering
        self.column[leaving] = j
        return leaving

    def weights(self) -> np.ndarray:
        weights = np.zeros(len(self.own))
        for label, value in zip(self.basic, self.tableau[:, -2], strict=True):
            if label in self.own:
                weights[label - self.own.start] = value
        return weights


def lemke_howson_search(tables: Sequence[np.ndarray]) -> Search:
    """Candidates for a two-player game with payoffs in [0, 1]. The search never ends.

    Path lengths vary hugely with the label dropped, so all labels are tried under a cap on the
    pivots, which then grows.
    """
    rng = np.random.default_rng(0)
    rows, columns = tables[0].shape
    first, second = range(rows), range(rows, rows + columns)
    pivots_per_turn = max(1, _CELLS_PER_TURN // (rows * columns + 5000))
    a, b = tables[0] + 1, tables[1].T + 1
    for sweep in count():
        for dropped in range(rows + columns):
            sides = [_Polytope(b, first, second, rng), _Polytope(a, second, first, rng)]
            side = int(dropped in second)
            label: int | None = dropped
            for pivots in range(20 * 4 ** min(sweep, 12)):
                if label is None:
                    break
                label = sides[(side + pivots) % 2].pivot(label)
                if label == dropped:
                    profile = normalised([polytope.weights() for polytope in sides])
                    if profile is not None:
                        yield from polish(tables, profile, [mix > 1e-13 for mix in profile])
                        yield profile
                    break
                if pivots % pivots_per_turn == 0:
                    yield None
