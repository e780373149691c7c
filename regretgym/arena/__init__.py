"""Attacking an agent, and scoring it on a fixed suite. Only training needs the `rl` extra."""

from regretgym.arena.envs import adversary_env
from regretgym.arena.exploitation import Exploitation, exploit
from regretgym.arena.replays import PolicyRegret, policy_regret

__all__ = ["Exploitation", "PolicyRegret", "adversary_env", "exploit", "policy_regret"]
