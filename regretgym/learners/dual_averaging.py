"""Learners that step from their start, along the sum of all gradients."""

from regretgym.compiled import Vec, inline, kernel
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners.base import Learner, LearnerState
from regretgym.learners.rates import Adaptive, Rate
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.bounds import optimistic_bound
from regretgym.learners.theory.template import template_bound


class DualAveraging(LearnerState):
    gradients: Vec  # Σ g_s, over those received so far

    @kernel
    def act(self, x: Vec) -> None:
        average(self)
        x[:] = self.base
        self.mirror.unfold(x)

    @kernel
    def receive(self, message: Message) -> None:
        self.eta.observe(message, self.hint)
        self.gradients += message.gradient


@inline
def average(self: DualAveraging) -> None:
    """X_t = Π(X_1 - η_t Σ g_s)."""
    self.eta.refresh()
    self.base[:] = self.origin - self.eta.value * self.gradients
    self.mirror.project(self.base)


class DA(Learner):
    """Dual averaging: play X_t = Π(X_1 - η_t Σ_{s<t} g_s).

    For any rate that does not increase, Reg_T(u) ≤ h(u)/η_T + Σ η_t ‖g_t‖²/2.
    """

    rate: Rate | float = Adaptive()

    together_in_tasks = together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(DualAveraging, seat, batch, self.rate)

    def guarantee(self, run: Run) -> Guarantee:
        return template_bound(run, self.geometry_in(run.seat))


class _OptDA(DualAveraging):
    @kernel
    def act(self, x: Vec) -> None:
        average(self)
        x[:] = self.base - self.eta.value * self.hint  # the optimistic step
        self.mirror.play(x)

    @kernel
    def receive(self, message: Message) -> None:
        self.eta.observe(message, self.hint)
        self.gradients += message.gradient
        self.hint[:] = message.gradient


class OptDA(Learner):
    """Optimistic dual averaging: X_t = Π(X_1 - η_t Σ_{s<t} g_s), and play Π(X_t - η_t g_{t-1}).

    For any rate that does not increase, Reg_T(u) ≤ h(u)/η_T + Σ η_t ‖g_t - g_{t-1}‖²/2. With the
    adaptive rate, η_t = scale/√(tau + Σ_{s<t} ‖g_s - g_{s-1}‖²), that is O(√T) against any opponent
    with bounded gradients. In self-play the sum of regrets is bounded in any smooth convex game,
    and each one in a variationally stable game.

    Source: Hsieh, Antonakopoulos and Mertikopoulos, "Adaptive Learning in Continuous Games"
    (COLT 2021).
    """

    rate: Rate | float = Adaptive()

    together_in_tasks = together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(_OptDA, seat, batch, self.rate)

    def guarantee(self, run: Run) -> Guarantee:
        return optimistic_bound(run, self.geometry_in(run.seat))
