"""`play` on sizes and seed counts that it was not tuned to, per seed and round"""

import functools
import itertools

from benchmarks import workloads as w
from benchmarks.play_race import race_play
from benchmarks.workloads import sized

# Each with its rounds at 64 seeds.
SIZES = {
    "Matrix 6×6": (sized(w.matrix, size=6), 15_000),
    "Matrix 47×47": (sized(w.matrix, size=47), 4000),
    "Matrix 600×600": (sized(w.matrix, size=600), 600),
    "Matrix 17×17, entropic": (sized(w.matrix, size=17, learner="entropic"), 15_000),
    "Cournot, 14 firms": (sized(w.cournot, firms=14), 15_000),
    "Cournot, 45 firms": (sized(w.cournot, firms=45), 4000),
    "Kelly, 7 bidders": (sized(w.kelly, bidders=7), 5000),
    "Quadratic, 3 players, d=11": (sized(w.saddle, players=3, dim=11), 8000),
    "Routing, Braess, 4 players": (sized(w.routing, players=4), 10_000),
    "GPUMarket, 5 platforms": (sized(w.gpu_market, platforms=5), 20_000),
    "OnlineLinear, d=29": (sized(w.linear, dim=29), 10_000),
    "OnlineQuadratic, d=120": (sized(w.quadratic, dim=120), 6000),
    "Experts, 85": (sized(w.experts, dim=85), 4000),
    "Portfolio, 33 assets": (sized(w.portfolio, dim=33), 15_000),
    "Regression, logistic, d=41": (sized(w.regression, dim=41, loss="logistic"), 6000),
    "OG+, Matrix 28×28": (sized(w.matrix, size=28, learner="OG+"), 6000),
    "DDA, delays to 10, Matrix 15×15": (sized(w.matrix, size=15, learner="randomly late"), 10_000),
    "AdaDelayDist, 12 agents, delays to 20, d=6": (
        sized(w.adadelay, agents=12, longest=20, dim=6),
        10_000,
    ),
}
SEEDS = dict(zip(SIZES, itertools.cycle((20, 150, 40, 500, 6))))
NAMED = {f"{name}, {SEEDS[name]} seeds": name for name in SIZES}
WORKLOADS = {full: SIZES[name] for full, name in NAMED.items()}
CASES = {
    full: functools.partial(race_play, full, SEEDS[name], 64 / SEEDS[name], 2, WORKLOADS)
    for full, name in NAMED.items()
}
