"""Like seats with like agents, laid side by side along the lanes: [(seat, run)]."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.compiled import Floats2, Ints, Record, Vec, kernel, shared, zeros
from regretgym.compiled.simd import WIDTH
from regretgym.core.problem import Problem, runs_of
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Seat
from regretgym.core.stage import Stage, rows
from regretgym.engine.setup import Setup
from regretgym.feedback.promises import is_ours

Group = NDArray[np.int64]  # its seats, in order

_WORTH_COPYING = 32  # coordinates times runs, up to which copying a seat's costs less than a call
_FEW = 6  # unlike seats, below which they are quicker apart
_MANY = 32  # seats, beyond which setting each one up costs more than copying


def like_seats(setup: Setup, team: Sequence[Any], runs: int) -> list[Group]:
    """The seats in groups that can share a player, by their first seats."""
    problem = setup.problem
    if problem.shared:
        everyone, agent = np.arange(len(team)), team[0]
        as_one = isinstance(agent, Agent) and agent.together_in_tasks and agent.together
        return (
            [everyone]
            if as_one and not problem.discrete and len(runs_of(team)) == 1
            else list(everyone[:, None])
        )
    lane_by_lane = not all(model.lockstep for model in setup.delays)  # are messages delivered
    groups = []
    for group in _by_family(problem, team, _by_set_and_start(problem, team)):
        size = problem.domains[group[0]].size
        small = size * runs <= _WORTH_COPYING and len(group) * runs >= WIDTH
        pays = size == 1 or small or lane_by_lane or len(group) > _MANY
        groups += [group] if pays and team[group[0]].together else list(group[:, None])
    return sorted(groups, key=lambda group: group[0])


def _by_set_and_start(problem: Problem, team: Sequence[Any]) -> Iterable[Group]:
    """The seats with the same agent, action set and start."""
    found: dict[Any, list[Group]] = {}
    ends = {0} | {same.stop for same in (*runs_of(team), *problem.starting_alike)}
    for first, stop in itertools.pairwise(sorted(ends)):
        agent, domain = team[first], problem.domains[first]
        key = (agent, domain, problem.starts[first].tobytes()) if agent.together else first
        found.setdefault(key, []).append(np.arange(first, stop))
    return map(np.concatenate, found.values())


def _by_family(problem: Problem, team: Sequence[Any], groups: Iterable[Group]) -> Iterable[Group]:
    """Small groups joined, where their agent takes unlike seats. A large one is quicker alone."""
    found: dict[Any, list[Group]] = {}
    for group in groups:
        agent, domain = team[group[0]], problem.domains[group[0]]
        joins = len(group) <= _MANY and _takes_unlike(agent) and is_ours(domain)
        found.setdefault((agent, domain.family) if joins else group[0], []).append(group)
    for family in found.values():
        yield from [np.sort(np.hstack(family))] if len(family) >= _FEW else family


def _takes_unlike(agent: Any) -> bool:
    """A `start` of the user's is checked seat by seat, so that an error names the right one."""
    takes = isinstance(agent, Agent) and agent.together_if_unlike and agent.together
    return takes and getattr(agent, "start", None) is None


def group_seat(setup: Setup, team: tuple[Any, ...], group: Group) -> Seat:
    """The seat that a group's player is built for."""
    problem, seat = setup.problem, setup.seat(int(group[0]), team)
    if len(group) == 1 or problem.shared or len(problem.starting_alike) == 1:
        return seat
    domains, starts = problem.domains, problem.starts
    own = tuple((domains[i], starts[i]) for i in group.tolist())
    kinds = {(id(domain), id(start)): (domain, start) for domain, start in own}.values()
    if all(domain == seat.domain and (start == seat.start).all() for domain, start in kinds):
        return seat
    return dataclasses.replace(seat, group=own)


def group_batch(batch: Batch, seats: Sequence[str], group: Group) -> Batch:
    """A batch's runs, once for each seat of a group."""
    if len(group) == 1:
        return batch
    wide = batch.part(np.tile(np.arange(batch.lanes), len(group)))
    wide.aliases = seats, group[0], group.repeat(batch.lanes)
    return wide


class Regrouping(Record):
    """Copies between a group's rows of a stacked array and an array with its seats side by side."""

    stacked: Vec
    firsts: Ints  # each seat's first row
    grouped: Floats2

    @kernel
    def gather(self) -> None:
        stacked, firsts, grouped = self.stacked, self.firsts, self.grouped
        for j in range(len(firsts)):
            for i in range(len(grouped)):
                for k in range(self.lanes):
                    grouped[i, j * self.lanes + k] = stacked[firsts[j] + i, k]

    @kernel
    def scatter(self) -> None:
        stacked, firsts, grouped = self.stacked, self.firsts, self.grouped
        for j in range(len(firsts)):
            for i in range(len(grouped)):
                for k in range(self.lanes):
                    stacked[firsts[j] + i, k] = grouped[i, j * self.lanes + k]


class Rivals(Record):
    """Copies, for each slot of a group, the other slots' actions. An empty slot gives zeros."""

    stage: Stage
    slots: Ints
    grouped: Floats2

    @kernel
    def gather(self) -> None:
        stage, grouped = self.stage, self.grouped
        for j in range(len(self.slots)):
            row = 0
            for other in range(len(stage.who)):
                x = rows(stage, stage.action, other)
                for i in range(len(x) if other != self.slots[j] else 0):
                    for k in range(self.lanes):
                        grouped[row, j * self.lanes + k] = x[i, k] * (stage.who[other, k] >= 0)
                    row += 1


def side_by_side(stacked: Any, offsets: Any, group: Group, copies: list[Regrouping]) -> Any:
    """A group's rows, as a view if that can be. Else what copies them is added to `copies`."""
    first, last = offsets[group[0]], offsets[group[0] + 1]
    if len(group) == 1:
        return stacked[first:last]
    if offsets[group[-1] + 1] - first == len(group):  # one row each, and no others between them
        return stacked[first : first + len(group)].reshape(1, -1)
    runs = stacked.shape[-1]
    grouped = zeros(last - first, len(group) * runs)
    firsts = shared(offsets[group], np.int64)
    copies.append(Regrouping(runs, stacked=stacked, firsts=firsts, grouped=grouped))
    return grouped
