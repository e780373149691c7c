"""Continuous games. Each class exported here is registered as `<its name>-v0`."""

from regretgym.games.bilinear import Bilinear
from regretgym.games.cournot import Cournot
from regretgym.games.matrix import Matrix

__all__ = ["Bilinear", "Cournot", "Matrix"]
