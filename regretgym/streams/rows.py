"""Streams from arrays."""

from typing import Any

from regretgym.compiled import Floats2, IntRow, Vec, anywhere, column, kernel, lane
from regretgym.core import checks
from regretgym.core.random import Batch
from regretgym.sets import Set
from regretgym.streams.base import Source, Stream


class _Rows(Source):
    rows: Floats2
    used: IntRow

    @kernel
    def next(self, agent: int, x: Vec, data: Vec) -> None:
        if anywhere(self.used != self.used[0]):
            for k in range(self.lanes):
                lane(data, k)[:] = column(self.rows[self.used[k]])
        else:
            data[:] = column(self.rows[self.used[0]])
        self.used += 1


class Rows(Stream):
    """The rows of an array, in order and once. A plain array means this."""

    array: Any

    def validate(self) -> None:
        rows = checks.array("the stream", self.array, (1, 2))
        self._set(array=rows.reshape(len(rows), -1))

    def source(self, width: int, domain: Set, batch: Batch) -> Source:
        return _Rows(batch.lanes, rows=self.array)

    @property
    def width(self) -> int:
        return self.array.shape[1]

    @property
    def length(self) -> int:
        return len(self.array)
