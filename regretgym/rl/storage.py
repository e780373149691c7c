"""Trained policies that know their seat, and their files.

A file is Stable-Baselines3's own zip archive with a `regretgym/` folder added: `card.json` and
the acting network as `.npy` arrays. Loading reads that folder alone, so it runs no pickle.
"""

import dataclasses
import io
import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.engine.actors import Actor, Layer, Scaling
from regretgym.engine.policies import Policy
from regretgym.engine.setup import Setup
from regretgym.engine.views import View
from regretgym.sets import Set

FORMAT = 1  # raise it whenever the file or the meaning of an observation changes
MAX_BYTES = 2**30  # of the unpacked card and network
_CARD = "regretgym/card.json"
_SPACES = ("observation_space", "action_space")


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

    @classmethod
    def of(cls, setup: Setup, seats: Sequence[int]) -> "Card":
        domains = {setup.problem.domains[seat]: seat for seat in seats}
        return cls(
            problem=type(setup.problem).__name__,
            view=setup.view,
            history=setup.history,
            rl_radius=setup.rl_radius,
            points=setup.points,
            dim=next(iter(domains)).size,
            domains=[_described(domain) for domain in domains],
        )

    def differences(self, other: "Card") -> tuple[list[str], list[str]]:
        """How another seat differs: in ways that rule a policy out, and in ways that may not."""
        hard, soft = [], []
        if self.points != other.points:
            kinds = ("gradient feedback", "one-point feedback", "two-point feedback")
            hard.append(f"with {kinds[self.points]}, and this seat has {kinds[other.points]}")
        if self.dim != other.dim:
            hard.append(f"in dimension {self.dim}, and this seat's is {other.dim}")
        if self.problem != other.problem:
            soft.append(f"on {self.problem}, and this is {other.problem}")
        if other.domains[0] not in self.domains:
            soft.append(f"on {self.domains[0]:.200}, and this seat has {other.domains[0]:.200}")
        return hard, soft


def _described(domain: Set) -> str:
    low, high = (", ".join(f"{x:.9g}" for x in corner) for corner in domain.extent)
    return f"a {type(domain).__name__} from ({low}) to ({high})"


@dataclass(frozen=True, eq=False, repr=False)
class TrainedPolicy(Policy):
    """What `train` and `load_policy` return: an agent that brings its own view and history.

    Args:
        card: the seat that it was trained in, if that was one of the suite's.
        log: the true metrics of training, one dict per batch of episodes.
        strict: whether it is refused on another env id or action set.
    """

    card: Card | None = None
    log: list[dict[str, float]] = field(default_factory=list)
    strict: bool = True

    def transferred(self) -> "TrainedPolicy":
        """The same policy, for any seat with its action size and kind of feedback."""
        return dataclasses.replace(self, strict=False)

    def view(self, setup: Setup, seat: int) -> View:
        if (card := self.card) is None:
            return super().view(setup, seat)
        own = dataclasses.replace(
            setup, view=card.view, history=card.history, rl_radius=card.rl_radius
        )
        hard, soft = card.differences(Card.of(own, [seat]))
        if faults := hard + soft * self.strict:
            raise IncompatibleError(
                f"{self!r} cannot play as {setup.problem.seats[seat]}: it was trained {faults[0]}. "
                "Train a policy for this seat"
                + ("" if hard else ", or pass policy.transferred() to try it all the same")
            )
        return super().view(own, seat)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it to `path`, with ".zip" added if it lacks that, and return the file."""
        path, actor, packed = policy_path(path), self.frozen().model, io.BytesIO()
        if hasattr(self.model, "save"):
            self.model.save(packed)
        layers = {"cells": actor.cells, "layers": actor.layers}
        layers["log_std"] = (actor.log_std,) if actor.log_std else ()
        arrays = actor.scaling._asdict() if actor.scaling else {}
        for name in _SPACES:
            arrays[name] = np.array([getattr(actor, name).low, getattr(actor, name).high])
        for name, group in layers.items():
            for i, layer in enumerate(group):
                arrays[f"{name}.{i}"] = np.vstack([layer.weights, layer.bias])
        card = {
            "format": FORMAT,
            "algorithm": actor.algorithm,
            "seat": self.card and dataclasses.asdict(self.card),
            "deterministic": self.deterministic,
            "scaled": bool(actor.scaling),
            "squash": actor.squash,
            **{name: [layer.activation for layer in group] for name, group in layers.items()},
            "log": self.log,
        }
        with zipfile.ZipFile(packed, "a") as archive:
            archive.writestr(_CARD, json.dumps(card))
            for name, array in arrays.items():
                with archive.open(f"regretgym/{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        try:  # an earlier file stays whole until the new one is
            partial.write_bytes(packed.getbuffer())
            return partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def policy_path(path: str | os.PathLike[str]) -> Path:
    """The file that saving to `path` writes, with its folder made. An error if it cannot."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder: name a file, such as {path / 'policy.zip'}")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"cannot write in {path.parent}: choose another folder")
    return _zipped(path)


def load_policy(path: str | os.PathLike[str]) -> TrainedPolicy:
    """A policy from a file of `TrainedPolicy.save`. This runs no code from the file."""
    path = Path(path)
    with (path if path.is_file() else _zipped(path)).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, path)
        except IncompatibleError:
            raise
        except Exception as error:  # zipfile, JSON and NumPy each fail in many ways
            raise ValueError(f"{path} is damaged, or is not a saved policy: {error}") from None


def _zipped(path: Path) -> Path:
    return path if path.suffix.lower() == ".zip" else Path(f"{path}.zip")


def _read(archive: zipfile.ZipFile, path: Path) -> TrainedPolicy:
    if _CARD not in archive.namelist() and "policy.pth" in archive.namelist():
        raise IncompatibleError(
            f"{path} is a plain Stable-Baselines3 file, and loading one runs its pickles. If you "
            "trust it, use PPO.load (or its own class) and pass the model, or convert it with "
            "rg.rl.save_policy(model, path)"
        )
    own = [each for each in archive.infolist() if each.filename.startswith("regretgym/")]
    if sum(each.file_size for each in own) > MAX_BYTES:
        raise IncompatibleError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    card = json.loads(archive.read(_CARD))
    if card["format"] != FORMAT:
        raise IncompatibleError(
            f"{path} has format {card['format']!r}, and this version of regretgym reads format "
            f"{FORMAT}: use the version that wrote it, or train again"
        )

    def array(name: str) -> Any:
        content = archive.read(f"regretgym/{name}.npy")  # whole, so that its checksum is checked
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)

    def layers(name: str) -> tuple[Layer, ...]:
        stacked = [array(f"{name}.{i}").astype(np.float32) for i in range(len(card[name]))]
        if not all(np.isfinite(each).all() for each in stacked):
            raise ValueError("its weights are not finite")
        return tuple(Layer(w[:-1], w[-1], f) for w, f in zip(stacked, card[name], strict=True))

    seen, taken = (spaces.Box(*ends, dtype=ends.dtype) for ends in map(array, _SPACES))
    actor = Actor(
        algorithm=str(card["algorithm"]),
        observation_space=seen,
        action_space=taken,
        scaling=Scaling(*map(array, Scaling._fields)) if card["scaled"] else None,
        cells=layers("cells"),
        layers=layers("layers"),
        log_std=next(iter(layers("log_std")), None),
        squash=checks.flag("squash", card["squash"]),
    )
    if actor.layers[-1].bias.shape != taken.shape:
        raise ValueError("its network does not match its actions")
    actor.predict(np.zeros(seen.shape), deterministic=False)  # the layers must fit each other
    if seat := card["seat"] and Card(**card["seat"]):
        checks.integer("points", seat.points, 0, 2)
        checks.integer("the number of action sets", len(seat.domains), 1)
    return TrainedPolicy(actor, card["deterministic"], card=seat, log=list(card["log"]))
