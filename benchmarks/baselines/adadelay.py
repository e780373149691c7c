"""AdaDelay-Dist on linear losses over the unit ball: agents in turn, causal random delays.

Messages wait in a ring. Only the active agent reads its mail, all at once, since
Σ_k ‖g_k‖ (‖g_k‖ + 2 Σ_{l<k} ‖g_l‖) = (Σ_k ‖g_k‖)².
"""

import numpy as np

from benchmarks.baselines.arrays import put


class AdaDelay:
    layouts = ("spc",)

    def __init__(self, losses, agents, longest, noise, table=None):
        self.losses, self.agents, self.longest, self.noise = losses, agents, longest, noise
        self.ring, self.table = longest + agents + 1, table

    def draws(self, xp):
        return {"normal": (xp.seeds, self.losses.shape[1]), "delay": (self.agents, xp.seeds)}

    def start(self, xp):
        seeds, agents, ring, dim = xp.seeds, self.agents, self.ring, self.losses.shape[1]
        return {
            "total": xp.zeros((agents, seeds, dim)),
            "gamma": xp.ones((agents, seeds)),
            "mass": xp.zeros((agents, seeds)),
            "earliest": xp.zeros((agents, agents, seeds), np.int32),
            "mail": xp.zeros((seeds, ring, dim + 2)),  # g, ‖g‖, and ‖g‖ times the sender's mass
            "due": xp.full((ring, agents, seeds), -2 * agents, np.int32),
            "pull": xp.zeros(dim),
            "work": xp.zeros(seeds),
        }

    def step(self, xp, s, t, draws):
        i, slot = t % self.agents, t % self.ring
        due = s["due"][:, i]
        new = (due < t) & (due >= t - self.agents)
        read = (new.T.astype(float)[:, None] @ s["mail"])[:, 0]
        total, norms, mass = s["total"][i] + read[:, :-2], read[:, -2], s["mass"][i]
        gamma = s["gamma"][i] + norms * (norms + 2 * mass) - 2 * read[:, -1]
        earliest = xp.maximum(s["earliest"][i], (s["due"] * new[:, None]).max(0))
        x = total * (-1 / xp.sqrt(xp.maximum(gamma, xp.einsum("si,si->s", total, total))))[:, None]

        true = xp.asarray(self.losses)[t]
        g, mass = true + self.noise * draws["normal"], mass + norms
        norm = xp.sqrt(xp.einsum("si,si->s", g, g))
        delay = (draws["delay"] * (self.longest + 1)).astype(np.int32)
        if self.table is not None:
            delay = xp.asarray(self.table)[t][:, None]
        message = xp.concatenate([g, norm[:, None], (norm * mass)[:, None]], axis=1)
        return {
            "total": put(s["total"], i, total),
            "gamma": put(s["gamma"], i, gamma),
            "mass": put(s["mass"], i, mass),
            "earliest": put(s["earliest"], i, earliest),
            "mail": put(s["mail"], (slice(None), slot), message),
            "due": put(s["due"], slot, xp.maximum(t + delay, earliest).astype(np.int32)),
            "pull": s["pull"] + true,
            "work": s["work"] + x @ true,
        }

    def outcome(self, xp, state):
        work = state["work"][:, None]
        return -work, work + np.linalg.norm(state["pull"])
