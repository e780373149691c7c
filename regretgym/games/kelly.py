"""The Kelly auction."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Vec, column, kernel, shared, total
from regretgym.core import checks
from regretgym.core.problem import Array, Tally, add_up, check_seats
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.games.base import Game, in_lanes
from regretgym.games.bidding import BestBids, memory
from regretgym.games.drawing import stacked, uniform
from regretgym.games.parameters import amounts, count_of
from regretgym.sets import Budget

MAX_REACH = 1e10  # a budget, in barriers


class _Auction(BestBids):
    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        self.collect(x)  # sums the bids on each resource
        size, pot = len(self.bids), self.barriers + self.bids
        per_bid, dilution = self.price, self.lure  # scratch
        per_bid[:] = self.quantities / pot
        dilution[:] = per_bid / pot
        for i in range(len(loss)):
            own, gain = x[i * size : (i + 1) * size], self.gains[i]
            loss[i] = self.scale * total(own * (1 - gain * per_bid))
            rival = self.barriers + (self.bids - own)
            gradient[i * size : (i + 1) * size] = self.scale * (1 - gain * dilution * rival)


class Kelly(Game):
    """Bidders share each resource in proportion to their bids, and pay what they bid.

    Bidder i earns Σ_k gain_i · quantity_k · x_ik / (barrier_k + Σ_j x_jk) - x_ik, with bids
    x_i ≥ 0 that sum to at most budget_i. Convex, and monotone once each payoff is divided by
    its gain, so the equilibrium is unique. It is declared monotone as it stands where the
    gains are close enough, as by default. Play starts at the centres.

    Source: Hsieh, Antonakopoulos and Mertikopoulos, "Adaptive Learning in Continuous Games"
    (COLT 2021). `instance=0` is an auction like the paper's.

    Args:
        gains: for all bidders or for each. By default they fall evenly from 5.5 to 4.5.
        quantities: for all resources or for each. By default they rise evenly from 4 to 6.
        barriers: the entry barrier, for all resources or for each.
        budgets: for all bidders or for each. The default is what all the resources are worth
            to that bidder, which no best reply spends.
        bidders: their number, where no list fixes it. The default is 4.
        resources: their number, where no list fixes it. The default is 3, or 1 if
            `quantities` is one number.
        instance: a seed, from which the defaults are drawn as in the paper instead: 20 bidders,
            6 resources, gains and quantities from U[4, 6], and budgets from U[5, 10].
        payoff_scale: multiplies every payoff.
        randomize: each episode multiplies each gain and quantity by a factor from 0.8 to 1.2.
    """

    def __init__(
        self,
        gains: ArrayLike | None = None,
        quantities: ArrayLike | None = None,
        barriers: ArrayLike = 1.0,
        budgets: ArrayLike | None = None,
        bidders: int | None = None,
        resources: int | None = None,
        instance: int | None = None,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        usual = (4, 3) if instance is None else (20, 6)
        bidders = check_seats(count_of(bidders, usual[0], gains=gains, budgets=budgets), "bidders")
        size = usual[1] if quantities is None else 1
        size = count_of(resources, size, quantities=quantities, barriers=barriers)
        size = checks.integer("resources", size, 1, checks.MAX_DIMENSION // bidders)
        rng = np.random.default_rng(checks.integer("instance", instance or 0))

        def listed(name: str, given: Any, plain: Array, low: float, high: float) -> Array:
            default = plain if instance is None else rng.uniform(low, high, len(plain))
            return amounts(name, default if given is None else given, len(plain))

        self.gains = listed("gains", gains, np.linspace(5.5, 4.5, bidders), 4, 6)
        self.quantities = listed("quantities", quantities, np.linspace(4, 6, size), 4, 6)
        self.budgets = listed("budgets", budgets, self.gains * self.quantities.sum(), 5, 10)
        self.barriers = amounts("barriers", barriers, size)
        if self.budgets.max() > MAX_REACH * self.barriers.min():
            raise ValueError(f"a budget may be at most {MAX_REACH:g} times a barrier")
        self.domains = tuple(map(functools.cache(functools.partial(Budget, size)), self.budgets))
        self.statistics = bidders * (size + 1)
        self._declare()

    def _declare(self) -> None:
        scale, bidders, budget = self.payoff_scale, self.slots, float(self.budgets.max())
        values = (1.2**2 if self.randomize else 1) * self.gains.max() * self.quantities
        # No best reply exceeds a quarter of a resource's value.
        self._reach = float((np.minimum(budget, values / 4) / self.barriers).max())
        steepest = np.maximum(values / self.barriers - 1, 1)
        self.gradient_bound = scale * float(np.linalg.norm(steepest))
        self.lipschitz = scale * float((values / self.barriers**2).max()) * (bidders + 3) ** 0.5
        self.gradient_scale, worth = scale, float(values.sum())
        self.loss_scale = scale * (max(worth / bidders, min(budget, worth / 4)) / 2)
        share = max(budget / (budget + self.barriers.min()), 0.5)
        self.monotone = not self.randomize and _monotone(self.gains, share)

    @property
    def weights(self) -> Array:  # type: ignore[override]
        return 1 / self.gains

    def _drawn(self, rng: Any) -> dict[str, Any]:
        gains = self.gains * uniform(rng, 0.8, 1.2, len(self.gains))
        quantities = self.quantities * uniform(rng, 0.8, 1.2, len(self.quantities))
        return {"gains": gains, "quantities": quantities}

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        size, past = len(self.barriers), memory(self.offsets[-1], self._reach, batch)
        scratch = ("bids", "price", "rival", "lure", "reply", "typical")
        return _Auction(
            batch.lanes,
            stage=stage,
            gains=in_lanes(stacked(instances, "gains"), batch),
            budgets=column(shared(self.budgets)),
            quantities=in_lanes(stacked(instances, "quantities"), batch),
            barriers=column(shared(self.barriers)),
            scale=self.payoff_scale,
            memory=past,
            series=batch.zeros(size, 3 * len(past.nodes)),
            shape=batch.zeros(3),
            **{name: batch.zeros(size) for name in scratch},
        )

    def for_runs(self, instances: Sequence[Self]) -> Self | None:
        """From 8 runs on, `_through` gives each its own lane."""
        game = self.instance(oracle=lambda _, stage, batch: self.oracle(instances, stage, batch))
        return game if len(instances) >= 8 else None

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
