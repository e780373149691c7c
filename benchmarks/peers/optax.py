"""OG+ on a bilinear game, against optax's optimistic gradient under `jax.lax.scan`

Both use float64. Only ours also keeps the sums for regret.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

import regretgym as rg
from benchmarks.timing import race, row

GAMMA, ETA, NOISE = 0.3, 0.03, 0.1
# Coordinates per player, rounds, and noisy seeds (0 is one run with exact gradients).
WORKLOADS = [(1, 2000, 0), (1, 100_000, 64), (100, 10_000, 0), (100, 1000, 64), (1000, 1000, 0)]


def ours(matrix, rounds, seeds):
    env = rg.make("Bilinear-v0", matrix=matrix, bounds=None, max_cycles=rounds)
    if seeds:
        env = rg.wrappers.GradientNoise(env, NOISE)
    learner = rg.learners.OGPlus(GAMMA, ETA, start=1)
    return [x[:, -1] for x in rg.play(env, learner, seeds or 1, checkpoints=1).actions.values()]


@partial(jax.jit, static_argnums=(1, 2, 3))
def theirs(matrix, rounds, seeds, ahead):
    """Noise is drawn `ahead` of the loop, or in it."""
    optimizer = optax.optimistic_gradient_descent(1.0, alpha=ETA, beta=GAMMA)
    start = jnp.ones((2, seeds or 1, len(matrix)))
    state = optimizer.update(0 * start, optimizer.init(start))[1]  # so that g_0 = 0

    def step(carry, drawn):
        point, state = carry
        gradient = jnp.stack([point[1] @ matrix.T, -(point[0] @ matrix)])
        if seeds:
            gradient += NOISE * (drawn if ahead else jax.random.normal(drawn, start.shape))
        update, state = optimizer.update(gradient, state)
        return (optax.apply_updates(point, update), state), None

    key, drawn = jax.random.key(0), None
    if seeds and ahead:
        drawn = jax.random.normal(key, (rounds - 1, *start.shape))
    elif seeds:
        drawn = jax.random.split(key, rounds - 1)
    return jax.lax.scan(step, (start, state), drawn, length=rounds - 1)[0][0]


def finished(*args):
    with jax.enable_x64():
        return np.asarray(theirs(*args))


def rows():
    for size, rounds, seeds in WORKLOADS:
        matrix = np.random.default_rng(0).normal(size=(size, size))
        matrix /= np.linalg.norm(matrix, 2)
        contenders = {"ours": partial(ours, matrix, rounds, seeds)}
        for ahead in (False, True)[: 1 + bool(seeds)]:
            contenders[ahead] = partial(finished, matrix, rounds, seeds, ahead)
        reached, *wanted = (np.linalg.norm(run()) for run in contenders.values())
        np.testing.assert_allclose(wanted, reached, rtol=0.25 if seeds else 1e-6)
        times = race(contenders)
        runs = f"{seeds} noisy seeds" if seeds else "1 run"
        workload = f"{size}x{size}, {rounds:,} rounds, {runs}"
        yield row(workload, "optax", times.pop("ours"), min(times.values()))
