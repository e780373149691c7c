"""Memory, and cost per round, for 256 agents with delays up to 1,000 over 100,000 rounds.

Run it as `python -m benchmarks.scale.delays`. Times are CPU time on one thread.
"""

import resource
import sys
import time

import regretgym as rg
from regretgym import delays, learners, schedules, wrappers
from regretgym.core.random import Batch
from regretgym.engine.session import Session

AGENTS, LONGEST, ROUNDS, DIM, PARTS = 256, 1000, 100_000, 10, 10


def env(order):
    task = rg.make(
        "OnlineQuadratic-v0", dim=DIM, agents=AGENTS, schedule=schedules.Random(), max_cycles=ROUNDS
    )
    return wrappers.Delay(task, delays.Uniform(0, LONGEST), order)


def microseconds_per_round(order, learner):
    """In each tenth of one run."""
    session = Session(env(order).unwrapped.setup, [learner] * AGENTS, Batch([0]))
    for _ in range(PARTS):
        began = time.process_time()
        session.run(ROUNDS // PARTS)
        yield (time.process_time() - began) * 1e6 * PARTS / ROUNDS


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    print(
        "| Learner | Order | Regret | µs per round, in each tenth of the run |\n|---|---|--:|---|"
    )
    for learner, order in ((learners.AdaDelayDist(), "causal"), (learners.DDA(), "any")):
        regret = rg.play(env(order), learner, threads=1).regret["system"][0, -1]
        costs = ", ".join(f"{cost:.1f}" for cost in microseconds_per_round(order, learner))
        print(f"| {type(learner).__name__} | {order} | {regret:.0f} | {costs} |")
    print(f"\nPeak memory of the process: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
