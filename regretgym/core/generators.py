"""NumPy's generators for many runs at once, since making one costs more than most draws."""

import copy
import functools
import math
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from regretgym.compiled import Ints2
from regretgym.compiled.routines import machine_code, routine
from regretgym.compiled.ziggurat import INSIDE, WIDTHS

_HIGH, _LOW = np.uint64(0x2360ED051FC65DA4), np.uint64(0x4385DF649FCCF645)  # PCG64's multiplier
_HALF, _MASK = np.uint64(32), np.uint64(2**32 - 1)


class Generators:
    """For each seed below 2¹²⁸, `default_rng(SeedSequence(seed, spawn_key=key))`.

    A draw gives what that of each generator would, along a new first axis.
    """

    def __init__(self, seeds: tuple[int, ...], key: tuple[int, int]) -> None:
        self.seeds, self.key, self._states = seeds, key, _states(seeds, key)
        self._used: Any = 0  # words of each stream, or None once the streams may differ in that

    def part(self, runs: slice) -> "Generators":
        part = copy.copy(self)
        part.seeds, part._states = self.seeds[runs], self._states[runs]
        return part

    def one(self, run: int) -> np.random.Generator:
        """That run's generator, before any draw."""
        seeded: Any = _Seeded(self.seeds[run], self.key, self._states[run])
        return np.random.Generator(np.random.PCG64(seeded))

    def random(self, shape: tuple[int, ...]) -> Any:
        return ((self._words(math.prod(shape)) >> 11) * 2.0**-53).reshape(-1, *shape)

    def integers(self, high: int, size: tuple[int, ...]) -> Any:
        """Below a power of two, as the first draw. Each takes half a word."""
        assert self._used == 0 and high.bit_count() == 1
        words, count = self._words((math.prod(size) + 1) // 2), math.prod(size)
        halves = np.stack([words & _MASK, words >> _HALF], axis=-1).reshape(len(words), -1)
        return (halves[:, :count] * high >> _HALF).view(np.int64).reshape(-1, *size)

    def standard_normal(self, shape: tuple[int, ...]) -> Any:
        """As the last draw. A run that leaves the ziggurat's usual case asks its generator."""
        used, words, self._used = self._used, self._words(math.prod(shape)).view(np.int64), None
        layers, sizes = words & 511, (words >> 9) & (2**52 - 1)
        values = sizes * WIDTHS[layers]
        for run in np.flatnonzero((sizes >= INSIDE[layers]).any(axis=1)).tolist():
            rng = self.one(run)
            rng.bit_generator.random_raw(used, output=False)
            rng.standard_normal(out=values[run])
        return values.reshape(-1, *shape)

    def _words(self, count: int) -> Any:
        words = np.empty((len(self.seeds), count), np.int64)
        first, self._used = self._used, self._used + count
        machine_code(_pcg64)(self._states.view(np.int64), first, words)
        return words.view(np.uint64)


def _pcg64(states: Ints2, first: int, words: Ints2) -> None:
    """Each stream's words from the `first` on. A state is its start, and half its increment."""
    for run in range(len(states)):
        state, one = states[run].view(np.uint64), np.uint64(1)
        increment = state[2] << one | state[3] >> np.uint64(63), state[3] << one | one
        high, low = _add((state[0], state[1]), increment)
        for i in range(-1 - first, words.shape[1]):
            high, low = _add((high * _LOW + low * _HIGH + _carry(low), low * _LOW), increment)
            if i >= 0:
                word, turn = high ^ low, high >> np.uint64(58)
                words[run, i] = word >> turn | word << ((np.uint64(64) - turn) & np.uint64(63))


@routine
def _add(a: Any, b: Any) -> Any:
    """Of two numbers of 128 bits, each as its high and low word."""
    low = a[1] + b[1]
    return a[0] + b[0] + np.uint64(low < a[1]), low


@routine
def _carry(word: Any) -> Any:
    """The high word of its product with `_LOW`."""
    high, low = word >> _HALF, word & _MASK
    upper, lower = _LOW >> _HALF, _LOW & _MASK
    middle = high * lower + (low * lower >> _HALF)
    return high * upper + (middle >> _HALF) + ((low * upper + (middle & _MASK)) >> _HALF)


class _Seeded(ISpawnableSeedSequence):
    """`SeedSequence(seed, spawn_key=key)`, with the state that PCG64 asks for worked out."""

    def __init__(self, seed: int, key: tuple[int, int], state: Any) -> None:
        self.seed, self.key, self.state = seed, key, state

    @functools.cached_property
    def sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=self.key)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == 4 and dtype is np.uint64:
            return self.state
        return self.sequence.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self.sequence.spawn(n_children)


@functools.lru_cache(maxsize=4)
def _pools(seeds: tuple[int, ...]) -> Any:
    return np.array([np.random.SeedSequence(seed).pool for seed in seeds])


def _hash(words: Any, start: int, factor: int, steps: range) -> Any:
    """SeedSequence's hash, whose constant is multiplied by `factor` at each step."""
    constants = [start * pow(factor, n, 2**32) % 2**32 for n in (*steps, steps.stop)]
    words = (words ^ np.array(constants[:-1], np.uint32)) * np.array(constants[1:], np.uint32)
    return words ^ words >> 16


def _states(seeds: tuple[int, ...], key: tuple[int, ...]) -> Any:
    """By seed, `SeedSequence(seed, spawn_key=key).generate_state(4, np.uint64)`."""
    pools = _pools(seeds)
    for i, word in enumerate(key):  # mixing the seed in took 16 steps
        hashed = _hash(word, 0x43B0D7E5, 0x931E8875, range(16 + 4 * i, 20 + 4 * i))
        pools = 0xCA01F9DD * pools - 0x4973F715 * hashed
        pools ^= pools >> 16
    words = _hash(np.tile(pools, 2), 0x8B51F9DD, 0x58F38DED, range(8)).astype(np.uint64)
    return np.ascontiguousarray(words[:, ::2] | words[:, 1::2] << 32)
