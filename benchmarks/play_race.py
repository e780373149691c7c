"""Racing `play` against the fastest form of a hand-written loop."""

import functools
import math
import time
from unittest import mock

import regretgym as rg
from benchmarks.baselines.loops import forms
from benchmarks.timing import race, row
from benchmarks.workloads import WORKLOADS
from regretgym.compiled import tiers

NOISE = 0.1
HEAT = 10  # a heat has this many times fewer rounds than the final
FINALISTS = 3


def against_fastest(workload, ours, baseline, seeds, rounds, per, target):
    """A row, with times divided by `per`. All forms run a heat, and the best meet `ours`."""
    rivals = forms(baseline, seeds)
    heats = race({name: functools.partial(rivals[name], rounds // HEAT) for name in rivals}, 2)
    best = sorted(heats, key=heats.get)[:FINALISTS]
    finalists = {name: functools.partial(rivals[name], rounds) for name in best}
    ours()  # compiling the kernels must not use up the time that specialising needs
    began = time.perf_counter()
    while time.perf_counter() - began < 2 * tiers.WORTH_COMPILING:
        ours()
    times = race({"ours": ours, "general": functools.partial(unspecialised, ours)} | finalists)
    winner = min(best, key=times.get)
    found = row(workload, winner, times["ours"] / per, times[winner] / per, target)
    return found | {"general": times["general"] / per}


def unspecialised(ours):
    """As in a process that has yet to play such a round for long."""
    with mock.patch.object(tiers, "WORTH_LOOKING", math.inf):
        ours()


def race_play(name, seeds, scale, target, workloads=WORKLOADS):
    build, rounds = workloads[name]
    rounds = 100 * max(1, round(rounds * scale / 100))
    env, agent, baseline = build(rounds, NOISE)

    def ours():
        return rg.play(env, agent, seeds, checkpoints=1).linear_regret

    return against_fastest(name, ours, baseline, seeds, rounds, seeds * rounds, target)


def play_cases(seeds, scale, target):
    return {name: functools.partial(race_play, name, seeds, scale, target) for name in WORKLOADS}
