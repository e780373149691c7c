"""What `play` returns."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from regretgym.core.problem import Array, Problem
from regretgym.engine.alternation import sends
from regretgym.engine.checkpoints import Checkpoints
from regretgym.engine.counters import on_simplices
from regretgym.engine.scores import Scores, runs_first
from regretgym.engine.setup import Setup
from regretgym.runs import comparison, guarantees, plots, storage, tables, traces
from regretgym.runs.traces import Trace

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


T = TypeVar("T")


def _copied(read: Callable[[Any], T]) -> "functools.cached_property[T]":
    """A field that is the caller's to overwrite: those that are computed later do not read it."""
    return functools.cached_property(functools.wraps(read)(lambda self: _copy(read(self))))


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return type(value)({name: array.copy("K") for name, array in value.items()})
    return copy.copy(value)


class Result:
    """The true record of some runs, in the problem's own units.

    Dicts are by seat. In an online task, the key "system" holds the actions played and the
    shared regret. Arrays are (seeds, checkpoints), or have coordinates last. From where a
    run diverges, its metrics are NaN. Each is computed when it is first read.
    """

    def __init__(
        self,
        setup: Setup,
        team: Sequence[Any],
        seeds: Sequence[int],
        instances: Sequence[Problem],
        checkpoints: Checkpoints,
        recorded: dict[str, dict[str, Array]] | None = None,
    ) -> None:
        self._recorded, self._counted = recorded, checkpoints
        self.setup, self.rounds = setup, checkpoints.rounds.copy()
        self.seeds = np.array(seeds, dtype=object if max(seeds) >= 2**63 else np.int64)
        self._team, self.scores = team, Scores(setup, instances, checkpoints)

    @functools.cached_property
    def agents(self) -> dict[str, Any]:
        """The agent in each seat."""
        return dict(zip(self.setup.problem.seats, self._team, strict=True))

    def _by_account(self, stacked: Array) -> dict[str, Array]:
        stacked, offsets = self.scores.masked(runs_first(stacked)), self.setup.problem.offsets
        accounts = enumerate(self.setup.problem.accounts)
        return {name: stacked[..., offsets[i] : offsets[i + 1]] for i, name in accounts}

    @_copied
    def actions(self) -> dict[str, Array]:
        """The action played in that round: in a task, by its first active agent."""
        return self._by_account(self.scores.checkpoints.actions)

    @functools.cached_property
    def mean_action(self) -> dict[str, Array]:
        """The average of all the actions so far, of every round and not only of checkpoints."""
        return self.scores.mean_action

    def has_counted(self, counter: str) -> bool:
        """Whether its "swaps" or its "weighted" averages can be read without a replay."""
        return bool(getattr(self._counted, counter).shape[1])

    def _with(self, counter: str) -> Any:
        """The checkpoints of this counter, for which the runs may have to be played again."""
        if not self.has_counted(counter):
            runs, wanted = range(len(self.seeds)), {"weighted": True, counter: True}
            self._counted = traces.replay(self, runs, self.rounds, **wanted).scores.checkpoints
        return getattr(self._counted, counter)

    @functools.cached_property
    def recorded(self) -> dict[str, dict[str, Array]]:
        """By name and seat, what `play(..., record=)` read once that round's actions were chosen.

        In a task, "system" has the value of the round's first active agent.
        """
        if not self._recorded:
            raise ValueError('no values were recorded: use play(..., record=["rate"])')
        return self._recorded

    @functools.cached_property
    def base(self) -> dict[str, Array]:
        """The learner's base state X_t in that round. Other agents show their action.

        Where actions are discrete, it is the mix that the action was drawn from.
        """
        if not self.scores.checkpoints.bases.shape[1]:
            raise ValueError("base states were not recorded: use play(..., base=True)")
        return self._by_account(self.scores.checkpoints.bases)

    @functools.cached_property
    def points(self) -> dict[str, Array]:
        """Where actions are discrete, the (K, d) points. `actions @ points` gives those played."""
        problem = self.setup.problem
        if not problem.discrete:
            raise ValueError("only an env under DiscreteActions has points")
        return dict(zip(problem.accounts, problem.points, strict=False))

    @functools.cached_property
    def active(self) -> NDArray[np.int64]:
        """The indices of the seats that chose an action in that round, padded with -1."""
        return runs_first(self.scores.checkpoints.who).astype(np.int64)

    @functools.cached_property
    def trace(self) -> Trace:
        """Every message, with its sender and arrivals. It needs `play(..., trace=True)`."""
        checkpoints = self.scores.checkpoints
        if not len(checkpoints.arrivals):
            raise ValueError("messages were not recorded: use play(..., trace=True)")
        arrivals = checkpoints.arrivals.T.reshape(*self.active.shape, -1)
        senders = self.active
        if self.setup.alternating:
            sent = sends(senders.shape[-1], self.setup.horizon)
            senders = np.tile(np.where(sent, np.arange(sent.shape[1]), -1), (len(senders), 1, 1))
        return Trace(senders, runs_first(checkpoints.signals), arrivals)

    @_copied
    def payoff(self) -> dict[str, Array]:
        """The cumulative negative loss."""
        return self.scores.payoff

    @functools.cached_property
    def regret(self) -> dict[str, Array]:
        """True regret against the best fixed action so far. It can be negative."""
        return self.scores.regret

    @functools.cached_property
    def comparator(self) -> dict[str, Array]:
        """That best fixed action."""
        return self.scores.comparator

    @functools.cached_property
    def linear_regret(self) -> dict[str, Array]:
        """The regret of the linearised losses, an upper bound on true regret."""
        return self.scores.linear_regret

    @functools.cached_property
    def swap_regret(self) -> dict[str, Array]:
        """On a simplex, Σ_i max_j Σ_t x_t(i) (g_t(i) - g_t(j)): what the seat would have saved by
        moving all the weight of each action to another. Curved losses are linearised.
        """
        problem = self.setup.problem
        if not (accounts := on_simplices(problem)):
            raise ValueError("swap regret needs a seat whose action set is a simplex")
        swaps = self.scores.masked(runs_first(self._with("swaps"))).copy()
        return {problem.accounts[account]: swaps[..., i] for i, account in enumerate(accounts)}

    @_copied
    def weighted_action(self) -> dict[str, Array]:
        """Σ t x_t / Σ t: the average of all the actions so far, each weighted by its round."""
        return self._by_account(self._with("weighted"))

    @functools.cached_property
    def weighted_gap(self) -> Array | None:
        """In a game, the gap at `weighted_action`."""
        return self.scores.gap_at(lambda: self._with("weighted"))

    @_copied
    def dynamic_regret(self) -> dict[str, Array]:
        """In a task or a game that changes with time, regret against each loss's own minimiser."""
        return self.scores.dynamic_regret

    @_copied
    def effective_regret(self) -> dict[str, Array]:
        """Another name for `regret`, which charges each loss at its own agent's action."""
        return self.scores.regret

    @_copied
    def collective_regret(self) -> dict[str, Array]:
        """In a task, regret with each round's losses all charged at `actions["system"]`."""
        return self.scores.collective_regret

    @_copied
    def running_loss(self) -> dict[str, Array]:
        """In a task, collective regret per loss."""
        return self.scores.running_loss

    @_copied
    def instantaneous_loss(self) -> dict[str, Array]:
        """In a network, the present agents' mean loss at `actions["system"]`, minus its minimum."""
        return self.scores.instantaneous_loss

    @_copied
    def gap(self) -> Array | None:
        """In a game, the sum of best-reply gains at that round's actions."""
        return self.scores.gap

    @_copied
    def mean_gap(self) -> Array | None:
        """In a game, the gap at `mean_action`. It is not the mean of the gaps."""
        return self.scores.mean_gap

    @_copied
    def linear_gap(self) -> Array | None:
        """In a game, the gap of the linearised losses, an upper bound on the gap."""
        return self.scores.linear_gap

    @_copied
    def residual(self) -> Array | None:
        """In a game, the norm of the projected gradients at that round's actions."""
        return self.scores.residual

    @_copied
    def diverged(self) -> NDArray[np.bool_]:
        """Per seed, whether the run reached a non-finite number."""
        return self.scores.broken[:, -1]

    @_copied
    def altered(self) -> NDArray[np.bool_]:
        """Per seed, whether a wrapper from elsewhere changed an action or a message."""
        return self.scores.checkpoints.altered > 0

    @_copied
    def mean_delay(self) -> Array:
        """Per seed, the mean delay of the messages that arrived, holding back included."""
        return self.scores.mean_delay

    @_copied
    def max_delay(self) -> Array:
        """Per seed, the longest of those delays."""
        return self.scores.checkpoints.delays[2]

    @property
    def comparator_radius(self) -> float | None:
        """Where losses have no minimiser, how far from the equilibrium the comparators reach."""
        problem = self.setup.problem
        restricted = any(problem.restricted(each[0]) for each in problem.like_accounts)
        return problem.comparator_radius if restricted else None

    def regret_against(self, comparators: Any) -> comparison.Comparison:
        """Dynamic regret against a sequence of actions, with its `path_length`.

        They are (rounds, d), or (seeds, rounds, d). A game takes a dict of those by seat.
        """
        return comparison.compare(self, comparators)

    def to_frame(self) -> "pd.DataFrame":
        """A table with one row per seat (in a task, "system"), seed and checkpoint."""
        return tables.to_frame(self)

    def summary(self) -> list[dict[str, Any]]:
        """Per seat, the final metrics' means over the seeds. One diverged run makes them NaN."""
        return tables.summary(self)

    def plot(self, *metrics: str, **options: Any) -> "Figure":
        """Metrics or recorded values against the round, with bands over the seeds.

        The default is regret and, in a game, the gap. `rg.plots.plot_result` lists the options:
        `axes`, `label`, `log`, `average` and `seats`.
        """
        return plots.plot_result(self, metrics, **options)

    def dependencies(self, *args: Any, **options: Any) -> Any:
        """One run's dependency graph, with its delays and lag."""
        return guarantees.dependencies(self, *args, **options)

    def bound(self, *args: Any, **options: Any) -> Any:
        """What the learner's theorem promises for these very runs."""
        return guarantees.bound(self, *args, **options)

    def save(self, path: Any) -> None:
        """Write the result to a file that `rg.load_result` reads."""
        storage.save_result(self, path, METRICS)

    def __repr__(self) -> str:
        radius = self.comparator_radius
        seeds = f"{len(self.seeds)} seed{'s' * (len(self.seeds) > 1)}"
        notes = [seeds, f"{self.setup.horizon:,} rounds"]
        notes += [f"{self.diverged.sum()} diverged"] * bool(self.diverged.any())
        notes += [f"comparators within {radius} of the equilibrium or origin"] * bool(radius)
        notes += getattr(self.setup.problem, "notes", ())
        return f"<Result of {self.setup.name}: {', '.join(notes)}>"


METRICS = [
    name
    for name, member in vars(Result).items()
    if isinstance(member, property | functools.cached_property)
    and name[0] != "_"
    and name != "agents"
]
