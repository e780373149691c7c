"""Seats, and the contract of the compiled agents that fill them."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from regretgym.compiled import Record, Vec, inline, kernel, virtual, window
from regretgym.core.message import Message
from regretgym.core.problem import Array
from regretgym.core.random import Batch
from regretgym.core.set import Set
from regretgym.core.settings import Settings
from regretgym.core.stage import Oracle

_STRIP = 32  # lanes


@dataclass(frozen=True, eq=False)
class Seat:
    """What an agent is told before it plays. A bound that the env cannot promise is None."""

    name: str
    index: int
    domain: Set
    start: Array  # the default first action
    horizon: int
    seats: int
    shared: bool  # True in a task, where everyone receives everyone's messages
    max_active: int  # the most messages that one round sends to this seat
    points: int  # 0 with gradient feedback, else the query points of bandit feedback
    max_delay: int | None
    causal: bool  # whether a message always arrives after all that its sender knew
    gradient_bound: float | None  # on the gradients received, noise included
    lipschitz: float | None
    team: tuple[Any, ...] = field(default=(), repr=False)  # every seat's agent
    channels: tuple[Any, ...] = field(default=(), repr=False)  # what alters its feedback
    delayed: bool = False  # whether a delay model holds its feedback back
    network: Any = field(default=None, repr=False)  # that its feedback spreads through, if any
    note_row: int = 0  # the first of the rows in `Message.note` that its `escort` writes
    discrete: bool = False  # whether it plays a vertex of its simplex, drawn from its mix
    group: tuple[tuple[Set, Array], ...] = field(default=(), repr=False)
    """The set and start of each seat that shares its player, if they differ."""

    @property
    def dim(self) -> int:
        """The number of coordinates of an action."""
        return self.domain.size


class Player(Record):
    """An agent inside the engine. Its methods may be called on any window of the lanes."""

    @virtual
    def act(self, x: Vec) -> None:
        """Write this round's action (under bandit feedback, each query point) into x."""
        raise NotImplementedError

    @kernel
    def receive(self, message: Message) -> None:
        """Take one message, in order of arrival."""

    @kernel
    def annotate(self, note: Vec) -> None:
        """After `act`: write what the message about this action should carry."""

    @kernel
    def report(self, base: Vec) -> None:
        """After `act`: write the base state. `base` holds the action until then."""

    @kernel
    def watch(self) -> None:
        """After each round, for agents that declare `watches`: look at the stage."""


@inline
def _in_strips(player: Player, x: Vec) -> int:
    """The lanes to serve a strip at a time. In specialised code, that makes one pass of many."""
    return player.lanes - player.lanes % _STRIP if player.specialised and len(x) == 1 else 0


@inline
def ask(player: Player, x: Vec) -> None:
    """`player.act(x)`."""
    whole = _in_strips(player, x)
    for k in range(0, whole, _STRIP):
        window(player, k, _STRIP).act(window(x, k, _STRIP))
    rest = player.lanes - whole
    if rest:
        window(player, whole, rest).act(window(x, whole, rest))


@inline
def tell(player: Player, message: Message) -> None:
    """`player.receive(message)`."""
    whole = _in_strips(player, message.action)
    for k in range(0, whole, _STRIP):
        window(player, k, _STRIP).receive(window(message, k, _STRIP))
    rest = player.lanes - whole
    if rest:
        window(player, whole, rest).receive(window(message, whole, rest))


@dataclass(frozen=True, eq=False)
class Truth:
    """The rules and the stage. Only adversaries that declare `watches` are given them."""

    problem: Any
    instances: Any  # a sequence: the problem, or what each run has drawn
    oracle: Oracle
    setup: Any = None  # the env's


class Agent(Settings):
    """The settings of a learner or an adversary. One object may fill any number of seats."""

    needs: ClassVar[str | None] = "gradient"  # or "values", or None for either
    needs_causal: ClassVar[bool] = False  # whether a message must follow all its sender knew
    watches: ClassVar[bool] = False  # whether it sees the truth about past rounds
    timed: ClassVar[bool] = False  # whether it is given the truth only to read the stage's round
    fields: ClassVar[bool] = False  # whether each note must end with the loss's whole field
    sees_others: ClassVar[bool] = False  # whether its messages must have `others`
    by_lane: ClassVar[bool] = False  # whether its player takes the runs one at a time
    together: ClassVar[bool] = False
    """Whether one player can serve like seats of a game, side by side along its lanes. It is
    built for the first of them, and may tell seats apart only by `batch.random(seat.name)`."""
    together_in_tasks: ClassVar[bool] = False
    """Whether it can also serve all the agents of a task so. It then cannot tell who is who."""
    together_if_unlike: ClassVar[bool] = False
    """Whether those seats may differ in their starts, and in their sets within a `Set.family`.
    It then finds them in `Seat.group`."""

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        """The compiled form. Raises `IncompatibleError` if it cannot play in this seat."""
        raise NotImplementedError

    def note_size(self, seat: Seat) -> int:
        """The rows of `Message.note` that it writes."""
        return 0

    def needs_timing(self, seat: Seat) -> bool:
        """Whether it goes wrong if messages come later than the seat declares."""
        return False

    def escort(self, seat: Seat) -> "Agent | None":
        """If it needs its note on every teammate's messages: an agent that writes that note.

        In a task, that agent then sits beside each teammate of another kind, hears what the
        teammate hears, and annotates its messages. It is never asked to act. Agents whose
        escorts are equal share the rows from `Seat.note_row` on, and write them themselves.
        """
        return None
