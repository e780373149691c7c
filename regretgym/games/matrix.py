"""Finite games, played in mixed strategies."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from regretgym.compiled import linear_map
from regretgym.core import checks
from regretgym.core.random import Batch
from regretgym.files import read_payoffs
from regretgym.games.base import Game
from regretgym.games.bilinear import BilinearOracle
from regretgym.games.classics import CLASSICS
from regretgym.problems.problem import Array, typical
from regretgym.problems.stage import Oracle, Stage
from regretgym.sets import Simplex


class Matrix(Game):
    """Each player mixes over finitely many strategies, and earns the expected payoff.

    Args:
        payoffs: a matrix (zero-sum, rows maximise), a list of one array per player, a file or a
            classic's name.
    """

    def __init__(self, payoffs: Any = "weighted-rock-paper-scissors") -> None:
        self.payoffs = _payoff_arrays(payoffs)
        self.domains = tuple(Simplex(dim) for dim in self.payoffs.shape[1:])
        self.curvature = (0.0,) * len(self.domains)
        self.monotone = self.zero_sum = not self.payoffs.sum(axis=0).any()
        self.gradient_scale = self.loss_scale = typical(np.abs(self.payoffs).max())
        own_axis = [np.linalg.norm(each, axis=i).max() for i, each in enumerate(self.payoffs)]
        self.gradient_bound = float(max(own_axis))
        self.lipschitz = float(max(np.linalg.norm(each) for each in self.payoffs))

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        first = linear_map([-each.payoffs[0] for each in instances], batch.lanes)
        second = linear_map([-each.payoffs[1].T for each in instances], batch.lanes)
        return BilinearOracle(batch.lanes, stage=stage, first=first, second=second)


def _payoff_arrays(payoffs: Any) -> Array:
    """An array indexed by player and then by each player's strategy."""
    if isinstance(payoffs, str) and not Path(payoffs).suffix:
        name = re.sub(r"[\s_]+", "-", payoffs.lower().replace("'", ""))
        payoffs = CLASSICS[checks.choice("classic", name, CLASSICS)]
    elif isinstance(payoffs, str | Path):
        payoffs = read_payoffs(payoffs)
    arrays = checks.array("payoffs", payoffs, (2, 3))
    if arrays.ndim == 2:
        arrays = checks.array("payoffs", [arrays, -arrays], 3)
    if len(arrays) != arrays.ndim - 1:
        raise ValueError(f"payoffs needs one array per player: its shape is {arrays.shape}")
    return arrays
