"""Attacking an agent, and scoring it on a fixed suite. Only training needs the `rl` extra."""

from regretgym.arena.envs import adversary_env
from regretgym.arena.exploitation import Attack, Exploitation, exploit
from regretgym.arena.replays import PolicyRegret, policy_regret
from regretgym.arena.scoring import Score, Scorecard, benchmark
from regretgym.arena.suite import AXES, PARTS, VERSION, Part

__all__ = [
    "AXES",
    "PARTS",
    "VERSION",
    "Attack",
    "Exploitation",
    "Part",
    "PolicyRegret",
    "Score",
    "Scorecard",
    "adversary_env",
    "benchmark",
    "exploit",
    "policy_regret",
]
