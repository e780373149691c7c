"""Messages in flight.

A message is stored once, as an *entry*, and its arrival time at each receiver is fixed when
it is sent. Deliveries wait in a timing wheel: one list per round, modulo the wheel's size.
Lanes whose timing is the same form one *group* and are delivered to together.

For causal order, a message is due no sooner than any that its sender had received. Keeping
track takes a pass over all agents for each delivery. So where agents are many, a receiver only
notes what it gets, and makes those passes when it sends: by then most of the messages have
reached everyone, and need none.
"""

import numpy as np

from regretgym.compiled import (
    Fixed,
    Flag,
    Ints,
    Ints2,
    IntVec,
    inline,
    kernel,
    lane,
    seldom,
    virtual,
    window,
    zeros,
)
from regretgym.core import checks
from regretgym.core.message import VECTORS, Message, copy_message, message_rows, messages_in
from regretgym.core.random import Batch
from regretgym.core.turns import count_turns, turn
from regretgym.feedback.delays.base import NEVER, DelayModel, DelayState
from regretgym.feedback.mailboxes import (
    Mailboxes,
    Router,
    count_deliveries,
    deliver,
    first_receiver,
    message_of,
    outgoing_of,
)
from regretgym.feedback.promises import delay_states, is_ours

ORDERS = ("causal", "fifo", "any")
_NONE = -1
_WHEEL = 4096  # the most lists per group; longer delays go round it more than once
_AHEAD = 2**19  # entries per group that are reserved before they are needed
_MANY = 256  # agents, beyond which it pays to note deliveries
_BITS = checks.MAX_AGENTS.bit_length()  # a delivery is entry << _BITS | receiver


class Queue(Router):
    opaque = False  # it grows only at the end of a round

    delays: list[DelayState]  # their delays add up
    horizon: int
    width: Fixed  # lanes per group
    causal: Flag
    fifo: Flag
    drawn: IntVec  # [receiver, lane]
    delay: IntVec
    earliest: Ints2  # [(group, sender), receiver]: the soonest that its next message may arrive
    heard: Ints2  # [(group, sender), i]: how many entries it has noted, and then those
    size: Fixed  # of the wheel
    tails: Ints  # [(group, round % size)]: the link that ends each list
    links: Ints  # the start of each list; then by (entry, receiver), the next delivery in its list
    stored: list[
        Message
    ]  # like each outgoing one: views of the entries, which take `width` lanes each
    due: Ints2  # [entry, receiver]
    shape_of: Ints
    group_of: Ints
    last: Ints  # per entry: the latest that it is due
    waiting: Ints  # per entry: deliveries left or, for a free one, the next free entry
    free: int
    spare: int  # the free entries, beyond those that one round may take

    @kernel
    def route(self) -> None:
        stage, width = self.mail.stage, self.width
        for i in range(count_turns(stage.turns)):
            slot, sender, k, count = turn(stage.turns, i)
            window(self, k, count - width + 1).draw(slot, sender)
            for first in range(k, k + count, width):
                self.send(first, slot)
        for first in range(0, self.lanes, width):
            self.collect(first)
        if self.spare < 0:
            self.grown = True
            self.grow()

    @kernel
    def draw(self, slot: int, sender: int) -> None:
        message, first = (
            message_of(self.mail, slot, 0, self.lanes),
            first_receiver(self.mail, sender),
        )
        self.delays[0].draw(message, first, self.delay)
        for i in range(1, len(self.delays)):
            self.delays[i].draw(message, first, self.drawn)
            self.delay += self.drawn

    @kernel
    def send(self, first: int, slot: int) -> None:
        mail, width, entry = self.mail, self.width, self.free
        now, group, waiting = mail.stage.round, first // width, 0
        row = group * len(mail.group) + mail.stage.who[slot, first]
        delay, earliest, due = lane(self.delay, first), self.earliest, self.due
        links, tails, size, receivers = self.links, self.tails, self.size, mail.receivers
        last, horizon, fifo, held = 0, self.horizon, self.fifo, self.causal or self.fifo
        if len(self.heard):
            self.catch_up(row, now - 1)
        for j in range(receivers):
            time = now + delay[j, 0]
            if held:
                time = max(time, earliest[row, j])
                if fifo and time < NEVER:
                    earliest[row, j] = time
            due[entry, j], last = time, max(last, time)
            if time <= horizon:
                _append(links, tails, group * size + (time & (size - 1)), entry, j, receivers)
                waiting += 1
        if waiting:
            self.free, self.waiting[entry] = self.waiting[entry], waiting
            self.spare -= 1
            shape = outgoing_of(mail, slot)
            self.shape_of[entry], self.group_of[entry], self.last[entry] = shape, group, last
            source = message_of(mail, slot, first, width)
            copy_message(window(self.stored[shape], entry * width, width), source)

    @kernel
    def collect(self, first: int) -> None:
        width, due, earliest, waiting = self.width, self.due, self.earliest, self.waiting
        causal, noting = self.causal, len(self.heard)
        mail, group = self.mail, first // width
        now, count, waited, longest = mail.stage.round, 0, 0, 0
        links, tails, receivers = self.links, self.tails, mail.receivers
        link = index = group * self.size + (now & (self.size - 1))
        end, tails[index] = tails[index], index
        following = links[link]
        while link != end:
            entry, j = following >> _BITS, following & ((1 << _BITS) - 1)
            link = len(tails) + entry * receivers + j
            following = links[link]
            if due[entry, j] > now:
                _append(links, tails, index, entry, j, receivers)
            else:
                shape = self.shape_of[entry] if len(self.stored) > 1 else 0
                message = window(self.stored[shape], entry * width, width)
                deliver(mail, first_receiver(mail, message.sender[0]) + j, first, message)
                wait = now - message.round[0]
                count, waited, longest = count + 1, waited + wait, max(longest, wait)
                if causal:
                    row = group * len(mail.group) + j
                    # An entry is freed without waiting for what is due past the horizon.
                    if noting and self.last[entry] <= self.horizon:
                        self.note(row, entry)
                    else:
                        _hold_behind(earliest, row, due, entry)
                waiting[entry] -= 1
                if not waiting[entry]:
                    waiting[entry], self.free = self.free, entry
                    self.spare += 1
        count_deliveries(window(mail, first, width), count, waited, longest)

    @kernel
    def note(self, row: int, entry: int) -> None:
        heard = self.heard[row]
        heard[0] += 1
        heard[heard[0]] = entry
        if heard[0] == len(heard) - 1:
            self.catch_up(row, self.mail.stage.round)

    @kernel
    def catch_up(self, row: int, done: int) -> None:
        """Keep a sender's next messages behind those that it had by the end of round `done`."""
        (group, seat), heard = divmod(row, len(self.mail.group)), self.heard[row]
        for i in range(1, heard[0] + 1):
            entry = heard[i]  # it may hold another message by now, which counts only if received
            if self.due[entry, seat] <= done < self.last[entry] and self.group_of[entry] == group:
                _hold_behind(self.earliest, row, self.due, entry)
        heard[0] = 0

    @seldom
    @virtual
    def grow(self) -> None:
        """Double the number of entries."""
        self.reserve(2 * len(self.waiting))

    def check_room(self, entries: int) -> None:
        size = max(map(message_rows, self.mail.outgoing)) * self.width + 2 * self.mail.receivers
        remedy = "Use shorter delays, or fewer agents or seeds."
        checks.fits_in_memory("the messages in flight", entries, size, remedy=remedy)

    def reserve(self, entries: int) -> None:
        before, receivers = len(self.waiting), self.mail.receivers
        outgoing = self.mail.outgoing
        sizes = [message_rows(each) for each in outgoing]
        rows = max(sizes)
        self.check_room(entries)
        # One message's numbers lie together, unless its lanes are delivered together.
        lanes = entries * self.width
        buffer = zeros(lanes, rows).T if self.width == 1 else zeros(rows, lanes)
        shapes = [tuple(len(getattr(each, name)) for name in VECTORS) for each in outgoing]
        likes = dict(zip(shapes, outgoing, strict=True))
        views = {shape: messages_in(buffer, like) for shape, like in likes.items()}
        stored = [views[shape] for shape in shapes]
        if before:
            widest = sizes.index(rows)
            for name in ("round", "sender", "slot", "loss", *VECTORS):
                old = getattr(self.stored[widest], name)
                getattr(stored[widest], name)[..., : old.shape[-1]] = old
        self.stored = stored
        for name in ("due", "shape_of", "group_of", "last"):
            old = getattr(self, name)
            setattr(self, name, np.pad(old, [(0, entries - before)] + [(0, 0)] * (old.ndim - 1)))
        self.links = np.pad(self.links, (0, (entries - before) * receivers))
        self.waiting = np.concatenate([self.waiting, np.arange(before + 1, entries), [self.free]])
        self.free, self.spare = before, self.spare + entries - before


@inline
def _hold_behind(earliest: Ints2, row: int, due: Ints2, entry: int) -> None:
    for j in range(due.shape[1]):
        lead = due[entry, j] - earliest[row, j]
        earliest[row, j] += lead & ~(lead >> 63)  # `max` would become a slow masked store


@inline
def _append(links: Ints, tails: Ints, index: int, entry: int, j: int, receivers: int) -> None:
    links[tails[index]] = entry << _BITS | j
    tails[index] = len(tails) + entry * receivers + j


def delayed(
    mail: Mailboxes, models: tuple[DelayModel, ...], order: str, horizon: int, batch: Batch
) -> Queue:
    """A router that holds each message for the sum of the models' delays."""
    seats, receivers = len(mail.group), mail.receivers
    lockstep = mail.stage.lockstep and all(each.lockstep and is_ours(each) for each in models)
    groups = 1 if lockstep else batch.lanes
    longest = min(horizon, sum(horizon if m.longest is None else m.longest for m in models))
    size = min(_WHEEL, 1 << longest.bit_length())
    # With one receiver, all that a sender knew has arrived already.
    causal, fifo = order == "causal" and receivers > 1, order == "fifo"
    noting = causal and receivers > _MANY
    held = groups * seats if causal or fifo else 0
    checks.fits_in_memory(
        "ordered delivery", held, 2 * receivers, remedy="Use fewer agents or seeds."
    )
    sent = groups * len(mail.stage.who)  # in a round, at most
    queue = Queue(
        batch.lanes,
        mail=mail,
        delays=delay_states(models, seats, batch),
        horizon=horizon,
        width=batch.lanes // groups,
        causal=causal,
        fifo=fifo,
        drawn=batch.zeros(receivers, dtype=np.int64),
        delay=batch.zeros(receivers, dtype=np.int64),
        earliest=np.zeros((held, receivers), np.int64),
        heard=np.zeros((held * noting, receivers + 1), np.int64),
        size=size,
        tails=np.arange(groups * size),
        links=np.zeros(groups * size, np.int64),
        stored=[],
        free=_NONE,
        spare=-sent,
        due=np.zeros((0, receivers), np.int64),
        **{name: np.zeros(0, np.int64) for name in ("shape_of", "group_of", "last", "waiting")},
    )
    # So many rounds' messages are sure to wait together. Those due past the horizon are not kept.
    shortest = sum(model.shortest for model in models)
    queue.check_room(groups * min(shortest, horizon - min(longest, horizon)))
    queue.reserve(sent * (min(longest, 127, _AHEAD // len(mail.stage.who)) + 1))
    return queue
