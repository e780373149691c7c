"""The losses of a linear model. A data point holds a row's features, and then its target."""

from regretgym.compiled import (
    Row,
    Vec,
    exp,
    inline,
    kernel,
    log,
    maximum,
    minimum,
    total,
    where,
)
from regretgym.tasks.base import Loss
from regretgym.tasks.supports import Support


class _OfPrediction(Loss):
    support: Support
    low: Row
    high: Row


@inline
def _miss(self: _OfPrediction, data: Vec) -> Row:
    """How far the target lies from the nearest prediction that the action set allows."""
    size = len(data) - 1
    self.support.lowest(data[:size], 1.0, self.low)
    self.support.lowest(data[:size], -1.0, self.high)
    self.low[:] = maximum(maximum(self.low - data[size], data[size] + self.high), 0)
    return self.low


class Squared(_OfPrediction):
    @kernel
    def evaluate(self, data: Vec, x: Vec, loss: Row, gradient: Vec) -> None:
        features = data[: len(x)]
        loss[:] = total(features * x) - data[len(x)]
        gradient[:] = loss * features
        loss *= loss / 2

    @kernel
    def add_floor(self, data: Vec, floor: Row) -> None:
        floor += _miss(self, data) ** 2 / 2

    @kernel
    def remember(self, data: Vec, statistics: Vec) -> None:
        """The lower triangle of the Gram matrix, row by row."""
        for j in range(len(data)):
            row = statistics[j * (j + 1) // 2 : (j + 1) * (j + 2) // 2]
            row += data[j] * data[: j + 1]


class Absolute(_OfPrediction):
    @kernel
    def evaluate(self, data: Vec, x: Vec, loss: Row, gradient: Vec) -> None:
        features = data[: len(x)]
        loss[:] = total(features * x) - data[len(x)]
        gradient[:] = ((loss > 0) * 1.0 - (loss < 0)) * features
        loss[:] = abs(loss)

    @kernel
    def add_floor(self, data: Vec, floor: Row) -> None:
        floor += _miss(self, data)


class Logistic(_OfPrediction):
    @kernel
    def evaluate(self, data: Vec, x: Vec, loss: Row, gradient: Vec) -> None:
        features, label, margin, small = data[: len(x)], data[len(x)], self.low, self.high
        margin[:] = label * total(features * x)
        small[:] = exp(-abs(margin))
        gradient[:] = -label * where(margin > 0, small, 1) / (1 + small) * features
        loss[:] = log(1 + small) - minimum(margin, 0)

    @kernel
    def add_floor(self, data: Vec, floor: Row) -> None:
        size = len(data) - 1
        self.support.lowest(data[:size], 1.0, self.low)
        self.support.lowest(data[:size], -1.0, self.high)
        worst = where(data[size] > 0, self.high, self.low)  # minus the widest margin
        floor += log(1 + exp(-abs(worst))) + maximum(worst, 0)
