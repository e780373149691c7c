"""What kernels are written with: records, lane arrays and fused expressions.

docs/kernels.md is the guide. Nothing here knows about games or learners.
"""

from regretgym.compiled import stamps  # noqa: F401  (first: it notes the source before Numba loads)
from regretgym.compiled.arrays import (
    Col,
    Floats,
    Floats2,
    Floats3,
    IntRow,
    Ints,
    Ints2,
    IntVec,
    Row,
    Stack,
    Vec,
    column,
    shared,
    zeros,
)
from regretgym.compiled.debugging import DEBUG
from regretgym.compiled.expressions import (
    anywhere,
    exp,
    largest,
    log,
    maximum,
    minimum,
    smallest,
    sqrt,
    total,
    where,
)
from regretgym.compiled.generator import (
    Random,
    bits,
    next_double,
    random_chisquare,
    random_standard_exponential,
    random_standard_normal,
    random_standard_t,
)
from regretgym.compiled.jit import inline
from regretgym.compiled.layout import Fixed, Flag
from regretgym.compiled.matrices import LinearMap, linear_map
from regretgym.compiled.methods import kernel, seldom, virtual
from regretgym.compiled.records import Record
from regretgym.compiled.supports import mixing_map
from regretgym.compiled.windows import lane, window

__all__ = [
    "DEBUG",
    "Col",
    "Fixed",
    "Flag",
    "Floats",
    "Floats2",
    "Floats3",
    "IntRow",
    "IntVec",
    "Ints",
    "Ints2",
    "LinearMap",
    "Random",
    "Record",
    "Row",
    "Stack",
    "Vec",
    "anywhere",
    "bits",
    "column",
    "exp",
    "inline",
    "kernel",
    "lane",
    "largest",
    "linear_map",
    "log",
    "maximum",
    "minimum",
    "mixing_map",
    "next_double",
    "random_chisquare",
    "random_standard_exponential",
    "random_standard_normal",
    "random_standard_t",
    "seldom",
    "shared",
    "smallest",
    "sqrt",
    "total",
    "virtual",
    "where",
    "window",
    "zeros",
]
