"""`play(..., record=)`: Python reads the agents at each checkpoint, just after they have acted.

The round itself knows nothing of this.
"""

import collections
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from regretgym.core import checks
from regretgym.core.problem import SYSTEM, Array, distinct
from regretgym.engine.groups import Group
from regretgym.engine.players import seated_agents
from regretgym.engine.pools import members
from regretgym.engine.session import Session
from regretgym.learners.rates.reading import rate_of

_RATES = {"rate": "eta", "eta": "eta", "gamma": "gamma"}  # each with its field in a learner's state

Reader = Callable[[], Any]  # gives [lane, ...], or None while there is nothing to read


class Recording:
    """The values that all the blocks of runs record, by name and seat."""

    def __init__(self, names: Any, team: Sequence[Any], rounds: Any, runs: int) -> None:
        names = [names] if isinstance(names, str) else names
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            raise TypeError(f'record must be a list of names, such as ["rate"], not {names!r}')
        self.names, self.team, self.rounds, self.runs = [*dict.fromkeys(names)], team, rounds, runs
        self.values: dict[str, dict[int, Array]] = collections.defaultdict(dict)
        self._lock, self._entries = threading.Lock(), 0
        unknown = [name for name in self.names if name not in _RATES]
        if unknown and not any(hasattr(each, "agent") for each in self._agents):
            raise ValueError(
                f"there is no {unknown[0]!r} to record: the suite's learners have "
                '"rate", and only your own agents have attributes'
            )

    @property
    def _agents(self) -> list[Any]:
        return [each for agent in distinct(self.team) for each in members(agent)]

    def player(self, session: Session, runs: Any) -> Callable[[int], None]:
        """What stands in for `session.run`. `runs` are the places of its lanes among all runs."""
        sources, rounds = list(self._sources(session)), self.rounds.tolist()
        kept: dict[int, Array] = {}  # by source: [checkpoint, lane, ...]
        index = 0

        def read() -> None:
            for i, (name, group, _, reader) in enumerate(sources):
                if (value := reader()) is None:
                    continue
                if i not in kept:
                    kept[i] = self._blank(len(rounds), *value.shape)
                if value.shape != kept[i].shape[1:]:
                    raise _shapes(name, session, group, kept[i].shape[2:], value.shape[1:])
                kept[i][index] = value

        def run(count: int) -> None:
            nonlocal index
            end = session.played + count
            while index < len(rounds) and rounds[index] <= end:
                if before := rounds[index] - 1 - session.played:
                    session.run(before)
                session.run_one(read)
                index += 1
            session.run(end - session.played)
            while kept and index == len(rounds):
                i, values = kept.popitem()
                self._enter(session, runs, *sources[i][:3], values.swapaxes(0, 1))

        return run

    def _sources(self, session: Session) -> Iterator[tuple[str, Group, Any, Reader]]:
        """For each name and each agent that plays: its seats, its lanes in them, and its reader."""
        rates = {name: _RATES[name] for name in self.names if name in _RATES}
        rates |= {"gamma": "gamma"} if "rate" in rates else {}
        players = session.players
        owners = [(each.group, each.lanes, each.player.objects) for each in session.roster.sitting]
        for group, player in zip(players.groups, players.seated, strict=True):
            for lanes, state in seated_agents(player):
                if hasattr(state, "python_objects"):  # a class under rg.jit
                    owners.append((group, lanes, functools.partial(state.python_objects, lanes)))
                    continue
                for name, field in rates.items():
                    if rate_of(state, field) is not None:
                        yield name, group, lanes, functools.partial(_rate, state, field, lanes)
        for group, lanes, objects in owners:
            for name in self.names if group[0] < len(self.team) else ():
                yield name, group, lanes, functools.partial(_attribute, objects, name, len(lanes))

    def _blank(self, *shape: int) -> Array:
        remedy = "Use fewer seeds or checkpoints, or record less."
        checks.fits_in_memory("the recorded values", 2, *shape, remedy=remedy)
        return np.full(shape, np.nan)

    def _enter(
        self, session: Session, runs: Any, name: str, group: Group, lanes: Any, values: Array
    ) -> None:
        """A group's lanes hold all the runs for its first seat, then for its second, and so on."""
        ends = np.searchsorted(lanes, np.arange(len(group) + 1) * len(runs)).tolist()
        places, shape = runs[lanes % len(runs)], (self.runs, *values.shape[1:])
        with self._lock:
            by_seat = self.values[name]
            new = [seat for seat in group.tolist() if seat not in by_seat]
            self._entries += len(new) * values[0].size
            checks.fits_in_memory("the recorded values", self._entries, self.runs)
            by_seat.update(zip(new, self._blank(len(new), *shape), strict=True))
        for seat, first, last in zip(group.tolist(), ends, ends[1:], strict=False):
            if by_seat[seat].shape != shape:
                raise _shapes(name, session, group, by_seat[seat].shape[2:], shape[2:])
            by_seat[seat][places[first:last]] = values[first:last]

    def by_name(self, problem: Any, who: Any) -> dict[str, dict[str, Array]]:
        """`Result.recorded`. `who` is [checkpoint, slot, run]."""
        if missing := [name for name in self.names if name not in self.values]:
            agents = ", ".join(dict.fromkeys(map(repr, self._agents[:8])))
            raise ValueError(f"no agent that played has a {missing[0]!r} to record: {agents}")
        found = {}
        for name in dict.fromkeys([*self.names, *self.values]):
            by_seat = dict(sorted(self.values[name].items()))
            found[name] = {problem.seats[seat]: values for seat, values in by_seat.items()}
            if problem.shared and len(shapes := {each.shape for each in by_seat.values()}) == 1:
                found[name][SYSTEM] = first = np.full(shapes.pop(), np.nan)
                for seat, values in by_seat.items():
                    played = seat == who[:, 0].T
                    first[played] = values[played]
        return found


def _rate(state: Any, field: str, lanes: Any) -> Any:
    return rate_of(state, field)[lanes]


def _attribute(objects: Callable[[], Sequence[Any]], name: str, runs: int) -> Any:
    """From one object per run, or from a batched one. A run in which it is not set gives NaN."""
    owners = objects()
    values = [getattr(each, name, None) for each in owners]
    if (sample := next((each for each in values if each is not None), None)) is None:
        return None
    what = f"record reads {type(owners[0]).__name__}.{name}, which must be"
    try:
        blank = np.full(np.shape(sample), np.nan)
        array = np.array([blank if each is None else each for each in values])
    except ValueError:
        raise ValueError(f"{what} of one shape in all runs") from None
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{what} a number or an array of numbers, not {sample!r}")
    if not getattr(owners[0], "batched", False):
        return array
    if array.ndim > 1 and array.shape[1] != runs:
        raise ValueError(f"{what} one number or have a row per run, not the shape {blank.shape}")
    return array[0] if array.ndim > 1 else array.repeat(runs)


def _shapes(name: str, session: Session, group: Group, one: Any, other: Any) -> ValueError:
    seat = session.setup.problem.seats[group[0]]
    return ValueError(f"the {name!r} of {seat} must keep one shape, and has both {one} and {other}")
