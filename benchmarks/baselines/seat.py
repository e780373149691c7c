"""A hand-written Gymnasium env: one firm of a Cournot duopoly, against optimistic gradient."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Cournot(gymnasium.Env):
    """In plain floats, which are far quicker than NumPy at this size."""

    observation_space = spaces.Box(-5, 5, (8,), np.float32)
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, rate, rounds=100):
        self.rate, self.rounds = rate, rounds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.base, self.hint = 0, 25.0, 0.0
        self.gradients = self.actions = self.payoff = self.supplied = 0.0
        return np.array([0, 0, 0, 0, 0, 0, 1, 1], np.float32), {}

    def step(self, action):
        self.t += 1
        t, a = self.t, min(max(action.item(), -1.0), 1.0)
        own, other = 25 + 25 * a, min(max(self.base - self.rate * self.hint, 0.0), 50.0)
        self.hint = own + 2 * other - 90
        self.base = min(max(self.base - self.rate * self.hint, 0.0), 50.0)
        gradient, profit = (2 * own + other - 90) / 90, own * (90 - own - other)
        self.gradients += gradient
        self.actions += a
        self.payoff += profit
        self.supplied += other
        seen = [gradient, a, self.gradients / t, self.actions / t, 1, 1, (t + 1) ** -0.5, 1]
        info = {}
        if t == self.rounds:
            margin = 90 - self.supplied / t
            best = min(margin / 2, 50.0)
            regret = t * best * (margin - best) - self.payoff
            info["metrics"] = {"regret": regret, "payoff": self.payoff}
        return np.array(seen, np.float32), profit / 900, False, t == self.rounds, info
