"""Calling a user's function from a kernel: back in Python or, under `rg.jit`, in machine code.

Either way its `rng` is a NumPy generator whose state is that of the lane's own stream. So its draws
are the same in both, and in any batch, and copies and resets treat them like any others.
"""

import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from regretgym.compiled import Floats, Floats2, Ints, Ints2, Random, Record, Vec, kernel, virtual
from regretgym.compiled.methods import seldom
from regretgym.compiled.users.guarded import guarded

Caller = Callable[[Ints, Floats, Any], Any]
"""Passes on what the user's function takes of a row's numbers, its array and the generator."""

_WORDS = 5  # of SFC64: its state, and half a draw that it may have kept
_scratch = threading.local()


class PartCalls(Record):
    """A call reads one row of `numbers` and of `values`, and leaves its result in `values`."""

    random: Random
    draws: bool  # whether the function takes `rng`
    numbers: Ints2
    values: Floats2
    sizes: Ints  # of the results, of which `values` holds as much as fits
    words: Ints
    spare: Floats

    @virtual
    def run(self, first: int, count: int, size: int) -> None:
        """Make the first `count` calls, on arrays of `size`. They draw from lane `first` on."""
        call = self.function.caller
        arrays = self.values[:count, :size].copy() if size else [None] * count
        rows = zip(self.numbers[:count].tolist(), arrays, strict=True)
        try:
            if self.draws:
                (rng, words, spare), results = _generator(), []
                state = self.random.state[:, first : first + count].T
                own = (copied := state.copy()).reshape(-1).data
                for i, (numbers, x) in zip(range(0, len(own), 4), rows, strict=True):
                    words[:], spare[0] = own[i : i + 4], 0
                    results.append(_kept(call(numbers, x, rng)))
                    own[i : i + 4] = words
                state[:] = copied
            else:
                results = [_kept(call(numbers, x, None)) for numbers, x in rows]
        except Exception as error:
            error.add_note(self.function.usage)
            raise
        self.store(results)

    def store(self, results: list[Any]) -> None:
        count, values, sizes = len(results), self.values, self.sizes
        try:
            pieces = [(slice(count), np.array(results).reshape(count, -1))]
        except ValueError:  # they differ in shape
            pieces = [(slice(i, i + 1), np.reshape(x, (1, -1))) for i, x in enumerate(results)]
        for rows, piece in pieces:
            if piece.dtype.kind not in "fiu":
                raise TypeError(f"{self.function.role} must return numbers, not {piece[0, :1]}")
            sizes[rows] = size = piece.shape[1]
            values[rows, :size] = piece[:, : values.shape[1]]

    @seldom
    @virtual
    def refuse(self, row: int) -> None:
        """Raise, as this row's result is not what the part needs."""
        size = self.sizes[row]
        raise self.function.refusal(self.numbers[row], self.values[row, :size], size)

    @kernel
    def replace(self, x: Vec) -> None:
        """Replace each lane's x by the function's result, unless its run has diverged."""
        values = self.values
        for k in range(self.lanes):
            for i in range(len(x)):
                values[k, i] = x[i, k] if abs(x[i, k]) < 1e150 else 0.0
        self.run(self.first_lane, self.lanes, len(x))
        for k in range(self.lanes):
            fits = self.sizes[k] == len(x)
            for i in range(len(x)):
                fits &= abs(values[k, i]) < np.inf
                x[i, k] = values[k, i] if abs(x[i, k]) < 1e150 else np.nan
            if not fits:
                self.refuse(k)

    def __reduce__(self) -> Any:
        return _blank, (self.function,), self.__getstate__()


def _blank(function: Any) -> Any:
    return object.__new__(function.record())


def _kept(result: Any) -> Any:
    """A function may return the same array each time."""
    return result.copy() if type(result) is np.ndarray or type(result) is list else result


def _generator() -> tuple[np.random.Generator, Any, Any]:
    """This thread's generator, and views of its state and of the half draw that it keeps."""
    if not hasattr(_scratch, "parts"):
        bits = np.random.SFC64(0)
        memory: Any = (ctypes.c_uint64 * _WORDS).from_address(bits.ctypes.state_address)
        words = np.frombuffer(memory, np.uint64).data
        _scratch.parts = np.random.Generator(bits), words[:-1], words[-1:]
    return _scratch.parts


def caller(function: Any, arguments: str) -> Caller:
    """`arguments` is the source of the call, in terms of `numbers`, `x` and `rng`."""
    return eval(f"lambda numbers, x, rng: function({arguments})", {"function": function})


@intrinsic
def _generator_at(typing_context: Any, address: Any) -> Any:
    """A generator that runs NumPy's SFC64 on the words at this address."""
    kind = numba.typeof(np.random.default_rng(0))
    bits_kind, source = numba.typeof(np.random.SFC64(0)), np.random.SFC64(0).ctypes

    def generate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        bits = cgutils.create_struct_proxy(bits_kind)(context, builder)
        bits.state = bits.state_address = args[0]
        for name in ("next_uint64", "next_uint32", "next_double"):
            pointer = ctypes.cast(getattr(source, name), ctypes.c_void_p).value
            setattr(bits, f"fnptr_{name}", cgutils.intp_t(pointer))
        rng = cgutils.create_struct_proxy(kind)(context, builder)
        rng.bit_generator = bits._getvalue()
        return rng._getvalue()

    return kind(types.intp), generate


def _store(out: Any, result: Any) -> int:
    """Write as much of a result as fits, and return its size."""
    raise NotImplementedError


@numba.extending.overload(_store)
def _compiled_store(out, result):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    def number(out, result):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        out[0] = result
        return 1

    def several(out, result):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        array = np.asarray(result)
        for i, entry in enumerate(array.flat):
            if i < len(out):
                out[i] = entry
        return array.size

    entry = getattr(result, "dtype", result)
    if not isinstance(entry, types.Integer | types.Float | types.BaseTuple):
        raise numba.TypingError(f"the function must return numbers, not {result}")
    return number if isinstance(result, types.Number) else several


_compiled: dict[Any, type[PartCalls]] = {}


def compiled_calls(function: Any, arguments: str, fingerprint: Any) -> type[PartCalls]:
    """The record for a function under `rg.jit`, whose variables have this fingerprint."""
    if (key := (arguments, fingerprint)) in _compiled:
        return _compiled[key]
    call = guarded(caller(guarded(function), arguments))

    class Compiled(PartCalls):
        @kernel
        def run(self, first: int, count: int, size: int) -> None:
            state, words, draws = self.random.state, self.words, self.draws
            numbers, values, sizes, x = self.numbers, self.values, self.sizes, self.spare[:size]
            rng, k = _generator_at(words.ctypes.data), first - self.first_lane
            for row in range(count):
                for i in range((_WORDS - 1) * draws):
                    words[i] = state[i, k + row]
                words[_WORDS - 1] = 0
                for i in range(size):  # the result may be a view of the argument
                    x[i] = values[row, i]
                sizes[row] = _store(values[row], call(numbers[row], x, rng))
                for i in range((_WORDS - 1) * draws):
                    state[i, k + row] = words[i]

    vars(Compiled)["run"].address()
    if len(_compiled) >= 256:
        del _compiled[next(iter(_compiled))]
    return _compiled.setdefault(key, Compiled)


def blank_rows(rows: int, numbers: int, size: int) -> dict[str, Any]:
    """The arrays of a `PartCalls`."""
    integers = functools.partial(np.zeros, dtype=np.int64)
    return {
        "numbers": integers((rows, numbers)),
        "values": np.zeros((rows, max(size, 1))),
        "sizes": integers(rows),
        "spare": np.zeros(size),
        "words": integers(_WORDS),
    }
