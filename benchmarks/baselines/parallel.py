"""Hand-written PettingZoo envs with noise, delays, messages, delayed rewards and regret sums."""

from collections import defaultdict

import numpy as np
from pettingzoo import ParallelEnv


class Delayed(ParallelEnv):
    """An observation is the newest gradient and action received, and the means of all."""

    def __init__(self, seats, dim, rounds, noise, longest):
        self.possible_agents = [f"player_{i}" for i in range(seats)]
        self.dim, self.rounds, self.noise, self.longest = dim, rounds, noise, longest
        self.rng = np.random.default_rng(0)

    def reset(self, seed=None, options=None):
        self.agents, self.t, self.mail = self.possible_agents.copy(), 0, defaultdict(list)
        seats = len(self.agents)
        self.seen, self.counts = np.zeros((seats, 2, 2 * self.dim)), np.zeros(seats)
        self.pull, self.work, self.paid = (
            np.zeros((seats, self.dim)),
            np.zeros(seats),
            np.zeros(seats),
        )
        return self.observe(), {seat: {"feedback": ()} for seat in self.agents}

    def observe(self):
        return dict(
            zip(
                self.possible_agents,
                self.seen.reshape(len(self.seen), -1).astype(np.float32),
                strict=True,
            )
        )

    def send(self, sender, x, loss, gradient, arrivals):
        if not np.isfinite(loss):
            raise ValueError("an action is not finite")
        self.pull[sender] += gradient
        self.work[sender] += gradient @ x
        self.paid[sender] -= loss
        both = np.concatenate([gradient + self.noise * self.rng.standard_normal(self.dim), x])
        for receiver, time in arrivals:
            self.mail[time].append((receiver, sender, self.t, loss, both))

    def deliver(self):
        names = self.possible_agents
        rewards, inboxes = dict.fromkeys(names, 0.0), [[] for _ in names]
        for receiver, sender, sent, loss, both in self.mail.pop(self.t, ()):
            own = both.copy()
            inboxes[receiver].append(
                {
                    "round": sent,
                    "sender": names[sender],
                    "gradient": own[: self.dim],
                    "action": own[self.dim :],
                }
            )
            if receiver == sender:
                rewards[names[sender]] -= loss
            self.counts[receiver] += 1
            newest, mean = self.seen[receiver]
            newest[:] = both
            mean += (both - mean) / self.counts[receiver]
        if over := self.t == self.rounds:
            self.agents = []
        infos = {
            name: {"feedback": tuple(inbox)} for name, inbox in zip(names, inboxes, strict=True)
        }
        return (
            self.observe(),
            rewards,
            dict.fromkeys(names, False),
            dict.fromkeys(names, over),
            infos,
        )


class Bilinear(Delayed):
    def __init__(self, matrix, rounds, noise, longest):
        super().__init__(2, len(matrix), rounds, noise, longest)
        self.matrix = matrix

    def step(self, actions):
        self.t += 1
        x, y = (
            np.minimum(np.maximum(2.0 + 6.0 * actions[seat], -4.0), 8.0) for seat in self.agents
        )
        g, h = self.matrix @ y, -(x @ self.matrix)
        loss = float(x @ g)
        for i, sent in enumerate([(x, loss, g), (y, -loss, h)]):
            self.send(i, *sent, [(i, self.t + int(self.rng.random() * (self.longest + 1)))])
        return self.deliver()


class Linear(Delayed):
    """Agents take turns on the unit ball. Delivery is in any order, which is the cheapest."""

    def __init__(self, losses, seats, noise, longest):
        super().__init__(seats, losses.shape[1], len(losses), noise, longest)
        self.losses = losses

    def step(self, actions):
        seats = len(self.agents)
        sender, g = self.t % seats, self.losses[self.t]
        self.t += 1
        x = actions[self.agents[sender]].astype(float)
        x /= max(1.0, (x @ x) ** 0.5)
        times = self.t + self.rng.integers(0, self.longest + 1, seats)
        self.send(sender, x, float(g @ x), g, enumerate(times.tolist()))
        output = self.deliver()
        for i, info in enumerate(output[4].values()):
            info["active"] = i == self.t % seats
        return output
