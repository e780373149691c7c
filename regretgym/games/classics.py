"""Finite games known by name. One matrix is a zero-sum game in which rows maximise."""

import re
import unicodedata
from typing import Any

import numpy as np

_CHOICES = np.indices((2, 2, 2))

CLASSICS: dict[str, Any] = {
    "matching-pennies": [[1, -1], [-1, 1]],
    "rock-paper-scissors": [[0, -1, 1], [1, 0, -1], [-1, 1, 0]],
    # Its equilibrium is (1/2, 1/3, 1/6).
    "weighted-rock-paper-scissors": [[0, -1, 2], [1, 0, -3], [-2, 3, 0]],
    # Rock-paper-scissors in which a win pays 1, and a loss or a draw nothing.
    "shapley": [[[0, 0, 1], [1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1], [1, 0, 0]]],
    # Player 0 earns 1 by matching player 1, who does by matching 2, who does by differing from 0.
    "jordan": [_CHOICES[0] == _CHOICES[1], _CHOICES[1] == _CHOICES[2], _CHOICES[2] != _CHOICES[0]],
    # In these three, the first strategy cooperates, hunts the stag, or swerves.
    "prisoners-dilemma": [[[3, 0], [5, 1]], [[3, 5], [0, 1]]],
    "stag-hunt": [[[4, 0], [3, 3]], [[4, 3], [0, 3]]],
    "chicken": [[[0, -1], [1, -10]], [[0, 1], [-1, -10]]],
    "battle-of-the-sexes": [[[3, 0], [0, 2]], [[2, 0], [0, 3]]],
}

_ALIASES = {
    "pennies": "matching-pennies",
    "rps": "rock-paper-scissors",
    "weighted-rps": "weighted-rock-paper-scissors",
    "wrps": "weighted-rock-paper-scissors",
    "jordan-pennies": "jordan",
    "jordan-matching-pennies": "jordan",
    "pd": "prisoners-dilemma",
    "bach-or-stravinsky": "battle-of-the-sexes",
}


def _skeleton(name: str) -> str:
    """A name without case, punctuation, a closing "game", or any s of a plural or possessive."""
    return re.sub(r"game$|s|[\W_]", "", unicodedata.normalize("NFKC", name).lower())


_NAMES = {_skeleton(name): name for name in CLASSICS}
_NAMES |= {_skeleton(alias): name for alias, name in _ALIASES.items()}


def classic(name: str) -> Any:
    """The payoffs of the classic with this name, however it is punctuated, or None."""
    return CLASSICS.get(_NAMES.get(_skeleton(name), ""))
