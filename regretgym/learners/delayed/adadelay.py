"""Dual averaging with a rate that adapts to the delays that occur."""

from regretgym.compiled import Row, Vec, kernel, sqrt, where
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.learners.base import Learner
from regretgym.learners.dual_averaging import dual_averaging
from regretgym.problems.seats import Player, Seat, Truth
from regretgym.rates.base import Pace, Rate
from regretgym.sets.geometry import Geometry


class _Lag(Pace):
    norm: int
    radius: float
    beta: Row  # 0 until the first non-zero gradient sets it
    lag: Row  # Γ - β
    mass: Row  # m = Σ ‖g_s‖

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        size, sender_mass = message.norms[self.norm], message.known[self.norm]
        self.lag += size**2 + 2 * size * (self.mass - sender_mass)
        self.mass += size
        self.beta[:] = where(self.beta > 0, self.beta, size**2)

    @kernel
    def refresh(self) -> None:
        self.value[:] = where(self.beta > 0, self.radius / sqrt(self.beta + self.lag), 0)


class _LagRate(Rate):
    radius: float | None
    beta: float | None

    def pace(self, seat: Seat, geometry: Geometry, batch: Batch) -> Pace:
        return _Lag(
            batch.lanes,
            norm=geometry.mirror(1).norm,
            radius=self.radius or geometry.radius,
            beta=batch.each(self.beta or (seat.gradient_bound or 0.0) ** 2),
        )


class AdaDelayDist(Learner):
    """Delayed dual averaging with η = R/√Γ, from local knowledge alone.

    Γ starts at β and m at 0. Each message carries m_s, its sender's m when it played.

        on receiving g_s:  Γ += ‖g_s‖² + 2‖g_s‖(m - m_s),  then  m += ‖g_s‖

    With causal delivery, delays of at most τ and ‖g‖ ≤ G, regret is at most
    2R√Λ_T + 2R√β + RG²(2τ + 1)²/√β, where Λ_T is the lag that really occurred.
    By default `radius` is the action set's, and `beta` is G² where the env declares G,
    or else the squared norm of the first non-zero gradient.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Multi-Agent Online Optimization with
    Delays" (JMLR 2022), Theorem 8.
    """

    radius: float | None = None
    beta: float | None = None

    ledger = True

    def validate(self) -> None:
        for name in ("radius", "beta"):
            if getattr(self, name) is not None:
                self._set(**{name: checks.positive(name, getattr(self, name))})

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        if not seat.causal:
            raise IncompatibleError(
                'it needs causal delivery, or its sum Γ goes wrong. Use Delay(..., order="causal") '
                "with a model that loses no messages, or play DDA instead"
            )
        return dual_averaging(self, seat, batch, _LagRate(self.radius, self.beta))
