"""Best replies and best fixed bids in the Kelly auction, exact to rounding.

Against the rival bids c (the barrier included), a bid u wins the share u/(c + u). So a fixed
bid's winnings over all rounds are u G(u), where G(u) = Σ_t 1/(c_t + u). No finite statistic
determines G, but it is analytic in a strip of half-width π around the axis of log(barrier + u).
Its values at a few dozen Chebyshev nodes therefore give it to rounding, for any horizon.
"""

import functools
import math

import numpy as np
from numpy.polynomial import chebyshev

from regretgym.compiled import (
    Col,
    LinearMap,
    Record,
    Row,
    Stack,
    Vec,
    anywhere,
    column,
    inline,
    kernel,
    largest,
    linear_map,
    log,
    maximum,
    minimum,
    seldom,
    shared,
    sqrt,
    total,
    where,
)
from regretgym.core import checks
from regretgym.core.random import Batch
from regretgym.games.base import GameOracle

_HELD = 8  # rounds that are added to the sums at once
_NOTHING = 1e70  # a rival bid that adds nothing to them
_SETTLE_EVERY = 512  # rounds


@inline
def _four(a: Vec, b: Vec, c: Vec, d: Vec) -> Vec:
    """1/a + 1/b + 1/c + 1/d, with one division."""
    return ((a + b) * (c * d) + (c + d) * (a * b)) / ((a * b) * (c * d))


class Memory(Record):
    """G for each bidder and resource, one to a row. Bids are in units of the barrier."""

    nodes: Col  # the first is 0
    span: float  # log(1 + the last)
    fit: LinearMap  # from values at the nodes to the series of a function and two derivatives
    count: int
    held: Stack  # [row, round, lane]: rival bids that the sums do not have yet
    recent: Stack  # [row, node, lane]: G is `settled + recent`
    settled: Stack
    values: Vec  # scratch from here on
    basis: Vec

    @kernel
    def add_held(self, row: int, out: Vec) -> None:
        c, u = self.held[row], self.nodes[: len(out)]
        out += _four(u + c[0], u + c[1], u + c[2], u + c[3]) + _four(
            u + c[4], u + c[5], u + c[6], u + c[7]
        )

    @kernel
    def advance(self) -> None:
        """Count the round that was just written to `held`."""
        self.count += 1
        if self.count % _HELD == 0:
            for row in range(len(self.held)):
                recent, settled = self.recent[row], self.settled[row]
                self.add_held(row, recent)
                if self.count % _SETTLE_EVERY == 0:  # keeps what rounding drops
                    self.values[:] = settled + recent
                    recent -= self.values - settled
                    settled[:] = self.values

    @kernel
    def read(self, row: int, out: Vec) -> None:
        """G at the first nodes."""
        self.held[row][self.count % _HELD :] = _NOTHING
        out[:] = self.recent[row][: len(out)]
        self.add_held(row, out)
        out += self.settled[row][: len(out)]

    @kernel
    def expand(self, row: int, typical: Row, series: Vec) -> None:
        """The series of K(u) = G(u) (typical + u)/count, which is 1 if rivals never change."""
        self.read(row, self.values)
        self.values *= (typical + self.nodes) * (1 / self.count)
        self.fit.apply(series, self.values)

    @kernel
    def interpolate(self, series: Vec, u: Row, out: Vec) -> None:
        """K and its first two derivatives at u."""
        basis, size = self.basis, len(self.basis)
        basis[0] = 1
        basis[1] = log(1 + u) * (2 / self.span) - 1
        for m in range(2, size):
            basis[m] = 2 * basis[1] * basis[m - 1] - basis[m - 2]
        for order in range(3):
            out[order] = total(series[order * size : (order + 1) * size] * basis)
        out[2] = (out[2] - out[1]) / (1 + u) ** 2
        out[1] /= 1 + u


@functools.lru_cache(maxsize=16)
def _interpolation(span: float, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes, and the map from values there to a series and those of two derivatives."""
    points = chebyshev.chebpts2(size)
    fit = np.linalg.inv(chebyshev.chebvander(points, size - 1))
    orders = [np.pad(chebyshev.chebder(fit, n, 2 / span), ((0, n), (0, 0))) for n in range(3)]
    return shared(np.expm1(span * (points + 1) / 2)), shared(np.vstack(orders))


def memory(rows: int, reach: float, batch: Batch) -> Memory:
    """An empty memory that serves bids of up to `reach` barriers."""
    span = math.log1p(max(reach, 1.0))
    size = 1 + math.ceil(37 / math.asinh(2 * math.pi / span))  # the error falls to e^-37
    checks.fits_in_memory("the auction's sums", rows, size, batch.lanes, remedy="Use fewer seeds.")
    nodes, fit = _interpolation(span, size)
    return Memory(
        batch.lanes,
        nodes=column(nodes),
        span=span,
        fit=linear_map([fit], batch.lanes),
        held=batch.zeros(rows, _HELD),
        recent=batch.zeros(rows, size),
        settled=batch.zeros(rows, size),
        values=batch.zeros(size),
        basis=batch.zeros(size),
    )


class BestBids(GameOracle):
    """All of an auction's oracle but its rules."""

    gains: Vec  # per bidder
    budgets: Col
    quantities: Vec  # per resource
    barriers: Col
    scale: float
    memory: Memory
    bids: Vec  # per resource: their total. The rest is scratch
    price: Vec
    rival: Vec
    lure: Vec
    reply: Vec
    typical: Vec
    series: Stack
    shape: Vec
    level: Row
    better: Row
    moving: Row

    @kernel
    def collect(self, x: Vec) -> None:
        size = len(self.bids)
        self.bids[:] = 0
        for first in range(0, len(x), size):
            self.bids += x[first : first + size]

    @kernel
    def remember(self, x: Vec, statistics: Vec, history: Vec) -> None:
        held, now, size = self.memory.held, self.memory.count % _HELD, len(self.bids)
        for k in range(size):
            bids, unit = self.bids[k], 1 / self.barriers[k, 0]
            for row in range(k, len(x), size):
                held[row, now] = 1 + (bids - x[row]) * unit
        self.memory.advance()

    @kernel
    def spend(self, bidder: int) -> None:
        """reply = max(s · lure - rival, 0), with the largest s ≤ 1 that the budget allows.

        That is the best reply to fixed rival bids, if lure = √(gain · quantity · rival).
        """
        level, better, lure, rival = self.level, self.better, self.lure, self.rival
        level[:] = math.inf
        better[:] = 1
        while anywhere(better < level):
            level[:] = minimum(level, better)
            bidding = level * lure > rival
            better[:] = (self.budgets[bidder, 0] + total(where(bidding, rival, 0))) / total(
                where(bidding, lure, 0)
            )
        self.reply[:] = maximum(level * lure - rival, 0)

    @kernel
    def reply_each(self, x: Stack, gains: Stack, replies: Stack) -> None:
        size, rival, best = len(self.bids), self.rival, self.reply
        for n in range(len(x)):
            self.collect(x[n])
            for i in range(len(self.gains)):
                own, value = x[n][i * size : (i + 1) * size], self.gains[i] * self.quantities
                rival[:] = self.barriers + (self.bids - own)
                self.lure[:] = sqrt(value * rival)
                self.spend(i)
                replies[n][i * size : (i + 1) * size] = best
                mean_slope = value * rival / ((rival + best) * (rival + own)) - 1
                gains[n, i] = self.scale * total((best - own) * mean_slope)

    @seldom
    @kernel
    def summarize(self) -> None:
        """The statistics are each bidder's best fixed bids, and then what each would have won."""
        stage, size = self.stage, len(self.bids)
        out, rows = stage.statistics, len(stage.action)
        stage.settled[len(stage.settled) - len(out) :] = 0
        out[:] = 0
        for i in range(len(self.gains) if self.memory.count else 0):
            self.look_back(i, out[i * size : (i + 1) * size], out[rows + i])

    @kernel
    def look_back(self, bidder: int, best: Vec, earned: Row) -> None:
        """Newton's method: reply to the fixed rival bids that fit the true winnings' first two
        derivatives at the current bids, and repeat. It converges from any start, since the
        marginal winnings to the power -1/2 are concave in the bid.
        """
        memory, typical, moving, size = self.memory, self.typical, self.moving, len(best)
        value = self.gains[bidder] * self.quantities / self.barriers
        for k in range(size):
            memory.read(bidder * size + k, typical[k : k + 1])
        typical[:] = memory.count / typical  # the rival bids' harmonic mean
        moving[:] = largest(value > typical)  # whether a first small bid would pay
        if not anywhere(moving):
            return
        self.rival[:] = typical * self.barriers
        self.lure[:] = sqrt(value * typical) * self.barriers
        self.spend(bidder)
        best[:] = where(moving, self.reply, 0)
        for k in range(size):
            if anywhere(self.gains[bidder] * self.quantities[k] / self.barriers[k, 0] > typical[k]):
                memory.expand(bidder * size + k, typical[k], self.series[k])
        for _ in range(100):
            self.price[:] = 0
            self.better[:] = 0
            for k in range(size):
                self.refit(bidder, k, best[k])
            earned[:] = where(moving, self.better, earned)
            self.spend(bidder)
            step = self.reply - best
            earned[:] = where(
                moving, self.scale * memory.count * (earned + total(step * self.price)), earned
            )
            self.level[:] = largest(abs(step) / (self.rival + best))
            best[:] = where(moving, self.reply, best)
            moving[:] = where(self.level > 1e-8, moving, 0)  # the error is its square
            if not anywhere(moving):
                return
        raise ArithmeticError("a best fixed bid could not be certified")

    @kernel
    def refit(self, bidder: int, k: int, bid: Row) -> None:
        """Set `lure` and `rival` for one resource. Add the bid's mean payoff to `better`, and
        put its derivative in `price`.
        """
        barrier, typical, shape, u = self.barriers[k, 0], self.typical[k], self.shape, self.level
        value = self.gains[bidder] * self.quantities[k] / barrier
        if not anywhere(value > typical):
            self.lure[k] = 0
            return
        u[:] = bid / barrier
        self.memory.interpolate(self.series[k], u, shape)
        # The mean share won is K(u) u/(typical + u).
        inverse = 1 / (typical + u)
        share, slope = u * inverse, typical * inverse**2
        self.better += where(value > typical, value * barrier * shape[0] * share - bid, 0)
        shape[2] = (shape[0] * inverse - shape[1]) * slope - shape[2] * share / 2
        shape[1] = shape[0] * slope + shape[1] * share
        pot = barrier / maximum(shape[2] / shape[1], shape[1])  # the floor holds without rounding
        self.rival[k] = where(value > typical, pot - bid, barrier)
        self.lure[k] = where(value > typical, pot * sqrt(value * shape[1]), 0)
        self.price[k] = where(value > typical, value * shape[1] - 1, 0)
