"""Where a record's fields and methods lie in its table of 64-bit words."""

import functools
import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from numba.core import types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import signature

from regretgym.compiled.arrays import LaneArray

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}


# Fields that no kernel assigns. A specialised kernel has their values built in.
Fixed = Annotated[int, types.int64, "fixed"]
Flag = Annotated[bool, types.boolean, "fixed"]


class RecordType(types.Type):
    """The Numba type of a record seen through a window of its lanes."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__}.{cls.__qualname__}")

    @property
    def key(self) -> type:
        return self.cls

    def can_convert_to(self, context: Any, other: Any) -> Any:
        if isinstance(other, RecordType) and issubclass(self.cls, other.cls):
            return Conversion.safe
        return None


class RecordList(types.Type):
    """The Numba type of a field declared as a list of records."""

    def __init__(self, item: RecordType) -> None:
        self.item = item
        super().__init__(f"list[{item}]")

    @property
    def key(self) -> RecordType:
        return self.item


@dataclass(frozen=True)
class Layout:
    """Word 0 holds the lane count, and word 1 the table's own address, through which a copy of
    the table reaches the numbers that may change. A subclass's members follow those of its base.
    """

    fields: dict[str, tuple[int, Any]]  # offset and Numba type
    methods: dict[str, tuple[int, Any]]  # offset and signature, without `self`
    fixed: frozenset[str]
    size: int


def numba_type(hint: Any) -> Any:
    if typing.get_origin(hint) is typing.Annotated:
        return hint.__metadata__[0]
    if typing.get_origin(hint) is list:
        return RecordList(numba_type(typing.get_args(hint)[0]))
    if hint in _SCALARS:
        return _SCALARS[hint]
    if hasattr(hint, "compiled_record"):
        return RecordType(hint)
    raise TypeError(f"a kernel cannot use a value of type {hint!r}")


def _words(kind: Any) -> int:
    if isinstance(kind, LaneArray):
        return 2 * kind.ndim  # address, step between lanes, then size and stride per axis
    if isinstance(kind, types.Array):
        return 1 + kind.ndim  # address and shape
    return 2 if isinstance(kind, RecordList) else 1


def _layout(cls: type) -> Layout:
    if "compiled_record" in vars(cls):
        return Layout({}, {}, frozenset(), 2)
    (parent,) = cls.__bases__
    base = layout_of(parent)
    fields, methods, size = dict(base.fields), dict(base.methods), base.size
    own = inspect.get_annotations(cls, eval_str=True)
    fixed = base.fixed | {name for name, hint in own.items() if hint in (Fixed, Flag)}
    for name, hint in own.items():
        fields[name] = size, numba_type(hint)
        size += _words(fields[name][1])
    for name, member in vars(cls).items():
        if hasattr(member, "compiled_method") and name not in methods:
            hints = typing.get_type_hints(member.function, include_extras=True)
            result = numba_type(hints.pop("return"))
            methods[name] = size, signature(result, *map(numba_type, hints.values()))
            size += 1
    return Layout(fields, methods, fixed, size)


layout_of: Callable[[type], Layout] = functools.cache(_layout)
