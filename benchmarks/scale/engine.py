"""Start-up, compilation and memory, each in a process of its own.

python -m benchmarks.scale.engine
"""

import os
import subprocess
import sys
import tempfile
import time

MEASURED = """
import resource, time, numpy as np, regretgym as rg
from regretgym import delays, wrappers
def run(n): {code}
run(0.01)
began = time.perf_counter()
run({size})
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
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
TASK = "rg.make('OnlineLinear-v0', {})"
GROWTH = {
    "Rounds: 100,000 with 64 seeds": "rg.play(rg.make('Matrix-v0', max_cycles=int(1e5 * n)), 'OptDA', 64)",
    "Seeds: 1,000 with 1,000 rounds": "rg.play(rg.make('Matrix-v0', max_cycles=1000), 'OptDA', int(1000 * n))",
    "Dimension: 1,000": f"rg.play({TASK.format('dim=int(1000 * n), max_cycles=2000')}, 'OptDA', 8)",
    "Agents: 100, with delays": "rg.play(wrappers.Delay("
    + TASK.format("agents=int(100 * n), max_cycles=10_000")
    + ", delays.Uniform(0, 100)), 'AdaDelayDist')",
    "Delay: 1,000, with 8 agents": "rg.play(wrappers.Delay("
    + TASK.format("agents=8, max_cycles=100_000")
    + ", delays.Uniform(0, int(1000 * n))), 'AdaDelayDist', 8)",
    "Checkpoints: 10,000 with 64 seeds": "rg.play(rg.make('Cournot-v0', max_cycles=int(1e4 * n)), 'OptDA', 64, 'all')",
}


def python(code, **environment):
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, check=True, capture_output=True
    )
    return time.perf_counter() - began, done.stdout.split()


def main():
    print("| Process | With nothing compiled | Later |\n|---|--:|--:|")
    for name, code in {"First `play`": FIRST_PLAY, "First `step`": FIRST_STEP}.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (python(code, NUMBA_CACHE_DIR=cache)[0] for _ in range(4))
        print(f"| {name} | {first:.1f} s | {min(later):.2f} s |")
    print(
        "\n| Size | Time | Peak memory | Ten times that size | Peak memory |\n|---|--:|--:|--:|--:|"
    )
    for name, code in GROWTH.items():
        cells = []
        for size in (1, 1, 10):  # the first fills the kernel cache
            seconds, peak = map(float, python(MEASURED.format(code=f"{code}.regret", size=size))[1])
            cells += [f"{seconds:.2g} s", f"{peak:.0f} MB"]
        print(f"| {name} | {' | '.join(cells[2:])} |")


if __name__ == "__main__":
    main()
