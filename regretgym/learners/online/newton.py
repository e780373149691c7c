"""The online Newton step."""

import math

from regretgym.compiled import (
    Col,
    Row,
    Vec,
    column,
    kernel,
    lane,
    maximum,
    shared,
    sqrt,
    total,
    where,
)
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.norms import Norm
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.learners.online.base import Euclidean, diameter, felt
from regretgym.learners.online.quadratic import Quadratic, quadratic
from regretgym.learners.rates.base import dual_norm
from regretgym.learners.theory import Guarantee, Run
from regretgym.learners.theory.newton import newton_bound
from regretgym.tasks import Portfolio

MOST_COORDINATES = 1000


class _Newton(Player):
    """F(x) = x'Hx/2 - b'x + c."""

    start: Col
    delta: float
    flat: float  # 1/β_s = flat + spread · ‖g_s‖
    spread: float
    ridge_per_flat: float  # λ is this times the largest 1/β_s
    norm: Norm
    h: Quadratic
    b: Vec
    c: Row
    ridge: Row  # λ
    beta: Row
    rise: Row
    g: Vec

    @kernel
    def act(self, x: Vec) -> None:
        x[:] = self.start
        self.h.minimize(self.b, x)

    @kernel
    def receive(self, message: Message) -> None:
        g, beta, rise = self.g, self.beta, self.rise
        felt(self.norm, message.gradient, g)
        beta[:] = self.flat + self.spread * self.norm.value
        rise[:] = maximum(self.ridge_per_flat * beta - self.ridge, 0)
        beta[:] = where(beta == 0, 0, 1 / beta)
        self.ridge += rise
        self.h.add_identity(rise)
        played = total(g * message.action)
        self.b += self.delta * ((beta * played - 1) * g + rise * self.start)
        self.c += (beta * played / 2 - 1) * played + total(rise * self.start * self.start) / 2
        g *= sqrt(beta)
        self.h.add_square(g)


class _Guarded(Player):
    newton: _Newton
    published: _Newton
    budget: float

    @kernel
    def act(self, x: Vec) -> None:
        self.newton.act(x)
        for k in range(self.lanes):
            if -(self.newton.h.least[k] + self.newton.c[k]) <= self.budget:
                lane(self.published, k).act(lane(x, k))

    @kernel
    def receive(self, message: Message) -> None:
        self.newton.receive(message)
        self.published.receive(message)


class OnlineNewton(Euclidean):
    """The online Newton step, for curved losses: play the point of the set that minimises

        F(x) = λ‖x - x_1‖²/2 + Σ_s (z_s + β_s z_s²/2),   where z_s = <g_s, x - x_s>.

    The sum is over the gradients received, in any order. With a constant β and λ = βε, that point
    is A⁻¹b projected in A's norm, for A = εI + Σ g g' and b = εx_1 + Σ (<g_s, x_s> - 1/β) g_s.
    By default 1/β_s = D‖g_s‖, for the diameter D, plus 1 on `Portfolio-v0`, and λ = max 1/(β_s D²).
    Norms on a simplex leave out what all coordinates share. It plays at most 1,000 coordinates.

    Regret is O(d log T) on losses that curve as much as F does. On flat ones it can be linear.

    Agarwal et al.'s rule for portfolios, `OnlineNewton(delta=1/8)`, projects δA⁻¹b instead. That
    turns it towards the assets that have lost: it does well on some markets, and has linear regret
    wherever one asset stays ahead. So on `Portfolio-v0` the default follows that rule only while
    -min F, which estimates its regret, is at most ln d. Otherwise it minimises F.

    Source: Agarwal, Hazan, Kale and Schapire, "Algorithms for Portfolio Management based on the
    Newton Method" (ICML 2006), as the package universal-portfolios states it. The defaults are
    ours, and the bound is derived in `regretgym.learners.theory.newton`.

    Args:
        beta: a constant β. With `delta`, the default is 1.
        epsilon: ε. The default is 1/(βD)², or 1 with `delta`.
        delta: δ. There is a bound only for δ = 1.
    """

    beta: float | None = None
    epsilon: float | None = None
    delta: float | None = None

    timed = True  # it asks which task this is
    by_lane = True

    def validate(self) -> None:
        self._check(checks.positive, "beta", "epsilon", "delta")
        if self.epsilon and not (self.beta or self.delta):
            raise ValueError("epsilon needs beta, which sets its units")

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        if seat.dim > MOST_COORDINATES:
            raise IncompatibleError(
                f"it keeps a matrix, so it plays at most {MOST_COORDINATES} coordinates, "
                f"not {seat.dim}"
            )
        problem = truth and truth.problem
        budget, copies = self._budget(seat, problem), seat.seats if seat.shared else 1
        shape = 2 if budget is None else 4, copies, batch.lanes, seat.dim, seat.dim
        checks.fits_in_memory("the learner's matrices", *shape, remedy="Use fewer agents or seeds.")
        newton = self._state(seat, batch, problem)
        if budget is None:
            return newton
        published = OnlineNewton(delta=1 / 8, start=self.start)._state(seat, batch, problem)
        return _Guarded(batch.lanes, newton=newton, published=published, budget=budget)

    def _budget(self, seat: Seat, problem: object) -> float | None:
        """The regret up to which it follows the rule for portfolios, if it ever does."""
        guarded = isinstance(problem, Portfolio) and not (self.beta or self.delta)
        return math.log(seat.dim) if guarded else None

    def _constants(self, seat: Seat, problem: object) -> dict[str, float]:
        width, beta = diameter(seat.domain) or 1.0, self.beta or (self.delta and 1.0)
        if not beta:
            flat = float(isinstance(problem, Portfolio))
            return {"flat": flat, "spread": width, "ridge_per_flat": width**-2}
        epsilon = self.epsilon or (1.0 if self.delta else (beta * width) ** -2)
        return {"flat": 1 / beta, "spread": 0.0, "ridge_per_flat": beta**2 * epsilon}

    def _state(self, seat: Seat, batch: Batch, problem: object) -> _Newton:
        geometry, delta = self.geometry_in(seat), self.delta or 1.0
        return _Newton(
            batch.lanes,
            start=column(shared(geometry.start)),
            delta=delta,
            norm=dual_norm(seat, geometry, batch, tuned=delta != 1),
            h=quadratic(seat.domain, batch),
            b=batch.zeros(seat.dim),
            g=batch.zeros(seat.dim),
            **self._constants(seat, problem),
        )

    def guarantee(self, run: Run) -> Guarantee:
        if self.delta not in (None, 1):
            raise IncompatibleError("with a delta other than 1, its regret can be linear")
        seat, problem = run.seat, run.problem
        constants = self._constants(seat, problem)
        return newton_bound(run, self.geometry_in(seat), self._budget(seat, problem), **constants)
