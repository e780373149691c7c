"""Learners with additive noise, and the sums for payoff and regret.

All players lie in one array: (seeds, players, coordinates).
"""

import numpy as np

from benchmarks.baselines.loops import put


def dot(xp, a, b):
    return (a * b)[..., 0] if a.shape[-1] == 1 else xp.einsum("...i,...i", a, b)


class Scored:
    """`field(xp, x, t)` returns each player's loss and gradient."""

    def __init__(self, seeds, start, domain, field, noise):
        self.shape, self.first, self.domain = (seeds, *start.shape), start, domain
        self.field, self.noise = field, noise
        self.draws = {"normal": self.shape} if noise else {}

    def start(self, xp):
        return (
            self.memory(xp),
            xp.zeros(self.shape),
            xp.zeros(self.shape[:2]),
            xp.zeros(self.shape[:2]),
        )

    def step(self, xp, state, t, draws):
        memory, pull, work, paid = state
        x = self.act(xp, *memory)
        loss, true = self.field(xp, x, t)
        g = true + self.noise * draws["normal"] if self.noise else true
        pull += true
        work += dot(xp, true, x)
        paid += loss
        return self.learn(xp, x, g, t, draws, *memory), pull, work, paid

    def outcome(self, state):
        """The first player's payoff and linearised regret, per seed."""
        _, pull, work, paid = state
        return -paid[:, 0], (work - self.domain.lowest(pull))[:, 0]


class OptDA(Scored):
    """With the adaptive rate at scale = tau = 1."""

    def memory(self, xp):
        return xp.zeros(self.shape), xp.zeros(self.shape), xp.ones(self.shape[:2])

    def act(self, xp, total, last, variation):
        rate, project = (1 / xp.sqrt(variation))[..., None], self.domain.project
        return project(xp, project(xp, self.first - rate * total) - rate * last)

    def learn(self, xp, x, g, t, draws, total, last, variation):
        total += g
        variation += self.square(xp, g - last)
        return total, g, variation

    def square(self, xp, change):
        return dot(xp, change, change)


class EntropicOptDA(OptDA):
    def act(self, xp, total, last, variation):
        y = (total + last) * (-1 / xp.sqrt(variation))[..., None]
        x = self.first * xp.exp(y - y.max(-1, keepdims=True))
        return x / x.sum(-1, keepdims=True)

    def square(self, xp, change):
        return abs(change).max(-1) ** 2


class OGPlus(Scored):
    """With γ = 0.1 and η = 0.02."""

    def memory(self, xp):
        return xp.zeros(self.shape) + self.first, xp.zeros(self.shape)

    def act(self, xp, base, last):
        return self.domain.project(xp, base - 0.1 * last)

    def learn(self, xp, x, g, t, draws, base, last):
        return self.domain.project(xp, base - 0.02 * g), g


class RegretMatchingPlus(Scored):
    def memory(self, xp):
        return (xp.zeros(self.shape),)

    def act(self, xp, regrets):
        mass = regrets.sum(-1, keepdims=True)
        return xp.where(mass > 0, regrets / xp.maximum(mass, 1e-300), self.first)

    def learn(self, xp, x, g, t, draws, regrets):
        return (xp.maximum(regrets + dot(xp, g, x)[..., None] - g, 0),)


class LateDA(Scored):
    """Dual averaging at the rate 0.02. Each gradient is late by up to `longest` rounds."""

    longest, random = 10, False

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.random = self.random and bool(self.noise)
        if self.random:
            self.draws["delay"] = self.shape[:2]

    def memory(self, xp):
        return xp.zeros(self.shape), xp.zeros((self.longest + 1, *self.shape))

    def act(self, xp, total, ring):
        return self.domain.project(xp, self.first - 0.02 * total)

    def learn(self, xp, x, g, t, draws, total, ring):
        size = self.longest + 1
        if self.random:
            due = (t + (draws["delay"] * size).astype(int)) % size
            at = due, np.arange(self.shape[0])[:, None], np.arange(self.shape[1])
            ring = put(ring, at, ring[at] + g)
        else:
            ring = put(ring, (t + self.longest) % size, g)
        return total + ring[t % size], put(ring, t % size, 0)


class RandomlyLateDA(LateDA):
    random = True
