"""Wrappers that add a channel to the compiled round."""

import dataclasses
from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper

from regretgym.core.checks import IncompatibleError
from regretgym.engine.setup import Setup
from regretgym.envs.parallel import SuiteEnv, setup_of, suite_env


class ChannelWrapper(BaseParallelWrapper):
    """Wraps its own copy of a suite env, so the env that it was given behaves as before.

    A subclass that only changes the setup says `compiled_in = True`. `play` and the vector
    envs then run that setup directly; they step through any other wrapper, or refuse it.
    """

    def __init__(self, env: Any, **changes: Any) -> None:
        setup = dataclasses.replace(self.inner_setup(env), **changes)
        super().__init__(SuiteEnv(setup, env.unwrapped.render_mode))

    def inner_setup(self, env: Any) -> Setup:
        suite_env(env)
        if (setup := setup_of(env)) is None:
            raise IncompatibleError(
                f"{type(self).__name__} acts inside the engine, so it cannot go around "
                f"{type(env).__name__}: apply it first, and other wrappers after it"
            )
        return setup

    @property
    def agents(self) -> list[str]:
        return self.env.agents

    @property
    def max_cycles(self) -> int:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        self.env.max_cycles = rounds
