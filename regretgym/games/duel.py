"""Dueling bandits."""

from typing import Any

import numpy as np

from regretgym.compiled import Ints, Vec, kernel, shared, where
from regretgym.core import checks
from regretgym.core.random import Random
from regretgym.feedback.channels import ChannelState, Wiring
from regretgym.games.drawing import uniform
from regretgym.games.matrix import Matrix
from regretgym.games.sampling import Sampling

_CYCLE = [[0.5, 0.7, 0.4, 0.8], [0.3, 0.5, 0.8, 0.6], [0.6, 0.2, 0.5, 0.7], [0.2, 0.4, 0.3, 0.5]]


class Duel(Matrix):
    """Two players each choose an arm, and arm i beats arm j with the chance P(i, j).

    The winner earns 1/2 and the loser -1/2, so this is the zero-sum game P - 1/2. Its
    equilibrium is the Condorcet winner if an arm beats all others, and otherwise a mix that no
    arm beats.

    Under `DiscreteActions`, each duel is won or lost, while regret and the gap stay those of
    P - 1/2. `Bandit` around that gives the dueling bandit: a player learns only its own outcome,
    which is also its reward.

    Args:
        preferences: the table P, in which P(i, j) + P(j, i) = 1. In the default, three arms beat
            one another in a cycle, and all beat a fourth. Its equilibrium is (1/2, 1/6, 1/3, 0).
        payoff_scale: multiplies every payoff.
        randomize: each episode draws every chance uniformly from the table's range.
    """

    def __init__(
        self, preferences: Any = None, payoff_scale: float = 1.0, randomize: bool = False
    ) -> None:
        table = checks.array("preferences", _CYCLE if preferences is None else preferences, 2)
        if table.shape != table.T.shape:
            raise ValueError(f"preferences must be a square table, not of shape {table.shape}")
        wrong = np.argwhere((np.abs(table + table.T - 1) > 1e-6) | (table < 0) | (table > 1))
        if len(wrong):
            i, j = wrong[0]
            raise ValueError(
                f"preferences[{i}, {j}] = {table[i, j]:g} and preferences[{j}, {i}] = "
                f"{table[j, i]:g} must be chances that sum to 1"
            )
        super().__init__((table - table.T) / 2, payoff_scale, randomize)

    def _drawn(self, rng: Any) -> dict[str, Any]:
        upper = np.triu(uniform(rng, self._low[0], self._high[0], *self.payoffs.shape[1:]), 1)
        return {"payoffs": shared(np.stack([upper - upper.mT, upper.mT - upper], axis=-3))}


class _Outcomes(ChannelState):
    stake: float
    offsets: Ints  # of each seat's signal
    random: Random
    luck: Vec  # one row
    paid: Vec  # no rows, unless the signals are the losses

    @kernel
    def apply(self, signal: Vec) -> None:
        first, second = signal[: self.offsets[1]], signal[self.offsets[1] :]
        self.random.uniform(self.luck)
        edge = (2 * self.luck[0] - 1) * self.stake
        first[:] = where(first > edge, self.stake, -self.stake)
        second[:] = where(second >= -edge, self.stake, -self.stake)
        if len(self.paid):
            self.paid[:] = signal


class Outcomes(Sampling):
    """Each point's expected loss in a duel becomes a defeat or a win, which is worth `stake`."""

    stake: float

    def state(self, wiring: Wiring) -> ChannelState:
        batch = wiring.batch
        return _Outcomes(
            batch.lanes,
            stake=self.stake,
            offsets=wiring.offsets,
            random=batch.random("duels"),
            luck=batch.zeros(1),
            paid=wiring.paid if wiring.points else batch.zeros(0),
        )

    def bound(self, before: float, dim: int) -> float | None:
        return self.stake * dim**0.5

    def peak(self, before: float, dim: int) -> float:
        return self.stake
