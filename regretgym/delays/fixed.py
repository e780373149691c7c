"""Delays that are the same in every run."""

from typing import Any

from regretgym.compiled import Ints2, IntVec, column, kernel
from regretgym.core import checks
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.delays.base import DelayModel, Timer


class _Constant(Timer):
    delay: int

    @kernel
    def draw(self, message: Message, first: int, out: IntVec) -> None:
        out[:] = self.delay


class Constant(DelayModel):
    """The same delay for every message. A plain int means this."""

    delay: int

    lockstep = same_for_all = True

    def validate(self) -> None:
        self._set(delay=checks.integer("a delay", self.delay))

    def timer(self, seats: int, batch: Batch, purpose: str) -> Timer:
        return _Constant(batch.lanes, delay=self.delay)

    @property
    def longest(self) -> int:
        return self.delay


class _Table(Timer):
    table: Ints2

    @kernel
    def draw(self, message: Message, first: int, out: IntVec) -> None:
        row = self.table[message.round[0] - 1]
        if len(row) == 1:
            out[:] = row[0]
        else:
            out[:] = column(row)[first : first + len(out)]


class Table(DelayModel):
    """`array[s, j]` is the delay of round s+1's message to agent j; `array[s]`, to everyone."""

    array: Any

    lockstep = True

    def validate(self) -> None:
        self._set(array=checks.integers("the delay table", self.array, (1, 2)))

    def timer(self, seats: int, batch: Batch, purpose: str) -> Timer:
        return _Table(batch.lanes, table=self.array.reshape(len(self.array), -1))

    @property
    def longest(self) -> int:
        return int(self.array.max())

    def check(self, seats: int, horizon: int) -> None:
        if len(self.array) < horizon or self.array.shape[1:] not in [(), (seats,)]:
            raise ValueError(
                f"the delay table has the shape {self.array.shape}, but needs a row for each "
                f"of the {horizon} rounds and a column for each of the {seats} agents"
            )
