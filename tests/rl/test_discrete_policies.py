import numpy as np
import pytest
import torch
from pettingzoo.utils.wrappers import BaseParallelWrapper
from stable_baselines3.common.env_checker import check_env

import regretgym as rg
from regretgym.adversaries import Constant, Sign, TitForTat
from regretgym.wrappers import DiscreteActions


def market(points=5, **options):
    return DiscreteActions(rg.make("Cournot-v0", max_cycles=20, **options), points)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("rival", "cooperation"), [(TitForTat(), 1), (Constant([1, 0]), 0)])
def test_dqn_cooperates_only_where_it_pays(rival, cooperation, seed):
    env = DiscreteActions(rg.make("Matrix-v0", payoffs="prisoners-dilemma"))
    policy = rg.train(env, "DQN", 20_000, opponents=rival, seed=seed)
    played = rg.play(env, [policy, rival]).mean_action["player_0"][0, -1, 0]
    assert played == pytest.approx(cooperation, abs=0.03)


def test_the_stock_checker():
    check_env(rg.gym_env(market(observe=("payoff", "others"))))


@pytest.mark.parametrize("algorithm", ["DQN", "PPO", "A2C", "RecurrentPPO"])
def test_a_saved_policy_acts_as_its_model_and_keeps_its_observe(algorithm, tmp_path):
    env = market(observe=("payoff", "others"))
    policy = rg.train(env, algorithm, 100)
    loaded = rg.load_policy(policy.save(tmp_path / "policy"))
    seen = np.random.default_rng(0).normal(size=(50, 16)).astype(np.float32)
    wanted = policy.model.predict(seen, deterministic=True)[0]
    assert loaded.predict(seen)[0].tolist() == wanted.tolist() and len(set(wanted)) > 1
    assert env.action_space("player_0").contains(loaded.stochastic().predict(seen[0])[0])

    def payoffs(env, policy, seeds):
        return rg.play(env, [policy.stochastic(), "DA"], seeds).payoff["player_0"][:, -1].tolist()

    wanted = payoffs(env, policy, 4)
    assert len(set(wanted)) > 1
    assert payoffs(market(), loaded, [3, 1]) == [wanted[3], wanted[1]]
    assert payoffs(BaseParallelWrapper(env), loaded, 4) == wanted


@pytest.mark.parametrize("stochastic", [True, False])
def test_attackers_see_the_same_mix_behind_a_wrapper(stochastic):
    env = DiscreteActions(rg.make("Experts-v0", losses=Sign(), max_cycles=12))
    policy = rg.train(env, "A2C", 0)
    policy = policy.stochastic() if stochastic else policy
    searched = rg.train(rg.adversary_env(env, "DA"), "ES", 1)
    for losses in (Sign(), searched):
        env = DiscreteActions(rg.make("Experts-v0", losses=losses, max_cycles=12))
        bare, wrapped = (rg.play(e, policy, 3) for e in (env, BaseParallelWrapper(env)))
        np.testing.assert_array_equal(wrapped.regret["system"], bare.regret["system"])


class Relabelled(BaseParallelWrapper):
    def step(self, actions):
        return self.env.step({seat: 1 - action for seat, action in actions.items()})


def test_exploitability_counts_the_actions_that_reach_the_env():
    env = DiscreteActions(rg.make("Matrix-v0", payoffs="prisoners-dilemma", max_cycles=2))
    found = [rg.exploitability(Relabelled(env), Constant(x), seeds=1) for x in np.eye(2)]
    assert found[0] == 0 and found[1] == rg.exploitability(env, Constant([1, 0])) > 0


def test_the_mix_of_a_stochastic_policy_is_its_models():
    env = market()
    seen = torch.as_tensor(rg.gym_env(env).reset(seed=0)[0][None])

    def first_mix(policy):
        return rg.play(env, [policy.stochastic(), "DA"], base=True).base["player_0"][0, 0]

    ppo = rg.train(env, "PPO", 2000)
    chances = ppo.model.policy.get_distribution(seen).distribution.probs
    assert first_mix(ppo) == pytest.approx(chances.detach().numpy()[0], abs=1e-6)
    dqn = rg.train(env, "DQN", 200, exploration_final_eps=0.25)
    assert sorted(first_mix(dqn)) == pytest.approx([0.05] * 4 + [0.8])


def test_a_policy_is_refused_other_points_and_continuous_actions():
    policy = rg.train(market(3), "DQN", 0)
    with pytest.raises(rg.IncompatibleError, match=r"points \(0\), \(25\), \(50\)"):
        rg.play(market([1, 2, 3]), policy)
    with pytest.raises(rg.IncompatibleError, match="discrete actions"):
        rg.play(rg.make("Matrix-v0"), policy.transferred())
    with pytest.raises(ValueError, match="DiscreteActions"):
        rg.train(rg.make("Matrix-v0"), "DQN", 0)
