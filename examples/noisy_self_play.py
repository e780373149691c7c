"""Noise breaks optimistic gradient, and a second, smaller rate repairs it."""

import numpy as np

import regretgym as rg
from regretgym import learners, wrappers

game = rg.make("Bilinear-v0", bounds=None, max_cycles=5000)
# Each round, one fair coin multiplies both players' gradients by 3 or by -1.
env = wrappers.GradientNoise(game, multiplicative=2, distribution="sign", shared=True)

for learner in [
    learners.OG(0.03),
    learners.OGPlus(gamma=0.3, eta=0.03),
    learners.OGPlus.safe(env),
    learners.AdaOptDAPlus(q=0.25),
]:
    result = rg.play(env, learner, seeds=200)
    gap, regret = np.median(result.gap[:, -1]), np.median(result.regret["player_0"][:, -1])
    print(f"median gap {gap:8.2g}   median regret {regret:9.3g}   {learner}")
