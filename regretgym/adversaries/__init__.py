"""Scripted opponents and loss pickers."""

from regretgym.adversaries.constant import Constant
from regretgym.adversaries.sign import Sign

__all__ = ["Constant", "Sign"]
