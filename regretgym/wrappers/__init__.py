"""PettingZoo wrappers that delay feedback, add noise to it, or hide its gradients."""

from regretgym.wrappers import noise, sampling
from regretgym.wrappers.bandit import Bandit
from regretgym.wrappers.delay import Delay
from regretgym.wrappers.disturb import ObservationNoise, RewardNoise
from regretgym.wrappers.noise import *  # noqa: F403
from regretgym.wrappers.numeric import NumericInfos
from regretgym.wrappers.sampling import *  # noqa: F403

__all__ = ["Bandit", "Delay", "NumericInfos", "ObservationNoise", "RewardNoise"]
__all__ += noise.__all__
__all__ += sampling.__all__
