"""Feedback without gradients."""

from typing import Any

from regretgym.core import checks
from regretgym.wrappers.base import ChannelWrapper


class Bandit(ChannelWrapper):
    """Messages carry loss values and no gradient.

    With `points=2` an action is a pair of query points, and the loss is their mean. In a game,
    all first points are played together, and then all second points.
    """

    compiled_in = True

    def __init__(self, env: Any, points: int = 1) -> None:
        if self.inner_setup(env).points:
            raise ValueError("this env already gives bandit feedback")
        super().__init__(env, points=checks.integer("points", points, 1, 2))
