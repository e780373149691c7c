"""Lane arrays: views whose last axis runs over independent runs.

In Python they are NumPy arrays. In a kernel they are a pointer with a shape, so that
slicing one costs nothing and counts no references.
"""

import ctypes
import functools
import math
import operator
from typing import Annotated, Any

import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
    signature,
)
from numba.extending import lower_builtin, lower_getattr, models, register_model
from numpy.typing import ArrayLike, NDArray


class LaneValue(types.Type):
    """A lane array, or an expression of lane arrays. `ndim` counts the lane axis."""

    ndim: int


class LaneArray(LaneValue):
    """The Numba type of a lane array. A `shared` one has one column that serves every lane."""

    mutable = True

    def __init__(self, dtype: Any, ndim: int, shared: bool = False) -> None:
        self.dtype, self.ndim, self.shared = dtype, ndim, shared
        self.entries = np.dtype(dtype.name)
        super().__init__(f"{'Shared' if shared else 'Lanes'}{ndim}[{dtype}]")


F64 = NDArray[np.float64]
I64 = NDArray[np.int64]
Row = Annotated[F64, LaneArray(types.float64, 1)]  # [lane]
Vec = Annotated[F64, LaneArray(types.float64, 2)]  # [coordinate, lane]
Stack = Annotated[F64, LaneArray(types.float64, 3)]  # [item, coordinate, lane]
Col = Annotated[F64, LaneArray(types.float64, 2, shared=True)]  # [coordinate, 1]
IntRow = Annotated[I64, LaneArray(types.int64, 1)]
IntVec = Annotated[I64, LaneArray(types.int64, 2)]
# Ordinary C-contiguous arrays, with no lane axis.
Floats = Annotated[F64, types.float64[::1]]
Floats2 = Annotated[F64, types.float64[:, ::1]]
Floats3 = Annotated[F64, types.float64[:, :, ::1]]
Ints = Annotated[I64, types.int64[::1]]
Ints2 = Annotated[I64, types.int64[:, ::1]]

_CACHE_LINE = 8  # elements
_HEADER = object.__basicsize__
_word_at = ctypes.c_ssize_t.from_address


def zeros(*shape: int, dtype: Any = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    if size < _CACHE_LINE:
        return np.zeros(shape, dtype)
    buffer = np.zeros(size + _CACHE_LINE, dtype)
    return np.ndarray(shape, dtype, buffer, -address_of(buffer) % (8 * _CACHE_LINE))


def shared(values: ArrayLike, dtype: Any = np.float64) -> NDArray[Any]:
    """A read-only copy: data that kernels never change, and that a reset need not restore."""
    array = np.array(values, dtype=dtype, order="C")
    array.setflags(write=False)
    return array


def address_of(array: NDArray[Any]) -> int:
    """`array.ctypes.data`, several times as fast. In NumPy's ABI it follows the object's header."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"expected an array, not a {type(array).__name__}")
    return _word_at(id(array) + _HEADER).value


def column(values: NDArray[Any]) -> NDArray[Any]:
    """View an ordinary 1-D array as a `Col`."""
    return values[:, None]


@register_model(LaneArray)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: LaneArray) -> None:
        members = [("data", types.CPointer(kind.dtype)), ("lanes", types.int64)]
        for axis in range(kind.ndim - 1):
            members += [(f"size{axis}", types.int64), (f"stride{axis}", types.int64)]
        super().__init__(manager, kind, members)


class View:
    """The members of a lane array while code for it is generated. Strides count elements."""

    def __init__(self, builder: Any, data: Any, lanes: Any, axes: list[Any]) -> None:
        self.builder, self.data, self.lanes, self.axes = builder, data, lanes, axes

    @classmethod
    def of(cls, builder: Any, value: Any) -> "View":
        data, lanes, *rest = cgutils.unpack_tuple(builder, value, len(value.type.elements))
        return cls(builder, data, lanes, list(zip(rest[::2], rest[1::2], strict=True)))

    @property
    def shape(self) -> list[Any]:
        return [size for size, _ in self.axes] + [self.lanes]

    def value(self) -> Any:
        members = [self.data, self.lanes, *(each for axis in self.axes for each in axis)]
        return cgutils.make_anonymous_struct(self.builder, members)

    def pointer(self, *indices: Any) -> Any:
        """The address of the element, or of the start of the part, at these leading indices."""
        data = self.data
        for axis, index in enumerate(indices):
            if axis < len(self.axes):
                index = self.builder.mul(index, self.axes[axis][1])
            data = self.builder.gep(data, [index])
        return data

    def equals(self, other: "View") -> Any:
        """Whether two views with as many axes have the same elements in the same places."""
        members = (cgutils.unpack_tuple(self.builder, each.value()) for each in (self, other))
        tests = (self.builder.icmp_unsigned("==", *pair) for pair in zip(*members, strict=True))
        return functools.reduce(self.builder.and_, tests)

    def overlaps(self, other: "View") -> Any:
        """Whether the stretches of memory that they span meet."""
        (start, end), (other_start, other_end) = self._span(), other._span()
        before = functools.partial(self.builder.icmp_unsigned, "<=")
        return self.builder.and_(before(start, other_end), before(other_start, end))

    def _span(self) -> list[Any]:
        last = self.pointer(*(self.builder.sub(size, size.type(1)) for size in self.shape))
        return [self.builder.ptrtoint(each, cgutils.intp_t) for each in (self.data, last)]


def require(context: Any, builder: Any, operation: str, left: Any, right: Any) -> None:
    """In checked code, raise IndexError unless the unsigned comparison holds."""
    if context.enable_boundscheck:
        with cgutils.if_unlikely(
            builder, builder.not_(builder.icmp_unsigned(operation, left, right))
        ):
            message = "an index is out of bounds, or lane arrays differ in shape"
            context.call_conv.return_user_exc(builder, IndexError, (message,))


def indexed_type(array: LaneArray, index: Any) -> Any:
    """The type of `array[index]`: an element, a part, or None for an unsupported index."""
    if isinstance(index, types.SliceType):
        return None if index.has_step else array
    parts = index.types if isinstance(index, types.BaseTuple) else (index,)
    if len(parts) > array.ndim or not all(isinstance(part, types.Integer) for part in parts):
        return None
    left = array.ndim - len(parts)
    return LaneArray(array.dtype, left, array.shared) if left else array.dtype


def locate(context: Any, builder: Any, kinds: Any, values: Any) -> View:
    """The part of an array that an index names. Negative indices do not wrap around."""
    view, (kind, index) = View.of(builder, values[0]), (kinds[1], values[1])
    sizes = view.shape
    if isinstance(kind, types.SliceType):
        bounds = context.make_helper(builder, kind, index)
        start, stop = bounds.start, bounds.stop
        open_ended = builder.icmp_signed("==", stop, stop.type(2**63 - 1))
        stop = builder.select(open_ended, sizes[0], stop)
        require(context, builder, "<=", stop, sizes[0])
        require(context, builder, "<=", start, stop)
        size = builder.sub(stop, start)
        if not view.axes:
            return View(builder, view.pointer(start), size, [])
        axes = [(size, view.axes[0][1]), *view.axes[1:]]
        return View(builder, view.pointer(start), view.lanes, axes)
    if isinstance(kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, index), kind.types, strict=True))
    else:
        pairs = [(index, kind)]
    indices = [context.cast(builder, value, part, types.int64) for value, part in pairs]
    for position, size in zip(indices, sizes, strict=False):
        require(context, builder, "<", position, size)
    return View(builder, view.pointer(*indices), view.lanes, view.axes[len(indices) :])


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(args[0], LaneArray) and (result := indexed_type(*args)):
            return signature(result, *args)
        return None


@lower_builtin(operator.getitem, LaneArray, types.Any)
def _getitem(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    part = locate(context, builder, sig.args, args)
    return part.value() if isinstance(sig.return_type, LaneArray) else builder.load(part.data)


@infer_global(len)
class _Len(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return signature(types.int64, *args) if isinstance(args[0], LaneArray) else None


@lower_builtin(len, LaneArray)
def _len(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return View.of(builder, args[0]).shape[0]


@infer_getattr
class _Attributes(AttributeTemplate):
    key = LaneArray

    def resolve_shape(self, array: LaneArray) -> Any:
        return types.UniTuple(types.int64, array.ndim)


@lower_getattr(LaneArray, "shape")
def _shape(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return cgutils.pack_array(builder, View.of(builder, value).shape)


@infer_global(column)
class _Column(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        (array,) = args
        if isinstance(array, types.Array) and (array.ndim, array.layout) == (1, "C"):
            return signature(LaneArray(array.dtype, 2, shared=True), array)
        return None


@lower_builtin(column, types.Array)
def _column(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    array, one = context.make_array(sig.args[0])(context, builder, args[0]), cgutils.intp_t(1)
    return View(builder, array.data, one, [(array.nitems, one)]).value()
