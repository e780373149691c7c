"""The algorithms that `train` offers, and their settings."""

import inspect
import pkgutil
from typing import Any

import numpy as np
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.utils import LinearSchedule

from regretgym.core import checks
from regretgym.core.extras import require

# An action pays off many rounds later, through a learner's reply or a delayed reward, and an
# observation tells only part of the state. So all of these lean on long returns.
_ON_POLICY = {"gamma": 0.95, "policy_kwargs": {"log_std_init": -1.0}}
_CLIPPED = _ON_POLICY | {
    "learning_rate": LinearSchedule(2e-3, 1e-4, 1.0),
    "gae_lambda": 0.98,
    "n_steps": 64,
    "batch_size": 256,
    "n_epochs": 5,
}
_OFF_POLICY = {
    "learning_rate": 1e-3,
    "gamma": 0.95,
    "buffer_size": 200_000,
    "learning_starts": 2048,
    "batch_size": 128,
    "gradient_steps": 2,
    "tau": 0.02,
    "n_steps": 12,
    "policy_kwargs": {"net_arch": [64, 64]},
}

SETTINGS: dict[str, dict[str, Any]] = {
    "PPO": _CLIPPED,
    "A2C": _ON_POLICY
    | {
        "learning_rate": LinearSchedule(3e-3, 1e-4, 1.0),
        "n_steps": 16,
        "normalize_advantage": True,
    },
    "SAC": _OFF_POLICY
    | {"ent_coef": "auto_0.01", "learning_rate": 2e-3, "batch_size": 256, "gradient_steps": 1},
    "TD3": _OFF_POLICY,
    "RecurrentPPO": _CLIPPED
    | {"policy_kwargs": {"log_std_init": -1.0, "lstm_hidden_size": 32, "net_arch": [64]}},
}
EXPLORATION = 0.2  # the standard deviation of TD3's action noise


def algorithm_name(name: Any) -> str:
    """The name as `SETTINGS` spells it, from any case or from the class."""
    name = getattr(name, "__name__", name)
    spelt = {each.lower(): each for each in SETTINGS}.get(str(name).lower(), name)
    return checks.choice("algorithm", spelt, SETTINGS)


def make_model(algorithm: str, venv: Any, seed: int, given: dict[str, Any]) -> Any:
    """A new model. `given` settings replace ours, and `policy_kwargs` do so key by key."""
    recurrent = algorithm == "RecurrentPPO"
    package = "sb3_contrib" if recurrent else "stable_baselines3"
    require(package, "rl")
    cls, ours = pkgutil.resolve_name(f"{package}:{algorithm}"), SETTINGS[algorithm]
    known = [name for name in inspect.signature(cls).parameters if name[0] != "_" and name != "env"]
    for name, value in given.items():
        checks.choice(f"setting of {algorithm}:", name, known)
        if name in ("gamma", "gae_lambda", "tau"):
            checks.number(name, value, 0, 1)
        elif name in ("n_steps", "batch_size", "n_epochs", "buffer_size"):
            checks.integer(name, value, 1)
        elif name == "learning_rate" and not callable(value):
            checks.number(name, value, 0)
    policy = "MlpLstmPolicy" if recurrent else "MlpPolicy"
    settings = {"policy": policy, "device": "cpu", **ours, **given}
    settings["policy_kwargs"] = ours["policy_kwargs"] | (given.get("policy_kwargs") or {})
    if "n_epochs" in ours and "batch_size" not in given:  # whole minibatches
        rollout = settings["n_steps"] * venv.num_envs
        sizes = [size for size in range(32, 2 * ours["batch_size"]) if rollout % size == 0]
        settings["batch_size"] = min(sizes or [rollout], key=lambda n: abs(n - ours["batch_size"]))
    if algorithm == "TD3" and "action_noise" not in given:
        none = np.zeros(venv.action_space.shape)
        settings["action_noise"] = NormalActionNoise(none, none + EXPLORATION)
    try:
        return cls(env=venv, seed=seed, **settings)
    except AssertionError as error:  # how Stable-Baselines3 refuses its arguments
        raise ValueError(f"{algorithm} refuses this env or these settings: {error}") from error
