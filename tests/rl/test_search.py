import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from pettingzoo.utils.wrappers import BaseParallelWrapper

import regretgym as rg
from regretgym import adversaries, delays, wrappers
from regretgym.engine.pools import compiled
from regretgym.rl.search.evolution import Evolution
from regretgym.rl.search.training import Search
from regretgym.runs import archive

COURNOT = rg.make("Cournot-v0")  # a firm earns q(90 - Q), with q in [0, 50]


def quantity(env, team, seat="player_0"):
    return rg.play(env, team, checkpoints=1).mean_action[seat].item()


def shaken(env, **options):
    policy = rg.train(env, "ES", 0, **options)
    policy.model.weights[:] = np.random.default_rng(0).normal(0, 0.2, len(policy.model.weights))
    return policy


def test_the_optimiser_finds_the_top_of_a_bowl_and_avoids_nan():
    top, evolution = np.arange(5.0), Evolution(np.zeros(5), np.ones(5), np.random.default_rng(0))
    for _ in range(150):
        points = evolution.ask(33)
        evolution.tell(np.where(points[0] < -1, np.nan, -((points.T - top) ** 2).sum(axis=1)))
    np.testing.assert_allclose(evolution.mean, top, atol=0.01)


def test_the_network_follows_its_formula():
    model = shaken(rg.make("OnlineLinear-v0", dim=3)).model
    w, v, u = model.split(model.weights)
    memory, state = np.zeros((3, 4)), None
    for seen in np.random.default_rng(1).normal(size=(5, 16)):
        z = np.c_[seen[:12].reshape(4, 3).T, np.tile(seen[12:15], (3, 1)), memory, np.ones(3)]
        h = 3 * z @ w.T / (1 + abs(3 * z @ w.T))
        wanted = np.c_[z, h] @ v + (u * np.c_[np.ones(3), h[:, :2]]).sum(axis=1)
        fading, lasting = 0.9 * memory[:, 1] + 0.1 * h[:, 3], memory[:, 2] + 0.05 * h[:, 4]
        memory = np.c_[h[:, 2], fading, lasting, np.full(3, h[:, 5].mean())]
        action, state = model.predict(seen, state)
        np.testing.assert_allclose(action, wanted.clip(-1, 1), atol=1e-6)
    assert model.predict(seen, state, True)[0].tolist() == model.predict(seen)[0].tolist()


@pytest.mark.parametrize("seat", ["player_0", "player_1"])
def test_it_leads_a_learner_to_the_stackelberg_payoff(seat):
    policy = rg.train(COURNOT, "es", seat=seat, seed=3)
    team = {"player_0": "OptDA", "player_1": "OptDA", seat: policy}
    earned = rg.play(COURNOT, team).payoff[seat][0, -1]
    assert 1007 < earned / 100 < 1030
    assert policy.log[-1]["payoff"] == pytest.approx(earned)
    again = rg.train(COURNOT, "ES", seat=seat, seed=3)
    np.testing.assert_array_equal(again.model.weights, policy.model.weights)


def test_in_all_seats_of_a_game_it_competes_and_does_not_collude():
    env = rg.make("Cournot-v0", max_cycles=1)  # so that nobody can react
    policy = rg.train(env, "ES", seat="all")
    assert quantity(env, policy) == pytest.approx(30, abs=0.5)  # a cartel would make 22.5


def test_it_learns_a_late_and_noisy_task_in_ten_dimensions():
    env = rg.make("OnlineQuadratic-v0", dim=10, agents=2, max_cycles=50)
    env = wrappers.Delay(wrappers.GradientNoise(env, 0.3), delays.Uniform(0, 3))
    policy = rg.train(env, "ES", 400_000, seat="active")
    own, rival = (rg.play(env, each, 64, 1).regret["system"].mean() for each in (policy, "DA"))
    assert own < 1.2 * rival


def test_a_penalty_pulls_the_action_towards_the_magnet():
    search = Search(rg.make("Cournot-v0", max_cycles=1), opponents=adversaries.Constant(30))
    # With q = 25 + 25a, the fitness is s·q(60 - q) - α(a + 1)²/2, so this α gives q = 15.
    search.strength, search.magnet = 1250 * search.setup.rewards_in("rl"), np.array([-1.0])
    search.learn(5000)
    assert 25 + 25 * search.mean_action[0, 0] == pytest.approx(15, abs=0.1)
    search.strength = 0.0
    search.set_opponents(adversaries.Constant(50))
    search.learn(15_000)
    assert 25 + 25 * search.mean_action[0, 0] == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("outer", [lambda env: env, BaseParallelWrapper])
def test_it_finds_the_best_of_discrete_actions(outer, tmp_path):
    env = outer(wrappers.DiscreteActions(rg.make("Cournot-v0", max_cycles=2), 6))
    rival = adversaries.Constant(np.eye(6)[5])  # against 50, the best of 0, 10, ... is 20
    rg.train(
        env,
        "ES",
        40_000 if outer is not BaseParallelWrapper else 1000,
        opponents=rival,
        save=tmp_path / "p",
    )
    assert rg.play(env, [rg.load_policy(tmp_path / "p"), rival]).regret["player_0"][0, -1] == 0


class Spiteful(BaseParallelWrapper):
    def step(self, actions):
        seen, rewards, *rest = super().step(actions)
        return seen, {seat: -float(abs(actions[seat][0] + 0.6)) for seat in rewards}, *rest


@pytest.mark.parametrize("seat", ["player_0", "all"])
def test_it_earns_what_a_wrapper_from_elsewhere_pays(seat):
    env = Spiteful(rg.make("Cournot-v0", max_cycles=2))
    policy = rg.train(env, "ES", 800, seat=seat)
    assert quantity(env, [policy, "OptDA"]) == pytest.approx(10, abs=1.5)


@pytest.mark.parametrize(
    "env",
    [
        wrappers.Delay(rg.make("Matrix-v0", history=2, max_cycles=9), delays.Uniform(0, 3)),
        wrappers.Bandit(rg.make("OnlineQuadratic-v0", dim=3, agents=2, max_cycles=9), 2),
        rg.make("Cournot-v0", costs=[1, 2, 3], observe=["payoff", "others"], max_cycles=9),
        wrappers.ObservationNoise(rg.make("Cournot-v0", view="native", max_cycles=9), 0.1),
    ],
)
def test_it_plays_alike_in_the_engine_through_predict_and_from_a_file(env, tmp_path):
    policy = shaken(env, seat="all")
    assert compiled([rg.Pool([policy, "Random"])])
    wanted = rg.play(env, policy, 3).payoff["player_0"]
    loaded = rg.load_policy(policy.save(tmp_path / "p"))
    for same in (
        loaded,
        policy.frozen(),
        copy.deepcopy(policy),
        pickle.loads(pickle.dumps(policy)),
    ):
        np.testing.assert_array_equal(rg.play(env, same, 3).payoff["player_0"], wanted)
    asked = rg.play(env, rg.Policy(policy), 3).payoff["player_0"]
    np.testing.assert_allclose(asked, wanted, rtol=1e-4, atol=1e-5)


def test_it_brings_its_own_observations_to_another_env():
    own = rg.make("Cournot-v0", observe=["others"], history=2)
    policy = shaken(own)
    here, there = (rg.play(env, [policy, "OG"]).payoff["player_0"] for env in (own, COURNOT))
    np.testing.assert_array_equal(here, there)


def test_a_copy_trains_on_against_a_pool_and_logs(tmp_path):
    start = rg.train(COURNOT, "ES", 3200)
    before, pool = start.model.weights.copy(), rg.Pool([start, rg.Policy(start), "OG"])
    further = rg.train(COURNOT, start, 3200, opponents=pool, log_dir=tmp_path)
    np.testing.assert_array_equal(start.model.weights, before)
    np.testing.assert_array_equal(rg.train(COURNOT, start, 0).model.weights, before)
    assert [each["steps"] for each in further.log] == [1600, 3200]
    assert len((tmp_path / "progress.csv").read_text().splitlines()) == 3


def test_refusals(tmp_path):
    for options in ({"gamma": 0.9}, {"population": 2}, {"normalize": True}, {"steps": -1}):
        with pytest.raises(ValueError, match=next(iter(options))):
            rg.train(COURNOT, "ES", **options)
    with pytest.raises(ValueError, match="population times its draws"):
        rg.train(COURNOT, "ES", population=10**6, draws=10**6)
    with pytest.raises(ValueError, match="the weights would take"):
        rg.train(rg.make("OnlineLinear-v0", dim=1000), "ES", population=10**6)
    policy = shaken(COURNOT)
    with pytest.raises(
        rg.IncompatibleError, match=r"^ES cannot play as player_0: it was .* dimension 1"
    ):
        rg.play(rg.make("Matrix-v0"), policy)
    card, arrays = archive.read(policy.save(tmp_path / "p"), "policy")
    with (tmp_path / "bad.zip").open("w+b") as file:
        archive.write(file, "policy", card, arrays | {"inputs": arrays["inputs"] + 99})
    with pytest.raises(ValueError, match="does not match"):
        rg.load_policy(tmp_path / "bad.zip")


def test_it_trains_in_benchmarks_and_studies_without_torch(tmp_path):
    script = f"""
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import regretgym as rg
card = rg.benchmark("ES", parts="late-tracking", steps=500_000, trainings=1)
assert card.track == "trained" and card.parts["late-tracking"].low > 0.05, card
agents = [{{"train": {{"algorithm": "es", "population": 32}}}}, "OG"]
study = {{"agents": agents, "envs": ["Cournot-v0"], "seeds": 2}}
rg.run_study(study, {str(tmp_path)!r}, report=False)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert rg.load_policy(next(tmp_path.glob("policies/*.zip"))).log[-1]["payoff"] > 100_000
