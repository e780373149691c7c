"""Agents, delay models and other settings, spelt as in Python: "OG(rate=Power(1, 0.5))".

The text is parsed and never evaluated. Only the suite's own settings can be called, apart
from the class that a "module:Class" agent names.
"""

import ast
import pkgutil
import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from regretgym import adversaries, delays, learners, rates, schedules, sets, streams
from regretgym.core import checks

MAX_LENGTH = 100_000
_MODULES = (learners, adversaries, rates, delays, schedules, sets, streams)
_USERS = re.compile(r"([A-Za-z_][\w.]*:[A-Za-z_][\w.]*)(\(.*\))?", re.DOTALL)
# What a name means where two modules have it, by the option or argument that it is given to.
_PREFERRED = {
    "delay": (delays, rates),
    "schedule": (schedules,),
    "domain": (sets,),
    "losses": (streams, adversaries),
    "targets": (streams,),
}


def parse_agent(text: str) -> Any:
    """A learner or an adversary, or a user's "module:Class" with optional arguments."""
    if users := _USERS.fullmatch(text.strip()):
        try:
            target = pkgutil.resolve_name(users[1])
        except (ImportError, AttributeError) as error:
            raise ValueError(f"cannot load the agent {users[1]!r}: {error}") from None
        if not isinstance(target, type) and (users[2] or not _is_agent(target)):
            raise ValueError(f"{users[1]!r} is neither a class nor an agent")
        call = _tree(f"Agent{users[2] or '()'}")
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise ValueError(f"cannot read the arguments in {text!r}")
        if isinstance(target, type) and not _is_agent(target):
            raise ValueError(f"{users[1]!r} is not an agent: it has no act() or predict()")
        return _call(target, call) if isinstance(target, type) else target
    return _part(_tree(text), "agent", (learners, adversaries))


def parse_delay(text: str) -> Any:
    """A whole number or a delay model."""
    tree = _tree(text)
    if isinstance(tree, ast.Constant | ast.UnaryOp):
        return delays.Constant(_value(tree))
    return _part(tree, "delay model", (delays,))


def parse_option(name: str, text: str) -> Any:
    """An env option: a literal, or settings such as "Ball(1, 3)". Anything else stays text."""
    try:
        tree = _tree(text)
    except ValueError:
        return text
    words = isinstance(tree, ast.Name | ast.Attribute) and _find(tree, _MODULES) is None
    if words or isinstance(tree, ast.BinOp):
        return text
    return _value(tree, (*_PREFERRED.get(name, ()), *_MODULES))


def _is_agent(target: Any) -> bool:
    return any(hasattr(target, method) for method in ("act", "predict", "player", "driver"))


def _tree(text: str) -> ast.expr:
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise ValueError(f"a spelling must be text of at most {MAX_LENGTH:,} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"cannot read {text[:200]!r}: {getattr(error, 'msg', error)}") from None


def _find(node: ast.expr, modules: Sequence[ModuleType]) -> Any:
    """The exported class that `Name`, `module.Name` or `rg.module.Name` means, in any case."""
    *path, name = ast.unparse(node).removeprefix("rg.").split(".")
    for module in modules:
        if path in ([], [module.__name__.rpartition(".")[2]]):
            for exported in module.__all__:
                if exported.lower() == name.lower() and isinstance(getattr(module, exported), type):
                    return getattr(module, exported)
    return None


def _part(node: ast.expr, kind: str, modules: Sequence[ModuleType]) -> Any:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Name | ast.Attribute) or not (
        cls := _find(call.func, modules)
    ):
        names, text = (
            [name for module in modules for name in module.__all__],
            ast.unparse(call.func),
        )
        raise ValueError(f"unknown {kind} {text[:200]!r}.{checks.suggestion(text, names)}")
    return _call(cls, call)


def _call(cls: type, call: ast.Call) -> Any:
    inner = (rates, *_MODULES)
    named = {each.arg: _value(each.value, inner) for each in call.keywords if each.arg}
    if len(named) < len(call.keywords):
        raise ValueError(f"give each argument of {cls.__name__} once, by name or position")
    try:
        return cls(*(_value(each, inner) for each in call.args), **named)
    except TypeError as error:
        fields = getattr(cls, "__dataclass_fields__", {})
        unknown = [name for name in named if fields and name not in fields]
        hint = checks.suggestion(unknown[0], fields) if unknown else ""
        raise ValueError(
            f"{cls.__name__}: {str(error).rpartition('__init__() ')[2]}.{hint}"
        ) from None


def _value(node: ast.expr, modules: Sequence[ModuleType] = _MODULES) -> Any:
    if isinstance(node, ast.Call | ast.Name | ast.Attribute):
        return _part(node, "name", modules)
    if isinstance(node, ast.List | ast.Tuple):
        return [_value(each, modules) for each in node.elts]
    try:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):  # as in 1/3
            return ast.literal_eval(node.left) / ast.literal_eval(node.right)
        return ast.literal_eval(node)
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        raise ValueError(f"expected a plain value at column {node.col_offset + 1}") from None
