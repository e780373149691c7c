"""Optimism under noise: a long optimistic step γ, and a shorter step η for the base state."""

import math
from typing import Any, ClassVar, Self

from regretgym.compiled import Vec, kernel
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.feedback.noise import NoiseLevel, noise_level
from regretgym.learners.base import Learner, LearnerState
from regretgym.learners.dual_averaging import DualAveraging, average
from regretgym.learners.rates import Power, Rate
from regretgym.learners.rates.base import RateState
from regretgym.learners.rates.lagged import Lagged, lagged
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.bounds import separated_bound


class TwoRates(Learner):
    """Without `gamma` and `eta`, both rates fall with the sum of squared gradients."""

    gamma: Rate | float | None = None
    eta: Rate | float | None = None

    together_if_unlike = True
    exponents: ClassVar[tuple[float, float]] = (1 / 4, 1 / 2)  # of γ and η, where safe rates fall
    offset: ClassVar[int] = 0  # delays their fall

    def validate(self) -> None:
        if (self.gamma is None) != (self.eta is None):
            raise ValueError(f"give {type(self).__name__} both gamma and eta, or neither")

    @staticmethod
    def caps(lipschitz: float, players: int, variance: float) -> tuple[float, float]:
        """The theorem's largest γ and η, where σ_M² = `variance`."""
        raise NotImplementedError

    @staticmethod
    def falls(level: NoiseLevel) -> bool:
        """Whether the theorem needs falling rates under this noise."""
        return level.additive > 0

    @classmethod
    def safe(
        cls,
        env: Any = None,
        *,
        lipschitz: float | None = None,
        players: int | None = None,
        additive: float | None = None,
        multiplicative: float | None = None,
    ) -> Self:
        """The learner with the largest rates that its theorem allows in self-play.

        Args:
            env: a game with its noise. It declares whatever is left out below.
            lipschitz: L, the Lipschitz constant of each player's gradient in the joint action.
            players: N. Without an env, the default is 2.
            additive: σ_A in E‖g - V‖² ≤ σ_A² + σ_M² ‖V‖². Without an env, the default is 0.
            multiplicative: σ_M, likewise.
        """
        level: NoiseLevel | None = NoiseLevel()
        if env is not None:
            setup = env.unwrapped.setup
            seat = setup.seat(0)
            if seat.shared or seat.max_delay != 0 or seat.points:
                raise IncompatibleError("safe rates are for games with undelayed gradients")
            level = noise_level(seat.channels, max(each.size for each in setup.problem.domains))
            lipschitz = seat.lipschitz if lipschitz is None else lipschitz
            players = seat.seats if players is None else players
        if lipschitz is None:
            raise IncompatibleError("no Lipschitz constant is declared: pass lipschitz=")
        if level is None and None in (additive, multiplicative):
            raise IncompatibleError(
                "this noise declares no finite variance: pass additive= and multiplicative="
            )
        given = {"additive": additive, "multiplicative": multiplicative}
        stated = {k: checks.number(k, v, low=0) for k, v in given.items() if v is not None}
        players = checks.integer("players", 2 if players is None else players, 1)
        level = (level or NoiseLevel())._replace(**stated)
        caps = cls.caps(checks.positive("lipschitz", lipschitz), players, level.multiplicative**2)
        if not cls.falls(level):
            return cls(*caps)
        pairs = zip(caps, cls.exponents, strict=True)
        return cls(*(Power(cap * (1 + cls.offset) ** p, p, cls.offset) for cap, p in pairs))

    def rates_in(self, seat: Seat, batch: Batch, exploring: bool = False) -> dict[str, Any]:
        """Its `gamma` and `eta` in this seat."""
        if self.gamma and self.eta:
            return {"gamma": self.gamma, "eta": self.eta}
        return lagged(seat, self.geometry_in(seat), batch, exploring=exploring)


class _OGPlus(LearnerState):
    gamma: RateState

    @kernel
    def act(self, x: Vec) -> None:
        self.gamma.refresh()
        x[:] = self.base - self.gamma.value * self.hint
        self.mirror.play(x)

    @kernel
    def receive(self, message: Message) -> None:
        self.gamma.observe(message, self.hint)
        self.eta.observe(message, self.hint)
        self.eta.refresh()
        self.base -= self.eta.value * message.gradient
        self.mirror.project(self.base)
        self.hint[:] = message.gradient


class OGPlus(TwoRates):
    """OG+: play Π(X_t - γ_t g_{t-1}), then X_{t+1} = Π(X_t - η_{t+1} g_t).

    Take an unconstrained, variationally stable game whose N players all use the same rates, with

        γ ≤ min(1/(3L√(2N(1 + σ_M²))), 1/(2(4N + 1)Lσ_M²)),   η ≤ γ/(2(1 + σ_M²))

    Under multiplicative noise, constant rates give bounded expected regret and convergence.
    Under additive noise, γ ∝ t^(-1/4) and η ∝ t^(-1/2) give O(√T) regret, up to a logarithm.
    `OGPlus.safe(env)` has those rates, which are slow where L is loose or the noise is large. The
    default rates adapt instead: they are those of `AdaOptDAPlus()`, without the moves of X.

    Source: Hsieh, Antonakopoulos, Cevher and Mertikopoulos, "No-Regret Learning in Games with
    Noisy Feedback" (NeurIPS 2022).
    """

    @staticmethod
    def caps(lipschitz: float, players: int, variance: float) -> tuple[float, float]:
        worst = max(3 * math.sqrt(2 * players * (1 + variance)), 2 * (4 * players + 1) * variance)
        gamma = 1 / (lipschitz * worst)
        return gamma, gamma / (2 * (1 + variance))

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(_OGPlus, seat, batch, **self.rates_in(seat, batch))

    def guarantee(self, run: Run) -> Guarantee:
        return separated_bound(run, self.geometry_in(run.seat), constant=True)


class _OptDAPlus(DualAveraging):
    gamma: RateState

    @kernel
    def act(self, x: Vec) -> None:
        average(self)
        self.gamma.refresh()
        x[:] = self.base - self.gamma.value * self.hint
        self.mirror.play(x)

    @kernel
    def receive(self, message: Message) -> None:
        self.gamma.observe(message, self.hint)
        self.eta.observe(message, self.hint)
        self.gradients += message.gradient
        self.hint[:] = message.gradient


class OptDAPlus(TwoRates):
    """OptDA+: X_t = Π(X_1 - η_t Σ_{s<t} g_s), and play Π(X_t - γ_t g_{t-1}).

    Take an unconstrained, variationally stable game whose N players each use rates with

        γ ≤ min(1/√(3N(1 + σ_M²)), 1/((4N + 1)σ_M²))/(2L),   η ≤ γ/(4(1 + σ_M²))

    Under multiplicative noise, constant rates give bounded expected regret and convergence.
    Under additive noise, γ ∝ t^(-1/4) and η ∝ t^(-1/2) give O(√T) regret.
    `OptDAPlus.safe(env)` has those rates. The default rates adapt, as those of `OGPlus` do.

    Source: Hsieh, Antonakopoulos, Cevher and Mertikopoulos, "No-Regret Learning in Games with
    Noisy Feedback" (NeurIPS 2022).
    """

    @staticmethod
    def caps(lipschitz: float, players: int, variance: float) -> tuple[float, float]:
        worst = max(math.sqrt(3 * players * (1 + variance)), (4 * players + 1) * variance)
        gamma = 1 / (2 * lipschitz * worst)
        return gamma, gamma / (4 * (1 + variance))

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(_OptDAPlus, seat, batch, **self.rates_in(seat, batch))

    def guarantee(self, run: Run) -> Guarantee:
        return separated_bound(run, self.geometry_in(run.seat))


class _AdaOptDAPlus(_OptDAPlus):
    rates: Lagged
    point: Vec  # X_t, as an action
    before: Vec

    @kernel
    def act(self, x: Vec) -> None:
        x[:] = self.base - self.gamma.value * self.hint
        self.mirror.play(x)

    @kernel
    def receive(self, message: Message) -> None:
        self.rates.observe(message, self.hint)
        self.gradients += message.gradient
        self.hint[:] = message.gradient
        average(self)
        self.before[:] = self.point
        self.report(self.point)
        self.mirror.add_move(self.rates.moves, self.point, self.before, self.rates.radius)


class AdaOptDAPlus(Learner):
    """OptDA+ with rates that need to know neither the noise nor the Lipschitz constant.

        γ_t = (R/G) (1 + Σ_{s≤t-2} ‖g_s‖²/G²)^(q - 1/2)
        η_t = (R/G) (1 + Σ_{s≤t-2} (‖g_s‖²/G² + ‖X_s - X_{s+1}‖²/R²))^(-1/2)

    With bounded gradients and noise and no constraint, regret is O(T^(1/2 + q)) against any
    opponent. Self-play in a variationally stable game has regret O(√T) under additive noise,
    and under multiplicative noise it has bounded regret and converges.

    Source: Hsieh, Antonakopoulos, Cevher and Mertikopoulos, "No-Regret Learning in Games with
    Noisy Feedback" (NeurIPS 2022), where R = G = 1.

    Args:
        q: in (0, 1/4]. Giving it selects the paper's formulas, so R and G default to 1.
            Otherwise it is 1/4, and the play does not depend on units.
        radius: R. Without `q`, the default is half of the action set's.
        gradient_scale: G. Without `q`, it is the largest norm received, g_{t-1} included,
            and γ is then three times the above.
    """

    q: float | None = None
    radius: float | None = None
    gradient_scale: float | None = None

    together_if_unlike = True

    def validate(self) -> None:
        self._check(checks.positive, "q", "radius", "gradient_scale")
        checks.number("q", self.q or 0, 0, 0.25)

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        geometry, unit = self.geometry_in(seat), 1.0 if self.q else None
        radius, bound = self.radius or unit, self.gradient_scale or unit
        rates = lagged(seat, geometry, batch, self.q or 1 / 4, radius, bound)
        point = geometry.in_lanes("start", batch.lanes)
        return self.build(_AdaOptDAPlus, seat, batch, **rates, rates=rates["eta"], point=point)

    def guarantee(self, run: Run) -> Guarantee:
        return separated_bound(run, self.geometry_in(run.seat))
