"""Projections, and least values of linear functions, over the coordinates."""

import numpy as np

from benchmarks.baselines.arrays import FEW


class Box:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def project(self, xp, x):
        return xp.clip(x, self.low, xp.common(self.high))

    def lowest(self, xp, g):
        return xp.total(g * xp.where(g > 0, self.low, xp.common(self.high)))


class Ball:
    def project(self, xp, x):
        return x * (1 / xp.sqrt(xp.maximum(xp.dot(x, x), 1)))

    def lowest(self, xp, g):
        return -xp.sqrt(xp.dot(g, g))


class Everywhere(Ball):
    def project(self, xp, x):
        return x


class Simplex:
    """With `slack`, the weights may also sum to less than `total`."""

    def __init__(self, total=1.0, slack=False):
        self.total, self.slack = total, slack

    def project(self, xp, x):
        total, size = xp.common(self.total), x.shape[xp.c]
        if xp.library is np and xp.c == 2:  # sorting along memory is NumPy's fastest way
            sums = np.cumsum(np.sort(x)[..., ::-1], axis=-1)
            level = xp.largest((sums - total) / np.arange(1, size + 1))
        elif xp.library is not np and size <= FEW:
            level = xp.largest((sum(_at_least(xp, x, True)) - total) / sum(_at_least(xp, x, False)))
        else:
            level = _michelot(xp, x, total)
        return xp.maximum(x - (xp.maximum(level, 0) if self.slack else level), 0)

    def lowest(self, xp, g):
        most = xp.largest(-g)
        return -xp.common(self.total) * (xp.maximum(most, 0) if self.slack else most)


def _at_least(xp, x, weighted):
    return (xp.where(y >= x, y if weighted else 1.0, 0.0) for y in xp.split(x, x.shape[xp.c], xp.c))


def _michelot(xp, x, total):
    """Raise a lower bound on the level until the same coordinates stay above it."""

    def improve(levels):
        above = 1.0 * (x > levels[1])
        return levels[1], xp.maximum((xp.dot(x, above) - total) / xp.total(above), levels[1])

    def rising(levels):
        return (levels[1] > levels[0]).any()

    first = xp.maximum(xp.largest(x) - total, (xp.total(x) - total) / x.shape[xp.c])
    return xp.repeat_while(rising, improve, (first - 1, first))[1]
