"""Playing through wrappers that the engine does not know, one `step` at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regretgym.core.checks import IncompatibleError
from regretgym.core.message import COUNT, Message
from regretgym.core.random import Batch
from regretgym.engine.assembly import seat_agent
from regretgym.engine.drivers import Driver, Policy
from regretgym.engine.frames import Frames
from regretgym.engine.views import View
from regretgym.envs.parallel import suite_env
from regretgym.feedback.post import stamp
from regretgym.problems.problem import Problem
from regretgym.problems.seats import Agent, Seat, Truth

Key = tuple[int, str]  # a message's round and sender
_LANE = np.zeros(1, np.intp)


class _Detached(Driver):
    """A compiled agent outside the round. It is fed from the messages that come out of `step`."""

    def __init__(
        self, agent: Agent, seat: Seat, batch: Batch, truth: Truth, sent: dict[Any, Any]
    ) -> None:
        self.player, self.watches = seat_agent(agent, seat, batch, truth), agent.watches
        self.name, self.stage, self.sent = seat.name, truth.oracle.stage, sent
        self.action = batch.zeros(seat.dim * max(seat.points, 1))
        self.message = Message(
            1,
            gradient=batch.zeros(0 if seat.points else seat.dim),
            values=batch.zeros(seat.points),
            action=batch.zeros(len(self.action)),
            note=batch.zeros(agent.note_size(seat)),
            norms=batch.zeros(2),
            known=batch.zeros(COUNT + 1),
        )

    def act(self, observations: Any, lanes: Any) -> Any:
        self.player.act(self.action)
        if len(self.message.note):
            self.player.annotate(self.message.note)
            self.sent[self.stage.round, self.name]["note"] = self.message.note.copy()
        return self.action.T

    def receive(self, lane: int, message: dict[str, Any]) -> None:
        compiled = self.message
        compiled.round[0] = message["round"]
        compiled.sender[0] = int(message["sender"].removeprefix("player_"))
        compiled.loss[0] = message.get("loss", 0.0)
        for name in ("gradient", "values", "action"):
            if len(rows := getattr(compiled, name)):
                rows[:, 0] = np.ravel(message[name])
        extras = self.sent[message["round"], message["sender"]]
        if len(compiled.note):
            compiled.note[:] = extras["note"]
        if len(compiled.gradient):
            stamp(extras["known"], 0, compiled)
        self.player.receive(compiled)


def play_through(
    env: Any,
    team: Sequence[Any],
    seeds: Sequence[int],
    frames: Frames,
    advance: Callable[[int], object],
) -> list[Problem]:
    """Fill `frames` by stepping `env` itself, and return the instance of every run."""
    if frames.bases.shape[1]:
        raise ValueError("base states cannot be recorded through a wrapper from elsewhere")
    core, instances = suite_env(env), []
    for k, seed in enumerate(seeds):
        core.recording = frames.window(k, 1)
        with np.errstate(all="ignore"):  # a run that diverges is reported as such
            _play_episode(env, team, seed, advance)
        instances.append(core.problem)
    return instances if core.setup.problem.randomize else instances[:1]


class _Record:
    """What each seat has received, and what each sender had received when it played."""

    def __init__(self, seats: Sequence[str]) -> None:
        self.sent: dict[Key, dict[str, Any]] = {}
        self._ledgers = {seat: np.zeros((1, COUNT + 1, 1)) for seat in seats}
        self._order: dict[str, list[Key]] = {seat: [] for seat in seats}
        self._held: dict[str, set[Key]] = {seat: set() for seat in seats}
        self._shared: Counter[tuple[str, str]] = Counter()  # receipts of one that another holds

    def send(self, now: int, seat: str) -> None:
        self.sent[now, seat] = {
            "known": self._ledgers[seat].copy(),
            "count": len(self._order[seat]),
        }

    def receive(self, seat: str, message: dict[str, Any]) -> bool:
        """Note a message. Returns whether it is new, and comes after all that its sender knew."""
        key = _, sender = message["round"], message["sender"]
        held, checked, count = self._held[seat], self._shared[seat, sender], self.sent[key]["count"]
        causal = key not in held and held.issuperset(self._order[sender][checked:count])
        self._shared[seat, sender] = max(checked, count)
        self._order[seat].append(key)
        held.add(key)
        if (gradient := message.get("gradient")) is not None:
            self._ledgers[seat][0, :, 0] += np.linalg.norm(gradient), np.abs(gradient).max(), 1
        return causal


def _play_episode(
    env: Any, team: Sequence[Any], seed: int, advance: Callable[[int], object]
) -> None:
    observations, infos = env.reset(seed=seed)
    session = suite_env(env).session
    setup, batch, names = session.setup, session.batch, session.setup.problem.seats
    record = _Record(names)
    views = [View(setup, i, setup.view) for i in range(len(team))]
    drivers = [
        _Detached(agent, setup.seat(i, tuple(team)), batch, session.truth, record.sent)
        if isinstance(agent, Agent)
        else agent.driver(setup.seat(i), agent.view(setup, i), batch)
        for i, agent in enumerate(team)
    ]
    seated = list(zip(names, team, drivers, views, strict=True))
    while env.agents:
        actions, now = {}, session.stage.round
        for name, agent, driver, view in seated:
            actions[name] = np.zeros(view.action_size, view.dtype)  # wrappers may expect them all
            if infos[name].get("active", True):
                record.send(now, name)
                action = driver.act(np.asarray(observations[name])[None], _LANE)[0]
                if np.isfinite(session.stage.recent).all():  # else the run has diverged
                    actions[name] = (
                        action if isinstance(agent, Policy) else view.from_native(action)
                    )
        observations, _, _, _, infos = env.step(actions)
        for name, agent, driver, _ in seated:
            mailed = isinstance(agent, Agent) or agent.mailed
            if mailed and "feedback" not in infos[name]:
                raise ValueError(f"a wrapper removed info['feedback'], which {name} learns from")
            for message in infos[name].get("feedback", ()):
                if not record.receive(name, message) and getattr(agent, "needs_causal", False):
                    raise IncompatibleError(
                        f"a wrapper lost or reordered feedback, and {agent!r} needs causal "
                        "delivery: use wrappers.Delay, or play DDA"
                    )
                if mailed:
                    driver.receive(0, message)
            if isinstance(driver, _Detached) and driver.watches:
                driver.player.watch()
        advance(session.stage.round - now)
    if session.played < setup.horizon or suite_env(env).session is not session:
        raise ValueError("a wrapper changed the episode's length: set max_cycles on the env")
