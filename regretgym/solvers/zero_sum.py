"""The linear program of a zero-sum matrix game, by a dense interior-point method.

General LP solvers treat the matrix as sparse and cannot be interrupted. Here an iteration is one
matrix product and one Cholesky factorisation, and about twenty iterations suffice.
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
    last = None
    for iterate in _interior_points(matrix + 1):
        yield None
        if iterate is not None:
            weights, slacks = iterate
            last = np.split(weights, [rows])
            if weights @ slacks < 1e-9:
                yield from polish([matrix, -matrix], last, np.split(weights > slacks, [rows]))
    yield last and normalised(last)


def _interior_points(matrix: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
    """Mehrotra's predictor-corrector iterates, as weights (x, y) and slacks (s, z).

    They approach M y + s = 1 and Mᵀx - z = 1 with x·s = y·z = 0 and all four non-negative.
    For a positive M, x and y are then the optimal strategies divided by the value.
    """
    from scipy.linalg import cho_factor

    rows, columns = matrix.shape
    weights = np.concatenate([np.full(rows, 1.5 / rows), np.full(columns, 0.25 / columns)])
    slacks = np.concatenate([1 - matrix @ weights[rows:], weights[:rows] @ matrix - 1])
    for _ in range(100):
        ratio = weights / slacks
        normal = np.diag(1 / ratio[:rows])
        for start in range(0, columns, _BLOCK):
            block = slice(start, start + _BLOCK)
            scaled = matrix[:, block] * np.sqrt(ratio[rows:][block])
            normal += scaled @ scaled.T
            yield None
        normal[np.diag_indices(rows)] *= 1 + 1e-14  # Dependent rows would make it singular.
        try:
            factor = cho_factor(normal, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:
            return

        dw, ds = _direction(matrix, factor, weights, slacks, 0.0)
        step = min(_reach(weights, dw), _reach(slacks, ds))
        gap = weights @ slacks
        centring = ((weights + step * dw) @ (slacks + step * ds) / gap) ** 3
        target = centring * gap / len(weights) - dw * ds
        dw, ds = _direction(matrix, factor, weights, slacks, target)
        step = 0.995 * min(_reach(weights, dw), _reach(slacks, ds))
        weights, slacks = weights + step * dw, slacks + step * ds
        if not np.isfinite(weights @ slacks):
            return
        yield weights, slacks
        if weights @ slacks < 1e-16:
            return


def _direction(
    matrix: np.ndarray,
    factor: tuple[np.ndarray, bool],
    weights: np.ndarray,
    slacks: np.ndarray,
    target: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """The Newton step towards feasibility with weights * slacks = target."""
    from scipy.linalg import cho_solve

    rows = len(matrix)
    wanted = target / weights
    ratio = weights[rows:] / slacks[rows:]
    primal = wanted[:rows] + matrix @ weights[rows:] - 1
    dual = wanted[rows:] - weights[:rows] @ matrix + 1
    dx = cho_solve(factor, primal + matrix @ (ratio * dual), check_finite=False)
    dw = np.concatenate([dx, ratio * (dual - dx @ matrix)])
    return dw, wanted - slacks - slacks / weights * dw


def _reach(point: np.ndarray, direction: np.ndarray) -> float:
    """The longest step, up to 1, that keeps a positive point non-negative."""
    return 1 / max(1.0, float((-direction / point).max()))
