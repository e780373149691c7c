"""`policy_regret`: what a fixed action would have earned, had the others reacted to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretgym.adversaries.base import Adversary
from regretgym.adversaries.stackelberg import Committed
from regretgym.core import checks
from regretgym.core.problem import Array
from regretgym.core.random import Batch
from regretgym.core.seats import Player, Seat, Truth
from regretgym.engine.session import Session
from regretgym.engine.setup import Setup
from regretgym.envs.parallel import setup_of
from regretgym.experiments.attacks.target import account_of
from regretgym.runs.play import check_seeds, play
from regretgym.sets import Set

_LANES = 512
_CHUNK = 2**24  # multiplications between two chances to interrupt
_CLOUD = 32  # points per stage of the search
_SHRINK = 0.6  # of the cloud, per stage


@dataclass(frozen=True, eq=False)
class PolicyRegret:
    """Arrays have one entry per seed, and are NaN where a run or a replay diverged."""

    regret: Array  # best_payoff - payoff
    payoff: Array  # of the agent
    best_payoff: Array  # of the best fixed action tried
    best_action: Array  # (seeds, d)
    external_regret: Array  # against the others' actions as they were: `Result.regret`
    tried: int  # fixed actions per seed


class _Each(Adversary):
    """Its own fixed action in each lane."""

    points: Any

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        point = batch.zeros(seat.dim)
        point[:] = self.points.T
        return Committed(batch.lanes, point=point)


def policy_regret(
    env: Any,
    agents: Any,
    seeds: int | Sequence[int] = 1,
    *,
    seat: str | None = None,
    actions: Any = None,
    stages: int = 12,
) -> PolicyRegret:
    """The most that one fixed action would have earned beyond what the agent did.

    For each seed, the whole episode is played again once per action tried, from round 1, with
    that action in the seat (in a task, in every seat). The seed, and so the instance and all
    draws, stay the same, and the other agents and any loss picker react afresh. The result is
    the maximum over the actions tried. It is exact for that finite set, and a lower bound on
    the maximum over the whole action set, since a replay's payoff need not be concave.

    Args:
        env: from `rg.make`, with any wrappers.
        agents: as in `rg.play`.
        seeds: as in `rg.play`.
        seat: whose regret, in a game. The default is "player_0".
        actions: an (n, d) array of the actions to try. By default they are searched for, seed
            by seed: the best action in hindsight, the last action, the centre, the extreme
            points along up to 64 axes and 64 scattered points, then `stages` shrinking clouds
            of 32 points around the best so far. Where `Result.regret` compares within
            `comparator_radius`, so does this.
        stages: of that search.
    """
    setup, stages = setup_of(env), checks.integer("stages", stages, 0, 100)
    account = account_of(setup.problem, seat)
    name, domain = setup.problem.accounts[account], setup.problem.domains[account]
    if actions is not None:
        actions, stages = _checked(actions, domain), 0
    else:
        shape = len(check_seeds(seeds)), 200, domain.size
        checks.fits_in_memory("the actions to try", *shape, remedy="Use fewer seeds.")
    played = play(env, agents, seeds, checkpoints=1)
    seeds, team = played.seeds.tolist(), list(played.agents.values())
    if actions is None:
        known = [by[name] for by in (played.scores.comparator, played.actions) if name in by]
        if setup.problem.restricted(account):
            domain = setup.problem.comparators(account)
        points = _spread(domain, np.nan_to_num(np.concatenate(known, axis=1)))
    else:
        points = np.broadcast_to(actions, (len(seeds), *actions.shape))
    runs, tried, dice = np.arange(len(seeds)), points.shape[1], np.random.default_rng(1)
    payoffs = _replay(setup, team, account, seeds, points)
    for stage in range(stages):
        best = points[runs, payoffs.argmax(axis=1), None]
        offsets = dice.normal(size=(_CLOUD, domain.size)) * _width(domain) / 4 * _SHRINK**stage
        cloud = domain.project(best + offsets / domain.size**0.25)
        points = np.concatenate([best, cloud], axis=1)
        payoffs = np.c_[payoffs.max(axis=1), _replay(setup, team, account, seeds, cloud)]
    payoff, most = played.payoff[name][:, -1], payoffs.max(axis=1)
    external = played.regret[name][:, -1] if played.regret else np.full(len(seeds), np.nan)
    best = points[runs, payoffs.argmax(axis=1)]
    return PolicyRegret(most - payoff, payoff, most, best, external, tried + stages * _CLOUD)


def _checked(actions: Any, domain: Set) -> Array:
    points = checks.array("actions", actions, (1, 2))
    if points.ndim == 1:
        points = points.reshape((-1, 1) if domain.size == 1 else (1, -1))
    projected = domain.project(points)
    for i, point in enumerate(points):
        if not domain.contains(point):
            raise ValueError(f"actions[{i}] lies outside {domain}")
    return projected


def _width(domain: Set) -> Any:
    low, high = domain.extent
    return np.where(high - low < np.inf, high - low, 2 * domain.reach(domain.middle))


def _spread(domain: Set, known: Array) -> Array:
    """Each seed's first points: those that it knows of, and others all over the set."""
    size, middle = domain.size, domain.middle
    scatter = np.random.default_rng(0).uniform(-0.5, 0.5, (64, size)) * _width(domain)
    common = [middle[None], middle + scatter]
    if domain.bounded:
        axes = np.eye(min(size, 64), size)
        common.append(domain.best_linear(np.concatenate([axes, -axes])))
    shared = np.tile(np.concatenate(common), (len(known), 1, 1))
    return domain.project(np.concatenate([known, shared], axis=1))


def _replay(setup: Setup, team: list[Any], account: int, seeds: list[int], points: Array) -> Array:
    """The payoff of each of (seeds, n, d) fixed actions, one per lane."""
    problem, payoffs, count = setup.problem, [], points.shape[1]
    for first in range(0, len(seeds) * count, _LANES):
        runs, which = np.divmod(np.arange(first, min(first + _LANES, len(seeds) * count)), count)
        fixed = _Each(points[runs, which])
        seated = [fixed if problem.shared or i == account else each for i, each in enumerate(team)]
        session = Session(setup, seated, Batch([seeds[run] for run in runs]))
        chunk = max(1, _CHUNK // (len(runs) * (int(problem.offsets[-1]) + 16) ** 2))
        while left := setup.horizon - session.played:
            session.run(min(chunk, left))
        payoffs.append(session.scores().payoff[problem.accounts[account]][:, 0])
    return np.concatenate(payoffs).reshape(len(seeds), count)
