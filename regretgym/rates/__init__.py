"""Learning rates. Wherever a rate is asked for, a plain float is a constant one."""

from regretgym.rates.adaptive import Adaptive
from regretgym.rates.base import Rate
from regretgym.rates.planned import Constant, Power, Table

__all__ = ["Adaptive", "Constant", "Power", "Rate", "Table"]
