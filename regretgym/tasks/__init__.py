"""Online convex optimization tasks. Each class exported here is registered as `<its name>-v0`."""

from regretgym.tasks.experts import Experts
from regretgym.tasks.linear import OnlineLinear
from regretgym.tasks.network import OpenNetwork
from regretgym.tasks.portfolio import Portfolio
from regretgym.tasks.quadratic import OnlineQuadratic
from regretgym.tasks.regression import Regression

__all__ = ["Experts", "OnlineLinear", "OnlineQuadratic", "OpenNetwork", "Portfolio", "Regression"]
