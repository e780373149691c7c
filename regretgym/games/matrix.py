"""Finite games, played in mixed strategies."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from regretgym.compiled import column, shared
from regretgym.core import checks
from regretgym.core.problem import Array, dot, typical
from regretgym.core.random import Batch, Random
from regretgym.core.stage import Oracle, Stage
from regretgym.files.payoffs import LAYOUTS, read_payoffs
from regretgym.games.base import Game
from regretgym.games.classics import CLASSICS, classic
from regretgym.games.drawing import stacked, uniform
from regretgym.games.parameters import norm_bound
from regretgym.games.tensors import Empirical, Shifted, expectation
from regretgym.sets import Simplex

_ROUNDING = 8 * np.finfo(float).eps


class Matrix(Game):
    """Each player mixes over finitely many strategies, and earns the expected payoff.

    Always convex. Whether it is zero-sum or monotone is read from the payoffs: with two
    players, it is monotone if it is zero-sum up to terms that a player cannot influence.
    Play starts at the uniform mixes, or beside them where they are an equilibrium.

    Args:
        payoffs: a matrix (zero-sum, rows maximise); a list of one array per player, in which
            axis i holds player i's strategies; lists of tuples, each with every player's payoff;
            a CSV or Gambit file; or a classic:
            matching-pennies, rock-paper-scissors, weighted-rock-paper-scissors, shapley,
            jordan, prisoners-dilemma, stag-hunt, chicken or battle-of-the-sexes.
        payoff_scale: multiplies every payoff.
        randomize: each episode draws every payoff uniformly from that player's given range.
            A zero-sum game stays zero-sum.
        layout: where `payoffs` leaves it open, whether it is one "zero-sum" matrix, a matrix of
            "pairs", or the players' matrices "stacked".
        decimal: a file's decimal mark, "." or ",", where it leaves that open.
    """

    dense = True

    def __init__(
        self,
        payoffs: Any = "weighted-rock-paper-scissors",
        payoff_scale: float = 1.0,
        randomize: bool = False,
        layout: str | None = None,
        decimal: str | None = None,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        self.payoffs = tables = shared(self.payoff_scale * _payoff_arrays(payoffs, layout, decimal))
        players, shape = len(tables), tables.shape[1:]
        self.domains = tuple(Simplex(dim) for dim in shape)
        self.curvature = (0.0,) * players
        flat = tables.reshape(players, -1)
        self._low, self._high = flat.min(axis=1), flat.max(axis=1)
        spread, size = self._high - self._low, np.abs(flat).max()
        # Taken out where it would round regret away. The subtraction is then exact.
        self._levels = np.where(np.abs(self._low) > 100 * spread, self._low, 0.0)
        self.zero_sum = bool(np.abs(flat.sum(axis=0)).max() <= _ROUNDING * spread.sum())
        self.monotone = (self.zero_sum and players == 2) or (
            not randomize and _pairwise_zero_sum(self._relative, _ROUNDING * spread.sum())
        )
        self.gradient_scale = self.loss_scale = typical(size)
        self.gradient_bound = float(size * max(shape) ** 0.5)
        self.lipschitz = float(size * (max(shape) * (sum(shape) - min(shape))) ** 0.5)
        if not randomize:
            own_axis = [np.linalg.norm(each, axis=i).max() for i, each in enumerate(tables)]
            self.gradient_bound = float(max(own_axis))
            if players == 2:
                self.lipschitz = max(map(norm_bound, tables))

    def _drawn(self, rng: Any) -> dict[str, Any]:
        drawn = uniform(rng, self._low, self._high, *self.payoffs.shape[::-1])  # the players last
        if self.zero_sum:  # move each outcome towards the lowest or highest payoffs, to sum to 0
            excess = drawn.sum(axis=-1, keepdims=True)
            room = np.where(excess > 0, self._low, self._high) - drawn
            whole = np.where(room.any(-1, keepdims=True), room.sum(-1, keepdims=True), 1)
            drawn -= room * (excess / whole)
            drawn[..., -1] = -drawn[..., :-1].sum(axis=-1)
        axes = range(-self.payoffs.ndim, 0)
        return {"payoffs": shared(np.moveaxis(drawn, axes, axes[::-1]))}

    @property
    def _relative(self) -> Array:
        return self._less_levels(self.payoffs)

    def _less_levels(self, payoffs: Array) -> Array:
        levels = self._levels.reshape(-1, *[1] * self.slots)
        return payoffs - levels if levels.any() else payoffs

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        core = expectation(self._less_levels(stacked(instances, "payoffs")), stage, batch)
        if not self._levels.any():
            return core
        levels, relative = column(shared(self._levels)), batch.zeros(self.offsets[-1])
        return Shifted(batch.lanes, stage=stage, core=core, levels=levels, relative=relative)

    def minibatch(self, oracle: Any, batch: Batch, random: Random, size: int) -> Oracle:
        checks.fits_in_memory("a round's samples", size, self.slots, batch.lanes)
        return Empirical(
            batch.lanes,
            stage=oracle.stage,
            exact=oracle,
            random=random,
            draws=batch.zeros(size * self.slots),
            frequencies=batch.zeros(self.offsets[-1]),
        )

    def _sharp(self, joint: Array, gradient: Array) -> Array:
        """The gradients without the constants, whose rounding would hide small gains."""
        if not self._levels.any():
            return gradient
        return self.instance(payoffs=self._relative, _levels=0 * self._levels).evaluate(joint)[1]

    def for_runs(self, instances: Sequence[Self]) -> Self | None:
        """Gains are read off the gradients, unless constants have to be taken out."""
        return None if stacked(instances, "_levels").any() else instances[0]

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        return self.domains[seat].best_linear(self._sharp(joint, gradient)[..., self.own(seat)])

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        costs = self._sharp(joint, gradient)[..., self.own(seat)]
        return dot(joint[..., self.own(seat)], costs - costs.min(axis=-1, keepdims=True))

    linear_gain = gain


def _pairwise_zero_sum(tables: Array, tolerance: float) -> bool:
    """Whether each two players' total has no term that depends on both of their strategies."""
    return all(
        np.abs(np.diff(np.diff(tables[i] + tables[j], axis=i), axis=j)).max(initial=0) <= tolerance
        for i, j in itertools.combinations(range(len(tables)), 2)
    )


def _payoff_arrays(payoffs: Any, layout: str | None, decimal: str | None) -> Array:
    """An array indexed by player and then by each player's strategy."""
    if isinstance(payoffs, str) and not re.search(r"[./\\]", payoffs):
        if (named := classic(payoffs)) is not None:
            payoffs = named
        elif not Path(payoffs).is_file():
            advice = checks.suggestion(payoffs, CLASSICS)
            raise ValueError(f"{payoffs!r} is neither a file nor a classic.{advice}")
    if isinstance(payoffs, str | os.PathLike):
        return checks.array("payoffs", read_payoffs(payoffs, layout, decimal), range(2, 64))
    if hasattr(payoffs, "iloc"):
        payoffs = payoffs.to_numpy().tolist()
    arrays = checks.array("payoffs", payoffs, range(65))
    if layout is None:
        cell, parent = payoffs, None
        while isinstance(cell, list | tuple) and np.ndim(cell[0]):
            cell, parent = cell[0], cell
        paired = (
            isinstance(cell, tuple)
            and isinstance(parent, list)
            and len(cell) == arrays.ndim - 1 > 1
        )
        layout = "pairs" if paired else "zero-sum" if arrays.ndim == 2 else "stacked"
    if checks.choice("layout", layout, LAYOUTS) == "pairs" and arrays.ndim:
        arrays = np.moveaxis(arrays, -1, 0).copy()
    if layout == "zero-sum" and arrays.ndim == 2:
        return np.array([arrays, 0.0 - arrays])
    if layout == "zero-sum" or arrays.ndim < 2 or len(arrays) != arrays.ndim - 1:
        raise ValueError(
            "payoffs must be a matrix, one array per player with one axis per player, or a matrix "
            f"of pairs with layout='pairs': as {layout!r}, its shape is {arrays.shape}"
        )
    return arrays
