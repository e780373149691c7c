"""Laying out a stage for a problem, and reading its sums back."""

import itertools
from typing import Any

import numpy as np

from regretgym.compiled import shared
from regretgym.core import checks
from regretgym.core.problem import Problem
from regretgym.core.random import Batch
from regretgym.core.stage import Stage
from regretgym.core.turns import fixed_turns


def sum_rows(problem: Problem) -> dict[str, slice]:
    """Where each running sum lies in `Stage.recent` and `Stage.settled`."""
    size = int(problem.offsets[len(problem.accounts)])
    curved = size if any(problem.curvature or ()) else 0
    sizes = {"payoff": len(problem.domains), "count": 1, "pull": size, "work": size}
    sizes |= {"floor": int(problem.shared), "excess": int(problem.shared)}
    sizes |= {"position": size, "spread": curved, "statistics": problem.statistics}
    ends = itertools.accumulate(sizes.values())
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}


def make_stage(
    problem: Problem, batch: Batch, history: Any = None, lockstep: bool = True, moving: bool = True
) -> Stage:
    """A stage before round 1. Unless seats are `moving`, seat i always has slot i."""
    size, parts = problem.offsets[-1], sum_rows(problem)
    rows = parts["statistics"].stop
    checks.fits_in_memory("the runs' state", rows + size, batch.lanes, remedy="Use fewer seeds.")
    recent, settled = batch.zeros(rows), batch.zeros(rows)
    sums = {name: recent[part] for name, part in parts.items()}
    who = batch.zeros(problem.slots, dtype=np.int64)
    who[:] = np.arange(problem.slots)[:, None]
    room = len(who) if lockstep else who.size
    return Stage(
        batch.lanes,
        round=1,
        lockstep=lockstep,
        offsets=shared(problem.offsets, np.int64),
        who=who,
        turns=fixed_turns(batch.lanes, np.full(len(who), batch.lanes), moving * room, lockstep),
        played=batch.zeros(problem.slots, dtype=np.int64),
        action=batch.zeros(size),
        gradient=batch.zeros(size),
        loss=batch.zeros(problem.slots),
        settled=settled,
        settled_count=settled[parts["count"]][0],
        settled_position=settled[parts["position"]],
        recent=recent,
        history=batch.zeros(0, 0) if history is None else history,
        **sums | {"count": sums["count"][0]},
    )
