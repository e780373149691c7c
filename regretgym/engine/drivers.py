"""Agents that stay in Python: trained policies, and users' own."""

import copy
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.core.checks import IncompatibleError
from regretgym.core.random import Batch
from regretgym.engine.setup import VIEWS, Setup
from regretgym.engine.views import View
from regretgym.problems.seats import Seat


class Driver:
    """Plays one seat for one episode, in every lane of a batch."""

    def act(self, observations: NDArray[Any], lanes: NDArray[np.intp]) -> Any:
        """The actions, in the seat's view, for these lanes and their rows of observations."""
        raise NotImplementedError

    def receive(self, lane: int, message: dict[str, Any]) -> None:
        """Take a message, if the agent is `mailed`."""


class Outsider:
    """An agent that the engine asks for each action."""

    mailed = False  # whether it reads messages

    def view(self, setup: Setup, seat: int) -> View:
        raise NotImplementedError

    def driver(self, seat: Seat, view: View, batch: Batch) -> Driver:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Outsider):
    """A Stable-Baselines3 model, or anything with its `predict`, as an agent.

    A bare model means `Policy(model)`.

    Args:
        model: asked once per round for all runs.
        deterministic: whether it plays its mean action.
        normalize: the `VecNormalize` that it was trained under. The default is the model's own.
    """

    model: Any
    deterministic: bool = True
    normalize: Any = None

    def view(self, setup: Setup, seat: int) -> View:
        """The view that the model was trained in, whichever the env has."""
        views = [View(setup, seat, kind) for kind in sorted(VIEWS, key=setup.view.__ne__)]
        seen = getattr(self.model, "observation_space", None)
        taken = getattr(self.model, "action_space", None)
        for view in views:
            shapes_fit = seen is None or seen.shape == (view.observation_size,)
            if shapes_fit and (taken is None or taken == view.action_space()):
                return view
        raise IncompatibleError(
            f"{self!r} cannot play as {setup.problem.seats[seat]}: it maps {seen} to {taken}, "
            f"but the seat has {views[0].observation_space()} and {views[0].action_space()}"
        )

    def driver(self, seat: Seat, view: View, batch: Batch) -> Driver:
        normalize = self.normalize
        if normalize is None and hasattr(self.model, "get_vec_normalize_env"):
            normalize = self.model.get_vec_normalize_env()
        return _PolicyDriver(self, normalize, batch.lanes)

    def __repr__(self) -> str:
        return type(self.model).__name__


class _PolicyDriver(Driver):
    def __init__(self, policy: Policy, normalize: Any, lanes: int) -> None:
        self.policy, self.normalize, self.lanes = policy, normalize, lanes
        self.memory: list[NDArray[Any]] = []  # of a recurrent policy: [layer, lane, unit]

    def act(self, observations: NDArray[Any], lanes: NDArray[np.intp]) -> Any:
        if self.normalize is not None:
            observations = self.normalize.normalize_obs(observations)
        observations = np.nan_to_num(observations)  # a diverged run must not stop the others
        options: dict[str, Any] = {"deterministic": self.policy.deterministic}
        if self.memory:
            options["state"] = tuple(part[:, lanes] for part in self.memory)
        actions, state = self.policy.model.predict(observations, **options)
        for i, part in enumerate(state or ()):
            if i == len(self.memory):
                self.memory.append(np.zeros((len(part), self.lanes, part.shape[2]), part.dtype))
            self.memory[i][:, lanes] = part
        return actions


@dataclass(frozen=True, eq=False, repr=False)
class Custom(Outsider):
    """A user's agent. Each run and seat gets its own deep copy, and works in native float64.

    It needs `act()`, which returns an action. It may have `reset(seat, rng)`, called before
    the first round, and `receive(message)`, called with each message in order of arrival.
    """

    agent: Any

    @property
    def mailed(self) -> bool:  # type: ignore[override]
        return hasattr(self.agent, "receive")

    def view(self, setup: Setup, seat: int) -> View:
        return View(setup, seat, "native")

    def driver(self, seat: Seat, view: View, batch: Batch) -> Driver:
        copies = [copy.deepcopy(self.agent) for _ in range(batch.lanes)]
        if hasattr(self.agent, "reset"):
            for each, rng in zip(copies, batch.generators(seat.name), strict=True):
                each.reset(dataclasses.replace(seat, start=seat.start.copy(), team=()), rng)
        return _CustomDriver(copies, view)

    def __repr__(self) -> str:
        return type(self.agent).__name__


class _CustomDriver(Driver):
    def __init__(self, copies: Sequence[Any], view: View) -> None:
        self.copies, self.view = copies, view

    def act(self, observations: NDArray[Any], lanes: NDArray[np.intp]) -> Any:
        actions = np.empty((len(lanes), self.view.action_size))
        shape = actions.shape[1:]
        for row, k in enumerate(lanes.tolist()):
            action = self.copies[k].act()
            plain = (
                type(action) is np.ndarray and action.shape == shape and action.dtype.kind == "f"
            )
            actions[row] = action if plain else self.view.check_action(action)
        return actions

    def receive(self, lane: int, message: dict[str, Any]) -> None:
        self.copies[lane].receive(message)
