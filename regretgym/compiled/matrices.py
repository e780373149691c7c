"""Matrix products on lane arrays.

BLAS would start threads inside ours, cost more than a small product, and round differently
for different batch sizes. Here each entry is one chain of multiply-adds in a fixed order.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from regretgym.compiled.arrays import Floats2, Stack, Vec, View, shared, zeros
from regretgym.compiled.debugging import DEBUG
from regretgym.compiled.expressions import multiply_add
from regretgym.compiled.jit import inline
from regretgym.compiled.loops import loop
from regretgym.compiled.methods import kernel, virtual
from regretgym.compiled.records import Record
from regretgym.compiled.simd import ROOMY, WIDTH, Simd


class LinearMap(Record):
    """A matrix that acts on every lane's vector."""

    @virtual
    def apply(self, out: Vec, x: Vec) -> None:
        """out = A x. The two must not overlap."""
        raise NotImplementedError


def linear_map(matrices: Sequence[NDArray[np.float64]], lanes: int) -> LinearMap:
    """One matrix for all lanes, or one for each."""
    if len(matrices) > 1:
        columns = zeros(*matrices[0].T.shape, lanes)
        columns[...], columns.flags.writeable = np.transpose(matrices), False
        return _PerLane(lanes, columns=columns)
    (matrix,) = matrices
    return _Shared(lanes, matrix=shared(matrix), transposed=shared(matrix.T))


@inline
def _check_sizes(out: Vec, x: Vec, rows: int, columns: int) -> None:
    if len(out) != rows or len(x) != columns:
        raise IndexError("LinearMap.apply(out, x): their rows do not fit the matrix")


class _PerLane(LinearMap):
    columns: Stack

    @kernel
    def apply(self, out: Vec, x: Vec) -> None:
        _check_sizes(out, x, self.columns.shape[1], len(self.columns))
        out[:] = 0
        for j in range(len(x)):
            out[:] = multiply_add(self.columns[j], x[j], out)


class _Shared(LinearMap):
    matrix: Floats2
    transposed: Floats2

    @kernel
    def apply(self, out: Vec, x: Vec) -> None:
        _check_sizes(out, x, self.matrix.shape[0], self.matrix.shape[1])
        if DEBUG:
            out[:] = self.matrix @ x
        else:
            _multiply(out, self.matrix, self.transposed, x)


@intrinsic
def _multiply(typing_context: Any, out: Any, matrix: Any, transposed: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        target, source = View.of(builder, args[0]), View.of(builder, args[3])
        a, a_t = (context.make_array(matrix)(context, builder, each) for each in args[1:3])
        rows, inner = cgutils.unpack_tuple(builder, a.shape)
        whole = builder.and_(target.lanes, rows.type(-WIDTH))

        # Whole vectors of lanes: tiles of the result stay in registers.
        def entry(i: Any, j: Any) -> Any:
            return builder.gep(a.data, [builder.add(builder.mul(i, inner), j)])

        for simd, vectors, k in _strips(builder, whole, [(WIDTH, 4)] * ROOMY + [(WIDTH, 1)]):
            for _, height, i in _strips(builder, rows, [(1, 6), (1, 4), (1, 2), (1, 1)]):
                down = [builder.add(i, i.type(n)) for n in range(height)]
                across = [builder.add(k, k.type(n * WIDTH)) for n in range(vectors)]
                sums = _tile(simd, inner, down, across, entry, source.pointer)
                for (row, lane), value in sums:
                    simd.store(value, target.pointer(row, lane))

        # Each lane that is left: vectors run along the rows of the matrix instead.
        transpose = View(builder, a_t.data, rows, [(inner, rows)])
        with loop(builder, whole, target.lanes) as k:
            for simd, vectors, i in _strips(builder, rows, [(WIDTH, 6), (WIDTH, 1), (1, 1)]):
                across = [builder.add(i, i.type(n * WIDTH)) for n in range(vectors)]
                sums = _tile(
                    simd, inner, [k], across, lambda k, j: source.pointer(j, k), transpose.pointer
                )
                for (_, row), value in sums:
                    for n in range(simd.width):
                        one_row = (
                            builder.extract_element(value, i.type(n)) if simd.width > 1 else value
                        )
                        builder.store(one_row, target.pointer(builder.add(row, i.type(n)), k))
        return context.get_dummy_value()

    return types.none(out, matrix, transposed, x), generate


def _strips(builder: Any, size: Any, shapes: list[tuple[int, int]]) -> Any:
    """Loops that cover `size` with strips of (width, count), widest first."""
    start = size.type(0)
    for width, count in shapes:
        step = size.type(width * count)
        stop = builder.sub(size, builder.urem(builder.sub(size, start), step))
        with loop(builder, start, stop, width * count) as index:
            yield Simd(builder, width), count, index
        start = stop


def _tile(simd: Simd, inner: Any, down: Any, across: Any, scalar: Any, vector: Any) -> Any:
    """Σ_j scalar(i, j) · vector(j, k) for each i in `down` and k in `across`."""
    builder = simd.builder
    sums = [[cgutils.alloca_once_value(builder, simd.constant(0.0)) for _ in across] for _ in down]
    with loop(builder, inner.type(0), inner) as j:
        loaded = [simd.load(vector(j, k)) for k in across]
        for i, row in zip(down, sums, strict=True):
            factor = simd.splat(builder.load(scalar(i, j)))
            for value, slot in zip(loaded, row, strict=True):
                builder.store(simd.call("fmuladd", factor, value, builder.load(slot)), slot)
    return [
        ((i, k), builder.load(slot))
        for i, row in zip(down, sums, strict=True)
        for k, slot in zip(across, row, strict=True)
    ]
