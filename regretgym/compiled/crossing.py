"""Calls between Python and kernels, in both directions."""

import ctypes
import functools
import hashlib
import threading
import types as python_types
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import signature
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from regretgym.compiled.access import BoundMethod, call_method
from regretgym.compiled.arrays import LaneArray, address_of
from regretgym.compiled.checking import locate_failure
from regretgym.compiled.jit import compile_function
from regretgym.compiled.layout import RecordType

_PYTHON_ERROR = -1  # Numba's status for "Python has the exception"
_raised = threading.local()


class _CallbackError(Exception):
    """Tells the Python caller of a kernel to raise what a callback has stored."""


def describe(kind: LaneArray, array: Any, lanes: int, name: str) -> list[int]:
    """An array's address, step between lanes, and size and stride per axis, once checked."""
    lanes = 1 if kind.shared else lanes
    if not isinstance(array, np.ndarray) or array.dtype != kind.entries:
        raise TypeError(f"{name} must be an array of {kind.dtype}")
    if len(shape := array.shape) != kind.ndim or shape[-1] != lanes:
        raise ValueError(f"{name} needs {kind.ndim} axes, the last of {lanes}: got {array.shape}")
    strides = array.strides
    if len(shape) == 1:
        return [address_of(array), strides[0] // 8]
    words = [address_of(array), strides[-1] // 8, shape[0], strides[0] // 8]
    for axis in range(1, len(shape) - 1):
        words += shape[axis], strides[axis] // 8
    return words


@functools.cache
def dtype_named(name: str) -> Any:
    return np.dtype(name)


def frame_of(record: Any, address: int, declared: Any, args: Any) -> Any:
    """The words of a bound method and of its arguments, once checked."""
    words = [record.address, 0, record.lanes, address]
    for kind, value in zip(declared.args, args, strict=True):
        if type(kind) is LaneArray:
            data, step, *axes = describe(kind, value, record.lanes, "an argument")
            if step != 1 and value.shape[-1] > 1 and value.size:
                raise ValueError("an argument's lanes must be adjacent in memory")
            words += [data, value.shape[-1], *axes]
        elif type(kind) is RecordType:
            if not isinstance(value, kind.cls) or value.lanes != record.lanes:
                raise TypeError(f"expected a {kind.cls.__name__} with {record.lanes} lanes")
            words += [value.address, 0, value.lanes]
        else:
            words.append(np.array(value, dtype_named(kind.name)).view(np.int64).item())
    return np.array(words, dtype=np.int64)


def prepare(frame: Any, declared: Any, owners: Any) -> Callable[[], Any]:
    """A function that makes a frame's call without the GIL, and keeps its `owners` alive."""
    entry, start = _entry_point(declared), address_of(frame)

    def call(_alive: Any = (frame, owners)) -> Any:
        try:
            return entry(start)
        except _CallbackError as signal:
            locate_failure(signal)  # only to forget the places: the error has its own traceback
            error = _raised.__dict__.pop("error")
        except Exception as failure:
            locate_failure(failure)
            raise
        raise error

    return call


class _Frame(types.Type):
    """The address of a bound method followed by its arguments."""

    def __init__(self, declared: Any) -> None:
        self.declared = declared
        super().__init__(f"frame{declared}")


register_model(_Frame)(models.OpaqueModel)


@unbox(_Frame)
def _unbox(kind: Any, value: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(value))


@intrinsic
def _call_frame(typing_context: Any, frame: Any) -> Any:
    declared = frame.declared

    def generate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        kinds = types.Tuple((BoundMethod(declared), *declared.args))
        pointer = builder.bitcast(args[0], context.get_value_type(kinds).as_pointer())
        method, *values = cgutils.unpack_tuple(builder, builder.load(pointer), len(kinds))
        status, result = call_method(context, builder, declared, method, values)
        with cgutils.if_unlikely(builder, status.is_python_exc):
            context.call_conv.return_user_exc(builder, _CallbackError, ())
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    return declared.return_type(frame), generate


def _enter(frame: Any) -> Any:
    return _call_frame(frame)


@functools.cache
def _entry_point(declared: Any) -> Callable[[int], Any]:
    erased = (
        RecordType(object) if isinstance(each, RecordType) else each for each in declared.args
    )
    return _compile_entry(signature(declared.return_type, *erased))


@functools.cache
def _compile_entry(declared: Any) -> Callable[[int], Any]:
    # A name per signature gives each its own cache file, which processes cannot mix up.
    function = python_types.FunctionType(_enter.__code__, globals())
    function.__qualname__ = f"enter_{hashlib.sha256(str(declared).encode()).hexdigest()[:12]}"
    result = compile_function(function, declared.return_type(_Frame(declared)), nogil=True)
    _kept.append(result)
    return result.entry_point


_kept: list[Any] = []


def callback(record: Any, function: Callable[..., Any], declared: Any) -> Any:
    """Machine code that lets kernels call a method written in plain Python."""
    arguments: list[Any] = [ctypes.c_void_p] * 3 + [ctypes.c_int64] * 2
    for kind in declared.args:
        if isinstance(kind, LaneArray):
            arguments += [ctypes.c_int64] * (2 * kind.ndim)
        elif kind in (types.int64, types.float64):
            arguments.append(ctypes.c_double if kind == types.float64 else ctypes.c_int64)
        else:
            raise TypeError(f"{function.__qualname__} takes a {kind}, so it must be a kernel")
    if declared.return_type != types.none:
        raise TypeError(f"{function.__qualname__} returns a value, so it must be a kernel")
    owner, whole = weakref.ref(record), record.lanes
    takes_lanes = any(isinstance(kind, LaneArray) for kind in declared.args)

    def call(result: int, info: int, table: int, first: int, lanes: int, *words: Any) -> int:
        try:
            if lanes != whole and takes_lanes:
                raise TypeError(f"{function.__qualname__} must be a kernel to serve single lanes")
            function(owner(), *_arguments(declared, iter(words)))
        except BaseException as error:
            _raised.error = error
            return _PYTHON_ERROR
        return 0

    return ctypes.CFUNCTYPE(ctypes.c_int32, *arguments)(call)


def _arguments(declared: Any, words: Iterator[Any]) -> Iterator[Any]:
    for kind in declared.args:
        if isinstance(kind, LaneArray):
            yield _view(kind.dtype.name, *[next(words) for _ in range(2 * kind.ndim)])
        else:
            yield next(words)


@functools.lru_cache(maxsize=4096)
def _view(dtype: str, address: int, lanes: int, *axes: int) -> Any:
    shape, strides = (*axes[::2], lanes), (*(8 * stride for stride in axes[1::2]), 8)
    if 0 in shape:
        return np.empty(shape, dtype)
    span = 8 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    memory: Any = (ctypes.c_char * span).from_address(address)
    return np.ndarray(shape, dtype, memory, 0, strides)
