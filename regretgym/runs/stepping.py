"""Playing through wrappers that the engine does not know, one `step` at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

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


def _play_episode(
    env: Any, team: Sequence[Any], seed: int, advance: Callable[[int], object]
) -> None:
    observations, infos = env.reset(seed=seed)
    session = suite_env(env).session
    setup, batch, names = session.setup, session.batch, session.setup.problem.seats
    sent: dict[Any, Any] = {}  # by round and sender: what a message carries besides its dict
    views = [View(setup, i, setup.view) for i in range(len(team))]
    drivers = [
        _Detached(agent, setup.seat(i, tuple(team)), batch, session.truth, sent)
        if isinstance(agent, Agent)
        else agent.driver(setup.seat(i), View(setup, i, "native"), batch)
        for i, agent in enumerate(team)
    ]
    ledgers = np.zeros((len(team), 1, COUNT + 1, 1))
    while env.agents:
        actions, now = {}, session.stage.round
        for i, (name, driver) in enumerate(zip(names, drivers, strict=True)):
            if infos[name].get("active", True):
                sent[now, name] = {"known": ledgers[i].copy()}
                action = driver.act(np.asarray(observations[name])[None], _LANE)[0]
                actions[name] = (
                    action if isinstance(team[i], Policy) else views[i].from_native(action)
                )
                if not np.isfinite(session.stage.recent).all():
                    actions[name] = np.zeros_like(action)
            else:  # wrappers may expect an action from everyone
                actions[name] = np.zeros(views[i].action_size, views[i].dtype)
        observations, _, _, _, infos = env.step(actions)
        for i, (name, driver) in enumerate(zip(names, drivers, strict=True)):
            if "feedback" not in infos[name] and not isinstance(team[i], Policy):
                raise ValueError(f"a wrapper removed info['feedback'], which {name} learns from")
            for message in infos[name].get("feedback", ()):
                if isinstance(driver, _Detached) or team[i].mailed:
                    driver.receive(0, message)
                if "gradient" in message:
                    ledgers[i] += _ledger_entry(message["gradient"])
            if isinstance(driver, _Detached) and driver.watches:
                driver.player.watch()
        advance(session.stage.round - now)
    if session.played < setup.horizon or suite_env(env).session is not session:
        raise ValueError(
            "a wrapper changed the episode's length: set max_cycles on the env instead"
        )


def _ledger_entry(gradient: Any) -> Any:
    return np.array([[np.linalg.norm(gradient)], [np.abs(gradient).max()], [1.0]])
