"""Norms, and sums of their squares, that neither overflow nor underflow.

A plain sum of squares is infinite for entries beyond 1e154, and zero for those below 1e-162.
Either way a rate that divides by it would stop the learner, and the run would look finite.
"""

from typing import Any

from regretgym.compiled import (
    Fixed,
    Flag,
    Record,
    Row,
    Vec,
    anywhere,
    inline,
    kernel,
    largest,
    maximum,
    seldom,
    smallest,
    sqrt,
    total,
    where,
)

ROUNDING = 1e-14  # numbers that differ by less than this share of their size are equal
TINY = 1e-300  # the smallest unit, and the smallest sum that has started
_LARGE = 1e200  # a term beyond this, in the unit of its sum, becomes the unit


@inline
def _extreme(norm: Row) -> Any:
    return (norm < 1e-150) | (norm > 1e150)


@inline
def length(x: Any, out: Row) -> None:
    """out = ‖x‖, in the ℓ2 norm."""
    out[:] = sqrt(total(x**2))
    if anywhere(_extreme(out)):
        unit = maximum(largest(abs(x)), TINY)
        out[:] = where(_extreme(out), unit * sqrt(total((x / unit) ** 2)), out)


@inline
def hypot(a: Any, b: Any) -> Any:
    """√(a² + b²)."""
    unit = maximum(maximum(abs(a), abs(b)), TINY)
    return unit * sqrt((a * (1 / unit)) ** 2 + (b * (1 / unit)) ** 2)


class Norm(Record):
    """How a learner measures gradients."""

    euclidean: Flag  # ℓ2, or else ℓ∞
    centred: Flag  # whether it leaves out what all coordinates share, which a simplex cannot feel
    size: Fixed  # of a gradient
    floor: float  # a centred norm up to this is the rounding error of a zero
    value: Row
    common: Row  # what the coordinates share

    @kernel
    def measure(self, g: Vec) -> None:
        """value = ‖g‖."""
        if self.euclidean and self.centred:
            self.common[:] = total(g) * (1 / self.size)
            length(g - self.common, self.value)
        elif self.euclidean:
            length(g, self.value)
        elif self.centred:
            self.common[:] = largest(g)
            self.value[:] = (self.common - smallest(g)) / 2
        else:
            self.value[:] = largest(abs(g))
        if self.centred:
            self.value *= self.value > maximum(ROUNDING * abs(self.common), self.floor)


@inline
def measure(self: Norm, g: Vec) -> Row:
    """‖g‖, which `value` holds until the next call."""
    if self.euclidean and not self.centred:  # the usual case, where a call would cost a fifth more
        self.value[:] = sqrt(total(g**2))
        if not anywhere(_extreme(self.value)):
            return self.value
    self.measure(g)
    return self.value


class Squares(Record):
    """A sum of squared norms, held as `sum` / `shrink`²."""

    norm: Norm
    shrink: Row
    sum: Row
    term: Row
    factor: Row

    @seldom
    @kernel
    def start(self, g: Vec) -> None:
        """Where the sum is still 0, make it ‖g‖²."""
        self.factor[:] = 1 / maximum(largest(abs(g)), TINY)
        self.shrink[:] = where(self.sum == 0, self.factor, self.shrink)
        self.sum[:] = where(self.sum == 0, (measure(self.norm, g) * self.factor) ** 2, self.sum)

    @seldom
    @kernel
    def rescale(self) -> None:
        """Where the new term is too large, take `factor` as the unit."""
        self.factor[:] = where(self.term <= _LARGE, self.shrink, 1 / self.factor)
        smaller = maximum(self.sum * (self.factor / self.shrink) ** 2, TINY)
        self.sum[:] = where(self.sum == 0, 0, smaller)
        self.shrink[:] = self.factor


def squares(norm: Norm, initial: float = TINY) -> Squares:
    """A sum that starts at `initial`. One of exactly 0 waits for `Squares.start`."""
    sums = Squares(norm.lanes, norm=norm)
    sums.sum[:], sums.shrink[:] = initial, 1 if initial > TINY else 1 / TINY
    return sums


@inline
def _square(self: Squares, g: Any) -> None:
    """term = ‖g‖², for a g that is already in the unit of the sum."""
    norm = self.norm
    if norm.euclidean and norm.centred:
        self.term[:] = total((g - total(g) / norm.size) ** 2)
    elif norm.euclidean:
        self.term[:] = total(g**2)
    elif norm.centred:
        self.term[:] = ((largest(g) - smallest(g)) / 2) ** 2
    else:
        self.term[:] = largest(abs(g)) ** 2


@inline
def add_square(self: Squares, g: Any) -> None:
    """Add ‖g‖² to a sum that has started."""
    for rescaled in range(2):
        _square(self, g * self.shrink)
        if rescaled or not anywhere((self.term <= _LARGE) == 0):
            break
        self.factor[:] = largest(abs(g))
        self.rescale()
    self.sum += where(self.sum == 0, 0, self.term)


@inline
def add_product(self: Squares, a: Any, b: Any) -> None:
    """Add a · b, where 0 ≤ a ≤ b."""
    self.term[:] = (a * self.shrink) * (b * self.shrink)
    if anywhere((self.term <= _LARGE) == 0):
        self.factor[:] = b
        self.rescale()
        self.term[:] = (a * self.shrink) * (b * self.shrink)
    self.sum += self.term


@inline
def root(self: Squares) -> Any:
    """√Σ."""
    return sqrt(self.sum) / self.shrink


@inline
def relative(self: Squares, unit: Any) -> Any:
    """Σ / unit²."""
    return self.sum / (self.shrink * unit) ** 2


@inline
def over_root(scale: Row, self: Squares) -> Any:
    """scale / √Σ, or 0 while the sum is 0."""
    return where(self.sum == 0, 0, scale / sqrt(self.sum) * self.shrink)
