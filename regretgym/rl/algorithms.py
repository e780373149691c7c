"""The algorithms that `train` offers, and their settings."""

import inspect
import io
import pkgutil
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import NStepReplayBuffer
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule

from regretgym.core import checks
from regretgym.core.extras import require
from regretgym.core.functions import load_name
from regretgym.rl.models import policy_of
from regretgym.rl.trainers.base import Algorithm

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
    "DQN": _OFF_POLICY
    | {
        "n_steps": 6,  # longer returns count more of the exploration against an action
        "train_freq": 1,
        "gradient_steps": 1,
        "tau": 1.0,
        "target_update_interval": 512,
        "exploration_fraction": 0.5,
        "exploration_final_eps": 0.02,
    },
    "RecurrentPPO": _CLIPPED
    | {"policy_kwargs": {"log_std_init": -1.0, "lstm_hidden_size": 32, "net_arch": [64]}},
}
EXPLORATION = 0.2  # the standard deviation of TD3's action noise
_PACKAGES = ("stable_baselines3.", "sb3_contrib.")


class ModelAlgorithm(Algorithm):
    """One of Stable-Baselines3's, or a subclass."""

    normalizes = True

    @classmethod
    def of(cls, given: Any) -> "ModelAlgorithm":
        """From a name in any case, a class or its "module:Class", or a model or policy."""
        if isinstance(given, str) and ":" in given:
            given = load_name(given)
        elif isinstance(given, str):
            spelt = {each.lower(): each for each in SETTINGS}.get(given.lower(), given)
            name = checks.choice("algorithm", spelt, SETTINGS)
            package = "sb3_contrib" if name == "RecurrentPPO" else "stable_baselines3"
            require(package, "rl")
            given = pkgutil.resolve_name(f"{package}:{name}")
        if isinstance(given, type) and issubclass(given, BaseAlgorithm):
            return cls(given)
        if isinstance(given, type) or not hasattr(given, "predict"):
            raise ValueError(
                f"unknown algorithm {given!r:.200}: give one of {', '.join(SETTINGS)}, ES, a class "
                "of Stable-Baselines3 model or of your own, or one policy to train on"
            )
        if not isinstance((start := policy_of(given)).model, BaseAlgorithm):
            raise ValueError(
                f"this {start!r} holds only the network that acts, so it cannot train on. If you "
                "trust its file, pass PPO.load(path), with the policy's own class"
            )
        return cls(type(start.model), start)

    @property
    def stock(self) -> Any:
        """The nearest base class that has `SETTINGS`, if any."""
        library = (each for each in self.cls.__mro__ if each.__module__.startswith(_PACKAGES))
        return next((each for each in library if each.__name__ in SETTINGS), None)

    @property
    def built_in(self) -> bool:
        return self.cls is self.stock

    @property
    def on_policy(self) -> bool:
        return issubclass(self.cls, OnPolicyAlgorithm)

    @property
    def recurrent(self) -> bool:
        return "MlpLstmPolicy" in self.cls.policy_aliases

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return {name: p for name, p in super().parameters.items() if name != "env"}

    def model(self, venv: Any, seed: int, given: dict[str, Any]) -> Any:
        """A new model, or a copy of the one to start from. `given` settings replace its own."""
        self.check(given)
        for name, value in given.items():
            if name in ("gamma", "gae_lambda", "tau"):
                checks.number(name, value, 0, 1)
            elif name in ("n_steps", "batch_size", "n_epochs", "buffer_size"):
                checks.integer(name, value, 1)
            elif name == "learning_rate" and not callable(value):
                checks.number(name, value, 0)
        try:
            if self.start is None:
                return self.cls(env=venv, seed=seed, **self._settings(venv, given))
            model = self.start.model
            model.save(packed := io.BytesIO(), exclude=["regretgym"])
            noise = getattr(model.action_noise, "base_noise", model.action_noise)  # of one row
            anew = {"device": "cpu", "seed": seed, "num_timesteps": 0, "action_noise": noise}
            if getattr(model, "replay_buffer_class", None) is NStepReplayBuffer:  # from `n_steps`
                anew |= {"replay_buffer_class": None, "replay_buffer_kwargs": {}}
            return self.cls.load(packed, venv, **anew | given)
        except AssertionError as error:  # how Stable-Baselines3 refuses its arguments
            remedy = ""
            if "as action spaces" in str(error):
                remedy = ". DQN needs wrappers.DiscreteActions, and SAC and TD3 an env without it"
            raise ValueError(
                f"{self.cls.__name__} refuses this env or these settings: {error}{remedy}"
            ) from error

    def _settings(self, venv: Any, given: dict[str, Any]) -> dict[str, Any]:
        """Ours, but for the defaults that a subclass changes. `policy_kwargs` merge key by key."""
        known, name = self.parameters, self.stock and self.stock.__name__
        usual = ModelAlgorithm(self.stock or self.cls).parameters
        kept = {k for k in known.keys() & usual if known[k].default == usual[k].default}
        policy = "MlpLstmPolicy" if self.recurrent else "MlpPolicy"
        ours = {"policy": policy, "device": "cpu", **SETTINGS.get(name, {})}
        if name == "TD3":
            none = np.zeros(venv.action_space.shape)
            ours["action_noise"] = NormalActionNoise(none, none + EXPLORATION)
        ours = {k: value for k, value in ours.items() if k in kept}
        settings = ours | given
        if "policy_kwargs" in ours:
            settings["policy_kwargs"] = ours["policy_kwargs"] | (given.get("policy_kwargs") or {})
        if {"n_epochs", "n_steps", "batch_size"} <= ours.keys() and "batch_size" not in given:
            rollout, wanted = settings["n_steps"] * venv.num_envs, ours["batch_size"]
            whole = [size for size in range(32, 2 * wanted) if rollout % size == 0]  # minibatches
            settings["batch_size"] = min(whole or [rollout], key=lambda n: abs(n - wanted))
        return settings
