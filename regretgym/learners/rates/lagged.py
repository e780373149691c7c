"""Two adaptive rates whose sums leave out the newest gradient, so that its noise biases no step."""

from regretgym.compiled import Row, Vec, inline, kernel, sqrt, where
from regretgym.core.message import Message
from regretgym.core.norms import Squares, add_product, hypot, measure, root, squares
from regretgym.core.random import Batch
from regretgym.core.seats import Seat
from regretgym.learners.rates.base import RateState, radius_in
from regretgym.learners.rates.largest import GradientBound, Largest, raise_to
from regretgym.sets.geometry import Geometry

_LEAD = 3.0  # γ_1/η_1 where no G is given: noise needs the rates apart from the start


class Lagged(RateState):
    """η_t as its own value, and γ_t as that of `gamma`:

    γ_t = lead (R/G) (1 + Σ_{s≤t-2} ‖g_s‖²/G²)^(q - 1/2)
    η_t = (R/G) (1 + Σ_{s≤t-2} ‖g_s‖²/G² + moves)^(-1/2)
    """

    radius: Row
    q: float
    lead: float
    gamma: RateState
    largest: Largest  # G
    squares: Squares  # Σ ‖g_s‖², with the newest gradient
    earlier: Row  # the root of that sum, without the newest
    moves: Row  # 0, unless the learner adds to it

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        _count(self, message.gradient)

    @kernel
    def refresh(self) -> None:
        bound, eta, gamma = self.largest.value, self.value, self.gamma.value
        gamma[:] = bound / hypot(bound, self.earlier)  # (1 + Σ ‖g_s‖²/G²)^(-1/2)
        eta[:] = where(bound == 0, 0, self.radius / bound * gamma / sqrt(1 + self.moves * gamma**2))
        if self.q == 0.25:
            gamma[:] = sqrt(gamma)
        else:
            gamma[:] = gamma ** (1 - 2 * self.q)
        gamma[:] = where(bound == 0, 0, self.lead * self.radius / bound * gamma)


class Exploring(Lagged):
    """For extragradient steps, whose two gradients both count.

    A γ that is too long can hold X_t still, with V(X_{t+½}) = 0. The two gradients then differ
    the same way at every step, as noise does not. So G is at least ‖Σ differences‖/√t.
    """

    differences: Vec
    steps: Row

    @kernel
    def calibrate(self, gradient: Vec) -> None:
        _count(self, gradient)

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        _count(self, message.gradient)
        self.differences += message.gradient - hint
        self.steps += 1
        raise_to(self.largest, measure(self.largest.norm, self.differences) / sqrt(self.steps))


@inline
def _count(self: Lagged, gradient: Vec) -> None:
    norm = measure(self.largest.norm, gradient)
    raise_to(self.largest, norm)
    self.earlier[:] = root(self.squares)
    add_product(self.squares, norm, norm)


def lagged(
    seat: Seat,
    geometry: Geometry,
    batch: Batch,
    q: float = 1 / 4,
    radius: float | None = None,
    bound: float | None = None,
    exploring: bool = False,
) -> dict[str, RateState]:
    """`eta` and `gamma`. By default R is half the set's radius, and G the largest norm received.

    That G counts the newest gradient too, so no step is longer than 3R, however small the
    earlier gradients were.
    """
    largest = GradientBound(bound, tuned=bool(bound)).state(seat, geometry, batch)
    extra = {"differences": batch.zeros(seat.dim)} if exploring else {}
    radii = radius_in(geometry, batch, radius)
    radii /= 1 if radius else 2
    radii[radii == 0] = 1  # as for a set of one point
    eta = (Exploring if exploring else Lagged)(
        batch.lanes,
        radius=radii,
        q=q,
        lead=1.0 if bound else _LEAD,
        gamma=RateState(batch.lanes),
        largest=largest,
        squares=squares(largest.norm),
        **extra,
    )
    eta.refresh()
    return {"eta": eta, "gamma": eta.gamma}
