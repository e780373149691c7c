"""Stable-Baselines3 on the suite. This package needs the `rl` extra."""

from regretgym.core.extras import require

require("stable_baselines3", "rl")
