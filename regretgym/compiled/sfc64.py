"""NumPy's SFC64, with its four words of state kept in a lane array.

A `Generator` per lane and purpose would cost more to build than a short run costs to play.
"""

from typing import Annotated, Any

import numpy as np
from numba.core import types
from numba.extending import overload
from numba.np.random import generator_core
from numpy.typing import NDArray

from regretgym.compiled.arrays import LaneArray
from regretgym.compiled.jit import inline

_WORDS = LaneArray(types.uint64, 2)
Words = Annotated[NDArray[np.uint64], _WORDS]
_NINTH = pow(9, -1, 2**64)


@inline
def load(state: Words, k: int) -> Any:
    return state[0, k], state[1, k], state[2, k], state[3, k]


@inline
def store(state: Words, k: int, words: Any) -> None:
    state[0, k], state[1, k], state[2, k], state[3, k] = words


@inline
def step(words: Any) -> Any:
    """SFC64: 64 random bits, and the next state."""
    a, b, c, counter = words
    result = a + b + counter
    turned = (c << np.uint64(24)) | (c >> np.uint64(40))
    return result, (
        b ^ (b >> np.uint64(11)),
        c + (c << np.uint64(3)),
        turned + result,
        counter + np.uint64(1),
    )


@inline
def step_back(words: Any, result: Any) -> Any:
    """The state before the step that gave these."""
    b, c, _, counter = words
    for shift in (11, 22, 44):
        b ^= b >> np.uint64(shift)
    counter -= np.uint64(1)
    return result - b - counter, b, c * np.uint64(_NINTH), counter


@inline
def advance(state: Words, k: int) -> Any:
    result, words = step(load(state, k))
    store(state, k, words)
    return result


@inline
def unit(word: Any) -> float:
    return np.int64(word >> np.uint64(11)) * 2.0**-53


@overload(generator_core.next_uint64, jit_options={"forceinline": True})
def _next_uint64(bitgen):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return (lambda bitgen: advance(bitgen, 0)) if bitgen == _WORDS else None


@overload(generator_core.next_double, jit_options={"forceinline": True})
def _next_double(bitgen):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return (lambda bitgen: unit(advance(bitgen, 0))) if bitgen == _WORDS else None
