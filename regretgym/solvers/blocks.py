"""A sum of many terms as a sum of fewer, each of which adds up a block of neighbours."""

import itertools
import math
from typing import Any

import numpy as np

from regretgym.core.problem import Array
from regretgym.solvers.tangents import Terms


def block_edges(counts: Any, length: int) -> Any:
    """From 0, the ends of blocks of at most `length` terms. Every count is among them."""
    parts = (
        np.linspace(first, last, math.ceil((last - first) / length) + 1).round().astype(int)
        for first, last in itertools.pairwise([0, *counts])
    )
    return np.unique(np.concatenate([*parts]))


def in_blocks(terms: Terms, edges: Any) -> Terms:
    """Term i of the result is the sum of those from `edges[i]` up to `edges[i + 1]`."""

    def sums(which: Any, points: Array) -> tuple[Array, Array]:
        first, lengths = edges[which], edges[which + 1] - edges[which]
        values, slopes = np.zeros(len(which)), np.zeros(points.shape)
        for place in range(lengths.max(initial=0)):
            at = np.flatnonzero(lengths > place)
            value, slope = terms(first[at] + place, points[at])
            values[at] += value
            slopes[at] += slope
        return values, slopes

    return sums
