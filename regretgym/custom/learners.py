"""A user's learner class as a compiled agent, with one object of it for each run."""

import copy
import dataclasses
import functools
import inspect
import math
import threading
from typing import Any

import numpy as np

from regretgym.compiled import Floats, IntRow, Vec, inline, kernel, lane
from regretgym.compiled.methods import Kernel
from regretgym.compiled.users import structs
from regretgym.compiled.users.guarded import explained, put
from regretgym.compiled.users.objects import Mail, PairMail, tuple_of
from regretgym.compiled.users.structs import struct_at
from regretgym.compiled.users.variables import refresh
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Player, Seat, Truth
from regretgym.core.set import SetState
from regretgym.engine.external.custom import check_methods, wrong_note
from regretgym.engine.notes import note_shape
from regretgym.sets import Set

_COMPILING = threading.Lock()


class Compiled(Agent):
    """An object of a class under `rg.jit`."""

    agent: Any

    needs = None
    by_lane = True

    @property
    def sees_others(self) -> bool:  # type: ignore[override]
        return bool(getattr(self.agent, "sees_others", False))

    @property
    def annotates(self) -> bool:
        return callable(getattr(self.agent, "annotate", None))

    def validate(self) -> None:
        check_methods(self.agent)

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        runs = [copy.deepcopy(self.agent) for _ in range(batch.lanes)]
        if hasattr(self.agent, "reset"):
            refresh([type(self.agent).reset])
            for each, rng in zip(runs, batch.generators(seat.name), strict=True):
                each.reset(dataclasses.replace(seat, start=seat.start.copy(), team=()), rng)
        return _seated(
            runs, seat.domain, seat.points > 1, seat.discrete, note_shape(seat), seat.note_row
        )

    def _key(self) -> tuple[Any, ...]:
        return (id(self.agent),)

    def __repr__(self) -> str:
        return type(self.agent).__name__


class _Objects(Player):
    """Subclasses are made for each class of learner, and for the types of its attributes."""

    addresses: IntRow
    chosen: Floats
    noted: Floats
    note_row: int
    domain_state: SetState
    dim: int

    replaced = math.nan  # type: ignore[assignment]  # so no snapshot fits, and `reset` runs again

    def python_objects(self, lanes: Any) -> list[Any]:
        """Copies of the user's object, with the attributes that these lanes' have now."""
        runs = [copy.copy(self.runs[k]) for k in lanes]
        for run, k in zip(runs, lanes, strict=True):
            for name, value in zip(self.names, structs.read(self.objects[k]), strict=True):
                if not isinstance(getattr(run, name), Seat | Set):
                    setattr(run, name, value)
        return runs

    def __reduce__(self) -> Any:
        return _seated, (self.python_objects(range(self.lanes)), *self.seating)


def _seated(
    runs: list[Any], domain: Set, pairs: bool, discrete: bool, note: Any, note_row: int
) -> Player:
    cls: type = type(runs[0])
    kept: list[SetState] = []
    states = [{k: _lowered(v, kept) for k, v in _attributes(run).items()} for run in runs]
    kinds = {name: structs.common_type([each.get(name) for each in states]) for name in states[0]}
    kinds = {name: kind for name, kind in kinds.items() if kind is not None}
    with _COMPILING, explained(f"{cls.__name__}, whose usable attributes are {list(kinds)}"):
        fingerprint = refresh(getattr(m, "fget", m) for m in structs.methods_of(cls).values())
        record, create = _compile(cls, tuple(kinds.items()), pairs, discrete, note, fingerprint)
        made = [create(tuple(state[name] for name in kinds)) for state in states]
        objects, addresses = zip(*made, strict=True)
    player = record(
        len(runs),
        addresses=np.array(addresses),
        chosen=np.zeros(domain.size * (1 + pairs)),
        noted=np.zeros(math.prod(note or ())),
        note_row=note_row,
        domain_state=domain.state(len(runs)),
        dim=domain.size,
    )
    vars(player).update(runs=runs, objects=objects, names=list(kinds), kept=kept)
    vars(player).update(seating=(domain, pairs, discrete, note, note_row))
    return player


def _attributes(run: Any) -> dict[str, Any]:
    """Its own attributes, and its class's constants."""
    return {
        name: getattr(run, name)
        for name, value in inspect.getmembers_static(run)
        if not (name.startswith("__") or callable(value) or isinstance(value, property))
    }


def _lowered(value: Any, kept: list[SetState]) -> Any:
    """An attribute in a form that Numba knows. `kept` keeps alive what it points to."""
    if isinstance(value, Seat | Set):
        names = [field.name for field in dataclasses.fields(value) if field.repr]
        names += ["dim"] if isinstance(value, Seat) else ["size", "bounded", "middle", "extent"]
        members = {name: _lowered(getattr(value, name), kept) for name in names}
        if isinstance(value, Set):
            kept.append(value.state(1))
            members["state_address"] = kept[-1].address
        return tuple_of(tuple(members), SetState)(**members)
    if isinstance(value, np.ndarray):
        return np.require(value, requirements=["C", "W"])
    if type(value) is tuple and all(isinstance(each, np.ndarray) for each in value):
        return tuple(_lowered(each, kept) for each in value)
    return value


@inline
def _put_choice(out: Any, value: Any, complaint: str) -> None:
    """As `put`, but an index gives its vertex."""
    if np.asarray(value).size > 1 or len(out) == 1:
        put(out, value, complaint)
    else:
        put(out[:1], value, complaint)
        index = out[0]
        if not 0 <= index < len(out) or index % 1:
            raise ValueError(complaint)
        out[:] = 0
        out[int(index)] = 1


@inline
def _no_note(self: _Objects, message: Message) -> None:
    return None


@inline
def _one_number(self: _Objects, message: Message) -> float:
    return message.note[self.note_row, 0]


@inline
def _numbers(self: _Objects, message: Message) -> Vec:
    return message.note[self.note_row : self.note_row + len(self.noted)]


@functools.lru_cache(maxsize=64)
def _compile(
    cls: type, kinds: Any, pairs: bool, discrete: bool, shape: Any, fingerprint: Any
) -> tuple[type, Any]:
    """The record, and a function that makes one run's struct from its attributes."""
    struct, methods = structs.struct_of(cls, fingerprint)
    kind, mail = struct(kinds), PairMail if pairs else Mail
    complaint = f"{cls.__name__}.act() must return one number for each coordinate of its action"
    if discrete:
        complaint = f"{cls.__name__}.act() must return a point's index, or a weight for each point"
    write = _put_choice if discrete else put
    note_in: Any = _no_note if shape is None else _numbers if shape else _one_number
    miscounted = wrong_note(cls, math.prod(shape or ()))
    no_base = f"base=True needs {cls.__name__}.base, an array with the coordinates of one action"
    has_base = hasattr(dict(kinds).get("base"), "ndim") or isinstance(
        getattr(cls, "base", None), property
    )

    class Learner(_Objects):
        @kernel
        def act(self, x: Vec) -> None:
            for k in range(self.lanes):
                write(self.chosen, struct_at(kind, self.addresses[k]).act(), complaint)
                for i in range(len(x)):
                    x[i, k] = self.chosen[i]
            for first in range(0, len(x), self.dim):
                self.domain_state.project(x[first : first + self.dim])

        if hasattr(cls, "receive"):

            @kernel
            def receive(self, message: Message) -> None:
                for k in range(self.lanes):
                    own = lane(message, k)
                    struct_at(kind, self.addresses[k]).receive(mail(own, note_in(self, own)))

        if callable(getattr(cls, "annotate", None)):

            @kernel
            def annotate(self, note: Vec) -> None:
                for k in range(self.lanes):
                    put(self.noted, struct_at(kind, self.addresses[k]).annotate(), miscounted)
                    for i in range(len(self.noted)):
                        note[self.note_row + i, k] = self.noted[i]

        if has_base:

            @kernel
            def report(self, base: Vec) -> None:
                for k in range(self.lanes):
                    put(self.chosen[: len(base)], struct_at(kind, self.addresses[k]).base, no_base)
                    for i in range(len(base)):
                        base[i, k] = self.chosen[i]

        else:

            def report(self, base: Vec) -> None:
                raise IncompatibleError(no_base)

    for method in list(vars(Learner).values()):  # reading annotations may add to the class
        if isinstance(method, Kernel):
            method.address()
    if (wider := structs.widened(kind, methods)) != kinds:
        return _compile(cls, wider, pairs, discrete, shape, fingerprint)
    return Learner, structs.creator(kind)
