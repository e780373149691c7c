"""Wrappers that add a channel to the compiled round."""

import copy
import dataclasses
from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper

from regretgym.core.checks import IncompatibleError
from regretgym.engine.setup import Setup
from regretgym.envs.parallel import SuiteEnv, setup_of, suite_env


class Wrapper(BaseParallelWrapper):
    """Passes on assignments to `max_cycles`, which PettingZoo's base class would keep."""

    @property
    def agents(self) -> list[str]:
        return self.env.agents

    @property
    def max_cycles(self) -> int:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        self.env.unwrapped.max_cycles = rounds


class ChannelWrapper(Wrapper):
    """Wraps its own copy of a suite env, so the env that it was given behaves as before.

    A subclass that only changes the setup says `compiled_in = True`. `play` and the vector
    envs then run that setup directly; they step through any other wrapper, or refuse it.
    """

    def __init__(self, env: Any, **changes: Any) -> None:
        self.inner_setup(env)
        super().__init__(changed(env, **changes))

    def inner_setup(self, env: Any) -> Setup:
        suite_env(env)
        if (setup := setup_of(env)) is None:
            raise IncompatibleError(
                f"{type(self).__name__} acts inside the engine, so it cannot go around "
                f"{type(env).__name__}: apply it first, and other wrappers after it"
            )
        return setup


def changed(env: Any, **changes: Any) -> Any:
    """A suite env with another setup, under copies of any wrappers that it has from elsewhere."""
    old = suite_env(env)
    new = SuiteEnv(dataclasses.replace(old.setup, **changes), old.render_mode)
    return new if setup_of(env) else _rewrapped(env, old, new)


def _rewrapped(env: Any, old: SuiteEnv, new: SuiteEnv) -> Any:
    try:
        return copy.deepcopy(env, {id(old): new})
    except TypeError:  # it holds a file or a lock, which the two must then share
        if "env" not in vars(env):
            raise IncompatibleError(
                f"{type(env).__name__} cannot be copied: apply it last, after this wrapper"
            ) from None
        layer = copy.copy(env)
        layer.env = _rewrapped(env.env, old, new)
        return layer
