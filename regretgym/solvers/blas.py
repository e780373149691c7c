"""Limiting BLAS's threads. NumPy and SciPy each bring one, and in turn they slow each other."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

_turn = threading.RLock()


@contextlib.contextmanager
def blas_threads(count: int | None) -> Iterator[None]:
    """Run a block on `count` threads of BLAS, or with None on as many as it has.

    The count decides how sums round, and the whole process shares it. So callers take turns.
    """
    with _turn, _libraries().limit(limits=count):
        yield


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (so that the controller finds its library)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
