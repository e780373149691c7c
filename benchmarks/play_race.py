"""Racing `play` against the hand-written loops."""

import regretgym as rg
from benchmarks.baselines.loops import with_jax, with_numpy
from benchmarks.timing import race
from benchmarks.workloads import WORKLOADS

NOISE = 0.1


def race_play(name, seeds, scale=1.0):
    """Seconds per seed and round: ours, NumPy's, and the faster of JAX's two ways to draw."""
    build, rounds = WORKLOADS[name]
    rounds = max(100, int(rounds * scale))
    env, agent, baseline = build(seeds, rounds, NOISE)
    short = max(20, rounds // 5)  # the rivals have no set-up to spread over the rounds
    times = race(
        {
            "ours": lambda: rg.play(env, agent, seeds, checkpoints=1).linear_regret,
            "NumPy": with_numpy(baseline, short),
            "ahead": with_jax(baseline, short, ahead=True),
            "inside": with_jax(baseline, short, ahead=False),
        }
    )
    jax = min(times["ahead"], times["inside"])
    return times["ours"] / (seeds * rounds), {
        "NumPy": times["NumPy"] / (seeds * short),
        "JAX": jax / (seeds * short),
    }
