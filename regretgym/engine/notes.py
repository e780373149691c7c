"""The numbers that users' agents attach to their messages, as rows of `Message.note`."""

import math
from collections.abc import Sequence
from typing import Any

from regretgym.compiled import Vec, kernel
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.problem import distinct
from regretgym.core.seats import Player, Seat
from regretgym.engine.pools import members


class NoNote(Player):
    """Sits beside an agent that attaches nothing, so that its messages never hold another's."""

    first: int
    last: int

    @kernel
    def act(self, x: Vec) -> None:
        """It is never asked to."""

    @kernel
    def annotate(self, note: Vec) -> None:
        note[self.first : self.last] = math.nan


def annotates(agent: Any) -> bool:
    """Whether this is a user's agent, plain or compiled, with an `annotate` method."""
    return getattr(agent, "annotates", False)


def note_shape(seat: Seat) -> tuple[int, ...] | None:
    """That of `message["note"]` in this seat: () for a number, and None if nobody attaches one."""
    senders: Sequence[Any] = seat.team if seat.shared else seat.team[seat.index : seat.index + 1]
    noting = (each for agent in distinct(senders) for each in members(agent) if annotates(each))
    shapes = {_declared(each.agent, seat): each for each in noting}
    if len(shapes) > 1:
        one, other, *_ = shapes.values()
        raise IncompatibleError(
            f"{one!r} and {other!r} share {'a task' if seat.shared else 'a pool'}, so their notes "
            "need the same note_size"
        )
    return next(iter(shapes), None)


def _declared(agent: Any, seat: Seat) -> tuple[int, ...]:
    size = getattr(agent, "note_size", None)
    if size is None:
        return ()
    name, size = f"{type(agent).__name__}.note_size", size(seat) if callable(size) else size
    return (checks.integer(name, size, 1, checks.MAX_DIMENSION**2),)
