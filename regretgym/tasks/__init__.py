"""Online convex optimization tasks. Each class exported here is registered as `<its name>-v0`."""

from regretgym.tasks.linear import OnlineLinear
from regretgym.tasks.quadratic import OnlineQuadratic

__all__ = ["OnlineLinear", "OnlineQuadratic"]
