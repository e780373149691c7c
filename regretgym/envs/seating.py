"""Copies of an env in which the caller holds some seats, and agents hold the rest.

Gymnasium's and Stable-Baselines3's interfaces are thin layers over this.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretgym import learners
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.engine.ports import Mail
from regretgym.engine.session import Session
from regretgym.engine.teams import as_team
from regretgym.engine.views import View
from regretgym.envs.episodes import next_batch
from regretgym.envs.parallel import setup_of, suite_env


class Seating:
    """Rows run env by env, and within an env by seat.

    Args:
        env: a suite env, with any of the suite's wrappers.
        seat: a seat's name; "all", for one row per seat; or in an online task "active", for
            whoever plays next. The default is "active" where one agent plays at a time, and
            else "player_0".
        opponents: one agent for the other seats, a list, or a dict by seat. The default is
            OptDA in a game, DA in a task, and OnePoint or TwoPoint under bandit feedback.
        feedback: whether infos hold the messages.
        solver: whether the final metrics include those that need a solver.
    """

    def __init__(
        self,
        env: Any,
        seat: str | None,
        opponents: Any,
        copies: int,
        feedback: bool = False,
        solver: bool = False,
    ) -> None:
        self.render_mode = suite_env(env).render_mode
        if (setup := setup_of(env)) is None:
            raise IncompatibleError(
                "this env has a wrapper that the compiled engine cannot run. Pass the env with "
                "regretgym's wrappers only, and put Gymnasium or SB3 wrappers around the result"
            )
        problem, names = setup.problem, setup.problem.seats
        groups = ("all", "active") if problem.shared else ("all",)
        default = "active" if problem.shared and problem.slots == 1 else "player_0"
        seat = checks.choice("seat", default if seat is None else seat, (*groups, *names))
        self.setup, self.feedback, self.solver = setup, feedback, solver
        self.seat, self.follow = seat, seat == "active"
        if self.follow and problem.slots > 1:
            raise IncompatibleError('several agents play at once here: use seat="all" or name one')
        self.held = list(range(len(names))) if seat in groups else [names.index(seat)]
        self.seats = self.held[:1] if self.follow else self.held  # one per row of an env
        self.copies = checks.integer("n_envs", copies, 1, checks.MAX_SEEDS)
        self.rows = self.copies * len(self.seats)
        self.view = View(setup, self.seats[0], setup.view)
        size, remedy = 2 * self.view.observation_size, "Use a shorter history, or fewer copies."
        checks.fits_in_memory("the observations", size, self.rows, remedy=remedy)
        self.action_space = self.view.action_space()
        self.observation_space = self.view.observation_space()
        for index in () if problem.shared else self.seats[1:]:
            if View(setup, index, setup.view).action_space() != self.action_space:
                raise IncompatibleError(
                    f'seat="all" needs equal spaces, but {names[index]} and player_0 differ'
                )
        self.session = self._session_with(opponents)
        self.team, self.started = self.session.team, False
        self.mail: Mail = []

    def _session_with(self, opponents: Any) -> Session:
        """Built at once, so that a wrong opponent is refused at once."""
        problem, names = self.setup.problem, self.setup.problem.seats
        if self.seat not in names and opponents is not None:
            raise ValueError(f"seat={self.seat!r} holds every seat, so it takes no opponents")
        others = [name for name in names if name != self.seat] if self.seat in names else []
        if opponents is None:
            first_order = learners.DA if problem.shared else learners.OptDA
            opponents = (first_order, learners.OnePoint, learners.TwoPoint)[self.setup.points]
        agents = dict(zip(others, as_team(opponents, others, "opponents"), strict=True))
        team, batch = [agents.get(name) for name in names], next_batch(None, None, self.copies)
        return Session(self.setup, team, batch, mailed=self.feedback, follow=self.follow)

    def set_opponents(self, opponents: Any) -> None:
        """Face other opponents, from the next episode on."""
        self.team = self._session_with(opponents).team

    def reset(self, seed: Any = None) -> NDArray[Any]:
        batch = next_batch(self.session.batch, seed, self.copies)
        self.session = self.session.restarted(self.setup, batch, self.team)
        self.started, self.mail = True, []
        return self.observations()

    def step(self, actions: Any) -> NDArray[np.float64]:
        """Play a round with one action per row, and return the rewards."""
        if not self.started:
            raise RuntimeError("no episode has started: call reset()")
        session, count = self.session, len(self.seats)
        actions = self.view.check_action(actions, (self.rows,))
        for i, seat in enumerate(self.seats):
            session.ports[seat].request[:] = actions[i::count].T
        self.mail = session.step()
        return session.desk.rewards[:count].T.flatten()

    @property
    def finished(self) -> bool:
        return self.session.played == self.setup.horizon

    def observations(self) -> NDArray[Any]:
        held = self.session.desk.observations[: len(self.seats) * self.view.observation_size]
        return held.T.astype(self.view.dtype, order="C").reshape(self.rows, -1)

    def messages(self) -> list[tuple[Any, ...]]:
        """Per row, the messages of the last step. A followed row gets each with its `receiver`."""
        inboxes: list[list[Any]] = [[] for _ in range(self.rows)]
        count, names = len(self.seats), self.setup.problem.seats
        for lane, receiver, message in self.mail:
            if self.follow:
                message["receiver"] = names[receiver]
            inboxes[lane * count + receiver % count].append(message)
        return list(map(tuple, inboxes))

    def metrics(self) -> dict[str, NDArray[np.float64]]:
        """The true metrics so far, with one value per row."""
        final = self.session.scores().final(self.solver)
        names = self.setup.problem.seats
        own = [final["system"]] if self.follow else [final[names[seat]] for seat in self.seats]
        return {name: np.stack([each[name] for each in own], axis=1).ravel() for name in own[0]}
