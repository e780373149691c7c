"""The gap before and after each kind of self-play with PPO.

python -m benchmarks.learning.self_play
"""

import regretgym as rg
from benchmarks.learning.table import SEEDS, STEPS, print_table

ENVS = {"Cournot": rg.make("Cournot-v0"), "Matrix": rg.make("Matrix-v0")}


def measure(env, agents):
    """Means over the second half of the episode."""
    result = rg.play(env, agents, checkpoints="all")
    half, whole = (result.payoff["player_0"] + result.payoff["player_1"])[0, [49, 99]] / 2
    return {"gap": result.gap[0, 50:].mean(), "payoff per seat": (whole - half) / 50}


def rows():
    for name, env in ENVS.items():
        yield f"{name}: untrained", [measure(env, rg.self_play(env, steps=0))]
        yield f"{name}: OptDA", [measure(env, "OptDA")]
        for mode in ("shared", "independent", "pool"):
            teams = [rg.self_play(env, mode, steps=STEPS, seed=seed) for seed in SEEDS]
            yield f"{name}: {mode}", [measure(env, team) for team in teams]


if __name__ == "__main__":
    print_table(rows(), {"gap": 2, "payoff per seat": 1})
