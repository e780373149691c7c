"""Projections, and least values of linear functions, over the last axis."""

import jax
import numpy as np


class Box:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def project(self, xp, x):
        return xp.minimum(xp.maximum(x, self.low), self.high)

    def lowest(self, g):
        return np.minimum(g * self.low, g * self.high).sum(-1)


class Ball:
    def __init__(self, radius=1.0):
        self.radius = radius

    def project(self, xp, x):
        norm = xp.sqrt(xp.einsum("...i,...i", x, x))[..., None]
        return x * (self.radius / xp.maximum(norm, self.radius))

    def lowest(self, g):
        return -self.radius * np.linalg.norm(g, axis=-1)


class Everywhere(Ball):
    def project(self, xp, x):
        return x


class Simplex:
    """With `slack`, the weights may also sum to less than `total`."""

    def __init__(self, total=1.0, slack=False):
        self.total, self.slack = total, slack

    def project(self, xp, x):
        if xp is np:  # sorting is NumPy's fastest way, and by far JAX's slowest
            sums = np.cumsum(np.sort(x, axis=-1)[..., ::-1], axis=-1)
            level = ((sums - self.total) / np.arange(1, x.shape[-1] + 1)).max(-1, keepdims=True)
        else:

            def improve(levels):
                above = x > levels[1]
                better = ((x * above).sum(-1, keepdims=True) - self.total) / above.sum(
                    -1, keepdims=True
                )
                return levels[1], xp.maximum(better, levels[1])

            first = x.max(-1, keepdims=True) - self.total
            level = jax.lax.while_loop(
                lambda at: (at[1] > at[0]).any(), improve, (first - 1, first)
            )[1]
        return xp.maximum(x - (xp.maximum(level, 0) if self.slack else level), 0)

    def lowest(self, g):
        least = g.min(-1, keepdims=True)
        return (self.total * (np.minimum(least, 0) if self.slack else least))[..., 0]
