"""Activation by chance."""

from typing import Any

import numpy as np

from regretgym.compiled import Col, IntVec, Vec, column, kernel, shared, total
from regretgym.core import checks, random
from regretgym.core.random import Batch
from regretgym.schedules.base import Rota, Schedule


class _Lottery(Rota):
    random: random.Random
    thresholds: Col
    ticket: Vec

    @kernel
    def choose(self, round: int, who: IntVec) -> None:
        self.random.uniform(self.ticket)
        who[0] = total(self.thresholds <= self.ticket[0])


class Random(Schedule):
    """One agent a round, drawn in proportion to `rates` (by default, equal)."""

    rates: Any = None

    lockstep = False

    def validate(self) -> None:
        if self.rates is not None:
            self._set(rates=checks.array("rates", self.rates, 1))
            if self.rates.min() < 0 or not self.rates.any():
                raise ValueError(f"rates must be non-negative and not all 0: got {self.rates}")

    def rota(self, agents: int, batch: Batch) -> Rota:
        sums = np.cumsum(np.ones(agents) if self.rates is None else self.rates)
        thresholds = column(shared(sums[:-1] / sums[-1]))
        stream = batch.random("activation")
        return _Lottery(batch.lanes, random=stream, thresholds=thresholds, ticket=batch.zeros(1))

    def slots(self, agents: int) -> int:
        if self.agents not in (None, agents):
            raise ValueError(f"the schedule has {self.agents} rates, but agents={agents}")
        return 1

    @property
    def agents(self) -> int | None:
        return None if self.rates is None else len(self.rates)
