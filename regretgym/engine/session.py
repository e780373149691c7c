"""One episode of a batch of runs, with its compiled seats and those played from Python."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regretgym.compiled import Random
from regretgym.compiled.snapshots import Snapshot
from regretgym.compiled.tiers import Tiered
from regretgym.core.random import Batch
from regretgym.core.seats import Agent
from regretgym.engine.assembly import assemble, stage_problem
from regretgym.engine.checkpoints import Checkpoints
from regretgym.engine.external.agents import Caller
from regretgym.engine.external.outbox import Mail
from regretgym.engine.external.stepping import REFUSED, SteppedRound
from regretgym.engine.instances import draw_instances
from regretgym.engine.players import Players
from regretgym.engine.pools import members
from regretgym.engine.scores import Scores
from regretgym.engine.setup import Setup
from regretgym.feedback.noise import Noise


def _outlasts_instances(setup: Setup, team: Sequence[Any]) -> bool:
    """Whether no part of a session but its oracle can depend on the instances that are drawn."""
    if not setup.problem.randomize:
        return True
    agents = [each for agent in team for each in members(agent)]
    return (
        not (setup.problem.shared or setup.pickers)
        and all(isinstance(channel, Noise) for channel in setup.channels)
        and all(
            type(each) is Caller or (isinstance(each, Agent) and not (each.watches or each.timed))
            for each in agents
        )
    )


class Session:
    """Args:
    team: an agent per seat. A `Caller` plays through the arrays in `held`.
    checkpoints: where they go.
    reusable: whether to prepare for `rewind`, which also clears the checkpoints. It is the
        default without them.
    copies: under wrappers from elsewhere, those of the episode before.
    """

    between: Callable[["Session"], None] | None = None  # called after the seats have acted

    def __init__(
        self,
        setup: Setup,
        team: Sequence[Any],
        batch: Batch,
        checkpoints: Checkpoints | None = None,
        reusable: bool = False,
        copies: Any = None,
    ) -> None:
        self.setup, self.team, self.batch = setup, tuple(team), batch
        self.copies = setup.outside and setup.outside.copies(setup, batch, copies)
        own = copy.copy(self.copies.batch if self.copies else batch)
        own.arrays = {}
        reusable = (reusable or not checkpoints) and not self.copies
        reusable = reusable and _outlasts_instances(setup, team)
        self.checkpoints = kept = checkpoints or Checkpoints.allocate(setup, own.lanes, rounds=[])
        self.truth = stage_problem(setup, own, kept)
        self.stage = self.truth.oracle.stage
        self.players = Players(setup, team, own, self.truth, kept)
        self.roster, self.held = self.players.roster, self.players.roster.held
        self.round = assemble(self.players, kept, self.copies)
        self._stepped: Any = None
        if seats := self.roster.seats:
            first = sum(int(group[0]) < len(team) for group in self.roster.groups)
            self._stepped = SteppedRound(own.lanes, round=self.round, seats=seats, pickers=first)
        pickers = [] if setup.copied else [picker.agent for picker in setup.pickers]
        # A caller that picks sees the actions first: its step runs from mid-round to mid-round.
        self._ahead = any(isinstance(agent, Caller) for agent in pickers)
        self._snapshot = Snapshot(self._stepped or self.round) if reusable else None
        self._begin(own)

    def _begin(self, batch: Batch) -> None:
        self.played, self._acted = 0, False
        self._calls["choose"]()
        self.players.begin(batch)
        if self._stepped:
            self._calls["show seats"]()
        if self.copies:
            self.copies.join(self)
        if self._ahead:
            self._act()

    def restarted(self, setup: Setup, batch: Batch, team: Any = None) -> "Session":
        """A session for another episode, by default with the same team: this one, if it can."""
        team = self.team if team is None else team
        if setup is self.setup and team is self.team and self.rewind(batch):
            return self
        return Session(setup, team, batch, copies=self.copies)

    def rewind(self, batch: Batch) -> bool:
        """Start over with other runs, which is far cheaper than a new session, if it can."""
        if not (batch.lanes == self.batch.lanes and self._snapshot and self._snapshot.restore()):
            return False
        self.batch = batch
        if self.setup.problem.randomize:
            self._redraw(batch)
        for random in self._randoms:
            seats = random.lanes // batch.lanes
            random.seed(np.tile(batch.keys, seats) if seats > 1 else batch.keys, batch.episode)
        self._begin(batch)
        return True

    def _redraw(self, batch: Batch) -> None:
        """Swap the oracle for one of the instances that these runs draw."""
        problem, own = self.setup.problem, copy.copy(batch)
        own.arrays = self.players.batch.arrays
        instances = draw_instances(problem, own)
        self.round.oracle = oracle = problem.oracle(instances, self.stage, own)
        self.truth = dataclasses.replace(self.truth, instances=instances, oracle=oracle)
        self.players.truth = self.roster.truth = self.truth
        self._snapshot = Snapshot(self._stepped or self.round)

    @functools.cached_property
    def _randoms(self) -> list[Random]:
        return [part for part in self.round.parts() if isinstance(part, Random)]

    @functools.cached_property
    def _run(self) -> Tiered:
        return Tiered(self.round, "run")

    @functools.cached_property
    def _calls(self) -> dict[str, Callable[[], Any]]:
        stepped, calls = self._stepped, {"choose": self.round.bind("choose")}
        if stepped:
            calls["step"] = stepped.bind("step")
            calls["show seats"] = stepped.bind("show", 0, stepped.pickers)
        return calls

    def _call(self, name: str) -> Any:
        """A part of a step. They are bound when first used, as most sessions need none."""
        if name not in self._calls:
            self._calls[name] = (self._stepped or self.round).bind(name)
        return self._checked(self._calls[name]())

    @property
    def movers(self) -> Any:
        """[slot, lane]: who acts next, or -1."""
        return self.round.recorder.movers

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from here. It binds its own calls, and restarts by building anew."""
        bound = ("_randoms", "_run", "_calls")
        return {k: v for k, v in self.__dict__.items() if k not in bound} | {"_snapshot": None}

    def run(self, rounds: int) -> None:
        """Play rounds in which the caller has no seat."""
        self._require(rounds)
        with np.errstate(all="ignore"):  # a run that diverges is reported as such
            if self._stepped or self.between:
                for _ in range(rounds):
                    self._step()
            else:
                end = self.played + rounds
                while self.played < end:
                    self.played += self._run(end - self.played, self.setup.horizon - self.played)

    def run_one(self, look: Callable[[], None]) -> None:
        """Play one such round, and call `look` once the seats have acted."""
        self._require(1)
        with np.errstate(all="ignore"):
            self._act()
            look()
            self._step()

    def step(self) -> Mail:
        """Play one round, and return the messages for the caller's seats."""
        if self.played >= self.setup.horizon:
            self._require(1)
        if not (self.roster.sitting or self.between):
            if not self._ahead:
                return self._conclude(self._calls["step"]())
            if self.played + 1 < self.setup.horizon:
                return self._conclude(self._call("step_ahead"))
        with np.errstate(all="ignore"):
            return self._step()

    def _step(self) -> Mail:
        roster = self.roster
        if not (self.between or self._ahead or roster.pickers or self._acted):
            roster.ask(self.played + 1)
            return self._conclude(self._calls["step"]())
        if not self._acted:
            self._act()
        for picker in roster.pickers:
            picker.ask(self.played + 1)
        self._call("pick")
        if self.between:
            self.between(self)
        mail, self._acted = self._conclude(self._call("finish") or 0), False
        if self._ahead and self.played < self.setup.horizon:
            self._act()
        elif self._ahead:
            self._stepped.show(self._stepped.pickers, len(roster.seats))
        return mail

    def _act(self) -> None:
        self.roster.ask(self.played + 1)
        self._call("act")
        self._acted = True

    def _conclude(self, count: int) -> Mail:
        if count == REFUSED:
            self._checked(count)
        self.played += 1
        return self.roster.deliver(count) if count else []

    def _checked(self, status: Any) -> Any:
        if status == REFUSED:
            seat = self.roster.refusal(self._stepped.faulty_seat, self._stepped.faulty_lane)
            raise ValueError(
                f"the action of {seat} in round {self.played + 1} holds a NaN or an infinity"
            )
        return status

    def _require(self, rounds: int) -> None:
        if not 0 <= rounds <= self.setup.horizon - self.played:
            raise RuntimeError(f"the episode ends after {self.setup.horizon} rounds: call reset()")

    def scores(self) -> Scores:
        """The true metrics so far, as one checkpoint."""
        self.truth.oracle.summarize()
        return Scores(self.setup, self.truth.instances, Checkpoints.of_now(self.round.mail))
