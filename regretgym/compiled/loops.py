"""The one loop that an assignment to a lane array compiles into."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from regretgym.compiled.arrays import LaneArray, LaneValue, View, require
from regretgym.compiled.simd import WIDTH, Simd

Emit = Callable[..., Any]  # (simd, *operands) -> value
ELEMENTWISE: dict[str, Emit] = {}
REDUCTIONS: dict[str, tuple[Emit, float]] = {}  # how to combine, and the starting value


class Expression(LaneValue):
    """The Numba type of an operation that is yet to be carried out. It holds its operands."""

    def __init__(self, operation: str, operands: tuple[Any, ...]) -> None:
        self.operation, self.operands = operation, operands
        widest = max(each.ndim for each in operands if isinstance(each, LaneValue))
        self.ndim = 1 if operation in REDUCTIONS else widest
        super().__init__(f"{operation}({', '.join(each.name for each in operands)})")


@contextmanager
def loop(builder: Any, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """A counted loop that LLVM leaves as written: its rewrites only slow short loops down."""
    with cgutils.for_range_slice(builder, start, stop, start.type(step)) as (index, _):
        yield index
        latch, module = builder.block, builder.module
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.disable_nonforced")])
    identity = ir.values.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, hint)
    latch.terminator.set_metadata("llvm.loop", identity)


@dataclass(eq=False)
class Node:
    """One operand while code is generated: a number, an array, or an operation on others."""

    kind: Any
    value: Any
    children: list["Node"] = field(default_factory=list)

    @classmethod
    def of(cls, context: Any, builder: Any, kind: Any, value: Any) -> "Node":
        if isinstance(kind, LaneArray):
            return cls(kind, View.of(builder, value))
        if not isinstance(kind, Expression):
            return cls(kind, context.cast(builder, value, kind, types.float64))
        values = cgutils.unpack_tuple(builder, value, len(kind.operands))
        pairs = zip(kind.operands, values, strict=True)
        return cls(kind, None, [cls.of(context, builder, *pair) for pair in pairs])

    @property
    def varies_by_row(self) -> bool:
        return getattr(self.kind, "ndim", 0) == 2

    def arrays(self, by_row: bool = False) -> Iterator["Node"]:
        """The arrays that it reads; with `by_row`, those that share its rows."""
        if by_row and not self.varies_by_row:
            return
        if isinstance(self.kind, LaneArray):
            yield self
        for child in self.children:
            yield from child.arrays(by_row)


class Chunk:
    """Evaluates nodes for the lanes from `first` on, as many as `simd` holds."""

    def __init__(self, context: Any, simd: Simd, first: Any) -> None:
        self.context, self.simd, self.builder, self.first = context, simd, simd.builder, first
        self.settled: dict[Node, Any] = {}

    @contextmanager
    def each_row(self, node: Node, rows: Any) -> Iterator[Any]:
        """A loop in which to evaluate `node`. What is the same in every row is computed first."""
        for array in node.arrays(by_row=True):
            require(self.context, self.builder, "==", array.value.shape[0], rows)
        self._settle(node)
        with loop(self.builder, rows.type(0), rows) as row:
            yield row

    def _settle(self, node: Node) -> None:
        if node.varies_by_row:
            for child in node.children:
                self._settle(child)
        else:
            self.settled[node] = self.evaluate(node)

    def evaluate(self, node: Node, row: Any = None) -> Any:
        simd, kind = self.simd, node.kind
        if node in self.settled:
            return self.settled[node]
        if isinstance(kind, LaneArray):
            leading = [row] if kind.ndim == 2 else []
            if kind.shared:
                return simd.splat(self.builder.load(node.value.pointer(*leading)))
            return simd.load(node.value.pointer(*leading, self.first))
        if not isinstance(kind, Expression):
            return simd.splat(node.value)
        if kind.operation in REDUCTIONS:
            return self._reduce(node.children[0], kind.operation)
        operands = [self.evaluate(child, row) for child in node.children]
        return ELEMENTWISE[kind.operation](simd, *operands)

    def _reduce(self, node: Node, operation: str) -> Any:
        simd, builder, (combine, start) = self.simd, self.builder, REDUCTIONS[operation]
        result = cgutils.alloca_once_value(builder, simd.constant(start))
        inner_product = operation == "total" and getattr(node.kind, "operation", "") == "mul"
        with self.each_row(node, next(node.arrays(by_row=True)).value.shape[0]) as row:
            if inner_product:  # rounds as a matrix product does
                a, b = (simd.number(self.evaluate(child, row)) for child in node.children)
                builder.store(simd.call("fmuladd", a, b, builder.load(result)), result)
            else:
                builder.store(combine(simd, builder.load(result), self.evaluate(node, row)), result)
        return builder.load(result)


def each_chunk(
    context: Any, builder: Any, node: Node, lanes: Any, body: Callable[[Chunk], None], wide: bool
) -> None:
    """Call `body` on whole vectors of lanes, then on the lanes that are left, one by one."""
    for array in node.arrays():
        if not array.kind.shared:
            require(context, builder, "==", array.value.lanes, lanes)
    whole = builder.and_(lanes, lanes.type(-WIDTH)) if wide else lanes.type(0)
    spans = [(WIDTH, lanes.type(0), whole)] * wide + [(1, whole, lanes)]
    for width, start, stop in spans:
        with loop(builder, start, stop, width) as first:
            body(Chunk(context, Simd(builder, width), first))


def assign(context: Any, builder: Any, kind: LaneArray, target: View, node: Node) -> None:
    def body(chunk: Chunk) -> None:
        def store(row: Any) -> None:
            value = chunk.simd.number(chunk.evaluate(node, row))
            if isinstance(kind.dtype, types.Integer):
                value = builder.fptosi(value, chunk.simd.widen(cgutils.intp_t))
            chunk.simd.store(value, target.pointer(*[row] * (kind.ndim - 1), chunk.first))

        if kind.ndim == 2:
            with chunk.each_row(node, target.shape[0]) as row:
                store(row)
        else:
            store(None)

    each_chunk(context, builder, node, target.lanes, body, wide=not kind.shared)
