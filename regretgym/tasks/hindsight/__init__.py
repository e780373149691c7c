"""The best fixed action for losses φ(<a, x>, y), each with a certificate that it is the best."""

from regretgym.tasks.hindsight.descent import ABSOLUTE, LOGARITHMIC, LOGISTIC, SQUARED
from regretgym.tasks.hindsight.prefixes import (
    SOLVABLE,
    SolverError,
    least_squares,
    minimise,
    minimise_mixtures,
    square_roots,
)

__all__ = [
    "ABSOLUTE",
    "LOGARITHMIC",
    "LOGISTIC",
    "SOLVABLE",
    "SQUARED",
    "SolverError",
    "least_squares",
    "minimise",
    "minimise_mixtures",
    "square_roots",
]
