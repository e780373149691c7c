"""`play` on sizes and seed counts that it was not tuned to, per seed and round"""

import functools
import itertools

from benchmarks import workloads as w
from benchmarks.play_race import race_play
from benchmarks.workloads import sized

# Each with its rounds at 64 seeds.
SIZES = {
    "Matrix 7×7": (sized(w.matrix, size=7), 15_000),
    "Matrix 61×61": (sized(w.matrix, size=61), 4000),
    "Matrix 450×450": (sized(w.matrix, size=450), 600),
    "Matrix 13×13, entropic": (sized(w.matrix, size=13, learner="entropic"), 15_000),
    "Cournot, 11 firms": (sized(w.cournot, firms=11), 15_000),
    "Cournot, 70 firms": (sized(w.cournot, firms=70), 4000),
    "Kelly, 9 bidders": (sized(w.kelly, bidders=9), 5000),
    "Quadratic, 3 players, d=15": (sized(w.saddle, players=3, dim=15), 8000),
    "Routing, Braess, 5 players": (sized(w.routing, players=5), 10_000),
    "GPUMarket, 6 platforms": (sized(w.gpu_market, platforms=6), 20_000),
    "OnlineLinear, d=37": (sized(w.linear, dim=37), 10_000),
    "OnlineQuadratic, d=75": (sized(w.quadratic, dim=75), 6000),
    "Experts, 130": (sized(w.experts, dim=130), 4000),
    "Portfolio, 9 assets": (sized(w.portfolio, dim=9), 15_000),
    "Regression, logistic, d=55": (sized(w.regression, dim=55, loss="logistic"), 6000),
    "OG+, Matrix 33×33": (sized(w.matrix, size=33, learner="OG+"), 6000),
    "DDA, delays to 10, Matrix 12×12": (sized(w.matrix, size=12, learner="randomly late"), 10_000),
    "AdaDelayDist, 5 agents, delays to 20, d=17": (
        sized(w.adadelay, agents=5, longest=20, dim=17),
        10_000,
    ),
}
SEEDS = dict(zip(SIZES, itertools.cycle((10, 100, 30, 250, 50))))
NAMED = {f"{name}, {SEEDS[name]} seeds": name for name in SIZES}
WORKLOADS = {full: SIZES[name] for full, name in NAMED.items()}
CASES = {
    full: functools.partial(race_play, full, SEEDS[name], 64 / SEEDS[name], 2, WORKLOADS)
    for full, name in NAMED.items()
}
