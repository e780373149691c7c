"""Learners for networks of agents, and those that guess the feedback that is missing."""

from regretgym.learners.networked.daeron import DAERON
from regretgym.learners.networked.dgd import DGD
from regretgym.learners.networked.doptda import DOptDA

__all__ = ["DAERON", "DGD", "DOptDA"]
