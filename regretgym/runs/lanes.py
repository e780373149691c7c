"""How many runs to play side by side. No result depends on it."""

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
_LONG = 96  # coordinates, from which a player's loops are long enough with one vector of lanes
_PER_SINGLE = 16  # coordinates of a player, for each run that is quicker alone than in a vector
_HEAVY_ROUND = 100_000  # coordinates delivered per round and run
_CROWD = 256  # seats


def block_size(setup: Setup, team: Sequence[Any], runs: int, threads: int) -> int:
    """Equal blocks, as many as a multiple of the threads, of single runs or whole vectors."""
    problem, share = setup.problem, math.ceil(runs / threads)
    if share == 1:
        return 1
    size = int(problem.offsets[-1])
    players = problem.slots if problem.shared else len(like_seats(setup, team, 1))
    crowd = not problem.shared and problem.slots >= _CROWD and setup.max_delay == 0
    crowd = crowd and not any(isinstance(each, Corruption) for each in setup.channels)  # by seat
    if crowd and size == problem.slots and players <= WIDTH:
        return 1  # the seats fill the vectors
    if share <= min(size // players // _PER_SINGLE, WIDTH // 2):
        return 1  # the coordinates do
    if runs <= WIDTH and is_vectorised(setup, team):
        return runs  # a second thread would play the same vector
    fitting = _ENTRIES // size
    if not all(model.lockstep for model in setup.delays):
        fitting = 0  # each lane then has its own messages in flight
    least = WIDTH if size >= _LONG * players and not problem.dense else 4 * WIDTH
    most = min(max(fitting, least), 16 * WIDTH)
    if size * (len(problem.seats) if problem.shared else 1) > _HEAVY_ROUND:
        most = WIDTH  # Ctrl-C waits for a block's round
    lanes = math.ceil(runs / (threads * math.ceil(runs / (most * threads))))
    return lanes if lanes < WIDTH // 2 else WIDTH * math.ceil(lanes / WIDTH)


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
