"""G, the size of the largest gradient, and the rates that are R/G times a count's inverse root."""

import math
from typing import Any, NamedTuple, Self

from regretgym.compiled import Record, Row, Vec, anywhere, inline, kernel, maximum, sqrt, where
from regretgym.core.message import Message
from regretgym.core.norms import Norm, measure
from regretgym.core.random import Batch
from regretgym.core.seats import Seat
from regretgym.core.stage import Stage
from regretgym.learners.rates.base import Rate, RateState, dual_norm, radius_in
from regretgym.sets import Simplex
from regretgym.sets.geometry import Geometry

_LOOSE = 10  # a declared bound is loose while it is more than this many times every norm


class Largest(Record):
    """G inside the engine."""

    norm: Norm
    declared: float  # or infinity
    value: Row


@inline
def raise_to(self: Largest, norm: Any) -> None:
    """Count a gradient's norm."""
    self.value[:] = maximum(where(_LOOSE * norm >= self.declared, self.declared, norm), self.value)


@inline
def cover(self: Largest, gradient: Vec) -> bool:
    """Count a gradient, and say whether G may have risen."""
    unsettled = anywhere(self.value < self.declared)
    if unsettled:
        raise_to(self, measure(self.norm, gradient))
    return unsettled


class GradientBound(NamedTuple):
    """Where a learner's G comes from. With none declared, it is the largest norm received.

    A `tuned` learner takes the declared G as it is. Any other keeps to the largest norm until
    one reaches a tenth of it, as a loose G would stall it. On a simplex it keeps to the largest
    centred norm, as a declared G grows with a constant added to all losses.
    """

    declared: float | None = None
    tuned: bool = False

    @classmethod
    def of(cls, seat: Seat, given: float | None = None, radius: float | None = None) -> Self:
        """For a learner that was given this G and this R. Either one makes it tuned."""
        tuned = bool(given or radius)
        ignored = not tuned and isinstance(seat.domain, Simplex)
        return cls(None if ignored else given or seat.gradient_bound or None, tuned)

    def state(self, seat: Seat, geometry: Geometry, batch: Batch) -> Largest:
        return Largest(
            batch.lanes,
            norm=dual_norm(seat, geometry, batch, self.tuned),
            declared=self.declared or math.inf,
            value=batch.each(self.tuned * (self.declared or 0.0)),
        )

    def used(self, largest: Any) -> float | None:
        """The declared G, if it served in all plays, given the largest norm that each knew."""
        reached = (largest <= 0) | (_LOOSE * largest >= (self.declared or 0))
        return self.declared if self.tuned or reached.all() else None


class _Steady(RateState):
    scale: Row
    largest: Largest

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        if cover(self.largest, message.gradient):
            self.value[:] = where(self.largest.value == 0, 0, self.scale / self.largest.value)


class Steady(Rate):
    """η = scale/G."""

    scale: float

    def state(self, seat: Seat, geometry: Geometry, batch: Batch) -> RateState:
        largest = GradientBound.of(seat).state(seat, geometry, batch)
        return _Steady(batch.lanes, scale=batch.each(self.scale), largest=largest)


class _ClockFree(_Steady):
    count: Row
    step: float  # what each gradient adds to the count
    step_per_delay: float  # and each round of its delay
    stage: Stage

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        self.count += self.step + self.step_per_delay * (self.stage.round - message.round[0])
        cover(self.largest, message.gradient)

    @kernel
    def refresh(self) -> None:
        bound = self.largest.value
        self.value[:] = where(bound == 0, 0, self.scale / (bound * sqrt(self.count)))


class ClockFree(Rate):
    """η = R / (G √((1 + 2τ)(|S| + τ + 1))), from the number |S| of gradients received.

    Where τ is not declared, 1 + Σ (1 + 2 · delay) over those gradients goes under the root,
    or in a network the log₂ of its size stands in.
    """

    stage: Stage
    bound: GradientBound
    radius: float | None = None

    def state(self, seat: Seat, geometry: Geometry, batch: Batch) -> RateState:
        delay = seat.max_delay
        if delay is None and seat.network is not None:  # what a joiner gets late, it never missed
            delay = seat.seats.bit_length()
        tau = in_plays(seat, delay or 0)
        return _ClockFree(
            batch.lanes,
            scale=radius_in(geometry, batch, self.radius),
            largest=self.bound.state(seat, geometry, batch),
            count=batch.each(float((1 + 2 * tau) * (tau + 1))),
            step=1 + 2 * tau,
            step_per_delay=2 * seat.max_active * (delay is None),
            stage=self.stage,
        )


def in_plays(seat: Seat, delay: int) -> int:
    """τ counted in plays, which also miss each other within a round."""
    return (delay + 1) * seat.max_active - 1
