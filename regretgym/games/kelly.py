"""The Kelly auction."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import column, shared
from regretgym.core import checks
from regretgym.core.random import Batch
from regretgym.games.base import Game, amounts, count_of, per_lane
from regretgym.games.bidding import Auction, memory
from regretgym.problems.problem import Array, Tally, add_up, check_seats
from regretgym.problems.stage import Oracle, Stage
from regretgym.sets import Budget

MAX_REACH = 1e10  # a budget, in barriers


class Kelly(Game):
    """Bidders share each resource in proportion to their bids, and pay what they bid.

    Bidder i earns Σ_k gain_i · quantity_k · x_ik / (barrier_k + Σ_j x_jk) - x_ik, with bids
    x_i ≥ 0 that sum to at most budget_i. Convex, and monotone once each payoff is divided by
    its gain, so the equilibrium is unique. It is declared monotone as it stands where the
    gains are close enough, as by default. Play starts at the centres.

    Source: Hsieh, Antonakopoulos and Mertikopoulos, "Adaptive Learning in Continuous Games"
    (COLT 2021), whose auction is the default.

    Args:
        gains: for all bidders or for each. The default is uniform from 4 to 6.
        quantities: for all resources or for each. The default is uniform from 4 to 6.
        barriers: the entry barrier, for all resources or for each.
        budgets: for all bidders or for each. The default is uniform from 5 to 10.
        bidders: their number, where no list fixes it. The default is 20.
        resources: their number, where no list fixes it. The default is 6, or 1 if
            `quantities` is one number.
        instance: the seed of those defaults.
        payoff_scale: multiplies every payoff.
        randomize: each episode multiplies the mean gain and the mean quantity by a factor from
            0.8 to 1.2 for each bidder and resource. Where you list them, it multiplies each.
    """

    def __init__(
        self,
        gains: ArrayLike | None = None,
        quantities: ArrayLike | None = None,
        barriers: ArrayLike = 1.0,
        budgets: ArrayLike | None = None,
        bidders: int | None = None,
        resources: int | None = None,
        instance: int = 0,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        bidders = check_seats(count_of(bidders, 20, gains=gains, budgets=budgets), "bidders")
        size = count_of(
            resources, 6 if quantities is None else 1, quantities=quantities, barriers=barriers
        )
        size = checks.integer("resources", size, 1, checks.MAX_DIMENSION // bidders)
        rng = np.random.default_rng(checks.integer("instance", instance))

        def listed(name: str, given: Any, count: int, low: float, high: float) -> Array:
            drawn = rng.uniform(low, high, count)
            return amounts(name, drawn if given is None else given, count)

        self.gains = listed("gains", gains, bidders, 4, 6)
        self.quantities = listed("quantities", quantities, size, 4, 6)
        self.budgets = listed("budgets", budgets, bidders, 5, 10)
        self.barriers = amounts("barriers", barriers, size)
        self._means = (
            np.full(bidders, 5.0) if gains is None else self.gains,
            np.full(size, 5.0) if quantities is None else self.quantities,
        )
        if self.budgets.max() > MAX_REACH * self.barriers.min():
            raise ValueError(f"a budget may be at most {MAX_REACH:g} times a barrier")
        self.domains = tuple(Budget(size, budget) for budget in self.budgets)
        self.statistics = bidders * (size + 1)
        self._declare()

    def _declare(self) -> None:
        scale, bidders, budget = self.payoff_scale, self.slots, float(self.budgets.max())
        values = self.gains.max() * self.quantities
        if self.randomize:
            values = 1.2**2 * self._means[0].max() * self._means[1]
        # No best reply exceeds a quarter of a resource's value.
        self._reach = float((np.minimum(budget, values / 4) / self.barriers).max())
        self.gradient_bound = scale * float(
            np.linalg.norm(np.maximum(values / self.barriers - 1, 1))
        )
        self.lipschitz = scale * float((values / self.barriers**2).max()) * (bidders + 3) ** 0.5
        self.gradient_scale = scale
        self.loss_scale = scale * float(max(values.sum() / bidders, min(budget, values.sum())) / 2)
        share = max(budget / (budget + self.barriers.min()), 0.5)
        self.monotone = not self.randomize and _monotone(self.gains, share)

    @property
    def weights(self) -> Array:  # type: ignore[override]
        return 1 / self.gains

    def draw(self, rng: np.random.Generator) -> Self:
        gains, quantities = (mean * rng.uniform(0.8, 1.2, len(mean)) for mean in self._means)
        return self.instance(gains=gains, quantities=quantities)

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        size, past = len(self.barriers), memory(self.offsets[-1], self._reach, batch)
        scratch = ("bids", "price", "rival", "lure", "reply", "typical")
        return Auction(
            batch.lanes,
            stage=stage,
            gains=per_lane(instances, batch, lambda game: game.gains),
            budgets=column(shared(self.budgets)),
            quantities=per_lane(instances, batch, lambda game: game.quantities),
            barriers=column(shared(self.barriers)),
            scale=self.payoff_scale,
            memory=past,
            series=batch.zeros(size, 3 * len(past.nodes)),
            shape=batch.zeros(3),
            **{name: batch.zeros(size) for name in scratch},
        )

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        return self._through("reply_each", joint)[1][..., self.own(seat)]

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        return self._through("reply_each", joint)[0][..., seat]

    def gap(self, joint: Array, gradient: Array) -> Array:
        return add_up(self._through("reply_each", joint)[0])

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        earned = tally.statistics[..., self.offsets[-1] + account]
        return earned + tally.loss, tally.statistics[..., self.own(account)]


def _monotone(gains: Array, share: float) -> bool:
    """A sufficient condition, given the largest share that one bidder can win (at least 1/2).

    With the shares p, a resource's Jacobian is a multiple of diag(gain) + (gain (1 - 2p)) 1'.
    It is monotone where N + 2 - 2Σp ≥ √(Σ gain (1 - 2p)² Σ 1/gain), and it is linear in p.
    So the corners decide: nobody bids, one bidder wins `share`, or a second wins the rest.
    """
    count, dent = len(gains), 4 * gains.min() * share * (1 - share)
    corners = [(0, 0), (share, dent), (1, 2 * dent)][: count + 1]
    return all(
        (count + 2 - 2 * won) ** 2 >= (1 - 1e-14) * (gains.sum() - less) * (1 / gains).sum()
        for won, less in corners
    )
