"""What jobs really read, as Python's audit events tell it.

A module may keep what an earlier job made it read. So the record grows for as long as jobs use the
same modules and files, and then starts anew together with the user's modules.
"""

import contextlib
import functools
import os
import sys
import threading
import traceback
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from regretgym.experiments.studies import inputs

_CACHES = (".pyc", ".nbi", ".nbc")
_EVENTS = {"open", "import", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen"}
_STAT = os.stat
_LIBRARY = "library "  # begins the name of an entry that holds a version


def state(name: str, folder: Path) -> str | None:
    """A library's version, a digest of a file or of a folder's names, or None if it is absent."""
    if name.startswith(_LIBRARY):
        return inputs.version(name.removeprefix(_LIBRARY))
    with contextlib.suppress(OSError, ValueError):
        if (path := folder / name).is_dir():
            return inputs.digest(sorted({each.name for each in path.iterdir()} - {"__pycache__"}))
        return inputs.file_digest(path) if path.is_file() else None
    return None


def unchanged(record: Mapping[str, Any], folder: Path) -> bool:
    """Whether a job would read the same again. From another folder, it may open other files."""
    return not record["reads"] or (
        record["folder"] == str(folder)
        and all(state(name, folder) == found for name, found in record["reads"].items())
    )


@functools.cache
def _packages(path: Path, digest: str) -> frozenset[str]:
    """The top-level names that this version of a module imports."""
    return frozenset(each.partition(".")[0] for each in inputs.imports(path, ""))


class Recorder:
    """There is one in a process, since an audit hook cannot be removed."""

    def __init__(self) -> None:
        self.kept: dict[Any, Any] = {}  # what jobs may share for as long as they share the record
        self._read: dict[Path, str | None] = {}
        self._written: set[Path] = set()
        self._group: Any = None
        self._modules: Collection[str] = ()
        self._imported: set[str] = set()
        self._path, self._active, self._thread = sys.path[:], False, threading.local()
        sys.addaudithook(self._hear)

    @contextlib.contextmanager
    def recording(self, group: Any, modules: Collection[str]) -> Iterator[None]:
        """Record a job that names these modules. Jobs of one `group` share a record."""
        if group != self._group:
            self.kept.clear()
            # Installed modules stay loaded, and so may hold what they have read.
            named = (sys.modules.get(name) for name in self._modules)
            if all(map(inputs.is_users, filter(None, named))) and inputs.unload(self._imported):
                self._read, self._written, self._imported = {}, set(), set()
                sys.path[:] = self._path
        self._group, self._modules, before = group, modules, set(sys.modules)
        self._active, os.stat = True, self._stat if modules else _STAT
        try:
            yield
        finally:
            self._active, os.stat = False, _STAT
            self._imported |= sys.modules.keys() - before

    def reads(self, folder: Path, known: Collection[Path]) -> dict[str, str | None]:
        """The state of all that was read besides `known`, by its path from `folder`."""
        found = {}
        for path in sorted(self._read.keys() - known):
            name = f"./{path.relative_to(folder)}" if path.is_relative_to(folder) else str(path)
            found[name] = self._read[path]
            if path.suffix == ".py" and found[name]:
                with contextlib.suppress(OSError, SyntaxError, ValueError):
                    for top in _packages(path, inputs.file_digest(path)):
                        if inputs.is_installed(getattr(sys.modules.get(top), "__file__", None)):
                            found[_LIBRARY + top] = inputs.version(top)
        return dict(sorted(found.items()))

    def _stat(self, path: Any, **options: Any) -> os.stat_result:
        """No event tells that the user's code has asked whether a file exists."""
        for frame, _ in traceback.walk_stack(sys._getframe(1)):
            if frame.f_globals.get("__name__", "").partition(".")[0] not in sys.stdlib_module_names:
                if not inputs.is_library(frame.f_code.co_filename):
                    self._hear("open", (path, "r", os.O_RDONLY))
                break
        return _STAT(path, **options)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and self._active and not getattr(self._thread, "busy", False):
            self._thread.busy = True  # taking a digest opens the file too
            try:
                self._note(event, arguments)
            finally:
                self._thread.busy = False

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        listing = event.startswith("os.")
        name = arguments[event == "import"] or "." * listing  # only an extension has a file here
        if isinstance(name, int) or not name or inputs.is_library(name := os.fsdecode(name)):
            return
        path, flags = Path(name).absolute(), arguments[2] if event == "open" else 0
        if inputs.is_library(os.path.normpath(path)) and not inputs.is_installed(path):
            return  # compiling opens the suite's source by relative paths
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            raise OSError("bytecode misses an edit within a second")  # so the source is read
        if path.suffix in _CACHES or "__pycache__" in path.parts or self._for_library(listing):
            return
        if flags & (os.O_TRUNC | os.O_EXCL) and path not in self._read:
            self._written.add(path)
        elif not (flags & os.O_WRONLY or path in self._written) and (listing or not path.is_dir()):
            found = state(str(path), path)
            same = self._read.get(path, found) == found
            self._read[path] = found if same else "changed while it was in use"

    def _for_library(self, listing: bool) -> bool:
        """Whether a library is starting up, or Python is looking for one."""
        for depth, (frame, _) in enumerate(traceback.walk_stack(sys._getframe(3))):
            name = frame.f_globals.get("__name__", "")
            if name.startswith("importlib" if listing and not depth else "importlib.metadata"):
                return True
            if frame.f_code.co_name == "<module>":
                return inputs.is_installed(frame.f_code.co_filename) and name not in self._modules
        return False


recorder = functools.cache(Recorder)
