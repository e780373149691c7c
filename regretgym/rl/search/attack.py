"""The searched network as an attacker, which reads the observation of an adversary env.

Each of its coordinates sees its own share of the victim's state, its own last pick, the clocks,
and a sawtooth whose period is searched for too. That share is, for a picker of

- losses or changes to gradients, the same coordinate;
- actions, the state's product with the change that this coordinate makes to the victim's gradient;
- delays or changes to loss values, the state's product with the victim's last gradient.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from regretgym.compiled import Record, Row, Stack, Vec, kernel, total, zeros
from regretgym.core import checks
from regretgym.core.problem import Array
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Truth
from regretgym.engine.external.attack import AttackView
from regretgym.engine.external.seat import ExternalSeat
from regretgym.engine.views import OBSERVATION_BOUND
from regretgym.rl.search.network import Network, NetworkState, recall, spread
from regretgym.sets import Simplex

STATES = 6  # the parts of the observation that are about the victim
SHARE, WAVE = STATES + 1, STATES + 4  # among a coordinate's inputs
_GRADIENT = 3


class SchemeState(Record):
    network: NetworkState
    memory: Vec  # the network's
    coupling: Stack  # [own coordinate, victim's, lane], where actions are picked
    pooled: bool
    centred: bool  # whether the victim's set is a simplex, where only differences count
    inputs: Vec
    period: Row
    phase: Row
    mean: Row

    @kernel
    def act(self, observation: Vec, action: Vec) -> None:
        inputs, size = self.inputs, len(action)
        dim = (len(observation) - size - 3) // STATES
        for part in range(STATES):
            state, own = observation[part * dim : (part + 1) * dim], inputs[part * size :][:size]
            self.mean[:] = total(state) * (self.centred / dim)
            if self.pooled:
                gradient = observation[_GRADIENT * dim : (_GRADIENT + 1) * dim]
                own[:] = total((state - self.mean) * gradient) / math.sqrt(dim)
            elif len(self.coupling):
                for j in range(size):
                    own[j] = total(self.coupling[j] * (state - self.mean))
            else:
                own[:] = state - self.mean
        last = len(inputs) - 1
        inputs[STATES * size : last] = observation[STATES * dim :]
        for k in range(self.lanes):
            played = np.floor(inputs[last - 2, k] ** -2 - 0.5)
            turns = (played + self.phase[k] + 0.5) / self.period[k]
            inputs[last, k] = 2 * (turns - np.floor(turns)) - 1
        self.network.act(inputs, action)


class SchemePlayer(Player):
    """In a seat it is shown a copy of the victim's last action, as the victim may already have
    put the next one on the stage.
    """

    seat: ExternalSeat
    scheme: SchemeState
    staged: Vec
    shown: Vec

    @kernel
    def watch(self) -> None:
        self.shown[:] = self.staged

    @kernel
    def act(self, x: Vec) -> None:
        self.seat.observe()
        self.scheme.act(self.seat.observation, self.seat.request)
        self.seat.act(x)


def give(state: SchemeState, weights: Array) -> None:
    """Fill the lanes [(draw, candidate)] from [weight, candidate]."""
    count, period = weights.shape[1], np.rint(np.exp(weights[-2].clip(0, 30)))
    spread(state.network.weights, weights[:-2])
    state.period.reshape(-1, count)[:] = period
    state.phase.reshape(-1, count)[:] = np.floor(weights[-1] % 1 * period)


def blank_network(size: int) -> Network:
    own = np.arange(size)[:, None] + size * np.arange(STATES + 1)
    common = np.tile(own.size + np.arange(4), (size, 1))
    seen = spaces.Box(-np.inf, np.inf, (own.size + 4,))
    return Network.blank(np.hstack([own, common]), seen, np.outer([-1, 1], np.ones(size)))


@dataclass(frozen=True, eq=False)
class Scheme:
    """The `model` of a searched attacker. The fields after the first two describe its seat."""

    size: int
    weights: Array  # the network's, then the logarithm of the period, and the phase
    dim: int  # the victim's
    coupling: Array
    pooled: bool
    centred: bool

    @classmethod
    def at(cls, view: AttackView, truth: Truth, batch: Batch, weights: Array) -> "Scheme":
        domain, picks = view.setup.problem.domains[view.victim], getattr(view.picker, "name", "")
        pooled = picks == "delays" or (picks == "feedback" and view.setup.points > 0)
        centred = isinstance(domain, Simplex)
        coupling = np.zeros((0, 0, 1)) if picks else _coupling(view, truth, batch, centred)
        return cls(view.action_size, weights, domain.size, coupling, pooled, centred)

    def alone(self, weights: Array) -> "Scheme":
        """With these weights, and the first lane's game."""
        return dataclasses.replace(self, weights=weights, coupling=self.coupling[..., :1].copy())

    @property
    def observation_space(self) -> spaces.Box:
        size = STATES * self.dim + self.size + 3
        return spaces.Box(-OBSERVATION_BOUND, OBSERVATION_BOUND, (size,))

    def state(self, lanes: int) -> SchemeState:
        network = blank_network(self.size).state(lanes)
        coupling = zeros(*self.coupling.shape[:2], lanes)
        coupling[:] = self.coupling
        state = SchemeState(
            lanes,
            network=network,
            memory=network.memory,
            coupling=coupling,
            pooled=self.pooled,
            centred=self.centred,
            inputs=zeros((STATES + 1) * self.size + 4, lanes),
        )
        give(state, self.weights[:, None])
        return state

    def predict(self, observation: Any, state: Any = None, episode_start: Any = None) -> Any:
        outputs, state = recall(self, observation, state, episode_start)
        return outputs.astype(np.float32), state


def check_slopes(size: int, dim: int, runs: int) -> None:
    """Refuse an attacker with so many coordinates, against a victim with `dim`."""
    remedy = "Use fewer seeds, or scripts alone."
    checks.fits_in_memory("the attacker's slopes", 3, size, dim, runs, remedy=remedy)


def _coupling(view: AttackView, truth: Truth, batch: Batch, centred: bool) -> Array:
    """How the victim's gradient changes as each coordinate goes from the centre to its end."""
    problem, (_, half) = view.setup.problem, view.affine
    victim = slice(*problem.offsets[view.victim : view.victim + 2])
    check_slopes(len(half), dim := problem.domains[view.victim].size, batch.lanes)
    centre = np.concatenate([domain.middle for domain in problem.domains])

    def gradient(joint: Array) -> Array:
        found = batch.zeros(len(joint))
        truth.oracle.evaluate(batch.each(joint), batch.zeros(problem.slots), found)
        return found[victim]

    before, changes = gradient(centre), list[Array]()
    for seat in view.opponents:
        rows, domain = slice(*problem.offsets[seat : seat + 2]), problem.domains[seat]
        for end in domain.project(domain.middle + np.diag(half[len(changes) :][: domain.size])):
            (joint := centre.copy())[rows] = end
            changes.append(gradient(joint) - before)
    slopes = np.nan_to_num(changes, posinf=0, neginf=0)
    slopes -= centred * np.cumsum(slopes, axis=1)[:, -1:] / dim
    # Summed in order, so that a run does not depend on its batch.
    typical = np.sqrt(np.cumsum(slopes.reshape(-1, batch.lanes) ** 2, axis=0)[-1] / len(half))
    return slopes / np.where(typical > 0, typical, 1)
