"""The small policy that is searched for. One network serves each coordinate of the action in turn.

Coordinate i reads its own entries of the observation, its memory m, and a 1. With those as z,

    h = softsign(W z),    a_i = clip(v · (z, h) + u_i · (1, h_0, h_1)).

All coordinates share W and v, and only the three numbers u_i are their own. The memory holds h_2,
a fading sum of h_3, a lasting sum of h_4, and the mean of h_5 over the coordinates.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from regretgym.compiled import (
    Col,
    Ints2,
    Record,
    Row,
    Vec,
    column,
    kernel,
    maximum,
    minimum,
    shared,
    total,
    zeros,
)
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.problem import Array
from regretgym.engine.external.observing import FLAGS
from regretgym.engine.views import View
from regretgym.sets import Simplex

UNITS, MEMORY, OWN = 6, 4, 3
OUTPUTS = ("point", "mix", "index")  # behind wrappers from elsewhere, the largest entry wins
_GAIN = 3.0  # of W, so that the first draws already bend


class NetworkState(Record):
    inputs: Ints2  # [coordinate, input]: where in the observation it lies
    weights: Vec  # W by rows, then v, then each u_i
    middle: Col
    half: Col
    memory: Vec  # [(coordinate, cell), lane]
    z: Vec  # and then h
    pooled: Row

    @kernel
    def act(self, observation: Vec, action: Vec) -> None:
        inputs, w, z = self.inputs, self.weights, self.z
        seen, width = inputs.shape[1], len(z) - UNITS
        h, last = z[width:], UNITS * width
        z[width - 1] = 1
        self.pooled[:] = 0
        for i in range(len(action)):
            m, u = self.memory[MEMORY * i : MEMORY * (i + 1)], w[last + len(z) + OWN * i :]
            for j in range(seen):
                z[j] = observation[inputs[i, j]]
            z[seen : seen + MEMORY] = m
            for j in range(UNITS):
                h[j] = total(w[j * width : (j + 1) * width] * z[:width])
            h[:] = _GAIN * h / (1 + _GAIN * abs(h))
            action[i] = total(w[last : last + len(z)] * z) + u[0] + u[1] * h[0] + u[2] * h[1]
            m[0] = h[2]
            m[1] = 0.9 * m[1] + 0.1 * h[3]
            m[2] = minimum(maximum(m[2] + 0.05 * h[4], -2.0), 2.0)
            self.pooled += h[5] / len(action)
        for i in range(len(action)):
            self.memory[MEMORY * i + 3] = self.pooled
        action[:] = self.middle + self.half * minimum(maximum(action, -1.0), 1.0)


@dataclass(frozen=True, eq=False)
class Network:
    """The `model` of a searched policy. Its outputs in [-1, 1] are stretched over `reach`."""

    inputs: NDArray[np.int64]
    observation_space: spaces.Box
    reach: Array  # the two corners
    weights: Array
    output: str = "point"  # one of `OUTPUTS`

    @classmethod
    def blank(cls, inputs: Any, seen: spaces.Box, reach: Any) -> "Network":
        """It plays the middle, whatever it sees."""
        width = inputs.shape[1] + MEMORY + 1
        size = UNITS * width + width + UNITS + OWN * len(inputs)
        return cls(shared(inputs, np.int64), seen, np.array(reach, float), np.zeros(size))

    @classmethod
    def for_view(cls, view: View) -> "Network":
        seen, taken = view.observation_space(), view.action_space()
        if indexed := isinstance(taken, spaces.Discrete) and not taken.start:
            taken = spaces.Box(-1, 1, (int(taken.n),))
        if not all(isinstance(each, spaces.Box) and len(each.shape) == 1 for each in (seen, taken)):
            raise IncompatibleError(f"ES needs flat Box or Discrete spaces, not {seen} and {taken}")
        radius, inputs = view.setup.rl_radius, _inputs(view)
        if (seen.shape, taken.shape) != ((view.observation_size,), (view.action_size,)):
            inputs = np.tile(np.arange(seen.shape[0]), (taken.shape[0], 1))
        reach = np.nan_to_num([taken.low, taken.high], posinf=radius, neginf=-radius)
        output = "point" if not indexed else "index" if view.wrapped else "mix"
        return dataclasses.replace(cls.blank(inputs, seen, reach), output=output)

    @property
    def action_space(self) -> spaces.Space[Any]:
        if self.output != "point":
            return spaces.Discrete(len(self.inputs))
        dtype: Any = self.observation_space.dtype
        return spaces.Box(*self.reach.astype(dtype), dtype=dtype)

    def with_weights(self, weights: Array) -> "Network":
        return dataclasses.replace(self, weights=np.array(weights, float))

    def split(self, weights: Array) -> tuple[Array, Array, Array]:
        """W, v and the u_i, as views."""
        width = self.inputs.shape[1] + MEMORY + 1
        w, v, u = np.split(weights, [UNITS * width, UNITS * width + width + UNITS])
        return w.reshape(UNITS, width), v, u.reshape(-1, OWN)

    def deviations(self) -> Array:
        """Of a search's first draws, relative to each other."""
        w, v, u = self.split(deviations := np.ones(len(self.weights)))
        for each in (w, v):
            each *= min(1, 4 / len(v) ** 0.5)
        u *= min(1, 2 / len(u))
        return deviations

    def state(self, lanes: int) -> NetworkState:
        checks.fits_in_memory("the weights", len(self.weights), lanes, remedy="Use fewer runs.")
        weights, (low, high) = zeros(len(self.weights), lanes), self.reach
        weights[:] = self.weights[:, None]
        return NetworkState(
            lanes,
            inputs=self.inputs,
            weights=weights,
            middle=column(shared((low + high) / 2)),
            half=column(shared((high - low) / 2)),
            memory=zeros(MEMORY * len(self.inputs), lanes),
            z=zeros(self.inputs.shape[1] + MEMORY + 1 + UNITS, lanes),
        )

    def actions(self, outputs: Array) -> NDArray[Any]:
        """What an env takes for these rows of outputs."""
        if self.output == "mix":
            outputs = Simplex(len(self.inputs)).project(outputs)
        if self.output == "index":
            return outputs.argmax(axis=-1)
        return outputs.astype(self.observation_space.dtype)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[NDArray[Any], Any]:
        """As in Stable-Baselines3. Pass the state back, as it holds the memory.

        Where actions are discrete it gives the mix, from which the env draws.
        """
        outputs, state = recall(self, observation, state, episode_start)
        return self.actions(outputs), state


def recall(model: Any, observation: Any, state: Any, episode_start: Any) -> tuple[Array, Any]:
    """The outputs for one observation or for rows of them, and the memory after that."""
    observation, wanted = np.asarray(observation), model.observation_space.shape
    if observation.shape[-1:] != wanted or observation.ndim > 2:
        raise ValueError(f"an observation needs the shape {wanted}, not {observation.shape}")
    network = model.state(len(rows := np.atleast_2d(observation)))
    if state is not None:
        network.memory[:] = np.where(np.asarray(episode_start, bool), 0, state[0][0].T)
    outputs = answer(network, rows).reshape(*observation.shape[:-1], -1)
    return outputs, (network.memory.T[None].copy(),)


def spread(target: Array, weights: Array) -> None:
    """Copy [weight, candidate] into lanes that run through the candidates again and again."""
    target.reshape(len(weights), -1, weights.shape[1])[:] = weights[:, None]


def answer(network: NetworkState, observations: Any) -> Array:
    """An action for each row."""
    actions = zeros(len(network.memory) // MEMORY, network.lanes)
    network.act(np.array(observations.T, float, order="C"), actions)
    return actions.T


def _inputs(view: View) -> NDArray[np.int64]:
    """Each coordinate sees its own entry of a gradient or an action, and all of the rest."""
    size, (signal, action, _, step), found = view.action_size, view.ends, list[Any]()
    own = np.arange(size)
    message: list[Any] = [own] if signal and not view.setup.points else [*range(signal)]
    message += [signal + own] * (action > signal) + [*range(action, step)]
    for block in range(view.setup.history + 1):
        found += [block * step + each for each in message]
    found += range(view.observation_size - FLAGS, view.observation_size - 1)  # it is always active
    return np.column_stack([np.broadcast_to(each, size) for each in found])
