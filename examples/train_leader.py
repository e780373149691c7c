"""PPO learns to lead a no-regret learner in Cournot: it earns more, and has more regret."""

import regretgym as rg

env = rg.make("Cournot-v0")
agents = {"OptDA": "OptDA", "PPO": rg.train(env, "PPO", 100_000, opponents="OptDA")}

for name, agent in agents.items():
    result = rg.play(env, [agent, "OptDA"])
    profit, regret = (curve["player_0"][0, -1] / 100 for curve in (result.payoff, result.regret))
    print(f"{name:5} earns {profit:4.0f} a round, with regret {regret:3.0f} a round")
