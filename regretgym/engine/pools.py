"""Opponents that are drawn anew for each episode and run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.compiled import IntRow, Vec, inline, kernel, shared, window
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.problem import distinct
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Player, Seat
from regretgym.core.settings import Settings
from regretgym.core.turns import run_at
from regretgym.engine.teams import adapter, as_agent
from regretgym.spelling import register

MAX_MEMBERS = 10_000


class Drawn(Player):
    """Each member is called on its own lanes alone, so it never meets another's messages."""

    members: list[Player]
    choice: IntRow

    @kernel
    def act(self, x: Vec) -> None:
        for k in range(self.lanes):
            count = run_at(self.choice, k)
            if count:
                _member(self, k, count).act(window(x, k, count))

    @kernel
    def receive(self, message: Message) -> None:
        for k in range(self.lanes):
            count = run_at(self.choice, k)
            if count:
                _member(self, k, count).receive(window(message, k, count))

    @kernel
    def annotate(self, note: Vec) -> None:
        for k in range(self.lanes):
            count = run_at(self.choice, k)
            if count:
                _member(self, k, count).annotate(window(note, k, count))

    @kernel
    def report(self, base: Vec) -> None:
        for k in range(self.lanes):
            count = run_at(self.choice, k)
            if count:
                _member(self, k, count).report(window(base, k, count))

    @kernel
    def watch(self) -> None:
        for k in range(self.lanes):
            count = run_at(self.choice, k)
            if count:
                _member(self, k, count).watch()


@inline
def _member(self: Drawn, first: int, count: int) -> Player:
    return window(self.members[self.choice[first]], first, count)


class Pool(Settings):
    """An agent that is one of `agents`, drawn for each episode, run and seat from the run's seed.

    A run then goes exactly as it would with the drawn agent in that seat. A pool of compiled
    agents stays compiled.

    Args:
        agents: a list of any agents. A pool among them adds its own members.
        weights: their relative chances. The default is equal ones.
    """

    agents: Any
    weights: Any = None

    def validate(self) -> None:
        if not isinstance(self.agents, list | tuple):
            raise TypeError(f"a pool needs a list of agents, not {self.agents!r}")
        count = checks.integer("the number of agents in a pool", len(self.agents), 1, MAX_MEMBERS)
        weights = checks.vector("weights", 1 if self.weights is None else self.weights, count)
        if weights.min() < 0 or not weights.any():
            raise ValueError(f"weights must be at least 0, and not all 0: got {self.weights}")
        flat: list[Any] = []
        chances: list[float] = []
        for agent, weight in zip(map(as_agent, self.agents), weights, strict=True):
            flat += members(agent)
            chances += list(weight * agent.chances) if isinstance(agent, Pool) else [weight]
        equal = min(chances) == max(chances)
        self._set(agents=tuple(flat), weights=None if equal else shared(np.array(chances)))

    @property
    def chances(self) -> NDArray[np.float64]:
        """Each member's probability of being drawn."""
        weights = np.ones(len(self.agents)) if self.weights is None else self.weights
        return weights / weights.sum()

    @property
    def watches(self) -> bool:
        """Whether any member sees the truth about past rounds."""
        return any(agent.watches for agent in self.agents)

    @property
    def together(self) -> bool:
        """Whether every member declares `together`."""
        return all(agent.together for agent in self.agents)

    def draw(self, seat: str, batch: Batch) -> NDArray[np.int64]:
        """For each run, the index in `agents` of the one that takes this seat."""
        uniform, ends = batch.zeros(1), np.cumsum(self.chances)
        batch.random(f"pool {seat}").uniform(uniform)
        return np.searchsorted(ends / ends[-1], uniform[0], side="right")

    def drawn(self, seat: str, seeds: Sequence[int]) -> list[Any]:
        """The agent that takes this seat in `rg.play`, for each of the seeds."""
        return [self.agents[i] for i in self.draw(seat, Batch(seeds))]

    def check_seat(self, seat: Seat) -> None:
        """Raise if the pool cannot fill this seat."""
        compiled = [each for each in self.agents if isinstance(each, Agent)]
        noting = any(each.note_size(seat) and not each.escort(seat) for each in compiled)
        if noting and seat.shared and seat.seats > 1:
            raise IncompatibleError(
                f"{self!r} holds an agent whose messages carry notes for its teammates, who must "
                "know beforehand what sits in its seat: seat that agent on its own"
            )

    def __repr__(self) -> str:
        weights = "" if self.weights is None else f", weights={self.weights.tolist()}"
        return f"Pool({list(self.agents)}{weights})"


def members(agent: Any) -> Sequence[Any]:
    """Those who may play for an agent: a pool's, or else itself."""
    return agent.agents if isinstance(agent, Pool) else (agent,)


def compiled(team: Sequence[Any]) -> bool:
    """Whether all these agents play inside the engine."""
    return all(isinstance(each, Agent) for agent in distinct(team) for each in members(agent))


adapter(lambda value: value if isinstance(value, Pool) else None)
register("Pool", Pool)
