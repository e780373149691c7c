"""The forms in which one hand-written round is run: NumPy loops and `jax.lax.scan`s.

A baseline has `layouts`, those of `Arrays` that suit it; `draws(xp)`, the shapes of a round's
random numbers by name; `start(xp)`, its first state; `step(xp, state, t, draws)`; and
`outcome(xp, state)`, a tuple of arrays with the seeds first. The draw named "normal" is Gaussian,
and any other is uniform on [0, 1). It may set `jax_only` or `large_products`. In place of `step`,
it may loop over a chunk of rounds itself, in `advance(xp, length, state, first, drawn)`.
"""

import functools
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata
from threadpoolctl import ThreadpoolController

from benchmarks.baselines.arrays import Arrays
from benchmarks.baselines.draws import THREADS, chunks

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # each thread runs its own scans

CHUNK = 100_000  # random numbers drawn at a time, which then lie in the cache
BLAS = ThreadpoolController()


class Loop:
    """A baseline on some seeds in NumPy."""

    library = np

    def __init__(self, baseline, seeds, layout):
        self.baseline = baseline
        self.xp, self.host = Arrays(self.library, layout, seeds), Arrays(np, layout, seeds)
        self.shapes = baseline.draws(self.host)
        self.longest = max(1, CHUNK // max(1, sum(map(math.prod, self.shapes.values()))))

    def advance(self, length, state, first, drawn):
        if hasattr(self.baseline, "advance"):
            return self.baseline.advance(self.xp, length, state, first, drawn)
        for i in range(length):
            state = self.baseline.step(self.xp, state, first + i, {k: drawn[k][i] for k in drawn})
        return state

    def __call__(self, rounds, stream=0, ahead=False):
        count = next(n for n in itertools.count(-(-rounds // self.longest)) if rounds % n == 0)
        state, length = self.baseline.start(self.host), rounds // count
        for i, drawn in enumerate(chunks(self.shapes, length, count, stream, ahead)):
            state = self.advance(length, state, i * length, drawn)
        return self.baseline.outcome(self.host, jax.tree.map(np.asarray, state))


class Scan(Loop):
    """Each chunk of rounds is one `scan`."""

    library = jnp
    options = (("xla_cpu_prefer_vector_width", 512),)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.compiled = jax.jit(
            self.scan, static_argnums=0, donate_argnums=1, compiler_options=dict(self.options)
        )

    def scan(self, length, state, first, drawn):
        if hasattr(self.baseline, "advance"):
            return self.baseline.advance(self.xp, length, state, first, drawn)

        def step(state, now):
            return self.baseline.step(self.xp, state, *now), None

        return jax.lax.scan(step, state, (first + jnp.arange(length), drawn))[0]

    def advance(self, length, state, first, drawn):
        # Waiting keeps the next draw from overwriting numbers that are still being read.
        return jax.block_until_ready(self.compiled(length, state, first, drawn))


class WholeScan(Scan):
    """One kernel, where XLA otherwise dispatches each operation of any but a tiny loop.

    Its matrix products are plain loops, so it does not suit large ones.
    """

    options = (*Scan.options, ("xla_cpu_experimental_ynn_fusion_type", ""))  # not callable there

    def scan(self, *arguments):
        state = jax.jit(super().scan, static_argnums=0)(*arguments)
        return set_xla_metadata(state, xla_cpu_small_call="true", inlineable="false")


def on_two_threads(half, rounds):
    with BLAS.limit(limits=1, user_api="blas"):
        halves = list(THREADS.map(functools.partial(half, rounds), range(2)))
    return tuple(map(np.concatenate, zip(*halves, strict=True)))


def forms(baseline, seeds):
    """Every way to run it, by name, as a function of the rounds."""
    kinds, found = {"NumPy": Loop, "JAX": Scan, "JAX whole": WholeScan}, {}
    if getattr(baseline, "jax_only", False):
        del kinds["NumPy"]
    if getattr(baseline, "large_products", False) and seeds > 1:
        del kinds["JAX whole"]
    # One seed has no place in the order of the axes.
    layouts = {each.replace("s", "s" * (seeds > 1)): each for each in baseline.layouts[::-1]}
    for layout in layouts.values():
        for library, kind in kinds.items():
            name = f"{library}, {layout}"
            found[name] = loop = kind(baseline, seeds, layout)
            if loop.shapes:
                found[f"{name}, drawn ahead"] = functools.partial(loop, ahead=True)
            if seeds % 2 == 0:
                half = kind(baseline, seeds // 2, layout)
                found[f"{name}, 2 threads"] = functools.partial(on_two_threads, half)
    return found
