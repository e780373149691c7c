"""Batches of runs. Each lane has its own streams, so its draws depend on its seed alone."""

import copy
import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.compiled import Random, shared, zeros


@functools.lru_cache(maxsize=4096)
def _key(seed: int) -> NDArray[Any]:
    return np.random.SeedSequence(seed).generate_state(3, np.uint64)


class Batch:
    """The runs that share an engine. Run k of an episode is fixed by `seeds[k]` and `episode`."""

    def __init__(self, seeds: Sequence[int], episode: int = 0) -> None:
        self.seeds, self.episode, self.lanes = tuple(seeds), episode, len(seeds)
        self.keys = np.ascontiguousarray(np.array([_key(seed) for seed in seeds]).T)
        self.arrays: dict[str, Any] = {}
        self.aliases: Any = None
        """Where like seats lie side by side: all seats' names, the first seat, and each lane's.
        A purpose that names the first seat then stands, in each lane, for that lane's own."""

    def part(self, lanes: Any) -> "Batch":
        """The runs in these lanes."""
        batch = copy.copy(self)
        batch.seeds = tuple(np.array(self.seeds, object)[lanes].tolist())
        batch.lanes, batch.keys = len(lanes), self.keys.take(lanes, axis=1)
        if self.aliases:
            batch.aliases = *self.aliases[:2], self.aliases[2][lanes]
        return batch

    def renamed(self, purpose: str, other: str) -> "Batch":
        """The same runs, in which one purpose stands for another."""
        batch = copy.copy(self)
        batch.aliases = (purpose, other), 0, np.ones(self.lanes, np.int64)
        return batch

    def array(self, name: str, rows: int) -> NDArray[np.float64]:
        """A lane array that all the parts of a session get when they ask for it by this name."""
        if name not in self.arrays:
            self.arrays[name] = self.zeros(rows)
        return self.arrays[name]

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
        words = self.zeros(5, dtype=np.uint64)
        random = Random(self.lanes, state=words[:4], latest=words[4:], purpose=self._codes(purpose))
        random.seed(self.keys, self.episode)
        return random

    def generators(self, purpose: str) -> list[np.random.Generator]:
        """A NumPy generator per lane, for draws that are made in Python."""
        return [
            np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(code, self.episode)))
            for seed, code in zip(self.seeds, self._codes(purpose).tolist(), strict=True)
        ]

    def _codes(self, purpose: str) -> NDArray[np.int64]:
        if not self.aliases:
            return shared(np.full(self.lanes, zlib.crc32(purpose.encode())), np.int64)
        names, first, seats = self.aliases
        own = (purpose.replace(names[first], names[seat]) for seat in seats.tolist())
        return shared([zlib.crc32(each.encode()) for each in own], np.int64)
