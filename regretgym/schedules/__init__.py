"""Activation models: who plays each round of an online task."""

from regretgym.schedules.base import Schedule
from regretgym.schedules.fixed import InTurn, Table
from regretgym.schedules.random import Random

__all__ = ["InTurn", "Random", "Schedule", "Table"]
