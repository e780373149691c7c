"""Eight agents fit one model to the RAND health insurance data, and hear from each other late.

It needs statsmodels, which holds the data. The model predicts whether a person saw a doctor.
"""

import matplotlib.pyplot as plt
import numpy as np
from statsmodels.datasets import randhie

import regretgym as rg
from regretgym import delays, learners, schedules, wrappers

people = randhie.load_pandas().data.sample(frac=1, random_state=0)  # the file is sorted by plan
features = people.drop(columns="mdvis")
env = rg.make(
    "Regression-v0",
    features=(features - features.mean()) / features.std(),
    targets=people["mdvis"] > 0,
    loss="logistic",
    intercept=True,
    domain=rg.sets.Ball(2, 10),
    agents=8,
    schedule=schedules.Random(),
)

longest = [0, 3, 10, 30, 100, 300, 1000]
figure, axes = plt.subplots(figsize=(5.5, 3.6), layout="constrained")
for learner in (learners.AdaDelayDist(), learners.DA()):
    runs = [
        rg.play(wrappers.Delay(env, delays.Uniform(0, high)), learner, seeds=4, checkpoints=1)
        for high in longest
    ]
    waited = [run.mean_delay.mean() for run in runs]
    regret = [run.regret["system"].mean() for run in runs]
    print(f"{learner!r:>14}: regret {np.round(regret)} at mean delays {np.round(waited, 1)}")
    axes.plot(waited, regret, "o-", label=repr(learner))
axes.set_xscale("symlog", linthresh=1)
axes.set(xlabel="mean delay in rounds", ylabel=f"regret after {len(people):,} rows", yscale="log")
axes.legend()
figure.savefig("rand_delays.png")
