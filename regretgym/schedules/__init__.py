"""Activation models: who plays each round of an online task."""

from regretgym.schedules.base import Schedule
from regretgym.schedules.fixed import Everyone, InTurn, Table
from regretgym.schedules.random import Independent, Random, Subset

__all__ = ["Everyone", "InTurn", "Independent", "Random", "Schedule", "Subset", "Table"]
