"""Unbiased noise on feedback: added, multiplied, or from dropping coordinates."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from regretgym.compiled import (
    Floats2,
    Ints,
    Random,
    Record,
    Row,
    Vec,
    bits,
    kernel,
    random_standard_t,
    total,
    virtual,
    where,
    window,
)
from regretgym.core import checks
from regretgym.core.random import Batch
from regretgym.core.stage import Stage
from regretgym.core.turns import count_turns, turn
from regretgym.feedback.channels import Channel, ChannelState, Wiring


class _Distribution(Record):
    random: Random
    degrees: float

    @virtual
    def draw(self, out: Vec) -> None:
        raise NotImplementedError


class _Gaussian(_Distribution):
    @kernel
    def draw(self, out: Vec) -> None:
        self.random.normal(out)


class _Uniform(_Distribution):
    @kernel
    def draw(self, out: Vec) -> None:
        self.random.uniform(out)
        out[:] = math.sqrt(3) * (2 * out - 1)


class _Sign(_Distribution):
    @kernel
    def draw(self, out: Vec) -> None:
        self.random.uniform(out)
        out[:] = where(out < 0.5, -1.0, 1.0)


class _Student(_Distribution):
    @kernel
    def draw(self, out: Vec) -> None:
        for i in range(len(out)):
            for k in range(self.lanes):
                out[i, k] = random_standard_t(bits(self.random, k), self.degrees)


# With the largest size of a draw.
DISTRIBUTIONS = {
    "gaussian": (_Gaussian, math.inf),
    "uniform": (_Uniform, math.sqrt(3)),
    "sign": (_Sign, 1.0),
    "student": (_Student, math.inf),
}


class NoiseLevel(NamedTuple):
    """σ_A and σ_M in E‖g - V‖² ≤ σ_A² + σ_M² ‖V‖², for one seat's gradient V."""

    additive: float = 0.0
    multiplicative: float = 0.0


class KnownNoise(Channel):
    """An unbiased channel that knows its own level."""

    def level(self, dim: int) -> NoiseLevel | None:
        """The level for a gradient of `dim` coordinates, or None if it is infinite."""
        raise NotImplementedError


def noise_level(channels: Iterable[Channel], dim: int) -> NoiseLevel | None:
    """The level of channels applied in turn, or None if one of them has no known finite level."""
    additive = multiplicative = 0.0
    for channel in channels:
        level = channel.level(dim) if isinstance(channel, KnownNoise) else None
        if level is None:
            return None
        gain = math.hypot(1, level.multiplicative)  # it also multiplies the earlier noise
        additive = math.hypot(additive * gain, level.additive)
        multiplicative = math.hypot(multiplicative * gain, level.multiplicative)
    return NoiseLevel(additive, multiplicative)


class _Noise(ChannelState):
    distribution: _Distribution
    additive: float
    multiplicative: float
    offsets: Ints  # the rows that each factor multiplies
    factors: Vec
    draws: Vec

    @kernel
    def apply(self, signal: Vec) -> None:
        if self.multiplicative:
            self.distribution.draw(self.factors)
            for slot in range(len(self.factors)):
                own = signal[self.offsets[slot] : self.offsets[slot + 1]]
                own *= 1 + self.multiplicative * self.factors[slot]
        if self.additive:
            self.distribution.draw(self.draws)
            signal += self.additive * self.draws


class Noise(KnownNoise):
    """g = V (1 + multiplicative · z) + additive · ξ. `GradientNoise` explains the settings."""

    additive: float = 0.0
    multiplicative: float = 0.0
    distribution: str = "gaussian"
    shared: bool = False
    degrees: float | None = None

    def validate(self) -> None:
        for name in ("additive", "multiplicative"):
            self._set(**{name: checks.number(name, getattr(self, name), low=0)})
        checks.choice("distribution", self.distribution, DISTRIBUTIONS)
        self._set(shared=checks.flag("shared", self.shared))
        if self.shared and self.additive and not self.multiplicative:
            raise ValueError("shared=True shares the multiplicative draw, but multiplicative=0")
        if self.distribution == "student":
            degrees = checks.number("degrees", 3.0 if self.degrees is None else self.degrees)
            if degrees <= 1:
                raise ValueError(f"degrees must exceed 1, or the noise has no mean: got {degrees}")
            self._set(degrees=degrees)
        elif self.degrees is not None:
            raise ValueError('degrees needs distribution="student"')

    def state(self, wiring: Wiring) -> ChannelState:
        offsets = wiring.offsets[[0, -1]] if self.shared else wiring.offsets
        return _Noise(wiring.batch.lanes, **self._fields(offsets, wiring.batch, wiring.purpose))

    def on_rows(self, rows: int, batch: Batch, purpose: str) -> ChannelState:
        """The compiled form for any array, with one z for all its rows."""
        return _Noise(batch.lanes, **self._fields(np.array([0, rows]), batch, purpose))

    def _fields(self, offsets: Ints, batch: Batch, purpose: str) -> dict[str, Any]:
        kind, random = DISTRIBUTIONS[self.distribution][0], batch.random(purpose)
        return {
            "distribution": kind(batch.lanes, random=random, degrees=self.degrees or 0.0),
            "additive": self.additive,
            "multiplicative": self.multiplicative,
            "offsets": offsets,
            "factors": batch.zeros(len(offsets) - 1),
            "draws": batch.zeros(offsets[-1]),
        }

    def bound(self, before: float, dim: int) -> float | None:
        if not (self.additive or self.multiplicative):
            return before
        if (peak := DISTRIBUTIONS[self.distribution][1]) == math.inf:
            return None
        return before + peak * (self.multiplicative * before + self.additive * math.sqrt(dim))

    def peak(self, before: float, dim: int) -> float:
        rare = 3.3  # the size that one draw in a thousand exceeds
        if self.degrees:
            from scipy.special import stdtrit

            rare = stdtrit(self.degrees, 0.9995)
        size = min(rare, DISTRIBUTIONS[self.distribution][1])
        return before + size * math.hypot(self.multiplicative * before, self.additive)

    def level(self, dim: int) -> NoiseLevel | None:
        deviation = 1.0
        if self.degrees is not None and (self.additive or self.multiplicative):
            if self.degrees <= 2:
                return None
            deviation = math.sqrt(self.degrees / (self.degrees - 2))
        additive = self.additive * math.sqrt(dim)
        return NoiseLevel(deviation * additive, deviation * self.multiplicative)


class _BySeat(_Noise):
    stage: Stage
    levels: Floats2  # [seat]: additive, multiplicative

    @kernel
    def apply(self, signal: Vec) -> None:
        if self.multiplicative:
            self.distribution.draw(self.factors)
        if self.additive:
            self.distribution.draw(self.draws)
        for i in range(count_turns(self.stage.turns)):
            slot, seat, k, count = turn(self.stage.turns, i)
            part, first, last = window(self, k, count), self.offsets[slot], self.offsets[slot + 1]
            own = window(signal, k, count)[first:last]
            own *= 1 + self.levels[seat, 1] * part.factors[slot % len(self.factors)]
            own += self.levels[seat, 0] * part.draws[first:last]


class NoiseBySeat(Noise):
    """Each sender has its own `levels`. `additive` and `multiplicative` are the largest of them."""

    levels: Any = None

    def state(self, wiring: Wiring) -> ChannelState:
        fields = self._fields(wiring.offsets, wiring.batch, wiring.purpose)
        fields["factors"] = fields["factors"][: 1 if self.shared else None]
        return _BySeat(wiring.batch.lanes, stage=wiring.oracle.stage, levels=self.levels, **fields)


class _OnRewards(ChannelState):
    noise: ChannelState
    before: Vec
    paid: Vec

    @kernel
    def apply(self, signal: Vec) -> None:
        self.before[:] = signal
        self.noise.apply(signal)
        points = len(signal) // len(self.paid)
        for slot in range(len(self.paid)):
            first, last = slot * points, (slot + 1) * points
            self.paid[slot] += total(signal[first:last] - self.before[first:last]) / points


class NoisyRewards(Noise):
    """Under bandit feedback a reward is a loss value, so noise on one is noise on both."""

    def state(self, wiring: Wiring) -> ChannelState:
        before, noise = wiring.batch.zeros(wiring.offsets[-1]), super().state(wiring)
        return _OnRewards(wiring.batch.lanes, noise=noise, before=before, paid=wiring.paid)


class _Dropout(ChannelState):
    random: Random
    probability: float
    draws: Vec

    @kernel
    def apply(self, signal: Vec) -> None:
        self.random.uniform(self.draws)
        signal *= (self.draws < self.probability) / self.probability


class _Subset(ChannelState):
    random: Random
    count: int
    offsets: Ints
    draws: Vec
    wanted: Row

    @kernel
    def apply(self, signal: Vec) -> None:
        """Keep each row with the chance wanted / rows left, which makes all subsets as likely."""
        self.random.uniform(self.draws)
        for slot in range(len(self.offsets) - 1):
            first, last = self.offsets[slot], self.offsets[slot + 1]
            weight = max((last - first) / self.count, 1.0)
            self.wanted[:] = self.count
            for i in range(first, last):
                kept = self.draws[i] * (last - i) < self.wanted
                signal[i] *= weight * kept
                self.wanted -= kept


class Coordinates(KnownNoise):
    """Keeps some coordinates and scales them up. `RandomCoordinates` explains the settings."""

    count: int | None = None
    probability: float | None = None

    def validate(self) -> None:
        if self.probability is None:
            self._set(count=checks.integer("count", 1 if self.count is None else self.count, 1))
        elif self.count is None:
            self._set(probability=checks.number("probability", self.probability, 1e-12, 1))
        else:
            raise ValueError("give count or probability, not both")

    def state(self, wiring: Wiring) -> ChannelState:
        batch, offsets = wiring.batch, wiring.offsets
        fields = {"random": batch.random(wiring.purpose), "draws": batch.zeros(offsets[-1])}
        if self.count:
            return _Subset(batch.lanes, count=self.count, offsets=offsets, **fields)
        return _Dropout(batch.lanes, probability=self.probability, **fields)

    def _weight(self, dim: int) -> float:
        return 1 / self.probability if self.probability else max(dim / (self.count or 1), 1.0)

    def bound(self, before: float, dim: int) -> float | None:
        return before * self._weight(dim)

    peak = bound  # type: ignore[assignment]

    def level(self, dim: int) -> NoiseLevel | None:
        return NoiseLevel(0.0, math.sqrt(self._weight(dim) - 1))
