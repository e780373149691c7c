"""`play` on 64 seeds with its default 200 checkpoints, metrics included, per seed and round"""

import functools

import numpy as np

import regretgym as rg
from benchmarks.baselines import metrics
from benchmarks.play_race import NOISE, against_fastest
from benchmarks.workloads import WORKLOADS

SEEDS = 64
RIVALS = {
    "Bilinear, planar": metrics.Linear,
    "Matrix 10×10": metrics.Linear,
    "Matrix 100×100": metrics.Linear,
    "Cournot, 5 firms": metrics.Cournot,
    "Cournot, 100 firms": metrics.Cournot,
    "Kelly, 20 bidders": metrics.Kelly,
}


def sides(name, seeds, rounds, noise):
    """A function that gives our metrics, and the baseline that gives the same."""
    env, agent, learner = WORKLOADS[name][0](rounds, noise)
    rival, game = RIVALS[name], env.problem
    if rival is metrics.Kelly:
        rival = functools.partial(rival, values=np.outer(game.gains, game.quantities))

    def ours():
        result = rg.play(env, agent, seeds)
        return result.payoff, result.regret, result.linear_regret, result.gap

    return ours, rival(learner, rg.play(env, agent).rounds)


def measure(name):
    rounds = WORKLOADS[name][1]
    ours, baseline = sides(name, SEEDS, rounds, NOISE)
    return against_fastest(name, ours, baseline, SEEDS, rounds, SEEDS * rounds, 2)


CASES = {name: functools.partial(measure, name) for name in RIVALS}
