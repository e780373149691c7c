"""An agent that stays in Python, at its port for one episode."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.core.random import Batch
from regretgym.engine.drivers import Outsider
from regretgym.engine.ports import Port, message_columns
from regretgym.engine.views import View
from regretgym.problems.seats import Seat


class Station:
    """Its driver plays `lanes`, which are all of them unless the agent was drawn from a pool."""

    def __init__(
        self,
        agent: Outsider,
        seat: Seat,
        view: View,
        port: Port,
        batch: Batch,
        lanes: NDArray[np.intp],
    ) -> None:
        self.agent, self.seat, self.view, self.port, self.lanes = agent, seat, view, port, lanes
        self.whole, self.runs = len(lanes) == batch.lanes, np.arange(len(lanes))
        self.run_of = np.full(batch.lanes, -1)
        self.run_of[lanes] = self.runs
        if not self.whole:
            batch = Batch([batch.seeds[k] for k in lanes], batch.episode)
        self.driver = agent.driver(seat, view, batch)
        self.answered = 0  # the last round that it has given its actions for

    def ask(self, now: int) -> bool:
        """Write its actions for this round, and say whether they are finite."""
        if self.answered == now:  # another seat's action was refused after it had moved on
            return True
        port, runs, lanes = self.port, self.runs, self.lanes
        if self.seat.shared and not self.driver.every_round:
            runs = (port.stage.who[:, lanes] == self.seat.index).any(axis=0).nonzero()[0]
            if not len(runs):
                return True
            lanes = lanes[runs]
        rows: Any = slice(None) if len(runs) == port.lanes else lanes
        observations = port.observation.T[rows] if self.agent.observes else None
        actions = self.view.check_action(self.driver.act(observations, runs), runs.shape)
        if not np.isfinite(actions).all():  # which is expected of a run that has diverged
            intact = np.isfinite(port.stage.recent.T[rows]).all(axis=1, keepdims=True)
            actions = np.where(intact, actions, 0)
            if not np.isfinite(actions).all():
                return False
        port.request.T[rows] = actions
        self.answered = now
        return True

    def deliver(self, heads: NDArray[np.int64], bodies: NDArray[np.float64]) -> None:
        """Hand over its share of these rows of the outbox, which all go to its seat."""
        if not self.whole:
            own = self.run_of[heads[:, 0]] >= 0
            heads, bodies = heads[own], bodies[own]
            heads[:, 0] = self.run_of[heads[:, 0]]
        if len(heads):
            self.driver.receive_all(message_columns(heads, bodies, self.seat.dim, self.seat.points))
