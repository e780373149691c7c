"""Environment ids."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

from regretgym import games, tasks
from regretgym.core import checks
from regretgym.core.problem import Problem
from regretgym.engine.setup import Setup, check_observe
from regretgym.envs.parallel import SuiteEnv
from regretgym.games.checking import check_once

PROBLEMS: dict[str, type[Problem]] = {
    f"{name}-v0": getattr(module, name) for module in (games, tasks) for name in module.__all__
}


def ids() -> list[str]:
    """The ids that `make` accepts."""
    return list(PROBLEMS)


def make(
    id: str | Problem,
    *,
    max_cycles: int | None = None,
    render_mode: str | None = None,
    view: str = "rl",
    history: int = 1,
    observe: str | Sequence[str] = ("gradient", "action"),
    rl_radius: float = 10.0,
    reward_scale: float | None = None,
    **options: Any,
) -> SuiteEnv:
    """A PettingZoo parallel env.

    Args:
        id: one of `ids()`, or a game or task object.
        max_cycles: the horizon. The default is all the data, or else 100 rounds.
        render_mode: None, "ansi", "rgb_array", or "human" to print each round.
        view: "rl" (float32, actions in [-1, 1], rewards of order 1) or "native" (float64, in
            the problem's own units).
        history: how many of the latest messages an observation shows.
        observe: what it shows of each, out of "gradient" (under `Bandit`, the loss values),
            "action", "payoff" and "others" (the rivals' actions), always in that order.
        rl_radius: how far the RL view's actions reach into an unbounded set.
        reward_scale: what the RL view multiplies payoffs by. The default is the problem's.
        options: those of the game or task.
    """
    if isinstance(id, Problem):
        name, problem = type(id).__name__, id
        check_options(name, options)
        check_once(problem)
    else:
        name = checks.choice("id", str(id).removeprefix("regretgym/"), PROBLEMS)
        check_options(name, options, PROBLEMS[name])
        problem = PROBLEMS[name](**options)
    horizon = problem.default_horizon if max_cycles is None else max_cycles
    parts = check_observe(observe)
    setup = Setup(name, problem, horizon, view, history, rl_radius, reward_scale, observe=parts)
    return SuiteEnv(setup, render_mode)


@functools.cache
def _options_of(taker: Any) -> list[str]:
    parameters = inspect.signature(taker).parameters
    return [name for name in parameters if name not in ("id", "problem", "options")]


def check_options(name: str, options: Any, *takers: Any) -> None:
    """Refuse an option that neither `make` nor any of these callables takes."""
    known = [option for taker in (*takers, make) for option in _options_of(taker)]
    for option in options:
        if option not in known:
            raise TypeError(f"{name} has no option {option!r}.{checks.suggestion(option, known)}")
