"""One episode of a batch of runs, with its compiled seats and those played from Python."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regretgym.compiled import shared
from regretgym.compiled.snapshots import Snapshot
from regretgym.core.random import Batch, Random
from regretgym.engine.assembly import assemble, stage_problem
from regretgym.engine.desk import Desk
from regretgym.engine.drivers import Driver, Outsider
from regretgym.engine.frames import Frames
from regretgym.engine.ports import Outbox, Port, make_port, read_messages
from regretgym.engine.scores import Scores
from regretgym.engine.setup import Setup
from regretgym.engine.views import View
from regretgym.problems.seats import Agent

Mail = list[tuple[int, int, dict[str, Any]]]  # lane, receiver, message


class Session:
    """Args:
    team: an agent per seat, or None where the caller plays by writing to `ports[seat].request`.
    frames: where checkpoints go. Without them, the session can be restarted cheaply.
    mailed: whether the caller reads messages.
    follow: whether the caller's seats share one port's arrays, which serve whoever is active.
    """

    def __init__(
        self,
        setup: Setup,
        team: Sequence[Agent | Outsider | None],
        batch: Batch,
        frames: Frames | None = None,
        mailed: bool = False,
        follow: bool = False,
    ) -> None:
        self.setup, self.team, self.batch = setup, tuple(team), batch
        self._mailed, self._follow = mailed, follow
        reusable = frames is None and not setup.problem.randomize
        frames = frames or Frames.allocate(setup, batch.lanes, rounds=[])
        self.truth = stage_problem(setup, batch, frames)
        self.stage = self.truth.oracle.stage
        self.views = {i: View(setup, i, setup.view) for i, each in enumerate(team) if each is None}
        self._callers = len(self.views)
        self._outsiders = {i: each for i, each in enumerate(team) if isinstance(each, Outsider)}
        self.views |= {i: each.view(setup, i) for i, each in self._outsiders.items()}
        self._shapes = {i: (view.dim, setup.points) for i, view in self.views.items()}
        self.ports: dict[int, Port] = {}
        desk = self._open_ports() if self.views else {}
        self.round = assemble(setup, team, self.ports, batch, self.truth, frames)
        self.desk: Any = Desk(batch.lanes, round=self.round, **desk) if desk else None
        self._snapshot = Snapshot(self.desk or self.round) if reusable else None
        self._begin()

    def _open_ports(self) -> dict[str, Any]:
        batch, views = self.batch, list(self.views.values())
        followed = self._callers * self._follow
        # Where each port's arrays lie among those of all. Followed ports share the first place.
        places = [0] * followed + list(range(self._follow, self._follow + len(views) - followed))
        sizes = {place: view.observation_size for place, view in zip(places, views, strict=True)}
        ends = np.cumsum(list(sizes.values())).tolist()
        observations, rewards = batch.zeros(ends[-1]), batch.zeros(len(sizes))
        requests = {
            place: batch.zeros(view.action_size) for place, view in zip(places, views, strict=True)
        }
        width = 1 + max(view.signal_size + view.action_size for view in views)
        outbox = Outbox(
            batch.lanes, heads=np.zeros((64, 4), np.int64), bodies=np.zeros((64, width))
        )
        port_of = np.full(len(self.team), -1)
        for place, view in zip(places, views, strict=True):
            port_of[view.seat], outsider = len(self.ports), self._outsiders.get(view.seat)
            self.ports[view.seat] = make_port(
                view,
                self.stage,
                batch,
                outbox,
                mailed=outsider.mailed if outsider else self._mailed,
                request=requests[place],
                observation=observations[ends[place] - sizes[place] : ends[place]],
                reward=rewards[place],
            )
        return {
            "ports": list(self.ports.values()),
            "port_of": shared(port_of, np.int64),
            "followed": followed,
            "observations": observations,
            "rewards": rewards,
            "outbox": outbox,
        }

    def _begin(self) -> None:
        self.played = 0
        self._choose()
        if self.desk:
            self._observe()
        self._drivers: dict[int, Driver] = {
            i: each.driver(self.setup.seat(i, self.team), self.views[i], self.batch)
            for i, each in self._outsiders.items()
        }

    def restarted(self, setup: Setup, batch: Batch) -> "Session":
        """A session for another episode with the same team: this one, if it can be reused."""
        fits = setup is self.setup and batch.lanes == self.batch.lanes
        if not (fits and self._snapshot and self._snapshot.restore()):
            return Session(setup, self.team, batch, mailed=self._mailed, follow=self._follow)
        self.batch = batch
        for random in self._randoms:
            random.seed(batch.keys, batch.episode)
        self._begin()
        return self

    @functools.cached_property
    def _randoms(self) -> list[Random]:
        return [part for part in self.round.parts() if isinstance(part, Random)]

    @functools.cached_property
    def _choose(self) -> Callable[[], None]:
        return self.round.rota.bind("choose", 1, self.stage.who)

    @functools.cached_property
    def _observe(self) -> Callable[[], None]:
        return self.desk.bind("observe")

    @functools.cached_property
    def _step(self) -> Callable[[], int]:
        return self.desk.bind("step")

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from here. It binds its own calls, and restarts by building anew."""
        bound = ("_randoms", "_choose", "_observe", "_step")
        return {k: v for k, v in self.__dict__.items() if k not in bound} | {"_snapshot": None}

    def run(self, rounds: int) -> None:
        """Play rounds in which the caller has no seat."""
        self._require(rounds)
        if self.desk:
            for _ in range(rounds):
                self.step()
        else:
            self.round.run(rounds)
            self.played += rounds

    def step(self) -> Mail:
        """Play one round, and return the messages for the caller's seats."""
        if self.played >= self.setup.horizon:
            self._require(1)
        if self._drivers:
            self.ask_drivers()
        return self.conclude(self._step())

    def conclude(self, count: int) -> Mail:
        """Finish a step, given what `Desk.step` or `Desk.finish` returned."""
        if count < 0:
            self._refuse(-1 - count)
        self.played += 1
        if not count:
            return []
        mail = read_messages(self.desk.outbox, count, self._shapes, self.setup.problem.seats)
        if not self._drivers:
            return mail
        for lane, receiver, message in mail:
            if receiver in self._drivers:
                self._drivers[receiver].receive(lane, message)
        return [each for each in mail if each[1] not in self._drivers] if self._mailed else []

    def ask_drivers(self) -> None:
        """Fetch the actions of the active agents that stay in Python."""
        if self._callers and (seat := self.desk.fault()) >= 0 and seat not in self._drivers:
            self._refuse(seat)  # before any agent has moved on
        who = self.stage.who
        for seat in sorted(self._drivers.keys() & set(who.ravel().tolist())):
            lanes, port, view = (
                (who == seat).any(axis=0).nonzero()[0],
                self.ports[seat],
                self.views[seat],
            )
            observations = port.observation.T[lanes].astype(view.dtype)
            with np.errstate(all="ignore"):  # a run that diverges is reported as such
                actions = view.check_action(
                    self._drivers[seat].act(observations, lanes), lanes.shape
                )
            if not np.isfinite(actions).all():
                intact = np.isfinite(self.stage.recent.T[lanes]).all(axis=1, keepdims=True)
                actions = np.where(intact, actions, 0)
                if not np.isfinite(actions).all():
                    self._refuse(seat)
            port.request[:, lanes] = actions.T

    def _require(self, rounds: int) -> None:
        if not 0 <= rounds <= self.setup.horizon - self.played:
            raise RuntimeError(f"the episode ends after {self.setup.horizon} rounds: call reset()")

    def _refuse(self, seat: int) -> None:
        raise ValueError(
            f"the action of {self.setup.problem.seats[seat]} in round {self.played + 1} "
            "holds a NaN or an infinity"
        )

    def scores(self) -> Scores:
        """The true metrics so far, as one checkpoint."""
        return Scores(self.setup, self.truth.instances, Frames.of_now(self.stage, self.round.post))
