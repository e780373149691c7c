"""Seating agents. Every kind of agent gets its player here, whatever the interface."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from regretgym.adversaries.base import Watcher
from regretgym.compiled import Vec, kernel
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Player, Seat, Truth
from regretgym.engine.checkpoints import Checkpoints
from regretgym.engine.external.agents import PythonAgent
from regretgym.engine.external.roster import Roster
from regretgym.engine.groups import Group, group_batch, group_seat, like_seats
from regretgym.engine.notes import NoNote, annotates, note_shape
from regretgym.engine.pools import Drawn, Pool, members
from regretgym.engine.setup import Setup
from regretgym.games.finite import TOO_LARGE


class _Escorted(Player):
    """A player beside the escorts that keep its teammates' notes. See `Agent.escort`."""

    player: Player
    escorts: list[Player]

    @kernel
    def act(self, x: Vec) -> None:
        self.player.act(x)

    @kernel
    def receive(self, message: Message) -> None:
        self.player.receive(message)
        for i in range(len(self.escorts)):
            self.escorts[i].receive(message)

    @kernel
    def annotate(self, note: Vec) -> None:
        self.player.annotate(note)
        for i in range(len(self.escorts)):
            self.escorts[i].annotate(note)

    @kernel
    def report(self, base: Vec) -> None:
        self.player.report(base)

    @kernel
    def watch(self) -> None:
        self.player.watch()


class _Undrawn(_Escorted):
    """A gradient learner's action is its mix, so it is told that in place of the drawn vertex."""

    drawn: Vec

    @kernel
    def receive(self, message: Message) -> None:
        self.drawn[:] = message.action
        message.action[:] = message.mix
        self.player.receive(message)
        message.action[:] = self.drawn


def seated_agents(player: Player, lanes: Any = None) -> Iterator[tuple[Any, Player]]:
    """The agents' own states within a seat's player, each with the lanes that it plays."""
    if isinstance(player, Drawn):
        for i in np.unique(player.choice):
            yield from seated_agents(player.members[i], np.flatnonzero(player.choice == i))
    elif isinstance(player, _Escorted):
        yield from seated_agents(player.player, lanes)
    else:
        yield np.arange(player.lanes) if lanes is None else lanes, player


def plays_mixes(agent: Any) -> bool:
    return isinstance(agent, Agent) and agent.needs == "gradient"


class Players:
    """A team's players for a batch of runs.

    Attributes:
        groups: the seats that play as one array.
        seated: each group's player.
        note_sizes: the rows of each group's notes.
        others: the rows of `others` in each group's messages.
        mixes: whether they have `mix`.
        picks: the seats of those who pick the losses or delays.
        roster: the seats among all those that are played from Python.
    """

    def __init__(
        self, setup: Setup, team: Sequence[Any], batch: Batch, truth: Truth, kept: Checkpoints
    ) -> None:
        self.setup, self.team, self.batch, self.truth = setup, tuple(team), batch, truth
        problem = setup.problem
        # Arrivals are traced, and wrappers from elsewhere are asked, seat by seat.
        apart = len(kept.arrivals) or setup.outside or setup.copied
        self.groups: list[Group] = (
            list(np.arange(len(team))[:, None]) if apart else like_seats(setup, team, batch.lanes)
        )
        seats = [group_seat(setup, self.team, group) for group in self.groups]
        self._lay_out_notes(seats)
        self.others = self._rows_of_others()
        self.mixes = self._wanted(plays_mixes) if problem.discrete else [False] * len(seats)
        bases = bool(kept.bases.shape[1]) and not problem.discrete
        self.roster = Roster(setup, truth, bases, max(self.others), self._attached, self.field_size)
        self.roster.hold([(team[group[0]], group) for group in self.groups])
        self._pools: list[tuple[Pool, Drawn, Group]] = []
        self.seated = [
            self._player(team[seat.index], seat, group, group_batch(batch, problem.seats, group))
            for seat, group in zip(seats, self.groups, strict=True)
        ]
        watching = zip(seats, self.seated, strict=True)
        self.watchers = [player for seat, player in watching if team[seat.index].watches]
        self.picks = []
        for i, picker in enumerate(() if setup.copied else setup.pickers, len(team)):
            player = self._player(picker.agent, setup.seat(i), np.array([i]), batch)
            self.picks.append(picker.pick_state(player, batch))

    def _wanted(self, wants: Callable[[Any], bool]) -> list[bool]:
        """By group: whether its messages reach such an agent."""
        own = [any(map(wants, members(self.team[group[0]]))) for group in self.groups]
        return [any(own)] * len(own) if self.setup.problem.shared else own

    def _rows_of_others(self) -> list[int]:
        """`observe` does not burden the learners that state a kind of feedback."""
        problem, shown = self.setup.problem, "others" in self.setup.observe
        wanted = self._wanted(
            lambda agent: agent.sees_others or (shown and getattr(agent, "needs", None) is None)
        )
        if not any(wanted):
            return [0] * len(wanted)
        rows = [
            int(problem.offsets[-1] - problem.domains[group[0]].size) * own
            for group, own in zip(self.groups, wanted, strict=True)
        ]
        entries = sum(len(group) * count for group, count in zip(self.groups, rows, strict=True))
        remedy = "Use fewer players or seeds."
        checks.fits_in_memory("the rivals' actions", entries, self.batch.lanes, remedy=remedy)
        return rows

    def _lay_out_notes(self, seats: list[Seat]) -> None:
        """A note holds the sender's own rows, then those of the escorts, what a user's agent
        attached, the losses that `Alternation` owes, and any field.
        """
        problem, sizes, escorts = self.setup.problem, [0] * len(seats), {}
        self.field_size = 0
        for i, seat in enumerate(seats):
            for agent in members(self.team[seat.index]):
                if not isinstance(agent, Agent):
                    continue
                self.field_size = self.field_size or agent.fields * problem.field_size
                if problem.shared and (escort := agent.escort(seat)):
                    escorts[escort] = escort.note_size(seat)
                else:
                    sizes[i] = max(sizes[i], agent.note_size(seat))
        rows = np.cumsum([max(sizes), *escorts.values()]).tolist()
        self._escorts = dict(zip(escorts, rows, strict=False))  # the first row of each
        sizes = rows[-1:] * len(sizes) if problem.shared else sizes
        self._attached: dict[int, tuple[int, tuple[int, ...]]] = {}  # by seat: first row, shape
        for i, seat in enumerate(seats):
            if i == 0 or not problem.shared:
                shape = note_shape(seat)
            if shape is not None:
                self._attached[seat.index] = sizes[i], shape
                sizes[i] += math.prod(shape)
        self.note_sizes = [size + self.setup.alternating + self.field_size for size in sizes]

    def _player(self, agent: Any, seat: Seat, group: Group, batch: Batch, place: int = 0) -> Player:
        if isinstance(agent, Pool):
            agent.check_seat(seat)
            seated = [
                self._player(each, _as(each, seat), group, batch, i)
                for i, each in enumerate(agent.agents)
            ]
            self._pools.append((agent, Drawn(batch.lanes, members=seated), group))
            return self._pools[-1][1]
        own: Any = None
        first, shape = self._attached.get(seat.index, (0, None))
        if isinstance(agent, PythonAgent):
            player: Player = self.roster.seat(agent, seat, group, batch, place)
        else:
            own = agent.escort(seat) if self._escorts else None
            row = (
                first if hasattr(agent, "agent") else self._escorts.get(own, 0)
            )  # a user's or ours
            player = self._compiled(agent, seat, batch, row)
        escorts = [
            self._compiled(escort, seat, batch, row)
            for escort, row in self._escorts.items()
            if escort != own and seat.shared
        ]
        if shape is not None and not annotates(agent):
            escorts.append(NoNote(batch.lanes, first=first, last=first + math.prod(shape)))
        return _Escorted(batch.lanes, player=player, escorts=escorts) if escorts else player

    def _compiled(self, agent: Agent, seat: Seat, batch: Batch, note_row: int) -> Player:
        """An agent's compiled form, or an error that names it and the seat."""
        seat = dataclasses.replace(seat, note_row=note_row) if note_row else seat
        try:
            if agent.fields and (seat.channels or self.setup.outside):
                raise IncompatibleError(
                    "whole fields would bypass noise, or a wrapper from elsewhere: "
                    "use gradients as hints"
                )
            if agent.needs == "gradient" and seat.points:
                raise IncompatibleError(
                    "it needs gradients, and bandit feedback has only loss values"
                )
            if agent.needs == "values" and not seat.points:
                raise IncompatibleError("it learns from loss values: wrap the env in Bandit")
            player = agent.player(seat, batch, self.truth if agent.watches or agent.timed else None)
            known = getattr(self.setup.problem, "knows_mixes", True)
            if not known and (agent.fields or isinstance(player, Watcher)):
                raise IncompatibleError(TOO_LARGE)
            if seat.discrete and plays_mixes(agent):
                return _Undrawn(batch.lanes, player=player, escorts=[], drawn=batch.zeros(seat.dim))
            return player
        except IncompatibleError as error:
            raise IncompatibleError(f"{agent!r} cannot play as {seat.name}: {error}") from None

    def begin(self, batch: Batch) -> None:
        """Draw each pool's members for an episode, and start the agents that stay in Python."""
        names, drawn = self.setup.problem.seats, {}
        for pool, player, group in self._pools:
            player.choice[:] = pool.draw(names[group[0]], group_batch(batch, names, group))
            drawn[group[0]] = player.choice
        self.roster.begin(batch, drawn)


def _as(member: Any, seat: Seat) -> Seat:
    """A pool's seat, as its member sees it."""
    team = list(seat.team) if seat.shared else [member] * len(seat.team)
    team[seat.index] = member
    return dataclasses.replace(seat, team=tuple(team))
