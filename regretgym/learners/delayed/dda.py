"""Delayed dual averaging."""

import math

from regretgym.compiled import Row, Vec, kernel, maximum, sqrt, where
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.learners.base import Learner
from regretgym.learners.dual_averaging import dual_averaging
from regretgym.problems.seats import Player, Seat, Truth
from regretgym.rates.base import Pace, Rate
from regretgym.sets.geometry import Geometry, Mirror


class _ClockFree(Pace):
    mirror: Mirror
    scale: float  # R / √(1 + 2τ)
    tau: float
    received: Row
    largest: Row  # G²
    square: Row

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        self.received += 1
        self.square[:] = 0
        self.mirror.add_square(self.square, message.gradient, hint)
        self.largest[:] = maximum(self.square, self.largest)

    @kernel
    def refresh(self) -> None:
        rate = self.scale / sqrt(self.largest * (self.received + self.tau + 1))
        self.value[:] = where(self.largest > 0, rate, 0)


class ClockFree(Rate):
    """η = R / (G √((1 + 2τ)(|S| + τ + 1))), from the number |S| of gradients received."""

    def pace(self, seat: Seat, geometry: Geometry, batch: Batch) -> Pace:
        if seat.max_delay is None:
            raise IncompatibleError("its default rate needs a longest delay: give it a rate")
        return _ClockFree(
            batch.lanes,
            mirror=geometry.mirror(batch.lanes),
            scale=geometry.radius / math.sqrt(1 + 2 * seat.max_delay),
            tau=seat.max_delay,
            largest=batch.each((seat.gradient_bound or 0.0) ** 2),
        )


class DDA(Learner):
    """Delayed dual averaging: play Π(x_1 - η Σ g_s), over the gradients received.

    The default rate needs no clock: η = R / (G √((1 + 2τ)(|S| + τ + 1))). With delays of at
    most τ, causal delivery and ‖g‖ ≤ G, regret is at most 2RG √((T + τ)(1 + 2τ)). Where the
    env declares no G, the largest norm received so far stands in, without that guarantee.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Multi-Agent Online Optimization with
    Delays" (JMLR 2022), Theorem 2 and Proposition 7.
    """

    rate: Rate = ClockFree()

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return dual_averaging(self, seat, batch, self.rate)
