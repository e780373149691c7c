import copy

import numpy as np
import pytest

import regretgym as rg
from regretgym import adversaries, learners, wrappers

TERMS = [rg.games.Bilinear([[factor]], bounds=None) for factor in (3, -1)]


def planar(rounds=4000, **options):
    return rg.make("Bilinear-v0", bounds=None, max_cycles=rounds, **options)


def signals(env, *actions):
    team = [adversaries.Constant(np.ravel(action)) for action in actions]
    return rg.play(env, team, trace=True).trace.signals[0]


@pytest.mark.parametrize("shared", [True, False])
def test_one_term_is_drawn_each_round(shared):
    factors = signals(wrappers.SampledTerm(planar(), TERMS, shared=shared), 2, 5) / [5, -2]
    assert set(factors.ravel()) == {3, -1}
    assert (factors == 3).mean() == pytest.approx(0.5, abs=0.03)
    assert (factors[:, 0] == factors[:, 1]).mean() == pytest.approx(1 if shared else 0.5, abs=0.03)


def test_terms_are_drawn_by_their_probabilities():
    env = wrappers.SampledTerm(planar(matrix=[[0]]), TERMS, [0.25, 0.75])
    assert (signals(env, 1, 1)[:, 0] == 3).mean() == pytest.approx(0.25, abs=0.03)


def test_both_query_points_meet_the_same_term_after_a_delay():
    env = wrappers.Delay(wrappers.SampledTerm(wrappers.Bandit(planar(view="native"), 2), TERMS), 2)
    env.reset(seed=0)
    steps = [env.step({"player_0": [[1], [2]], "player_1": [[5], [7]]}) for _ in range(30)]
    seen = {tuple(step[4]["player_1"]["feedback"][0]["values"]) for step in steps[2:]}
    assert seen == {(-15, -42), (5, 14)}
    assert {step[1]["player_1"] for step in steps[2:]} == {9.5}
    twin, actions = copy.deepcopy(env), dict.fromkeys(env.agents, np.ones(2))
    for _ in range(9):
        np.testing.assert_array_equal(
            env.step(actions)[0]["player_0"], twin.step(actions)[0]["player_0"]
        )


def test_noise_is_added_to_the_sample_in_either_order():
    inside = wrappers.GradientNoise(wrappers.SampledTerm(planar(50), TERMS), 0.1)
    outside = wrappers.SampledTerm(wrappers.GradientNoise(planar(50), 0.1), TERMS)
    np.testing.assert_array_equal(signals(inside, 1, 1), signals(outside, 1, 1))
    assert 0.05 < np.std(np.abs(signals(inside, 1, 1)[:, 0] - 1) - 2) < 0.15


@pytest.mark.parametrize("size", [1, 2, 40])
@pytest.mark.parametrize("bandit", [False, True])
def test_gan_minibatches_have_the_law_of_real_samples(size, bandit):
    rng, count = np.random.default_rng(0), 20_000
    factor, generator, critic = rng.normal(size=(3, 3, 3))
    env = rg.make("CovarianceGAN-v0", covariance=factor @ factor.T, max_cycles=count)
    env = wrappers.Minibatch(wrappers.Bandit(env) if bandit else env, size)
    data, inputs = rng.normal(size=(2, count, 3, size))
    real, fake = factor @ data, generator @ inputs
    excess = (fake @ fake.mT - real @ real.mT) / size
    if bandit:
        expected = (excess * critic).sum(axis=(1, 2))[:, None] * [-1, 1]
    else:
        expected = np.hstack([-(critic + critic.T) @ fake @ inputs.mT / size, excess]).reshape(
            count, -1
        )
    found, spread = signals(env, generator, critic), expected.std(axis=0)
    assert (
        np.abs(found.mean(axis=0) - expected.mean(axis=0)) < 4.5 * spread * (2 / count) ** 0.5
    ).all()
    np.testing.assert_allclose(np.cov((found / spread).T), np.cov((expected / spread).T), atol=0.12)


def test_a_matrix_game_samples_pure_strategies():
    matrix = np.array([[3, -1, 0], [-2, 4, 1]])
    env = wrappers.Minibatch(rg.make("Matrix-v0", payoffs=matrix, max_cycles=5000), 1)
    columns = signals(env, [0.5, 0.5], [0.2, 0, 0.8])[:, :2]
    shares = [(columns == -column).all(axis=1).mean() for column in matrix.T]
    assert shares == pytest.approx([0.2, 0, 0.8], abs=0.02) and shares[1] == 0


@pytest.mark.parametrize("id", ["CovarianceGAN-v0", "Matrix-v0"])
def test_samples_depend_on_the_seed_alone(id):
    env = wrappers.Minibatch(rg.make(id, randomize=True, max_cycles=30), 8)
    env = wrappers.Delay(env, rg.delays.Uniform(0, 3))
    together, alone = (
        rg.play(env, learners.OptDA(), seeds).payoff["player_0"] for seeds in (9, [4])
    )
    np.testing.assert_array_equal(together[4], alone[0])


def test_the_gradient_bound_covers_every_term():
    terms = [rg.make("Bilinear-v0", matrix=[[factor]]) for factor in (3, -1)]
    assert (
        wrappers.SampledTerm(rg.make("Bilinear-v0"), terms).unwrapped.setup.seat(0).gradient_bound
        == 24
    )


@pytest.mark.parametrize(
    ("build", "complaint"),
    [
        (lambda: wrappers.SampledTerm(planar(), TERMS[:1]), "must average"),
        (lambda: wrappers.SampledTerm(planar(), TERMS, [0.5, 0.6]), "sum to 1"),
        (lambda: wrappers.SampledTerm(rg.make("Bilinear-v0"), TERMS), "other action sets"),
        (lambda: wrappers.SampledTerm(planar(randomize=True), TERMS), "fixed instance"),
        (lambda: wrappers.Minibatch(planar()), "no data to sample"),
        (lambda: wrappers.Minibatch(rg.make("OnlineLinear-v0")), "online task"),
        (lambda: wrappers.Minibatch(wrappers.Minibatch(rg.make("Matrix-v0"))), "already sampled"),
        (lambda: wrappers.Minibatch(rg.make("Matrix-v0"), 0), "size must be at least 1"),
    ],
)
def test_refusals(build, complaint):
    with pytest.raises(ValueError, match=complaint):
        build()
