"""A new learner, compiled by one decorator, through `play`, PettingZoo's `step` and SB3."""

from pettingzoo.utils import BaseParallelWrapper
from stable_baselines3 import PPO

import regretgym as rg


@rg.jit  # without this line it runs as plain Python, with the same results
class HarmonicDescent:
    def reset(self, seat, rng):
        self.domain, self.x = seat.domain, seat.start

    def act(self):
        return self.x

    def receive(self, message):
        self.x = self.domain.project(self.x - message["gradient"] / (2 * message["round"]))


env = rg.make("Cournot-v0")
model = PPO("MlpPolicy", rg.sb3_env(env, opponents=HarmonicDescent()), seed=0).learn(2048)
for door, rival in [(env, "OptDA"), (BaseParallelWrapper(env), "OptDA"), (env, model)]:
    print("regret:", rg.play(door, [rival, HarmonicDescent()]).regret["player_1"][0, -1])
