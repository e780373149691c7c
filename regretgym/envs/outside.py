"""Wrappers from elsewhere, which the engine cannot run: each run steps its own copy of the env.

The agents sit in a session as they always do. After they have acted, their actions go through
the wrappers. The session then scores the actions that reached the envs inside, and delivers the
messages that came back out, in place of its own router.
"""

import copy
import dataclasses
import functools
import gc
import inspect
import itertools
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretgym.compiled import IntVec, kernel
from regretgym.core.checks import IncompatibleError
from regretgym.core.random import Batch
from regretgym.core.seats import Agent
from regretgym.engine.pools import members
from regretgym.engine.session import Session
from regretgym.engine.setup import Setup
from regretgym.engine.views import View
from regretgym.feedback.mailboxes import Mailboxes
from regretgym.feedback.relay import Causality, Relay, numbers_in
from regretgym.feedback.schedules.base import ScheduleState


@dataclass(frozen=True, eq=False)
class OutsideWrappers:
    """The wrappers of `env`, or its subclass of `SuiteEnv`, as part of a setup."""

    env: Any

    @functools.cached_property
    def keeps_actions(self) -> bool:
        """Whether every seat has the action space that it has inside."""
        env = self.env
        return all(
            env.action_space(s) == env.unwrapped.action_space(s) for s in env.possible_agents
        )

    def around(self, setup: Setup, seed: Any = None) -> Any:
        """A copy that runs `setup`. Its generators are reseeded, or all runs would share them."""
        core = self.env.unwrapped
        copied = {id(core.setup): core.setup, id(core._session): None}
        _share_resources(self.env, copied)
        try:
            env = copy.deepcopy(self.env, copied)
        except TypeError as error:
            raise IncompatibleError(
                f"each run needs its own copy of {type(self.env).__name__}, but: {error}"
            ) from None
        env.unwrapped.use(dataclasses.replace(setup, outside=None))
        for each in copied.values() if seed is not None else ():
            if isinstance(each, np.random.Generator):
                fresh = type(each.bit_generator)([each.integers(2**62), seed])
                each.bit_generator.state = fresh.state
            elif isinstance(each, np.random.RandomState):
                each.seed(np.random.SeedSequence([each.randint(2**31), seed]).generate_state(4))
            elif isinstance(each, random.Random):
                each.seed(f"{each.random()} {seed}")
        return env

    def copies(self, setup: Setup, batch: Batch, before: "Copies | None") -> "Copies":
        """Copies at the start of this episode. Later episodes go on with the same wrappers."""
        if before and batch.episode and len(before.envs) == batch.lanes:
            return Copies(before.envs, [None] * batch.lanes)
        inner = dataclasses.replace(setup, copied=True)
        return Copies([self.around(inner, seed) for seed in batch.seeds], batch.seeds)


def _share_resources(env: Any, copied: dict[int, Any]) -> None:
    """Enter in a deep copy's memo the files, locks and the like that `env` holds at any depth."""
    waiting, seen = [env], set(copied)
    while waiting:
        part = waiting.pop()
        if id(part) in seen or inspect.isgenerator(part) or hasattr(type(part), "__deepcopy__"):
            continue
        seen.add(id(part))
        if _is_resource(part):
            copied[id(part)] = part
        else:
            waiting += gc.get_referents(part)


def _is_resource(part: Any) -> bool:
    try:
        part.__reduce_ex__(4)
    except Exception:  # each library has its own way to refuse
        return True
    return hasattr(part, "fileno")


class _Given(ScheduleState):
    who: IntVec

    @kernel
    def choose(self, round: int, who: IntVec) -> None:
        who[:] = self.who


class Copies:
    """One episode of the copies, which are reset with these seeds."""

    def __init__(self, envs: list[Any], seeds: Any) -> None:
        self.envs = envs
        starts = [env.reset(seed=seed) for env, seed in zip(envs, seeds, strict=True)]
        self._starts, self.infos = starts, [infos for _, infos in starts]
        self.inner: list[Session] = [env.unwrapped.session for env in envs]
        batches = [each.batch for each in self.inner]  # a wrapper may have chosen other seeds
        self.batch = Batch([each.seeds[0] for each in batches], batches[0].episode)
        self.schedule = _Given(len(envs), who=np.hstack([each.stage.who for each in self.inner]))

    def router(self, mail: Mailboxes) -> Relay:
        self.relay = Relay.of(mail)
        return self.relay

    def join(self, session: Session) -> None:
        """Take over a new session's steps."""
        setup, runs, self.session = session.setup, len(self.envs), session
        self.names, session.between = setup.problem.seats, self.step
        self.views = [View(setup, i, setup.view) for i in range(len(self.names))]
        # By run and seat: where the rows lie of one who sees the wrappers' own observations.
        self.rows: list[dict[int, tuple[Any, int]]] = [{} for _ in range(runs)]
        for rows in filter(lambda rows: rows.view.wrapped, session.held):
            count = len(rows.requests) // runs
            for k, (j, seat) in itertools.product(range(runs), enumerate(rows.seats)):
                self.rows[k][seat] = rows, k * count + j % count
        for each in filter(lambda each: each.view.wrapped, session.roster.sitting):
            for k in each.lanes:
                self.rows[k][each.seat.index] = each.rows, k
                # A policy keeps the scale that it was trained on. No signal has been shown yet.
                seat_inside: Any = self.inner[k].roster.seats[each.seat.index]
                seat_inside.scale[:] = each.external.scale[k]
        strict = [each for agent in session.team for each in members(agent) if each.needs_causal]
        self.punctual = {
            i: each
            for i, agent in enumerate(session.team)
            for each in members(agent)
            if isinstance(each, Agent) and each.needs_timing(setup.seat(i))
        }
        self.called = {seat for rows in session.held if rows.view.wrapped for seat in rows.seats}
        self.touched: set[tuple[int, int]] = set()  # the runs and seats with a changed action
        self.causality = [Causality(strict[0]) for _ in range(runs) if strict]
        for k, (inner, (observations, _)) in enumerate(zip(self.inner, self._starts, strict=True)):
            inner.between = functools.partial(self._hand_over, k)
            self._check_length(k)
            self._check_spaces(k)
            self._show(k, observations, {})

    def _check_length(self, k: int, ended: bool = False) -> None:
        env, inner = self.envs[k], self.inner[k]
        core = env.unwrapped
        if (
            core.session is not inner
            or inner.setup.horizon != self.session.setup.horizon
            or inner.batch.episode != self.batch.episode
            or (ended or not env.agents) != (not core.agents)
        ):
            raise ValueError("a wrapper changed the episode's length: set max_cycles on the env")

    def _check_spaces(self, k: int) -> None:
        for seat, view in enumerate(self.views):
            taken = self.envs[k].action_space(view.name)
            if seat not in self.rows[k] and taken != view.action_space():
                raise IncompatibleError(
                    f"a wrapper changed the action space of {view.name}, so only a policy that "
                    "was trained behind it can play there"
                )

    def step(self, session: Session) -> None:
        seats = range(len(self.names))
        self.actions = [[self._action(k, seat) for seat in seats] for k in range(len(self.envs))]
        for k, (env, inner) in enumerate(zip(self.envs, self.inner, strict=True)):
            actions = dict(zip(self.names, copy.deepcopy(self.actions[k]), strict=True))
            observations, rewards, terminations, truncations, infos = env.step(actions)
            if inner.played != session.played + 1:
                raise ValueError("a wrapper played another number of rounds than one in a step")
            self._check_length(k, any(terminations.values()) or any(truncations.values()))
            self.schedule.who[:, k], self.infos[k] = inner.stage.who[:, 0], infos
            self._show(k, observations, rewards)
            self.relay.send_from(session.stage, k, inner.stage.action[:, 0])
            self._pass_on(k, infos)
        self.relay.seal()

    def _action(self, k: int, seat: int) -> Any:
        """Wrappers may expect an action also from a seat that is not active."""
        view, slots = self.views[seat], np.flatnonzero(self.session.stage.who[:, k] == seat)
        if seat in self.rows[k] and self.rows[k][seat][0].view.forwarded:
            rows, row = self.rows[k][seat]
            action = rows.requests[row]
        else:
            own = _queries(self.session, slots[0], k) if len(slots) else view.affine[0]
            action = view.from_native(own)
        if np.isfinite(action).all():
            return action
        if seat in self.called and seat in self.session.movers[:, k]:
            raise ValueError(f"the action of {view.name} holds a NaN or an infinity")
        return np.zeros_like(action)  # the run has diverged

    def _hand_over(self, k: int, inner: Session) -> None:
        """Runs inside a copy, after its seats have acted, and makes both sessions play the same."""
        outer = self.session
        requests = inner.roster.requests()
        moving = set(inner.movers[:, 0].tolist())
        for slot, seat in enumerate(inner.stage.who[:, 0].tolist()):
            if seat < 0 or seat not in moving:
                continue
            view = self.views[seat]
            reached = view.from_native(requests[seat]) if view.discrete else requests[seat]
            untouched = np.array_equal(reached, self.actions[k][seat])
            if not untouched:
                outer.checkpoints.altered[k] = 1
                self.touched.add((k, seat))
            if untouched and seat not in self.rows[k]:  # the way into the view could round it
                _queries(inner, slot, 0)[:] = _queries(outer, slot, k)
            else:
                _queries(outer, slot, k)[:] = _queries(inner, slot, 0)
            if view.discrete and self._mix_unknown(k, seat):
                own = slice(*outer.stage.offsets[slot : slot + 2])
                for mix in (outer.round.recorder.mixes[own], outer.round.mail.outgoing[slot].mix):
                    mix[:, k] = _queries(outer, slot, k)[: len(mix)]
        for name, array in inner.players.batch.arrays.items():  # the pickers' choices, and mixes
            array[:, 0] = outer.players.batch.arrays[name][: len(array), k]

    def _mix_unknown(self, k: int, seat: int) -> bool:
        """Whether a policy's indices may mean other actions inside, so that only its draws tell."""
        held = self.rows[k].get(seat)
        return held is not None and (held[0].view.forwarded or (k, seat) in self.touched)

    def _show(self, k: int, observations: Any, rewards: Any) -> None:
        active = self.inner[k].stage.who[:, 0]
        for rows, row in self.rows[k].values():
            rows.rewards[row] = 0
        for seat, (rows, row) in self.rows[k].items():
            rows.rewards[row] += rewards.get(self.names[seat], 0)
            if seat in active or len(rows.requests) == len(rows.seats) * len(self.envs):
                rows.observations[row] = observations[self.names[seat]]

    def _pass_on(self, k: int, infos: Any) -> None:
        """Queue the messages that came out, and note whether they differ from the true ones."""
        roster = self.inner[k].roster
        true: list[list[Any]] = [[] for _ in self.names]
        for _, _, seat, message in roster.deliver(roster.outbox.count):
            true[seat].append(message)
        for seat, name in enumerate(self.names):
            if "feedback" not in infos[name] and seat not in self.rows[k]:
                raise ValueError(f"a wrapper removed info['feedback'], which {name} learns from")
            messages = infos[name].get("feedback", true[seat])
            if list(map(numbers_in, messages)) != list(map(numbers_in, true[seat])):
                self.session.checkpoints.altered[k] = 1
                rounds = [[each["round"] for each in found] for found in (messages, true[seat])]
                if seat in self.punctual and rounds[0] != rounds[1]:
                    raise IncompatibleError(
                        f"a wrapper lost or held back feedback, and {self.punctual[seat]!r} must "
                        "know the delays beforehand: use wrappers.Delay"
                    )
            for message in messages:
                if message["sender"] != name and not self.session.setup.problem.shared:
                    raise ValueError(f"a wrapper gave {name} another player's message")
                self.relay.add(k, seat, self.names.index(message["sender"]), message)
        if self.causality:
            self.causality[k].follow(self.session.stage, k, self.names, infos)


def _queries(session: Session, slot: int, lane: int) -> Any:
    return session.round.mail.outgoing[slot].action[:, lane]
