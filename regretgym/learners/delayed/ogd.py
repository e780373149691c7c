"""Online gradient descent on whatever has arrived."""

from regretgym.compiled import Row, Vec, anywhere, kernel
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.core.stage import Stage
from regretgym.learners.base import Learner, LearnerState, stage_of
from regretgym.learners.rates import Rate
from regretgym.learners.rates.largest import ClockFree, GradientBound


class _DelayedDescent(LearnerState):
    stage: Stage
    pending: Vec  # the sum of one round's arrivals
    arrived: Row  # that round, or 0 if there are none

    @kernel
    def receive(self, message: Message) -> None:
        if anywhere((self.arrived > 0) & (self.arrived < self.stage.round)):
            self.descend()
        self.eta.observe(message, self.hint)
        self.pending += message.gradient
        self.arrived[:] = self.stage.round

    @kernel
    def descend(self) -> None:
        self.eta.refresh()
        self.base -= self.eta.value * self.pending
        self.mirror.project(self.base)
        self.pending[:] = 0
        self.arrived[:] = 0

    @kernel
    def act(self, x: Vec) -> None:
        self.descend()
        x[:] = self.base
        self.mirror.unfold(x)


class DelayedOGD(Learner):
    """Delayed gradient descent: x_{t+1} = Π(x_t - η Σ g_s), over the arrivals of round t.

    For one agent, a constant rate of order 1/√(T + D_T) gives regret of order √(T + D_T), where
    D_T sums the delays. The default rate is that of `DDA`. With several agents, each keeps an
    iterate of its own, and there is no guarantee.

    Source: Quanrud and Khashabi, "Online Learning with Adversarial Delays" (NeurIPS 2015).
    """

    rate: Rate | float | None = None

    timed = together_in_tasks = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        stage = stage_of(truth)
        rate = self.rate or ClockFree(stage, GradientBound.of(seat))
        return self.build(_DelayedDescent, seat, batch, rate, stage=stage)
