"""How a kernel reads a record's fields and calls its methods."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_cast, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
    signature,
)
from numba.extending import lower_builtin, models, register_model

from regretgym.compiled.arrays import LaneArray, View, require
from regretgym.compiled.layout import RecordList, RecordType, layout_of

WORD = ir.IntType(64)
_WINDOW = [("table", types.CPointer(types.int64)), ("first", types.int64), ("lanes", types.int64)]


class BoundMethod(types.Callable):
    """The Numba type of `record.method`: the record's window and the address to call."""

    def __init__(self, declared: Any) -> None:
        self.declared = declared
        super().__init__(f"method{declared}")

    @property
    def key(self) -> Any:
        return self.declared

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        wanted = self.declared.args
        if kws or len(args) != len(wanted) or None in map(context.can_convert, args, wanted):
            return None
        return signature(self.declared.return_type, *wanted, recvr=self)

    def get_call_signatures(self) -> Any:
        return [self.declared], False

    def get_impl_key(self, sig: Any) -> Any:
        return BoundMethod


@register_model(RecordType)
class _RecordModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WINDOW)


@register_model(RecordList)
@register_model(BoundMethod)
class _ExtendedModel(models.StructModel):
    """A window and one more word: the list's length, or the method's address."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [*_WINDOW, ("extra", types.int64)])


@lower_cast(RecordType, RecordType)
def _upcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value


def _member_type(record: RecordType, name: str) -> Any:
    layout = layout_of(record.cls)
    if name in layout.methods:
        return BoundMethod(layout.methods[name][1])
    if name in layout.fields:
        return layout.fields[name][1]
    return {"lanes": types.int64, "first_lane": types.int64, "specialised": types.boolean}.get(name)


@infer_getattr
class _Members(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return _member_type(record, name)


def _slot(builder: Any, table: Any, offset: int, kind: Any = WORD) -> Any:
    return builder.bitcast(builder.gep(table, [WORD(offset)]), kind.as_pointer())


def _number(builder: Any, record: RecordType, table: Any, name: str, kind: Any) -> Any:
    """Where a number field lies."""
    layout = layout_of(record.cls)
    if name not in layout.fixed:
        table = builder.load(_slot(builder, table, 1, table.type))
    return _slot(builder, table, layout.fields[name][0], kind)


@lower_getattr_generic(RecordType)
def _getattr(context: Any, builder: Any, record: RecordType, value: Any, name: str) -> Any:
    table, first, lanes = cgutils.unpack_tuple(builder, value, 3)
    if name in ("lanes", "first_lane"):
        return lanes if name == "lanes" else first
    if name == "specialised":  # whether this table is a copy
        return builder.icmp_unsigned(
            "!=", table, builder.load(_slot(builder, table, 1, table.type))
        )
    layout, kind = layout_of(record.cls), _member_type(record, name)
    offset = (layout.fields | layout.methods)[name][0]

    def word(index: int, element: Any = WORD) -> Any:
        return builder.load(_slot(builder, table, offset + index, element))

    if isinstance(kind, BoundMethod):
        return cgutils.make_anonymous_struct(builder, [table, first, lanes, word(0)])
    if isinstance(kind, RecordType | RecordList):
        length = [word(1)] if isinstance(kind, RecordList) else []
        return cgutils.make_anonymous_struct(builder, [word(0, table.type), first, lanes, *length])
    if isinstance(kind, LaneArray):
        data = word(0, context.get_data_type(kind.dtype).as_pointer())
        axes = [(word(2 * axis), word(2 * axis + 1)) for axis in range(1, kind.ndim)]
        if kind.shared:
            return View(builder, data, WORD(1), axes).value()
        require(context, builder, "<=", builder.add(first, lanes), builder.load(table))
        start = builder.mul(first, word(1)) if record.cls.interleaved else first
        return View(builder, builder.gep(data, [start]), lanes, axes).value()
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        shape = [word(1 + axis) for axis in range(kind.ndim)]
        strides = [WORD(8)]
        for size in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        data = word(0, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=8, meminfo=None
        )
        return array._getvalue()
    if kind == types.boolean:
        return cgutils.is_not_null(
            builder, builder.load(_number(builder, record, table, name, WORD))
        )
    return builder.load(_number(builder, record, table, name, context.get_value_type(kind)))


@lower_setattr_generic(RecordType)
def _setattr(context: Any, builder: Any, sig: Any, args: Any, name: str) -> None:
    layout = layout_of(sig.args[0].cls)
    kind = layout.fields[name][1]
    value = context.cast(builder, args[1], sig.args[1], kind)
    if isinstance(kind, LaneArray):  # `self.x += y` ends by assigning x to itself
        own = _getattr(context, builder, sig.args[0], args[0], name)
        pointers = (View.of(builder, each).data for each in (own, value))
        with cgutils.if_unlikely(builder, builder.icmp_unsigned("!=", *pointers)):
            message = f"write `self.{name}[:] = ...` to fill an array"
            context.call_conv.return_user_exc(builder, TypeError, (message,))
        return
    if not isinstance(kind, types.Number | types.Boolean) or name in layout.fixed:
        raise TypeError(f"a kernel cannot replace the field {name!r}")
    if kind == types.boolean:
        value = builder.zext(value, WORD)
    table = builder.extract_value(args[0], 0)
    builder.store(value, _number(builder, sig.args[0], table, name, value.type))


def call_method(context: Any, builder: Any, declared: Any, method: Any, args: Any) -> Any:
    """Emit a call through a method's address. Returns Numba's status and the result."""
    *window, address = cgutils.unpack_tuple(builder, method, 4)
    kinds = (RecordType(object), *declared.args)
    function = context.call_conv.get_function_type(declared.return_type, kinds)
    callee = builder.inttoptr(address, function.as_pointer())
    values = [cgutils.make_anonymous_struct(builder, window), *args]
    return context.call_conv.call_function(builder, callee, declared.return_type, kinds, values)


@lower_builtin(BoundMethod, BoundMethod, types.VarArg(types.Any))
def _call(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    lanes = builder.extract_value(args[0], 2)
    for kind, value in zip(sig.args, args, strict=True):
        if isinstance(kind, LaneArray) and not kind.shared:
            require(context, builder, "==", View.of(builder, value).lanes, lanes)
    status, result = call_method(context, builder, sig.args[0].declared, args[0], args[1:])
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return result


@infer_global(operator.getitem)
class _Item(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(args[0], RecordList) and isinstance(args[1], types.Integer):
            return signature(args[0].item, args[0], types.int64)
        return None


@lower_builtin(operator.getitem, RecordList, types.int64)
def _item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    tables, first, lanes, length = cgutils.unpack_tuple(builder, args[0], 4)
    require(context, builder, "<", args[1], length)
    table = builder.inttoptr(builder.load(builder.gep(tables, [args[1]])), tables.type)
    return cgutils.make_anonymous_struct(builder, [table, first, lanes])


@infer_global(len)
class _Len(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return signature(types.int64, *args) if isinstance(args[0], RecordList) else None


@lower_builtin(len, RecordList)
def _len(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 3)
