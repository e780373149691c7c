"""`task`: an online task from a user's loss function and rows of data."""

from typing import Any

import numpy as np

from regretgym.compiled import Row, Vec, kernel
from regretgym.core.problem import Array, Tally, dot, typical
from regretgym.core.random import Batch
from regretgym.custom.calls import Calls
from regretgym.custom.changing import AtRow, as_rows
from regretgym.custom.fixed import Fixed
from regretgym.custom.functions import Function, Functions, first_calls, functions_of
from regretgym.custom.games import declarations, first_action, named_env
from regretgym.envs.parallel import SuiteEnv
from regretgym.games.base import Game
from regretgym.sets import Set
from regretgym.solvers.convex import minimize
from regretgym.solvers.sums import minimize_prefixes
from regretgym.solvers.tangents import NOT_CONVEX, Terms
from regretgym.tasks import streams
from regretgym.tasks.base import Loss, Task

_KEPT = 256  # answers of the solver, each for one list of checkpoints


class _UsersLoss(Loss):
    calls: Calls
    losses: Vec  # one row

    @kernel
    def evaluate(self, data: Vec, x: Vec, loss: Row, gradient: Vec) -> None:
        self.calls.evaluate(x, data, self.losses, gradient)
        loss[:] = self.losses[0]

    @kernel
    def add_floor(self, data: Vec, floor: Row) -> None:
        pass  # it takes a solver: see `CustomTask.floor`


class CustomTask(Task):
    """See `task`. The best fixed action depends on the rows alone, so all runs share it."""

    needs_solver = True
    blank = np.nan
    strong_convexity = 0.0
    stream: streams.Rows
    start: Array | None = None

    by_lane = True

    def __init__(
        self,
        functions: Functions,
        domain: Set,
        rows: streams.Rows,
        agents: int | None,
        schedule: Any,
        **declared: Any,
    ) -> None:
        super().__init__(rows, rows.width, domain, agents, schedule)
        vars(self).update(declared)
        self._restricted = "comparator_radius" in declared
        tried = rows.array[np.linspace(0, rows.length - 1, 8, dtype=int)]
        actions = domain.project(
            domain.middle + np.random.default_rng(0).normal(size=(8, domain.size))
        )
        self.fixed = Fixed(functions, np.hstack([(actions + domain.middle) / 2, tried]), "task")
        self.certified, self.in_python = self.convex, self.fixed.in_python
        self.metrics = self.metrics[1:] * self.convex  # dynamic regret takes a search per row
        if self.gradient_bound:
            self.gradient_scale = self.gradient_bound / domain.size**0.5
            self.loss_scale = typical(self.gradient_scale * domain.reach(domain.middle))
        self._solved: dict[bytes, tuple[Array, Array]] = {}
        self._floors = np.zeros(0)

    def __deepcopy__(self, memo: Any) -> "CustomTask":
        return self

    @property
    def starts(self) -> tuple[Array, ...]:
        return (self.domain.middle if self.start is None else self.start,) * len(self.domains)

    def at_row(self, index: int) -> Game:
        return AtRow(self, self.stream.array[index])

    def family(self, batch: Batch) -> Loss:
        return _UsersLoss(batch.lanes, calls=self.fixed.calls(batch.lanes), losses=batch.zeros(1))

    def restricted(self, account: int) -> bool:
        return self._restricted or not (self.convex or self.domain.bounded)

    @property
    def _searched(self) -> Set:
        return self.comparators(0) if self._restricted else self.domain

    def _terms(self, rows: Array) -> Terms:
        self.fixed.confirm(0)
        return lambda which, x: self.fixed.evaluate(np.hstack([x, rows[which]]), 0)

    def _least(self, counts: Any) -> tuple[Array, Array]:
        """The least sum of the first so many losses, and where it is."""
        if (key := counts.tobytes()) not in self._solved:
            if len(self._solved) >= _KEPT:
                self._solved.clear()
            distinct, index = np.unique(counts, return_inverse=True)
            terms = self._terms(self.stream.array)
            origin = self._searched.project(self.starts[0])
            points, values = minimize_prefixes(terms, self._searched, distinct, origin=origin)
            self._solved[key] = values[index], points[index]
        return self._solved[key]

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        counts = np.rint(tally.count / tally.queries).astype(np.int64)
        least, best = np.zeros(counts.shape), np.zeros_like(tally.pull) + self.domain.middle
        for run, own in enumerate(counts):  # they are 0 before any loss, and once a run diverges
            if own.any():
                least[run, own > 0], best[run, own > 0] = self._least(own[own > 0])
        regret = tally.loss - tally.queries * least
        # The tangents at the actions played are one more test of convexity, and a free one.
        terms = np.abs(tally.loss) + np.abs(tally.work) + dot(np.abs(tally.pull), np.abs(best))
        slack = 1e-6 * (terms + tally.queries * np.abs(least)).max(axis=1, keepdims=True)
        if (regret > tally.work - dot(tally.pull, best) + slack + 1e-12).any():
            raise ValueError(NOT_CONVEX)
        return regret, best

    def floor(self, tally: Tally) -> Array:
        counts = np.rint(tally.count / tally.queries).astype(np.int64)
        if (count := counts.max()) > len(self._floors):
            rows, index = np.unique(self.stream.array[:count], axis=0, return_inverse=True)
            terms, domain = self._terms(rows), self._searched
            start = _best_of(terms, len(rows), domain, self.starts[0])
            least = minimize(terms, domain, start, self.strong_convexity, lines=True)[1]
            self._floors = least[index.ravel()].cumsum()
        return tally.queries * np.append(0, self._floors)[counts]


def _best_of(terms: Terms, count: int, domain: Set, start: Array) -> Array:
    """For each term, the best of the obvious points. A search from far away loses digits."""
    points = domain.project([domain.middle, np.zeros(domain.size), start])
    with np.errstate(all="ignore"):
        found = [terms(np.arange(count), np.tile(x, (count, 1))) for x in points]
        values = [np.where(np.isfinite(v + g.sum(axis=1)), v, np.inf) for v, g in found]
    return points[np.argmin(values, axis=0)]


def task(
    loss: Function,
    domain: Set,
    gradient: Function | None = None,
    *,
    data: Any,
    convex: bool = False,
    agents: int | None = None,
    schedule: Any = None,
    start: Any = None,
    strong_convexity: float | None = None,
    comparator_radius: float | None = None,
    gradient_bound: float | None = None,
    lipschitz: float | None = None,
    name: str = "CustomTask",
    **options: Any,
) -> SuiteEnv:
    """An online task, as a PettingZoo parallel env: each active agent suffers the next row's loss.

    The gradient and the declarations are tested at once, as by `check_game`. If either function
    is under `rg.jit`, both are compiled.

    Args:
        loss: takes an action and a row, as 1-D arrays, and returns a number.
        domain: the action set, from `rg.sets`.
        gradient: takes the same, and returns the gradient in the action; at a kink, any
            subgradient. Without it, the loss is given torch tensors and differentiated.
        data: the rows, which are played once and in order: an array, a DataFrame or a CSV file
            with all its columns, or a `streams.Table`, which can also name agents and delays.
        convex: whether each loss is convex. Only then do results have true regret.
        agents: how many share the task. The default is 1, or those of the schedule or the data.
        schedule: an activation model, or the active agent's index per round. By default
            agents take turns.
        start: the learners' first action. The default is the centre of the set.
        strong_convexity: a μ such that each loss, less μ‖x‖²/2, is still convex. It implies convex.
        comparator_radius: on an unbounded set, compare only with the actions within this distance
            of its point nearest to the origin. Losses that fall without end need it.
        gradient_bound: on the norm of any gradient, for learners that ask for one.
        lipschitz: of any gradient, likewise.
        name: shown in results and pictures.
        options: those of `rg.make`, such as `max_cycles` and `view`.
    """
    if not callable(loss) or not (gradient is None or callable(gradient)):
        raise TypeError("the loss and the gradient must each be one function of (x, row)")
    if not isinstance(domain, Set):
        raise TypeError(f"domain must be a set such as rg.sets.Ball(1, 3), not {domain!r}")
    numbers = {"strong_convexity": strong_convexity, "comparator_radius": comparator_radius}
    numbers |= {"gradient_bound": gradient_bound, "lipschitz": lipschitz}
    declared = declarations([domain], {"convex": convex}, numbers)
    if start is not None:
        declared["start"] = first_action("start", start, domain)
    rows = as_rows(data)
    functions = functions_of([loss], [gradient] if gradient else [], [domain.size], rows.width)
    with first_calls(functions):
        problem = CustomTask(functions, domain, rows, agents, schedule, **declared)
    return named_env(problem, name, options)
