"""The one loop that an assignment to a lane array compiles into."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from regretgym.compiled.arrays import LaneArray, LaneValue, View, require
from regretgym.compiled.simd import WIDTH, Simd

Emit = Callable[..., Any]  # (simd, *operands) -> value
_LONG = 3 * WIDTH  # rows from which a reduction is worth splitting
AS_WRITTEN = "llvm.loop.disable_nonforced"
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
def loop(builder: Any, start: Any, stop: Any, step: int = 1, long: bool = False) -> Iterator[Any]:
    """A counted loop that LLVM leaves as written: its rewrites only slow short loops down.

    Specialised code knows the count, and may unroll one that is not `long`.
    """
    with cgutils.for_range_slice(builder, start, stop, start.type(step)) as (index, _):
        yield index
        latch, module = builder.block, builder.module
    names = [AS_WRITTEN] + ["llvm.loop.unroll.disable"] * long
    hints = [module.add_metadata([ir.MetaDataString(module, name)]) for name in names]
    identity = ir.values.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, *hints)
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
    """Evaluates nodes for the lanes from `first` on, as many as `simd` holds.

    A lane that is `alone` may have adjacent rows. With `down`, a vector holds consecutive rows
    of that one lane instead.
    """

    def __init__(
        self, context: Any, simd: Simd, first: Any, alone: bool = False, down: bool = False
    ) -> None:
        self.context, self.simd, self.builder, self.first = context, simd, simd.builder, first
        self.alone, self.down = alone, down
        self.settled: dict[Node, Any] = {}

    def prepare(self, node: Node, rows: Any) -> None:
        """Before a loop over rows: compute what is the same in every row."""
        if not node.varies_by_row:
            self.settled[node] = self.evaluate(node)
        elif isinstance(node.kind, LaneArray):
            require(self.context, self.builder, "==", node.value.shape[0], rows)
        else:
            for child in node.children:
                self.prepare(child, rows)

    def turned(self) -> "Chunk":
        """This single lane, with vectors that run down its rows."""
        chunk = Chunk(self.context, Simd(self.builder, WIDTH), self.first, down=True)
        chunk.settled = self.settled
        return chunk

    def adjacent(self, node: Node, *others: View) -> Any:
        """Whether the rows of all these arrays lie next to each other, as in a batch of one."""
        views = [array.value for array in node.arrays(by_row=True)] + list(others)
        strides = [view.axes[0][1] for view in views]
        tests = [self.builder.icmp_signed("==", stride, stride.type(1)) for stride in strides]
        return functools.reduce(self.builder.and_, tests)

    def evaluate(self, node: Node, row: Any = None) -> Any:
        simd, kind = self.simd, node.kind
        if node in self.settled:
            return simd.splat(self.settled[node]) if self.down else self.settled[node]
        if isinstance(kind, LaneArray):
            leading = [row] if kind.ndim == 2 else []
            if not kind.shared:
                return simd.load(node.value.pointer(*leading, self.first))
            pointer = node.value.pointer(*leading)
            return simd.load(pointer) if self.down else simd.splat(self.builder.load(pointer))
        if not isinstance(kind, Expression):
            return simd.splat(node.value)
        if kind.operation in REDUCTIONS:
            return self._reduce(node.children[0], *REDUCTIONS[kind.operation])
        operands = [self.evaluate(child, row) for child in node.children]
        return ELEMENTWISE[kind.operation](simd, *operands)

    def _reduce(self, node: Node, combine: Emit, start: float) -> Any:
        """Long columns are folded in WIDTH interleaved parts, whichever way vectors run."""
        simd, builder = self.simd, self.builder
        rows = next(node.arrays(by_row=True)).value.shape[0]
        self.prepare(node, rows)
        zero, result = rows.type(0), cgutils.alloca_once_value(builder, simd.constant(start))

        def fold(chunk: Chunk, begin: Any, end: Any, step: int, into: Any = None) -> Any:
            if into is None:
                into = cgutils.alloca_once_value(builder, chunk.simd.constant(start))
            with loop(builder, begin, end, step) as row:
                value = chunk.evaluate(node, row)
                builder.store(combine(chunk.simd, builder.load(into), value), into)
            return builder.load(into)

        def include(value: Any) -> None:
            builder.store(combine(simd, builder.load(result), value), result)

        long = builder.icmp_signed(">=", rows, rows.type(_LONG))
        whole = builder.select(long, builder.and_(rows, rows.type(-WIDTH)), zero)
        with builder.if_then(long):
            adjacent = self.adjacent(node) if self.alone else cgutils.false_bit
            if self.alone:
                with builder.if_then(adjacent):
                    parts = fold(self.turned(), zero, whole, WIDTH)
                    for part in range(WIDTH):
                        include(builder.extract_element(parts, rows.type(part)))
            with (
                builder.if_then(builder.not_(adjacent)),
                loop(builder, zero, rows.type(WIDTH), long=True) as part,
            ):
                include(fold(self, part, whole, WIDTH))
        return fold(self, whole, rows, 1, result)


def each_chunk(
    context: Any, builder: Any, node: Node, lanes: Any, body: Callable[[Chunk], None], wide: bool
) -> None:
    """Call `body` on whole vectors of lanes, then on the lanes that are left, one by one."""
    for array in node.arrays():
        if not array.kind.shared:
            require(context, builder, "==", array.value.lanes, lanes)
    whole = builder.and_(lanes, lanes.type(-WIDTH)) if wide else lanes.type(0)
    spans = [(WIDTH, lanes.type(0), whole)] * wide + [(1, whole, lanes)]
    with builder.if_else(builder.icmp_signed("==", lanes, lanes.type(1))) as (alone, several):
        with alone:  # worth its own copy: the loops' set-up would cost more than the work
            body(Chunk(context, Simd(builder, 1), lanes.type(0), alone=True))
        with several:
            for width, start, stop in spans:
                with loop(builder, start, stop, width) as first:
                    body(Chunk(context, Simd(builder, width), first))


def assign(context: Any, builder: Any, kind: LaneArray, target: View, node: Node) -> None:
    """Like NumPy, checked code goes through a copy if the target overlaps an operand."""
    if not context.enable_boundscheck:
        return _fill(context, builder, kind, target, node)
    tangled = cgutils.false_bit
    for array in node.arrays():
        in_place = target.equals(array.value) if array.kind == kind else cgutils.false_bit
        risky = builder.and_(target.overlaps(array.value), builder.not_(in_place))
        tangled = builder.or_(tangled, risky)
    data = cgutils.alloca_once_value(builder, target.data)
    with builder.if_then(tangled):
        size = functools.reduce(builder.mul, target.shape, cgutils.intp_t(8))
        memory = context.nrt.allocate(builder, size)
        builder.store(builder.bitcast(memory, target.data.type), data)
    axes = [(rows, builder.select(tangled, target.lanes, stride)) for rows, stride in target.axes]
    result = View(builder, builder.load(data), target.lanes, axes)
    _fill(context, builder, kind, result, node)
    with builder.if_then(tangled):
        with cgutils.loop_nest(builder, target.shape, cgutils.intp_t) as index:
            builder.store(builder.load(result.pointer(*index)), target.pointer(*index))
        context.nrt.free(builder, builder.bitcast(result.data, cgutils.voidptr_t))


def _fill(context: Any, builder: Any, kind: LaneArray, target: View, node: Node) -> None:
    def store(chunk: Chunk, *row: Any) -> None:
        value = chunk.simd.number(chunk.evaluate(node, *row))
        if isinstance(kind.dtype, types.Integer):
            value = builder.fptosi(value, chunk.simd.widen(cgutils.intp_t))
        chunk.simd.store(value, target.pointer(*row, chunk.first))

    def fill_rows(chunk: Chunk) -> None:
        rows = target.shape[0]
        chunk.prepare(node, rows)
        done = rows.type(0)
        if chunk.alone:
            whole = builder.and_(rows, rows.type(-WIDTH))
            done = builder.select(chunk.adjacent(node, target), whole, done)
            with loop(builder, rows.type(0), done, WIDTH) as row:
                store(chunk.turned(), row)
        with loop(builder, done, rows) as row:
            store(chunk, row)

    body = fill_rows if kind.ndim == 2 else store
    each_chunk(context, builder, node, target.lanes, body, wide=not kind.shared)
