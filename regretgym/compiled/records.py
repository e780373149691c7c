"""Records: the state of one part of a batch of runs, with methods that kernels can call.

Kernels reach a record through a table of addresses. So each method is compiled once and
cached, and combining parts in a new way compiles nothing. The state itself stays in NumPy
arrays, which is what gets copied and pickled.
"""

import ctypes
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
from numba.core import types

from regretgym.compiled import crossing
from regretgym.compiled.arrays import LaneArray, address_of, zeros
from regretgym.compiled.debugging import DEBUG, interpret
from regretgym.compiled.layout import RecordList, RecordType, layout_of
from regretgym.compiled.methods import Kernel


class Record:
    """Annotated attributes are the fields. Numbers and rows that are not given start at zero."""

    compiled_record = True
    replaced = 0  # how often one of its arrays or records has been swapped for another
    interleaved = False  # whether lanes may lie apart; kernels then take them one at a time

    def __init__(self, lanes: int, **fields: Any) -> None:
        cls: Any = type(self)
        template, in_python, floats, wholes, held = _template(cls)
        words, state = [lanes, *template], self.__dict__
        state["lanes"], state["_alive"] = lanes, {}
        for name, function in in_python.items():
            offset, declared = layout_of(cls).methods[name]
            self._alive[name] = crossing.callback(self, function, declared)
            words[offset] = ctypes.cast(self._alive[name], ctypes.c_void_p).value
        for name, offset in wholes:
            words[offset] = fields.pop(name, 0)
        for name, offset, kind in held:
            if name in fields:
                state[name] = value = fields.pop(name)
            elif type(kind) is LaneArray and kind.ndim == 1:
                state[name] = value = zeros(lanes, dtype=kind.entries)
            else:
                raise TypeError(f"{cls.__qualname__} needs its field {name!r}")
            own = _words(self, name, kind, value)
            words[offset : offset + len(own)] = own
        state["_table"] = table = np.array(words, np.int64)
        state["address"] = table[1] = address_of(table)
        for name, offset in floats:
            table.view(np.float64)[offset] = fields.pop(name, 0.0)
        if fields:
            raise TypeError(f"{cls.__qualname__} has no field {next(iter(fields))!r}")

    @property
    def opaque(self) -> bool:
        """Whether specialised kernels must not rely on its fields, which Python could replace."""
        return bool(_template(cast(Any, type(self)))[1])

    @property
    def calls_python(self) -> bool:
        """Whether a method of its own that is not `seldom` stays in Python."""
        methods = (getattr(type(self), name) for name in _template(cast(Any, type(self)))[1])
        return not all(getattr(method, "is_seldom", False) for method in methods)

    def bind(self, method: str, *args: Any) -> Callable[[], Any]:
        """A method with its arguments fixed: the cheap way to call it many times."""
        offset, declared = layout_of(type(self)).methods[method]
        frame = crossing.frame_of(self, int(self._table[offset]), declared, args)
        if DEBUG:
            return functools.partial(interpret, self, method, args)
        return crossing.prepare(frame, declared, (self, args))

    def __getattr__(self, name: str) -> Any:
        """Numbers live in the table, where kernels change them."""
        offset, kind = layout_of(type(self)).fields.get(name, (0, None))
        if kind is None:
            raise AttributeError(f"{type(self).__qualname__} has no field {name!r}")
        if kind is types.float64:
            return self._table.view(np.float64).item(offset)
        return bool(self._table[offset]) if kind is types.boolean else self._table.item(offset)

    def __setattr__(self, name: str, value: Any) -> None:
        offset, kind = layout_of(type(self)).fields.get(name, (0, None))
        if kind is types.float64:
            self._table.view(np.float64)[offset] = value
        elif kind is types.int64 or kind is types.boolean:
            self._table[offset] = value
            if name in layout_of(type(self)).fixed:
                self.__dict__["replaced"] = self.replaced + 1
        else:
            if kind is not None:
                if name in self.__dict__:
                    self.__dict__["replaced"] = self.replaced + 1
                words = _words(self, name, kind, value)
                self._table[offset : offset + len(words)] = words
            self.__dict__[name] = value

    def parts(self) -> Iterator["Record"]:
        """This record and every record that it holds, each once."""
        seen, waiting = {id(self)}, [self]
        while waiting:
            yield (record := waiting.pop())
            for name, (_, kind) in layout_of(type(record)).fields.items():
                if type(kind) in (RecordType, RecordList):
                    held = record.__dict__[name]
                    for each in held if type(kind) is RecordList else [held]:
                        if id(each) not in seen:
                            seen.add(id(each))
                            waiting.append(each)

    def __getstate__(self) -> Any:
        fields = {name: getattr(self, name) for name in layout_of(type(self)).fields}
        own = fields.keys() | {"lanes", "address", "_table", "_alive", "replaced"}
        others = {name: value for name, value in self.__dict__.items() if name not in own}
        stored = {k: _View(v) if isinstance(v, np.ndarray) else v for k, v in fields.items()}
        return self.lanes, stored, others

    def __setstate__(self, state: Any) -> None:
        lanes, fields, others = state
        Record.__init__(self, lanes, **fields)
        self.__dict__.update(others)


def _words(record: Record, name: str, kind: Any, value: Any) -> list[int]:
    """What stands in a record's table for an array or for other records, once checked."""
    if (sort := type(kind)) is LaneArray:
        words = crossing.describe(kind, value, record.lanes, name)
        if words[1] != 1 and value.shape[-1] > 1 and value.size and not record.interleaved:
            raise ValueError(f"the lanes of {name} must be adjacent in memory")
        return words
    if sort is RecordType:
        if not isinstance(value, kind.cls):
            raise TypeError(f"{name} must be a {kind.cls.__qualname__}, not {value!r}")
        return [value.address]
    if sort is RecordList:
        tables = np.array([_words(record, name, kind.item, each)[0] for each in value], np.int64)
        record._alive[name] = tables
        return [address_of(tables), len(value)]
    fits = value.ndim == kind.ndim and value.flags.c_contiguous
    if not fits or value.dtype != crossing.dtype_named(kind.dtype.name):
        raise TypeError(f"{name} must be a C-contiguous {kind.ndim}-D array of {kind.dtype}")
    return [address_of(value), *value.shape]


class _View:
    """Pickles an array as a view of its owner, so that copies share what the originals share."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __reduce__(self) -> Any:
        array = self.array
        owner = array.base if isinstance(array.base, np.ndarray) else array
        offset = address_of(array) - address_of(owner) if array.size else 0
        return _rebuild, (
            owner,
            offset,
            array.shape,
            array.strides,
            array.dtype,
            array.flags.writeable,
        )


def _rebuild(owner: Any, offset: int, shape: Any, strides: Any, dtype: Any, writeable: bool) -> Any:
    array = np.ndarray(shape, dtype, owner.ravel("K"), offset, strides)
    array.flags.writeable = writeable
    return array


@functools.cache
def _template(cls: type) -> tuple[Any, ...]:
    """A class's table after the lane count, its methods that stay in Python, and its fields:
    the floats, the other numbers, and the arrays and records.
    """
    layout = layout_of(cls)
    table, in_python = np.zeros(layout.size, np.int64), {}
    for name, (offset, _) in layout.methods.items():
        method = inspect.getattr_static(cls, name)
        if not isinstance(method, Kernel):
            in_python[name] = getattr(method, "function", method)
        elif not DEBUG:
            table[offset] = method.address()
    fields = [(name, offset, kind) for name, (offset, kind) in layout.fields.items()]
    floats = [(name, at) for name, at, kind in fields if kind is types.float64]
    wholes = [(name, at) for name, at, kind in fields if kind in (types.int64, types.boolean)]
    held = [each for each in fields if each[:2] not in floats + wholes]
    return table[1:].tolist(), in_python, floats, wholes, held
