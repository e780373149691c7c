"""Who plays in a round, as a list of windows in which the same seat fills a slot."""

from typing import Any

import numpy as np

from regretgym.compiled import Flag, IntRow, Ints2, IntVec, Record, inline

_APART = 8  # seats, beyond which code for each takes too long to compile


class Turns(Record):
    """A turn is a slot, its seat, and the first lane and number of lanes in which it plays."""

    table: Ints2
    changing: Flag  # or else the whole table holds in every round
    whole: Flag  # whether each turn has all the lanes
    count: int


@inline
def count_turns(turns: Turns) -> int:
    return turns.count if turns.changing and len(turns.table) > 1 else len(turns.table)


@inline
def is_worth_halving(turns: Turns, first: int, last: int) -> bool:
    """Whether a kernel should call itself for each half of these turns. In specialised code each
    seat then has a call of its own, which can be resolved.
    """
    most = _APART if turns.lanes > 1 else 3 * _APART
    return turns.specialised and not turns.changing and 1 < last - first <= most


@inline
def list_turns(turns: Turns, who: IntVec, lockstep: bool) -> None:
    """`lockstep` promises that `who` is the same in all lanes."""
    table, i = turns.table, 0
    for slot in range(len(who) if turns.changing else 0):
        for k in range(1 if lockstep else turns.lanes):
            lanes = turns.lanes if lockstep else run_at(who[slot], k)
            if lanes and who[slot, k] >= 0:
                table[i, 0], table[i, 1], table[i, 2], table[i, 3] = slot, who[slot, k], k, lanes
                i += 1
    turns.count = i


@inline
def turn(turns: Turns, index: int) -> tuple[int, int, int, int]:
    table = turns.table
    slot = table[index, 0] if len(table) > 1 else 0  # what specialised code can foresee
    if turns.whole:
        return slot, table[index, 1], 0, turns.lanes
    return slot, table[index, 1], table[index, 2], table[index, 3]


@inline
def run_at(values: IntRow, first: int) -> int:
    """The length of the run of equal values that starts in this lane, or 0 if none does."""
    if first and values[first - 1] == values[first]:
        return 0
    last = first + 1
    while last < len(values) and values[last] == values[first]:
        last += 1
    return last - first


def fixed_turns(lanes: int, widths: Any, room: int = 0, whole: bool = False) -> Turns:
    """Seat i in slot i, on `widths[i]` lanes. With `room` for so many, they can change."""
    table = np.zeros((max(count := len(widths), room), 4), np.int64)
    table[:count, 0] = table[:count, 1] = np.arange(count)
    table[:count, 3] = widths
    table.flags.writeable = room > 0
    return Turns(lanes, table=table, changing=room > 0, whole=whole, count=count)
