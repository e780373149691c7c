"""NumPy's normal numbers, draw for draw, by quicker ways through the common cases of its ziggurat.

A word gives a layer and a size. For 98.5% of words, that point lies surely under the curve. For
nearly all others a short series decides. What is left goes to Numba's port of NumPy's method.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.random._constants import fi_double, ki_double, wi_double

from regretgym.compiled.arrays import View
from regretgym.compiled.jit import inline
from regretgym.compiled.loops import loop
from regretgym.compiled.sfc64 import step, unit
from regretgym.compiled.simd import INTEGER, WIDTH, Simd

# By layer, with the sign folded in so that the common case has no branch.
WIDTHS = np.concatenate([wi_double, -wi_double])
INSIDE = np.tile(ki_double, 2).astype(np.int64)
# By what share of its height the curve rises across a layer. The lowest has the tail instead.
_RISES = np.tile(np.append(np.nan, fi_double[:-1] / fi_double[1:] - 1), 2)
# Both in one word: the width, with the top of `INSIDE` in 8 bits that all their exponents share.
_SHARED = 255 << 55
_PACKED = WIDTHS.view(np.int64) & ~_SHARED | INSIDE >> 44 << 55


@inline
def candidate(word: Any) -> Any:
    """A word's point, and whether it is surely the draw."""
    layer, size = word & np.uint64(511), np.int64((word >> np.uint64(9)) & np.uint64(2**52 - 1))
    return size * WIDTHS[layer], size < INSIDE[layer]


@inline
def second_look(word: Any, words: Any) -> Any:
    """Test a doubtful point, and take the next if it fails, with no branch to mispredict.

    `words` is the state after `word`. Returns a draw, the next state, and whether both are sure.
    """
    (x, inside), layer = candidate(word), word & np.uint64(511)
    height, if_under = step(words)
    following, if_over = step(if_under)
    other, other_inside = candidate(following)
    rise = ((2.0**52 * WIDTHS[layer]) ** 2 - x**2) / 2  # of the curve's logarithm; below 1
    gap = unit(height) * _RISES[layer] - rise * (1 + rise / 2)
    under, over = gap < -1e-12, gap > rise**3 / 4 + 1e-12
    mask, (a, b, c, counter) = -np.uint64(under), if_over
    a, b, c = (
        a ^ (a ^ if_under[0]) & mask,
        b ^ (b ^ if_under[1]) & mask,
        c ^ (c ^ if_under[2]) & mask,
    )
    sure = (not inside) & (under | (over & other_inside))
    return x * under + other * over, (a, b, c, counter + mask), sure


@intrinsic
def candidates(typing_context: Any, state: Any, latest: Any, out: Any) -> Any:
    """Step up to 64 streams, in whole vectors. Their words go to `latest`, and the points to
    `out`. Returns a bit for each lane whose point may be doubtful.
    """

    def generate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        streams, words, points = (View.of(builder, each) for each in args)
        simd, b, doubts = (
            Simd(builder, WIDTH),
            builder,
            cgutils.alloca_once_value(builder, INTEGER(0)),
        )
        packed = context.make_constant_array(builder, types.int64[::1], _PACKED)
        table = context.make_array(types.int64[::1])(context, builder, packed).data

        def every(value: int) -> Any:
            return simd.constant(int(value), INTEGER)

        with loop(builder, INTEGER(0), points.lanes, WIDTH) as k:
            places = [streams.pointer(INTEGER(row), k) for row in range(4)]
            first, second, third, counter = map(simd.load, places)
            word = b.add(b.add(first, second), counter)
            turned = b.or_(b.shl(third, every(24)), b.lshr(third, every(40)))
            simd.store(b.xor(second, b.lshr(second, every(11))), places[0])
            simd.store(b.add(third, b.shl(third, every(3))), places[1])
            simd.store(b.add(turned, word), places[2])
            simd.store(b.add(counter, every(1)), places[3])
            simd.store(word, words.pointer(k))
            layers = every(0)
            for n in map(INTEGER, range(WIDTH)):  # through memory, which beats taking `word` apart
                own = b.load_atomic(words.pointer(b.add(k, n)), "monotonic", 8)
                layer = b.load(b.gep(table, [b.and_(own, INTEGER(511))]))
                layers = b.insert_element(layers, layer, n)
            size = b.and_(b.lshr(word, every(9)), every(2**52 - 1))
            width = b.or_(
                b.and_(layers, every(~_SHARED)), every(WIDTHS.view(np.int64)[0] & _SHARED)
            )
            simd.store(
                b.fmul(b.uitofp(size, simd.type), b.bitcast(width, simd.type)), points.pointer(k)
            )
            doubtful = b.icmp_signed(">=", size, b.lshr(b.and_(layers, every(_SHARED)), every(11)))
            bits = b.zext(b.bitcast(doubtful, ir.IntType(WIDTH)), INTEGER)
            b.store(b.or_(b.load(doubts), b.shl(bits, k)), doubts)
        return b.load(doubts)

    return types.int64(state, latest, out), generate
