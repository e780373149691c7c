"""`train`: a policy for a seat, in one call."""

import contextlib
import os
import re
from typing import Any

from regretgym import rl
from regretgym.core.functions import load_name
from regretgym.rl.attackers import ScriptedAttacker, SearchedAttacker
from regretgym.rl.custom import OwnActor
from regretgym.rl.isolation import isolated
from regretgym.rl.search.training import is_search
from regretgym.rl.storage import TrainedPolicy, policy_path
from regretgym.rl.trainers.base import Algorithm, Options
from regretgym.rl.trainers.own import OwnTrainer
from regretgym.rl.trainers.searches import SearchTrainer
from regretgym.runs.progress import progress_bar
from regretgym.spelling import is_algorithm_class

NAMES = ("ES", "PPO", "A2C", "SAC", "TD3", "DQN", "RecurrentPPO")


def is_algorithm(given: Any) -> bool:
    """Whether it names something to train with, as against an agent that is ready to play."""
    if isinstance(given, str) and re.fullmatch(r"[\w.]+:[\w.]+(?<!\.zip)", given):
        given = load_name(given)
    if isinstance(given, str):
        return given.lower() in map(str.lower, NAMES)
    return is_algorithm_class(given)


def trainer_of(given: Any) -> Any:
    """The kind of `Trainer` for an algorithm, or for a policy to train on."""
    if isinstance(given, SearchedAttacker | ScriptedAttacker):
        raise ValueError(
            "a searched or scripted attacker cannot train on: pass it as opponents=, or run "
            "exploit with more steps"
        )
    if is_search(given):
        return SearchTrainer
    given = load_name(given) if isinstance(given, str) and ":" in given else given
    own = isinstance(given, type) or hasattr(given, "learn")
    if isinstance(getattr(given, "model", None), OwnActor):
        return OwnTrainer
    return OwnTrainer if own and not hasattr(given, "policy_aliases") else rl.ModelTrainer


def algorithm_of(given: Any) -> Algorithm:
    """It has a `name`, a `spelling`, and its settings as `parameters`."""
    return trainer_of(given).algorithm_of(given)


def train(
    env: Any,
    algorithm: Any = "PPO",
    steps: int | None = None,
    *,
    seat: str | None = None,
    opponents: Any = None,
    n_envs: int | None = None,
    seed: int = 0,
    normalize: bool = False,
    callback: Any = None,
    log_dir: str | os.PathLike[str] | None = None,
    save: str | os.PathLike[str] | None = None,
    threads: int = 1,
    progress: bool | None = None,
    **settings: Any,
) -> TrainedPolicy:
    """Train a policy, and return it as an agent.

    Args:
        env: from `rg.make`, with any wrappers; or a ready one from `rg.vector_env` or
            `rg.sb3_env`.
        algorithm: "ES", for policy search; "PPO", "A2C", "SAC", "TD3", "DQN" or "RecurrentPPO",
            which need the `rl` extra; a class of Stable-Baselines3 model or of your own, or its
            "module:Class"; or a trained policy or model, of which a copy trains on.
        steps: summed over the copies, and rounded up to whole rollouts or generations. 0 leaves
            it untrained. The default is 100,000, but ES sets its own from the env.
        seat: as in `rg.vector_env`.
        opponents: as in `rg.vector_env`.
        n_envs: the copies of the env. The default gives about 32 rows, or ES's population.
        seed: the same seed repeats the run exactly. Its episodes are never those that
            `rg.play` runs with seeds below 2**32.
        normalize: whether to train under `VecNormalize`. The policy keeps the statistics.
        callback: one or several of Stable-Baselines3's.
        log_dir: a folder for `progress.csv`.
        save: a file for the policy. It is checked before training starts.
        threads: torch's, while it trains.
        progress: whether to show a bar. By default, long runs show one in a terminal.
        settings: arguments of the algorithm, in place of those in `rg.rl.SETTINGS`. ES has
            `population`, `draws` and `deviation`.
    """
    own = steps, n_envs, seed, normalize, callback, log_dir, save is not None, threads, progress
    options = Options(trainer_of(algorithm), algorithm_of(algorithm), *own, settings)
    path = None if save is None else policy_path(save)
    seating: Any = getattr(env, "seating", None)
    if is_search(algorithm) and hasattr(seating, "search"):  # an adversary env
        options.refuse_extras()
        others = {"seat": seat, "opponents": opponents, "n_envs": n_envs, "log_dir": log_dir}
        policy = seating.search(algorithm, steps, progress, seed, settings=settings, **others)
    else:
        with (
            isolated(options.threads),
            contextlib.closing(options.trainer(env, seat, opponents, options)) as trainer,
            progress_bar(options.algorithm.name, trainer.budget, progress) as advance,
        ):
            policy = trainer.policy
            if path:
                policy.frozen()
            trainer.learn(trainer.budget, advance)
    if path:
        policy.save(path)
    return policy
