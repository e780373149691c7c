"""Tasks whose best fixed action takes a solver and the rows themselves."""

import numpy as np

from regretgym.compiled import Fixed
from regretgym.core.problem import Array, Tally
from regretgym.tasks import streams
from regretgym.tasks.base import Task
from regretgym.tasks.hindsight import minimise


class FittedTask(Task):
    """Each loss is φ(<a, x>, y). Rows that come from a generator are kept in the history."""

    needs_solver = True
    kind: Fixed  # which φ

    @property
    def history(self) -> int:  # type: ignore[override]
        kept = isinstance(self.stream, streams.Rows) or self.statistics
        return 0 if kept else self.slots * (1 + self.width)

    def as_rows(self, data: Array) -> Array:
        """From the stream's points, the rows (a, y)."""
        return data

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        counts = np.rint(tally.count / tally.queries).astype(np.int64)
        least, best = np.zeros(counts.shape), np.empty((*counts.shape, self.domain.size))
        best[:] = self.domain.middle  # before the first loss, and after a run has diverged

        def solve(data: Array, run: int) -> None:
            wanted = counts[run]
            distinct, index = np.unique(wanted[wanted > 0], return_inverse=True)
            if len(distinct):
                values, points = minimise(self.kind, self.as_rows(data), distinct, self.domain)
                least[run, wanted > 0], best[run, wanted > 0] = values[index], points[index]

        if isinstance(self.stream, streams.Rows):
            # An answer's last digits depend on its warm start, so on the counts before it.
            alike: dict[bytes, int] = {}
            for run, own in enumerate(counts):
                if (first := alike.setdefault(own.tobytes(), run)) == run:
                    solve(self.stream.array, run)
                least[run], best[run] = least[first], best[first]
        else:
            for run, history in enumerate(tally.history):
                entries = history[: tally.evaluations[-1] : tally.queries]
                entries = entries.reshape(-1, 1 + self.width)
                solve(entries[entries[:, 0] > 0, 1:], run)
        return tally.loss - tally.queries * least, best
