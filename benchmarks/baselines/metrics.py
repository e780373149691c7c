"""Baselines that compute payoff, regret, linearised regret and the gap at checkpoints."""

import numpy as np
from numpy.polynomial import chebyshev

from benchmarks.baselines.arrays import put


class Linear:
    """Runs a `Scored` learner whose losses are linear. Its subclasses keep further `sums`."""

    def __init__(self, learner, checkpoints):
        self.learner, self.checkpoints, self.domain = learner, checkpoints, learner.domain
        self.layouts, self.draws = learner.layouts, learner.draws

    def start(self, xp):
        kept = np.zeros((len(self.checkpoints), 4, *xp.shape(self.learner.players)))
        return (self.learner.start(xp), self.sums(xp)), kept

    def advance(self, xp, length, state, first, drawn):
        """An inner loop plays the rounds between checkpoints, and tests nothing."""
        checkpoints = xp.asarray(self.checkpoints)

        def play(t, run):
            draws = {name: each[t - first] for name, each in drawn.items()}
            learner, x, g = self.learner.play(xp, run[0], t, draws)
            return (learner, self.add(xp, run[1], x)), x, g

        def until(end, now, run):
            return xp.loop(now, end, lambda t, run: play(t, run)[0], run)

        def to_checkpoint(i, carried):
            now, run, kept = carried
            end = checkpoints[i]
            run, x, g = play(end - 1, until(end - 1, now, run))
            return end, run, put(kept, i, self.metrics(xp, run, end, x, g))

        due = (checkpoints <= first).sum(), (checkpoints <= first + length).sum()
        now, run, kept = xp.loop(*due, to_checkpoint, (first, *state))
        return until(first + length, now, run), kept

    def metrics(self, xp, run, rounds, x, g):
        (_, pull, work, paid), sums = run
        linear = work - self.domain.lowest(xp, pull)
        regret = self.regret(xp, sums, rounds, pull, paid, linear)
        return xp.stack([-paid, regret, linear, self.gain(xp, x, g)])

    def outcome(self, xp, state):
        """By seed, checkpoint and player, but for the gap, which is summed over the players."""
        *metrics, gains = state[1].transpose(1, 2 + xp.s, 0, 2 + xp.p, 2 + xp.c)[..., 0]
        return *metrics, gains.sum(-1)

    def sums(self, xp):
        return ()

    def add(self, xp, sums, x):
        return sums

    def regret(self, xp, sums, rounds, pull, paid, linear):
        return linear

    def gain(self, xp, x, g):
        return xp.dot(x, g) - self.domain.lowest(xp, g)


class Cournot(Linear):
    """A fixed quantity q loses q (Σ (g - 2x) + rounds · q)."""

    def sums(self, xp):
        return self.learner.zeros(xp)

    def add(self, xp, made, x):
        return made + x

    def regret(self, xp, made, rounds, pull, paid, linear):
        slope = pull - 2 * made
        best = self.domain.project(xp, slope * (-0.5 / rounds))
        return paid - best * (slope + rounds * best)

    def gain(self, xp, x, g):
        step = x - self.domain.project(xp, x - g / 2)
        return step * (g - step)


class Kelly(Linear):
    """Against rival bids c, barrier included, a fixed bid u wins u G(u), where G = Σ 1/(c + u).

    G is kept at Chebyshev nodes in log(1 + u), which give it to about nine digits.
    """

    NODES = 12

    def __init__(self, learner, checkpoints, values):
        super().__init__(learner, checkpoints)
        self.values, self.span = values, np.log1p(values.max() / 4)  # no best bid is higher
        points = chebyshev.chebpts1(self.NODES)
        self.nodes = np.expm1(self.span * (points + 1) / 2).reshape(-1, 1, 1, 1)
        fit = np.linalg.inv(chebyshev.chebvander(points, self.NODES - 1))
        to_powers = [np.pad(chebyshev.cheb2poly(row), (0, len(row))) for row in np.eye(self.NODES)]
        self.fit = np.array([each[: self.NODES] for each in to_powers]).T @ fit

    def sums(self, xp):
        return np.stack([self.learner.zeros(xp)] * self.NODES)

    def add(self, xp, sums, x):
        return sums + 1 / (1 + xp.over_players(x) - x + self.nodes)

    def reply(self, xp, lure, rival):
        """max(s · lure - rival, 0), with the largest s ≤ 1 that the budget allows."""
        threshold, size = rival / lure, lure.shape[xp.c]
        each = zip(*(xp.split(v, size, xp.c) for v in (threshold, rival, lure)), strict=True)
        spent, lured = xp.common(self.domain.total), 0
        for own_threshold, own_rival, own_lure in each:
            bids = own_threshold <= threshold
            spent, lured = spent + xp.where(bids, own_rival, 0), lured + xp.where(bids, own_lure, 0)
        return xp.maximum(xp.minimum(-xp.largest(-spent / lured), 1) * lure - rival, 0)

    def regret(self, xp, sums, rounds, pull, paid, linear):
        """Newton's method: reply to the fixed rival bids that fit two derivatives of u G(u)."""
        series, values = xp.tensordot(self.fit, sums / rounds, 1), xp.common(self.values)

        def improve(carried):
            u = carried[0]
            z, dz = xp.log(1 + u) * (2 / self.span) - 1, (2 / self.span) / (1 + u)
            mean, first, half_second = series[-1], 0, 0
            for power in range(self.NODES - 2, -1, -1):  # Horner's rule, with two derivatives
                half_second, first = half_second * z + first, first * z + mean
                mean = mean * z + series[power]
            slope = mean + u * first * dz
            bend = 2 * first * dz + u * dz * (2 * half_second * dz - first / (1 + u))
            pot = -2 * slope / bend
            step = self.reply(xp, pot * xp.sqrt(values * slope), pot - u) - u
            earned = xp.total(u * (values * mean - 1) + step * (values * slope - 1))
            return u + step, earned, abs(step).max()

        start = xp.zeros_like(pull), xp.zeros_like(paid), 1.0
        return paid + rounds * xp.repeat_while(lambda each: each[2] > 1e-4, improve, start)[1]

    def gain(self, xp, x, g):
        values, rival = xp.common(self.values), 1 + xp.over_players(x) - x
        best = self.reply(xp, xp.sqrt(values * rival), rival)
        return xp.dot(best - x, values * rival / ((rival + best) * (rival + x)) - 1)
