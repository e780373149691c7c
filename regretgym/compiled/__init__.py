"""What kernels are written with: records, lane arrays and fused expressions.

docs/kernels.md is the guide. Nothing here knows about games or learners.
"""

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
from regretgym.compiled.jit import inline
from regretgym.compiled.matrices import LinearMap, linear_map
from regretgym.compiled.methods import kernel, virtual
from regretgym.compiled.records import Record
from regretgym.compiled.windows import lane, window

__all__ = [
    "Col",
    "Floats",
    "Floats2",
    "Floats3",
    "IntRow",
    "IntVec",
    "Ints",
    "Ints2",
    "LinearMap",
    "Record",
    "Row",
    "Stack",
    "Vec",
    "anywhere",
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
    "shared",
    "smallest",
    "sqrt",
    "total",
    "virtual",
    "where",
    "window",
    "zeros",
]
