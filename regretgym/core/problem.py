"""What every game and task provides."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from regretgym.core import checks
from regretgym.core.fields import Fields, JointFields
from regretgym.core.hindsight import ClosedForm
from regretgym.core.random import Batch
from regretgym.core.set import Set
from regretgym.core.stage import Oracle, Stage

Array = NDArray[np.float64]
SYSTEM = "system"


@dataclass(frozen=True)
class Tally:
    """One account's sums so far. Arrays are (runs, checkpoints), or have coordinates last."""

    evaluations: NDArray[np.int64]  # (checkpoints,): the entries of `history` that count
    count: Array  # losses suffered
    loss: Array  # their sum
    pull: Array  # Σ g
    work: Array  # Σ <g, x>
    position: Array  # Σ x
    spread: Array  # Σ ‖x - the mean of x‖², if the problem states a curvature
    statistics: Array  # what the oracle added to `Stage.statistics`
    history: Array  # (runs, evaluations, rows): what it wrote to `Stage.history`
    floor: Any = None  # in a task, what the oracle added to `Stage.floor`
    queries: int = 1  # how often each loss is evaluated, and so counted


class Problem:
    """The rules of a game or task, apart from horizon, feedback and view.

    Regret is kept per *account*: each seat of a game, or the whole system in a task.
    Attributes describe every instance that `draw` can give, and never depend on losses that
    an agent has yet to receive.
    """

    shared: ClassVar[bool]  # whether all agents work on one loss and hear from each other
    domains: tuple[Set, ...]  # one per seat
    slots: int  # the most seats that play in one round

    convex = True  # each loss, in the action of the seat that suffers it
    curvature: tuple[float, ...] | None = None
    """Per account: c, where each loss is a linear function plus c‖x‖²/2 of the own action.
    Other problems leave it None and override `hindsight`."""
    statistics = 0  # rows of `Stage.statistics`
    history = 0  # rows of `Stage.history`
    needs_solver = False  # whether `hindsight` is too slow to run after every training episode
    certified = True  # whether true regret and gap can be computed; else results leave them out
    in_python = False  # whether its oracle calls back into Python, so that threads cannot help
    by_lane = False  # whether its oracle takes the runs one at a time
    dense = False  # whether its runs share a matrix product, which is quicker for many at once
    randomize = False  # whether each episode plays `draw(rng)`
    metrics: tuple[str, ...] = ()  # the further ones that tables show
    network: Any = None  # if messages spread from agent to agent, rather than straight to all
    default_horizon = 100
    delays: tuple[Any, ...] = ()  # delay models that come with its data
    comparator_radius = 1.0
    default_points = 11  # into which `DiscreteActions` cuts an interval

    points: Any = None
    """If actions are discrete: per seat, the (K, d) points that its simplex's vertices mean."""
    continuous: Any = None  # and the problem whose points they are

    gradient_bound: float | None = None  # on any one seat's gradient, in the ℓ2 norm
    lipschitz: float | None = None  # of any one seat's gradient in the joint action
    gradient_scale: float | None = None  # the size of a large entry of a gradient
    loss_scale = 1.0  # the size of a typical loss

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        """The compiled form. `instances` is `[self]`, or one drawn instance per lane."""
        raise NotImplementedError

    @property
    def field_size(self) -> int:
        """The rows that `Oracle.disclose` writes."""
        return int(self.offsets[-1])

    def fields(self, oracle: Oracle, seat: int, batch: Batch) -> Fields:
        """What evaluates those for a seat."""
        joint, gradients = batch.zeros(self.field_size), batch.zeros(self.field_size)
        losses = batch.zeros(self.slots)
        return JointFields(
            batch.lanes, oracle=oracle, seat=seat, joint=joint, losses=losses, gradients=gradients
        )

    def draw(self, rng: np.random.Generator) -> Self:
        """A fixed instance with the same action sets."""
        raise NotImplementedError

    def check_horizon(self, horizon: int) -> None:
        """Raise if there is not enough data for so many rounds."""

    @functools.cached_property
    def seats(self) -> tuple[str, ...]:
        """The seats' names, in order."""
        return _names(len(self.domains))

    @property
    def accounts(self) -> tuple[str, ...]:
        """Those who have a regret: each seat of a game, or a task's "system"."""
        return (SYSTEM,) if self.shared else self.seats

    @functools.cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Where each slot's coordinates start in a stacked action, and where the last ends."""
        sizes = [np.full(len(seats), self.domains[seats[0]].size) for seats in self.alike]
        return np.concatenate([[0], *sizes])[: self.slots + 1].cumsum()

    @functools.cached_property
    def alike(self) -> list[range]:
        """The runs of consecutive seats that have the same action set."""
        return runs_of(self.domains)

    @functools.cached_property
    def starting_alike(self) -> list[range]:
        """The runs of consecutive seats that have the same action set and start."""
        return runs_of(self.domains, map(id, self.starts))

    @property
    def discrete(self) -> bool:
        """Whether actions are drawn from finitely many `points`."""
        return self.points is not None

    @property
    def bounded(self) -> bool:
        """Whether every seat's set is bounded."""
        return all(self.domains[seats[0]].bounded for seats in self.alike)

    @property
    def starts(self) -> tuple[Array, ...]:
        """Each seat's default first action."""
        return (self.domains[0].middle,) * len(self.domains)

    def anchor(self, account: int) -> Array:
        """On an unbounded set, the point that comparators lie around: the equilibrium, if it is
        known, or else the one nearest to the origin.
        """
        domain = self.domains[account]
        return domain.middle if domain.bounded else domain.project(np.zeros(domain.size))

    def comparators(self, account: int) -> Set:
        """The fixed actions that a linear loss is compared with."""
        domain = self.domains[account]
        if domain.bounded:
            return domain
        return domain.within(self.comparator_radius, self.anchor(account))

    def restricted(self, account: int) -> bool:
        """Whether true regret, too, is only against `comparators`, for want of a minimiser."""
        linear = self.curvature is not None and self.curvature[account] == 0
        return linear and not self.domains[account].bounded

    @functools.cached_property
    def like_accounts(self) -> list[range]:
        """Runs of accounts that share their set and curvature, and so their closed form."""
        count = len(self.accounts)
        if self.curvature is None or type(self).hindsight is not Problem.hindsight or count == 1:
            return runs_of(range(count))
        return runs_of(self.domains, self.curvature) if self.bounded else runs_of(range(count))

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        """True regret at each checkpoint, and the best fixed action that it is measured by."""
        if self.curvature is None:
            raise NotImplementedError
        c, (runs, *others, size) = self.curvature[account], tally.pull.shape
        domain = self.domains[account] if c else self.comparators(account)
        lanes = runs * math.prod(others)
        order = (*range(1, len(others) + 1), 0)  # the runs come last, as they do in memory
        sums = {"curvature": np.full(lanes, float(c))}
        for name in ("count", "work", "spread"):
            sums[name] = np.full((*others, runs), getattr(tally, name).transpose(order)).ravel()
        for name in ("pull", "position") if c else ("pull",):
            sums[name] = getattr(tally, name).transpose(-1, *order).copy().reshape(size, lanes)
        sums.setdefault("position", sums["pull"])  # it is not read without a curvature
        form = ClosedForm(
            lanes, comparators=domain.state(lanes), best=np.empty((size, lanes)), **sums
        )
        form.solve()
        regret, best = form.regret.reshape(*others, runs), form.best.reshape(size, *others, runs)
        return regret.transpose(-1, *range(len(others))), best.transpose(-1, *order)


@functools.lru_cache(maxsize=4)
def _names(count: int) -> tuple[str, ...]:
    return tuple([f"player_{i}" for i in range(count)])


def _repeats_one(values: Any) -> bool:
    """A quick look for the usual crowd, in which every seat has the same object."""
    listed = isinstance(values, list | tuple) and values
    return bool(listed) and values[0] is values[-1] and values == values[:1] * len(values)


def distinct(values: Sequence[Any]) -> Iterable[Any]:
    """Each object once, in order."""
    return values[:1] if _repeats_one(values) else {id(each): each for each in values}.values()


def runs_of(*columns: Any) -> list[range]:
    """Where consecutive values are equal in each of the columns, which have one length."""
    ends = {0}
    for column in columns:
        same = [column] if _repeats_one(column) else (list(g) for _, g in itertools.groupby(column))
        ends.update(itertools.accumulate(map(len, same)))
    return list(itertools.starmap(range, itertools.pairwise(sorted(ends))))


def dot(a: Array, b: Array) -> Array:
    """Inner products over the last axis, summed in order whatever the arrays' layout."""
    return add_up(a * b)


def add_up(values: Array) -> Array:
    """Sums over the last axis. NumPy's own sum picks its order by layout and so by batch size."""
    if min(len(values), values.shape[-1]) >= 8 and values.strides[0] == 8 < values.strides[-1]:
        return np.add.reduce(values, -1, initial=-0.0)  # the runs are adjacent: it adds whole rows
    if values.size > 256 * values.shape[-1]:  # the same order, without the partial sums
        return functools.reduce(np.add, (values[..., i] for i in range(values.shape[-1])))
    return np.add.accumulate(values, axis=-1)[..., -1] if values.shape[-1] else values.sum(-1)


def typical(value: Any) -> float:
    """A scale for normalising: the value, or 1 where it is zero."""
    return float(value) if 0 < value < math.inf else 1.0


def seat_indices(problem: Problem, seats: Any) -> tuple[int, ...]:
    """From a name or an index, a list of those, or None for all."""
    names = problem.seats
    listed = range(len(names)) if seats is None else [seats] if np.ndim(seats) == 0 else seats
    found = {
        names.index(checks.choice("seat", str(seat), names))
        if isinstance(seat, str)
        else checks.integer("a seat's index", seat, 0, len(names) - 1)
        for seat in listed
    }
    checks.integer("the number of seats", len(found), 1)
    return tuple(sorted(found))


def check_agents(count: Any) -> int:
    return checks.integer("agents", count, 1, checks.MAX_AGENTS)


def check_seats(count: Any, name: str, least: int = 1) -> int:
    return checks.integer(name, count, least, checks.MAX_SEATS)
