"""What every delay model provides."""

from regretgym.compiled import IntVec, Record, virtual
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.settings import Settings

NEVER = 2**50  # a delay of at least this much loses the message


class Timer(Record):
    """A delay model inside the engine."""

    @virtual
    def draw(self, message: Message, first: int, out: IntVec) -> None:
        """Write the message's delay to the seats first, first + 1, ..., each from 0 to NEVER.

        It is called only for messages that are sent, on any window of the lanes.
        """
        raise NotImplementedError


class DelayModel(Settings):
    """How long each message takes to each receiver."""

    lockstep = False  # whether its delays are the same in every run
    same_for_all = False  # whether each message reaches all its receivers at once
    lossy = False
    default_order = "causal"

    def timer(self, seats: int, batch: Batch, purpose: str) -> Timer:
        """The compiled form. It takes its draws from `batch.random(purpose)`."""
        raise NotImplementedError

    @property
    def longest(self) -> int | None:
        """The longest possible delay, or None if there is no limit."""
        return None

    def check(self, seats: int, horizon: int) -> None:
        """Raise if it does not cover so many seats and rounds."""
