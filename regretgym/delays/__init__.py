"""Delay models. Feedback from round s with delay k can first be used in round s+1+k."""

from regretgym.delays.base import DelayModel
from regretgym.delays.fixed import Constant, Table
from regretgym.delays.random import Uniform

__all__ = ["Constant", "DelayModel", "Table", "Uniform"]
