"""Random streams, one per lane, so that a run's draws depend on its own seed alone.

The generator is NumPy's SFC64 with its four words of state kept in a lane array, because a
`Generator` per lane and purpose would cost more to build than a short run costs to play.
Distributions are Numba's ports of NumPy's: pass them `bits(random, lane)`.
"""

import copy
import functools
import zlib
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numba import types, uint64
from numba.extending import overload
from numba.np.random._constants import ki_double, wi_double
from numba.np.random.distributions import random_standard_normal
from numba.np.random.generator_core import next_double, next_uint64
from numpy.typing import NDArray

from regretgym.compiled import Record, Vec, inline, kernel, lane, zeros
from regretgym.compiled.arrays import LaneArray

_WORDS = LaneArray(types.uint64, 2)
Words = Annotated[NDArray[np.uint64], _WORDS]

# NumPy's ziggurat, with the sign folded into the layer so that the common case has no branch.
_WIDTHS = np.concatenate([wi_double, -wi_double])
_INSIDE = np.concatenate([ki_double, ki_double]).astype(np.int64)


@inline
def _load(state: Words, k: int) -> Any:
    return state[0, k], state[1, k], state[2, k], state[3, k]


@inline
def _store(state: Words, k: int, words: Any) -> None:
    state[0, k], state[1, k], state[2, k], state[3, k] = words


@inline
def _step(words: Any) -> Any:
    """SFC64: 64 random bits, and the next state."""
    a, b, c, counter = words
    result = a + b + counter
    turned = (c << uint64(24)) | (c >> uint64(40))
    return result, (
        b ^ (b >> uint64(11)),
        c + (c << uint64(3)),
        turned + result,
        counter + uint64(1),
    )


@inline
def _advance(state: Words, k: int) -> Any:
    result, words = _step(_load(state, k))
    _store(state, k, words)
    return result


@inline
def _unit(word: Any) -> float:
    return np.int64(word >> uint64(11)) * 2.0**-53


@overload(next_uint64, jit_options={"forceinline": True})
def _next_uint64(bitgen):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return (lambda bitgen: _advance(bitgen, 0)) if bitgen == _WORDS else None


@overload(next_double, jit_options={"forceinline": True})
def _next_double(bitgen):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return (lambda bitgen: _unit(_advance(bitgen, 0))) if bitgen == _WORDS else None


class Random(Record):
    """One stream per lane, for one purpose."""

    state: Words
    purpose: int

    @kernel
    def seed(self, keys: Words, episode: int) -> None:
        state = self.state
        for k in range(self.lanes):
            state[0, k] = keys[0, k]
            state[1, k] = keys[1, k] + uint64(self.purpose)
            state[2, k] = keys[2, k] + uint64(episode)
            state[3, k] = 1
        for _ in range(24):  # twice SFC64's own warm-up, as these seeds lie close together
            for k in range(self.lanes):
                _advance(state, k)

    @kernel
    def uniform(self, out: Vec) -> None:
        """Fill `out` from [0, 1)."""
        state = self.state
        for i in range(len(out)):
            for k in range(self.lanes):
                out[i, k] = _unit(_advance(state, k))

    @kernel
    def normal(self, out: Vec) -> None:
        """Fill `out` with standard normal numbers."""
        state = self.state
        for k in range(self.lanes):
            words = _load(state, k)
            for i in range(len(out)):
                word, following = _step(words)
                layer, size = word & uint64(511), np.int64((word >> uint64(9)) & uint64(2**52 - 1))
                if size < _INSIDE[layer]:
                    out[i, k], words = size * _WIDTHS[layer], following
                else:
                    _store(state, k, words)
                    out[i, k] = random_standard_normal(lane(state, k))
                    words = _load(state, k)
            _store(state, k, words)


@inline
def bits(random: Random, k: int) -> Words:
    """Lane k's bit generator, for the functions of `numba.np.random.distributions`."""
    return lane(random.state, k)


@functools.lru_cache(maxsize=4096)
def _key(seed: int) -> NDArray[Any]:
    return np.random.SeedSequence(seed).generate_state(3, np.uint64)


class Batch:
    """The runs that share an engine. Run k of an episode is fixed by `seeds[k]` and `episode`."""

    def __init__(self, seeds: Sequence[int], episode: int = 0) -> None:
        self.seeds, self.episode, self.lanes = tuple(seeds), episode, len(seeds)
        self.keys = np.ascontiguousarray(np.array([_key(seed) for seed in seeds]).T)

    def following(self) -> "Batch":
        """The same runs' next episode."""
        batch = copy.copy(self)
        batch.episode += 1
        return batch

    def zeros(self, *shape: int, dtype: Any = np.float64) -> NDArray[Any]:
        """A lane array with these leading axes."""
        return zeros(*shape, self.lanes, dtype=dtype)

    def each(self, values: Any) -> NDArray[np.float64]:
        """A lane array that starts with the same values in every lane."""
        values = np.asarray(values)
        array = self.zeros(*values.shape)
        array[...] = values[..., None]
        return array

    def random(self, purpose: str) -> Random:
        """Streams for a kernel. Different purposes give independent streams."""
        random = Random(self.lanes, state=self.zeros(4, dtype=np.uint64), purpose=_code(purpose))
        random.seed(self.keys, self.episode)
        return random

    def generators(self, purpose: str) -> list[np.random.Generator]:
        """A NumPy generator per lane, for draws that are made in Python."""
        key = (_code(purpose), self.episode)
        return [np.random.default_rng(np.random.SeedSequence(s, spawn_key=key)) for s in self.seeds]


def _code(purpose: str) -> int:
    return zlib.crc32(purpose.encode())
