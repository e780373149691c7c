"""Two other ways to tame noise: anchoring to the start, and averaging over batches."""

import dataclasses

from regretgym.compiled import Row, Vec, anywhere, kernel, lane
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners.base import Learner, LearnerState
from regretgym.learners.descent import OG
from regretgym.learners.rates import Adaptive, Rate


class _Anchored(LearnerState):
    updates: Row  # t - 1

    @kernel
    def receive(self, message: Message) -> None:
        self.eta.observe(message, self.hint)
        self.eta.refresh()
        anchor = (self.origin - self.base) * (1 / (self.updates + 2))
        self.base += anchor - self.eta.value * message.gradient
        self.mirror.project(self.base)
        self.hint[:] = message.gradient
        self.updates += 1

    @kernel
    def act(self, x: Vec) -> None:
        anchor = (self.origin - self.base) * (1 / (self.updates + 2))
        x[:] = self.base + anchor - self.eta.value * self.hint
        self.mirror.play(x)


class AnchoredOG(Learner):
    """Optimistic gradient with a pull A_t = (X_1 - X_t)/(t + 1) added to both of its steps.

        play Π(X_t + A_t - η_t g_{t-1}),  then  X_{t+1} = Π(X_t + A_t - η_{t+1} g_t)

    A baseline with no regret guarantee. The pull holds the distance to an equilibrium at order
    1/t, even where `OG` converges geometrically.
    """

    rate: Rate | float = Adaptive()

    together_if_unlike = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self.build(_Anchored, seat, batch, self.rate)


class _MiniBatch(Player):
    inner: Player
    size: float
    growth: float
    number: Row  # k - 1
    needed: Row
    count: Row
    sum: Vec
    held: Vec

    @kernel
    def receive(self, message: Message) -> None:
        self.sum += message.gradient
        self.count += 1
        if not anywhere(self.count < self.needed):
            self.flush(message)
        elif anywhere(self.count >= self.needed):
            for k in range(self.lanes):
                if self.count[k] >= self.needed[k]:
                    lane(self, k).flush(lane(message, k))

    @kernel
    def flush(self, message: Message) -> None:
        """Pass the batch on in its last message, which others may have yet to read."""
        self.held[:] = message.gradient
        message.gradient[:] = self.sum / self.count
        self.inner.receive(message)
        message.gradient[:] = self.held
        self.sum[:] = 0
        self.count[:] = 0
        self.number += 1
        self.needed[:] = self.size * (self.number + 1) ** self.growth

    @kernel
    def act(self, x: Vec) -> None:
        self.inner.act(x)

    @kernel
    def report(self, base: Vec) -> None:
        self.inner.report(base)


class MiniBatch(Learner):
    """Repeats a learner's action for a batch of rounds, and gives it the batch's mean gradient.

    Batch k has ⌈size · k^growth⌉ gradients. A baseline with no regret guarantee: averaging
    lowers the noise, but an adversary can exploit each repeated action.

    Args:
        learner: one of the learners for games. Its rates count batches.
        size: of the first batch.
        growth: 0 keeps that size.
    """

    learner: Learner = OG()
    size: int = 1
    growth: float = 1.0

    timed = True  # its learner may be

    def validate(self) -> None:
        if not isinstance(self.learner, Learner):
            raise TypeError(f"learner must be one for games, such as OG(), not {self.learner!r}")
        size, growth = checks.integer("size", self.size, 1), self.growth
        self._set(size=size, growth=checks.number("growth", growth, 0, 10))

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        own = {k: v for k, v in self._given().items() if k in ("start", "geometry")}
        learner = dataclasses.replace(self.learner, **own)
        reads_more = learner.fields or learner.note_size(seat)
        if learner.needs != "gradient" or reads_more:
            raise IncompatibleError(f"{learner!r} needs more of each message than its gradient")
        return _MiniBatch(
            batch.lanes,
            inner=learner.player(seat, batch, truth),
            size=self.size,
            growth=self.growth,
            needed=batch.each(self.size),
            sum=batch.zeros(seat.dim),
            held=batch.zeros(seat.dim),
        )
