"""`play` with many seats, per seat, seed and round"""

import functools
import itertools

import numpy as np

import regretgym as rg
from benchmarks.baselines.cournot import Market
from benchmarks.play_race import NOISE, against_fastest
from benchmarks.workloads import RATE


def market(firms):
    return {"intercept": 10, "costs": np.linspace(1, 2, firms), "capacity": 10}


def ours(firms, seeds, rounds, noise):
    """Regret by seed and firm, from nothing."""
    env = rg.make("Cournot-v0", **market(firms), max_cycles=rounds)
    if noise:
        env = rg.wrappers.GradientNoise(env, noise)
    regret = rg.play(env, rg.learners.OptDA(RATE), seeds, checkpoints=1).regret
    return np.concatenate(list(regret.values()), axis=1)


def name_of(firms, seeds, rounds, noise):
    runs = f"{seeds} seed{'s' * (seeds > 1)}, {rounds:,} rounds"
    return f"Cournot, {firms:,} firms, {runs}, {'noisy' if noise else 'exact'}"


def measure(*case):
    firms, seeds, rounds, noise = case
    own, baseline = functools.partial(ours, *case), Market(**market(firms), noise=noise)
    return against_fastest(name_of(*case), own, baseline, seeds, rounds, firms * seeds * rounds, 2)


CASES = {
    name_of(*case): functools.partial(measure, *case)
    for case in itertools.product((300, 1000, 3000, 10_000), (1, 4), (1000, 10_000), (0, NOISE))
}
