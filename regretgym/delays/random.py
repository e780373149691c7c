"""Delays drawn independently for each message and receiver."""

from numba.np.random.generator_core import next_double

from regretgym.compiled import IntVec, kernel
from regretgym.core import checks
from regretgym.core.message import Message
from regretgym.core.random import Batch, Random, bits
from regretgym.delays.base import DelayModel, Timer


class _Uniform(Timer):
    random: Random
    low: int
    choices: int

    @kernel
    def draw(self, message: Message, first: int, out: IntVec) -> None:
        random, low, choices = self.random, self.low, self.choices
        for j in range(len(out)):
            for k in range(self.lanes):
                out[j, k] = low + int(next_double(bits(random, k)) * choices)


class Uniform(DelayModel):
    """Each whole number from `low` to `high`, both included, is equally likely."""

    low: int
    high: int

    def validate(self) -> None:
        low = checks.integer("the delay `low`", self.low)
        self._set(low=low, high=checks.integer("the delay `high`", self.high, low))

    def timer(self, seats: int, batch: Batch, purpose: str) -> Timer:
        choices = self.high - self.low + 1
        return _Uniform(batch.lanes, random=batch.random(purpose), low=self.low, choices=choices)

    @property
    def longest(self) -> int:
        return self.high
