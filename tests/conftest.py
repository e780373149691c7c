import gc
import os

import numpy as np
import pytest
from hypothesis import settings

# Set before the libraries load: tests run in several processes, and have no screen.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("quick", deadline=None, derandomize=True, database=None, max_examples=50)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--specialised", action="store_true", help="specialise even short runs")


def pytest_configure(config):
    if config.getoption("--specialised"):
        from regretgym.compiled import tiers

        tiers.WORTH_COMPILING = tiers.WORTH_LOOKING = 0


def pytest_collection_finish():
    """Torch, JAX and Numba hold millions of objects, which each collection would visit."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
