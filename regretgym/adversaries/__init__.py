"""Scripted opponents, loss pickers and delay pickers. Each declares what it `sees`."""

from regretgym.adversaries.best_reply import BestReply
from regretgym.adversaries.bursts import Bursts
from regretgym.adversaries.constant import Constant
from regretgym.adversaries.oblivious import Oscillating, Random, Switching
from regretgym.adversaries.sign import Sign
from regretgym.adversaries.stackelberg import Stackelberg

__all__ = [
    "BestReply",
    "Bursts",
    "Constant",
    "Oscillating",
    "Random",
    "Sign",
    "Stackelberg",
    "Switching",
]
