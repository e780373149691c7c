"""The attackers that `exploit` finds, as ordinary agents, and their files."""

import dataclasses
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from regretgym import adversaries, sets
from regretgym.adversaries.base import LossPicker, Picked
from regretgym.adversaries.bursts import delay_budget
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Player, Seat, Truth
from regretgym.engine.external.attack import AttackView
from regretgym.engine.pickers import PickedChanges, PickedDelays, PickedLosses
from regretgym.engine.setup import Setup
from regretgym.feedback import delays
from regretgym.rl.search.attack import Scheme, SchemePlayer, blank_network
from regretgym.rl.storage import READERS, TrainedPolicy, read_policy, write_policy


class Steady(delays.Constant):
    """A constant delay, of which the victim is told only the budget's limit."""

    high: int

    @property
    def longest(self) -> int:
        return self.high

    def __repr__(self) -> str:
        return f"Constant(delay={self.delay})"


@dataclass(frozen=True)
class Role:
    """Whom an attacker was found against, and within which limits."""

    victim: int  # an account
    size: int  # of a pick
    max_delay: int = 0
    mean_delay: float = 0.0
    losses: sets.Set | None = None
    gradient_scale: float | None = None  # of those losses' task


class Attacker:
    """An agent that reads the true state of play. It takes a game's seat, or is given as `losses`,
    to `wrappers.Delay` or to `wrappers.Corrupt`. `rg.load_policy` reads the file of `save`.

    Among several rivals of its victim, it plays in each seat that seat's part of a joint attack.
    """

    role: Role

    def as_stream(self) -> Any:
        """The stream in which it picks a task's losses."""
        return PickedLosses(self, self.role.losses or sets.Box(-1, 1, self.role.size))

    def as_delay(self) -> Any:
        """The delay model in which it picks the delays."""
        if not self.role.max_delay:
            raise IncompatibleError("this attacker has no delays to pick: give exploit a max_delay")
        return PickedDelays(self, self.role.max_delay, self.role.mean_delay)

    def as_corrupter(self, seats: tuple[int, ...], budget: float) -> Any:
        """What picks changes to the feedback of these seats, within the budget."""
        role: Any = self.role
        role = role if role.victim in seats else dataclasses.replace(role, victim=seats[0])
        return PickedChanges(dataclasses.replace(self, role=role), role.size, budget)  # type: ignore[type-var]

    def view(self, setup: Setup, seat: int) -> AttackView:
        """What it observes, and how its actions become picks."""
        problem, role = setup.problem, self.role
        seated, victim = seat < len(problem.seats), 0 if problem.shared else role.victim
        if seated and problem.shared:
            raise IncompatibleError("in an online task an attacker picks: pass it as losses=")
        victim = 1 - seat if seated and len(problem.seats) == 2 else victim
        if victim == seat or victim >= len(problem.accounts):
            raise IncompatibleError(f"it attacks player_{victim}, so another agent must sit there")
        view = AttackView(setup, seat, "rl", False, victim, "payoff")
        if isinstance(view.picker, PickedLosses):
            view = dataclasses.replace(view, gradient_scale=role.gradient_scale)
        if view.action_size != role.size:
            raise IncompatibleError(
                f"it picks {role.size} numbers a round, and here an attacker picks "
                f"{view.action_size}: run exploit on this env"
            )
        return view

    def notes(self) -> dict[str, Any]:
        """Its role, which is saved with it."""
        role = vars(self.role) | {"losses": self.role.losses and _described(self.role.losses)}
        return {"reader": "attacker", "role": role}

    def __repr__(self) -> str:
        return "Exploiter"


class SearchedAttacker(Attacker, Agent):
    model: Scheme
    role: Role

    needs = None
    watches = True

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        assert truth is not None
        view = self.view(truth.setup, seat.index)
        scheme = Scheme.at(view, truth, batch, self.model.weights).state(batch.lanes)
        own: Any = view.compiled_seat(truth, batch)
        staged = own.shown
        own.shown = staged if view.picker else batch.zeros(len(staged))
        return SchemePlayer(batch.lanes, seat=own, scheme=scheme, staged=staged, shown=own.shown)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, **_: Any
    ) -> Any:
        """Its action in its adversary env, and its memory, which is the next call's `state`."""
        return self.model.predict(observation, state, episode_start)

    def frozen(self) -> Self:
        return self

    def save(self, path: str | os.PathLike[str]) -> Path:
        own = dict(vars(self.model))
        arrays = {name: own.pop(name) for name in ("weights", "coupling")}
        return write_policy(path, self.notes() | {"scheme": own}, arrays)


class ScriptedAttacker(Attacker, Agent):
    """A script, within the limits that it was tried in."""

    script: Any
    role: Role

    needs = None

    @property
    def watches(self) -> bool:  # type: ignore[override]
        return getattr(self.script, "watches", False)

    @property
    def sees_others(self) -> bool:  # type: ignore[override]
        return getattr(self.script, "sees_others", False)

    def _checked(self, kind: Any, job: str) -> Any:
        if not isinstance(self.script, kind):
            raise IncompatibleError(f"{self!r} cannot {job}: run exploit with those picks")
        return self.script

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        return self._checked(Agent, "take a seat").player(seat, batch, truth)

    def as_stream(self) -> Any:
        return Picked(self._checked(LossPicker, "pick losses"), self.role.losses)

    def as_delay(self) -> Any:
        return self._checked(delays.DelayModel, "pick delays")

    def as_corrupter(self, seats: tuple[int, ...], budget: float) -> Any:
        return self.script

    def frozen(self) -> Self:
        return self

    def save(self, path: str | os.PathLike[str]) -> Path:
        return write_policy(path, self.notes() | {"script": _described(self.script)}, {})

    def __repr__(self) -> str:
        return repr(self.script)


@dataclass(frozen=True, eq=False, repr=False)
class TrainedAttacker(Attacker, TrainedPolicy):
    """A policy that was trained in an adversary env."""

    role: Role = field(kw_only=True)

    together = False
    watches = True


def _described(part: Any) -> list[Any]:
    given = {name: np.asarray(value).tolist() for name, value in part._given().items()}
    return [type(part).__name__, given]


def _made(described: list[Any], package: Any, **others: Any) -> Any:
    name, given = described
    known = {each: getattr(package, each) for each in package.__all__} | others
    return known[checks.choice("part", name, known)](**given)


def _read(card: dict[str, Any], arrays: dict[str, Any]) -> Any:
    own = card["role"]
    role = Role(
        checks.integer("victim", own["victim"]),
        checks.integer("size", own["size"], 1, checks.MAX_SEATS),
        *delay_budget(own["max_delay"], own["mean_delay"]),
        own["losses"] and _made(own["losses"], sets),
        own["gradient_scale"] and checks.positive("scale", own["gradient_scale"]),
    )
    if "script" in card:
        return ScriptedAttacker(_made(card["script"], adversaries, Steady=Steady), role)
    if "scheme" not in card:
        return TrainedAttacker(**vars(read_policy(card, arrays)), role=role)
    # Kernels do not check their indices, so every size is checked here.
    scheme = Scheme(**card["scheme"], **arrays)
    paired = scheme.pooled or scheme.dim == scheme.size
    shapes = [(role.size, checks.integer("dim", scheme.dim, 1), 1), *[(0, 0, 1)] * paired]
    weights = checks.array("weights", scheme.weights, (1,))
    fitting = len(weights) == len(blank_network(role.size).weights) + 2
    if not fitting or scheme.size != role.size or scheme.coupling.shape not in shapes:
        raise ValueError("its network does not match its seat")
    return SearchedAttacker(scheme, role)


READERS["attacker"] = _read
