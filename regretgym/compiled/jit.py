"""Compiling a function once and keeping it on disk."""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import config, event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (regretgym[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def inline(function: F) -> F:
    """Mark a plain function that kernels may call. It is compiled into each caller."""
    return register_jitable(forceinline=True, error_model="numpy")(function)


def compile_function(function: Callable[..., Any], signature: Any, **options: Any) -> Any:
    """Compile `function` for one signature and return Numba's compile result."""
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    if function.__module__.startswith("regretgym.") and function.__closure__ is None:
        with contextlib.suppress(RuntimeError):  # raised where no folder can be written
            dispatcher.enable_caching()
            # Numba's own stamp misses edits to a callee or a record in another file.
            dispatcher._cache._cache_file._source_stamp = _stamp(function.__module__)
    with event.install_listener("numba:compile", _NOTICE):
        dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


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


@functools.cache
def _stamp(module: str) -> str:
    """A digest of a module and of every module of the package that it imports, transitively."""
    found, waiting = set(), {module}
    while waiting:
        found |= waiting
        waiting = {name for each in waiting for name in _imports(each)} - found
    text = "".join(_source(name) or "" for name in sorted(found))
    return hashlib.sha256(f"{config.BOUNDSCHECK}{text}".encode()).hexdigest()


@functools.cache
def _imports(module: str) -> frozenset[str]:
    return frozenset(
        f"{package}.{name}" if _source(f"{package}.{name}") else package
        for package, names in _IMPORT.findall(_source(module) or "")
        for name in re.findall(r"\w+", names)
    )


@functools.cache
def _source(module: str) -> str | None:
    path = _ROOT.joinpath(*module.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.is_file():
            return file.read_text(encoding="utf-8")
    return None
