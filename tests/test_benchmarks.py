"""The baselines share no code with the suite, and play the same runs."""

import numpy as np
import pytest

import regretgym as rg
from benchmarks.baselines.loops import with_jax, with_numpy
from benchmarks.workloads import WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_baseline_reaches_our_regret(name):
    rounds = 100 if "delay" in name else 12
    env, agent, baseline = WORKLOADS[name][0](2, rounds, 0.0)
    ours = next(iter(rg.play(env, agent, 2, checkpoints=1).linear_regret.values()))[:, -1]
    np.testing.assert_allclose(with_numpy(baseline, rounds)(), ours, rtol=1e-7)
    np.testing.assert_allclose(with_jax(baseline, rounds, ahead=False)(), ours, rtol=1e-7)
