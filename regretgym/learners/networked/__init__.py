"""Learners for networks of agents, and those that guess the feedback that is missing."""

from regretgym.learners.networked.daeron import DAERON
from regretgym.learners.networked.dgd import DGD
from regretgym.learners.networked.doptda import DOptDA
from regretgym.learners.networked.hedged import AdaHedgeD, DORMPlus

__all__ = ["DAERON", "DGD", "AdaHedgeD", "DORMPlus", "DOptDA"]
