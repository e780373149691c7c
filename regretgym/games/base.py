"""What every game provides."""

import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Stack, Vec, kernel
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.problem import Array, Problem, add_up, dot
from regretgym.core.random import Batch, Random
from regretgym.core.stage import Oracle, accumulate
from regretgym.core.staging import make_stage
from regretgym.sets import Unconstrained

G = TypeVar("G", bound="Game")


class GameOracle(Oracle):
    """A game inside the engine. Subclasses give `evaluate`, and `remember` if they need it."""

    @kernel
    def score(self) -> None:
        stage = self.stage
        stage.payoff -= stage.loss
        accumulate(stage, stage.action, stage.gradient, float(stage.evaluations))
        if len(stage.history):
            self.remember(stage.action, stage.statistics, stage.history[stage.evaluations])
        elif len(stage.statistics):
            self.remember(stage.action, stage.statistics, stage.statistics[:0])

    @kernel
    def remember(self, x: Vec, statistics: Vec, history: Vec) -> None:
        """Add to `statistics`, and fill `history`, with what `hindsight` will need of x."""

    @kernel
    def evaluate_each(self, x: Stack, loss: Stack, gradient: Stack) -> None:
        """`evaluate` at each joint action of a stack."""
        for i in range(len(x)):
            self.evaluate(x[i], loss[i], gradient[i])


class Game(Problem):
    """Every seat plays every round, and receives the gradient of its own loss."""

    shared = False
    monotone = False  # <V(x) - V(y), x - y> ≥ 0 for all joint actions
    zero_sum = False
    knows_mixes = True  # if it is discrete: whether it can be evaluated away from the vertices
    changing = False  # whether each round has losses of its own
    payoff_scale = 1.0
    weights: Array | None = None  # per seat: factors on the losses that make the game monotone

    def __init__(self, payoff_scale: float = 1.0, randomize: bool = False) -> None:
        self.payoff_scale = checks.number(
            "payoff_scale", checks.positive("payoff_scale", payoff_scale), 1e-30, 1e30
        )
        self.randomize = checks.flag("randomize", randomize)

    def draw(self, rng: np.random.Generator) -> Self:
        return self.instance(**self._drawn(rng))

    def _drawn(self, rng: Any) -> dict[str, Any]:
        """The parameters that `draw` changes. From `Generators`, each has the runs first."""
        raise NotImplementedError

    def instance(self, **parameters: Any) -> Self:
        """A fixed game with these parameters, and this one's action sets, start and bounds."""
        game = copy.copy(self)
        vars(game).update(parameters, randomize=False, starts=self.starts)
        vars(game).pop("like_accounts", None)
        return game

    def minibatch(self, oracle: Any, batch: Batch, random: Random, size: int) -> Oracle:
        """An oracle whose `reveal` draws samples, and whose `evaluate` estimates from them."""
        raise NotImplementedError

    @property
    def slots(self) -> int:  # type: ignore[override]
        return len(self.domains)

    @property
    def unconstrained(self) -> bool:
        """Whether every seat's set is `Unconstrained`."""
        return all(isinstance(self.domains[seats[0]], Unconstrained) for seats in self.alike)

    def split(self, stacked: ArrayLike) -> list[Array]:
        """Each seat's part of stacked actions or gradients."""
        stacked = self._stacked(stacked)
        return [stacked[..., self.own(seat)] for seat in range(self.slots)]

    def in_blocks(self, stacked: Array, blocks: Sequence[range]) -> list[Array]:
        """For each run of seats of one size, their parts as (..., seats, coordinates)."""
        offsets, leading = self.offsets, stacked.shape[:-1]
        parts = (stacked[..., offsets[seats[0]] : offsets[seats.stop]] for seats in blocks)
        return [x.reshape(*leading, len(seats), -1) for x, seats in zip(parts, blocks, strict=True)]

    def inherits(self, *methods: str) -> bool:
        """Whether these are `Game`'s own. A game's versions may read its drawn parameters."""
        return all(getattr(type(self), name) is getattr(Game, name) for name in methods)

    def own(self, seat: int) -> slice:
        """Where a seat's coordinates lie among the stacked ones."""
        return slice(self.offsets[seat], self.offsets[seat + 1])

    def in_rounds(self, joint: Array, rounds: Any) -> Array:
        """What the methods below take for the stacked actions of these rounds."""
        return joint

    def evaluate(self, joint: ArrayLike) -> tuple[Array, Array]:
        """Each seat's loss, and the stacked gradients, at stacked actions (the last axis)."""
        return self._through("evaluate_each", joint)

    def _stacked(self, joint: ArrayLike) -> Array:
        joint, size = np.asarray(joint, dtype=np.float64), self.offsets[-1]
        if joint.shape[-1:] != (size,):
            raise ValueError(f"a joint action has {size} coordinates: got the shape {joint.shape}")
        return joint

    def _through(self, method: str, joint: ArrayLike) -> tuple[Array, Array]:
        """Run a method of the oracle that gives a number per seat and one per coordinate."""
        joint, size = self._stacked(joint), self.offsets[-1]
        if self.randomize:
            raise ValueError("this game is drawn anew each episode: evaluate one instance of it")
        count = joint.size // size
        if joint.ndim == 3 and len(joint) >= 8:  # the runs of a result are lanes already
            lanes, padded = len(joint), joint
        else:
            lanes = min(max(count, 1), 32)
            padded = np.resize(joint, (lanes, -(-count // lanes), size))
        batch, x = Batch([0] * lanes), np.ascontiguousarray(padded.transpose(1, 2, 0))
        outputs = batch.zeros(len(x), self.slots), batch.zeros(len(x), size)
        getattr(self.oracle([self], make_stage(self, batch), batch), method)(x, *outputs)

        def unpack(stack: Array) -> Array:
            found, width = stack.transpose(2, 0, 1), stack.shape[1]
            if padded is joint:
                return found
            return found.reshape(-1, width)[:count].reshape(*joint.shape[:-1], width)

        return unpack(outputs[0]), unpack(outputs[1])

    def linear_gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        """What a best reply would save if the seat's loss were linear: a bound on `gain`."""
        x, g = joint[..., self.own(seat)], gradient[..., self.own(seat)]
        best = self._linear_gain(seat, x, g)
        if self.domains[seat].bounded or self.restricted(seat) or not self.convex:
            return best
        return np.maximum(best, dot(g, x - self.best_reply(seat, joint, gradient)))

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        """The seat's best reply to stacked actions, given the stacked gradients there."""
        if self.curvature is None:
            raise IncompatibleError(f"best replies in {type(self).__name__} cannot be certified")
        return self._closed_reply(seat, joint[..., self.own(seat)], gradient[..., self.own(seat)])

    def _closed_reply(self, seat: int, x: Array, g: Array) -> Array:
        if c := self.curvature[seat]:  # type: ignore[index]
            return self.domains[seat].project(x - g / c)
        return self.comparators(seat).best_linear(g)

    def _gain(self, seat: int, x: Array, g: Array, reply: Array | None = None) -> Array:
        step = x - (self._closed_reply(seat, x, g) if reply is None else reply)
        return dot(step, g - self.curvature[seat] / 2 * step)  # type: ignore[index]

    def _linear_gain(self, seat: int, x: Array, g: Array) -> Array:
        return dot(g, x - self.comparators(seat).best_linear(g))

    def _summed(self, gain: Any, blocks: Sequence[range], joint: Array, gradient: Array) -> Array:
        """The sum of `gain(seat, x, g)`, which is asked once for each block of like seats."""
        parts = zip(blocks, *(self.in_blocks(v, blocks) for v in (joint, gradient)), strict=True)
        return add_up(np.concatenate([gain(seats[0], x, g) for seats, x, g in parts], axis=-1))

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        """What the seat would save by a best reply."""
        own = self.own(seat)
        reply = self.best_reply(seat, joint, gradient)
        if self.curvature is not None:
            return self._gain(seat, joint[..., own], gradient[..., own], reply)
        deviated = joint.copy()
        deviated[..., own] = reply
        return self.evaluate(joint)[0][..., seat] - self.evaluate(deviated)[0][..., seat]

    def gap(self, joint: Array, gradient: Array) -> Array:
        """The sum of the seats' gains."""
        linear = self.zero_sum and self.curvature and all(map(self.restricted, range(self.slots)))
        if linear and self.unconstrained:
            # The losses cancel. Far from the equilibrium, their rounding would swamp the rest.
            norms = [np.hypot.reduce(g, -1, initial=0) for g in self.split(gradient)]
            return self.comparator_radius * add_up(np.stack(norms, axis=-1))
        if self.curvature is not None and self.inherits("gain", "best_reply"):
            return self._summed(self._gain, self.like_accounts, joint, gradient)
        return sum(self.gain(seat, joint, gradient) for seat in range(self.slots))  # type: ignore[return-value]

    def linear_gap(self, joint: Array, gradient: Array) -> Array:
        """The sum of the seats' gains in the linearised losses."""
        if self.bounded and self.inherits("linear_gain"):
            return self._summed(self._linear_gain, self.alike, joint, gradient)
        return sum(self.linear_gain(seat, joint, gradient) for seat in range(self.slots))  # type: ignore[return-value]

    def project(self, joint: ArrayLike) -> Array:
        """The nearest stacked actions that every seat can play."""
        joint = self._stacked(joint)
        parts = zip(self.alike, self.in_blocks(joint, self.alike), strict=True)
        nearest = (self.domains[seats[0]].project(x) for seats, x in parts)
        return np.concatenate([x.reshape(*joint.shape[:-1], -1) for x in nearest], axis=-1)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Random stacked actions inside the action sets, or around an unbounded one's centre."""
        parts = []
        for domain in self.domains:
            away = rng.normal(size=(4, count, domain.size))
            if domain.bounded:  # a mix of the centre and some extreme points
                weights = rng.dirichlet(np.full(5, 0.5), count).T[1:, :, None]
                away = (weights * (domain.best_linear(away) - domain.middle)).sum(axis=0)
                parts.append(domain.middle + away)
            else:  # reflected into the set, since a loss may have a pole on its edge
                free = domain.middle + domain.reach(domain.middle) * away[0]
                parts.append(domain.project(2 * domain.project(free) - free))
        return np.hstack(parts)

    def residual(self, joint: Array, gradient: Array) -> Array:
        """‖V(x)‖, or under constraints L‖x - Π(x - V(x)/L)‖, with L = 1 if none is declared."""
        if not self.unconstrained:
            stiffness = self.lipschitz or 1.0
            gradient = stiffness * (joint - self.project(joint - gradient / stiffness))
        return np.sqrt(dot(gradient, gradient))

    @functools.cached_property
    def starts(self) -> tuple[Array, ...]:
        """The centres, or points beside them where the centres are already an equilibrium."""
        runs = ([self.domains[seats[0]].middle] * len(seats) for seats in self.alike)
        centres = tuple(itertools.chain.from_iterable(runs))
        nominal = copy.copy(self)
        nominal.randomize = False

        def gap(points: Sequence[Array]) -> Any:
            joint, blocks = (
                np.array([np.hstack(points)]),
                self.alike if self.bounded else self.like_accounts,
            )
            return self._summed(self._linear_gain, blocks, joint, nominal.evaluate(joint)[1])[0]

        at_centre = gap([np.tile(centres[seats[0]], len(seats)) for seats in self.alike])
        if self.gradient_bound and self.bounded:  # that may spare a look at each seat
            reach = sum(len(s) * self.domains[s[0]].reach(centres[s[0]]) for s in self.alike)
            if at_centre > 2e-12 * self.gradient_bound * reach:
                return centres
        others = tuple(domain.off_centre(seat) for seat, domain in enumerate(self.domains))
        return others if at_centre <= 1e-12 * gap(others) else centres


def per_lane(instances: Sequence[G], batch: Batch, parameter: Callable[[G], ArrayLike]) -> Array:
    """A read-only lane array of one parameter, from one instance or from one per lane."""
    return in_lanes(np.array([parameter(each) for each in instances]), batch)


def in_lanes(values: Array, batch: Batch) -> Array:
    """The same, from the parameter's values along the first axis."""
    array = batch.zeros(*values.shape[1:])
    array[...] = values.transpose(*range(1, values.ndim), 0)
    array.setflags(write=False)
    return array
