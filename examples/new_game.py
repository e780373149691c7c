"""A new game, in which two fleets fish one lake, through `play`, PettingZoo and SB3."""

from stable_baselines3 import PPO

import regretgym as rg

# Each fleet loses its cost less its catch, which the total effort depletes.
losses = [lambda x, y: 0.2 * x - x * (1 - x - y), lambda x, y: 0.3 * y - y * (1 - x - y)]
gradients = [lambda x, y: 2 * x + y - 0.8, lambda x, y: x + 2 * y - 0.7]
env = rg.game(losses, rg.sets.Box(0, 1), gradients, monotone=True, name="Lake")
rg.check_game(env)

print("equilibrium:", rg.solve(env).actions)
print("regret of OptDA:", rg.play(env, rg.learners.OptDA()).regret["player_0"][0, -1])

env.reset(seed=0)
while env.agents:
    *_, infos = env.step({seat: env.action_space(seat).sample() for seat in env.agents})
print("regret of random play:", infos["player_0"]["metrics"]["regret"])

model = PPO("MlpPolicy", rg.sb3_env(env, n_envs=8), n_steps=64, seed=0).learn(2048)
print("payoff of PPO:", rg.play(env, [model, rg.learners.OptDA()]).payoff["player_0"][0, -1])
