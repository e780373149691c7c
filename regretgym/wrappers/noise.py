"""Noisy feedback."""

from typing import Any

from regretgym.feedback.noise import Noise
from regretgym.wrappers.base import ChannelWrapper

__all__ = ["GradientNoise"]


class GradientNoise(ChannelWrapper):
    """Messages carry g = V (1 + multiplicative · z) + additive · ξ in place of the gradient V.

    There is one standard normal z per player and one ξ per coordinate, drawn once before
    sending. Under `Bandit`, the loss values get this noise. Rewards and metrics stay true.
    """

    compiled_in = True

    def __init__(self, env: Any, additive: float = 0.0, multiplicative: float = 0.0) -> None:
        channel = Noise(additive, multiplicative)
        super().__init__(env, channels=(*self.inner_setup(env).channels, channel))
