"""Methods that take two gradients, and so two rounds, for each step."""

import dataclasses
import math
from dataclasses import field

from regretgym.compiled import Flag, Row, Vec, anywhere, kernel, lane
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.feedback.noise import NoiseLevel
from regretgym.learners.base import Learner, LearnerState, step_rate
from regretgym.learners.games.separated import TwoRates
from regretgym.learners.rates import Adaptive, Rate
from regretgym.learners.rates.base import RateState
from regretgym.learners.rates.planned import as_rate


class _Extragradient(LearnerState):
    """The hint is the gradient at X_t while it explores, and otherwise 0."""

    gamma: RateState
    separate: Flag  # whether γ is another rate than η
    limit: float  # of `step_rate`
    exploring: Row
    previous: Row  # η_t, once `eta` holds η_{t+1}

    @kernel
    def act(self, x: Vec) -> None:
        x[:] = self.base - self.gamma.value * self.hint
        self.mirror.play(x)

    @kernel
    def receive(self, message: Message) -> None:
        if anywhere(self.exploring != self.exploring[0]):
            for k in range(self.lanes):
                lane(self, k).receive(lane(message, k))
            return
        if self.exploring[0]:
            self.previous[:] = self.eta.value
            self.eta.observe(message, self.hint)
            if self.separate:
                self.gamma.observe(message, self.hint)
            if self.limit < math.inf:
                self.eta.refresh()
            self.base -= step_rate(self.previous, self.eta.value, self.limit) * message.gradient
            self.mirror.project(self.base)
            self.hint[:] = 0
        else:
            self.eta.calibrate(message.gradient)
            self.eta.refresh()
            if self.separate:
                self.gamma.calibrate(message.gradient)
                self.gamma.refresh()
            self.hint[:] = message.gradient
        self.exploring[:] = 1 - self.exploring


def _by_steps(seat: Seat) -> Seat:
    """The seat as its rates see it, which count steps."""
    steps = math.ceil((seat.horizon - 1) * seat.max_active / 2)
    return dataclasses.replace(seat, horizon=steps, max_active=1)


class Extragradient(Learner):
    """Extragradient: play X_t, then X_{t+½} = Π(X_t - η_t V(X_t)), and step from X_t again.

        X_{t+1} = Π(X_t - η_t V(X_{t+½}))

    Step t takes rounds 2t - 1 and 2t, and rates count steps. With exact gradients and a constant
    η < 1/L, where V is L-Lipschitz, self-play converges in monotone games. It does not under
    additive noise, and an adversary can cause linear regret. The adaptive rate sums
    ‖V(X_{t+½}) - V(X_t)‖².

    Source: Korpelevich, "The Extragradient Method for Finding Saddle Points and Other Problems"
    (1976).
    """

    rate: Rate | float = Adaptive()

    together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        eta = as_rate("rate", self.rate).state(_by_steps(seat), self.geometry_in(seat), batch)
        limit = self.step_limit(seat, self.rate)
        return self.build(_Extragradient, seat, batch, eta, gamma=eta, limit=limit)


class MirrorProx(Extragradient):
    """Mirror-prox: `Extragradient` in the set's own geometry, which is entropic on a simplex.

    With a constant η ≤ 1/L in a monotone game, the mean of the points X_{t+½} has gap O(1/t).

    Source: Nemirovski, "Prox-Method with Rate of Convergence O(1/t)" (2004).
    """

    geometry: str | None = field(default=None, kw_only=True)


class EGPlus(TwoRates):
    """EG+: extragradient that explores with γ_t and updates with a smaller η_t.

        X_{t+½} = Π(X_t - γ_t V(X_t)),   X_{t+1} = Π(X_t - η_t V(X_{t+½}))

    Step t takes rounds 2t - 1 and 2t, and rates count steps. In an unconstrained monotone game
    with noisy gradients, X_t converges if Σγη = ∞, Ση² < ∞, Σγ²η < ∞ and γ < 1/(L√N).
    `EGPlus.safe(env)` has such rates: both start at 1/(2L√(N(1 + σ_M²))), and under noise they
    fall as (t + 7)^(-1/3) and (t + 7)^(-2/3). The default rates adapt, as those of `OGPlus` do.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Explore Aggressively, Update
    Conservatively" (NeurIPS 2020).
    """

    exponents = (1 / 3, 2 / 3)
    offset = 7  # the mean nears the equilibrium as t^(-γ_1 η_1 L² (1 + offset))

    @staticmethod
    def caps(lipschitz: float, players: int, variance: float) -> tuple[float, float]:
        gamma = 1 / (2 * lipschitz * math.sqrt(players * (1 + variance)))
        return gamma, gamma

    @staticmethod
    def falls(level: NoiseLevel) -> bool:
        return any(level)

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        rates, limit = self.rates_in(seat, batch, exploring=True), self.step_limit(seat, self.eta)
        seat = _by_steps(seat)
        return self.build(_Extragradient, seat, batch, **rates, separate=True, limit=limit)
