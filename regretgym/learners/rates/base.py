"""What every learning rate provides."""

from regretgym.compiled import Record, Row, Vec, kernel
from regretgym.core.message import Message
from regretgym.core.norms import ROUNDING, Norm
from regretgym.core.random import Batch
from regretgym.core.seats import Seat
from regretgym.core.settings import Settings
from regretgym.sets import Simplex
from regretgym.sets.geometry import Geometry


class RateState(Record):
    """A rate inside the engine. Left as it is, it stays constant."""

    value: Row  # starts at η_1, or at 0 while the rate waits for a gradient to set its units

    @kernel
    def calibrate(self, gradient: Vec) -> None:
        """See a gradient before it counts, as it may set the rate's units."""

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        """Count one update. `hint` is what the learner expected the gradient to be."""

    @kernel
    def refresh(self) -> None:
        """Bring `value` up to date: after t - 1 updates, to η_t."""


class Rate(Settings):
    """The settings of a learning rate."""

    def state(self, seat: Seat, geometry: Geometry, batch: Batch) -> RateState:
        """The compiled state that gives this seat's rate in each round."""
        raise NotImplementedError


def radius_in(geometry: Geometry, batch: Batch, given: float | None) -> Row:
    """R in each lane: the given one, or else the set's."""
    return batch.each(given) if given else geometry.in_lanes("radius", batch.lanes)


def dual_norm(seat: Seat, geometry: Geometry, batch: Batch, tuned: bool) -> Norm:
    """The geometry's norm of gradients. On a simplex it is centred, unless the rate is `tuned`."""
    return Norm(
        batch.lanes,
        euclidean=geometry.euclidean,
        centred=not tuned and isinstance(seat.domain, Simplex),
        size=seat.dim,
        floor=rounding_floor(seat),
    )


def rounding_floor(seat: Seat) -> float:
    """The size of what rounding leaves of a zero gradient, which must not set a learner's units.

    In a game of mixed strategies, an error in the others' weights reaches the gradient through L.
    Either declared constant may be loose, so the smaller counts.
    """
    if seat.shared or not isinstance(seat.domain, Simplex):
        return 0.0
    return ROUNDING * min(seat.gradient_bound or 0, (seat.lipschitz or 0) * seat.domain.total)
