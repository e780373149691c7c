"""`play` on 64 seeds, per seed and round"""

from benchmarks.play_race import WORKLOADS, race_play
from benchmarks.timing import row


def rows(seeds=64):
    for name in WORKLOADS:
        ours, rivals = race_play(name, seeds, scale=(64 / seeds) ** 0.75)
        best = min(rivals, key=rivals.get)
        yield row(name, best, ours, rivals[best], target=2)
