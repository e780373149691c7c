"""Delay models. Feedback from round s with delay k can first be used in round s+1+k."""

from regretgym.delays.base import DelayModel
from regretgym.delays.fixed import Constant, Growing
from regretgym.delays.links import Hops, PerLink
from regretgym.delays.random import Geometric, HeavyTailed, Lossy, Uniform
from regretgym.delays.recorded import Table, Trace

__all__ = [
    "Constant",
    "DelayModel",
    "Geometric",
    "Growing",
    "HeavyTailed",
    "Hops",
    "Lossy",
    "PerLink",
    "Table",
    "Trace",
    "Uniform",
]
