"""Price competition under logit demand."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Col, Row, Vec, column, exp, kernel, largest, maximum, shared
from regretgym.core import checks
from regretgym.core.problem import Array, Tally, add_up, check_seats, typical
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.games.base import GameOracle, in_lanes
from regretgym.games.drawing import stacked, uniform
from regretgym.games.market import Market, fixed_point
from regretgym.games.parameters import count_of
from regretgym.games.pricing import best_markups, nodes_for
from regretgym.sets import Box


class _Logit(GameOracle):
    qualities: Vec  # less that of the outside good
    costs: Vec
    mu: float
    scale: float
    lowest: Col  # each firm's lowest price
    growth: Col  # [(firm, node)]: exp((that price - the lowest)/mu)
    top: Row  # the highest utility, which all weights are relative to. The rest is scratch
    weight: Vec
    rest: Vec  # the weight of all other goods
    running: Row

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        self.weigh(x)
        weight, rest = self.weight, self.rest
        gradient[:] = 1 / (weight + rest)
        loss[:] = self.scale * weight * gradient
        gradient[:] = loss * ((x - self.costs) * (1 / self.mu) * rest * gradient - 1)
        loss *= self.costs - x

    @kernel
    def weigh(self, x: Vec) -> None:
        weight, rest, running = self.weight, self.rest, self.running
        weight[:] = (self.qualities - x) * (1 / self.mu)
        self.top[:] = maximum(largest(weight), 0)
        weight[:] = exp(weight - self.top)
        # Taking a firm's weight off the total would round its small rivals away.
        running[:] = exp(-self.top)
        for i in range(len(x)):
            rest[i] = running
            running += weight[i]
        running[:] = 0
        for i in range(len(x) - 1, -1, -1):
            rest[i] += running
            running += weight[i]

    @kernel
    def remember(self, x: Vec, statistics: Vec, history: Vec) -> None:
        """Add what each firm would have sold at each of its nodes. It follows `evaluate`."""
        odds, size = self.running, len(statistics) // len(x)
        for i in range(len(x)):
            utility = (self.qualities[i] - self.lowest[i, 0]) * (1 / self.mu)
            odds[:] = self.rest[i] * exp(self.top - utility)  # against a sale at the lowest price
            sold = statistics[i * size : (i + 1) * size]
            sold += 1 / (1 + odds * self.growth[i * size : (i + 1) * size])


class Bertrand(Market):
    """Firms set prices p_i for unequal goods, and each customer buys one good or none.

        sold_i   = exp((quality_i - p_i)/mu) / (Σ_j exp((quality_j - p_j)/mu) + exp(outside/mu))
        profit_i = (p_i - cost_i) sold_i

    Profit has one peak in the own price, but is not concave. The equilibrium is unique. Play
    starts at the middle of each range of prices.

    Source: Calvano, Calzolari, Denicolò and Pastorello, "Artificial Intelligence, Algorithmic
    Pricing, and Collusion" (American Economic Review, 2020). The defaults are its baseline.

    Args:
        costs: the cost per unit, for all firms or for each.
        qualities: for all firms or for each.
        outside: the quality of buying nothing, whose price is 0.
        mu: how much tastes differ. Near 0, the best offer takes the whole market.
        firms: their number, where no list fixes it. The default is 2.
        extension: a firm's prices run from its Nash price to its price at the joint optimum,
            and this share of that distance beyond each. The default is 0.1.
        prices: in place of that range, (lowest, highest), for all firms or for each.
        payoff_scale: multiplies every payoff.
        randomize: each episode moves each cost and quality by up to mu/10.
    """

    convex = False
    default_points = 15

    def __init__(
        self,
        costs: ArrayLike = 1.0,
        qualities: ArrayLike = 2.0,
        outside: float = 0.0,
        mu: float = 0.25,
        firms: int | None = None,
        extension: float | None = None,
        prices: ArrayLike | None = None,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        count = check_seats(count_of(firms, 2, costs=costs, qualities=qualities), "firms")
        self.costs = checks.vector("costs", costs, count)
        self.qualities = checks.vector("qualities", qualities, count)
        self.outside, self.mu = checks.number("outside", outside), checks.positive("mu", mu)
        if prices is not None and extension is not None:
            raise ValueError("prices and extension both set the range of prices: give one")
        self.low, self.high = self._around(extension) if prices is None else _range(prices, count)
        self.domains = tuple(map(functools.cache(Box), self.low.tolist(), self.high.tolist()))
        self._nodes = nodes_for(float((self.high - self.low).max()) / self.mu)
        self.certified, self.statistics = len(self._nodes) > 0, count * len(self._nodes)

        scale, moved = self.payoff_scale, 0.1 * randomize
        above = float((self.high - self.costs).max()) / self.mu + moved  # markups, in units of mu
        below = float((self.costs - self.low).max()) / self.mu + moved
        self.gradient_bound = scale * max(1, above / 4, 1 + below / 4)
        bend = max(above, below) / 108**0.5  # s (1 - s) |1 - 2s| is at most 1/√108
        self.lipschitz = scale / self.mu * float(np.hypot(1 / 2 + bend, 1 / 4 + bend))
        self.gradient_scale = scale * typical(self._sold(self.low).max())
        self.loss_scale = scale * typical(self._profits(self._joint_optimum()).max())

    def _around(self, extension: Any) -> tuple[Array, Array]:
        extension = checks.number("extension", 0.1 if extension is None else extension, 0)
        # At the joint optimum every markup is mu plus the joint profit, and no Nash one is higher.
        most = max((self.qualities - self.costs).max() - self.outside, 0) + self.mu * 20
        self.low, self.high = self.costs, self.costs + most
        nash, joint = self.equilibrium, self._joint_optimum()
        if not (joint - nash > 1e-9 * (np.abs(joint) + self.mu)).all():
            raise ValueError(
                "a firm has no rival that sells anything, so its Nash and monopoly prices are "
                "the same and span no range: give prices=(lowest, highest)"
            )
        return nash - extension * (joint - nash), joint + extension * (joint - nash)

    def _rivals(self, prices: Array) -> Array:
        """For each firm, log Σ exp(utility) over all other goods, of which the outside has 0."""
        utility = (self.qualities - self.outside - prices) / self.mu
        edge = np.zeros_like(utility[..., :1])
        before = np.logaddexp.accumulate(np.concatenate([edge, utility[..., :-1]], -1), -1)
        after = np.logaddexp.accumulate(
            np.concatenate([edge - np.inf, utility[..., :0:-1]], -1), -1
        )
        return np.logaddexp(before, after[..., ::-1])

    def _sold(self, prices: Array, against: Array | None = None) -> Array:
        rivals = self._rivals(prices if against is None else against)
        utility = (self.qualities - self.outside - prices) / self.mu
        return np.exp(-np.logaddexp(0, rivals - utility))

    def _profits(self, prices: Array, against: Array | None = None) -> Array:
        return (prices - self.costs) * self._sold(prices, against)

    def _replies(self, prices: Array) -> Array:
        """The best markup is mu/(1 - sold), which Wright's omega function solves."""
        from scipy.special import wrightomega

        lead = (self.qualities - self.outside - self.costs) / self.mu - self._rivals(prices)
        return np.clip(self.costs + self.mu * (1 + wrightomega(lead - 1)), self.low, self.high)

    @property
    def equilibrium(self) -> Array:
        """Two rounds of best replies cut the distance to it to a quarter or less."""
        prices = self.low
        for _ in range(100):
            prices, before = self._replies(prices), prices
            if (prices == before).all():
                break
        return prices

    def _joint_optimum(self) -> Array:
        """The joint profit exceeds Π if Σ (p_i - cost_i - Π) weight_i can exceed Π · weight_0.
        Each term of that sum has one peak, at the markup mu + Π.
        """

        def prices(profit: float) -> Array:
            return np.clip(self.costs + self.mu + profit, self.low, self.high)

        least, most = min((self.low - self.costs).min(), 0), max((self.high - self.costs).max(), 0)
        return prices(fixed_point(lambda profit: self._profits(prices(profit)).sum(), least, most))

    def _drawn(self, rng: Any) -> dict[str, Any]:
        costs = self.costs + self.mu / 10 * uniform(rng, -1, 1, self.slots)
        qualities = self.qualities + self.mu / 10 * uniform(rng, -1, 1, self.slots)
        return {"costs": costs, "qualities": qualities}

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        growth = np.exp(np.outer((self.high - self.low) / self.mu, self._nodes))
        qualities = stacked(instances, "qualities") - stacked(instances, "outside")[:, None]
        return _Logit(
            batch.lanes,
            stage=stage,
            qualities=in_lanes(qualities, batch),
            costs=in_lanes(stacked(instances, "costs"), batch),
            mu=self.mu,
            scale=self.payoff_scale,
            lowest=column(shared(self.low)),
            growth=column(shared(growth.ravel())),
            weight=batch.zeros(self.slots),
            rest=batch.zeros(self.slots),
        )

    def for_runs(self, instances: Sequence[Self]) -> Self:
        """Its parameters are (runs, 1, firms), which the formulas broadcast."""
        return self.instance(
            costs=stacked(instances, "costs")[:, None],
            qualities=stacked(instances, "qualities")[:, None],
            outside=stacked(instances, "outside")[:, None, None],
        )

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        return self._replies(self._stacked(joint))[..., self.own(seat)]

    def _gains(self, joint: Array) -> Array:
        gains = self._profits(self._replies(joint), joint) - self._profits(joint)
        return self.payoff_scale * np.maximum(gains, 0)

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        return self._gains(joint)[..., seat]

    def gap(self, joint: Array, gradient: Array) -> Array:
        return add_up(self._gains(joint))

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        size, cost = len(self._nodes), self.costs[..., account]
        low, high = self.low[account], self.high[account]
        sold = tally.statistics[..., account * size : (account + 1) * size]
        markup, earned = best_markups(sold, (low - cost) / self.mu, (high - cost) / self.mu)
        best = np.clip(cost + self.mu * markup, low, high)
        return self.payoff_scale * self.mu * earned + tally.loss, best[..., None]


def _range(prices: Any, firms: int) -> tuple[Array, Array]:
    ends = checks.array("prices", prices, (1, 2))
    if ends.shape not in ((2,), (firms, 2)) or not (ends[..., 0] < ends[..., 1]).all():
        raise ValueError(f"prices must be (lowest, highest), or {firms} such pairs: got {prices}")
    low, high = np.broadcast_to(ends, (firms, 2)).T
    return low, high
