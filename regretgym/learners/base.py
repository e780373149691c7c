"""What learners share: a start, a geometry, a rate, and a base state that they play from."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import field
from typing import Any, cast

import numpy as np

from regretgym.compiled import Ints, Row, Vec, inline, kernel, shared, where
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Player, Seat, Truth
from regretgym.core.stage import Stage
from regretgym.feedback.promises import is_ours
from regretgym.learners.rates.adaptive import Adaptive
from regretgym.learners.rates.base import Rate, RateState
from regretgym.learners.rates.planned import as_rate
from regretgym.sets import Simplex
from regretgym.sets.geometry import GEOMETRIES, Geometry, Mirror, SideBySide


class LearnerState(Player):
    """A first-order learner inside the engine. Its states are in the mirror's dual coordinates."""

    mirror: Mirror
    origin: Vec  # X_1
    base: Vec  # X_t
    hint: Vec  # its guess of the next gradient, which stays 0 without optimism
    eta: RateState

    @kernel
    def act(self, x: Vec) -> None:
        """Play X_t."""
        x[:] = self.base
        self.mirror.unfold(x)

    @kernel
    def report(self, base: Vec) -> None:
        base[:] = self.base
        self.mirror.unfold(base)


class Learner(Agent):
    """`start` is the first action. `geometry` is "euclidean" or, on a simplex, "entropic".

    With `geometry=None` it is entropic on a simplex, and Euclidean on any other set.
    """

    start: Any = field(default=None, kw_only=True)
    geometry: str | None = field(default="euclidean", kw_only=True)

    def __post_init__(self) -> None:
        checks.choice("geometry", self.geometry, [*GEOMETRIES, None])
        if self.start is not None:
            self._set(start=checks.array("start", self.start, (0, 1)))
        self._check(as_rate, "rate", "gamma", "eta")
        self.validate()

    def _check(self, check: Any, *names: str) -> None:
        """Pass those of the named settings that were given through `check`."""
        for name in names:
            if getattr(self, name, None) is not None:
                self._set(**{name: check(name, getattr(self, name))})

    @property
    def together(self) -> bool:  # type: ignore[override]
        """Not with a user's own kernels, whose plain numbers the seats would share."""
        rates = (value for value in vars(self).values() if isinstance(value, Rate))
        return not self.fields and all(map(is_ours, (self, *rates)))

    def geometry_in(self, seat: Seat) -> Geometry:
        """Its geometry on the seat's action set, around its start."""
        natural = "entropic" if isinstance(seat.domain, Simplex) else "euclidean"
        kind = GEOMETRIES[self.geometry or natural]
        if seat.group:
            return SideBySide([kind(domain, start) for domain, start in seat.group])
        start = seat.start if self.start is None else point_in(seat, "start", self.start)
        return kind(seat.domain, start)

    def build(
        self, kind: type[LearnerState], seat: Seat, batch: Batch, eta: Any, **fields: Any
    ) -> Any:
        """A state of this kind at its start. A field may be a `Rate`, and vectors default to 0."""
        geometry, cls = self.geometry_in(seat), cast(Any, kind)
        fields["origin"] = geometry.in_lanes("origin", batch.lanes)
        fields["base"] = batch.zeros(seat.dim)
        fields["base"][:] = fields["origin"]
        for name, value in (fields | {"eta": eta}).items():
            fields[name] = value.state(seat, geometry, batch) if isinstance(value, Rate) else value
        fields |= {name: batch.zeros(seat.dim) for name in _vectors(cls) if name not in fields}
        return kind(batch.lanes, mirror=geometry.mirror(batch.lanes), **fields)

    def step_limit(self, seat: Seat, eta: Any) -> float:
        """The `limit` of `step_rate` for this rate, where None is a default.

        A rate that took its units from tiny gradients would throw the state arbitrarily far along
        a larger one. Only a Euclidean projection onto a bounded set undoes that.
        """
        undone = seat.domain.bounded and self.geometry_in(seat).euclidean
        own_units = eta is None or (isinstance(eta, Adaptive) and eta.tau is None)
        return 10.0 if own_units and not undone else math.inf


@functools.cache
def _vectors(kind: Any) -> list[str]:
    annotations = (inspect.get_annotations(cls).items() for cls in kind.__mro__)
    return [name for own in annotations for name, annotation in own if annotation is Vec]


@inline
def step_rate(now: Row, then: Row, limit: float) -> Any:
    """η_t, or η_{t+1} if the step's own gradient cuts the rate by more than the factor `limit`."""
    return where(now * (1 / limit) > then, then, now)


def alike(seat: Seat, test: Callable[[Any], bool] = lambda agent: False) -> Any:
    """By seat of a task: whether it is this one, or its agent passes the test. Empty in a game."""
    flags = np.arange(seat.seats * seat.shared) == seat.index
    for i, other in enumerate(seat.team * seat.shared):
        flags[i] |= test(other)
    return shared(flags, np.int64)


@inline
def is_alike(flags: Ints, message: Message) -> bool:
    """Whether the sender is flagged by `alike`. In a game, every message is the seat's own."""
    return len(flags) == 0 or flags[message.sender[0]] != 0


def stage_of(truth: Truth | None) -> Stage:
    """For a `timed` agent, which reads nothing from it but the round."""
    assert truth is not None
    return truth.oracle.stage


def point_in(seat: Seat, name: str, value: Any) -> Any:
    """A point that the user named, checked against the seat's action set."""
    try:
        point = checks.vector(name, value, seat.dim)
    except ValueError as error:
        raise IncompatibleError(str(error)) from None
    if not seat.domain.contains(point):
        raise IncompatibleError(f"{name}={point.tolist()} lies outside {seat.domain}")
    return seat.domain.project(point)
