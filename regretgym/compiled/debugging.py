"""Debug mode: with REGRETGYM_DEBUG=1, kernels run as plain Python, on NumPy arrays."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types

from regretgym.compiled.arrays import LaneArray
from regretgym.compiled.layout import RecordList, RecordType, layout_of

DEBUG = os.environ.get("REGRETGYM_DEBUG", "") not in ("", "0")


class Lanes(np.ndarray):
    """A lane array. As in machine code, `& |` act on truth values and all else on floats."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        kind = bool if ufunc in (np.bitwise_and, np.bitwise_or, np.invert) else float
        (out,) = options.pop("out", [None])
        result = getattr(ufunc, method)(*(np.asarray(each, kind) for each in inputs), **options)
        if out is None:
            return result.view(Lanes) if isinstance(result, np.ndarray) else result
        out[...] = result
        return out


class Window:
    """Some lanes of a record: what a kernel has as `self`."""

    __slots__ = ("_record", "first_lane", "lanes")
    specialised = False

    def __init__(self, record: Any, first: int, count: int) -> None:
        for name, value in zip(self.__slots__, (record, first, count), strict=True):
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        lanes = f"lanes {self.first_lane}:{self.first_lane + self.lanes}"
        return f"<{type(self._record).__qualname__}, {lanes}, with {', '.join(dir(self))}>"

    def __dir__(self) -> list[str]:
        return list(layout_of(type(self._record)).fields)

    def __getattr__(self, name: str) -> Any:
        record, first, count = self._record, self.first_lane, self.lanes
        layout = layout_of(type(record))
        if name in layout.methods:
            return _method(self, name)
        if name not in layout.fields:
            raise AttributeError(f"{type(record).__qualname__} has no field {name!r}")
        kind, value = layout.fields[name][1], getattr(record, name)
        if isinstance(kind, RecordType):
            return Window(value, first, count)
        if isinstance(kind, RecordList):
            return [Window(each, first, count) for each in value]
        if isinstance(kind, LaneArray) and not kind.shared:
            value = value[..., first : first + count]
        return _inside(kind, value)

    def __setattr__(self, name: str, value: Any) -> None:
        own = getattr(self, name)
        if np.isscalar(own):
            setattr(self._record, name, value)
        elif own.__array_interface__ != np.asarray(value).__array_interface__:  # not `+=`
            raise TypeError(f"write `self.{name}[:] = ...` to fill an array")


def _inside(kind: Any, value: Any) -> Any:
    """A value as kernels see it. NumPy's numbers, unlike Python's, can be divided by zero."""
    if isinstance(kind, LaneArray):
        return value.view(Lanes)
    if isinstance(kind, RecordType) and not isinstance(value, Window):
        return Window(value, 0, value.lanes)
    if isinstance(kind, types.Number):
        return np.dtype(kind.name).type(value)
    return bool(value) if kind == types.boolean else value


def _outside(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return np.asarray(value) if isinstance(value, Lanes) else value


def _method(window: Window, name: str) -> Callable[..., Any]:
    record = window._record
    member = getattr(type(record), name)
    declared = layout_of(type(record)).methods[name][1]

    def call(*args: Any) -> Any:
        args = tuple(_inside(*pair) for pair in zip(declared.args, args, strict=True))
        if getattr(member, "is_kernel", False):
            return _inside(declared.return_type, member.function(window, *args))
        if window.lanes != record.lanes and any(isinstance(each, Lanes) for each in args):
            raise TypeError(f"{type(record).__name__}.{name} must be a kernel to serve some lanes")
        return getattr(record, name)(*map(_outside, args))

    return call


def interpret(record: Any, name: str, args: Any) -> Any:
    """Call a record's method from outside kernels. Machine code gives no warnings."""
    with np.errstate(all="ignore"):
        return _outside(_method(Window(record, 0, record.lanes), name)(*args))
