"""The two views of a seat: its spaces, and the map between its actions and the problem's."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from regretgym.compiled import column, shared
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.problem import Array
from regretgym.core.random import Batch
from regretgym.core.seats import Truth
from regretgym.core.set import Set
from regretgym.engine.external.observing import FLAGS, ObservingSeat
from regretgym.engine.external.outbox import Outbox
from regretgym.engine.external.seat import ExternalSeat
from regretgym.engine.setup import PARTS, Setup

OBSERVATION_BOUND = 5.0  # in the RL view
_INDICES = (int, np.int64)


def check_observations(entries: int, runs: int) -> None:
    remedy = "Use a shorter history, or fewer runs."
    checks.fits_in_memory("the observations", 3, entries, runs, remedy=remedy)


@dataclass(frozen=True, eq=False)
class View:
    """An action a means the projection of `middle + half * a` onto the action set."""

    setup: Setup
    seat: int
    kind: str
    wrapped: bool = False  # whether its spaces are those of the setup's wrappers from elsewhere

    @property
    def name(self) -> str:
        return self.setup.seat_name(self.seat)

    @functools.cached_property
    def discrete(self) -> bool:
        """Whether an action may be an index. An attacker's view, which spans seats, takes mixes."""
        return self.setup.problem.discrete and type(self) is View

    @functools.cached_property
    def forwarded(self) -> bool:
        """Whether its actions go to wrappers from elsewhere as they are. If those keep a discrete
        env's actions, it takes mixes as it does without them, and they get the engine's draws.
        """
        return self.wrapped and not (self.discrete and self.setup.outside.keeps_actions)

    @functools.cached_property
    def domains(self) -> list[Set]:
        """The set of each part of an action."""
        return [self.setup.problem.domains[self.seat]] * self.setup.queries

    @property
    def widening(self) -> float:
        """What the declared scale of the signals is multiplied by, so that noise is rarely cut."""
        if self.setup.widening or not self.signal_scale or self.kind != "rl":
            return self.setup.widening or 1.0
        peak = self.signal_scale
        for channel in self.setup.channels:
            peak = channel.peak(peak, self.signal_size)
        return max(1.0, peak / (OBSERVATION_BOUND * self.signal_scale))

    @property
    def signal_scale(self) -> float | None:
        setup = self.setup
        return 1 / setup.rewards_in("rl") if setup.points else setup.problem.gradient_scale

    @property
    def kind_of_seat(self) -> tuple[Any, ...]:
        """Equal for the views of a seat that show the same."""
        setup = self.setup
        return type(self), self.kind, setup.history, setup.rl_radius, setup.widening, setup.observe

    @property
    def dim(self) -> int:
        return self.domains[0].size if self.domains else 1

    @functools.cached_property
    def action_size(self) -> int:
        return self.dim * self.setup.queries

    @property
    def signal_size(self) -> int:
        return self.setup.points or self.dim

    @functools.cached_property
    def ends(self) -> list[int]:
        """Where each of `PARTS` ends among the entries that show one message."""
        sizes = (
            self.signal_size,
            self.action_size,
            1,
            int(self.setup.problem.offsets[-1]) - self.dim,
        )
        shown = (
            size * (part in self.setup.observe) for part, size in zip(PARTS, sizes, strict=True)
        )
        return list(itertools.accumulate(shown))

    @functools.cached_property
    def observation_size(self) -> int:
        return (self.setup.history + 1) * self.ends[-1] + FLAGS

    @functools.cached_property
    def dtype(self) -> Any:
        return np.float32 if self.kind == "rl" else np.float64

    @functools.cached_property
    def affine(self) -> tuple[Array, Array]:
        """`middle` and `half`, for all the query points."""
        domain = self.setup.problem.domains[self.seat]
        middle, half = np.zeros(self.dim), np.ones(self.dim)
        scaled = self.kind == "rl" and not self.discrete
        if scaled and domain.bounded:
            low, high = domain.extent
            middle, half = (low + high) / 2, (high - low) / 2
        elif scaled:
            low, high = domain.extent
            half = np.where(high - low < np.inf, (high - low) / 2, self.setup.rl_radius)
            middle = np.clip(domain.middle, low + half, high - half)
        return np.tile(middle, self.setup.queries), np.tile(half, self.setup.queries)

    def _affine_of_others(self) -> Array:
        """`middle` and `half` of the other slots' actions, if they are shown."""
        problem = self.setup.problem
        if self.ends[3] == self.ends[2]:
            return np.zeros((2, 0))
        views = [(View(self.setup, seats[0], self.kind), len(seats)) for seats in problem.alike]
        both = np.hstack([np.tile(np.array(v.affine)[:, : v.dim], count) for v, count in views])
        first = 0 if problem.shared else problem.offsets[self.seat]
        return np.delete(both[:, : problem.offsets[-1]], slice(first, first + self.dim), axis=1)

    def from_native(self, action: Any) -> Any:
        """The action of this view that means a point of the action set."""
        if self.discrete:
            return np.argmax(action, axis=-1)
        middle, half = self.affine
        return (action - middle) / np.where(half > 0, half, 1)

    @functools.cached_property
    def action_shape(self) -> tuple[int, ...]:
        return self.action_space().shape if self.forwarded else (self.action_size,)

    def _of_wrappers(self, kind: str) -> Any:
        space = getattr(self.setup.outside.env, kind)(self.name)
        if space.shape is None:
            raise IncompatibleError(f"a wrapper gives {self.name} {space}: flatten it to an array")
        return space

    def action_space(self) -> Any:
        if self.wrapped:
            return self._of_wrappers("action_space")
        if self.discrete:
            return spaces.Discrete(self.dim)
        if self.kind == "rl":
            return spaces.Box(-1.0, 1.0, (self.action_size,), np.float32)
        extent = self.setup.problem.domains[self.seat].extent
        low, high = (np.tile(corner, self.setup.queries) for corner in extent)
        return spaces.Box(low, high, dtype=np.float64)

    def observation_space(self) -> spaces.Box:
        if self.wrapped:
            return self._of_wrappers("observation_space")
        bound = OBSERVATION_BOUND if self.kind == "rl" else np.inf
        return spaces.Box(-bound, bound, (self.observation_size,), self.dtype)

    def check_action(self, action: Any, leading: tuple[int, ...] = ()) -> Any:
        """An action, or a batch of them, as a flat array of numbers. Else an error.

        An index becomes its vertex, unless it has yet to pass wrappers from elsewhere.
        """
        wanted = (*leading, *self.action_shape)
        floats = type(action) is np.ndarray and action.dtype.kind == "f"
        if floats and action.shape == wanted and self.action_shape:
            return action
        if (
            type(action) in _INDICES
            and not (leading or self.forwarded)
            and int(action) in self._choices
        ):
            vertex = np.zeros(self.dim)
            vertex[action] = 1
            return vertex
        name = self.name
        try:
            array = np.asarray(action)
        except ValueError:
            array = np.asarray(None)
        if array.dtype.kind not in "fiu":
            raise TypeError(f"the action of {name} must be an array of numbers, not {action!r}")
        if self._choices and array.shape in (leading, (*leading, 1)):
            return self._check_index(array.reshape(leading))
        by_point = (*leading, self.setup.points, self.dim) if self.setup.points > 1 else wanted
        if array.shape not in (wanted, by_point, leading if self.action_size == 1 else wanted):
            shapes = f"{leading} of an index, or {wanted} of a mix" if self.discrete else wanted
            raise ValueError(f"the action of {name} needs the shape {shapes}, not {array.shape}")
        return array.reshape(wanted)

    @functools.cached_property
    def _choices(self) -> range:
        """The indices that it takes, if any."""
        space = self.action_space() if self.discrete or self.wrapped else None
        indexed = isinstance(space, spaces.Discrete)
        return range(space.start, space.start + space.n) if indexed else range(0)  # type: ignore[union-attr]

    def _check_index(self, index: Any) -> Any:
        choices = self._choices
        hits = index[..., None] == np.arange(choices.start, choices.stop)
        if np.count_nonzero(hits) != index.size:
            raise ValueError(
                f"the action of {self.name} must be a whole number from {choices[0]} to "
                f"{choices[-1]}, not {index[~hits.any(axis=-1)].flat[0]}"
            )
        return index if self.forwarded else hits.astype(np.float64)

    def seat_fields(self, truth: Truth, batch: Batch) -> dict[str, Any]:
        """The fields of an `ExternalSeat` that follow from the view."""
        stage, (middle, half) = truth.oracle.stage, self.affine
        return {
            "stage": stage,
            "size": batch.lanes,
            "runs": stage.lanes,
            "seat": self.seat if self.setup.problem.shared else -1,
            "active": batch.each(1.0),
            "request": batch.zeros(self.action_size),
            "middle": column(shared(middle)),
            "half": column(shared(half)),
            "domains": [domain.state(batch.lanes) for domain in self.domains],
            "offsets": shared(np.cumsum([0] + [each.size for each in self.domains]), np.int64),
            "observation": batch.zeros(self.observation_size),
            "reward": batch.zeros(1),
        }

    def compiled_seat(self, truth: Truth, batch: Batch) -> ExternalSeat:
        """A seat for a kernel to play at: it calls `observe`, fills `request` and calls `act`."""
        none = np.zeros((0, 0))
        outbox = Outbox(1, heads=np.zeros((0, 0), np.int64), bodies=none)
        unused = dict.fromkeys(("requests", "observations", "bases", "notes"), none)
        return self.external_seat(truth, batch, outbox=outbox, rewards=np.zeros(0), **unused)

    def blind_seat(self, truth: Truth, batch: Batch, **fields: Any) -> ExternalSeat:
        """The seat of an agent that reads messages alone."""
        fields |= {"observation": batch.zeros(0)}
        return ExternalSeat(batch.lanes, **self.seat_fields(truth, batch) | fields)

    def external_seat(self, truth: Truth, batch: Batch, **fields: Any) -> ExternalSeat:
        setup, size, scaled = self.setup, self.ends[-1], self.kind == "rl"
        for kind, rows, noises in (
            ("observation_noise", self.observation_size, setup.observation_noise),
            ("reward_noise", 1, setup.reward_noise),
            ("payoff_noise", 1, setup.reward_noise * ("payoff" in setup.observe)),
        ):
            fields[kind] = [
                noise.on_rows(rows, batch, f"{kind} {depth} {self.name}")
                for depth, noise in enumerate(noises)
            ]
        fields |= dict(zip(("signal_end", "action_end", "payoff_end"), self.ends, strict=False))
        middle, half = self._affine_of_others()
        fields |= {"others_middle": column(shared(middle)), "others_half": column(shared(half))}
        return ObservingSeat(
            batch.lanes,
            **self.seat_fields(truth, batch) | fields,
            reward_scale=setup.rewards_in(self.kind),
            bound=OBSERVATION_BOUND if scaled else math.inf,
            scale=batch.each((self.signal_scale or 0.0) * self.widening if scaled else 1.0),
            growing=scaled and self.signal_scale is None,
            latest=batch.zeros(setup.history * size),
            sums=batch.zeros(size),
        )
