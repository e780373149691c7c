"""Spare lanes, single lanes and threads change no result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regretgym as rg
from regretgym import wrappers
from regretgym.runs.lanes import split

ENVS = {
    "drawn": rg.make("Cournot-v0", randomize=True, max_cycles=9),
    "with a history": rg.make("Regression-v0", loss="absolute", max_cycles=9),
    "long": rg.make("Experts-v0", experts=70, max_cycles=9),
}


def measured(env, seeds, **options):
    result = rg.play(env, rg.Pool(["DA", "OG"]), seeds, record="rate", **options)
    by_seat = result.actions, result.regret, result.recorded["rate"]
    return np.hstack([x.reshape(len(seeds), -1) for each in by_seat for x in each.values()])


@pytest.mark.parametrize("name", ENVS)
def test_any_number_of_seeds_plays_each_as_if_alone(name, monkeypatch):
    monkeypatch.setattr("regretgym.runs.blocks._WORTH_THREADS", 0)
    env = wrappers.GradientNoise(ENVS[name], 0.1)
    alone = np.vstack([measured(env, [seed]) for seed in range(19)])
    for count, threads in ((2, 1), (5, 2), (9, 1), (11, 4), (19, 2)):
        together = measured(env, list(range(count)), threads=threads)
        np.testing.assert_array_equal(together, alone[:count])


@given(st.integers(1, 3000), st.integers(1, 64), st.sampled_from(list(ENVS)))
def test_the_blocks_hold_each_run_once(runs, threads, name):
    blocks = split(ENVS[name].setup, [rg.learners.DA()] * ENVS[name].max_num_agents, runs, threads)
    assert all(blocks)
    assert [run for block in blocks for run in block] == list(range(runs))
