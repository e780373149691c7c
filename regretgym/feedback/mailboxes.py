"""Handing messages to their receivers, and keeping count of what was handed over."""

from regretgym.compiled import (
    Fixed,
    Flag,
    Ints,
    IntVec,
    Record,
    Row,
    inline,
    kernel,
    maximum,
    virtual,
    window,
)
from regretgym.core.message import Message
from regretgym.core.seats import Player, tell
from regretgym.core.stage import Stage
from regretgym.core.turns import Turns, count_turns, is_worth_halving, turn


class Mailboxes(Record):
    """Like seats form a group, whose player holds the seats side by side, each in as many lanes
    as there are runs. In a game so does its message. In a task, each slot has its own.
    """

    stage: Stage
    shared: Flag  # whether it is a task
    players: list[Player]  # by group
    outgoing: list[Message]  # this round's, by group or slot
    group: Ints  # by seat
    shift: Ints  # by seat: its first lane in its group
    turns: Turns  # those of the stage, in a game with groups in place of slots and seats
    receivers: Fixed  # of each message: everyone in a task, and the sender alone in a game
    arrivals: IntVec  # [(round - 1, slot, receiver), lane]: when it arrived; empty unless traced
    delivered: Row
    waited: Row  # the sum of the delays that occurred
    longest: Row


@inline
def player_of(mail: Mailboxes, seat: int, first: int, count: int) -> Player:
    group = mail.group[seat] if len(mail.players) > 1 else 0  # which specialised code can foresee
    return window(mail.players[group], mail.shift[seat] + first, count)


@inline
def player_in_turn(mail: Mailboxes, seat: int, first: int, count: int) -> Player:
    """As `player_of`, for the seat or group that `mail.turns` names."""
    if mail.shared:
        return player_of(mail, seat, first, count)
    return window(mail.players[seat], first, count)


@inline
def outgoing_of(mail: Mailboxes, slot: int) -> int:
    """Which of the outgoing messages holds a slot's."""
    return 0 if len(mail.outgoing) == 1 else slot if mail.shared else mail.group[slot]


@inline
def message_of(mail: Mailboxes, slot: int, first: int, count: int) -> Message:
    shift = 0 if mail.shared else mail.shift[slot]
    return window(mail.outgoing[outgoing_of(mail, slot)], shift + first, count)


@inline
def first_receiver(mail: Mailboxes, sender: int) -> int:
    return sender if mail.receivers == 1 else 0


@inline
def deliver(mail: Mailboxes, receiver: int, first: int, message: Message) -> None:
    """Hand a message to the lanes from `first` on. Its own lanes share a round and a sender."""
    player_of(mail, receiver, first, message.lanes).receive(message)
    _trace(mail, receiver, first, message)


@inline
def _trace(mail: Mailboxes, receiver: int, first: int, message: Message) -> None:
    if len(mail.arrivals):
        row = (message.round[0] - 1) * len(mail.stage.who) + message.slot[0]
        arrivals = mail.arrivals[row * mail.receivers + receiver % mail.receivers]
        arrivals[first : first + message.lanes] = mail.stage.round


@inline
def count_deliveries(mail: Mailboxes, count: int, waited: int, longest: int) -> None:
    mail.delivered += count
    mail.waited += waited
    mail.longest[:] = maximum(mail.longest, longest)


class Router(Record):
    """Decides when each message reaches each seat."""

    mail: Mailboxes
    grown: bool  # whether its last `route` ended by replacing fields

    @virtual
    def route(self) -> None:
        """Send this round's messages, and deliver those that are due."""
        raise NotImplementedError


class Instant(Router):
    """Delivers each message in the round that sends it."""

    @kernel
    def route(self) -> None:
        self.tell_seats(0, count_turns(self.mail.turns))

    @kernel
    def tell_seats(self, first: int, last: int) -> None:
        mail = self.mail
        if is_worth_halving(mail.turns, first, last):
            self.tell_seats(first, (first + last) // 2)
            self.tell_seats((first + last) // 2, last)
            return
        for i in range(first, last):
            slot, sender, k, count = turn(mail.turns, i)
            message, start = window(mail.outgoing[slot], k, count), first_receiver(mail, sender)
            for receiver in range(start, start + mail.receivers):
                tell(player_in_turn(mail, receiver, k, count), message)
                _trace(mail, receiver, k, message)
