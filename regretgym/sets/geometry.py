"""Mirror maps: how a step along a gradient becomes an action.

A learner keeps its state in *dual* coordinates, where steps are plain subtractions. They are
the action's own in Euclidean geometry, and its logarithms in entropic geometry.
"""

import math
from collections.abc import Sequence

import numpy as np

from regretgym.compiled import Record, Row, Vec, exp, kernel, largest, total, virtual, zeros
from regretgym.core.checks import IncompatibleError
from regretgym.core.set import Array, Set, SetState
from regretgym.sets.simplex import Simplex


class Mirror(Record):
    """A geometry inside the engine."""

    @virtual
    def project(self, y: Vec) -> None:
        """Replace the dual point y by that of the action it leads to."""
        raise NotImplementedError

    @virtual
    def play(self, y: Vec) -> None:
        """Replace the dual point y by the action it leads to."""
        raise NotImplementedError

    @virtual
    def unfold(self, y: Vec) -> None:
        """As `play`, for a point that is already projected."""
        raise NotImplementedError

    @virtual
    def add_move(self, out: Row, x: Vec, y: Vec, radius: Row) -> None:
        """out += ‖x - y‖²/R² for two actions, in the geometry's own norm."""
        raise NotImplementedError


class _Euclidean(Mirror):
    domain: SetState

    @kernel
    def project(self, y: Vec) -> None:
        self.domain.project(y)

    @kernel
    def play(self, y: Vec) -> None:
        self.domain.project(y)

    @kernel
    def unfold(self, y: Vec) -> None:
        pass

    @kernel
    def add_move(self, out: Row, x: Vec, y: Vec, radius: Row) -> None:
        out += total(((x - y) * (1 / radius)) ** 2)


class _Entropic(Mirror):
    mass: float

    @kernel
    def project(self, y: Vec) -> None:
        y -= largest(y)  # the softmax is the same for any shift

    @kernel
    def play(self, y: Vec) -> None:
        y[:] = exp(y - largest(y))
        y *= self.mass / total(y)

    @kernel
    def unfold(self, y: Vec) -> None:
        self.play(y)

    @kernel
    def add_move(self, out: Row, x: Vec, y: Vec, radius: Row) -> None:
        out += (total(abs(x - y)) / (self.mass * radius)) ** 2


class Geometry:
    """h(x) = ‖x - start‖²/2, with gradients measured in the ℓ2 norm."""

    euclidean = True
    mass = 1.0  # m, where h is (1/m)-strongly convex. A bound stated for m = 1 and R grows by m

    def __init__(self, domain: Set, start: Array) -> None:
        self.domain, self.start = domain, start

    def mirror(self, lanes: int) -> Mirror:
        return _Euclidean(lanes, domain=self.domain.state(lanes))

    @property
    def origin(self) -> Array:
        """The start, in dual coordinates."""
        return self.start

    @property
    def radius(self) -> float:
        """R, where mR² is the largest value of h on the set."""
        return self.domain.reach(self.start) / math.sqrt(2)

    def in_lanes(self, name: str, lanes: int) -> Array:
        """Its `start`, `origin` or `radius`, as a lane array."""
        return _spread([getattr(self, name)], lanes)

    def regularizer(self, points: Array) -> Array:
        """h at each point."""
        return ((points - self.start) ** 2).sum(axis=-1) / 2

    def norms(self, gradients: Array, centred: bool = False) -> Array:
        """The norm of each row. A centred one leaves out what a simplex cannot feel."""
        if centred and isinstance(self.domain, Simplex):
            gradients = gradients - gradients.mean(axis=1, keepdims=True)
        return np.hypot.reduce(abs(gradients), axis=1)


class Entropic(Geometry):
    """h(x) = Σ x log(x / start) on a simplex, with gradients measured in the ℓ∞ norm."""

    euclidean = False

    def __init__(self, domain: Set, start: Array) -> None:
        if not isinstance(domain, Simplex):
            raise IncompatibleError(f"entropic geometry needs a simplex, not {domain}")
        if start.min() <= 0:
            raise IncompatibleError("entropic geometry needs a start with no zero weight")
        super().__init__(domain, start)
        self.mass = domain.total

    def mirror(self, lanes: int) -> Mirror:
        return _Entropic(lanes, mass=self.mass)

    @property
    def origin(self) -> Array:
        return np.log(self.start)

    @property
    def radius(self) -> float:
        return math.sqrt(math.log(self.mass / self.start.min()))

    def regularizer(self, points: Array) -> Array:
        return (points * np.log(np.where(points > 0, points / self.start, 1))).sum(axis=-1)

    def norms(self, gradients: Array, centred: bool = False) -> Array:
        return np.ptp(gradients, axis=1) / 2 if centred else abs(gradients).max(axis=1)


class SideBySide(Geometry):
    """Those of seats that share a player, whose sets are of one family.

    It has no one set, start or radius: read them with `in_lanes`.
    """

    def __init__(self, members: Sequence[Geometry]) -> None:
        self.members, self.euclidean, self.mass = members, members[0].euclidean, members[0].mass

    def mirror(self, lanes: int) -> Mirror:
        if not self.euclidean:  # the simplices of a family are equal
            return self.members[0].mirror(lanes)
        sets = [each.domain for each in self.members]
        return _Euclidean(lanes, domain=sets[0].side_by_side(sets, lanes // len(sets)))

    def in_lanes(self, name: str, lanes: int) -> Array:
        return _spread([getattr(each, name) for each in self.members], lanes)


def _spread(values: Sequence[Array | float], lanes: int) -> Array:
    """A lane array in which each value has an equal share of the lanes."""
    by_seat = np.array(values).T
    array = zeros(*by_seat.shape[:-1], lanes)
    array.reshape(*by_seat.shape, -1)[:] = by_seat[..., None]
    return array


GEOMETRIES = {"euclidean": Geometry, "entropic": Entropic}
