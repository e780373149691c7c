"""`play` in a network on a grid, with gradient noise, per seed and round"""

import networkx as nx
import numpy as np

import regretgym as rg
from benchmarks.baselines.loops import put, with_jax, with_numpy
from benchmarks.timing import race, row

RATE, NOISE = 1e-4, 0.1
# The grid's side, rows per agent, coordinates, rounds and seeds.
WORKLOADS = [(3, 50, 4, 2000, 64), (8, 200, 20, 100, 64), (8, 200, 20, 500, 1)]


class Flooding:
    """DAERON by hand. Running sums of each agent's gradients lie in a ring, and each agent
    reads another's from as far back as their distance. It keeps both kinds of regret's sums.
    """

    def __init__(self, parts, side, seeds, noise):
        rows, hops = np.stack(parts), nx.floyd_warshall_numpy(nx.grid_2d_graph(side, side))
        self.a, self.y, self.noise = rows[..., :-1], rows[:, None, :, -1], noise
        self.ages = np.maximum(hops.astype(int) - 1, 0)
        self.shape = (len(rows), seeds, self.a.shape[-1])
        self.draws = {"normal": self.shape}
        self.readers = 1.0 * (self.ages[:, None] == np.arange(self.ages.max() + 1)[:, None])

    def start(self, xp):
        seeds = self.shape[1]
        ring = xp.zeros((self.readers.shape[1], *self.shape))
        return ring, xp.zeros(self.shape), xp.zeros((2, seeds))

    def step(self, xp, state, t, draws):
        (ring, x, losses), length = state, self.readers.shape[1]
        a = xp.asarray(self.a)
        r, at_first = (each @ a.transpose(0, 2, 1) - self.y for each in (x, x[0]))
        losses = losses + xp.stack([abs(r).sum(axis=(0, 2)), abs(at_first).sum(axis=(0, 2))])
        g = xp.sign(r) @ a + self.noise * draws["normal"]
        ring = put(ring, t % length, ring[(t - 1) % length] + g)
        readers = xp.asarray(self.readers)[:, (t - xp.arange(length)) % length]
        held = readers.reshape(len(x), -1) @ ring.reshape(length * len(x), -1)
        return ring, -RATE * held.reshape(x.shape), losses

    def outcome(self, state):
        return state[2][0]


def ours(env, seeds, noise):
    noisy = rg.wrappers.GradientNoise(env, noise)
    return -rg.play(noisy, rg.learners.DAERON(RATE), seeds, checkpoints=1).payoff["system"][:, -1]


def measure(side, samples, dim, rounds, seeds):
    options = {"agents": side**2, "samples": samples, "dim": dim, "max_cycles": rounds}
    env = rg.make("OpenNetwork-v0", graph="grid", **options)
    exact = with_numpy(Flooding(env.problem.parts, side, 1, 0), rounds)
    np.testing.assert_allclose(ours(env, 1, 0), exact(), rtol=1e-6)
    baseline, short = Flooding(env.problem.parts, side, seeds, NOISE), rounds // 5
    times = race(
        {
            "ours": lambda: ours(env, seeds, NOISE),
            "NumPy": with_numpy(baseline, short),
            "JAX": with_jax(baseline, short, ahead=True),
        }
    )
    own, best = times.pop("ours") / (seeds * rounds), min(times, key=times.get)
    workload = (
        f"DAERON, {side}×{side} agents of {samples}×{dim} rows, {seeds} seed{'s' * (seeds > 1)}"
    )
    return row(workload, best, own, times[best] / (seeds * short), target=2 if seeds > 1 else None)


def rows():
    return (measure(*workload) for workload in WORKLOADS)
