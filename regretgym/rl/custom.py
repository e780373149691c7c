"""An instance of a user's algorithm as a policy's actor: how it is asked, copied and stored."""

import copy
import functools
import inspect
import json
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.functions import load_name
from regretgym.rl.actors import Acting
from regretgym.rl.isolation import isolated, seed_globals

_PROBES = 8  # observations on which a copy must act like its original


class OwnActor(Acting):
    """The `model` of a policy that a user's algorithm has trained.

    Attributes:
        instance: of the user's class.
    """

    def __init__(
        self,
        cls: type,
        observation_space: Any,
        action_space: Any,
        seed: int,
        settings: dict[str, Any],
        state: dict[str, Any] | None = None,
    ) -> None:
        self.algorithm, self.seed, self.settings = cls.__name__, seed, settings
        self.observation_space, self.action_space = observation_space, action_space
        for space in [observation_space] + [action_space] * (not self.discrete):
            if not isinstance(space, spaces.Box) or len(space.shape) != 1:
                raise IncompatibleError(f"{self.algorithm} needs a flat Box here, and not {space}")
        seed_globals(seed)
        both = {"observation_space": observation_space, "action_space": action_space}
        self.instance: Any = cls(**copy.deepcopy(both), seed=seed, **settings)
        self.memory_size = 0
        if has_memory(cls):
            size = getattr(self.instance, "memory_size", None)
            self.memory_size = checks.integer(f"{self.algorithm}.memory_size", size, 1)
        if state is not None:
            self.instance.load_state_dict(state)

    def blank_memory(self, rows: int) -> tuple[NDArray[np.float32], ...]:
        return (np.zeros((1, rows, self.memory_size), np.float32),) if self.memory_size else ()

    def act(self, observations: Any, memory: Any = (), noise: Any = None) -> NDArray[Any]:
        answer = self.ask(observations, memory, noise)
        if not self.discrete:
            return answer.clip(self.action_space.low, self.action_space.high)
        if answer.ndim == 1:
            answer = np.eye(self.action_space.n)[answer]
        return answer.argmax(axis=1) if noise is None else answer / answer.sum(1, keepdims=True)

    def ask(self, observations: Any, memory: Any = (), noise: Any = None) -> NDArray[Any]:
        """What its `act` returns, once checked: actions, chances or indices."""
        # A run that has diverged must not stop the others.
        observations = np.nan_to_num(observations.astype(self.observation_space.dtype, order="C"))
        rows, name = len(observations), f"{self.algorithm}.act"
        shape = (rows, int(self.action_space.n) if self.discrete else self.action_space.shape[0])
        if self.discrete:
            noise = None
        else:
            noise = np.zeros(shape, np.float32) if noise is None else noise.astype(np.float32)
        if not memory:
            answer = self.instance.act(observations, noise)
        else:
            answer = self.instance.act(observations, noise, memory=memory[0][0].copy())
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise ValueError(f"{name} takes a memory, so it must return (actions, memory)")
            answer, kept = answer[0], _array(answer[1], name)
            if kept.shape != (wanted := memory[0].shape[1:]):
                raise ValueError(f"{name} must return a memory of shape {wanted}, not {kept.shape}")
            memory[0][0] = kept
        answer = _array(answer, name)
        if self.discrete and answer.shape == (rows,) and answer.dtype.kind in "iu":
            if not 0 <= answer.min() <= answer.max() < shape[1]:
                raise ValueError(f"{name} must return indices from 0 to {shape[1] - 1}")
            return answer
        if answer.shape != shape:
            what = f"{rows} indices, or chances" if self.discrete else "actions"
            raise ValueError(f"{name} must return {what} of shape {shape}, not {answer.shape}")
        if self.discrete and not (answer.min() >= 0 and abs(answer.sum(axis=1) - 1).max() < 1e-3):
            raise ValueError(f"{name} must return chances: rows of at least 0 that add up to 1")
        return answer.astype(np.float64)

    def probe(self) -> NDArray[Any]:
        """What it answers in two rounds of fixed observations and noise."""
        rng, seen = np.random.default_rng(0), self.observation_space
        rounds = rng.uniform(-1, 1, (2, _PROBES, *seen.shape)).clip(seen.low, seen.high)
        noise = rng.uniform(-1, 1, (_PROBES, *self.action_space.shape))
        memory = self.blank_memory(_PROBES)
        return np.array([self.ask(each, memory, noise) for each in rounds])

    def acts_as(self, probe: NDArray[Any]) -> bool:
        own = self.probe()
        return own.shape == probe.shape and np.allclose(own, probe, 1e-3, 1e-4, equal_nan=True)

    def state(self) -> dict[str, Any]:
        """A copy of its `state_dict`."""
        state = self.instance.state_dict()
        if not isinstance(state, dict) or not all(isinstance(key, str) for key in state):
            raise TypeError(f"{self.algorithm}.state_dict must return a dict of arrays by name")
        return {key: _restored(*self._entry(key, value)) for key, value in state.items()}

    def _entry(self, key: str, value: Any) -> tuple[str, NDArray[Any]]:
        kind = "tensor" if hasattr(value, "detach") else "array"
        kind = "number" if isinstance(value, int | float) else kind
        return kind, _array(value, f"entry {key!r} of {self.algorithm}.state_dict").copy()

    def __reduce__(self) -> Any:
        made = type(self.instance), self.observation_space, self.action_space, self.seed
        return _rebuilt, (*made, self.settings, self.state())

    def frozen(self) -> "OwnActor":
        if not (twin := copy.copy(self)).acts_as(self.probe()):
            raise ValueError(
                f"a new {self.algorithm} that loads its state_dict acts otherwise than the "
                "original. Put all that act reads in state_dict, and let act draw nothing itself"
            )
        return twin

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        for name, value in self.settings.items():
            try:
                json.dumps(value, default=_plain)
            except (TypeError, ValueError):
                raise ValueError(
                    f"the setting {name}={value!r:.80} of {self.algorithm} cannot be saved: use "
                    "numbers, text and lists, or make it a default of a subclass"
                ) from None
        cls, state = type(self.instance), self.state()
        entries = [self._entry(*each) for each in state.items()]
        own = {
            "class": f"{cls.__module__}:{cls.__qualname__}",
            "seed": self.seed,
            "settings": json.loads(json.dumps(self.settings, default=_plain)),
            "state": {key: kind for key, (kind, _) in zip(state, entries, strict=True)},
        }
        arrays = {f"state.{i}": array for i, (_, array) in enumerate(entries)}
        return {"own": own}, arrays | {"probe": self.probe()}


def read_actor(own: dict[str, Any], arrays: dict[str, Any], given: Any, *both: Any) -> OwnActor:
    """From what `stored` gave. The class is the caller's: the one in the file is only shown."""
    named = str(own["class"])[:200]
    if given is None:
        raise IncompatibleError(
            f"this policy needs the class {named!r}, and a file may not choose code to run. If you "
            "trust that class, name it: rg.load_policy(path, algorithm=Class), or in a command or "
            "a study, \"Policy('file.zip', algorithm='module:Class')\""
        )
    kinds = enumerate(own["state"].items())
    state = {key: _restored(kind, arrays[f"state.{i}"]) for i, (key, kind) in kinds}
    made = checks.integer("seed", own["seed"], 0, 2**32 - 1), dict(own["settings"]), state
    probe = arrays["probe"]
    try:
        actor = _rebuilt(checked_class(given), *both, *made)
        fault = None if actor.acts_as(probe) else "it acts otherwise on the same observations"
    except Exception as error:  # a user's class may raise anything
        fault = f"{type(error).__name__}: {error}"
    if fault:
        raise IncompatibleError(f"{given!r} cannot restore this policy of {named!r}: {fault}")
    return actor


def checked_class(given: Any) -> type:
    """The class, or that of a "module:Class", if it has all the methods of an algorithm."""
    cls = load_name(given) if isinstance(given, str) else given
    if not isinstance(cls, type):
        raise TypeError(f"an algorithm is a class, so pass that, and not a {type(cls).__name__}")
    wanted = {
        "learn": ["envs", "steps"],
        "act": ["observations", "noise"],
        "state_dict": [],
        "load_state_dict": ["state"],
    }
    extra: dict[str, Any] = {"act": {"memory": 0}} if has_memory(cls) else {}
    missing = [
        f"{name}({', '.join(['self', *arguments])})"
        for name, arguments in wanted.items()
        if not _takes(cls, name, *arguments, **extra.get(name, {}))
    ]
    needed = dict.fromkeys(("observation_space", "action_space", "seed"))
    if cls.__init__ is object.__init__ or not _takes(cls, "__init__", partly=True, **needed):  # type: ignore[misc]
        missing.insert(0, f"__init__(self, {', '.join(needed)})")
    if missing:
        raise TypeError(f"{cls.__name__} is not an algorithm yet: it lacks {', '.join(missing)}")
    return cls


def _takes(cls: type, method: str, *listed: Any, partly: bool = False, **named: Any) -> bool:
    try:
        signature = inspect.signature(functools.partial(getattr(cls, method), None))
        (signature.bind_partial if partly else signature.bind)(*listed, **named)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def has_memory(cls: Any) -> bool:
    act = getattr(cls, "act", None)
    return callable(act) and "memory" in inspect.signature(act).parameters


def _rebuilt(*arguments: Any) -> OwnActor:
    with isolated():
        return OwnActor(*arguments)


def _array(value: Any, source: str) -> NDArray[Any]:
    try:
        array = np.asarray(value.detach().cpu().numpy() if hasattr(value, "detach") else value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{source} must give an array or a tensor, not a {type(value).__name__}")
    return array


def _restored(kind: str, array: NDArray[Any]) -> Any:
    if kind != "tensor":
        return array.item() if kind == "number" else array
    import torch

    return torch.tensor(array)


def _plain(value: Any) -> Any:
    if not isinstance(value, np.generic):
        raise TypeError
    return value.item()
