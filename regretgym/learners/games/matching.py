"""Regret matching, which has no rate to tune."""

from typing import ClassVar

from regretgym.compiled import (
    Col,
    Flag,
    Vec,
    column,
    inline,
    kernel,
    maximum,
    shared,
    total,
    where,
)
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners.base import Learner
from regretgym.learners.rates.base import rounding_floor
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.bounds import matching_bound
from regretgym.sets import Simplex


class _Matching(Player):
    clipped: Flag
    predictive: Flag
    mass: float
    floor: float  # regrets that sum to no more than this are zero
    start: Col
    regrets: Vec  # Q
    latest: Vec  # r_{t-1}

    @kernel
    def receive(self, message: Message) -> None:
        g = message.gradient - message.gradient[0]  # equal losses then give exactly no regret
        self.latest[:] = total(g * message.action) / self.mass - g
        if self.clipped:
            self.regrets[:] = maximum(self.regrets + self.latest, 0)
        else:
            self.regrets += self.latest

    @kernel
    def act(self, x: Vec) -> None:
        if self.predictive:
            x[:] = maximum(self.regrets + self.latest, 0)
        else:
            x[:] = maximum(self.regrets, 0)
        _normalise(self, x)

    @kernel
    def report(self, base: Vec) -> None:
        base[:] = maximum(self.regrets, 0)
        _normalise(self, base)


@inline
def _normalise(self: _Matching, x: Vec) -> None:
    x[:] = where(total(x) <= self.floor, self.start, x / (total(x) / self.mass))


class RegretMatching(Learner):
    """Regret matching on a simplex: play x_t ∝ max(Q_t, 0), then Q_{t+1} = Q_t + r_t.

    Here r_t = <g_t, x_t> - g_t holds each pure strategy's regret, and Q_1 = 0. While no entry of
    Q is positive, it plays its start. Against any opponent, Reg_T ≤ √(Σ ‖r_t‖²). So in a
    zero-sum game the mean strategies converge, though the played ones need not.

    Source: Hart and Mas-Colell, "A Simple Adaptive Procedure Leading to Correlated Equilibrium"
    (2000).
    """

    clipped: ClassVar[bool] = False
    predictive: ClassVar[bool] = False

    def validate(self) -> None:
        checks.choice("geometry", self.geometry, ["euclidean"])

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        if not isinstance(seat.domain, Simplex):
            raise IncompatibleError(f"regret matching needs a simplex, not {seat.domain}")
        return _Matching(
            batch.lanes,
            clipped=self.clipped,
            predictive=self.predictive,
            floor=rounding_floor(seat),
            mass=seat.domain.total,
            start=column(shared(self.geometry_in(seat).start)),
            regrets=batch.zeros(seat.dim),
            latest=batch.zeros(seat.dim),
        )

    def guarantee(self, run: Run) -> Guarantee:
        return matching_bound(run, run.seat.start.sum(), self.predictive)


class RegretMatchingPlus(RegretMatching):
    """Regret matching+ on a simplex: play x_t ∝ Q_t, then Q_{t+1} = max(Q_t + r_t, 0).

    Here r_t = <g_t, x_t> - g_t. Against any opponent, Reg_T ≤ √(Σ ‖r_t‖²). All players update
    at once, where game solvers often alternate.

    Source: Tammelin, "Solving Large Imperfect Information Games Using CFR+" (2014).
    """

    clipped = True


class PredictiveRegretMatchingPlus(RegretMatchingPlus):
    """Predictive regret matching+: keep the Q_t of RM+, and play x_t ∝ max(Q_t + r_{t-1}, 0).

    Against any opponent, Reg_T ≤ √(Σ ‖r_t - r_{t-1}‖²). Its base state is Q_t, normalised.

    Source: Farina, Kroer and Sandholm, "Faster Game Solving via Predictive Blackwell
    Approachability" (2021).
    """

    predictive = True
