"""Messages in flight.

A message is stored once, as an *entry*, and its arrival time at each receiver is fixed when
it is sent. Deliveries wait in a timing wheel: one list per round, modulo the wheel's size.
Lanes whose timing is the same form one *group* and are delivered to together.
"""

from collections.abc import Sequence

import numpy as np

from regretgym.compiled import Ints, Ints2, IntVec, inline, kernel, lane, virtual, window, zeros
from regretgym.core import checks
from regretgym.core.message import Message, copy_message
from regretgym.core.random import Batch
from regretgym.delays.base import NEVER, DelayModel, Timer
from regretgym.feedback.post import VECTORS, Post, Router, count_deliveries, deliver, first_receiver
from regretgym.problems.stage import run_length

ORDERS = ("causal", "fifo", "any")
_NONE = -1
_WHEEL = 4096  # the most lists per group; longer delays go round it more than once
_BITS = checks.MAX_AGENTS.bit_length()  # a delivery is entry << _BITS | receiver
_INTEGERS = ("round", "sender", "slot")


class Queue(Router):
    timers: list[Timer]  # their delays add up
    horizon: int
    width: int  # lanes per group
    causal: bool
    fifo: bool
    drawn: IntVec  # [receiver, lane]
    delay: IntVec
    earliest: Ints2  # [(group, sender), receiver]: the soonest that its next message may arrive
    heads: Ints2  # [group, round % size]
    tails: Ints2
    stored: list[Message]  # per slot: views of the entries, which take `width` lanes each
    due: Ints2  # [entry, receiver]
    following: Ints2  # [entry, receiver]: the next delivery in the same list
    slot_of: Ints
    waiting: Ints  # per entry: deliveries left or, for a free one, the next free entry
    free: int

    @kernel
    def route(self) -> None:
        stage, width = self.post.stage, self.width
        for slot in range(len(self.stored)):
            k = 0
            while k < self.lanes:
                count = run_length(stage, slot, k)
                if stage.who[slot, k] >= 0:
                    window(self, k, count - width + 1).draw(slot, stage.who[slot, k])
                    for first in range(k, k + count, width):
                        self.send(first, slot)
                k += count
        for first in range(0, self.lanes, width):
            self.collect(first)

    @kernel
    def draw(self, slot: int, sender: int) -> None:
        message, first = self.post.outgoing[slot], first_receiver(self.post, sender)
        self.timers[0].draw(message, first, self.delay)
        for i in range(1, len(self.timers)):
            self.timers[i].draw(message, first, self.drawn)
            self.delay += self.drawn

    @kernel
    def send(self, first: int, slot: int) -> None:
        if self.free == _NONE:
            self.grow()
        post, width, entry = self.post, self.width, self.free
        now, group, waiting = post.stage.round, first // width, 0
        row = group * len(post.players) + post.stage.who[slot, first]
        delay, earliest, due = lane(self.delay, first), self.earliest, self.due
        for j in range(post.receivers):
            time = now + delay[j, 0]
            if self.causal or self.fifo:
                time = max(time, earliest[row, j])
                if self.fifo and time < NEVER:
                    earliest[row, j] = time
            due[entry, j] = time
            if time <= self.horizon:
                _append(self, group, time, entry << _BITS | j)
                waiting += 1
        if waiting:
            self.free, self.waiting[entry] = self.waiting[entry], waiting
            self.slot_of[entry] = slot
            source = window(post.outgoing[slot], first, width)
            copy_message(window(self.stored[slot], entry * width, width), source)

    @kernel
    def collect(self, first: int) -> None:
        width, due, earliest, waiting = self.width, self.due, self.earliest, self.waiting
        post, group = window(self.post, first, width), first // width
        now, count, waited, longest = post.stage.round, 0, 0, 0
        index = now & (self.heads.shape[1] - 1)
        delivery, self.heads[group, index] = self.heads[group, index], _NONE
        while delivery != _NONE:
            entry, j = delivery >> _BITS, delivery & ((1 << _BITS) - 1)
            following = self.following[entry, j]
            if due[entry, j] > now:
                _append(self, group, now, delivery)
            else:
                message = window(self.stored[self.slot_of[entry]], entry * width, width)
                deliver(post, first_receiver(post, message.sender[0]) + j, message)
                wait = now - message.round[0]
                count, waited, longest = count + 1, waited + wait, max(longest, wait)
                if self.causal:  # what j sends from now on must not overtake this message
                    row = group * len(post.players) + j
                    for other in range(post.receivers):
                        earliest[row, other] = max(earliest[row, other], due[entry, other])
                waiting[entry] -= 1
                if not waiting[entry]:
                    waiting[entry], self.free = self.free, entry
            delivery = following
        count_deliveries(post, count, waited, longest)

    @virtual
    def grow(self) -> None:
        """Double the number of entries."""
        self.reserve(2 * len(self.waiting))

    def reserve(self, entries: int) -> None:
        before, receivers = len(self.waiting), self.post.receivers
        shapes = [[len(getattr(each, name)) for name in VECTORS] for each in self.post.outgoing]
        rows = len(_INTEGERS) + 1 + max(map(sum, shapes))
        remedy = "Use shorter delays, or fewer agents or seeds."
        size = rows * self.width + 2 * receivers
        checks.fits_in_memory("the messages in flight", entries, size, remedy=remedy)
        # One message's numbers lie together, unless its lanes are delivered together.
        lanes = entries * self.width
        buffer = zeros(lanes, rows).T if self.width == 1 else zeros(rows, lanes)
        views = {shape: _view(buffer, shape) for shape in set(map(tuple, shapes))}
        stored = [views[tuple(shape)] for shape in shapes]
        if before:
            widest = max(range(len(shapes)), key=lambda slot: sum(shapes[slot]))
            for name in (*_INTEGERS, "loss", *VECTORS):
                old = getattr(self.stored[widest], name)
                getattr(stored[widest], name)[..., : old.shape[-1]] = old
        self.stored = stored
        for name in ("due", "following", "slot_of"):
            old = getattr(self, name)
            setattr(self, name, np.pad(old, [(0, entries - before)] + [(0, 0)] * (old.ndim - 1)))
        self.waiting = np.concatenate([self.waiting, np.arange(before + 1, entries), [_NONE]])
        self.free = before


@inline
def _append(queue: Queue, group: int, time: int, delivery: int) -> None:
    index, mask = time & (queue.heads.shape[1] - 1), (1 << _BITS) - 1
    queue.following[delivery >> _BITS, delivery & mask] = _NONE
    if queue.heads[group, index] == _NONE:
        queue.heads[group, index] = delivery
    else:
        last = queue.tails[group, index]
        queue.following[last >> _BITS, last & mask] = delivery
    queue.tails[group, index] = delivery


def _view(buffer: np.ndarray, shape: Sequence[int]) -> Message:
    fields = dict(zip(_INTEGERS, buffer[: len(_INTEGERS)].view(np.int64), strict=True))
    ends = len(_INTEGERS) + 1 + np.cumsum(shape)
    for name, size, end in zip(VECTORS, shape, ends, strict=True):
        fields[name] = buffer[end - size : end]
    return Message(buffer.shape[1], loss=buffer[len(_INTEGERS)], **fields)


def delayed(
    post: Post, models: Sequence[DelayModel], order: str, horizon: int, batch: Batch
) -> Queue:
    """A router that holds each message for the sum of the models' delays."""
    seats, receivers = len(post.players), post.receivers
    lockstep = post.stage.lockstep and all(model.lockstep for model in models)
    groups = 1 if lockstep else batch.lanes
    longest = min(horizon, sum(horizon if m.longest is None else m.longest for m in models))
    size = min(_WHEEL, 1 << longest.bit_length())
    # With one receiver, all that a sender knew has arrived already.
    causal, fifo = order == "causal" and receivers > 1, order == "fifo"
    held = groups * seats if causal or fifo else 0
    checks.fits_in_memory("ordered delivery", held, receivers, remedy="Use fewer agents or seeds.")
    queue = Queue(
        batch.lanes,
        post=post,
        timers=[model.timer(seats, batch, f"delay {i}") for i, model in enumerate(models)],
        horizon=horizon,
        width=batch.lanes // groups,
        causal=causal,
        fifo=fifo,
        drawn=batch.zeros(receivers, dtype=np.int64),
        delay=batch.zeros(receivers, dtype=np.int64),
        earliest=np.zeros((held, receivers), np.int64),
        heads=np.full((groups, size), _NONE),
        tails=np.full((groups, size), _NONE),
        stored=[],
        due=np.zeros((0, receivers), np.int64),
        following=np.zeros((0, receivers), np.int64),
        slot_of=np.zeros(0, np.int64),
        waiting=np.zeros(0, np.int64),
    )
    queue.reserve(groups * len(post.outgoing) * (min(longest, 127) + 1))
    return queue
