"""Quadratic games, from pure rotations to strongly monotone ones, and the quartic saddle."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Flag, LinearMap, Row, Vec, kernel, linear_map, shared, total
from regretgym.core import checks
from regretgym.core.problem import Array, Tally, check_seats, dot, typical
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage, rows
from regretgym.games.base import Game, GameOracle, in_lanes
from regretgym.games.drawing import stacked, uniform
from regretgym.games.parameters import cubes, definite, norm_bound, times

MAX_COORDINATES = 4096  # of all players together


class _Multiple(LinearMap):
    factor: float

    @kernel
    def apply(self, out: Vec, x: Vec) -> None:
        out[:] = self.factor * x


class _Saddle(GameOracle):
    equilibrium: Vec
    coupling: LinearMap
    second: LinearMap  # every player's A, and Q
    fourth: LinearMap
    quartic: Flag
    share: float  # of each other player's cost, that a player wins
    z: Vec
    bent: Vec
    level: Row
    cost: Vec  # per seat
    controlled: Vec  # the part of each loss that depends on the seat's own action

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        stage, z, bent, cost = self.stage, self.z, self.bent, self.cost
        z[:] = x - self.equilibrium
        self.coupling.apply(gradient, z)
        self.second.apply(bent, z)
        for i in range(len(loss)):
            loss[i] = total(rows(stage, z, i) * rows(stage, gradient, i))
            cost[i] = total(rows(stage, z, i) * rows(stage, bent, i)) / 2
        gradient += bent
        if self.quartic:
            self.fourth.apply(bent, z)
            for i in range(len(loss)):
                self.level[:] = total(rows(stage, z, i) * rows(stage, bent, i))
                cost[i] += self.level**2 / 4
                own = rows(stage, gradient, i)
                own += self.level * rows(stage, bent, i)
        self.controlled[:] = loss + cost
        loss[:] = self.controlled - self.share * (total(cost) - cost)

    @kernel
    def remember(self, x: Vec, statistics: Vec, history: Vec) -> None:
        statistics[: len(x)] += self.z
        statistics[len(x) :] += self.controlled


class Quadratic(Game):
    """With z = x - equilibrium, player i loses f_i(z_i) + Σ_j z_i'C_ij z_j.

    Its own cost is f_i(z) = z'A_i z/2 + (z'Q_i z)²/4. Where C is antisymmetric, as by default,
    each player also wins an equal share of the others' own costs. The game is then zero-sum and
    monotone: a pure rotation at curvature 0, and strongly monotone above. It is always convex.
    Play starts at the centres, or beside them where they are the equilibrium.

    `dim=1, curvature=1, bounds=None` gives the field V = (θ + φ, φ - θ), from (1, 1).

    Args:
        players: their number.
        dim: the coordinates of each action.
        curvature: a number c for A_i = cI, or a positive definite matrix per player.
        coupling: a number c for C_ij = cI and C_ji = -cI where i < j, or the whole matrix C,
            with zero blocks on its diagonal.
        quartic: a number q for Q_i = qI, or a positive definite matrix per player.
        equilibrium: one number, or the stacked actions. The default is a point away from
            the centre, or the origin if there are no bounds.
        bounds: (low, high) for every coordinate, or None, which matrices A_i and Q_i need.
            One of them may be infinite.
        comparator_radius: on an unbounded set without own costs, regret and gap compare with the
            actions within this distance of the equilibrium.
        payoff_scale: multiplies every payoff.
        randomize: each episode draws the equilibrium from the inner 80% of the bounds (on an
            unbounded set, within 1 of the given one), and turns each player's axes in an
            antisymmetric C at random.
    """

    dense = True

    def __init__(
        self,
        players: int = 2,
        dim: int = 2,
        curvature: ArrayLike = 0.25,
        coupling: ArrayLike = 1.0,
        quartic: ArrayLike = 0.0,
        equilibrium: ArrayLike | None = None,
        bounds: Any = (-1.0, 1.0),
        comparator_radius: float = 1.0,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        players, dim = check_seats(players, "players", 2), checks.integer("dim", dim, 1)
        if (size := players * dim) > MAX_COORDINATES:
            raise ValueError(
                f"players times dim must be at most {MAX_COORDINATES:,}, not {size:,}: the "
                "coupling has an entry for each pair of coordinates. For more, use rg.game"
            )
        self.comparator_radius = radius = checks.positive("comparator_radius", comparator_radius)
        self.domains, scale = cubes(bounds, [dim] * players, radius), self.payoff_scale
        self.second = scale * _blocks("curvature", curvature, players, dim)
        self.fourth = scale**0.5 * _blocks("quartic", quartic, players, dim)
        self.coupling = shared(scale * _coupling(coupling, players, dim))
        if self.second.ndim or self.fourth.ndim:
            if not (self.unconstrained and self.second.any()):
                raise ValueError("matrices of own costs need bounds=None and a positive curvature")
        elif not self.fourth:
            self.curvature = (float(self.second),) * players
        self.statistics = 0 if self.curvature else size + players

        low, high = (corner[0] for corner in self.domains[0].extent)
        if equilibrium is None and not self.unconstrained:  # spread out by the golden ratio
            first, last = (low, high) if self.bounded else self.domains[0].middle[0] + np.r_[-1, 1]
            shares = 0.15 + 0.7 * ((0.9 + 0.618 * np.arange(size)) % 1)
            equilibrium = first + (last - first) * shares
        equilibrium = 0 if equilibrium is None else equilibrium
        self.equilibrium = checks.vector("equilibrium", equilibrium, size)
        if not low <= self.equilibrium.min() <= self.equilibrium.max() <= high:
            raise ValueError(f"the equilibrium must lie within the bounds {bounds}")

        symmetric = (self.coupling + self.coupling.T) / 2
        self.monotone = self.zero_sum = not symmetric.any()
        if not self.zero_sum:
            values = np.linalg.eigvalsh(symmetric + self._dense(self.second))
            self.monotone = bool(values[0] >= -1e-14 * values[-1])
        self._declare_bounds(low, high)

    def _declare_bounds(self, low: float, high: float) -> None:
        bent, warped = (
            float(np.abs(np.linalg.eigvalsh(each)).max() if each.ndim else each)
            for each in (self.second, self.fourth)
        )
        coupled = max(norm_bound(part.T) for part in self.split(self.coupling.T))
        linear = float(np.hypot(bent, coupled))
        half = (high - low) / 2 if self.bounded else 1.0
        self.gradient_scale = typical(linear * half + warped**2 * half**3 * self.domains[0].size)
        self.loss_scale = self.gradient_scale * half * self.domains[0].size ** 0.5 / 2
        if not self.bounded:
            self.lipschitz = None if warped else linear
            return
        far = np.maximum(self.equilibrium - low, high - self.equilibrium)
        far = np.full_like(far, 1.8 * half) if self.randomize else far
        reach = max(float(np.linalg.norm(part)) for part in self.split(far))
        self.lipschitz = linear + 3 * (warped * reach) ** 2
        self.gradient_bound = linear * float(np.linalg.norm(far)) + warped**2 * reach**3

    def _dense(self, blocks: Array) -> Array:
        """The block-diagonal matrix of every player's A or Q."""
        players, size = np.eye(self.slots), self.offsets[-1]
        if not blocks.ndim:
            return blocks * np.eye(size)
        return np.einsum("ij,...iab->...iajb", players, blocks).reshape(
            *blocks.shape[:-3], size, size
        )

    def _drawn(self, rng: Any) -> dict[str, Any]:
        domain, moves = self.domains[0], uniform(rng, -1, 1, int(self.offsets[-1]))
        low, high = (corner[0] for corner in domain.extent)
        point = np.clip(self.equilibrium + moves, low, high)
        if domain.bounded:
            point = (low + high) / 2 + 0.4 * (high - low) * moves
        if not self.zero_sum:
            return {"equilibrium": point}
        basis, triangle = np.linalg.qr(rng.standard_normal((self.slots, domain.size, domain.size)))
        turns = self._dense(basis * np.sign(triangle.diagonal(0, -2, -1))[..., None, :])
        turned = turns @ self.coupling @ turns.mT
        return {"equilibrium": point, "coupling": (turned - turned.mT) / 2}

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        lanes, size = batch.lanes, self.offsets[-1]
        second, fourth = (
            linear_map([self._dense(each)], lanes)
            if each.ndim
            else _Multiple(lanes, factor=float(each))
            for each in (self.second, self.fourth)
        )
        couplings: Any = stacked(instances, "coupling")
        return _Saddle(
            lanes,
            stage=stage,
            equilibrium=in_lanes(stacked(instances, "equilibrium"), batch),
            coupling=linear_map(couplings, lanes),
            second=second,
            fourth=fourth,
            quartic=bool(self.fourth.any()),
            share=self.zero_sum / (self.slots - 1),
            z=batch.zeros(size),
            bent=batch.zeros(size),
            cost=batch.zeros(self.slots),
            controlled=batch.zeros(self.slots),
        )

    def for_runs(self, instances: Sequence[Self]) -> Self | None:
        """With a curvature, gains are read off the gradients."""
        return instances[0] if self.curvature else None

    def anchor(self, account: int) -> Array:
        return self.equilibrium[self.own(account)]

    def _own_costs(self, seat: int) -> list[Array]:
        identity = np.eye(self.domains[seat].size)
        return [each[seat] if each.ndim else each * identity for each in (self.second, self.fourth)]

    def _controlled(self, seat: int, own: Array, others: Array) -> Array:
        """f(own) + own'C others: the part of a seat's loss that it controls, in terms of z."""
        second, fourth = (dot(own, times(each, own)) for each in self._own_costs(seat))
        return second / 2 + fourth**2 / 4 + dot(own, times(self.coupling[self.own(seat)], others))

    def _minimiser(self, seat: int, others: Array) -> Array:
        """The z of least loss. In a basis where A and Q are diagonal, z = -p/(A + rQ) with
        r = z'Qz. That falls as r rises, so bisection on r's bits finds it to rounding.
        """
        second, fourth = self._own_costs(seat)
        bends, warps, basis = np.diag(second), np.diag(fourth), np.eye(len(second))
        if self.second.ndim or self.fourth.ndim:
            whitened = np.linalg.inv(np.linalg.cholesky(second))
            warps, turn = np.linalg.eigh(whitened @ fourth @ whitened.T)
            bends, warps, basis = np.ones(len(warps)), np.abs(warps), whitened.T @ turn
        pull = times(basis.T @ self.coupling[self.own(seat)], others)
        low, high = (corner - self.anchor(seat) for corner in self.domains[seat].extent)

        def reply(bits: Any) -> Array:
            stiffness = bends + bits.view(np.float64)[..., None] * warps
            return np.clip(np.where(pull == 0, 0, -pull / stiffness), low, high)

        below = np.zeros(pull.shape[:-1], np.int64)
        with np.errstate(all="ignore"):
            for place in reversed(range(63 * bool(warps.any()))):
                trial = np.asarray(below + (1 << place))
                z = reply(trial)
                below = np.where(trial.view(np.float64) < dot(z, warps * z), trial, below)
            return times(basis, reply(np.asarray(below + 1)))

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        if self.curvature:
            return super().best_reply(seat, joint, gradient)
        return self.anchor(seat) + self._minimiser(seat, joint - self.equilibrium)

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        if self.curvature:
            return super().gain(seat, joint, gradient)
        z = joint - self.equilibrium
        least = self._controlled(seat, self._minimiser(seat, z), z)
        return self._controlled(seat, z[..., self.own(seat)], z) - least

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        if self.curvature:
            return super().hindsight(account, tally)
        size = self.offsets[-1]
        mean = tally.statistics[..., :size] / np.maximum(tally.count, 1)[..., None]
        best = self._minimiser(account, mean)
        least = tally.count * self._controlled(account, best, mean)
        return tally.statistics[..., size + account] - least, self.anchor(account) + best


def _blocks(name: str, value: Any, players: int, dim: int) -> Array:
    """A number, or a positive definite matrix per player."""
    given = checks.array(name, value, (0, 2, 3))
    if not given.ndim:
        return np.array(checks.number(name, float(given), low=0))
    if given.shape not in ((dim, dim), (players, dim, dim)):
        raise ValueError(
            f"{name} must be a number, or a {dim} by {dim} matrix for all {players} players or "
            f"for each: its shape is {given.shape}"
        )
    return np.array([definite(name, each) for each in np.broadcast_to(given, (players, dim, dim))])


def _coupling(value: Any, players: int, dim: int) -> Array:
    given, owner = checks.array("coupling", value, (0, 2)), np.repeat(np.arange(players), dim)
    if not given.ndim:
        pairs = np.sign(np.arange(players) - np.arange(players)[:, None])
        return given * np.kron(pairs, np.eye(dim))
    if given.shape != (len(owner),) * 2:
        raise ValueError(
            f"coupling must be a number, or have players · dim = {len(owner)} rows and columns: "
            f"its shape is {given.shape}"
        )
    if given[owner == owner[:, None]].any():
        raise ValueError("coupling must be 0 between a player's own coordinates: use curvature")
    return given
