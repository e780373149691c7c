"""Timing rivals fairly: after a warm-up, in turns, keeping each one's best."""

import time


def race(contenders, repeats=3):
    """Seconds per call, by name."""
    best = dict.fromkeys(contenders, float("inf"))
    for contender in contenders.values():
        contender()
    for _ in range(repeats):
        for name, contender in contenders.items():
            began = time.perf_counter()
            contender()
            best[name] = min(best[name], time.perf_counter() - began)
    return best


def row(workload, against, ours, theirs, target=None):
    return {
        "workload": workload,
        "against": against,
        "ours": ours,
        "theirs": theirs,
        "target": target,
    }
