"""When to specialise a kernel: once the general one has taken longer than compiling would."""

import functools
import itertools
import threading
import time
from dataclasses import dataclass
from typing import Any

from regretgym.compiled.blueprints import Blueprint, blueprint_of
from regretgym.compiled.debugging import DEBUG
from regretgym.compiled.methods import Kernel
from regretgym.compiled.records import Record
from regretgym.compiled.specialising import Specialised

WORTH_COMPILING = 0.5  # seconds, spent or foreseen, by all the records of a blueprint
WORTH_LINKING = 0.003  # seconds, by one record
_PARTS = 256  # records, beyond which linking takes too long
_lock = threading.Lock()


@dataclass
class _Account:
    seconds: float = 0.0
    code: Specialised | None = None


@functools.lru_cache(maxsize=256)
def _account(blueprint: Blueprint, kernel: Kernel) -> _Account:
    return _Account()


class Tiered:
    """A record's kernel that plays up to so many steps, and returns how many it has played.

    It must return after any step that replaces a field of a part that is not `opaque`.
    """

    def __init__(self, record: Record, name: str) -> None:
        self._record, self._name = record, name
        self._seconds, self._steps, self._possible = 0.0, 0, not DEBUG
        self._account: Any = None
        self._linked: Any = None

    def __call__(self, steps: int, ahead: int) -> int:
        """`ahead` is the number of steps that are foreseen, these included."""
        if self._account and self._replaced != self._count_replaced():
            self._linked = self._account = None
        if self._possible and not self._linked:
            timed = self._seconds > WORTH_LINKING / 16
            self._consider(self._seconds / self._steps * ahead if timed else 0.0)
            steps = steps if self._linked else min(steps, 16 * self._steps + 16)
        if self._linked:
            return self._linked(steps)
        general, began = self._record.bind(self._name, steps), time.perf_counter()
        done = general()
        seconds = time.perf_counter() - began
        self._seconds, self._steps = self._seconds + seconds, self._steps + done
        if self._account:
            self._account.seconds += seconds
        return done

    def _consider(self, foreseen: float) -> None:
        if self._seconds + foreseen < WORTH_LINKING:
            return
        kernel = getattr(type(self._record), self._name)
        if not self._account:
            self._parts = list(itertools.islice(self._record.parts(), _PARTS))
            self._replaced = self._count_replaced()
            self._possible = len(self._parts) < _PARTS and not any(
                part.calls_python for part in self._parts
            )
            if not self._possible:
                return
            self._blueprint, self._placement = blueprint_of(self._record)
            self._account = _account(self._blueprint, kernel)
        account = self._account
        if account.code or account.seconds + foreseen >= WORTH_COMPILING:
            with _lock:
                account.code = account.code or Specialised(self._blueprint, kernel)
            self._linked = account.code.link(self._record, self._placement)

    def _count_replaced(self) -> int:
        return sum([vars(part).get("replaced", 0) for part in self._parts])
