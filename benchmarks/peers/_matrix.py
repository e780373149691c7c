"""A zero-sum matrix game, solved by the mean strategies of self-play."""

from functools import partial

import numpy as np

import regretgym as rg
from benchmarks.timing import race, row

SIZES = [(3, 20_000), (100, 5000), (1000, 1000)]  # strategies per player, and rounds


def gap(payoffs, strategies):
    return (payoffs @ strategies[1]).max() - (strategies[0] @ payoffs).min()


def ours(payoffs, rounds, learner):
    env = rg.make("Matrix-v0", payoffs=payoffs, max_cycles=rounds)
    return [x[0].mean(axis=0) for x in rg.play(env, learner, checkpoints="all").actions.values()]


def rows_against(name, learner, theirs):
    """`theirs(payoffs, rounds)` runs the same algorithm.

    Play amplifies rounding, so the two gaps can differ. Ours then plays on until it is as good.
    """
    for size, rounds in SIZES:
        payoffs = np.random.default_rng(1).uniform(-1, 1, (size, size))
        wanted = gap(payoffs, theirs(payoffs, rounds))
        for needed in range(rounds, 4 * rounds, rounds // 10):
            if gap(payoffs, ours(payoffs, needed, learner)) <= wanted * (1 + 1e-6):
                break
        else:
            raise RuntimeError(f"{learner} does not reach the gap {wanted} of {name}")
        times = race(
            {
                "ours": partial(ours, payoffs, needed, learner),
                "theirs": partial(theirs, payoffs, rounds),
            }
        )
        yield row(f"{type(learner).__name__}, {size}x{size}, to gap {wanted:.1g}", name, **times)
