"""The baselines share no code with the suite, and play the same runs."""

import numpy as np
import pytest

import regretgym as rg
from benchmarks.baselines.loops import with_jax, with_numpy
from benchmarks.workloads import WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_baseline_reaches_our_payoff_and_regret(name):
    rounds = 100 if "delay" in name else 8
    env, agent, baseline = WORKLOADS[name][0](2, rounds, 0.0)
    result, account = rg.play(env, agent, 2, checkpoints=1), env.problem.accounts[0]
    for run in (with_numpy(baseline, rounds), with_jax(baseline, rounds, ahead=False)):
        payoff, regret = run()
        np.testing.assert_allclose(payoff, result.payoff[account][:, -1], rtol=1e-7)
        if env.problem.convex:
            np.testing.assert_allclose(regret, result.linear_regret[account][:, -1], rtol=1e-7)
