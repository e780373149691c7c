"""Messages that spread from agent to agent.

After each round, agents that meet pass on their own messages and all that they held when the
round began. So what an agent holds of a sender is all its messages up to some round, and one
number per sender describes it. Messages stay in a ring of rounds until everyone has them.
"""

import numpy as np

from regretgym.compiled import (
    Ints,
    Ints2,
    IntVec,
    inline,
    kernel,
    seldom,
    shared,
    virtual,
    window,
    zeros,
)
from regretgym.core import checks
from regretgym.core.message import Message, copy_message, message_rows, messages_in
from regretgym.core.random import Batch
from regretgym.core.turns import count_turns, turn
from regretgym.feedback.delays.base import DelayModel, DelayState
from regretgym.feedback.mailboxes import Mailboxes, Router, count_deliveries, deliver
from regretgym.feedback.network import NOBODY, Contacts, Network
from regretgym.feedback.promises import delay_states


class Gossip(Router):
    """Lanes whose timing is the same form one group. An entry is a (round, group, sender)."""

    contacts: Contacts
    starts: Ints  # agent i's neighbours are neighbours[starts[i] : starts[i + 1]]
    neighbours: Ints
    width: int  # lanes per group
    held: Ints2  # [(group, agent), sender]: the round up to which it has that sender's messages
    offered: Ints2  # [agent, sender]: and up to which it can pass them on
    wanted: Ints  # by sender
    senders: Ints  # those that have news for the agent in hand
    stored: Message  # `width` lanes per entry
    waiting: Ints  # per round of the ring: deliveries left
    delays: list[DelayState]  # added delays: nobody takes a message before it is due
    causal: bool
    drawn: IntVec
    delay: IntVec
    due: Ints2  # [entry, receiver], if there are delays
    earliest: Ints2  # [(group, sender), receiver]: the soonest that its next message is due

    @kernel
    def route(self) -> None:
        now = self.mail.stage.round
        if self.waiting[now % len(self.waiting)]:
            self.grow()
        self.contacts.meet(now)
        for i in range(count_turns(self.mail.turns)):
            slot, _, k, count = turn(self.mail.turns, i)
            window(self, k, count).draw(slot)
            for first in range(k, k + count, self.width):
                self.send(first, slot)
        for first in range(0, self.lanes, self.width):
            self.exchange(first)

    @kernel
    def draw(self, slot: int) -> None:
        self.delay[:] = 0
        for i in range(len(self.delays)):
            self.delays[i].draw(self.mail.outgoing[slot], 0, self.drawn)
            self.delay += self.drawn

    @kernel
    def send(self, first: int, slot: int) -> None:
        mail, width, size = self.mail, self.width, len(self.wanted)
        now, sender = mail.stage.round, mail.stage.who[slot, first]
        entry, row = _entry(self, now, first) + sender, first // width * size + sender
        source = window(mail.outgoing[slot], first, width)
        copy_message(window(self.stored, entry * width, width), source)
        self.waiting[now % len(self.waiting)] += size
        for j in range(size if len(self.delays) else 0):
            self.earliest[row, j] = max(self.earliest[row, j], now + self.delay[j, first])
            self.due[entry, j] = self.earliest[row, j]

    @kernel
    def exchange(self, first: int) -> None:
        size, present, offered = len(self.wanted), self.contacts.present, self.offered
        held, wanted = self.held[first // self.width * size :], self.wanted
        for i in range(size):
            for j in range(size):
                offered[i, j] = held[i, j]
            offered[i, i] = self.mail.stage.round
        for i in range(size):
            partner = self.contacts.partner[i, first]
            if not present[i, first] and partner == NOBODY:
                continue
            for j in range(size):
                wanted[j] = max(offered[i, j], 0 if partner == NOBODY else offered[partner, j])
            for other in self.neighbours[self.starts[i] : self.starts[i + 1]]:
                for j in range(size if present[i, first] and present[other, first] else 0):
                    wanted[j] = max(wanted[j], offered[other, j])
            self.hand_over(first, i)

    @kernel
    def hand_over(self, first: int, agent: int) -> None:
        """Deliver what is wanted, oldest first, so that nothing precedes what its sender knew."""
        size, width, wanted, senders = len(self.wanted), self.width, self.wanted, self.senders
        mail, row = self.mail, first // width * size + agent
        held, now = self.held[row], mail.stage.round
        oldest, count, waited, longest, left = now, 0, 0, 0, 0
        for j in range(size):
            if wanted[j] > held[j]:
                oldest, senders[left] = min(oldest, held[j] + 1), j
                left += 1
        for sent in range(max(oldest, now + 1 - len(self.waiting)), now + 1):
            entries = _entry(self, sent, first)
            for j in senders[:left]:
                message = window(self.stored, (entries + j) * width, width)
                if not held[j] < sent <= wanted[j] or message.round[0] != sent:
                    continue
                if len(self.delays) and self.due[entries + j, agent] > now:
                    wanted[j] = sent - 1
                    continue
                deliver(mail, agent, first, message)
                self.waiting[sent % len(self.waiting)] -= 1
                count, waited, longest = count + 1, waited + now - sent, max(longest, now - sent)
                for other in range(size if self.causal else 0):
                    later = max(self.earliest[row, other], self.due[entries + j, other])
                    self.earliest[row, other] = later
        for j in senders[:left]:
            held[j] = wanted[j]
        count_deliveries(window(mail, first, width), count, waited, longest)

    @seldom
    @virtual
    def grow(self) -> None:
        """Double the ring. Each round then lies in both halves, and counts in one."""
        rounds, now = len(self.waiting), self.mail.stage.round
        live = np.arange(now - rounds, now)
        waiting = np.zeros(2 * rounds, np.int64)
        waiting[live % (2 * rounds)] = self.waiting[live % rounds]
        before = self.stored
        stored = _store(self.mail, 2 * before.lanes, self.width)
        for name, values in vars(before).items():
            if name in Message.__annotations__:
                getattr(stored, name)[..., : before.lanes] = values
                getattr(stored, name)[..., before.lanes :] = values
        self.stored, self.waiting, self.due = stored, waiting, np.tile(self.due, (2, 1))


@inline
def _entry(self: Gossip, round: int, first: int) -> int:
    """That of sender 0."""
    return round % len(self.waiting) * len(self.held) + first // self.width * len(self.wanted)


def _store(mail: Mailboxes, lanes: int, width: int) -> Message:
    like = mail.outgoing[0]
    rows, remedy = message_rows(like), "Use fewer agents or seeds, or a faster turnover."
    checks.fits_in_memory("the messages that some agent lacks", lanes, rows, remedy=remedy)
    return messages_in(zeros(lanes, rows).T if width == 1 else zeros(rows, lanes), like)


def gossip(
    mail: Mailboxes,
    network: Network,
    contacts: Contacts,
    models: tuple[DelayModel, ...],
    order: str,
    batch: Batch,
) -> Gossip:
    size, rounds = network.size, 2 + (network.longest or 30)
    groups = 1 if network.fixed and all(model.lockstep for model in models) else batch.lanes
    timed = groups * size * bool(models)
    checks.fits_in_memory(
        "what each agent holds", groups * size + rounds * timed, size, remedy="Use fewer agents."
    )
    ends, neighbours = np.nonzero([[]] if network.links is None else network.links)
    return Gossip(
        batch.lanes,
        mail=mail,
        contacts=contacts,
        starts=shared(np.searchsorted(ends, np.arange(size + 1)), np.int64),
        neighbours=shared(neighbours, np.int64),
        width=batch.lanes // groups,
        held=np.zeros((groups * size, size), np.int64),
        offered=np.zeros((size, size), np.int64),
        wanted=np.zeros(size, np.int64),
        senders=np.zeros(size, np.int64),
        stored=_store(mail, rounds * size * batch.lanes, batch.lanes // groups),
        waiting=np.zeros(rounds, np.int64),
        delays=delay_states(models, size, batch),
        causal=bool(models) and order == "causal",
        drawn=batch.zeros(size, dtype=np.int64),
        delay=batch.zeros(size, dtype=np.int64),
        due=np.zeros((rounds * timed, size), np.int64),
        earliest=np.zeros((timed, size), np.int64),
    )
