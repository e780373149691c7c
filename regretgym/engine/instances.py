"""Drawing an instance for each run, and scoring them all in one call."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretgym.core.generators import Generators
from regretgym.core.problem import Problem
from regretgym.core.random import Batch
from regretgym.games.drawing import Instances

_CHUNK = 2**18  # entries of a parameter that are drawn together
_SCORING = ("hindsight", "gap", "gain", "best_reply", "oracle")


def draw_instances(problem: Any, batch: Batch) -> Sequence[Problem]:
    """`problem.draw` on each of `batch.generators("instance")`, or the same for all at once."""
    if not problem.randomize:
        return [problem]
    seeds = batch.seeds
    if batch.lanes < 8 or batch.aliases or batch.episode >> 32 or max(seeds) >> 128:
        return list(map(problem.draw, batch.generators("instance")))
    rngs = Generators(seeds, (int(batch._codes("instance")[0]), batch.episode))
    if not _offers(problem, "_drawn", ["draw", "instance"]):
        return list(map(problem.draw, map(rngs.one, range(batch.lanes))))
    largest = max(each.size for each in vars(problem).values() if type(each) is np.ndarray)
    size = max(1, _CHUNK // largest)
    chunks = (rngs.part(slice(first, first + size)) for first in range(0, len(seeds), size))
    return Instances(problem, [problem._drawn(chunk) for chunk in chunks])


def comparable(problem: Any, instances: Sequence[Problem]) -> bool:
    """Whether all the instances have the same comparators and the same curvature."""
    others = [] if isinstance(instances, Instances) else instances
    if problem.bounded:
        return all(each is problem or each.curvature == problem.curvature for each in others)
    if problem.shared or not problem.inherits("anchor", "comparators"):
        return False
    facts = operator.attrgetter("__class__", "curvature", "comparator_radius", "zero_sum")
    restricted = all(map(problem.restricted, range(problem.slots)))  # so no best reply is asked for
    return restricted and all(facts(each) == facts(problem) for each in others)


def for_runs(problem: Any, instances: Sequence[Problem]) -> Any:
    """One game whose `hindsight` and `gap` score run k by instance k, or else None.

    A game offers it as `for_runs(instances)`, for one checkpoint and equal comparators.
    """
    alike = isinstance(instances, Instances) or set(map(type, instances)) == {type(problem)}
    return problem.for_runs(instances) if alike and _offers(problem, "for_runs", _SCORING) else None


def _offers(problem: Any, shortcut: str, methods: Sequence[str]) -> bool:
    """Whether it has a shortcut, and nothing has since replaced the methods that it stands for."""
    kind = type(problem)
    owner = next((cls for cls in kind.__mro__ if shortcut in vars(cls)), None)
    return owner is not None and all(
        name not in vars(problem) and getattr(kind, name) is getattr(owner, name)
        for name in methods
    )
