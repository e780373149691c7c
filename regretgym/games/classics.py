"""Finite games known by name. One matrix is a zero-sum game in which rows maximise."""

from typing import Any

CLASSICS: dict[str, Any] = {
    "matching-pennies": [[1, -1], [-1, 1]],
    "rock-paper-scissors": [[0, -1, 1], [1, 0, -1], [-1, 1, 0]],
    # Its equilibrium is (1/2, 1/3, 1/6).
    "weighted-rock-paper-scissors": [[0, -1, 2], [1, 0, -3], [-2, 3, 0]],
    "prisoners-dilemma": [[[3, 0], [5, 1]], [[3, 5], [0, 1]]],
}
