"""The messages of one step, on their way from the engine to Python."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretgym.compiled import Floats2, IntRow, Ints2, Record, Vec, inline, virtual
from regretgym.core import checks
from regretgym.core.message import Message

LISTENER, RUN, RECEIVER, ROUND, SENDER = range(5)  # the columns of `Outbox.heads`

Mail = list[tuple[int, int, int, dict[str, Any]]]  # listener, run, receiver, message


class Outbox(Record):
    count: int
    heads: Ints2
    bodies: Floats2  # the loss, the gradient or values, the action, any others'; a note ends it

    @virtual
    def grow(self) -> None:
        checks.fits_in_memory("one step's messages", 2, *self.bodies.shape)
        self.heads, self.bodies = np.tile(self.heads, (2, 1)), np.tile(self.bodies, (2, 1))


@inline
def post(
    outbox: Outbox, listener: IntRow, run: IntRow, seat: int, message: Message, note: Vec
) -> None:
    """Add a row for each lane that has a listener. In a game, `seat` is -1 for the sender."""
    signal = message.gradient if len(message.gradient) else message.values
    for k in range(message.lanes):
        if listener[k]:
            if outbox.count == len(outbox.heads):
                outbox.grow()
            row, heads, bodies = outbox.count, outbox.heads, outbox.bodies
            heads[row, LISTENER], heads[row, RUN] = listener[k], run[k]
            heads[row, ROUND], heads[row, SENDER] = message.round[k], message.sender[k]
            heads[row, RECEIVER] = seat if seat >= 0 else message.sender[k]
            bodies[row, 0] = message.loss[k]
            for i in range(len(signal)):
                bodies[row, 1 + i] = signal[i, k]
            for i in range(len(message.action)):
                bodies[row, 1 + len(signal) + i] = message.action[i, k]
            for i in range(len(message.others)):
                bodies[row, 1 + len(signal) + len(message.action) + i] = message.others[i, k]
            for i in range(len(note)):
                bodies[row, bodies.shape[1] - len(note) + i] = note[i, k]
            outbox.count += 1


def body_parts(dim: int, points: int) -> tuple[slice, slice]:
    """Where the gradient or values, and the action, lie in a row of `Outbox.bodies`."""
    split = 1 + (points or dim)
    return slice(1, split), slice(split, split + dim * max(points, 1))


def as_dicts(heads: Any, bodies: Any, parts: Sequence[Any], points: int, seats: Any) -> Mail:
    """Rows of the outbox as users' messages. `parts` and `seats` are the seats' `body_parts`
    and names.
    """
    found, losses = [], bodies[:, 0].tolist()
    for i, (listener, run, receiver, sent, sender) in enumerate(heads.tolist()):
        signal, action = parts[receiver]
        if points:
            values, queries = bodies[i, signal], bodies[i, action]
            message = {"round": sent, "sender": seats[sender], "loss": float(values.mean())}
            message |= {
                "values": values,
                "action": queries.reshape(2, -1) if points > 1 else queries,
            }
        else:
            message = {
                "round": sent,
                "sender": seats[sender],
                "loss": losses[i],
                "gradient": bodies[i, signal],
                "action": bodies[i, action],
            }
        found.append((listener, run, receiver, message))
    return found


def as_columns(heads: Any, bodies: Any, dim: int, points: int) -> dict[str, Any]:
    """Rows of the outbox as one message, whose entries are arrays."""
    signal, action = (bodies[:, part] for part in body_parts(dim, points))
    return {
        "runs": heads[:, RUN],
        "round": heads[:, ROUND],
        "sender": heads[:, SENDER],
        "loss": signal.mean(axis=1) if points else bodies[:, 0],
        "values" if points else "gradient": signal,
        "action": action.reshape(-1, points, dim) if points > 1 else action,
    }


def by_listener(heads: Any, bodies: Any) -> list[tuple[int, Any, Any]]:
    """Rows of the outbox, split by whom they go to and still in order of arrival."""
    listeners = heads[:, LISTENER].tolist()
    if listeners.count(listeners[0]) == len(listeners):
        return [(listeners[0], heads.copy(), bodies)]
    order = heads[:, LISTENER].argsort(kind="stable")
    heads, bodies, parts, first = heads.take(order, 0), bodies.take(order, 0), [], 0
    for listener, count in sorted(collections.Counter(listeners).items()):
        parts.append((listener, heads[first : first + count], bodies[first : first + count]))
        first += count
    return parts
