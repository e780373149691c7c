"""The example tournament's time on one and two workers, and memory at ten times the cells.

Run it with `python -m benchmarks.scale.studies [time] [memory]`. Each figure is of the whole
command, from the start of its process to the end of the report.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

TOURNAMENT = Path(__file__).parents[2] / "examples" / "tournament.toml"
SWEEP = """
seeds = 32
rounds = 1000
agents = [{{agent = "OG", grid = {{rate = {rates}}}}}]
envs = [{{id = "Matrix-v0", noise = {noises}}}]
"""


def start(*arguments, **environment):
    command = [sys.executable, "-m", "regretgym", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)


def timed(label, *arguments, **environment):
    began, before = time.perf_counter(), os.times()
    assert start(*arguments, **environment).wait() == 0
    seconds, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])
    print(f"| {label} | {seconds:.1f} s | {cpu:.1f} s |", flush=True)
    return seconds


def times(folder):
    print("| Tournament | Time | CPU time |\n|---|--:|--:|")
    cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}

    def run(label, out, workers, *more):
        arguments = ["run", TOURNAMENT, "--out", folder / out, "--workers", workers, *more]
        return timed(label, *arguments, **cache)

    run("two workers, compiling every kernel first", "cold", 2)
    whole = run("one worker", "one", 1) / run("two workers", "two", 2)
    bare = run("one worker, no report", "one bare", 1, "--no-report")
    bare /= run("two workers, no report", "two bare", 2, "--no-report")
    run("a rerun with nothing to play, no report", "two", 2, "--no-report")
    timed("the report alone, two workers", "report", folder / "two", "--workers", 2, **cache)
    same = len({path.read_bytes() for path in folder.glob("*/results.csv")}) == 1
    print(f"\nTwo workers are {whole:.2f}x as fast as one, and {bare:.2f}x without the report.")
    print(f"All results.csv files are {'identical' if same else 'NOT IDENTICAL'}.\n")


def peak_megabytes(process):
    """Of the command and its workers together."""
    parent, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children()]))
        time.sleep(0.05)
    assert process.returncode == 0
    return peak / 1e6


def memory(folder):
    print("| Agents | Envs | Cells | Peak memory, two workers |\n|--:|--:|--:|--:|")
    for agents, envs in ((12, 2), (12, 2), (12, 20), (38, 2)):
        rates, noises = ([(i + 1) / 100 for i in range(count)] for count in (agents, envs))
        (study := folder / "sweep.toml").write_text(SWEEP.format(rates=rates, noises=noises))
        warm = (folder / "warm").exists()
        out = folder / (f"{agents}-{envs}" if warm else "warm")
        peak = peak_megabytes(start("run", study, "--out", out, "--workers", 2))
        if warm:  # the first run may have compiled kernels
            print(f"| {agents} | {envs} | {agents**2 * envs:,} | {peak:.0f} MB |", flush=True)


if __name__ == "__main__":
    parts = {"time": times, "memory": memory}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
