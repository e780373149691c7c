"""Hedge over gradient descents of all speeds."""

import math

import numpy as np

from regretgym.compiled import Floats, Ints, Row, Vec, kernel, shared, total, where
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message, blank_message
from regretgym.core.norms import Norm, hypot, measure
from regretgym.core.problem import add_up
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.core.set import Array, SetState
from regretgym.learners.base import Learner, alike, is_alike
from regretgym.learners.dual_averaging import DA
from regretgym.learners.games import MirrorDescent
from regretgym.learners.online.base import Euclidean, diameter, felt
from regretgym.learners.rates import Constant, Rate
from regretgym.learners.rates.base import RateState, dual_norm
from regretgym.learners.rates.largest import in_plays
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.ader import ader_bound, among
from regretgym.sets.geometry import Geometry


class _Ader(Player):
    domain: SetState
    hedge: Player
    trusted: Ints  # those whose notes hold the same experts' points, and their root
    scales: Floats  # η_i is this over the root
    adaptive: bool
    norm: Norm
    root: Row  # G, or √(Σ ‖g‖²)
    sums: Vec  # x_1 + the steps, for one expert after another
    points: Vec  # their projections
    weights: Vec
    losses: Message
    g: Vec
    step: Vec
    divisor: Row

    @kernel
    def act(self, x: Vec) -> None:
        self.hedge.act(self.weights)
        self.points[:] = self.sums
        x[:] = 0
        for i in range(len(self.scales)):
            point = self.points[i * len(x) : (i + 1) * len(x)]
            self.domain.project(point)
            x += self.weights[i] * point

    @kernel
    def annotate(self, note: Vec) -> None:
        note[: len(self.points)], note[len(self.points)] = self.points, self.root

    @kernel
    def receive(self, message: Message) -> None:
        if is_alike(self.trusted, message):
            self.learn(message.gradient, message.note, message.note[len(self.points)])
        else:  # as if it had just made that play itself
            self.act(self.step)
            self.learn(message.gradient, self.points, self.root)

    @kernel
    def learn(self, gradient: Vec, points: Vec, root: Row) -> None:
        """From a play that had these points and this root."""
        g, step, d = self.g, self.step, len(gradient)
        felt(self.norm, gradient, g)
        self.divisor[:] = hypot(root, self.adaptive * self.norm.value)
        self.root[:] = hypot(self.root, self.adaptive * self.norm.value)
        for i in range(len(self.scales)):
            point, moved = points[i * d : (i + 1) * d], self.sums[i * d : (i + 1) * d]
            step[:] = point - self.scales[i] * where(self.divisor == 0, 0, g / self.divisor)
            self.domain.project(step)
            moved += step - point
            self.losses.gradient[i] = total(g * (point - points[:d]))
        self.hedge.receive(self.losses)

    def read_rate(self, name: str) -> Array | None:
        """The experts' mean rate under its weights, or 0 before the first gradient."""
        mean = add_up(self.weights.T * self.scales) / np.where(self.root, self.root, np.inf)
        return mean if name == "eta" else None


class _Spread(RateState):
    scale: float
    norm: Norm
    root: Row

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        self.root[:] = hypot(self.root, measure(self.norm, message.gradient))
        self.value[:] = where(self.root == 0, 0, self.scale / self.root)


class _BySpread(Rate):
    """R/√(Σ ‖g‖²). Unlike `Adaptive()`, it does not depend on which gradient came first."""

    def state(self, seat: Seat, geometry: Geometry, batch: Batch) -> RateState:
        norm = dual_norm(seat, geometry, batch, tuned=False)
        return _Spread(batch.lanes, scale=geometry.radius, norm=norm)


class Ader(Euclidean):
    """Hedge over gradient descents with doubling rates, for a best action that moves.

    Expert i steps from x^i to Π(x^i - η_i g), and the action is Σ w_i x^i. Hedge gives expert i the
    loss <g, x^i>. Against any comparators whose path has the length P, dynamic regret is of order
    √(T(1 + P)). It needs a bounded set, of diameter D.

    A late g meets the x^i and η_i of its own play. An expert proposes the projection of x_1 plus
    all the steps that it knows, so agents that hear in different orders stay together.

    By default η_i = 2^i D/√(2 Σ ‖g‖²), with 2^i from 1/√(1 + 2τ) to √(1 + 2T). Where the longest
    delay τ is not declared, T stands in. The N weights are proportional to exp(-rate · Σ loss), at
    the rate √(ln N / Σ s²), where s is half the spread of a round's losses.

    With a `gradient_bound` G, the η_i double from (D/G)√(7/(2T)) until they pass
    (D/G)√(7/(2T) + 2), and the first weights are proportional to 1/(i(i + 1)).

    Source: "Adaptive Online Learning in Dynamic Environments" (NeurIPS 2018), as the package PyNOL
    states it. The defaults are ours, and the bound is derived in `regretgym.learners.theory.ader`.

    Args:
        gradient_bound: G, a bound on ‖g‖.
        rate: of the weights, as in w_i ← w_i exp(-rate · loss_i). With G, the default is
            √(2/T)/(GD). PyNOL's is `Power(1/(GD), 0.5)`. A changing rate has no bound.
    """

    gradient_bound: float | None = None
    rate: Rate | float | None = None

    def validate(self) -> None:
        self._check(checks.positive, "gradient_bound")

    def _parts(self, seat: Seat) -> tuple[Array, Learner]:
        """The experts' rates, times G or √(Σ ‖g‖²), and the learner that weighs them."""
        if not seat.domain.bounded:
            raise IncompatibleError(f"its rates need a diameter, which {seat.domain} lacks")
        width, plays, rate = diameter(seat.domain) or 1.0, seat.horizon * seat.max_active, self.rate
        if self.gradient_bound:
            ranks = np.arange(1, int(math.log2(1 + 4 * plays / 7) / 2) + 3)
            scales = 2.0 ** (ranks - 1) * width * math.sqrt(7 / (2 * plays))
            prior = (1 + 1 / len(ranks)) / (ranks * (ranks + 1))
            rate = rate or Constant(math.sqrt(2 / plays) / (self.gradient_bound * width))
        else:
            delay = plays if seat.max_delay is None else min(in_plays(seat, seat.max_delay), plays)
            low, high = (math.ceil(math.log2(1 + 2 * each) / 2) for each in (delay, plays))
            scales = 2.0 ** np.arange(-low, high + 1) * width / math.sqrt(2)
            prior = np.full(len(scales), 1 / len(scales))
        hedge = DA if isinstance(rate, Constant | None) else MirrorDescent  # the same, if constant
        return scales, hedge(rate or _BySpread(), geometry="entropic", start=prior)

    def note_size(self, seat: Seat) -> int:
        return len(self._parts(seat)[0]) * seat.dim + 1 if seat.domain.bounded else 0

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        (scales, hedge), geometry = self._parts(seat), self.geometry_in(seat)
        shape = 2, len(scales), seat.dim, seat.seats if seat.shared else 1, batch.lanes
        checks.fits_in_memory("the learner's experts", *shape, remedy="Use fewer agents or seeds.")
        starts = np.tile(geometry.start, len(scales))
        return _Ader(
            batch.lanes,
            domain=seat.domain.state(batch.lanes),
            hedge=hedge.player(among(seat, len(scales)), batch, truth),
            trusted=alike(seat, lambda other: other == self),
            scales=shared(scales),
            adaptive=not self.gradient_bound,
            norm=dual_norm(seat, geometry, batch, tuned=False),
            root=batch.each(self.gradient_bound or 0.0),
            sums=batch.each(starts),
            points=batch.each(starts),
            weights=batch.zeros(len(scales)),
            losses=blank_message(batch, gradient=len(scales)),
            g=batch.zeros(seat.dim),
            step=batch.zeros(seat.dim),
        )

    def guarantee(self, run: Run) -> Guarantee:
        scales, hedge = self._parts(run.seat)
        if not isinstance(hedge, DA):
            raise IncompatibleError("its theorem needs a constant rate for the weights")
        return ader_bound(run, self.geometry_in(run.seat), scales, not self.gradient_bound, hedge)
