"""Start-up, compilation and memory, each in a process of its own.

python -m benchmarks.scale.engine
"""

import os
import subprocess
import sys
import tempfile
import time

MEASURED = """
import resource, time
{helpers}
def run(n): {code}
run(0.1)
for size in (1, 10):
    began = time.{clock}()
    run(size)
    print(time.{clock}() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
HELPERS = """
from regretgym import delays, make, play, wrappers
def game(rounds): return make("Matrix-v0", max_cycles=rounds)
def task(rounds, delay=0, **options):
    env = make("OnlineLinear-v0", max_cycles=rounds, **options)
    return wrappers.Delay(env, delays.Uniform(0, delay))
"""
FIRST_PLAY = (
    "import regretgym as rg; from regretgym import delays, wrappers as w;"
    "env = w.Delay(w.GradientNoise(rg.make('Matrix-v0'), 0.1), delays.Uniform(0, 10));"
    "rg.play(env, ['OptDA', 'OG'], 64).regret"
)
FIRST_STEP = (
    "import regretgym as rg; env = rg.make('Cournot-v0'); env.reset();"
    "env.step({'player_0': [0], 'player_1': [0]})"
)
GROWTH = {
    "100,000 rounds, 64 seeds": "play(game(1e5 * n), 'OptDA', 64)",
    "1,000 seeds, 1,000 rounds": "play(game(1000), 'OptDA', 1000 * n)",
    "10,000 checkpoints, 64 seeds": "play(game(1e4 * n), 'OptDA', 64, 'all')",
    "1,000 coordinates, 8 seeds": "play(task(2000, dim=1000 * n), 'OptDA', 8)",
    "100 agents, delays to 100": "play(task(1e4, 100, agents=100 * n), 'AdaDelayDist')",
    "Delays to 1,000, 8 agents, 8 seeds": "play(task(1e5, 1000 * n, agents=8), 'AdaDelayDist', 8)",
}


def python(code, **environment):
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, check=True, capture_output=True
    )
    return time.perf_counter() - began, done


def print_growth(cases, helpers, clock="perf_counter"):
    """Each case is code in which `n` is 1, and then 10."""
    print("| Size | Time | Peak memory | With the first number times ten | Peak memory |")
    print("|---|--:|--:|--:|--:|")
    for name, code in cases.items():
        done = python(program := MEASURED.format(helpers=helpers, code=code, clock=clock))[1]
        if b"compiling" in done.stderr:  # which would count as time and memory
            done = python(program)[1]
        found = map(float, done.stdout.split())
        print(
            "| {} | {:.2g} s | {:.0f} MB | {:.2g} s | {:.0f} MB |".format(name, *found), flush=True
        )


def main():
    print("| Process | With nothing compiled | Later |\n|---|--:|--:|")
    for name, code in {"First `play`": FIRST_PLAY, "First `step`": FIRST_STEP}.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (python(code, NUMBA_CACHE_DIR=cache)[0] for _ in range(4))
        print(f"| {name} | {first:.1f} s | {min(later):.2f} s |")
    print()
    print_growth({name: f"{code}.regret" for name, code in GROWTH.items()}, HELPERS)


if __name__ == "__main__":
    main()
