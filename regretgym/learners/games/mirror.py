"""Mirror descent and its optimistic forms, which step with the rate that they played with."""

from dataclasses import field

from regretgym.compiled import Flag, Row, Vec, anywhere, kernel, where
from regretgym.core import checks
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners.base import Learner, LearnerState, step_rate
from regretgym.learners.dual_averaging import DA, OptDA
from regretgym.learners.rates import Adaptive, Rate
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.bounds import descent_bound, optimistic_bound


class _MirrorDescent(LearnerState):
    optimistic: Flag
    stabilized: Flag
    limit: float  # of `step_rate`
    previous: Row  # η_t, once `eta` holds η_{t+1}

    @kernel
    def act(self, x: Vec) -> None:
        if self.optimistic:
            x[:] = self.base - self.eta.value * self.hint
            self.mirror.play(x)
        else:
            x[:] = self.base
            self.mirror.unfold(x)

    @kernel
    def receive(self, message: Message) -> None:
        if anywhere(self.eta.value == 0):
            self.eta.calibrate(message.gradient)
            self.eta.refresh()
        self.previous[:] = self.eta.value
        self.eta.observe(message, self.hint)
        self.eta.refresh()
        if self.stabilized:
            ratio = where(self.previous > 0, self.eta.value / self.previous, 1)
            stepped = self.base - self.previous * message.gradient
            self.base[:] = self.origin + ratio * (stepped - self.origin)
        else:
            self.base -= step_rate(self.previous, self.eta.value, self.limit) * message.gradient
        self.mirror.project(self.base)
        if self.optimistic:
            self.hint[:] = message.gradient


class MirrorDescent(Learner):
    """Mirror descent: play X_t, then X_{t+1} = Π(X_t - η_t g_t).

    With a constant rate, Reg_T(u) ≤ h(u)/η + η Σ ‖g_t‖²/2. With a falling rate, regret is O(√T)
    on a bounded set in Euclidean geometry, but can be linear in entropic geometry.

    Source: Nemirovski and Yudin, "Problem Complexity and Method Efficiency in Optimization" (1983).
    """

    rate: Rate | float = Adaptive()

    together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        limit = self.step_limit(seat, self.rate)
        return self.build(_MirrorDescent, seat, batch, self.rate, limit=limit)

    def guarantee(self, run: Run) -> Guarantee:
        return descent_bound(run, self.geometry_in(run.seat), optimistic=False, ahead=False)


class OptMD(Learner):
    """Optimistic mirror descent: play Π(X_t - η_t g_{t-1}), then X_{t+1} = Π(X_t - η_t g_t).

    With a constant rate, Reg_T(u) ≤ h(u)/η + η Σ ‖g_t - g_{t-1}‖²/2. With the adaptive rate,
    regret is O(√T) on a bounded set in Euclidean geometry, but can be linear in entropic
    geometry, which `DSOptMD` and `OptDA` put right.

    Source: Hsieh, Antonakopoulos and Mertikopoulos, "Adaptive Learning in Continuous Games"
    (COLT 2021).
    """

    rate: Rate | float = Adaptive()

    together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        limit = self.step_limit(seat, self.rate)
        return self.build(_MirrorDescent, seat, batch, self.rate, optimistic=True, limit=limit)

    def guarantee(self, run: Run) -> Guarantee:
        return descent_bound(run, self.geometry_in(run.seat), optimistic=True, ahead=False)


class DSOptMD(Learner):
    """Dual-stabilized optimistic mirror descent: play Π(X_t - η_t g_{t-1}), and lean to X_1.

        X_{t+1} = Π(r (X_t - η_t g_t) + (1 - r) X_1),  r = η_{t+1}/η_t

    For any rate that does not increase, Reg_T(u) ≤ h(u)/η_T + Σ η_t ‖g_t - g_{t-1}‖²/2. With the
    adaptive rate in Euclidean geometry, self-play converges in variationally stable games, on
    any convex set.

    Source: Hsieh, Antonakopoulos and Mertikopoulos, "Adaptive Learning in Continuous Games"
    (COLT 2021).
    """

    rate: Rate | float = Adaptive()

    together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(_MirrorDescent, seat, batch, self.rate, optimistic=True, stabilized=True)

    def guarantee(self, run: Run) -> Guarantee:
        return optimistic_bound(run, self.geometry_in(run.seat))


class MultiplicativeWeights(DA):
    """Multiplicative weights, or Hedge: play x_t ∝ x_1 exp(-η_t Σ_{s<t} g_s) on a simplex.

    This is `DA` in entropic geometry. From the uniform start, its default rate has regret
    O(√(T log d)) against any opponent.
    """

    geometry: str | None = field(default="entropic", kw_only=True)

    def validate(self) -> None:
        checks.choice("geometry", self.geometry, ["entropic"])


class OptimisticMultiplicativeWeights(OptDA):
    """Optimistic multiplicative weights: play x_t ∝ x_1 exp(-η_t (Σ_{s<t} g_s + g_{t-1})).

    This is `OptDA` in entropic geometry. With the adaptive rate, self-play converges in finite
    zero-sum games.
    """

    geometry: str | None = field(default="entropic", kw_only=True)

    def validate(self) -> None:
        checks.choice("geometry", self.geometry, ["entropic"])
