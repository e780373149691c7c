"""Learners that are designed for late feedback."""

from regretgym.learners.delayed.adadelay import AdaDelayDist
from regretgym.learners.delayed.dda import DDA

__all__ = ["DDA", "AdaDelayDist"]
