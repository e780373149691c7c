"""Streams drawn from the run's seed."""

import math

from regretgym.compiled import Row, Vec, anywhere, kernel, lane
from regretgym.core import checks
from regretgym.core.random import Batch, Random
from regretgym.sets import Set
from regretgym.streams.base import Source, Stream


class _Stationary(Source):
    random: Random
    noise: float
    scale: float
    centre: Vec
    used: Row

    @kernel
    def next(self, agent: int, x: Vec, data: Vec) -> None:
        if anywhere(self.used == 0):
            for k in range(self.lanes):
                if self.used[k] == 0:
                    lane(self.random, k).uniform(lane(self.centre, k))
        self.used += 1
        self.random.uniform(data)
        data[:] = self.scale * (2 * ((1 - self.noise) * self.centre + self.noise * data) - 1)


class Stationary(Stream):
    """scale · ((1 - noise) c + noise · u). Both c and u are uniform on [-1, 1]^d: c is drawn
    once per episode, and u for each loss.
    """

    noise: float = 0.5
    scale: float = 1.0

    def validate(self) -> None:
        self._set(noise=checks.number("noise", self.noise, 0, 1))
        self._set(scale=checks.positive("scale", self.scale))

    def source(self, width: int, domain: Set, batch: Batch) -> Source:
        random, centre = batch.random("losses"), batch.zeros(width)
        return _Stationary(
            batch.lanes, random=random, noise=self.noise, scale=self.scale, centre=centre
        )

    def bound(self, width: int, domain: Set) -> float:
        return self.scale * math.sqrt(width)
