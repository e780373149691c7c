"""The rate that adapts to how surprising the gradients are."""

from regretgym.compiled import Row, Vec, kernel, sqrt, where
from regretgym.core import checks
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.problems.seats import Seat
from regretgym.rates.base import Pace, Rate
from regretgym.sets.geometry import Geometry, Mirror


class _Adaptive(Pace):
    mirror: Mirror
    scale: float
    tau: Row  # 0 until the first non-zero gradient sets it
    surprise: Row

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        self.mirror.add_square(self.surprise, message.gradient, hint)
        self.tau[:] = where(self.tau > 0, self.tau, self.surprise)

    @kernel
    def refresh(self) -> None:
        self.value[:] = where(self.tau > 0, self.scale / sqrt(self.tau + self.surprise), 0)


class Adaptive(Rate):
    """η_t = scale / √(tau + Σ_{s<t} ‖g_s - hint_s‖²).

    The hint is the previous gradient for an optimistic learner, and zero for any other.
    By default `scale` is the action set's radius R, and `tau` the squared norm of the first
    non-zero gradient, so that a change of units does not change the play.

    Source: Hsieh, Antonakopoulos and Mertikopoulos, "Adaptive Learning in Continuous Games"
    (COLT 2021), where scale = 1.
    """

    scale: float | None = None
    tau: float | None = None

    def validate(self) -> None:
        for name in ("scale", "tau"):
            if getattr(self, name) is not None:
                self._set(**{name: checks.positive(name, getattr(self, name))})

    def pace(self, seat: Seat, geometry: Geometry, batch: Batch) -> Pace:
        return _Adaptive(
            batch.lanes,
            mirror=geometry.mirror(batch.lanes),
            scale=self.scale or geometry.radius,
            tau=batch.each(self.tau or 0.0),
        )
