"""Cournot competition."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Vec, kernel, shared, total
from regretgym.core import checks
from regretgym.core.problem import Array, check_seats, typical
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.games.base import GameOracle, in_lanes
from regretgym.games.drawing import stacked, uniform
from regretgym.games.market import Market
from regretgym.games.parameters import count_of
from regretgym.sets import Box
from regretgym.sets.box import limits


class _Market(GameOracle):
    margins: Vec  # intercept - cost
    slope: float

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        gradient[:] = self.slope * total(x) - self.margins
        loss[:] = x * gradient
        gradient += self.slope * x


def _quantities(capacity: float, start: float) -> Box:
    if capacity == np.inf:
        return Box(0.0, np.inf, scale=start)
    return Box(0.0, checks.positive("capacity", capacity))


class Cournot(Market):
    """Firm i picks a quantity q_i, and earns q_i (intercept - slope · Σq - cost_i).

    Convex and strongly monotone, so the equilibrium is unique. Play starts at half capacity.

    Args:
        intercept: the price at zero supply.
        slope: the fall in price per unit supplied.
        costs: the cost per unit, for all firms or for each. With no list, there are two firms.
        capacity: the largest quantity, for all firms or for each. The default is 5/9 of the
            supply at which the price falls to the lowest cost. With the other defaults that
            is 50, whose half is neither the Nash quantity (30) nor the Stackelberg one (45).
            A firm whose capacity is infinite starts at half the default.
        payoff_scale: multiplies every payoff.
        randomize: each episode moves each firm's cost by up to a tenth of the best margin
            (intercept - lowest cost), and the intercept by as much.
    """

    monotone = True

    def __init__(
        self,
        intercept: float = 100.0,
        slope: float = 1.0,
        costs: ArrayLike = (10.0, 10.0),
        capacity: ArrayLike | None = None,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        self.intercept = checks.number("intercept", intercept)
        self.slope = checks.positive("slope", slope)
        given = None if capacity is None else limits("capacity", capacity)
        finite = None if given is None else np.where(given == np.inf, 1, given)
        firms = check_seats(count_of(None, 2, costs=costs, capacity=finite), "the number of firms")
        self.costs = checks.vector("costs", costs, firms)
        margins = self.intercept - self.costs
        usual = 5 * margins.max() / (9 * self.slope)
        if given is None and usual <= 0:
            raise ValueError("no cost is below the intercept, so no firm can make a profit")
        finite = checks.vector("capacity", usual if given is None else finite, firms)
        self.capacity = shared(np.where(given == np.inf, np.inf, finite))
        box = functools.cache(functools.partial(_quantities, start=typical(usual / 2)))
        listed = self.capacity[: firms if given is not None and given.ndim else 1].tolist()
        self.domains = tuple(map(box, listed)) * (firms // len(listed))
        self._spread = abs(margins.max()) / 10 if randomize else 0.0
        scale, slope = self.payoff_scale, self.payoff_scale * self.slope
        self.curvature = (2 * slope,) * firms
        flooded = self.slope * (self.capacity.sum() + self.capacity) - margins
        bound = scale * float(np.abs([margins, flooded]).max() + 2 * self._spread)
        self.gradient_bound = bound if bound < np.inf else None
        self.lipschitz = slope * (firms + 3) ** 0.5
        self.gradient_scale = scale * typical(np.abs(margins).max())
        self.loss_scale = scale * typical((margins.max() / (firms + 1)) ** 2 / self.slope)

    def _joint_optimum(self) -> Array:
        """The cheapest firms produce first, until marginal revenue falls to their cost. Firms
        with equal costs use equal shares of their capacities.
        """
        costs, kind = np.unique(self.costs, return_inverse=True)
        plenty = typical((self.intercept - costs[0]) / self.slope)
        capacity = np.where(self.capacity < np.inf, self.capacity, plenty)
        room = np.bincount(kind, capacity)
        wanted = (self.intercept - costs) / (2 * self.slope) - (room.cumsum() - room)
        return np.clip(wanted / room, 0, 1)[kind] * capacity

    def _drawn(self, rng: Any) -> dict[str, Any]:
        moves = self._spread * uniform(rng, -1, 1, 1 + len(self.costs))
        return {"intercept": self.intercept + moves[..., 0], "costs": self.costs + moves[..., 1:]}

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        scale, intercepts = self.payoff_scale, stacked(instances, "intercept")[:, None]
        margins = in_lanes(scale * (intercepts - stacked(instances, "costs")), batch)
        return _Market(batch.lanes, stage=stage, margins=margins, slope=scale * self.slope)
