"""The seats that are played from Python in one session, and who sits in them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.core.random import Batch
from regretgym.core.seats import Seat, Truth
from regretgym.engine.external.agents import Caller, PythonAgent, PythonPlayer
from regretgym.engine.external.outbox import (
    Mail,
    Outbox,
    as_columns,
    as_dicts,
    body_parts,
    by_listener,
)
from regretgym.engine.external.seat import ExternalSeat
from regretgym.engine.groups import Group, group_batch
from regretgym.engine.setup import Setup
from regretgym.engine.views import View, check_observations

CALLER = 1  # as a listener. Agents come after it.


@dataclass(eq=False)
class Rows:
    """The arrays that Python reads and writes for some seats with the same sizes.

    `seats` have one row each per run, run by run; or they all share one, if the caller follows.
    """

    view: View
    seats: list[int]
    requests: Any
    observations: Any
    rewards: Any
    inside: dict[str, Any]  # the engine's. Behind wrappers from elsewhere, they are other arrays.


@dataclass(eq=False)
class Sitter:
    """An agent at its seat. In an episode it plays all the lanes, or those that a pool gives it."""

    agent: PythonAgent
    seat: Seat
    group: Group
    view: View
    external: ExternalSeat
    rows: Rows
    place: int  # among the members of its pool
    player: PythonPlayer = field(init=False)
    lanes: NDArray[np.intp] = field(init=False)
    runs: NDArray[np.intp] = field(init=False)
    waits: bool  # whether it may be asked while it is not active in every lane
    answered: int = 0  # the last round that it has given its actions for

    def ask(self, now: int) -> None:
        """Write its actions for this round."""
        if self.answered == now:  # another seat's action was refused after it had moved on
            return
        external, rows, runs = self.external, self.rows, self.runs
        lanes: Any = slice(None) if len(runs) == external.lanes else self.lanes
        if self.waits and not self.player.every_round:
            runs = external.active[lanes].nonzero()[0]
            if not len(runs):
                return
            lanes = lanes if len(runs) == len(self.runs) else self.lanes[runs]
        actions = self.player.act(rows.observations[lanes] if self.agent.observes else None, runs)
        rows.requests[lanes] = self.view.check_action(actions, runs.shape)
        if len(external.bases):
            external.bases[lanes] = self.player.base(runs)
        if self.agent.annotates:
            external.notes[lanes] = self.player.annotate(runs, external.notes.shape[1])
        self.answered = now


class Roster:
    """Opens the seats, asks their agents for actions, and hands them their messages.

    Attributes:
        seats: the external seats, with those of pickers last.
        held: the caller's rows.
        sitting: the agents that play in this episode.
    """

    def __init__(
        self,
        setup: Setup,
        truth: Truth,
        bases: bool,
        others: int,
        notes: Mapping[int, Any],
        field: int,
    ) -> None:
        self._notes = notes  # by seat: the first row and the shape of what users attach
        self._owed_row = setup.alternating * (field + 1)
        self._others = others  # the most rows of those in a message
        self.setup, self.truth, self._bases = setup, truth, bases
        self.seats: list[ExternalSeat] = []
        self.groups: list[Group] = []  # of each
        self.held: list[Rows] = []
        self.sitting: list[Sitter] = []
        self.pickers: list[Sitter] = []
        self.outbox: Any = None
        self._sitters: list[Sitter] = []
        self._places: dict[int, tuple[Rows, NDArray[np.int64]]] = {}
        self._shared: dict[Any, tuple[ExternalSeat, Rows]] = {}
        self._entries = 0

    def hold(self, seated: Sequence[tuple[Any, Group]]) -> None:
        """Make the rows of the caller's groups."""
        sized: dict[Any, list[tuple[View, Group]]] = {}
        for agent, group in seated:
            if isinstance(agent, Caller):
                view = agent.view(self.setup, int(group[0]))
                seen = view.observation_space().shape if view.wrapped else view.observation_size
                self._count(view, group)
                sized.setdefault((agent.follows, view.action_shape, seen), []).append((view, group))
        runs = np.arange(self.truth.oracle.lanes)
        for (follows, *_), groups in sized.items():
            seats = np.sort(np.concatenate([group for _, group in groups]))
            count = 1 if follows else len(seats)
            # A wrapper may pad seats of different sizes to one.
            widest = max((view for view, _ in groups), key=lambda view: view.action_size)
            self.held.append(self._rows(widest, seats.tolist(), count * len(runs), True))
            for _, group in groups:
                places = np.searchsorted(seats, group) % count
                self._places[group[0]] = self.held[-1], (places[:, None] + count * runs).ravel()

    def requests(self) -> dict[int, Any]:
        """By seat, the caller's row of requests in the first run."""
        return {seat: rows.requests[i] for rows in self.held for i, seat in enumerate(rows.seats)}

    def _count(self, view: View, group: Group, observes: bool = True) -> None:
        self._entries += len(group) * view.observation_size * observes
        check_observations(self._entries, self.truth.oracle.lanes)

    def _rows(self, view: View, seats: list[int], count: int, observes: bool) -> Rows:
        inside = {
            "requests": np.zeros((count, view.action_size)),
            "observations": np.zeros((count, view.observation_size * observes)),
            "rewards": np.zeros(count),
        }
        if not view.wrapped:
            return Rows(view, seats, inside=inside, **inside)
        taken, seen, requests = view.action_space(), view.observation_space(), inside["requests"]
        own = dataclasses.replace(view, wrapped=False).action_space()
        if view.forwarded and (view.discrete or taken != own):
            requests = np.zeros((count, *view.action_shape), taken.dtype)
        return Rows(view, seats, requests, np.zeros((count, *seen.shape)), np.zeros(count), inside)

    def seat(
        self, agent: PythonAgent, seat: Seat, group: Group, batch: Batch, place: int
    ) -> ExternalSeat:
        """Members of a pool with the same view share a seat, as each lane has one of them."""
        view = agent.view(self.setup, seat.index)
        if isinstance(agent, Caller):
            if seat.index not in self._places:
                self.hold([(agent, group)])
            external = self._open(agent, view, group, batch, *self._places[seat.index])
            external.follows = agent.follows
            external.lazy = agent.follows and not self.setup.observation_noise
            external.listener[:] = CALLER * agent.mailed
            external.run[:] = np.arange(batch.lanes) % external.runs
            return external
        key = (seat.index, view.kind_of_seat, agent.observes, agent.has_base)
        if key not in self._shared:
            self._count(view, group, agent.observes)
            rows = self._rows(view, group.tolist(), batch.lanes, agent.observes)
            external = self._open(agent, view, group, batch, rows, np.arange(batch.lanes))
            external.lenient = True
            self._shared[key] = external, rows
        waits = (seat.shared and batch.lanes > 1) or self._shared[key][0].cycle > 0
        self._sitters.append(Sitter(agent, seat, group, view, *self._shared[key], place, waits))
        return self._shared[key][0]

    def _open(
        self, agent: PythonAgent, view: View, group: Group, batch: Batch, rows: Rows, row: Any
    ) -> ExternalSeat:
        if self.outbox is None:
            problem, setup = self.setup.problem, self.setup
            self.dims = np.diff(problem.offsets).tolist()
            self.dims += self.dims[:1] * (len(problem.seats) - problem.slots)
            parts = {dim: body_parts(dim, setup.points) for dim in set(self.dims)}
            self._parts, width = [parts[dim] for dim in self.dims], parts[max(parts)][1].stop
            width += self._others + max((math.prod(n[1]) for n in self._notes.values()), default=0)
            self.outbox = Outbox(1, heads=np.zeros((64, 5), np.int64), bodies=np.zeros((64, width)))
        note_row, shape = self._notes.get(view.seat, (0, (0,)))
        seats = len(self.setup.problem.seats)
        turns = {"cycle": seats, "owed_row": self._owed_row}
        external = (view.external_seat if agent.observes else view.blind_seat)(
            self.truth,
            batch,
            outbox=self.outbox,
            row=row,
            **rows.inside,
            **turns if self.setup.alternating and view.seat < seats else {},
            place=group.repeat(batch.lanes // len(group)),
            notes=np.zeros((batch.lanes, math.prod(shape))),
            note_row=note_row,
            bases=np.zeros((batch.lanes * (self._bases and agent.has_base), view.dim)),
        )
        self.seats.append(external)
        self.groups.append(group)
        return external

    def begin(self, batch: Batch, drawn: dict[int, Any]) -> None:
        """Start an episode. `drawn` holds, by seat, each lane's place in that seat's pool."""
        self.sitting = []
        for each in self._sitters:
            choice = drawn.get(each.seat.index, np.zeros(each.external.lanes))
            each.lanes, each.answered = np.flatnonzero(choice == each.place), 0
            each.runs = np.arange(len(each.lanes))
            if len(each.lanes):
                own = group_batch(batch, self.setup.problem.seats, each.group).part(each.lanes)
                each.player = each.agent.player(each.seat, each.view, own)
                self.sitting.append(each)
                each.external.listener[each.lanes] = each.agent.mailed * (
                    CALLER + len(self.sitting)
                )
                each.external.run[each.lanes] = each.runs
        seats = len(self.setup.problem.seats)
        self.pickers = [each for each in self.sitting if each.seat.index >= seats]
        self._always: list[Sitter] = []
        self._in_turn: dict[int, list[Sitter]] = {}  # by seat
        for each in self.sitting[: len(self.sitting) - len(self.pickers)]:
            waits = each.seat.shared and not each.player.every_round
            (self._in_turn.setdefault(each.seat.index, []) if waits else self._always).append(each)
        self._players: list[Any] = [None, None, *(each.player for each in self.sitting)]
        mailed = [each.player.batched for each in self.sitting if each.agent.mailed]
        callers = any(each.listener[0] == CALLER for each in self.seats)
        asked = "others" in self.setup.observe or any(s.agent.sees_others for s in self.sitting)
        self._plain = not (asked or self.setup.problem.discrete or self._notes)
        self._in_columns, self._in_dicts = any(mailed), callers or not all(mailed)

    def ask(self, now: int) -> None:
        """Fetch the actions of those who play this round."""
        for each in self._always:
            each.ask(now)
        if self._in_turn:
            who = self.truth.oracle.stage.who
            for seat in sorted(self._in_turn.keys() & who.ravel().tolist()):
                for each in self._in_turn[seat]:
                    each.ask(now)

    def deliver(self, count: int) -> Mail:
        """Hand the outbox's messages to their agents, and return those for the caller."""
        heads, bodies = self.outbox.heads[:count], self.outbox.bodies[:count].copy()
        setup, players = self.setup, self._players
        if self._in_columns:
            for listener, own_heads, own_bodies in by_listener(heads, bodies):
                if listener != CALLER and players[listener].batched:
                    seat = self.sitting[listener - CALLER - 1].seat
                    columns = as_columns(own_heads, own_bodies, seat.dim, setup.points)
                    if not self._plain:
                        self._complete(columns, listener, own_bodies, seat.index)
                    players[listener].receive_all(columns)
        if not self._in_dicts:
            return []
        mail = as_dicts(heads, bodies, self._parts, setup.points, setup.problem.seats)
        if not self._plain:
            for (listener, _, receiver, message), body in zip(mail, bodies, strict=True):
                self._complete(message, listener, body, receiver)
        if not self.sitting:
            return mail
        for listener, run, _, message in mail:
            if listener != CALLER and not players[listener].batched:
                players[listener].receive(run, message)
        return [each for each in mail if each[0] == CALLER]

    def _complete(self, message: dict[str, Any], listener: int, body: Any, seat: int) -> None:
        """Add the entries that not every env has, to one message or to one of arrays."""
        setup, dim = self.setup, self.dims[seat]
        if seat in self._notes:
            shape = self._notes[seat][1]
            note = body[..., -shape[0] :] if shape else body[..., -1]
            message["note"] = note if note.ndim else float(note)
        if setup.problem.discrete:
            choice = message["action"].argmax(axis=-1)
            message["choice"] = choice if choice.ndim else int(choice)
        asked = listener != CALLER and self.sitting[listener - CALLER - 1].agent.sees_others
        if asked or "others" in setup.observe:
            first = self._parts[seat][1].stop
            message["others"] = body[..., first : first + setup.problem.offsets[-1] - dim]

    def refusal(self, place: int, lane: int) -> str:
        """The name of the seat whose request in this lane was refused. It is asked anew."""
        for each in self.sitting:
            each.answered *= each.external is not self.seats[place]
        return self.setup.seat_name(self.groups[place][lane // self.seats[place].runs])
