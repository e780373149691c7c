"""Trained policies as agents."""

import dataclasses
import pkgutil
import sys
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.random import Batch
from regretgym.core.seats import Seat
from regretgym.engine.external.agents import PythonAgent, PythonPlayer
from regretgym.engine.setup import VIEWS, Setup
from regretgym.engine.teams import adapter
from regretgym.engine.views import View
from regretgym.rl.actors import Acting, drawn
from regretgym.rl.extraction import extract


@dataclass(frozen=True, eq=False, repr=False)
class Policy(PythonAgent):
    """A Stable-Baselines3 model, or anything with its `predict`, as an agent.

    A bare model means `Policy(model)`. The stock MLP and LSTM policies run in NumPy.

    Args:
        model: asked once per round for all runs.
        deterministic: whether it plays its mean action, or its likeliest discrete one.
            Draws depend on the run's seed alone.
        normalize: the `VecNormalize` that it was trained under. The default is the model's own.
    """

    model: Any
    deterministic: bool = True
    normalize: Any = None

    together = True

    def __post_init__(self) -> None:
        checks.flag("deterministic", self.deterministic)
        if not hasattr(self.model, "predict"):
            raise TypeError(f"a policy needs a model with predict(), not {self.model!r}")
        if self.normalize is not None and not hasattr(self.normalize, "normalize_obs"):
            raise TypeError(f"normalize must be a VecNormalize, not {self.normalize!r}")

    @property
    def normalizer(self) -> Any:
        """`normalize` if it was given, or else the model's own `VecNormalize`, or None."""
        if self.normalize is None and hasattr(self.model, "get_vec_normalize_env"):
            return self.model.get_vec_normalize_env()
        return self.normalize

    def actor(self) -> Acting | None:
        """What acts with its present weights and normalisation, unless only `predict` can."""
        return extract(self.model, self.normalizer)

    def frozen(self) -> Self:
        """A copy that further training leaves as it is. A stock network then needs no torch."""
        if (actor := self.actor()) is None:
            raise IncompatibleError(
                f"this {self!r} cannot be copied out of torch. That takes a stock MlpPolicy or "
                "MlpLstmPolicy without gSDE, with Tanh, ReLU, LeakyReLU, ELU or SiLU"
            )
        return dataclasses.replace(self, model=actor.frozen(), normalize=None)

    def stochastic(self) -> Self:
        """The same policy, drawing its actions as it does in training."""
        return dataclasses.replace(self, deterministic=False)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
    ) -> Any:
        """The model's `predict`, on observations as the env gives them: it normalises them."""
        if (normalizer := self.normalizer) is not None:
            observation = normalizer.normalize_obs(observation)
        given = {"state": state, "episode_start": episode_start}
        return self.model.predict(
            observation,
            deterministic=self.deterministic if deterministic is None else deterministic,
            **{name: value for name, value in given.items() if value is not None},
        )

    def view(self, setup: Setup, seat: int) -> View:
        """The view that the model was trained in, whichever the env has."""
        kinds = sorted(VIEWS, key=setup.view.__ne__)
        views = [View(setup, seat, k, bool(setup.outside) and k == setup.view) for k in kinds]
        seen = getattr(self.model, "observation_space", None)
        taken = getattr(self.model, "action_space", None)
        fitting = [
            view
            for view in views
            if (seen is None or seen.shape == view.observation_space().shape)
            and (taken is None or taken == view.action_space())
        ]
        if fitting:  # on [-1, 1] the views share their actions, and differ in their observations
            view = max(fitting, key=lambda view: seen == view.observation_space())
            setup.seen_as(view=view.kind)
            return view
        raise IncompatibleError(
            f"{self!r} cannot play as {setup.problem.seats[seat]}: it maps {seen} to {taken}, "
            f"but the seat has {views[0].observation_space()} and {views[0].action_space()}. "
            "Use the actions, history, observe and kind of feedback that it was trained with"
        )

    def player(self, seat: Seat, view: View, batch: Batch) -> PythonPlayer:
        if actor := self.actor():
            return _ActorPlayer(self, actor, view, seat, batch)
        return _ModelPlayer(self, view, seat, batch)

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles hold the weights alone, and not the model's env and buffers."""
        return vars(self.frozen() if self.actor() else self)

    def __repr__(self) -> str:
        return self.model.algorithm if isinstance(self.model, Acting) else type(self.model).__name__


class _ActorPlayer(PythonPlayer):
    def __init__(self, policy: Policy, actor: Acting, view: View, seat: Seat, batch: Batch) -> None:
        self.policy, self.actor, self.updates = policy, actor, _updates(policy)
        self.memory = actor.blank_memory(batch.lanes)
        self.every_round = bool(self.memory)
        self.forwarded, purpose = view.forwarded, "draw" if actor.discrete else "policy"
        self.random = None if policy.deterministic else batch.random(f"{purpose} {seat.name}")
        self.noise = batch.zeros(*actor.action_space.shape or (1,))

    def act(self, observations: NDArray[Any], lanes: NDArray[np.intp]) -> Any:
        if self.updates != _updates(self.policy):  # it is still being trained
            self.actor, self.updates = self.policy.actor() or self.actor, _updates(self.policy)
        if observations.shape[1:] != self.actor.observation_space.shape:
            return self.actor.predict(observations)  # which names the fault
        actions = self.actor.act(observations, self.memory, noise := self.draw(lanes))
        # The engine draws from a mix, but a wrapper with actions of its own takes only an index.
        if self.actor.discrete and self.forwarded and noise is not None:
            return drawn(actions, noise[:, 0])
        return actions

    def draw(self, lanes: NDArray[np.intp]) -> Any:
        """Normal numbers for these lanes, or uniform ones. The others' streams do not move."""
        if self.random is None:
            return None
        state = self.random.state.copy()
        (self.random.uniform if self.actor.discrete else self.random.normal)(self.noise)
        state[:, lanes] = self.random.state[:, lanes]
        self.random.state[:] = state
        return self.noise.T[lanes]


def _updates(policy: Policy) -> int:
    return getattr(policy.model, "_n_updates", 0)


class _ModelPlayer(PythonPlayer):
    """Calls `predict`. A model that draws from torch is asked run by run, on the run's seed."""

    def __init__(self, policy: Policy, view: View, seat: Seat, batch: Batch) -> None:
        self.policy, self.lanes = policy, batch.lanes
        self.dtype = getattr(policy.model, "observation_space", view).dtype
        self.memory: list[NDArray[Any]] = []  # of a recurrent policy: [layer, lane, unit]
        self.net = getattr(policy.model, "policy", policy.model)
        self.every_round = hasattr(self.net, "lstm_actor")
        seeded = not policy.deterministic and "torch" in sys.modules
        self.rngs = batch.generators(f"policy {seat.name}") if seeded else []

    def act(self, observations: NDArray[Any], lanes: NDArray[np.intp]) -> Any:
        # A run that has diverged must not stop the others.
        observations = np.nan_to_num(observations.astype(self.dtype, order="C"))
        if not self.rngs:
            return self.predict(observations, lanes)
        torch, actions = sys.modules["torch"], []
        with torch.random.fork_rng(devices=[]):
            for row, k in enumerate(lanes):
                torch.manual_seed(self.rngs[k].integers(2**63))
                if getattr(self.policy.model, "use_sde", False):
                    self.net.reset_noise()
                actions.append(self.predict(observations[row : row + 1], lanes[row : row + 1]))
        return np.concatenate(actions)

    def predict(self, observations: NDArray[Any], lanes: NDArray[np.intp]) -> Any:
        before = tuple(part[:, lanes] for part in self.memory)
        actions, state = self.policy.predict(observations, before or None)
        for i, part in enumerate(state or ()):
            if i == len(self.memory):
                self.memory.append(np.zeros((len(part), self.lanes, part.shape[2]), part.dtype))
            self.memory[i][:, lanes] = part
        return actions


@adapter
def _model_as_agent(value: Any) -> Policy | None:
    if type(value) is not Policy and (
        isinstance(value, PythonAgent) or not hasattr(value, "predict")
    ):
        return None
    policy = value if isinstance(value, Policy) else Policy(value)
    if not hasattr(policy.model, "get_vec_normalize_env"):
        return policy
    # Its env or its file says how it was trained. This module loads Stable-Baselines3.
    return pkgutil.resolve_name("regretgym.rl.models:policy_of")(policy).transferred()
