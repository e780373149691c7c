"""Dual averaging in open networks."""

import math
from typing import Any

import numpy as np

from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners import rates
from regretgym.learners.base import Learner
from regretgym.learners.dual_averaging import DualAveraging
from regretgym.learners.rates.largest import Steady
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.template import bounded, constant_rate, template_bound


class DAERON(Learner):
    """Dual averaging for open networks: play Π(x_1 - η Σ g_s), over all gradients that reached it.

    Let m_Q be the quadratic mean of the number of agents present, r = ‖u - x_1‖, and
    η = r_0 / (m_Q G √((3τ + 1)T)). With delays of at most τ and G-Lipschitz losses, collective
    and effective regret are at most 2αr m_Q G √((3τ + 1)T), where α = max(r/(2r_0), r_0/r).

    The default is that rate, with the set's reach as r_0 and all agents present. Where the env
    declares no τ it guesses log₂ of their number. The largest norm received stands in for a G
    that is missing or loose.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Optimization in Open Networks via Dual
    Averaging" (CDC 2021), Theorem 1.
    """

    rate: Any = None  # a rate or a number

    together_in_tasks = True

    def _rate(self, seat: Seat) -> rates.Rate:
        tau = math.log2(2 * seat.seats) if seat.max_delay is None else seat.max_delay
        guess = math.sqrt(2) * self.geometry_in(seat).radius
        steps = seat.max_active * math.sqrt((3 * tau + 1) * seat.horizon)
        return self.rate or Steady(guess / steps)

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(DualAveraging, seat, batch, self._rate(seat))

    def guarantee(self, run: Run) -> Guarantee:
        graph, geometry = run.dependencies, self.geometry_in(run.seat)
        rate = constant_rate(run, self._rate(run.seat))
        if not rate or not geometry.euclidean:
            return template_bound(run, geometry, centred=self.rate is None)
        # A constant rate is the theorem's for some r_0, at any horizon and with the run's own τ.
        bound = run.seat.gradient_bound or graph.norms.max()
        squares = np.cumsum(np.bincount(graph.rounds)[1:] ** 2.0)
        spread = (3 * run.by_round(np.maximum.accumulate(graph.delays)) + 1) * bound**2 * squares
        distance = 2 * geometry.regularizer(run.comparator)
        return Guarantee(
            np.maximum(distance / rate, 2 * rate * spread),
            "Hsieh, Iutzeler, Malick and Mertikopoulos (CDC 2021), Theorem 1",
            bounded(run, bound),
        )
