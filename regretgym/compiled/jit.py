"""Compiling a function once and keeping it on disk."""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba
from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from regretgym.compiled.checking import Compiler
from regretgym.compiled.stamps import stamp

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "pipeline_class": Compiler, "no_cfunc_wrapper": True}


def inline(function: F) -> F:
    """Mark a plain function that kernels may call. It is compiled into each caller."""
    vars(function)["is_inline"] = True
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def compile_function(function: Callable[..., Any], signature: Any, **options: Any) -> Any:
    """Compile `function` for one signature and return Numba's compile result."""
    checked = function.__module__.partition(".")[0] != "regretgym"
    options |= _OPTIONS | {"boundscheck": checked}
    dispatcher: Any = numba.njit(**options)(function)
    if function.__closure__ is None and (source := stamp(function.__module__)):
        with contextlib.suppress(RuntimeError):  # raised where no folder can be written
            dispatcher.enable_caching()
            # Numba's own stamp misses edits to a callee or a record in another file.
            dispatcher._cache._cache_file._source_stamp = source, config.BOUNDSCHECK
    with event.install_listener("numba:compile", _NOTICE), _without_collection():
        dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Numba makes so many objects that the garbage collector would take a tenth of its time."""
    with global_compiler_lock:
        enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if enabled:
                gc.enable()


class _Notice(event.Listener):
    """Says once per process that the wait is for the compiler."""

    given = False

    def on_start(self, event: Any) -> None:
        if not self.given:
            self.given = True
            print("regretgym: compiling kernels (kept for later runs)...", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


_NOTICE = _Notice()
