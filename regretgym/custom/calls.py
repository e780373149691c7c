"""Calls of a user's functions from inside a round, which games and tasks share."""

from typing import Any

import numpy as np

from regretgym.compiled import Floats, Floats2, Ints, Record, Vec, kernel, seldom, virtual
from regretgym.compiled.users.guarded import put
from regretgym.compiled.users.shortcuts import call_python


class Calls(Record):
    """Lays out each lane's action and row of data as a row, and has `ask` answer them.

    The functions are deterministic, so a lane that repeats the one before shares its answer.
    """

    joint: Floats2
    values: Floats2
    slopes: Floats2
    spare: Floats  # as long as a row of `joint`
    places: Ints  # each lane's row, or -1

    def attach(self, functions: Any) -> None:
        self.functions = functions

    @kernel
    def evaluate(self, x: Vec, row: Vec, loss: Vec, gradient: Vec) -> None:
        joint, values, slopes, places, count = self.joint, self.values, self.slopes, self.places, 0
        for k in range(self.lanes):
            places[k] = -1
            if len(row) and np.isnan(row[0, k]):  # which marks a slot that nobody has used
                continue
            new = count == 0
            for i in range(len(x)):
                joint[count, i] = x[i, k]
                new |= x[i, k] != joint[max(count - 1, 0), i]
            for i in range(len(row)):
                joint[count, len(x) + i] = row[i, k]
            for i in range(0 if new else len(row)):
                new |= row[i, k] != joint[count - 1, len(x) + i]
            count += new
            places[k] = count - 1
        self.ask(count)
        for k in range(self.lanes):
            if places[k] >= 0:
                for i in range(len(loss)):
                    loss[i, k] = values[places[k], i]
                for i in range(len(x)):
                    gradient[i, k] = slopes[places[k], i]

    @virtual
    def ask(self, count: int) -> None:
        if count:
            self.values[:count], self.slopes[:count] = self.functions.of_all(self.joint[:count])


class DirectCalls(Calls):
    """For one loss of an action and a row, where the time goes into Python's own overhead."""

    callee: int  # the id of what answers

    def attach(self, functions: Any) -> None:
        self.functions = functions
        self.errors: list[BaseException] = []
        self._alive["callee"] = _answerer(
            functions, self.joint, self.values, self.slopes, self.errors
        )
        self.callee = id(self._alive["callee"])

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self.attach(self.functions)

    @kernel
    def ask(self, count: int) -> None:
        if not call_python(self.callee, count):
            self.fail()

    @seldom
    @virtual
    def fail(self) -> None:
        raise self.errors.pop() if self.errors else KeyboardInterrupt


def _answerer(functions: Any, joint: Any, values: Any, slopes: Any, errors: list[Any]) -> Any:
    (loss,), (gradient,), (size,) = functions.losses, functions.gradients, functions.sizes
    about_loss, about_gradient = functions.complaints[0]
    places = [
        (x, value.data, slope.data) for x, value, slope in zip(joint, values, slopes, strict=True)
    ]
    action, data = slice(size), slice(size, None)

    def answer(count: int) -> bool | None:
        try:
            for given, value_out, slope_out in places[:count]:
                own = given.copy()
                x, row = own[action], own[data]
                if isinstance(value := loss(x, row), (float, int)):
                    value_out[0] = value
                else:
                    put(np.asarray(value_out), value, about_loss)
                own[...] = given  # in case the loss overwrote it
                slope = gradient(x, row)
                try:
                    slope_out[:] = slope  # which takes nothing but floats of the right shape
                except (TypeError, ValueError, NotImplementedError):
                    put(np.asarray(slope_out), slope, about_gradient)
        except BaseException as error:
            errors.append(error)
            return False
        return None

    return answer
