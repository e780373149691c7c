"""The PettingZoo parallel environment."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from regretgym.core import checks
from regretgym.core.problem import Problem
from regretgym.engine.external.agents import Caller
from regretgym.engine.session import Session
from regretgym.engine.setup import Setup
from regretgym.engine.views import View
from regretgym.envs import rendering
from regretgym.envs.episodes import next_batch
from regretgym.envs.outside import OutsideWrappers
from regretgym.envs.state import State

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


class _Spaces(Mapping[str, Any]):
    """Each seat's own space, made when it is first asked for: a game may have 100,000."""

    def __init__(self, env: "SuiteEnv", make: Callable[[View], Any]) -> None:
        self._env, self._make, self._made = env, make, {}  # type: ignore[var-annotated]

    def __getitem__(self, seat: str) -> Any:
        if seat not in self._made:
            if seat not in self._env._all_false:
                raise KeyError(seat)
            self._made[seat] = self._make(self._env.view_of(seat))
        return self._made[seat]

    def __iter__(self) -> Iterator[str]:
        return iter(self._env.possible_agents)

    def __len__(self) -> int:
        return len(self._env.possible_agents)


class SuiteEnv(ParallelEnv):
    """Any game or task of the suite, with every seat played by the caller. See `rg.make`."""

    def __init__(self, setup: Setup, render_mode: str | None = None) -> None:
        self.render_mode = checks.choice("render_mode", render_mode, (None, *rendering.MODES))
        self.use(setup)

    def use(self, setup: Setup) -> None:
        """Drop any episode, and run this setup from now on."""
        self.setup = setup
        self.__dict__.pop("_state", None)
        self.metadata = rendering.metadata(setup.name) | {"is_parallelizable": True}
        self.possible_agents = list(setup.problem.seats)
        self.agents: list[str] = []
        alike = [(seats, View(setup, seats[0], setup.view)) for seats in setup.problem.alike]
        size = sum(len(seats) * view.observation_size for seats, view in alike)
        remedy = "Use fewer agents or coordinates, or a shorter history."
        checks.fits_in_memory("the observations and their spaces", 6, size, remedy=remedy)
        self._dtype = np.dtype(alike[0][1].dtype)
        self.action_spaces: Any = _Spaces(self, View.action_space)
        self.observation_spaces: Any = _Spaces(self, View.observation_space)
        self._session: Session | None = None
        self._views: dict[str, View] = {}

    @functools.cached_property
    def _all_false(self) -> dict[str, Any]:
        return dict.fromkeys(self.possible_agents, False)

    @functools.cached_property
    def _state(self) -> State:
        return State(self.setup, self.setup.view)

    @property
    def state_space(self) -> spaces.Box:
        """The space of `state()`."""
        return self._state.space

    @property
    def state_parts(self) -> dict[str, slice]:
        """Where each part of `state()` lies."""
        return self._state.parts

    def view_of(self, seat: str) -> View:
        """How this seat's observations, actions and rewards are encoded."""
        return View(self.setup, int(seat.removeprefix("player_")), self.setup.view)

    @property
    def max_cycles(self) -> int:
        """The horizon. A new value holds from the next reset."""
        return self.setup.horizon

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        self.setup = dataclasses.replace(self.setup, horizon=rounds)

    @property
    def reward_scale(self) -> float:
        """What a payoff is multiplied by to give a reward."""
        return self.setup.rewards_in(self.setup.view)

    @property
    def problem(self) -> Problem:
        """The game or task. If one is drawn per episode, then after a reset it is that one."""
        return self._session.truth.instances[0] if self._session else self.setup.problem

    @property
    def session(self) -> Session:
        """The engine's state for the current episode."""
        if self._session is None:
            raise RuntimeError("no episode has started: call reset()")
        return self._session

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        before = self._session
        batch = next_batch(before.batch if before else None, seed, 1)
        if before:
            self._session = before.restarted(self.setup, batch)
        else:
            team = [Caller(mailed=True)] * len(self.possible_agents)
            self._session = Session(self.setup, team, batch)
        if self._session is not before:
            self._connect()
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos([])

    def _connect(self) -> None:
        """Keep views of the engine's arrays, so that a step need not look for them."""
        names, held = self.possible_agents, self.session.held
        self._alike = held[0] if len(held) == 1 else None  # the rows of all seats, if of one size
        places = sorted((seat, i, rows) for rows in held for i, seat in enumerate(rows.seats))
        self._places = [(names[s], rows.observations[i], rows.rewards, i) for s, i, rows in places]
        self._requests = [
            (names[i], row) for i, row in sorted(self.session.roster.requests().items())
        ]
        self._who = self.session.movers[:, 0] if self.setup.takes_turns else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._session:
            self._connect()

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        session = self._session or self.session
        if not self.agents:
            raise RuntimeError("the episode is over: call reset()")
        requests = self._requests
        if self._who is not None:
            requests = [requests[seat] for seat in self._who.tolist() if seat >= 0]
        if type(actions) is not dict or len(actions) != len(requests):
            self._check_seats(actions)
        for seat, request in requests:
            action: Any = actions.get(seat)
            if (
                type(action) is np.ndarray
                and action.shape == request.shape
                and action.dtype in _FLOATS
            ):
                request[...] = action
            else:
                request[...] = self._convert(actions, seat)
        mail = session.step()
        if self._alike:
            rewards = dict(zip(self.possible_agents, self._alike.rewards.tolist()))  # noqa: B905
        else:
            rewards = {seat: paid.item(i) for seat, _, paid, i in self._places}
        if self.render_mode == "human" and not self.setup.copied:
            self.render()
        if session.played < session.setup.horizon:
            truncations, infos = self._all_false.copy(), self._infos(mail)
        else:
            self.agents = []
            truncations, infos = dict.fromkeys(self._all_false, True), self._infos(mail)
            metrics = self.metrics()
            for seat, info in infos.items():
                info["metrics"] = metrics[seat]
        return self._observations(), rewards, self._all_false.copy(), truncations, infos

    def _check_seats(self, actions: Any) -> None:
        if not isinstance(actions, Mapping):
            raise TypeError(f"actions must be a dict by seat, not a {type(actions).__name__}")
        for seat in actions.keys() - self._all_false.keys():
            checks.choice("seat", seat, self.possible_agents)

    def _convert(self, actions: Mapping[str, Any], seat: str) -> Any:
        if seat not in actions:
            self._check_seats(actions)
            raise ValueError(f"{seat} plays this round, but has no action")
        if seat not in self._views:
            self._views[seat] = self.view_of(seat)
        return self._views[seat].check_action(actions[seat])

    def _observations(self) -> dict[str, Any]:
        if self._alike:
            rows = self._alike.observations.astype(self._dtype)
            return dict(zip(self.possible_agents, rows))  # noqa: B905
        return {seat: row.astype(self._dtype) for seat, row, _, _ in self._places}

    def _infos(self, mail: Any) -> dict[str, dict[str, Any]]:
        seats = self.possible_agents
        infos: dict[str, dict[str, Any]]
        if self._who is None:
            infos = {seat: {"feedback": ()} for seat in seats}
        else:
            infos = {seat: {"feedback": (), "active": False} for seat in seats}
            for index in self._who.tolist() if self.agents else ():
                if index >= 0:
                    infos[seats[index]]["active"] = True
        if len(mail) <= 8:
            for _, _, receiver, message in mail:
                infos[seats[receiver]]["feedback"] += (message,)
        else:  # adding to tuples would take quadratic time
            inboxes: dict[int, list[Any]] = {}
            for _, _, receiver, message in mail:
                inboxes.setdefault(receiver, []).append(message)
            for receiver, inbox in inboxes.items():
                infos[seats[receiver]]["feedback"] = tuple(inbox)
        return infos

    def metrics(self) -> dict[str, dict[str, float]]:
        """The true metrics so far, by seat, in the problem's own units."""
        final = self.session.scores().final()
        return {seat: {k: v.item() for k, v in own.items()} for seat, own in final.items()}

    def state(self) -> np.ndarray:
        """The true state, before any noise or delay. See `state_parts`."""
        return self._state.of(self.session)[0]

    def render(self) -> Any:
        return rendering.render(self.session, self.render_mode, 0)


def setup_of(env: Any) -> Setup:
    """The setup that `env` runs, with any wrappers that are not compiled into it."""
    core, layer = suite_env(env), env
    while vars(type(layer)).get("compiled_in"):  # not inherited: a subclass may change `step`
        layer = layer.env
    if type(layer) is SuiteEnv:
        return core.setup
    return dataclasses.replace(core.setup, outside=OutsideWrappers(layer))


def env_of(setup: Setup, render_mode: str | None = None) -> Any:
    """A new env that runs this setup."""
    return setup.outside.around(setup) if setup.outside else SuiteEnv(setup, render_mode)


def suite_env(env: Any) -> SuiteEnv:
    """The suite env under any wrappers."""
    if not isinstance(env, ParallelEnv) or not isinstance(env.unwrapped, SuiteEnv):
        raise TypeError(f"expected a parallel env from rg.make, not {env!r}")
    return env.unwrapped
