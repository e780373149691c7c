"""Four agents learn under random delays. Draw who knew what, and the regret under its bound."""

import matplotlib.pyplot as plt

import regretgym as rg
from regretgym import adversaries, delays, learners, schedules, wrappers

task = rg.make(
    "OnlineLinear-v0",
    losses=adversaries.Sign(),
    agents=4,
    schedule=schedules.Random(),
    max_cycles=10_000,
)
result = rg.play(wrappers.Delay(task, delays.Uniform(0, 4)), learners.AdaDelayDist(), seeds=8)
graph, bound = result.dependencies(), result.bound()
print(graph, bound, sep="\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4), layout="constrained")
graph.draw(12, left)
bound.plot(right)
figure.savefig("delay_bounds.png")
