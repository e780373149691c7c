"""Checking what users pass in, before any of it reaches compiled code."""

import difflib
import math
import numbers
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.compiled import shared

MAX_DIMENSION = 1_000_000  # coordinates of one action
MAX_AGENTS = 4096  # of a task, where each hears from all
MAX_SEATS = 100_000  # of a game
MAX_ROUNDS = 10**12  # also the longest delay
MAX_SEEDS = 1_000_000
MAX_BYTES = 8 * 2**30  # any one array
MAX_MAGNITUDE = 1e100  # squares and their sums stay finite below it, and non-zero above 1/it

_WHOLE, _REAL = (int, numbers.Integral), (float, int, numbers.Real)  # the plain types test faster


class IncompatibleError(ValueError):
    """An agent cannot play in this seat, or two parts of an environment cannot work together."""


def plain(value: Any) -> Any:
    """Python's own form of a NumPy scalar, or of an array with no axes."""
    scalar = isinstance(value, np.generic) or (type(value) is np.ndarray and not value.ndim)
    return value.item() if scalar else value


def integer(name: str, value: Any, low: int = 0, high: int = MAX_ROUNDS) -> int:
    value = plain(value)
    whole = value.is_integer() if isinstance(value, float) else isinstance(value, _WHOLE)
    if not whole or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= value <= high:
        rule = f"at most {high:,}" if value > high else f"at least {low}"
        sign = "cannot be negative: it " if value < 0 <= low else ""
        raise ValueError(f"{name} {sign}must be {rule}, not {value}")
    return int(value)


def number(
    name: str, value: Any, low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE
) -> float:
    value = plain(value)
    if not isinstance(value, _REAL) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if value < low or not value <= high:
        span = f"from {low:.15g} to {high:.15g}"
        raise ValueError(f"{name} must be a finite number {span}, not {value}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return number(name, value, 1 / MAX_MAGNITUDE)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def array(name: str, value: Any, ndim: int | Collection[int]) -> NDArray[np.float64]:
    """A read-only float64 copy that is non-empty, finite and has one of the given ranks."""
    if hasattr(value, "mask") and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries: fill them, or leave them out")
    if isinstance(value, range | np.ndarray):
        fits_in_memory(name, getattr(value, "size", None) or len(value))
    try:
        given = np.asarray(value)
        if given.dtype.kind not in "biufO":
            raise TypeError(f"it holds {given.dtype}")
        result = shared(given)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    ranks = [ndim] if isinstance(ndim, int) else sorted(ndim)
    if result.ndim not in ranks or not result.size:
        wanted = " or ".join(map(str, ranks))
        raise ValueError(
            f"{name} needs {wanted} axes and some entries: its shape is {result.shape}"
        )
    size = np.abs(result).max() if result.ndim else abs(float(result))
    if not size <= MAX_MAGNITUDE:
        at = tuple(np.argwhere(~(np.abs(result) <= MAX_MAGNITUDE))[0].tolist())
        where = f"{name}{list(at)}" if at else name
        raise ValueError(f"{where} is {result[at]}: it must be finite, within ±{MAX_MAGNITUDE:g}")
    if 0 < size < 1 / MAX_MAGNITUDE:
        raise ValueError(f"{name} is all below {1 / MAX_MAGNITUDE:g} in size: rescale it")
    return result


def integers(name: str, value: Any, ndim: int | Collection[int], low: int = 0) -> NDArray[np.int64]:
    values = array(name, value, ndim)
    wrong = (values != np.round(values)) | (values < low) | (values > MAX_ROUNDS)
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        integer(f"{name}{list(at)}", values.item(at), low)
    return shared(values, np.int64)


def vector(name: str, value: Any, size: int) -> NDArray[np.float64]:
    """`size` numbers, from as many or from one."""
    values = array(name, value, (0, 1))
    if values.ndim and len(values) != size:
        raise ValueError(f"{name} needs {size} entries, not {len(values)}")
    return values if values.ndim else shared(np.full(size, values))


def choice(name: str, value: Any, options: Collection[Any]) -> Any:
    value = plain(value)
    if not any(type(value) is type(option) and value == option for option in options):
        raise ValueError(f"unknown {name} {value!r}.{suggestion(value, options)}")
    return value


def suggestion(value: Any, options: Iterable[Any]) -> str:
    """The sentences that end an error about an unknown name."""
    names = {str(option).lower(): option for option in options}
    near = difflib.get_close_matches(str(value).lower(), names, n=1)
    guess = f" Did you mean {names[near[0]]!r}?" if near else ""
    listed = [repr(option) for option in names.values()]
    return f"{guess} Choose from {', '.join(listed[:40])}{', ...' * (len(listed) > 40)}."


def fits_in_memory(what: str, *shape: int, remedy: str = "") -> None:
    """Refuse an array of 64-bit entries before it is allocated."""
    if (size := 8 * math.prod(shape)) > MAX_BYTES:
        limit = f"the limit is {MAX_BYTES // 2**30} GiB"
        raise ValueError(
            f"{what} would take {size / 2**30:,.1f} GiB, and {limit}. {remedy}".strip()
        )
