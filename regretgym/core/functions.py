"""A user's function as a part of a run: its arguments, its checks and its compiled form."""

import contextlib
import inspect
import pkgutil
import random
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from regretgym.compiled.users.calls import PartCalls, blank_rows, caller, compiled_calls
from regretgym.compiled.users.guarded import explained, is_jitted
from regretgym.compiled.users.variables import refresh
from regretgym.core.random import Batch

_SYNONYMS = {"round": "t", "gradient": "g", "grad": "g", "shape": "size", "dim": "size"}
_SYNONYMS |= dict.fromkeys(("random", "random_state", "generator"), "rng")
_TRIALS = 12


class Role(NamedTuple):
    """What a kind of part asks of its function."""

    name: str
    offers: tuple[str, ...]  # the arguments that it can take, in order
    returns: str
    array: str = ""  # the one of them that is an array. The others, but for `rng`, are integers

    @property
    def integers(self) -> list[str]:
        return [name for name in self.offers if name not in (self.array, "rng")]


class UserFunction:
    """Its parameters get what the role offers, by name or else in order.

    It is tried when it is given. Whenever a run starts, it must still give those answers.
    """

    def __init__(self, function: Any, role: Role, size: int = 1, /, **fixed: int) -> None:
        """`size` and `fixed` are the length of the array and the integers that it is tried with."""
        self.given = function = getattr(function, "given", function)
        if isinstance(function, str) and ":" in function:
            function = load_name(function)
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"{role.name} must be a function, not {function!r}")
        self.function, self.kind, self.size, self.fixed = function, role, size, fixed
        self.role = f"{role.name} {self!r}"
        self.arguments, self.takes = _match(function, role, self.role)
        self.caller, self.in_python = caller(function, self.arguments), not is_jitted(function)
        self.draws = "rng" in self.takes
        before = _global_draws()
        self.answers = self._trials()
        if self._changed() or _global_draws() != before:
            remedy = (
                "Draw only from a parameter named rng, and keep" if "rng" in role.offers else ""
            )
            raise ValueError(
                f"{self.role} is random or remembers its calls, so a run would not follow from "
                f"its seed. {remedy or 'Draw nothing, and keep'} no state"
            )

    @property
    def usage(self) -> str:
        return (
            f"In {self.role}, which was given ({', '.join(self.takes)}). "
            f"Its parameters can be {', '.join(self.kind.offers)}."
        )

    def record(self) -> type[PartCalls]:
        if self.in_python:
            return PartCalls
        with explained(self.role):
            return compiled_calls(self.function, self.arguments, refresh([self.function]))

    def calls(self, batch: Batch, purpose: str = "", size: int = 1, rows: int = 0) -> PartCalls:
        """Room for a call per lane, or for so many `rows`, with arrays and results of `size`."""
        if self._changed():
            raise ValueError(
                f"{self.role} no longer gives what it gave at first: it reads a variable that has "
                "changed. Bind the value, as in lambda t, c=c: ..., and give the function anew"
            )
        return self._calls(batch, purpose, size, rows)

    def _calls(self, batch: Batch, purpose: str, size: int, rows: int = 0) -> PartCalls:
        arrays = blank_rows(rows or batch.lanes, len(self.kind.integers), size)
        calls = self.record()(batch.lanes, random=batch.random(purpose), draws=self.draws, **arrays)
        calls.function = self
        return calls

    def at(self, arrays: Any, **integers: Any) -> list[Any]:
        """Its results on a row each, where the i-th call always gets the same draws."""
        count, size = np.shape(arrays)
        calls = self._calls(Batch(range(count)), "trial", max(size, self.fixed.get("agents", 1)))
        calls.values[:, :size] = arrays
        for column, name in zip(calls.numbers.T, self.kind.integers, strict=True):
            column[:] = (self.fixed | integers).get(name, 1 if name == "t" else 0)
        with np.errstate(all="ignore"):
            calls.run(0, count, size)
        results = zip(calls.values, calls.sizes, strict=True)
        return [np.pad(values, (0, size))[:size] for values, size in results]

    def _trials(self) -> list[Any]:
        """Later rounds may lie beyond the run, where the function is free to fail."""
        arrays = np.sin(np.arange(1.0, 1 + _TRIALS * self.size) ** 2).reshape(_TRIALS, -1)
        if "t" in self.takes:
            with contextlib.suppress(Exception):
                return self.at(arrays, t=np.arange(1, _TRIALS + 1))
        return self.at(arrays)

    def _changed(self) -> bool:
        now, then = (np.concatenate(each) for each in (self._trials(), self.answers))
        return now.shape != then.shape or not np.allclose(now, then, 1e-10, 0, equal_nan=True)

    def refusal(self, numbers: Sequence[int], result: Any, size: int) -> ValueError:
        named = zip(self.kind.integers, numbers, strict=True)
        at = ", ".join(f"{name}={value}" for name, value in named if name in self.takes)
        shown = np.array2string(result, threshold=8, formatter={"all": "{:.15g}".format})
        gave = (
            shown[1:-1]
            if size == 1
            else f"{size} numbers" + f", {shown}" * bool(0 < size == len(result))
        )
        who = f"at {at} it" if at else "it"
        return ValueError(f"{self.role} must return {self.kind.returns}, but {who} gave {gave}")

    def __reduce__(self) -> Any:
        return _rebuilt, (self.given, self.kind, self.size, self.fixed)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self.function is other.function

    def __hash__(self) -> int:
        return id(self.function)

    def __repr__(self) -> str:
        if isinstance(self.given, str):
            return repr(self.given)
        return getattr(self.function, "__name__", type(self.function).__name__)


def _rebuilt(function: Any, role: Role, size: int, fixed: dict[str, int]) -> UserFunction:
    return UserFunction(function, role, size, **fixed)


def load_name(name: str) -> Any:
    """What "module:name" refers to."""
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # a user's module may raise anything while it is imported
        raise ValueError(f"cannot load {name!r}: {type(error).__name__}: {error}") from error


def _global_draws() -> Any:
    state: Any = np.random.get_state()  # noqa: NPY002
    return state[1].tobytes(), state[2:], random.getstate()


def _match(function: Any, role: Role, who: str) -> tuple[str, list[str]]:
    """The source of the call's arguments, and the offers that they are."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in
        parameters = [inspect.Parameter("x", inspect.Parameter.POSITIONAL_ONLY)]
    if parameters and parameters[0].kind is inspect.Parameter.VAR_POSITIONAL:
        parameters[0] = parameters[0].replace(kind=inspect.Parameter.POSITIONAL_ONLY)
    parameters = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    named = [_SYNONYMS.get(each.name, each.name) for each in parameters]
    spare = [name for name in role.offers if name not in (*named, "rng")]
    sources = {role.array: "x", "rng": "rng"}
    sources |= {name: f"numbers[{i}]" for i, name in enumerate(role.integers)}
    arguments, takes = [], []
    for parameter, name in zip(parameters, named, strict=True):
        if name not in role.offers:
            if parameter.default is not parameter.empty:
                continue
            if not spare or name == "rng":
                raise TypeError(
                    f"{who} takes {parameter.name!r}, but its parameters can only be "
                    + ", ".join(role.offers)
                )
            name = spare.pop(0)
        by_name = parameter.kind is not parameter.POSITIONAL_ONLY
        arguments.append(f"{parameter.name}=" * by_name + sources[name])
        takes.append(name)
    return ", ".join(arguments), takes
