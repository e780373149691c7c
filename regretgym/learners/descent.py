"""Learners that step from where they are."""

from regretgym.compiled import Vec, kernel
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners.base import Learner, LearnerState
from regretgym.learners.rates import Adaptive, Rate
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.bounds import descent_bound


class _OGD(LearnerState):
    @kernel
    def receive(self, message: Message) -> None:
        self.eta.observe(message, self.hint)
        self.eta.refresh()
        self.base -= self.eta.value * message.gradient
        self.mirror.project(self.base)


class OGD(Learner):
    """Online gradient descent: play X_t, then X_{t+1} = Π(X_t - η_{t+1} g_t).

    On a bounded set, in Euclidean geometry, the default rate gives O(√T) regret against any
    opponent. In self-play it circles around the equilibrium of a bilinear game. With
    entropic geometry and a constant rate it is multiplicative weights.
    """

    rate: Rate | float = Adaptive()

    together_in_tasks = together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(_OGD, seat, batch, self.rate)

    def guarantee(self, run: Run) -> Guarantee:
        return descent_bound(run, self.geometry_in(run.seat), optimistic=False, ahead=True)


class _OG(LearnerState):
    @kernel
    def act(self, x: Vec) -> None:
        x[:] = self.base - self.eta.value * self.hint
        self.mirror.play(x)

    @kernel
    def receive(self, message: Message) -> None:
        self.eta.observe(message, self.hint)
        self.eta.refresh()
        self.base -= self.eta.value * message.gradient
        self.mirror.project(self.base)
        self.hint[:] = message.gradient


class OG(Learner):
    """Optimistic gradient: play Π(X_t - η_t g_{t-1}), then X_{t+1} = Π(X_t - η_{t+1} g_t).

    With a small enough constant rate, self-play converges in smooth monotone games. With a
    falling rate on an unbounded set, an adversary can cause more than linear regret.

    Source: Hsieh, Antonakopoulos, Cevher and Mertikopoulos, "No-Regret Learning in Games with
    Noisy Feedback" (NeurIPS 2022).
    """

    rate: Rate | float = Adaptive()

    together_in_tasks = together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(_OG, seat, batch, self.rate)

    def guarantee(self, run: Run) -> Guarantee:
        return descent_bound(run, self.geometry_in(run.seat), optimistic=True, ahead=True)
