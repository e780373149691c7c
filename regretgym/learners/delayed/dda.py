"""Delayed dual averaging."""

import dataclasses
from dataclasses import field
from typing import Any

import numpy as np

from regretgym.core import checks
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners import rates
from regretgym.learners.base import Learner, stage_of
from regretgym.learners.dual_averaging import DualAveraging
from regretgym.learners.rates.largest import ClockFree, GradientBound, in_plays
from regretgym.learners.rates.planned import ByRound, Planned
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.template import bounded, template_bound, within_radius


class Assuming(Learner):
    """A learner whose default rates read R, G and τ from the user, or else from the env."""

    radius: float | None = field(default=None, kw_only=True)
    gradient_bound: float | None = field(default=None, kw_only=True)
    max_delay: int | None = field(default=None, kw_only=True)

    timed = True

    def _check_constants(self, rate: Any) -> None:
        self._check(checks.positive, "radius", "gradient_bound")
        self._check(checks.integer, "max_delay")
        if rate and (given := self._given().keys() & {"radius", "gradient_bound", "max_delay"}):
            raise ValueError(f"{min(given)} tunes the default rate: give it or a rate")

    def _assuming(self, seat: Seat) -> tuple[Seat, GradientBound]:
        if self.max_delay is not None:
            seat = dataclasses.replace(seat, max_delay=self.max_delay)
        return seat, GradientBound.of(seat, self.gradient_bound, self.radius)


class DDA(Assuming):
    """Delayed dual averaging: play Π(x_1 - η Σ g_s), over the gradients received.

    If no play has a higher rate than one whose gradient it used, then
    Reg_T(u) ≤ h(u)/η_T + ½ Σ η_t λ_t, where λ_t is the lag that play t adds.

    The default rate needs no clock: η = R / (G √((1 + 2τ)(|S| + τ + 1))). With delays of at
    most τ, causal delivery and ‖g‖ ≤ G, regret is at most 2RG √((T + τ)(1 + 2τ)). The largest
    norm received stands in for a G that is missing or loose. Where the env declares no τ,
    1 + Σ (1 + 2 · delay) over the gradients received goes under the root.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Multi-Agent Online Optimization with
    Delays" (JMLR 2022), Theorem 2 and Proposition 7.

    Args:
        rate: in place of the default.
        clock: whether the t of a planned rate is the round, rather than |S| + 1.
        radius, gradient_bound, max_delay: R, G and τ for the default rate, in place of what
            the env declares.
    """

    rate: rates.Rate | float | None = None
    clock: bool = field(default=False, kw_only=True)

    together_in_tasks = together_if_unlike = True

    def validate(self) -> None:
        self._check_constants(self.rate)
        self._set(clock=checks.flag("clock", self.clock))
        if self.clock and not isinstance(self.rate, Planned):
            raise ValueError("clock=True needs a planned rate, such as rates.Power(1, 0.5)")

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        (seat, bound), stage = self._assuming(seat), stage_of(truth)
        rate = self.rate or ClockFree(stage, bound, self.radius)
        return self.build(DualAveraging, seat, batch, ByRound(stage, rate) if self.clock else rate)

    def guarantee(self, run: Run) -> Guarantee:
        (seat, bound), graph = self._assuming(run.seat), run.dependencies
        geometry, largest = self.geometry_in(seat), bound.used(graph.max_available(graph.norms))
        if self.rate or seat.max_delay is None or not largest:
            return template_bound(run, geometry, centred=not (self.rate or bound.tuned))
        radius, tau = self.radius or geometry.radius, in_plays(seat, seat.max_delay)
        plays = run.by_round(np.arange(1.0, len(graph) + 1))
        values = 2 * radius * largest * np.sqrt((plays + tau) * (1.0 + 2 * tau))
        assumptions = bounded(run, largest) | {
            f"delays are at most τ = {seat.max_delay}": graph.max_delay <= seat.max_delay,
            "each play had more gradients than any whose gradient it used": graph.rises(
                graph.received, strictly=True
            ),
        }
        return within_radius(run, geometry, radius, values, "Proposition 7", assumptions)
