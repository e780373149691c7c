"""Price competition between cloud platforms."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Vec, kernel, total
from regretgym.core import checks
from regretgym.core.problem import Array, check_seats, typical
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.games.base import GameOracle, in_lanes
from regretgym.games.drawing import stacked, uniform
from regretgym.games.market import Market, fixed_point
from regretgym.games.parameters import amounts, count_of
from regretgym.sets import Box


class _Platforms(GameOracle):
    demands: Vec
    costs: Vec
    sensitivity: float
    spillover: float  # the demand won per unit of one rival's price
    congestion: float
    scale: float
    sold: Vec

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        sold, margin = self.sold, x - self.costs
        sold[:] = self.demands - self.sensitivity * x + self.spillover * (total(x) - x)
        loss[:] = self.scale * sold * (self.congestion / 2 * sold - margin)
        gradient[:] = self.scale * (self.sensitivity * (margin - self.congestion * sold) - sold)


class GPUMarket(Market):
    """Cloud platforms set prices p_i for GPU hours that customers see as partial substitutes.

        sold_i   = demand_i - sensitivity · (p_i - substitution · the rivals' mean price)
        profit_i = (p_i - cost_i) sold_i - congestion · sold_i²/2

    Prices run from 0 to demand_i / sensitivity, so sales are never negative. Convex, and
    strongly monotone because each platform's own price moves its gradient more than all the
    others together. So the equilibrium is unique. Play starts at half the highest price.

    Args:
        demands: the hours that each platform sells when all prices are 0.
        costs: the cost of an idle platform's first hour, for all or for each.
        sensitivity: the hours lost per unit of its own price.
        substitution: the share of those hours that go to rivals, from 0 to 1.
        congestion: the rise in marginal cost per hour sold, as the cluster fills.
        platforms: their number, where no list fixes it.
        payoff_scale: multiplies every payoff.
        randomize: each episode raises each demand by up to 15%, and multiplies each cost by
            a factor from 0.5 to 1.5.
    """

    monotone = True

    def __init__(
        self,
        demands: ArrayLike | None = None,
        costs: ArrayLike = 0.5,
        sensitivity: float = 20.0,
        substitution: float = 0.5,
        congestion: float = 0.005,
        platforms: int | None = None,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        count = check_seats(count_of(platforms, 2, demands=demands, costs=costs), "platforms", 2)
        given: Any = np.linspace(100, 80, count) if demands is None else demands
        self.demands = amounts("demands", given, count)
        self.costs = amounts("costs", costs, count, zero=True)
        self.sensitivity = slope = checks.positive("sensitivity", sensitivity)
        self.substitution = checks.number("substitution", substitution, 0, 1)
        self.congestion = checks.number("congestion", congestion, 0)
        self._spillover = slope * self.substitution / (count - 1)
        ceilings, scale = self.demands / slope, self.payoff_scale
        self.domains = tuple(map(functools.cache(functools.partial(Box, 0.0)), ceilings))
        passed_on = 1 + self.congestion * slope
        own, cross = slope * (1 + passed_on), self._spillover * passed_on
        self.curvature = (scale * own,) * count
        self.lipschitz = scale * float(np.hypot(own, cross * (count - 1) ** 0.5))
        # The gradient is steepest at the price 0, against the rivals' highest prices.
        most, dearest = self.demands * (1 + 0.15 * randomize), self.costs * (1 + 0.5 * randomize)
        steepest = passed_on * most + cross * (ceilings.sum() - ceilings) + slope * dearest
        self.gradient_bound = scale * float(steepest.max())
        self.gradient_scale = scale * float(self.demands.max())
        self.loss_scale = scale * typical((self.demands * ceilings).max() / 4)

    def _joint_optimum(self) -> Array:
        """Sales are demands - Bp, with B = own · I - spillover · 11'. The joint profit is concave,
        and its gradient is pull - (2B + congestion · B²) p. So Σp fixes each best price.
        """
        spillover, congestion = self._spillover, self.congestion
        own, ceilings = self.sensitivity + spillover, [each.extent[1][0] for each in self.domains]
        marginal = self.costs + congestion * self.demands
        pull = self.demands + own * marginal - spillover * marginal.sum()
        cross = spillover * (2 + congestion * (2 * own - spillover * self.slots))

        def prices(total: float) -> Array:
            return np.clip((pull + cross * total) / (own * (2 + congestion * own)), 0, ceilings)

        return prices(fixed_point(lambda total: prices(total).sum(), 0, sum(ceilings)))

    def _drawn(self, rng: Any) -> dict[str, Any]:
        demands = self.demands * uniform(rng, 1, 1.15, self.slots)
        return {"demands": demands, "costs": self.costs * uniform(rng, 0.5, 1.5, self.slots)}

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        return _Platforms(
            batch.lanes,
            stage=stage,
            demands=in_lanes(stacked(instances, "demands"), batch),
            costs=in_lanes(stacked(instances, "costs"), batch),
            sensitivity=self.sensitivity,
            spillover=self._spillover,
            congestion=self.congestion,
            scale=self.payoff_scale,
            sold=batch.zeros(self.slots),
        )
