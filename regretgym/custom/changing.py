"""Games that change with time, as a user's functions of each round's row of data."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from regretgym.compiled import Floats2, Vec, column, kernel
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.fields import Fields, JointFields
from regretgym.core.problem import Array, Tally
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.custom.functions import Functions
from regretgym.custom.rules import CustomGame, CustomOracle
from regretgym.files.table import is_table, read_table
from regretgym.games.base import Game
from regretgym.sets import Set
from regretgym.tasks import streams
from regretgym.tasks.streams.base import Stream

_DECLARED = "convex monotone zero_sum strong_convexity comparator_radius gradient_bound lipschitz"


def as_rows(data: Any) -> streams.Rows:
    """Functions read a row by position, so a table keeps all its columns, and its order."""
    if isinstance(data, streams.Rows):
        return data
    if is_table(data):
        table = read_table(data)
        return streams.Table(table, table.positions(), order="file")
    if isinstance(data, Stream) or callable(data):
        raise TypeError(
            f"data must be an array, a DataFrame, a CSV file or a streams.Table, not {data!r}: "
            "draw your rows first"
        )
    return streams.Rows(checks.array("data", data, (1, 2)))


class AtRow(Game):
    """The game of one row, with the declarations of the whole, for the checks to try."""

    def __init__(self, problem: Any, row: Array) -> None:
        vars(self).update({name: getattr(problem, name, False) for name in _DECLARED.split()})
        self.domains, self.fixed, self.row = problem.domains, problem.fixed, row
        if problem.shared:
            self.domains, self.seats, self.kind = self.domains[:1], ("the task",), "task"

    def evaluate(self, joint: Any) -> tuple[Array, Array]:
        return self.fixed.evaluate(_with_rows(joint, self.row))

    def evaluate_seat(self, seat: int, joint: Array) -> tuple[Array, Array]:
        return self.fixed.evaluate(_with_rows(joint, self.row), seat)


def _with_rows(joint: Array, rows: Array) -> Array:
    rows = np.broadcast_to(rows, (*joint.shape[:-1], rows.shape[-1]))
    return np.concatenate([joint, rows], axis=-1)


class _Oracle(CustomOracle):
    """Until a round is revealed, opponents who see the rules see those of the round before."""

    data: Floats2

    @kernel
    def reveal(self) -> None:
        self.row[:] = column(self.data[self.stage.round - 1])

    @kernel
    def disclose(self, slot: int, field: Vec) -> None:
        field[: len(self.stage.action)] = self.stage.action
        field[len(self.stage.action) :] = self.row


class _RowFields(Fields):
    """A field is a joint action and then a row, which `inner` gets on an oracle of its own."""

    inner: JointFields
    row: Vec

    @kernel
    def gradient(self, field: Vec, x: Vec, out: Vec) -> None:
        self.row[:] = field[len(self.inner.joint) :]
        self.inner.gradient(field[: len(self.inner.joint)], x, out)


class ChangingGame(CustomGame):
    """Its methods take stacked actions with the round's row after them, from `in_rounds`."""

    changing = True

    def __init__(
        self, functions: Functions, domains: tuple[Set, ...], rows: streams.Rows, **declared: Any
    ) -> None:
        if rows.agents is not None or rows.delays is not None:
            raise ValueError("in a game every seat plays every row, so rows name no agent or delay")
        self.stream, self.default_horizon, self.notes = rows, rows.length, rows.notes
        super().__init__(functions, domains, **declared)
        self.history = int(self.offsets[-1])
        self.metrics = ("dynamic_regret",) * self.certified

    @functools.cached_property
    def starts(self) -> tuple[Array, ...]:
        return tuple(domain.middle for domain in self.domains)

    def check_horizon(self, horizon: int) -> None:
        if horizon > self.stream.length:
            raise ValueError(
                f"data has {self.stream.length} rows, but max_cycles={horizon}. Rows are not reused"
            )

    def in_rounds(self, joint: Array, rounds: Any) -> Array:
        return _with_rows(joint, self.stream.array[rounds - 1])

    def at_row(self, index: int) -> Game:
        return AtRow(self, self.stream.array[index])

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        calls, data = self.fixed.calls(stage.lanes), self.stream.array
        return _Oracle(stage.lanes, stage=stage, calls=calls, row=batch.each(data[0]), data=data)

    @property
    def field_size(self) -> int:
        return int(self.offsets[-1]) + self.stream.width

    def fields(self, oracle: Oracle, seat: int, batch: Batch) -> Fields:
        own: Any = self.oracle([self], oracle.stage, batch)
        sizes = {"joint": self.offsets[-1], "gradients": self.offsets[-1], "losses": self.slots}
        arrays = {name: batch.zeros(size) for name, size in sizes.items()}
        inner = JointFields(batch.lanes, oracle=own, seat=seat, **arrays)
        return _RowFields(batch.lanes, inner=inner, row=own.row)

    def _stacked(self, joint: Any) -> Array:
        return np.asarray(joint, dtype=np.float64)

    def evaluate(self, joint: Any) -> tuple[Array, Array]:
        if np.shape(joint)[-1:] != (self.field_size,):
            raise IncompatibleError(
                "this game changes with time, and this needs losses that stay the same. To study "
                "one round, make its game with rg.game and no data"
            )
        return super().evaluate(joint)

    def project(self, joint: Any) -> Array:
        return np.concatenate([super().project(joint), joint[..., self.offsets[-1] :]], axis=-1)

    def residual(self, joint: Array, gradient: Array) -> Array:
        return super().residual(joint[..., : self.offsets[-1]], gradient)

    def dynamic_regret(self, seat: int, tally: Tally) -> Array:
        """The sum over the rounds of what the seat's best reply would have saved."""
        regret = np.zeros_like(tally.loss)
        for at, past, losses, count in self._histories(seat, tally):
            regret[at] = np.cumsum(losses - self._reply_to_each(seat, past)[1])[count - 1]
        return regret
