"""Learners for games. Under delays, they take each arrival as one update."""

from regretgym.learners.descent import OG, OGD
from regretgym.learners.dual_averaging import DA, OptDA

__all__ = ["DA", "OG", "OGD", "OptDA"]
