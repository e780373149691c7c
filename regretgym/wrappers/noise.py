"""Noisy feedback."""

from typing import Any

from regretgym.feedback.noise import Coordinates, Noise
from regretgym.wrappers.base import ChannelWrapper


class GradientNoise(ChannelWrapper):
    """Messages carry g = V (1 + multiplicative · z) + additive · ξ in place of the gradient V.

    There is one z per player and one ξ per coordinate, drawn once before sending. Under
    `Bandit`, the loss values get this noise. Rewards and metrics stay true.

    `multiplicative=2, distribution="sign", shared=True` multiplies all gradients by 3 or by -1.

    Args:
        additive: the scale of ξ.
        multiplicative: the scale of z.
        distribution: that of z and ξ. "gaussian", "uniform" (on ±√3) and "sign" (±1) have
            variance 1. "student" is Student's t, with heavy tails.
        shared: whether one z per round serves all players.
        degrees: Student's degrees of freedom ν > 1; the default is 3. The variance is
            ν / (ν - 2), and infinite for ν ≤ 2.
    """

    compiled_in = True

    def __init__(
        self,
        env: Any,
        additive: float = 0.0,
        multiplicative: float = 0.0,
        *,
        distribution: str = "gaussian",
        shared: bool = False,
        degrees: float | None = None,
    ) -> None:
        channel = Noise(additive, multiplicative, distribution, shared, degrees)
        super().__init__(env, channels=(*self.inner_setup(env).channels, channel))


class RandomCoordinates(ChannelWrapper):
    """Messages carry some random coordinates of the gradient, scaled up to keep its mean.

    The other coordinates are zero. Under `Bandit`, a player's loss values are its coordinates.

    Args:
        count: how many of its d coordinates each player gets, times d / count. The default
            is 1. A player with no more than that gets them all.
        probability: instead, keep each coordinate with this chance, and divide it by that.
    """

    compiled_in = True

    def __init__(
        self, env: Any, count: int | None = None, *, probability: float | None = None
    ) -> None:
        channel = Coordinates(count, probability)
        super().__init__(env, channels=(*self.inner_setup(env).channels, channel))
