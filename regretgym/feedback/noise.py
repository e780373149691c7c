"""Gaussian noise on feedback."""

from regretgym.compiled import Ints, Vec, kernel
from regretgym.core import checks
from regretgym.core.random import Random
from regretgym.feedback.channels import Channel, Filter, Wiring


class _Noise(Filter):
    random: Random
    additive: float
    multiplicative: float
    offsets: Ints
    factors: Vec
    draws: Vec

    @kernel
    def apply(self, signal: Vec) -> None:
        if self.multiplicative:
            self.random.normal(self.factors)
            for slot in range(len(self.factors)):
                own = signal[self.offsets[slot] : self.offsets[slot + 1]]
                own *= 1 + self.multiplicative * self.factors[slot]
        if self.additive:
            self.random.normal(self.draws)
            signal += self.additive * self.draws


class Noise(Channel):
    """g = V (1 + multiplicative · z) + additive · ξ, with z per player and ξ per coordinate."""

    additive: float = 0.0
    multiplicative: float = 0.0

    def validate(self) -> None:
        for name in ("additive", "multiplicative"):
            self._set(**{name: checks.number(name, getattr(self, name), low=0)})

    def filter(self, wiring: Wiring) -> Filter:
        batch, offsets = wiring.batch, wiring.offsets
        return _Noise(
            batch.lanes,
            random=batch.random(wiring.purpose),
            additive=self.additive,
            multiplicative=self.multiplicative,
            offsets=offsets,
            factors=batch.zeros(len(offsets) - 1),
            draws=batch.zeros(offsets[-1]),
        )

    def bound(self, before: float, dim: int) -> float | None:
        return None if self.additive or self.multiplicative else before
