"""`play` on one seed, per round"""

from benchmarks.play_race import WORKLOADS, race_play
from benchmarks.timing import row


def rows():
    for name in WORKLOADS:
        ours, rivals = race_play(name, 1, scale=2)
        yield row(name, "NumPy", ours, rivals["NumPy"], target=15)
        yield row(name, "JAX", ours, rivals["JAX"])
