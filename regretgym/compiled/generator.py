"""Random numbers inside kernels: NumPy's own, with a stream for each lane."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.np.random import distributions, generator_core

from regretgym.compiled.arrays import IntRow, Vec
from regretgym.compiled.debugging import DEBUG
from regretgym.compiled.jit import inline
from regretgym.compiled.methods import kernel
from regretgym.compiled.records import Record
from regretgym.compiled.sfc64 import Words, advance, load, step, step_back, store, unit
from regretgym.compiled.simd import WIDTH
from regretgym.compiled.windows import lane, window
from regretgym.compiled.ziggurat import candidate, candidates, second_look


def _distribution(ported: Any, name: str) -> Any:
    """Numba's port of a method of NumPy's `Generator`, or in debug mode that method itself."""

    def draw(words: Words, *parameters: float) -> float:
        source = np.random.SFC64(0)
        source.state = source.state | {"state": {"state": np.array(words[:, 0])}}
        value = getattr(np.random.Generator(source), name)(*parameters)
        words[:, 0] = source.state["state"]["state"]
        return np.float64(value)

    return draw if DEBUG else ported


next_double = _distribution(generator_core.next_double, "random")
random_chisquare = _distribution(distributions.random_chisquare, "chisquare")
random_standard_exponential = _distribution(
    distributions.random_standard_exponential, "standard_exponential"
)
random_standard_normal = _distribution(distributions.random_standard_normal, "standard_normal")
random_standard_t = _distribution(distributions.random_standard_t, "standard_t")


class Random(Record):
    """One stream per lane, which is fixed by its key, its purpose and the episode."""

    state: Words
    purpose: IntRow
    latest: Words  # a row of scratch

    @kernel
    def seed(self, keys: Words, episode: int) -> None:
        state = self.state
        for k in range(self.lanes):
            state[0, k] = keys[0, k]
            state[1, k] = keys[1, k] + np.uint64(self.purpose[k])
            state[2, k] = keys[2, k] + np.uint64(episode)
            state[3, k] = 1
        for _ in range(24):  # twice SFC64's own warm-up, as these seeds lie close together
            for k in range(self.lanes):
                advance(state, k)

    @kernel
    def uniform(self, out: Vec) -> None:
        """Fill `out` from [0, 1)."""
        state = self.state
        for i in range(len(out)):
            for k in range(self.lanes):
                out[i, k] = unit(advance(state, k))

    @kernel
    def normal(self, out: Vec) -> None:
        """Fill `out` with standard normal numbers."""
        state, whole = self.state, 0 if DEBUG else self.lanes - self.lanes % WIDTH
        for first in range(0, whole, 64):
            count = min(64, whole - first)
            _side_by_side(window(self, first, count), window(out, first, count))
        for k in range(whole, self.lanes):
            words = load(state, k)
            for i in range(len(out)):
                word, following = step(words)
                x, sure = candidate(word)
                if sure:
                    out[i, k], words = x, following
                else:
                    store(state, k, words)
                    out[i, k] = random_standard_normal(lane(state, k))
                    words = load(state, k)
            store(state, k, words)


@inline
def _side_by_side(self: Random, out: Vec) -> None:
    state, latest = self.state, self.latest[0]
    for i in range(len(out)):
        doubts = candidates(state, latest, out[i])
        while doubts:
            k, doubts = trailing_zeros(doubts), doubts & (doubts - 1)
            out[i, k], words, sure = second_look(latest[k], load(state, k))
            if sure:
                store(state, k, words)
            else:
                store(state, k, step_back(load(state, k), latest[k]))
                out[i, k] = random_standard_normal(lane(state, k))


@inline
def bits(random: Random, k: int) -> Words:
    """Lane k's bit generator, which a distribution takes as its first argument."""
    return lane(random.state, k)
