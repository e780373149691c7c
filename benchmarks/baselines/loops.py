"""Running one hand-written round as a NumPy loop, or under `jax.lax.scan`.

A baseline has `draws`, the shapes of a round's random numbers by name; `start(xp)`, its first
state; `step(xp, state, t, draws)`; and `outcome(state)`. Arrays have the seeds first. Names of
draws that begin with "normal" are Gaussian, and the others are uniform on [0, 1).
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)


def put(array, index, value):
    """Assign in place where the library allows it."""
    if isinstance(array, np.ndarray):
        array[index] = value
        return array
    return array.at[index].set(value)


def with_numpy(baseline, rounds):
    def run():
        rng, state = np.random.Generator(np.random.SFC64(0)), baseline.start(np)
        ahead = max(1, 50_000 // max(1, sum(map(math.prod, baseline.draws.values()))))
        for first in range(0, rounds, ahead):
            count = min(ahead, rounds - first)
            drawn = {
                name: (rng.standard_normal if name.startswith("normal") else rng.random)(
                    (count, *shape)
                )
                for name, shape in baseline.draws.items()
            }
            for i in range(count):
                state = baseline.step(np, state, first + i, {k: v[i] for k, v in drawn.items()})
        return baseline.outcome(state)

    return run


def with_jax(baseline, rounds, ahead):
    """`ahead` draws all random numbers before the loop, and not inside it."""

    def draw(key, *leading):
        keys = jax.random.split(key, len(baseline.draws))
        return {
            name: (jax.random.normal if name.startswith("normal") else jax.random.uniform)(
                each, (*leading, *shape)
            )
            for each, (name, shape) in zip(keys, baseline.draws.items(), strict=True)
        }

    @jax.jit
    def scan(key):
        def body(state, given):
            t, drawn = given
            return baseline.step(jnp, state, t, drawn or draw(jax.random.fold_in(key, t))), None

        given = jnp.arange(rounds), draw(key, rounds) if ahead else {}
        return jax.lax.scan(body, baseline.start(jnp), given)[0]

    return lambda: baseline.outcome(jax.tree.map(np.asarray, scan(jax.random.key(0))))
