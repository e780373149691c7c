"""Dual averaging with rates that adapt to the delays that occur."""

import math
from typing import Any

import numpy as np

from regretgym.compiled import Fixed, Row, Vec, anywhere, inline, kernel, maximum, sqrt, where
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.norms import Squares, add_product, hypot, measure, root, squares
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners.base import Learner
from regretgym.learners.dual_averaging import DualAveraging, average
from regretgym.learners.rates.base import RateState
from regretgym.learners.rates.largest import GradientBound, Largest, raise_to
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.rerun import rates_used
from regretgym.learners.theory.template import bounded, template_bound, within_radius


class _AdaDelay(DualAveraging):
    radius: float  # R
    largest: Largest  # √β, or G
    lag: Squares  # Γ, without β
    m: Row
    row: Fixed  # of the note, which holds m_s


@inline
def _accumulate(self: _AdaDelay, message: Message) -> Row:
    """Γ += ‖g_s‖² + 2‖g_s‖(m - m_s), then m += ‖g_s‖. Returns ‖g_s‖."""
    norm = measure(self.lag.norm, message.gradient)
    unseen = maximum(self.m - message.note[self.row], 0)  # rounding could take it below 0
    add_product(self.lag, norm, norm + 2 * unseen)
    self.m += norm
    self.gradients += message.gradient
    return norm


@inline
def _play(self: _AdaDelay, x: Vec, root_of_gamma: Any) -> None:
    """x = Π(x_1 - η Σ g_s), with η = R/√Γ."""
    self.eta.value[:] = where(root_of_gamma == 0, 0, self.radius / root_of_gamma)
    average(self)
    x[:] = self.base
    self.mirror.unfold(x)


class AdaDelay(Learner):
    """What both learners share."""

    radius: float | None = None

    def _state(self, kind: type[_AdaDelay], seat: Seat, batch: Batch, g: GradientBound) -> Player:
        geometry = self.geometry_in(seat)
        largest, radius = g.state(seat, geometry, batch), self.radius or geometry.radius
        eta, sums = RateState(batch.lanes), {"largest": largest, "lag": squares(largest.norm)}
        return self.build(kind, seat, batch, eta, radius=radius, row=seat.note_row, **sums)


class _AdaDelayDist(_AdaDelay):
    @kernel
    def act(self, x: Vec) -> None:
        _play(self, x, hypot(self.largest.value, root(self.lag)))

    @kernel
    def annotate(self, note: Vec) -> None:
        note[self.row] = self.m

    @kernel
    def receive(self, message: Message) -> None:
        norm, first = _accumulate(self, message), message.note[self.row] == 0
        if anywhere(first):  # a gradient that was played in ignorance of all others may set β
            raise_to(self.largest, first * norm)


class AdaDelayDist(AdaDelay):
    """Delayed dual averaging with η = R/√Γ, from local knowledge alone.

    Γ starts at β and m at 0. Each message carries m_s, its sender's m when it played.

        on receiving g_s:  Γ += ‖g_s‖² + 2‖g_s‖(m - m_s),  then  m += ‖g_s‖

    With causal delivery, delays of at most τ and ‖g‖ ≤ G, regret is at most
    2R√Λ_T + 2R√β + RG²(2τ + 1)²/√β, where Λ_T is the lag that really occurred.
    By default `radius` is the action set's, and `beta` is the env's G². Where G is missing or
    loose, it is the squared norm of the first non-zero gradient: the largest, if several were
    played in ignorance of any other.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Multi-Agent Online Optimization with
    Delays" (JMLR 2022), Theorem 8.
    """

    beta: float | None = None

    needs_causal = together_in_tasks = True

    def validate(self) -> None:
        self._check(checks.positive, "radius", "beta")

    def _root_of_beta(self, seat: Seat) -> GradientBound:
        return GradientBound.of(seat, self.beta and math.sqrt(self.beta), self.radius)

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        if not seat.causal:
            raise IncompatibleError(
                'it needs causal delivery, or its sum Γ goes wrong. Use Delay(..., order="causal") '
                "with a model that loses no messages, or play DDA instead"
            )
        return self._state(_AdaDelayDist, seat, batch, self._root_of_beta(seat))

    def note_size(self, seat: Seat) -> int:
        return 1

    def escort(self, seat: Seat) -> Learner:
        """One that measures gradients as this one does."""
        return AdaDelayDist(1 if self._root_of_beta(seat).tuned else None, geometry=self.geometry)

    def guarantee(self, run: Run) -> Guarantee:
        graph, geometry = run.dependencies, self.geometry_in(run.seat)
        source, first = self._root_of_beta(run.seat), graph.sum_available(graph.norms) == 0
        if not (root := source.used(graph.max_available(first * graph.norms))):
            return template_bound(run, geometry, centred=not source.tuned)
        # The learner knows neither G nor τ, so the theorem holds with the run's own.
        unseen = np.maximum.accumulate(graph.norms) * (2 * np.maximum.accumulate(graph.spans) + 1)
        radius = self.radius or geometry.radius
        values = radius * (2 * np.sqrt(graph.lag()) + 2 * root + unseen**2 / root)
        return within_radius(run, geometry, radius, run.by_round(values), "Theorem 8", {})


class _AdaDelayPlus(_AdaDelay):
    played: Row  # t - 1
    n: Row
    c: Row
    peak: Row  # √Γmax

    @kernel
    def act(self, x: Vec) -> None:
        self.c += 1 + 2 * (self.played - self.n)
        self.played += 1
        self.peak[:] = maximum(hypot(root(self.lag), self.largest.value * sqrt(self.c)), self.peak)
        _play(self, x, self.peak)

    @kernel
    def annotate(self, note: Vec) -> None:
        note[self.row] = self.m
        note[self.row + 1] = self.n  # |S_t|

    @kernel
    def receive(self, message: Message) -> None:
        raise_to(self.largest, _accumulate(self, message))
        self.c -= 1 + 2 * (self.n - message.note[self.row + 1])
        self.n += 1


class AdaDelayPlus(AdaDelay):
    """Delayed dual averaging for one agent, under delays of any size: η = R/√Γmax.

    Γ is that of `AdaDelayDist`, from 0. The count c stands for the gradients still in flight,
    and n counts earlier arrivals.

        on receiving g_s:  c -= 1 + 2(n - |S_s|)
        on playing at t:   c += 1 + 2(t - 1 - |S_t|),  then  Γmax = max(Γmax, Γ + G²c)

    With ‖g‖ ≤ G, regret is at most 2R√Γmax ≤ 2RG√(T + 2D_T), where D_T sums the gradients
    that each round lacked. By default `radius` is the action set's, and `gradient_bound` the
    env's. The largest norm received stands in for a G that is missing or loose.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Multi-Agent Online Optimization with
    Delays" (JMLR 2022), Proposition 11.
    """

    gradient_bound: float | None = None

    def validate(self) -> None:
        self._check(checks.positive, "radius", "gradient_bound")

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        if seat.shared and seat.seats > 1:
            raise IncompatibleError(
                "it must know what every round lacked, so it plays a task alone. "
                "Use agents=1, or play AdaDelayDist or DDA instead"
            )
        bound = GradientBound.of(seat, self.gradient_bound, self.radius)
        return self._state(_AdaDelayPlus, seat, batch, bound)

    def note_size(self, seat: Seat) -> int:
        return 2

    def guarantee(self, run: Run) -> Guarantee:
        graph, geometry = run.dependencies, self.geometry_in(run.seat)
        source = GradientBound.of(run.seat, self.gradient_bound, self.radius)
        if not (bound := source.used(graph.max_available(graph.norms))):
            return template_bound(run, geometry, centred=not source.tuned)
        radius, rates = self.radius or geometry.radius, rates_used(run)
        worst = bound * np.sqrt(run.rounds + 2 * graph.cumulative_unavailability)
        values = 2 * radius * np.where(rates > 0, radius / rates, worst)  # 0 awaits a gradient
        return within_radius(run, geometry, radius, values, "Proposition 11", bounded(run, bound))
