"""The linear program of a zero-sum matrix game, by a dense interior-point method.

General LP solvers treat the matrix as sparse and cannot be interrupted. Here an iteration is one
matrix product and one factorisation, and about twenty iterations suffice.
"""

from collections.abc import Iterator

import numpy as np

from regretgym.solvers.profiles import Search, normalised, polish

_BLOCK = 256  # Columns multiplied between two looks at the clock.


def zero_sum_search(matrix: np.ndarray) -> Search:
    """Candidates for the game in which rows maximise `matrix`, whose entries lie in [0, 1]."""
    if matrix.shape[0] > matrix.shape[1]:
        for candidate in zero_sum_search(1 - matrix.T):
            yield candidate and candidate[::-1]
        return
    rows = len(matrix)
    for iterate in _interior_points(matrix + 1):
        yield None
        if iterate is not None:
            weights, slacks = iterate
            mixes, gap = np.split(weights, [rows]), weights @ slacks
            if gap < 1e-9:
                yield from polish([matrix, -matrix], mixes, np.split(weights > slacks, [rows]))
            if gap < 1e-12:
                yield normalised(mixes)


def _interior_points(matrix: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
    """Mehrotra's predictor-corrector iterates, as weights (x, y) and slacks (s, z).

    They approach M y + s = 1 and Mᵀx - z = 1 with x·s = y·z = 0 and all four non-negative.
    For a positive M, x and y are then the optimal strategies divided by the value.
    """
    rows, columns = matrix.shape
    weights = np.concatenate([np.full(rows, 1.5 / rows), np.full(columns, 0.25 / columns)])
    slacks = np.concatenate([1 - matrix @ weights[rows:], weights[:rows] @ matrix - 1])
    for _ in range(100):
        system = _NewtonSystem(matrix, weights, slacks)
        yield from system.factorise()
        dw, ds = system.direction(0.0)
        step = min(_reach(weights, dw), _reach(slacks, ds))
        gap = weights @ slacks
        centring = ((weights + step * dw) @ (slacks + step * ds) / gap) ** 3
        dw, ds = system.direction(centring * gap / len(weights) - dw * ds)
        step = 0.995 * min(_reach(weights, dw), _reach(slacks, ds))
        weights, slacks = weights + step * dw, slacks + step * ds
        yield weights, slacks
        if not 1e-16 < weights @ slacks < np.inf:
            return


class _NewtonSystem:
    """The optimality conditions, linearised at one iterate.

    Eliminating a column's step divides by its slack. Near the solution that swamps everything else
    in an ill-conditioned game, so the columns with the smallest slacks stay as unknowns.
    """

    def __init__(self, matrix: np.ndarray, weights: np.ndarray, slacks: np.ndarray) -> None:
        self.matrix, self.weights, self.slacks = matrix, weights, slacks
        rows = len(matrix)
        self.ratio = weights[rows:] / slacks[rows:]
        largest = np.argsort(-self.ratio, kind="stable")[: max(rows, 1000)]
        self.kept = largest[self.ratio[largest] > 1e3]
        self.ratio[self.kept] = 0

    def factorise(self) -> Iterator[None]:
        from scipy.linalg.lapack import dgetrf

        rows, columns = self.matrix.shape
        unknowns = np.concatenate([np.arange(rows), rows + self.kept])
        system = np.diag(self.slacks[unknowns] / self.weights[unknowns])
        system[rows:, :rows] = self.matrix[:, self.kept].T
        system[:rows, rows:] = -system[rows:, :rows].T
        for start in range(0, columns, _BLOCK):
            block = slice(start, start + _BLOCK)
            scaled = self.matrix[:, block] * np.sqrt(self.ratio[block])
            system[:rows, :rows] += scaled @ scaled.T
            yield None
        self.factors = dgetrf(system)[:2]

    def direction(self, target: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """The step of weights and slacks towards feasibility with weights * slacks = target."""
        from scipy.linalg import lu_solve

        matrix, weights, slacks, rows = self.matrix, self.weights, self.slacks, len(self.matrix)
        wanted = target / weights
        primal = wanted[:rows] + matrix @ weights[rows:] - 1
        dual = wanted[rows:] - weights[:rows] @ matrix + 1
        right = np.concatenate([primal + matrix @ (self.ratio * dual), dual[self.kept]])
        dx, kept_dy = np.split(lu_solve(self.factors, right, check_finite=False), [rows])
        dy = self.ratio * (dual - dx @ matrix)
        dy[self.kept] = kept_dy
        dw = np.concatenate([dx, dy])
        return dw, wanted - slacks - slacks / weights * dw


def _reach(point: np.ndarray, direction: np.ndarray) -> float:
    """The longest step, up to 1, that keeps a positive point non-negative."""
    return 1 / max(1.0, float((-direction / point).max()))
