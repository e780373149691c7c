"""The suite behind PettingZoo's and Gymnasium's interfaces."""

from regretgym.envs.parallel import SuiteEnv
from regretgym.envs.registry import ids, make
from regretgym.envs.single import gym_env
from regretgym.envs.vector import vector_env

__all__ = ["SuiteEnv", "gym_env", "ids", "make", "vector_env"]
