"""Dependency graphs, the measures of delay, and the bounds that theorems give for a run."""

from regretgym.theory.dependencies import Dependencies
from regretgym.theory.guarantee import Guarantee, Run

__all__ = ["Dependencies", "Guarantee", "Run"]
