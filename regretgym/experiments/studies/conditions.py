"""The `[[envs]]` tables. Each gives one condition per option, delay and noise that it sweeps."""

import collections
import copy
import dataclasses
import functools
import inspect
import itertools
import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from regretgym import spelling, wrappers
from regretgym.core import checks
from regretgym.core.distributions import is_distribution
from regretgym.core.functions import load_name
from regretgym.core.problem import Problem
from regretgym.core.settings import Settings
from regretgym.envs.parallel import setup_of
from regretgym.envs.registry import PROBLEMS, make
from regretgym.experiments.studies import keys
from regretgym.experiments.studies.inputs import Inputs, digest
from regretgym.experiments.studies.keys import StudyError, at
from regretgym.feedback.delays.fixed import as_model
from regretgym.feedback.queue import ORDERS
from regretgym.wrappers.base import changed

SWEPT = {
    "rounds": None,
    "bandit": 0,
    "delay": "0",
    "order": "",
    "noise": 0.0,
    "multiplicative": 0.0,
}
SHARED = (*SWEPT, "wrappers")  # these may also stand at the top, for all envs
_OWN = ("id", "name", "options", "grid")
_WRAPPER = ("wrapper", "grid")
_TOP_ONLY = ("seeds", "checkpoints", "pairings", "opponents", "title", "metric")


@dataclass(frozen=True)
class Recipe:
    """How to make an env in another process."""

    id: str
    options: dict[str, Any]
    rounds: int | None = None
    bandit: int = 0
    delay: str = "0"
    order: str = ""
    noise: float | str = 0.0
    multiplicative: float = 0.0
    wrappers: tuple[str, ...] = ()

    def bare(self, locate: spelling.Locate) -> Any:
        options = keys.each(self.options, lambda name, value: _option(name, value, locate))
        if self.id in PROBLEMS:
            return make(self.id, max_cycles=self.rounds, **options)
        game = load_name(self.id)
        if inspect.isfunction(game) or inspect.isclass(game):
            game, options = game(**options), {}
        if isinstance(game, Problem):
            return make(game, max_cycles=self.rounds, **options)
        if options:
            raise ValueError(f"{self.id} is no function, so it takes no options")
        return changed(game, horizon=self.rounds or setup_of(game).horizon)

    def wrap(self, env: Any, locate: spelling.Locate) -> Any:
        """The wrappers keep their order. Noise and delay go inside the first from elsewhere."""
        with at("bandit"):
            env = wrappers.Bandit(env, self.bandit) if self.bandit else env
        waiting = {f"wrappers[{i}]": text for i, text in enumerate(self.wrappers)}
        for key, text in list(waiting.items()):
            with at(key):
                if setup_of(wrapped := spelling.parse_wrapper(text, env, locate)).outside:
                    break
            env = wrapped
            del waiting[key]
        with at("noise"):
            if isinstance(additive := self.noise, str):
                env, additive = spelling.parse_wrapper(additive, env, locate), 0.0
            if additive or self.multiplicative:
                env = wrappers.GradientNoise(env, additive, self.multiplicative)
        with at("delay"):
            if self.delay != "0":
                model = spelling.parse_delay(self.delay, locate)
                env = wrappers.Delay(env, model, self.order or None)
        for key, text in waiting.items():
            with at(key):
                env = spelling.parse_wrapper(text, env, locate)
        return env


@dataclass(frozen=True)
class Condition:
    name: str  # unique within the study
    family: str  # shared by the conditions that differ only in delay and noise
    base: str  # the name without what sets it apart from its namesakes
    recipe: Recipe
    settings: dict[str, Any]  # the recipe, with large arrays replaced by their digests
    inputs: Inputs
    seats: tuple[str, ...]
    shared: bool
    zero_sum: bool
    scale: float  # of a typical payoff


def read_conditions(tables: Any, defaults: Mapping[str, Any], folder: Path) -> list[Condition]:
    read = functools.partial(_read, defaults=defaults, folder=folder)
    conditions = keys.entries("envs", tables, read, keys.MAX_COMBINATIONS)
    families = _distinguish(conditions, ("delay", "order", "noise", "multiplicative"))
    names = _distinguish(conditions, ())
    if twice := keys.repeated(names):
        raise StudyError("envs", f"{twice[0]!r} stands twice: remove one, or give it a `name`")
    named = zip(conditions, names, families, strict=True)
    return [dataclasses.replace(each, name=name, family=family) for each, name, family in named]


def read_shared(given: Mapping[str, Any]) -> dict[str, Any]:
    """The checked values of the keys that an env may inherit. Swept ones become lists."""

    def values(key: str, value: Any) -> list[Any]:
        listed = [] if key == "wrappers" and not value else keys.several(value)
        read = _wrappers if key == "wrappers" else functools.partial(_shared_value, key)
        return [read(each) for each in listed]

    return keys.each({key: given[key] for key in SHARED if key in given}, values)


def _wrappers(entry: Any) -> list[str]:
    """The spelling of one wrapper, for each point of its grid."""
    given = keys.table(entry if isinstance(entry, Mapping) else {"wrapper": entry}, _WRAPPER)
    text = _shared_value("wrappers", given.get("wrapper"))
    with at("grid"):
        return [spelling.with_arguments(text, point) for point in keys.grid(given.get("grid", {}))]


def _shared_value(key: str, value: Any) -> Any:
    if key == "rounds":
        return checks.integer(key, value, 1)
    if key == "bandit":
        return checks.integer(key, value, 0, 2)
    if key == "order":
        if value in ("time", "file", "reversed"):
            raise ValueError(f'for the order of the rows, write options = {{order = "{value}"}}')
        return checks.choice(key, value, ORDERS)
    if key == "delay" and (callable(value) or is_distribution(value)):
        value = as_model(value)
    if key == "delay" and not isinstance(value, str | Settings):
        return str(checks.integer(key, value))
    if key == "multiplicative" or (key == "noise" and not isinstance(value, str)):
        return checks.number(key, value, low=0)
    text = _plain(value)
    if not isinstance(text, str):
        raise TypeError(f'expected text such as "GradientNoise(0.1)", not {keys.brief(value)}')
    return text.strip() if text.strip().isdigit() else spelling.with_arguments(text, {})


def _read(given: Any, defaults: Mapping[str, Any], folder: Path) -> list[Condition]:
    given = {"id": given} if isinstance(given, str) else dict(keys.table(given))
    if "id" not in given:
        near = [key for key in given if key.lower() in ("id", "env", "game", "name")]
        raise ValueError(f"it needs an `id`{f', in place of {near[0]!r}' if near else ''}")
    with at("id"):
        id = keys.name(given["id"]).removeprefix("regretgym/")
        if not spelling.users_modules(id):
            checks.choice("id", id, PROBLEMS)
    with at("name"):
        name = keys.name(given.get("name", id))
    if "max_cycles" in given and "rounds" not in given:
        given["rounds"] = given.pop("max_cycles")
    shared = {**defaults, **read_shared(given)}
    if "order" in given and "delay" not in shared:
        raise StudyError("order", "it needs a `delay`")
    sweep = keys.grid({key: shared.get(key, [default]) for key, default in SWEPT.items()})
    variants = _variants(given, id if id in PROBLEMS else None)
    stacks = shared.get("wrappers", [])
    count = len(sweep) * len(variants) * math.prod(map(len, stacks))
    checks.integer("the number of envs", count, 1, keys.MAX_COMBINATIONS)

    conditions = []
    for options, listed in itertools.product(variants, itertools.product(*stacks)):
        inputs, bare = Inputs(folder), {}
        for text in (id, *listed):
            inputs.add_modules(text)
        described = {key: _described(value) for key, value in options.items()}
        for point in sweep:
            recipe = Recipe(id, options, wrappers=listed, **point)
            if recipe.rounds not in bare:
                with inputs.imported_afresh():
                    bare[recipe.rounds] = recipe.bare(inputs.locate)
            own = copy.deepcopy(inputs)
            own.add_modules(str(recipe.noise))
            with own.imported_afresh():
                setup = setup_of(recipe.wrap(bare[recipe.rounds], own.locate))
            recipe = dataclasses.replace(recipe, order=recipe.order if recipe.delay != "0" else "")
            settings = vars(recipe) | {"options": described, "wrappers": list(recipe.wrappers)}
            settings["rounds"] = setup.horizon
            game = setup.problem
            facts = game.seats, game.shared, getattr(game, "zero_sum", False), game.loss_scale
            conditions.append(Condition(name, name, name, recipe, settings, own, *facts))
    return conditions


def _variants(given: Mapping[str, Any], id: str | None) -> list[dict[str, Any]]:
    """The env's own options, from beside its other keys, from `options` and from `grid`."""
    inline = {key: value for key, value in given.items() if key not in (*_OWN, *SHARED)}
    known = None
    if id is not None:
        general = ("view", "history", "observe", "rl_radius", "reward_scale")
        known = [*inspect.signature(PROBLEMS[id]).parameters, *general]
    for key, value in inline.items():
        if key in _TOP_ONLY or (key == "agents" and isinstance(value, list)):
            raise StudyError(key, "this key belongs at the top, above the first [[envs]]")
    keys.table(inline, known and [*_OWN, *SHARED, *known])
    with at("options"):
        apart = dict(keys.table(given.get("options", {}), known))
    with at("grid"):
        for key in (axes := keys.table(given.get("grid", {}))):
            if known and key in SWEPT and key not in known:
                raise ValueError(f"to sweep {key}, give it a list beside `id`")
        points = keys.grid(keys.table(axes, known))
    if twice := keys.repeated([*inline, *apart, *points[0]]):
        raise StudyError(twice[0], "this option is given twice")
    return [keys.each(inline | apart | point, lambda _, value: _plain(value)) for point in points]


def _plain(value: Any) -> Any:
    """A value in built-in types, where a study is written in Python."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Settings):
        return spelling.spell(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        entries = [each if type(each) in (int, float) else _plain(each) for each in value]
        return entries if isinstance(value, list) else tuple(entries)
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in keys.table(value).items()}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(
        f"a study cannot hold a value of type {type(value).__name__}: "
        "give numbers, text, lists or the path of a file"
    )


def _option(name: str, value: Any, locate: spelling.Locate) -> Any:
    if isinstance(value, list | tuple):  # its text stays text, as in a list of columns
        return type(value)(locate(each) if isinstance(each, str) else each for each in value)
    if not isinstance(value, str):
        return value
    if (path := locate(value)) != value:
        return path
    parsed = spelling.parse_option(name, value, locate)
    return value if isinstance(parsed, int | float) and "/" not in value else parsed


def _described(value: Any) -> Any:
    if json.loads(json.dumps(value)) != value:  # JSON would record its tuples as lists
        value = repr(value)
    return value if len(repr(value)) <= 2000 else f"sha256:{digest(value)}"


def _distinguish(conditions: Sequence[Condition], ignored: Sequence[str]) -> list[str]:
    """Each condition's name, followed by whatever sets it apart from its namesakes."""
    facts = []
    for each in conditions:
        general = {k: v for k, v in each.settings.items() if k not in ("options", *ignored)}
        options = each.settings["options"]
        own = {f"options.{k}" if k in each.settings else k: v for k, v in options.items()}
        facts.append({key: _shown(value) for key, value in (own | general).items()})
    first: dict[str, dict[str, str]] = {}
    varying: dict[str, set[str]] = collections.defaultdict(set)
    for each, own in zip(conditions, facts, strict=True):
        varying[each.name] |= {
            key for key, _ in own.items() ^ first.setdefault(each.name, own).items()
        }
    return [
        ", ".join(
            [each.name, *(f"{k}={v}" for k, v in own.items() if k in varying[each.name] and v)]
        )
        for each, own in zip(conditions, facts, strict=True)
    ]


def _shown(value: Any) -> str:
    text = " ".join(str(value).split()) if value != [] else ""
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return text if len(text) <= 60 else f"{text[:40]}...{digest(value)[:6]}"
