"""Trained policies that know their seat, and their files.

A file is Stable-Baselines3's own zip archive with a `regretgym/` folder added: `card.json` and
the acting network as `.npy` arrays. Loading reads that folder alone, so it runs no pickle.
The files of other algorithms hold only that folder.
"""

import copy
import dataclasses
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.problem import Problem
from regretgym.engine.setup import Setup, check_observe
from regretgym.engine.views import View
from regretgym.envs.seating import Seating
from regretgym.rl.actors import Acting, Actor, Layer, Scaling
from regretgym.rl.custom import read_actor
from regretgym.rl.policies import Policy
from regretgym.runs import archive
from regretgym.spelling import register

MAX_BYTES = 2**30  # of the unpacked card and network
_VIEW = ("view", "history", "observe", "rl_radius")  # the fields of `Setup` that a policy brings
READERS: dict[str, Callable[..., Any]] = {}  # of the files whose card names a "reader"


@dataclass(frozen=True)
class Card:
    """The seats that a policy was trained in."""

    problem: str
    view: str
    history: int
    rl_radius: float
    points: int
    dim: int
    domains: list[str]
    widening: float
    observe: tuple[str, ...]
    discrete: bool

    @classmethod
    def of(cls, setup: Setup, seats: Sequence[int]) -> "Card":
        problem = setup.problem
        points = problem.points or [None] * len(problem.seats)
        distinct = {(problem.domains[seat], id(points[seat])): seat for seat in seats}
        return cls(
            problem=type(problem.continuous or problem).__name__,
            **{name: getattr(setup, name) for name in _VIEW},
            points=setup.points,
            discrete=problem.discrete,
            dim=problem.domains[seats[0]].size,
            domains=[_described(problem, seat) for seat in distinct.values()],
            widening=View(setup, seats[0], setup.view).widening,
        )

    @classmethod
    def held(cls, seating: Any) -> "Card | None":
        """That of the caller's seats, unless they are an attacker's."""
        if not isinstance(seating, Seating) or type(seating.view) is not View:
            return None
        return cls.of(seating.setup, seating.session.held[0].seats)

    def applied(self, setup: Setup) -> Setup:
        """The setup as the policy sees it, whether it plays or trains on."""
        return setup.seen_as(widening=self.widening, **{key: getattr(self, key) for key in _VIEW})

    def differences(self, other: "Card") -> tuple[list[str], list[str]]:
        """How another seat differs: in ways that rule a policy out, and in ways that may not."""
        hard, soft = [], []
        if self.points != other.points:
            kinds: tuple[str, ...] = (
                "gradient feedback",
                "one-point feedback",
                "two-point feedback",
            )
            hard.append(f"with {kinds[self.points]}, and this seat has {kinds[other.points]}")
        if self.discrete != other.discrete:
            kinds = ("continuous actions", "discrete actions")
            hard.append(f"with {kinds[self.discrete]}, and this seat has {kinds[other.discrete]}")
        if self.dim != other.dim:
            hard.append(f"in dimension {self.dim}, and this seat's is {other.dim}")
        if self.problem != other.problem:
            soft.append(f"on {self.problem}, and this is {other.problem}")
        if other.domains[0] not in self.domains:
            soft.append(f"on {self.domains[0]:.200}, and this seat has {other.domains[0]:.200}")
        return hard, soft


def _described(problem: Problem, seat: int) -> str:
    if problem.discrete:
        return "the points " + ", ".join(
            f"({', '.join(f'{x:.9g}' for x in point)})" for point in problem.points[seat]
        )
    domain = problem.domains[seat]
    low, high = (", ".join(f"{x:.9g}" for x in corner) for corner in domain.extent)
    return f"a {type(domain).__name__} from ({low}) to ({high})"


@dataclass(frozen=True, eq=False, repr=False)
class TrainedPolicy(Policy):
    """What `train` and `load_policy` return: an agent that brings its view, history and `observe`.

    Args:
        card: the seat that it was trained in, if that was one of the suite's.
        log: the true metrics of training, one dict per batch of episodes.
        strict: whether it is refused on another env id or action set.
    """

    card: Card | None = None
    log: list[dict[str, float]] = field(default_factory=list)
    strict: bool = True

    @property
    def sees_others(self) -> bool:  # type: ignore[override]
        return self.card is not None and "others" in self.card.observe

    def transferred(self) -> "TrainedPolicy":
        """The same policy, for any seat with its action size and kind of feedback."""
        return dataclasses.replace(self, strict=False)

    def view(self, setup: Setup, seat: int) -> View:
        return super().view(self.fitted(setup, seat), seat)

    def fitted(self, setup: Setup, seat: int) -> Setup:
        """The setup as it sees it, or an error if the seat is not like its own."""
        if (card := self.card) is None:
            return setup
        own = card.applied(setup)
        hard, soft = card.differences(Card.of(own, [seat]))
        if faults := hard + soft * self.strict:
            raise IncompatibleError(
                f"{self!r} cannot play as {setup.problem.seats[seat]}: it was trained {faults[0]}. "
                "Train a policy for this seat"
                + ("" if hard else ", or pass policy.transferred() to try it all the same")
            )
        return own

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it to `path`, with ".zip" added if it lacks that, and return the file."""
        path, actor, packed = policy_path(path), self.frozen().model, io.BytesIO()
        seat = self.card and dataclasses.asdict(self.card)
        if hasattr(self.model, "save"):
            model = copy.copy(self.model)  # `PPO.load` restores its attributes, for `policy_of`
            model.regretgym = {
                "format": archive.FORMATS["policy"],
                "updates": model._n_updates,
                "seat": seat,
                "normalize": statistics_of(self.normalizer),
            }
            model.save(packed)
        card, arrays = actor.stored()
        for name in ("observation_space", "action_space"):
            space = getattr(actor, name)
            discrete = isinstance(space, spaces.Discrete)
            arrays[name] = np.array(space.n if discrete else [space.low, space.high])
        card |= {"algorithm": actor.algorithm, "seat": seat, "deterministic": self.deterministic}
        card |= {"log": self.log}
        return write_policy(path, card | self.notes(), arrays, packed.getvalue())

    def notes(self) -> dict[str, Any]:
        """What a subclass adds to its card."""
        return {}


def write_policy(
    path: str | os.PathLike[str], card: dict[str, Any], arrays: dict[str, Any], start: bytes = b""
) -> Path:
    """Write a policy's file, as an addition to the zip archive `start`."""
    archive.write(packed := io.BytesIO(start), "policy", card, arrays)
    with archive.replacing(path := policy_path(path)) as file:
        file.write(packed.getbuffer())
    return path


def statistics_of(normalizer: Any) -> dict[str, Any] | None:
    """A copy of the state of a `VecNormalize`, without its env."""
    if normalizer is None:
        return None
    unbound = vars(normalizer).keys() - {"venv", "class_attributes", "returns"}
    return copy.deepcopy({name: vars(normalizer)[name] for name in sorted(unbound)})


def read_card(seat: dict[str, Any] | None, format: int) -> Card | None:
    """The card in a file of this format. Earlier formats are converted here, and nowhere else."""
    if seat is None:
        return None
    checks.integer("points", seat["points"], 0, 2)
    checks.integer("the number of action sets", len(seat["domains"]), 1)
    if format == 1:  # noise did not widen the scale of observations
        seat = seat | {"widening": 1.0}
    if format <= 2:
        seat = {"observe": ("gradient", "action"), "discrete": False} | seat
    return Card(**seat | {"observe": check_observe(seat["observe"])})


def policy_path(path: str | os.PathLike[str]) -> Path:
    """The file that saving to `path` writes, with its folder made. An error if it cannot."""
    return _zipped(archive.writable(path, "policy.zip"))


def load_policy(path: str | os.PathLike[str], algorithm: Any = None) -> TrainedPolicy:
    """A policy from a file of `TrainedPolicy.save`. This runs no code from the file.

    Args:
        algorithm: the class, or its "module:Class", if an algorithm of your own trained it. Other
            files ignore it.
    """
    path, card, arrays = read_file(path)
    card["given class"] = algorithm
    with archive.decoding(path, "policy"):
        return (READERS[card["reader"]] if "reader" in card else read_policy)(card, arrays)


def read_file(path: str | os.PathLike[str]) -> tuple[Path, dict[str, Any], dict[str, Any]]:
    """A policy's file, its card and its arrays."""
    path = Path(path)
    path = path if path.is_file() else _zipped(path)
    try:
        return path, *archive.read(path, "policy", MAX_BYTES)
    except ValueError as error:
        if "card.json" not in str(error.__cause__) or not isinstance(error.__cause__, KeyError):
            raise
        raise IncompatibleError(
            f"{path} has no regretgym/card.json. If it is a plain Stable-Baselines3 file, loading "
            "it runs its pickles. If you trust it, use PPO.load (or its own class) and pass the "
            "model, or convert it with rg.rl.save_policy(model, path)"
        ) from None


def read_policy(card: dict[str, Any], arrays: dict[str, Any]) -> TrainedPolicy:
    actor, seat = _actor(card, arrays), read_card(card["seat"], card["format"])
    return TrainedPolicy(actor, card["deterministic"], card=seat, log=list(card["log"]))


def _zipped(path: Path) -> Path:
    return path if path.suffix.lower() == ".zip" else Path(f"{path}.zip")


def _actor(card: dict[str, Any], arrays: dict[str, Any]) -> Acting:
    def layers(name: str) -> tuple[Layer, ...]:
        stacked = [arrays[f"{name}.{i}"].astype(np.float32) for i in range(len(card[name]))]
        if not all(np.isfinite(each).all() for each in stacked):
            raise ValueError("its weights are not finite")
        return tuple(Layer(w[:-1], w[-1], f) for w, f in zip(stacked, card[name], strict=True))

    def space(bounds: Any) -> Any:
        return (
            spaces.Box(*bounds, dtype=bounds.dtype) if bounds.ndim else spaces.Discrete(int(bounds))
        )

    seen, taken = space(arrays["observation_space"]), space(arrays["action_space"])
    if "own" in card:
        return read_actor(card["own"], arrays, card["given class"], seen, taken)
    if (exploration := card.get("exploration")) is not None:
        checks.number("exploration", exploration, 0, 1)
    actor = Actor(
        algorithm=str(card["algorithm"]),
        observation_space=seen,
        action_space=taken,
        scaling=Scaling(*(arrays[name] for name in Scaling._fields)) if card["scaled"] else None,
        cells=layers("cells"),
        layers=layers("layers"),
        log_std=next(iter(layers("log_std")), None),
        squash=checks.flag("squash", card["squash"]),
        exploration=exploration,
    )
    if actor.layers[-1].bias.shape != (taken.shape or (taken.n,)):
        raise ValueError("its network does not match its actions")
    actor.predict(np.zeros(seen.shape), deterministic=False)  # the layers must fit each other
    return actor


def _spelt(
    path: str, deterministic: bool | None = None, transferred: bool = False, algorithm: Any = None
) -> Any:
    policy = load_policy(path, algorithm)
    if deterministic is not None:
        deterministic = checks.flag("deterministic", deterministic)
        policy = dataclasses.replace(policy, deterministic=deterministic)
    return policy.transferred() if checks.flag("transferred", transferred) else policy


register("Policy", _spelt)
