"""True metrics, from what was recorded. Each is computed when it is first asked for."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym.core.problem import SYSTEM, Array, Problem, Tally, add_up, dot, runs_of
from regretgym.core.staging import sum_rows
from regretgym.engine.checkpoints import Checkpoints
from regretgym.engine.instances import comparable, for_runs
from regretgym.engine.setup import Setup
from regretgym.games.base import Game
from regretgym.solvers.tangents import UncertifiedError


def runs_first(checkpoints: Any) -> Any:
    """[checkpoint, row, run] as (runs, checkpoints, rows)."""
    return checkpoints.transpose(2, 0, 1)


class _Uncertified(dict[str, Array]):
    """An empty dict that says why."""

    def __missing__(self, seat: str) -> Array:
        raise KeyError(
            "best replies cannot be certified here, so there is no true regret: read residual, "
            "linear_regret or payoff. If your own losses are convex, declare convex=True"
        )


class Scores:
    """Arrays are (runs, checkpoints). From where a run diverges, its metrics are NaN."""

    def __init__(
        self, setup: Setup, instances: Sequence[Problem], checkpoints: Checkpoints
    ) -> None:
        self.setup, self.problem, self.instances, self.checkpoints = (
            setup,
            setup.problem,
            instances,
            checkpoints,
        )
        self._rows = sum_rows(self.problem)
        self._hindsights: dict[range, tuple[Array, Array]] = {}

    @functools.cached_property
    def broken(self) -> NDArray[np.bool_]:
        """Whether the run had reached a non-finite number by each checkpoint."""
        sums = self.checkpoints.sums
        return ~np.isfinite(sums[:, :0] if self._intact else sums).all(axis=1).T

    @functools.cached_property
    def _intact(self) -> bool:
        return bool(np.isfinite(self.checkpoints.sums).all())

    def masked(self, values: Array) -> Array:
        if self._intact:
            return values
        return np.where(
            self.broken.reshape(self.broken.shape + (1,) * (values.ndim - 2)), np.nan, values
        )

    def _finite(self, checkpoints: Array) -> Array:
        """Runs first, and with nothing in it that could upset a solver."""
        values = runs_first(checkpoints)
        return values if self._intact else np.where(self.broken[..., None], 0.0, values)

    @functools.cached_property
    def _sums(self) -> Array:
        return self._finite(self.checkpoints.sums)

    def tally(self, accounts: range = range(1), runs: slice = slice(None)) -> Tally:
        """Several like accounts get an axis after the checkpoints."""
        sums = {name: self._sums[runs, :, rows] for name, rows in self._rows.items()}
        offsets, several = self.problem.offsets, len(accounts) > 1
        for name in ("pull", "work", "position", "spread"):
            own = sums[name][..., offsets[accounts[0]] : offsets[accounts.stop]]
            sums[name] = own.reshape(*own.shape[:2], len(accounts), -1) if several else own
        evaluations, shared = self.checkpoints.rounds * self.setup.queries, self.problem.shared
        count = sums["count"][..., 0] + (0 if shared else evaluations)
        return Tally(
            evaluations=evaluations,
            count=count[..., None] if several else count,
            loss=-add_up(sums["payoff"]) if shared else -sums["payoff"][..., accounts[0]],
            pull=sums["pull"],
            work=add_up(sums["work"]),
            position=sums["position"],
            spread=add_up(sums["spread"]),
            statistics=sums["statistics"],
            history=runs_first(self.checkpoints.history)[runs],
            floor=add_up(sums["floor"]),
            queries=self.setup.queries,
        )

    @functools.cached_property
    def _comparable(self) -> bool:
        return comparable(self.problem, self.instances)

    @functools.cached_property
    def _for_runs(self) -> Any:
        fits = len(self.checkpoints.rounds) == 1 and self._comparable
        return for_runs(self.problem, self.instances) if fits else None

    def per_instance(
        self, compute: Callable[[Any, slice], Any], generic: bool = False, together: bool = False
    ) -> Any:
        """`compute(instance, runs)` for all runs. It returns an array, or a tuple of them.

        `generic` says that it reads only an instance's comparators and curvature. Where those
        agree, one call serves all the runs. `together` says that `for_runs` can serve them.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            if len(self.instances) == 1 or (generic and self._comparable):
                return compute(self.instances[0], slice(None))
            if together and self._for_runs:
                return compute(self._for_runs, slice(None))
            parts = [compute(each, slice(k, k + 1)) for k, each in enumerate(self.instances)]
        if isinstance(parts[0], tuple):
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        return np.concatenate(parts)

    def _hindsight(self, accounts: range) -> tuple[Array, Array]:
        if accounts not in self._hindsights:
            self._hindsights[accounts] = self.per_instance(
                lambda problem, runs: problem.hindsight(accounts[0], self.tally(accounts, runs)),
                generic=self.problem.curvature is not None,
                together=True,
            )
        return self._hindsights[accounts]

    def _by_account(self, compute: Callable[[range], Array], scale: float) -> dict[str, Array]:
        """New arrays, which are the caller's to overwrite."""
        names = self.problem.accounts
        found: dict[str, Array] = {}
        alike = self.problem.like_accounts if self._comparable else runs_of(names)
        for accounts in alike:
            values = self.masked(compute(accounts) / scale)
            each = (
                values.transpose(2, 0, 1, *range(3, values.ndim)) if len(accounts) > 1 else [values]
            )
            found.update(zip(names[accounts[0] : accounts.stop], each, strict=True))
        return found

    @functools.cached_property
    def payoff(self) -> dict[str, Array]:
        payoffs = self.masked(self._sums[..., self._rows["payoff"]] / self.setup.queries)
        system = {SYSTEM: add_up(payoffs)} if self.problem.shared else {}
        return system | dict(zip(self.problem.seats, payoffs.transpose(2, 0, 1), strict=True))

    @property
    def regret(self) -> dict[str, Array]:
        if not self.problem.certified:
            return _Uncertified()
        return self._by_account(lambda i: self._hindsight(i)[0], self.setup.queries)

    @property
    def comparator(self) -> dict[str, Array]:
        if not self.problem.certified:
            return _Uncertified()
        return self._by_account(lambda i: self._hindsight(i)[1], 1)

    @property
    def linear_regret(self) -> dict[str, Array]:
        return self._by_account(self._linear_regret, self.setup.queries)

    def _linear_regret(self, accounts: range) -> Array:
        account, curvature = accounts[0], self.problem.curvature
        if curvature is not None and not curvature[account]:
            return self._hindsight(accounts)[0]

        def bound(problem: Problem, runs: slice) -> Array:
            tally = self.tally(accounts, runs)
            lowest = dot(tally.pull, problem.comparators(account).best_linear(tally.pull))
            if not problem.domains[account].bounded and problem.convex and problem.certified:
                # The true minimiser may lie outside the comparators' ball.
                lowest = np.minimum(lowest, dot(tally.pull, self._hindsight(accounts)[1][runs]))
            return tally.work - lowest

        return self.per_instance(bound, generic=True)

    def _mean_action(self, accounts: range) -> Array:
        tally = self.tally(accounts)
        return tally.position / np.where(tally.count, tally.count, np.nan)[..., None]

    @property
    def mean_action(self) -> dict[str, Array]:
        return self._by_account(self._mean_action, 1)

    def _require_task(self) -> None:
        if not self.problem.shared:
            raise ValueError("this metric belongs to online tasks: in a game, read regret or gap")

    def _task_sum(self, name: str) -> Array:
        self._require_task()
        return self._sums[..., self._rows[name].start] / self.setup.queries

    @functools.cached_property
    def dynamic_regret(self) -> dict[str, Array]:
        game = self.problem
        if isinstance(game, Game) and game.changing:
            return (
                self._by_account(self._gains, self.setup.queries)
                if game.certified
                else _Uncertified()
            )
        self._require_task()
        if not self.problem.certified:
            return _Uncertified()
        floor = self.per_instance(lambda task, runs: task.floor(self.tally(runs=runs)))
        return {SYSTEM: -floor / self.setup.queries - self.payoff[SYSTEM]}

    def _gains(self, accounts: range) -> Array:
        return self.per_instance(
            lambda game, runs: game.dynamic_regret(accounts[0], self.tally(accounts, runs))
        )

    @functools.cached_property
    def collective_regret(self) -> dict[str, Array]:
        excess = self._task_sum("excess")
        return {SYSTEM: excess + self.regret[SYSTEM]} if self.problem.certified else _Uncertified()

    @functools.cached_property
    def running_loss(self) -> dict[str, Array]:
        if not (regret := self.collective_regret):
            return regret
        return {SYSTEM: regret[SYSTEM] / np.maximum(self._task_sum("count"), 1)}

    @functools.cached_property
    def instantaneous_loss(self) -> dict[str, Array]:
        if self.problem.network is None:
            raise ValueError("this metric belongs to OpenNetwork: elsewhere, read dynamic_regret")
        actions = self._finite(self.checkpoints.actions)[..., : self.problem.offsets[1]]
        losses = self.per_instance(
            lambda task, runs: task.instantaneous(self.tally(runs=runs), actions[runs])
        )
        return {SYSTEM: self.masked(losses)}

    def _inherits(self, *methods: str) -> bool:
        return isinstance(self.problem, Game) and self.problem.inherits(*methods)

    def _gap(self, method: str, generic: bool = False) -> Array | None:
        if not isinstance(self.problem, Game):
            return None
        actions, gradients = (
            self._finite(self.checkpoints.actions),
            self._finite(self.checkpoints.gradients),
        )

        actions = self.problem.in_rounds(actions, self.checkpoints.rounds)

        def gap(game: Game, runs: slice) -> Any:
            return getattr(game, method)(actions[runs], gradients[runs])

        return self.masked(self.per_instance(gap, generic, together=method == "gap"))

    @functools.cached_property
    def gap(self) -> Array | None:
        generic = self.problem.curvature is not None and self._inherits("gap", "gain", "best_reply")
        return self._gap("gap", generic) if self.problem.certified else None

    @functools.cached_property
    def mean_gap(self) -> Array | None:
        counts = self.checkpoints.rounds[:, None, None] * self.setup.queries
        return self.gap_at(lambda: self.checkpoints.sums[:, self._rows["position"]] / counts)

    def gap_at(self, averages: Callable[[], Array]) -> Array | None:
        """At joint actions, as [checkpoint, row, run]. They are asked for only if it is defined."""
        game = self.problem
        if not (isinstance(game, Game) and game.certified and game.knows_mixes) or game.changing:
            return None
        # Rounding can leave a mean just outside its set, where a loss may be undefined.
        means = game.project(self._finite(averages()))

        def gap(game: Game, runs: slice) -> Array:
            return game.gap(means[runs], game.evaluate(means[runs])[1])

        return self.masked(self.per_instance(gap))

    @functools.cached_property
    def linear_gap(self) -> Array | None:
        curvature = self.problem.curvature
        if not self.problem.certified or (curvature is not None and not any(curvature)):
            return self.gap
        return self._gap("linear_gap", self._inherits("linear_gap", "linear_gain"))

    @functools.cached_property
    def residual(self) -> Array | None:
        return self._gap("residual")

    @property
    def mean_delay(self) -> Array:
        """Per run, over the messages that were delivered; 0 if there were none."""
        return self.checkpoints.delays[1] / np.maximum(self.checkpoints.delays[0], 1)

    def final(self, solver: bool = True) -> dict[str, dict[str, Array]]:
        """Every metric at the last checkpoint, by seat and name, with one value per run."""
        problem = self.problem
        exact = problem.certified and (solver or not problem.needs_solver)
        if exact and problem.shared:
            try:
                self._hindsight(range(1))
            except UncertifiedError:  # an episode still ends, without that figure
                exact = False
        common = {"diverged": self.broken[:, -1].astype(np.float64)}
        if self.setup.late or self.setup.outside:
            common |= {"mean_delay": self.mean_delay, "max_delay": self.checkpoints.delays[2]}
        curves: dict[str, Any] = {"linear_gap": self.linear_gap, "gap": self.gap if exact else None}
        if not problem.certified:
            curves["residual"] = self.residual
        if problem.shared:
            curves["system_payoff"] = self.payoff[SYSTEM]
            shown = problem.metrics if exact else ()
            curves |= {name: getattr(self, name)[SYSTEM] for name in shown}
        played = self.checkpoints.rounds[-1] > 0
        common |= {k: v[:, -1] for k, v in curves.items() if v is not None and played}
        regrets = {"regret": self.regret} if exact else {}
        if exact and played and problem.metrics and not problem.shared:
            regrets |= {name: getattr(self, name) for name in problem.metrics}
        if exact or not problem.certified or problem.bounded:
            regrets["linear_regret"] = self.linear_regret  # else it needs the true minimiser
        return {
            seat: {
                name: by[SYSTEM if problem.shared else seat][:, -1] for name, by in regrets.items()
            }
            | {"payoff": payoff[:, -1]}
            | common
            for seat, payoff in self.payoff.items()
        }
