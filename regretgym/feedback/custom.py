"""Noise from a user's function or from a SciPy distribution."""

import functools
import math
from typing import Any

import numpy as np

from regretgym.compiled import Ints, Vec, kernel, window
from regretgym.compiled.users.calls import PartCalls
from regretgym.core.distributions import Distribution, Draws
from regretgym.core.functions import Role, UserFunction
from regretgym.core.stage import Stage
from regretgym.core.turns import count_turns, turn
from regretgym.feedback.channels import Channel, ChannelState, Wiring
from regretgym.feedback.noise import KnownNoise, NoiseLevel

_ROLE = Role(
    "the noise",
    ("g", "t", "sender", "size", "rng"),
    "a finite number for each coordinate of the gradient",
    array="g",
)


class _Called(ChannelState):
    calls: PartCalls
    adds: bool
    stage: Stage
    offsets: Ints
    altered: Vec

    @kernel
    def apply(self, signal: Vec) -> None:
        stage, numbers = self.stage, self.calls.numbers
        for i in range(count_turns(stage.turns)):
            slot, seat, k, count = turn(stage.turns, i)
            own = window(signal, k, count)[self.offsets[slot] : self.offsets[slot + 1]]
            for row in range(count):
                numbers[row, 0], numbers[row, 1], numbers[row, 2] = stage.round, seat, len(own)
            if self.adds:
                noise = window(self.altered, k, count)[: len(own)]
                window(self.calls, k, count).replace(noise)
                own += noise
            else:
                window(self.calls, k, count).replace(own)


class NoiseFunction(Channel):
    """See `GradientNoise`. It is tried on gradients of `size` coordinates."""

    function: Any
    size: int

    def validate(self) -> None:
        own = UserFunction(self.function, _ROLE, self.size, size=self.size)
        self._set(function=own, in_python=own.in_python)
        ways = np.sin(np.arange(1.0, 1 + 32 * self.size) ** 2).reshape(32, -1)
        ways *= np.geomspace(1e-3, 1e6, 32)[:, None]
        results = [own.at(way) for way in (ways, -ways)]
        for each in results[0]:
            if each.size != self.size:
                raise own.refusal((1, 0, self.size), each, each.size)
        if "g" in own.takes and np.array_equal(results[0], results[1]) and np.any(results):
            raise ValueError(
                f"{own.role} gives the same for opposite gradients. A function that takes the "
                "gradient returns what is sent in its place: write g + noise"
            )

    def state(self, wiring: Wiring) -> ChannelState:
        batch, size = wiring.batch, int(np.diff(wiring.offsets).max())
        return _Called(
            batch.lanes,
            calls=self.function.calls(batch, wiring.purpose, size),
            adds="g" not in self.function.takes,
            stage=wiring.oracle.stage,
            offsets=wiring.offsets,
            altered=batch.zeros(size),
        )

    def peak(self, before: float, dim: int) -> float:
        return _peak(self.function, before, dim)


@functools.lru_cache(maxsize=16)
def _peak(function: UserFunction, before: float, dim: int) -> float:
    g = before * np.sign(np.sin(np.arange(1.0, 1 + max(1000 // dim, 8) * dim) ** 2))
    sizes = np.abs(np.concatenate(function.at(g.reshape(-1, dim), size=dim)))
    return float(np.quantile(sizes, 0.999)) + before * ("g" not in function.takes)


class _Added(ChannelState):
    draws: Draws
    noise: Vec

    @kernel
    def apply(self, signal: Vec) -> None:
        self.draws.fill(self.noise)
        signal += self.noise


class NoiseDistribution(KnownNoise):
    """Adds a draw to each coordinate. Its level is known only if its mean is 0."""

    distribution: Any

    def validate(self) -> None:
        own = Distribution(self.distribution, "the noise")
        given = own.given
        variance = float(given.var() if hasattr(given, "var") else given.variance())
        deviation = math.sqrt(variance) if 0 <= variance < math.inf else math.nan
        self._set(distribution=own, _deviation=deviation)
        self._set(_centred=abs(given.mean()) <= 1e-12 * deviation)

    def state(self, wiring: Wiring) -> ChannelState:
        draws = self.distribution.draws(wiring.batch, wiring.purpose)
        return _Added(wiring.batch.lanes, draws=draws, noise=wiring.batch.zeros(wiring.offsets[-1]))

    def bound(self, before: float, dim: int) -> float | None:
        largest = max(-self.distribution.low, self.distribution.high)
        return before + largest * math.sqrt(dim) if largest < math.inf else None

    def peak(self, before: float, dim: int) -> float:
        return before + float(np.abs(self.distribution.sample).max())

    def level(self, dim: int) -> NoiseLevel | None:
        own = vars(self)
        return NoiseLevel(own["_deviation"] * math.sqrt(dim)) if own["_centred"] else None
