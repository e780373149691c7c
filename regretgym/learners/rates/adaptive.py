"""The rate that adapts to how surprising the gradients are."""

import math

from regretgym.compiled import Row, Vec, anywhere, kernel
from regretgym.core import checks
from regretgym.core.message import Message
from regretgym.core.norms import Squares, add_square, over_root, squares
from regretgym.core.random import Batch
from regretgym.core.seats import Seat
from regretgym.learners.rates.base import Rate, RateState, dual_norm, radius_in
from regretgym.sets.geometry import Geometry


class _Adaptive(RateState):
    scale: Row
    squares: Squares  # tau + Σ ‖g - hint‖²

    @kernel
    def calibrate(self, gradient: Vec) -> None:
        if anywhere(self.squares.sum == 0):
            self.squares.start(gradient)

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        if anywhere(self.squares.sum == 0):
            self.squares.start(message.gradient)
        add_square(self.squares, message.gradient - hint)

    @kernel
    def refresh(self) -> None:
        self.value[:] = over_root(self.scale, self.squares)


class Adaptive(Rate):
    """η_t = scale / √(tau + Σ_{s<t} ‖g_s - hint_s‖²).

    The hint is the previous gradient for an optimistic learner, and zero for any other.
    By default `scale` is the action set's radius R, and `tau` the squared norm of the first
    non-zero gradient, so that a change of units does not change the play. Without `tau`, norms on
    a simplex leave out what all coordinates have in common, so an offset does not either.

    Source: Hsieh, Antonakopoulos and Mertikopoulos, "Adaptive Learning in Continuous Games"
    (COLT 2021), where scale = 1.
    """

    scale: float | None = None
    tau: float | None = None

    def validate(self) -> None:
        for name in ("scale", "tau"):
            if getattr(self, name) is not None:
                self._set(**{name: checks.positive(name, getattr(self, name))})

    def state(self, seat: Seat, geometry: Geometry, batch: Batch) -> RateState:
        scale, first = radius_in(geometry, batch, self.scale), batch.zeros()
        first[:] = scale / math.sqrt(self.tau or math.inf)
        sums = squares(dual_norm(seat, geometry, batch, tuned=bool(self.tau)), self.tau or 0.0)
        return _Adaptive(batch.lanes, value=first, scale=scale, squares=sums)
