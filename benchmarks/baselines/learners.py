"""Learners with additive noise, and the sums for payoff and regret. All players share an array."""

import numpy as np

from benchmarks.baselines.arrays import put


class Scored:
    """`field(xp, x, t)` returns each player's loss and gradient."""

    def __init__(self, start, domain, field, noise):
        self.first, self.domain, self.field, self.noise = start, domain, field, noise
        self.players, self.dim = start.shape
        self.layouts = ["spc", "pcs"]

    def zeros(self, xp, dim=None):
        return xp.zeros(xp.shape(self.players, dim or self.dim))

    def draws(self, xp):
        return {"normal": xp.shape(self.players, self.dim)} if self.noise else {}

    def start(self, xp):
        return self.memory(xp), self.zeros(xp), self.zeros(xp, 1), self.zeros(xp, 1)

    def step(self, xp, state, t, draws):
        return self.play(xp, state, t, draws)[0]

    def play(self, xp, state, t, draws):
        """The next state, and the round's actions and true gradients."""
        memory, pull, work, paid = state
        x = self.act(xp, xp.common(self.first), *memory)
        loss, true = self.field(xp, x, t)
        g = true + self.noise * draws["normal"] if self.noise else true
        pull += true
        work += xp.dot(true, x)
        paid += loss
        return (self.learn(xp, x, g, t, draws, *memory), pull, work, paid), x, true

    def outcome(self, xp, state):
        """Payoff and linearised regret, by seed and player."""
        _, pull, work, paid = state
        regret = work - self.domain.lowest(xp, pull)
        return -xp.seeds_first(paid)[..., 0], xp.seeds_first(regret)[..., 0]


class OptDA(Scored):
    """With the adaptive rate at scale = tau = 1."""

    def memory(self, xp):
        return self.zeros(xp), self.zeros(xp), self.zeros(xp, 1) + 1

    def act(self, xp, first, total, last, variation):
        rate, project = 1 / xp.sqrt(variation), self.domain.project
        return project(xp, project(xp, first - rate * total) - rate * last)

    def learn(self, xp, x, g, t, draws, total, last, variation):
        total += g
        variation += self.square(xp, g - last)
        return total, xp.broadcast_to(g, x.shape) if g.shape != x.shape else g, variation

    def square(self, xp, change):
        return xp.dot(change, change)


class EntropicOptDA(OptDA):
    def act(self, xp, first, total, last, variation):
        y = (total + last) * (-1 / xp.sqrt(variation))
        x = first * xp.exp(y - xp.largest(y))
        return x * (1 / xp.total(x))

    def square(self, xp, change):
        return xp.largest(abs(change)) ** 2


class OGPlus(Scored):
    """With γ = 0.1 and η = 0.02."""

    def memory(self, xp):
        return self.zeros(xp) + xp.common(self.first), self.zeros(xp)

    def act(self, xp, first, base, last):
        return self.domain.project(xp, base - 0.1 * last)

    def learn(self, xp, x, g, t, draws, base, last):
        return self.domain.project(xp, base - 0.02 * g), g


class RegretMatchingPlus(Scored):
    def memory(self, xp):
        return (self.zeros(xp),)

    def act(self, xp, first, regrets):
        mass = xp.total(regrets)
        return xp.where(mass > 0, regrets * (1 / xp.maximum(mass, 1e-300)), first)

    def learn(self, xp, x, g, t, draws, regrets):
        return (xp.maximum(regrets + xp.dot(g, x) - g, 0),)


class LateDA(Scored):
    """Dual averaging at the rate 0.02. Each gradient is `longest` rounds late."""

    longest = 10

    def memory(self, xp):
        return self.zeros(xp), xp.stack([self.zeros(xp)] * (self.longest + 1))

    def act(self, xp, first, total, ring):
        return self.domain.project(xp, first - 0.02 * total)

    def learn(self, xp, x, g, t, draws, total, ring):
        ring = put(ring, (t + self.longest) % len(ring), g)
        return total + ring[t % len(ring)], ring


class RandomlyLateDA(LateDA):
    """Each gradient is late by up to `longest` rounds, or with no noise by just that."""

    def draws(self, xp):
        return super().draws(xp) | ({"delay": xp.shape(self.players)} if self.noise else {})

    def memory(self, xp):
        return *super().memory(xp), xp.stack([self.zeros(xp, 1) - 1] * (self.longest + 1))

    def act(self, xp, first, total, ring, due):
        return super().act(xp, first, total, ring)

    def learn(self, xp, x, g, t, draws, total, ring, due):
        size = len(ring)
        delay = xp.floor(draws["delay"] * size) if self.noise else self.longest
        ring, due = put(ring, t % size, g), put(due, t % size, t + delay)
        if xp.library is np:
            return total + np.einsum("k...,k...", 1.0 * (due == t), ring), ring, due
        return total + sum(xp.where(due[k] == t, ring[k], 0) for k in range(size)), ring, due
