"""NumPy or JAX, on arrays of seeds, players and coordinates in any order of those axes."""

import functools

import jax
import numpy as np

FEW = 10  # JAX reduces an axis up to this long faster slice by slice, as that fuses


def put(array, index, value):
    """Assign in place where the library allows it."""
    if isinstance(array, np.ndarray):
        array[index] = value
        return array
    return array.at[index].set(value)


class Arrays:
    """Stands in for `library`. The `layout` "spc" has the seeds first, and "pcs" has them last.

    Every result keeps all three axes.
    """

    def __init__(self, library, layout, seeds):
        self.library, self.layout, self.seeds = library, layout, seeds
        self.s, self.p, self.c = map(layout.index, "spc")

    def __getattr__(self, name):
        setattr(self, name, found := getattr(self.library, name))
        return found

    def shape(self, players, coordinates=1, seeds=None):
        sizes = {"s": seeds or self.seeds, "p": players, "c": coordinates}
        return tuple(sizes[axis] for axis in self.layout)

    def common(self, values):
        """What all seeds share, given by (players, coordinates) or by coordinates."""
        if np.ndim(values) == 0:
            return values
        values = values.reshape(1, -1, values.shape[-1])
        return values.transpose(["spc".index(axis) for axis in self.layout])

    def seeds_first(self, x):
        return x.transpose(self.s, self.p, self.c)

    def part(self, x, index, axis):
        return x[(slice(None),) * axis + (slice(index, index + 1),)]

    def player(self, x, index):
        return self.part(x, index, self.p)

    def join(self, players):
        return self.concatenate(players, self.p)

    def loop(self, first, last, body, state):
        if self.library is not np:
            return jax.lax.fori_loop(first, last, body, state)
        for i in range(first, last):
            state = body(i, state)
        return state

    def repeat_while(self, test, body, state):
        if self.library is not np:
            return jax.lax.while_loop(test, body, state)
        while test(state):
            state = body(state)
        return state

    def maximum(self, a, b):
        """JAX's own takes longer, as it looks for NaNs."""
        return np.maximum(a, b) if self.library is np else self.where(a > b, a, b)

    def clip(self, x, low, high):
        x = self.maximum(x, low)
        return np.minimum(x, high) if self.library is np else self.where(x < high, x, high)

    def reduce(self, name, x, axis):
        if x.shape[axis] == 1:
            return x
        if self.library is not np and x.shape[axis] <= FEW:
            return functools.reduce(getattr(self, name), self.split(x, x.shape[axis], axis))
        return getattr(self.library, name).reduce(x, axis, keepdims=True)

    def over_players(self, x):
        return self.reduce("add", x, self.p)

    def total(self, x):
        return self.reduce("add", x, self.c)

    def largest(self, x):
        return self.reduce("maximum", x, self.c)

    def dot(self, a, b):
        if self.library is not np or a.shape[self.c] == 1:
            return self.total(a * b)
        kept = np.einsum(f"{self.layout},{self.layout}->{self.layout.replace('c', '')}", a, b)
        return kept[(slice(None),) * self.c + (None,)]

    def times(self, x, matrix):
        """x @ matrix, for a square one over a player's coordinates or over all players'."""
        if self.c == 2:
            return (x.reshape(-1, len(matrix)) @ matrix).reshape(x.shape)
        return (matrix.T @ x.reshape(-1, len(matrix), self.seeds)).reshape(x.shape)

    def both_ways(self, x, matrix):
        """A x₁ and Aᵀ x₀. One seed is bound by memory, so XLA is kept from storing Aᵀ as well."""
        if self.library is not np and self.seeds == 1:
            matrix = jax.lax.optimization_barrier(self.asarray(matrix))
        return self.times(self.player(x, 1), matrix.T), self.times(self.player(x, 0), matrix)
