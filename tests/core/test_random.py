import itertools

import numpy as np
import pytest
from scipy import stats

from regretgym.core.random import Batch
from regretgym.engine.groups import group_batch


def numpy_twin(random, lane):
    bits = np.random.SFC64()
    bits.state = bits.state | {"state": {"state": random.state[:, lane].copy()}}
    return np.random.Generator(bits)


@pytest.mark.parametrize(("ours", "theirs"), [("uniform", "random"), ("normal", "standard_normal")])
@pytest.mark.parametrize("lanes", [1, 83])
def test_draws_are_numpys_own(ours, theirs, lanes):
    batch = Batch(range(lanes))
    random, out = batch.random("test"), batch.zeros(20_000)
    twins = [numpy_twin(random, k) for k in range(lanes)]
    getattr(random, ours)(out)
    expected = np.array([getattr(twin, theirs)(len(out)) for twin in twins]).T
    np.testing.assert_allclose(out, expected, rtol=1e-15)


def test_seeds_purposes_and_episodes_are_independent():
    draws = []
    for episode in range(4):
        batch = Batch(range(4000), episode)
        for purpose in ("noise 0", "noise 1", "delay 0"):
            batch.random(purpose).uniform(out := batch.zeros(2))
            draws += [out[0], out[1], np.roll(out[0], 1)]
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 4.5 / 4000**0.5
    assert stats.kstest(np.concatenate(draws[::3]), "uniform").pvalue > 0.001


def test_seats_side_by_side_keep_their_own_streams():
    names, seeds = ["player_0", "player_1", "player_2"], [3, 4]
    batch = group_batch(Batch(seeds, episode=2), names, np.array([0, 2]))
    batch.random("dice player_0").normal(together := batch.zeros(5))
    generators = batch.generators("dice player_0")
    for k, (name, seed) in enumerate(itertools.product(names[::2], seeds)):
        single = Batch([seed], episode=2)
        single.random(f"dice {name}").normal(alone := single.zeros(5))
        np.testing.assert_array_equal(together[:, k], alone[:, 0])
        assert generators[k].random() == single.generators(f"dice {name}")[0].random()
