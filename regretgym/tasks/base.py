"""What every online task provides."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from regretgym.compiled import (
    Floats2,
    Record,
    Row,
    Stack,
    Vec,
    anywhere,
    column,
    inline,
    kernel,
    virtual,
    window,
)
from regretgym.core import checks
from regretgym.core.fields import Fields
from regretgym.core.problem import Array, Problem, Tally, check_agents
from regretgym.core.random import Batch
from regretgym.core.settings import Settings
from regretgym.core.stage import Oracle, Stage, accumulate, rows
from regretgym.core.turns import count_turns, turn
from regretgym.feedback import delays, schedules
from regretgym.files.table import is_table
from regretgym.sets import Ball, Set, Simplex
from regretgym.tasks import streams
from regretgym.tasks.streams.base import Stream, StreamState


class Loss(Record):
    """A family of losses inside the engine. A stream's data point picks one of them."""

    @virtual
    def evaluate(self, data: Vec, x: Vec, loss: Row, gradient: Vec) -> None:
        raise NotImplementedError

    @kernel
    def value(self, data: Vec, x: Vec, loss: Row, spare: Vec) -> None:
        """As `evaluate`, where the gradient is not wanted."""
        self.evaluate(data, x, loss, spare)

    @virtual
    def add_floor(self, data: Vec, floor: Row) -> None:
        """Add this loss's least value on the action set."""
        raise NotImplementedError

    @kernel
    def remember(self, data: Vec, statistics: Vec) -> None:
        """Add to `statistics` what `hindsight` will need of this loss."""


class TaskOracle(Oracle):
    """Each active agent suffers a loss of its own, in the order of the slots."""

    stream: StreamState
    family: Loss
    data: Stack  # per slot
    other_loss: Row
    other_gradient: Vec

    @kernel
    def reveal(self) -> None:
        stage = self.stage
        stage.played[:] = stage.who
        for i in range(count_turns(stage.turns)):
            slot, agent, k, count = turn(stage.turns, i)
            part = window(self, k, count)
            part.stream.next(agent, rows(stage, part.stage.action, slot), part.data[slot])

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        stage = self.stage
        for slot in range(len(stage.who)):  # what an empty slot gives is never read
            if slot == 0 or anywhere(stage.who[slot] >= 0):
                own = rows(stage, x, slot)
                self.family.evaluate(self.data[slot], own, loss[slot], rows(stage, gradient, slot))

    @kernel
    def disclose(self, slot: int, field: Vec) -> None:
        field[:] = self.data[slot]

    @kernel
    def score(self) -> None:
        for i in range(count_turns(self.stage.turns)):
            slot, agent, k, count = turn(self.stage.turns, i)
            part = window(self, k, count)
            stage = part.stage
            stage.payoff[agent] -= stage.loss[slot]
            x, g = rows(stage, stage.action, slot), rows(stage, stage.gradient, slot)
            accumulate(stage, x, g, stage.settled_count + stage.count)
            stage.count += 1
            _remember(part, slot)


@inline
def _remember(self: TaskOracle, slot: int) -> None:
    stage, data = self.stage, self.data[slot]
    self.family.add_floor(data, stage.floor[0])
    if slot:
        reference = rows(stage, stage.action, 0)
        self.family.value(data, reference, self.other_loss, self.other_gradient)
        stage.excess[0] += self.other_loss - stage.loss[slot]
    if len(stage.statistics):
        self.family.remember(data, stage.statistics)
    if len(stage.history):  # per slot: 1 if it is in use, and the data
        entry, first = stage.history[stage.evaluations], slot * (1 + len(data))
        entry[first] = 1
        entry[first + 1 : first + 1 + len(data)] = data


class _BeforeDraws(StreamState):
    """Shows a loss picker the mean point of an agent's mix. If it saw the draw, no learner could
    keep its regret below linear.
    """

    picker: StreamState
    stage: Stage
    mixes: Vec
    points: Floats2  # no rows if they are the simplex's own vertices
    mean: Vec

    @kernel
    def next(self, agent: int, x: Vec, data: Vec) -> None:
        for slot in range(len(self.stage.who)):
            if self.stage.who[slot, 0] == agent:
                mix = rows(self.stage, self.mixes, slot)
                self.mean[:] = 0
                if not len(self.points):
                    self.mean[:] = mix
                for j in range(len(self.points)):
                    self.mean += mix[j] * column(self.points[j])
        self.picker.next(agent, self.mean, data)


class _DataFields(Fields):
    family: Loss
    loss: Row

    @kernel
    def gradient(self, field: Vec, x: Vec, out: Vec) -> None:
        self.family.evaluate(field, x, self.loss, out)


class Task(Problem):
    """Agents share an action set and a sequence of losses, and receive each other's feedback."""

    shared = True
    blank = 0.0  # the data of a slot that nobody has used yet

    def __init__(
        self, stream: Stream, width: int, domain: Set, agents: int | None, schedule: Any
    ) -> None:
        recorded = stream if isinstance(stream, streams.Rows) else None
        if recorded is not None and recorded.agents is not None:
            if schedule is not None:
                raise ValueError("the data names each row's agent, so it takes no schedule")
            schedule = recorded.agents
        if schedule is None:
            schedule = schedules.InTurn()
        elif callable(schedule) and not isinstance(schedule, type):
            schedule = schedules.Function(schedule)
        elif not isinstance(schedule, schedules.Schedule):
            schedule = schedules.Table(schedule)
        self.stream, self.width, self.schedule = stream, width, schedule
        self.domain = domain
        self.notes = stream.notes  # sentences for the reader of a result
        self.domains = (domain,) * check_agents(
            (schedule.agents or 1) if agents is None else agents
        )
        self.slots = schedule.slots(len(self.domains))
        self.metrics = ("dynamic_regret", "collective_regret")[: min(self.slots, 2)]
        if schedule.rounds is not None:
            self.default_horizon = schedule.rounds
            if stream.length is not None and self.slots == 1:
                self.default_horizon = min(schedule.rounds, stream.length)
        elif stream.length is not None:
            self.default_horizon = max(1, stream.length // self.slots)
        if recorded is not None and recorded.delays is not None:
            if self.slots > 1:
                raise ValueError("a delay per row needs one row a round: use one active agent")
            self.delays = (delays.Table(recorded.delays),)

    def stream_state(self, batch: Batch) -> StreamState:
        """The compiled state that yields each round's data."""
        return self.stream.state(self.width, self.domain, batch)

    def family(self, batch: Batch) -> Loss:
        """The compiled loss, which turns a round's data into a value and a gradient."""
        raise NotImplementedError

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        stream = self.stream_state(batch)
        if self.discrete and not self.stream.oblivious:
            stream = _BeforeDraws(
                batch.lanes,
                picker=stream,
                stage=stage,
                mixes=batch.array("mixes", len(stage.action)),
                points=self.points[0][:0]
                if self.domain is self.continuous.domain
                else self.points[0],
                mean=batch.zeros(self.width),
            )
        data = batch.zeros(self.slots, self.width)
        data[:] = self.blank
        return TaskOracle(
            batch.lanes,
            stage=stage,
            stream=stream,
            family=self.family(batch),
            data=data,
            other_gradient=batch.zeros(self.domain.size),
        )

    @property
    def field_size(self) -> int:
        return self.width

    def fields(self, oracle: Any, seat: int, batch: Batch) -> Fields:
        return _DataFields(batch.lanes, family=oracle.family)

    def floor(self, tally: Tally) -> Array:
        """The sum of each loss's own minimum."""
        return tally.floor

    def check_horizon(self, horizon: int) -> None:
        if self.schedule.rounds is not None and self.schedule.rounds < horizon:
            raise ValueError(
                f"the schedule has {self.schedule.rounds} rounds, but max_cycles={horizon}"
            )
        needed = self.schedule.plays(len(self.domains), horizon)
        if self.stream.length is not None and self.stream.length < needed:
            raise ValueError(
                f"the stream has {self.stream.length} rows, but max_cycles={horizon} "
                f"needs {needed}. Rows are not reused"
            )


def as_stream(name: str, value: Any) -> Stream:
    """A stream, from a stream, a loss picker, an array or a table. None gives a stationary one."""
    if value is None:
        return streams.Stationary()
    if isinstance(value, Stream):
        return value
    if isinstance(value, type):
        raise TypeError(f"{name} is the class {value.__name__}: call it, as in {value.__name__}()")
    if hasattr(value, "as_stream"):
        return value.as_stream()
    if callable(value) or isinstance(value, Iterator | Settings):
        raise TypeError(
            f"{name} must be an array, a table, a stream such as streams.Drifting() or a loss "
            f"picker such as adversaries.Sign(), not {value!r}. Collect your own rows in a list"
        )
    if is_table(value):
        return streams.Table(value)
    return streams.Rows(checks.array(name, value, (1, 2)))


def as_data(name: str, value: Any) -> Stream:
    """As `as_stream`, for a task whose losses are not linear."""
    if not (stream := as_stream(name, value)).oblivious:
        raise ValueError(f"{name} must be an array or a stream: loss pickers give linear losses")
    return stream


def as_simplex(count: Any, option: str, name: str, width: int | None) -> Simplex:
    """Weights on the data's columns, or on `count` of them. The default is 5."""
    if count is not None and checks.integer(option, count, 1) != (width or count):
        raise ValueError(f"{option}={count}, but {name} has {width} columns")
    return Simplex(width or count or 5)


def as_domain(domain: Any, dim: int | None, name: str, width: int | None) -> Set:
    """The action set, checked against `dim` and the data's width. The default is the unit ball."""
    if domain is None:
        domain = Ball(1.0, (width or 2) if dim is None else dim)
    if not isinstance(domain, Set):
        raise TypeError(f"domain must be a set such as rg.sets.Ball(1, 3), not {domain!r}")
    if dim not in (None, domain.size):
        raise ValueError(f"dim={dim}, but the domain has {domain.size} coordinates")
    if width not in (None, domain.size):
        raise ValueError(
            f"{name} has {width} columns, but the domain has {domain.size} coordinates"
        )
    return domain


def declared_bound(stream: Stream, width: int, domain: Set, name: str, given: Any) -> float | None:
    """A bound on the data's norm: the user's, once checked, or the stream's own.

    It is never taken from an array, since agents would then learn of rows still to come.
    """
    own = stream.bound(width, domain)
    if given is None:
        return own
    given = checks.positive(name, given)
    if isinstance(stream, streams.Rows):
        own = float(np.linalg.norm(stream.array, axis=1).max())
    if own is not None and own > given * (1 + 1e-12):
        raise ValueError(f"{name}={given:g}, but the data reaches the norm {own:g}")
    return given
