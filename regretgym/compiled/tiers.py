"""When to specialise a kernel: once the general one has taken longer than compiling would."""

import functools
import itertools
import math
import threading
import time
import warnings
from dataclasses import dataclass
from typing import Any

from regretgym.compiled.blueprints import Blueprint, blueprint_of
from regretgym.compiled.debugging import DEBUG
from regretgym.compiled.methods import Kernel
from regretgym.compiled.records import Record
from regretgym.compiled.specialising import Specialised

WORTH_COMPILING = 0.5  # seconds that all the records of a blueprint have taken
WORTH_LOOKING = 1e-4  # seconds, taken or foreseen, for each part of one record
_FEW, _MANY = 20, 256  # parts: about the least that a round has, and the most that are looked at
_lock = threading.Lock()


@dataclass
class _Account:
    seconds: float = 0.0
    code: Specialised | None = None

    def compile(self, blueprint: Blueprint, kernel: Kernel) -> None:
        with _lock:
            if self.code or self.seconds < 0:  # another thread came first
                return
            try:
                self.code = Specialised(blueprint, kernel)
            except Exception as error:  # the run can go on, with the same results
                self.seconds = -math.inf
                warnings.warn(f"this run could not be sped up: {error}", stacklevel=1)


@functools.lru_cache(maxsize=256)
def _account(blueprint: Blueprint, kernel: Kernel) -> _Account:
    return _Account()


def _is_foreseeable(part: Record) -> bool:
    """A user's own record may count its calls, and specialised code makes others."""
    return type(part).__module__.startswith("regretgym.") and not part.calls_python


class Tiered:
    """A record's kernel that plays up to so many steps, and returns how many it has played.

    It must return after any step that replaces a field of a part that is not `opaque`.
    """

    def __init__(self, record: Record, name: str) -> None:
        self._record, self._kernel = record, getattr(type(record), name)
        self._seconds, self._steps, self._possible = 0.0, 0, not DEBUG
        self._replaced = 0
        self._account: Any = None
        self._bound: Any = None

    def __call__(self, steps: int, ahead: int) -> int:
        """`ahead` is the number of steps that are foreseen, these included."""
        if self._account and self._replaced != self._count_replaced():
            self._bound = self._account = None
        if self._possible and not self._bound:
            timed = self._seconds > WORTH_LOOKING
            self._consider(self._seconds / self._steps * ahead if timed else 0.0)
            steps = steps if self._bound else min(steps, 16 * self._steps + 16)
        if self._bound:
            return self._bound(steps)
        general, began = self._record.bind(self._kernel.name, steps), time.thread_time()
        done = general()
        seconds = time.thread_time() - began
        self._seconds, self._steps = self._seconds + seconds, self._steps + done
        if self._account:
            self._account.seconds += seconds
        return done

    def _consider(self, foreseen: float) -> None:
        if not (self._account or self._open_account(self._seconds + foreseen)):
            return
        account = self._account
        if not account.code and account.seconds >= WORTH_COMPILING:
            account.compile(self._blueprint, self._kernel)
        if account.code:
            self._bound = account.code.bind(self._placement)

    def _open_account(self, seconds: float) -> bool:
        if seconds < WORTH_LOOKING * _FEW:
            return False
        parts = self._parts = list(itertools.islice(self._record.parts(), _MANY))
        self._possible = len(parts) < _MANY and all(map(_is_foreseeable, parts))
        if self._possible and seconds >= WORTH_LOOKING * len(parts):
            self._replaced = self._count_replaced()
            self._blueprint, self._placement = blueprint_of(self._record)
            self._account = _account(self._blueprint, self._kernel)
        return bool(self._account)

    def _count_replaced(self) -> int:
        return sum([vars(part).get("replaced", 0) for part in self._parts])
