"""Agents, delay models and other settings, spelt as in Python: "OG(rate=Power(1, 0.5))".

The text is parsed and never evaluated. Only the suite's own settings can be called, apart
from SciPy's distributions, and the agent, wrapper or function that "module:name" names.
"""

import ast
import dataclasses
import functools
import inspect
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from regretgym import adversaries, learners, sets
from regretgym.core import checks, distributions
from regretgym.core.functions import UserFunction, load_name
from regretgym.core.settings import Settings
from regretgym.feedback import delays, schedules
from regretgym.learners import rates
from regretgym.tasks import streams

Locate = Callable[[str], str]
"""Is given each piece of quoted text, and returns its path where it names a file."""

MAX_LENGTH = 100_000
MAX_DEPTH = 50
_USERS = re.compile(r"([^\W\d][\w.]*:[^\W\d][\w.]*)\s*(\(.*\))?", re.DOTALL)
_INFINITY = ("inf", "np.inf", "math.inf")
_POLICY = re.compile(r"""[^"]*\.zip""", re.IGNORECASE)

NAMES: dict[str, dict[str, Any]] = {
    module.__name__.rpartition(".")[2]: {
        name: member
        for name in module.__all__
        if isinstance(member := getattr(module, name), type)
        and not member.__module__.endswith((".base", "core.set"))
    }
    for module in (learners, adversaries, delays, schedules, streams, rates, sets)
}
"""What can be spelt, by group and name. Higher layers `register` their own."""

_AGENTS = ("learners", "adversaries", "agents")
_GROUPS = (*_AGENTS, "rates", "delays", "schedules", "sets", "streams")
# What a name means where two groups have it, by the option or argument that it is given to.
_PREFERRED = {
    "delay": ("delays", "adversaries"),
    "schedule": ("schedules",),
    "domain": ("sets",),
    "losses": ("streams", "adversaries"),
    "targets": ("streams",),
    "rate": ("rates",),
    "gamma": ("rates",),
    "eta": ("rates",),
}


def register(name: str, make: Any, group: str = "agents") -> None:
    """Let a higher layer's agent or wrapper be spelt."""
    NAMES.setdefault(group, {})[name] = make


def parse_corrupter(text: str) -> Any:
    return _part(_tree(text), "corrupter", ("adversaries",), str)


def parse_agent(text: str, locate: Locate = str) -> Any:
    """A learner, an adversary, a saved policy's path, or "module:Class" with any arguments."""
    name, call = _split(text)
    if ":" not in name:
        if not _is_agent(agent := _part(call, "agent", _AGENTS, locate)):
            raise ValueError(f"{text[:200]!r} is not an agent, and cannot take a seat")
        return agent
    if not _is_agent(target := load_name(name)):
        raise ValueError(f"{name!r} is not an agent: it has no act() or predict()")
    if isinstance(target, type):
        if not (call.args or call.keywords):
            refuse_algorithm(target)
        return _call(target, name, call, ("rates",), locate)
    if text.strip() != name:
        raise ValueError(f"{name!r} is an agent and not a class, so it takes no arguments")
    return target


def parse_delay(text: str, locate: Locate = str) -> Any:
    """A whole number or a delay model."""
    if _USERS.fullmatch(_checked(text)):
        return delays.Function(text.strip())
    if _is_distribution(tree := _tree(text)):
        return delays.Distribution(_value(tree, (), str))
    if isinstance(tree, ast.Constant | ast.UnaryOp):
        return delays.Constant(_value(tree, (), str))
    model = _part(tree, "delay model", _PREFERRED["delay"], locate)
    if not isinstance(model, delays.DelayModel):
        raise ValueError(f"{text[:200]!r} is not a delay model")
    return model


def parse_wrapper(text: str, env: Any, locate: Locate = str) -> Any:
    """`env` inside a wrapper that is spelt without it: "GradientNoise(1)" or "module:Class"."""
    name, call = _split(text)
    wrapper = load_name(name) if ":" in name else _lookup(call.func, "wrapper", ("wrappers",))
    return _call(functools.partial(wrapper, env), name, call, ("delays",), locate)


def parse_option(name: str, text: str, locate: Locate = str) -> Any:
    """An env option: a literal, or settings such as "Ball(1, 3)". Anything else stays text."""
    if _checked(text) in ("true", "false"):
        return text.strip() == "true"
    if name == "schedule" and _USERS.fullmatch(text.strip()):
        return schedules.Function(text.strip())
    tree = _formula(name, text)
    return locate(text) if tree is None else _value(tree, _PREFERRED.get(name, ()), locate)


def users_modules(text: str) -> list[str]:
    """The module of each "module:name" in a spelling."""
    return re.findall(r"(?<![\w.])([^\W\d][\w.]*):(?=[^\W\d])", text)


def with_arguments(text: str, arguments: Mapping[str, Any]) -> str:
    """A spelling in its standard form, with more arguments. Text is read as an option."""
    head, call = _split(text)
    listed = [ast.unparse(each) for each in (*call.args, *call.keywords)]
    for name, value in arguments.items():
        if not name.isidentifier():
            raise ValueError(f"{name!r} cannot be the name of an argument")
        tree = _formula(name, value) if isinstance(value, str) else None
        listed.append(f"{name}={spell(value) if tree is None else ast.unparse(tree)}")
    return f"{head}({', '.join(listed)})" if listed else head


def spell(value: Any) -> str:
    """The text that parses back to these settings, exactly and with every entry of an array."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, float):
        return repr(value).replace("inf", "1e999")
    if value is None or isinstance(value, bool | int | str):
        return repr(value)
    if isinstance(value, tuple):  # in a list of payoffs, it means what a list does not
        return f"({', '.join(map(spell, value))}{',' * (len(value) == 1)})"
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{spell(k)}: {spell(v)}' for k, v in value.items())}}}"
    if isinstance(value, UserFunction | distributions.Distribution):
        return spell(value.given)
    if distributions.is_distribution(value) and (text := distributions.spelling(value)):
        return text
    if inspect.isfunction(function := getattr(value, "py_func", value)):
        return repr(spell_class(function))
    if not isinstance(value, Settings):
        raise ValueError(f"an object of type {type(value).__name__} cannot be written as text")
    accepted = {field.name for field in dataclasses.fields(value) if field.init}  # type: ignore[arg-type]
    listed = (f"{name}={spell(each)}" for name, each in value._given().items() if name in accepted)
    return f"{spell_class(type(value))}({', '.join(listed)})"


def spell_class(cls: Any) -> str:
    """The suite's name for a class, or else "module:name", as for a function."""
    homes = [group for group in _GROUPS if cls.__name__ in NAMES[group]]
    for group in homes:
        if NAMES[group][cls.__name__] is cls:
            return f"{group}.{cls.__name__}" if len(homes) > 1 else cls.__name__
    if cls.__module__ == "__main__" or "<" in cls.__qualname__:
        raise ValueError(
            f"other processes cannot import {cls.__name__}: define it at the top of a module"
        )
    return f"{cls.__module__}:{cls.__qualname__}"


def is_algorithm_class(target: Any) -> bool:
    """Whether it is a class that is meant to be trained, even if it lacks some of the methods."""
    if not isinstance(target, type) or hasattr(target, "receive"):
        return False
    taken = inspect.signature(target.__init__).parameters.values()  # type: ignore[misc]
    needed = [p.name for p in taken if p.default is p.empty][1:]
    return "observation_space" in needed or (hasattr(target, "learn") and bool(needed))


def refuse_algorithm(cls: type) -> None:
    if is_algorithm_class(cls) and (hasattr(cls, "state_dict") or hasattr(cls, "policy_aliases")):
        raise ValueError(
            f"{cls.__name__} is an algorithm, and not yet an agent: pass it to rg.train, or in a "
            "study to `train`, and seat the policy that comes of that"
        )


def _is_agent(target: Any) -> bool:
    return any(hasattr(target, method) for method in ("act", "predict", "player", "agents"))


def _checked(text: Any) -> str:
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise ValueError(f"a spelling must be text of at most {MAX_LENGTH:,} characters")
    return text.strip()


def _tree(text: str) -> ast.expr:
    text = _checked(text)
    try:
        with warnings.catch_warnings(action="ignore"):  # as of the backslash in 'C:\data'
            tree = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"cannot read {text[:200]!r}: {getattr(error, 'msg', error)}") from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise ValueError(f"cannot read {text[:200]!r}: it is nested too deeply")


def _formula(name: str, text: str) -> ast.expr | None:
    """An option's tree, or None where it is plain text: a word, a path or a column's name."""
    try:
        tree = _tree(text)
    except ValueError:
        return None
    if isinstance(tree, ast.Name | ast.Attribute):
        # A column may well be called "power" or "Box".
        known = _find(tree, _PREFERRED.get(name, ())) or _find(tree, _GROUPS, exact=True)
        column = name in ("target", "features", "weights") or name.endswith("_column")
        return tree if known and not column else None
    if isinstance(tree, ast.BinOp | ast.UnaryOp):
        words = any(isinstance(node, ast.Name | ast.Sub) for node in ast.walk(tree))
        return None if words else tree
    literal = isinstance(tree, ast.Constant | ast.Call | ast.List | ast.Tuple | ast.Dict)
    return tree if literal else None


def _split(text: str) -> tuple[str, ast.Call]:
    """The name that a spelling calls, and the call with its arguments."""
    if _POLICY.fullmatch(text := _checked(text)):
        text = f"Policy({text!r})"
    users = _USERS.fullmatch(text)
    call = _as_call(_tree(f"Class{users[2] or ''}" if users else text))
    if not isinstance(call.func, ast.Name if users else ast.Name | ast.Attribute):
        raise ValueError(f"cannot read {text[:200]!r}: expected a name, with any arguments")
    return users[1] if users else ast.unparse(call.func), call


def _as_call(node: ast.expr) -> ast.Call:
    return node if isinstance(node, ast.Call) else ast.Call(node, [], [])


def _find(node: ast.expr, groups: Sequence[str], exact: bool = False) -> Any:
    """The class that `Name`, `group.Name` or `rg.group.Name` means, in any case."""
    *path, name = ast.unparse(node).removeprefix("rg.").split(".")
    for group in groups:
        if path in ([], [group]):
            for exported, member in NAMES[group].items():
                if exported == name or (not exact and exported.lower() == name.lower()):
                    return member
    return None


def _lookup(node: ast.expr, kind: str, groups: Sequence[str]) -> Any:
    if isinstance(node, ast.Name | ast.Attribute) and (cls := _find(node, groups)):
        return cls
    if isinstance(node, ast.Attribute) and node.attr[0] != "_":  # as in Trace.read
        owner = _find(node.value, groups)
        if isinstance(inspect.getattr_static(owner, node.attr, None), classmethod):
            return getattr(owner, node.attr)
    text = ast.unparse(node).removeprefix("rg.")[:200]
    names = [name for group in groups for name in NAMES[group]]
    raise ValueError(f"unknown {kind} {text!r}.{checks.suggestion(text, names)}")


def _part(node: ast.expr, kind: str, groups: Sequence[str], locate: Locate) -> Any:
    call = _as_call(node)
    target = _lookup(call.func, kind, groups)
    if target.__name__ == "Pool":
        return _call(target, "Pool", call, _AGENTS, locate, members=True)
    family = [each for each in ("delays", "schedules", "streams") if target in NAMES[each].values()]
    return _call(target, ast.unparse(call.func), call, family or ("rates",), locate)


def _call(
    target: Any,
    name: str,
    call: ast.Call,
    preferred: Sequence[str],
    locate: Locate,
    members: bool = False,
) -> Any:
    listed = [_value(each, preferred, locate, members) for each in call.args]
    named = {
        each.arg: _value(each.value, _PREFERRED.get(each.arg, preferred), locate, members)
        for each in call.keywords
        if each.arg
    }
    if len(named) < len(call.keywords):
        raise ValueError(f"give each argument of {name} once, by name or position")
    try:
        return target(*listed, **named)
    except (TypeError, ArithmeticError) as error:
        known = inspect.signature(target).parameters
        unknown = [each for each in named if each not in known and "unexpected" in str(error)]
        hint = checks.suggestion(unknown[0], known) if unknown and known else ""
        raise ValueError(f"{name}: {str(error).rpartition('() ')[2]}.{hint}") from None


def _value(node: ast.expr, preferred: Sequence[str], locate: Locate, members: bool = False) -> Any:
    """With `members`, quoted text spells an agent, as it does in a pool."""
    if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in _INFINITY:
        return np.inf
    if _is_distribution(node):
        return _distribution(node)
    if isinstance(node, ast.Call | ast.Name | ast.Attribute):
        return _part(node, "name", (*preferred, *_GROUPS), locate)
    if isinstance(node, ast.List | ast.Tuple):
        entries = [_value(each, preferred, locate, members) for each in node.elts]
        return entries if isinstance(node, ast.List) else tuple(entries)
    if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
        values = (_value(each, preferred, locate) for each in node.values)
        return dict(zip(map(ast.literal_eval, node.keys), values, strict=True))  # type: ignore[arg-type]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return parse_agent(node.value, locate) if members else locate(node.value)
    if isinstance(node, ast.Constant) and isinstance(node.value, bool | None):
        return node.value
    try:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):  # as in 1/3
            return _number(node.left) / _number(node.right)
        return _number(node)
    except (ValueError, TypeError, ArithmeticError):
        raise ValueError(
            f"expected a number, quoted text or a list at column {node.col_offset + 1}"
        ) from None


def _is_distribution(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).startswith("scipy.stats.")


def _distribution(call: Any) -> Any:
    from scipy import stats

    name = ast.unparse(call.func)[:200]
    family = getattr(stats, name.removeprefix("scipy.stats."), None)
    if not isinstance(family, stats.rv_discrete | stats.rv_continuous):
        raise ValueError(f"{name} is not one of SciPy's distributions, such as scipy.stats.poisson")
    return _call(family, name, call, (), str)


def _number(node: ast.expr) -> float:
    if (text := ast.unparse(node)).removeprefix("-") in _INFINITY:
        return -np.inf if text[0] == "-" else np.inf
    value = ast.literal_eval(node)
    if type(value) not in (int, float):
        raise TypeError
    float(value)  # an integer may be too large to be one
    return value
