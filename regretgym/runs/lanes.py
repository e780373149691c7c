"""How many runs to play side by side. No result depends on it."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from regretgym.compiled.simd import WIDTH
from regretgym.core.problem import distinct
from regretgym.engine.groups import like_seats
from regretgym.engine.pools import members
from regretgym.engine.setup import Setup
from regretgym.feedback.corruption import Corruption
from regretgym.feedback.promises import is_ours

_ENTRIES = 1024  # coordinates times lanes at which a block's state still fits the cache
_LONG = 160  # vectors in a player's loops, from which a call costs little beside them
_PER_SINGLE = 12  # coordinates of a player, for each run that is quicker alone than in a vector
_HEAVY_ROUND = 100_000  # coordinates delivered per round and run
_CROWD = 256  # seats


def split(setup: Setup, team: Sequence[Any], runs: int, threads: int) -> list[range]:
    """The runs in blocks of nearly equal size, as many as a multiple of the threads."""
    most = _most_lanes(setup, team, math.ceil(runs / threads))
    if most == 1:
        return evenly(runs, 1)
    if runs <= WIDTH and is_vectorised(setup, team):
        return [range(runs)]  # a second thread would play the same vector
    unit = WIDTH if runs >= threads * WIDTH // 2 else 1
    units = math.ceil(runs / unit)
    count = min(threads * math.ceil(runs / (most * threads)), units)
    each, more = divmod(units, count)
    ends = [min(unit * (i * each + min(i, more)), runs) for i in range(count + 1)]
    return list(itertools.starmap(range, itertools.pairwise(ends)))


def evenly(runs: int, lanes: int) -> list[range]:
    return [range(first, min(first + lanes, runs)) for first in range(0, runs, lanes)]


def _most_lanes(setup: Setup, team: Sequence[Any], share: int) -> int:
    """Of a block, where each thread has `share` runs: one, or some whole vectors."""
    if share == 1:
        return 1
    problem, size = setup.problem, int(setup.problem.offsets[-1])

    def players(lanes: int) -> int:
        return problem.slots if problem.shared else len(like_seats(setup, team, lanes))

    crowd = not problem.shared and problem.slots >= _CROWD and setup.max_delay == 0
    crowd = crowd and not any(isinstance(each, Corruption) for each in setup.channels)  # by seat
    if crowd and size == problem.slots and players(1) <= WIDTH:
        return 1  # the seats fill the vectors
    if share <= min(size // players(1) // _PER_SINGLE, 3 if problem.dense else WIDTH - 1):
        return 1  # the coordinates do
    if size * (len(problem.seats) if problem.shared else 1) > _HEAVY_ROUND:
        return WIDTH  # Ctrl-C waits for a block's round
    fitting = _ENTRIES // size
    if not all(model.lockstep for model in setup.delays):
        fitting = 0  # each lane then has its own messages in flight
    least = 4 if problem.dense else min(max(_LONG * players(WIDTH) // size, 1), 4)
    return WIDTH * min(max(fitting // WIDTH, least), 16)


def is_vectorised(setup: Setup, team: Sequence[Any]) -> bool:
    """Whether a whole vector of lanes takes less time than a few of them."""
    problem = setup.problem
    parts = [problem, *(each for agent in distinct(team) for each in members(agent))]
    parts += [problem.domains[seats[0]] for seats in problem.alike]
    parts += [getattr(problem, "schedule", problem), *setup.delays, *setup.channels]
    many_deliveries = problem.shared and len(problem.domains) > 1
    return not (
        any(getattr(part, "by_lane", False) or not is_ours(part) for part in parts)
        or problem.network is not None
        or (many_deliveries and not all(model.lockstep for model in setup.delays))
    )
