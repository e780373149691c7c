"""Drawn games in a batch, against NumPy's own seeding and against new sessions of one run."""

from types import SimpleNamespace

import numpy as np
import pytest

import regretgym as rg
from regretgym import delays, games, wrappers
from regretgym.core.generators import Generators
from regretgym.core.random import Batch
from regretgym.engine.instances import draw_instances


@pytest.mark.parametrize("episode", [0, 1, 2**32 - 1, 2**32])
@pytest.mark.parametrize("largest", [2**128 - 1, 2**128])
def test_instances_draw_from_numpys_own_streams(episode, largest):
    def draw(rng):
        return rng.random(3).tolist(), rng.spawn(2)[1].normal(), rng.spawn(1)[0].normal()

    batch = Batch([0, 1, 2, 2**32 - 1, 2**32, 2**62 + 5, 2**100, largest], episode)
    found = draw_instances(SimpleNamespace(randomize=True, draw=draw), batch)
    assert found == [draw(rng) for rng in batch.generators("instance")]


def test_generators_draw_together_what_numpys_draw_alone():
    def draw(rng):
        return rng.integers(2, size=(3, 1)), rng.random((2, 3)), rng.standard_normal((4, 5))

    seeds, key = (*range(60), 2**128 - 1), (7, 2**32 - 1)
    alone = [draw(np.random.default_rng(np.random.SeedSequence(s, spawn_key=key))) for s in seeds]
    for found, *wanted in zip(draw(Generators(seeds, key)), *alone, strict=True):
        assert np.array_equal(found, wanted)


def noisy(env):
    return wrappers.Delay(wrappers.GradientNoise(env, 0.1), delays.Uniform(0, 2))


class Lenient(games.Matrix):
    def gain(self, seat, joint, gradient):
        return super().gain(seat, joint, gradient) * self.payoffs[0, 0, 0]


def drawn(name, **options):
    return rg.make(f"{name}-v0", max_cycles=5, randomize=True, **options)


CASES = {name: (lambda name=name: noisy(drawn(name)), None) for name in games.__all__} | {
    "a rival that knows the rules": (lambda: drawn("Cournot"), "BestReply"),
    "no bounds": (lambda: drawn("Bilinear", bounds=None), None),
    "a pool": (lambda: drawn("Cournot"), rg.Pool(["OG", "OptDA"])),
    "samples": (lambda: wrappers.Minibatch(drawn("Matrix"), 3), None),
    "discrete": (lambda: wrappers.DiscreteActions(drawn("Cournot"), 4), None),
    "constants": (lambda: drawn("Matrix", payoffs=[1e9 + np.eye(2), 1e9 - np.eye(2)]), None),
    "a subclass": (lambda: rg.make(Lenient(randomize=True), max_cycles=5), None),
}


@pytest.mark.parametrize("case", CASES)
def test_later_episodes_of_a_batch_are_those_of_a_new_env_alone(case):
    make, opponents = CASES[case]
    batch = rg.vector_env(make(), None, opponents, 9, solver=True, autoreset_mode="disabled")
    batch.action_space.seed(0)
    batch.reset(seed=100)
    for seed in (20, 40):
        alone = rg.vector_env(make(), None, opponents, 1, solver=True)
        alone.seating.session._snapshot = None  # so that it builds everything anew
        batch.reset(seed=seed), alone.reset(seed=seed + 7)
        for _ in range(5):
            actions = batch.action_space.sample()
            found, expected = batch.step(actions), alone.step(actions[7:8])
            assert (found[0][7] == expected[0]).all() and found[1][7] == expected[1]
        for name, values in expected[-1]["metrics"].items():
            assert found[-1]["metrics"][name][7] == values[0], name
