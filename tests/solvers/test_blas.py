import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from regretgym.solvers import finite
from regretgym.solvers.blas import blas_threads
from regretgym.solvers.finite import solve_finite


@pytest.fixture(autouse=True)
def two_threads():
    """They are set from a thread that ends: a living one would own the count, and bar others."""
    with blas_threads(1):  # loads every BLAS
        pass
    with ThreadPoolExecutor(1) as thread:
        limits = thread.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as thread:
        thread.submit(limits.restore_original_limits).result()


def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_a_caller_that_leaves_does_not_lift_anothers_limit():
    entered, left = threading.Event(), threading.Event()

    def second():
        with blas_threads(1):
            entered.set()
            left.wait(10)
            return counts()

    with ThreadPoolExecutor(1) as thread:
        before = counts()
        with blas_threads(1):
            inside = thread.submit(second)
            entered.wait(0.2)
        left.set()
        assert inside.result() <= {1}
        assert counts() == before


def test_solves_at_the_same_time_have_the_bits_of_one_alone():
    """Or a run with `Stackelberg` would differ from its replay."""
    payoffs = np.random.default_rng(0).normal(size=(100, 100))
    alone = solve_finite([payoffs, -payoffs]).strategies
    with ThreadPoolExecutor(2) as threads:
        for _ in range(10):
            for found in threads.map(solve_finite, [[payoffs, -payoffs]] * 2):
                assert np.array_equal(found.strategies, alone)


def test_waiting_for_a_turn_does_not_use_up_the_time_limit(monkeypatch):
    now = [0.0]

    def waits_an_hour(count):
        now[0] += 3600
        return blas_threads(count)

    payoffs = np.random.default_rng(0).normal(size=(10, 10))
    alone = solve_finite([payoffs, -payoffs]).strategies
    monkeypatch.setattr(finite, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(finite, "blas_threads", waits_an_hour)
    assert np.array_equal(solve_finite([payoffs, -payoffs]).strategies, alone)
