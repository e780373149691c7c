"""Following a slope that is too gentle for a search to see, to where it might matter.

exp(x) and exp(x) + 1e-14·x look alike wherever a search stops, yet only one has a floor. So each
step here is as long as its slope needs to gain more than the tolerance. A step that meets a rise,
or the edge of the set, shows the normal of a wall, and later steps run along all the walls.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretgym.core.problem import Array, dot
from regretgym.sets import Set

_WALLS, _STEPS = 50, 100
_ENDLESS = 1e60  # units away, where any fall counts as endless
_STRAIGHT = 1e12  # and where one does that has not slowed


def follow_slopes(
    objectives: Callable[[Any, Array], tuple[Array, Array]],
    domain: Set,
    start: Array,
    slack: Array,
    unit: Array,
) -> Array | None:
    """For each function, a point that is lower than its `start` by over its `slack`, or else that
    start. None if one of them falls without end. Coordinates whose `unit` is 0 are left alone.
    """
    at = np.arange(len(start))
    first, slope = objectives(at, start)
    x, value, found, least = start.copy(), first.copy(), start.copy(), first.copy()
    walls: list[Array] = []  # orthonormal for each function, or zero
    room = np.full(len(start), min(np.count_nonzero(unit), _WALLS))
    share = np.ones(len(start))  # of a full step, after one that overflowed
    longest = 2 * domain.reach(domain.middle) if domain.bounded else 1e100
    for _ in range(_STEPS):
        way = _along(walls, at, downhill := -slope[at] * unit)
        way = _direction(np.where(np.abs(way) > 1e-15 * np.abs(downhill), way, 0)) * unit
        rate = -dot(way, slope[at])
        if not (going := (rate > 0) & (room[at] > 0) & (slack[at] > 0)).any():
            break
        at, way, rate = at[going], way[going], rate[going]
        aim = 4 * slack[at] + 100 * np.maximum(first[at] - value[at], 0)
        length = share[at] * np.minimum(aim / rate, longest / np.abs(way).max(axis=1))
        step = length[:, None] * way
        point = domain.project(x[at] + step)
        after, steep = objectives(at, point)
        finite = np.isfinite(after + steep.sum(axis=1))
        share[at] = np.where(finite, 1, share[at] / 1e3)
        # By convexity it cannot gain more than its aim. If it seems to, that is rounding.
        gain = value[at] - after
        moved = (gain >= -1e-3 * slack[at]) & (gain < 2 * aim) & finite
        away = np.abs(point - start[at]).max(axis=1) / unit.max()
        falling = moved & (gain > slack[at] / 10) & (first[at] - after > slack[at])
        endless = (away > _ENDLESS) | ((away > _STRAIGHT) & (gain > 0.9 * aim))
        if not domain.bounded and (falling & endless).any():
            return None
        outside = x[at] + step - point
        blocked = np.abs(outside).max(axis=1) > 1e-9 * np.abs(step).max(axis=1)
        walled = finite & (blocked | ~moved | (dot(steep, step) > 0))
        if walled.any():
            normal = np.where(blocked[:, None], outside, steep - slope[at])
            normal = np.where(normal.any(axis=1, keepdims=True), normal, step)
            walls.append(wall := np.zeros(start.shape))
            wall[at[walled]] = _wall(walls[:-1], at[walled], normal[walled], unit)
            room[at[walled]] -= 1
        on = at[moved]
        x[on], value[on], slope[on] = point[moved], after[moved], steep[moved]
        lower = value < least - slack
        found[lower], least[lower] = x[lower], value[lower]
        if not len(at := at[~(moved & (away > _ENDLESS))]):
            break
    return found


def _direction(vectors: Array) -> Array:
    """Of length 1, or else 0, without overflow."""
    vectors = np.nan_to_num(vectors / np.abs(vectors).max(axis=1, keepdims=True))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def _along(walls: list[Array], at: Any, vectors: Array) -> Array:
    for wall in 2 * walls:  # the second pass removes the rounding of the first
        vectors = vectors - dot(vectors, wall[at])[:, None] * wall[at]
    return vectors


def _wall(walls: list[Array], at: Any, normal: Array, unit: Array) -> Array:
    """Its slight parts are dropped: they are the gentle slope's own change, and would tilt it."""
    normal = _direction(_direction(normal) * unit)
    normal = _along(walls, at, np.where(np.abs(normal) > 1e-9, normal, 0))
    return _direction(np.where(np.abs(normal) > 1e-9, normal, 0))
