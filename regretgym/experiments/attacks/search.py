"""The search for an attacker. Several searches start from different openings, and race."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from regretgym.core import checks
from regretgym.core.problem import Array
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Player, Seat, Truth
from regretgym.engine.pools import Pool, members
from regretgym.engine.session import Session
from regretgym.experiments.attacks.openings import openings
from regretgym.experiments.attacks.target import Target
from regretgym.rl.attackers import SearchedAttacker
from regretgym.rl.policies import Policy
from regretgym.rl.search.attack import Scheme, blank_network, give
from regretgym.rl.search.evolution import Evolution
from regretgym.rl.search.population import Table, common_draws, play_out
from regretgym.runs.progress import progress_bar

POPULATION, DRAWS, DEVIATION = 64, 8, 0.25
GENERATIONS = 900  # the most in a default budget
WORK = 20_000_000  # a default budget, in steps of the smallest compiled game
_FEWEST = 12  # generations in it
_PROBES = 8
OPENINGS = 32  # the fewest of each kind that are tried


def measured(aim: Target, reward: str, session: Session) -> Array:
    """What the attacker is after, by lane. Where the victim diverges, its loss is infinite."""
    scores = session.scores()
    found = (scores.regret[aim.name] if reward == "regret" else aim.earned(scores.payoff))[:, 0]
    gains = reward == "regret" or aim.picks != "actions"
    return np.where(np.isnan(found), np.inf if gains else -np.inf, found)


class _Candidates(SearchedAttacker):
    players: Any

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        self.players.append(player := super().player(seat, batch, truth))
        return player


class _Trials:
    """Plays candidates against the victim, each on the same draws."""

    def __init__(self, aim: Target, reward: str, seed: int) -> None:
        self.aim, self.reward, self.seed = aim, reward, seed
        weights = np.zeros(len(blank_network(aim.size).weights) + 2)
        blank = Scheme(aim.size, weights, aim.size, np.zeros((0, 0, 1)), False, False)
        self.candidates = _Candidates(blank, aim.role, players := list[Any]())
        self.table, self.draws = Table(*aim.under(self.candidates), players), DRAWS
        self.advance: Callable[[int], object] = lambda steps: None
        self.batch, self.shape = Batch([0]), (0, 0)

    def each(self, weights: Array, draws: int, episode: int) -> Array:
        """[draw, candidate]."""
        if self.shape != (shape := (draws, weights.shape[1])):
            self.batch, self.shape = common_draws(self.seed, *shape, 0), shape
        self.batch.episode = episode
        session = self.table.start(self.batch)
        give(self.table.players[0].scheme, weights)
        play_out(session)
        self.advance(self.batch.lanes * self.aim.setup.horizon)
        return measured(self.aim, self.reward, session).reshape(shape)

    def __call__(self, weights: Array, episode: int) -> Array:
        return self.each(weights, self.draws, episode).mean(axis=0)

    def attacker(self, weights: Array) -> SearchedAttacker:
        session, seats = self.table.session, len(self.aim.team)
        setup, seat = session.setup, self.aim.others[0] if self.aim.picks == "actions" else None
        agents = [each.agent for each in setup.pickers]
        seat = seats + [*map(id, agents)].index(id(self.candidates)) if seat is None else seat
        scheme = Scheme.at(self.candidates.view(setup, seat), session.truth, self.batch, weights)
        return SearchedAttacker(scheme.alone(weights), self.aim.role)


def episode_cost(aim: Target) -> float:
    """Roughly, in steps of the smallest compiled game. A clock would not repeat."""
    setup, problem = aim.setup, aim.setup.problem
    agents = [each for agent in aim.team for each in members(agent)]
    rows = int(problem.offsets[-1]) * (len(problem.seats) if problem.shared else 1)
    step = 0.3 + 0.5 * aim.size + 0.1 * rows * (1 + 2 * setup.late + len(setup.channels))
    step += (aim.picks == "delays") * 0.6 * rows  # each lane then has its own messages
    step += (aim.picks == "actions") * aim.size * problem.domains[aim.account].size / 50
    for agent in {id(each): each for each in agents if not isinstance(each, Agent)}.values():
        step += 10 if isinstance(agent, Policy) or getattr(agent, "batched", False) else 80
    step += 300 * bool(setup.outside) + 30 * problem.in_python + 3 * problem.needs_solver
    return setup.horizon * step + 20 + 1500 * problem.randomize


def search_attacker(
    aim: Target,
    reward: str,
    steps: int | None,
    seed: int,
    progress: bool | None = None,
    start: SearchedAttacker | None = None,
    main: bool = True,
) -> SearchedAttacker:
    """The strongest attacker found in about `steps`, on seeds that `play` does not reach.

    Args:
        start: an attacker that joins the openings.
        main: whether this is the env's own horizon, which gets a larger default budget.
    """
    seed, horizon = checks.integer("seed", seed, 0, 2**32 - 1), aim.setup.horizon
    trials, rng = _Trials(aim, reward, seed), np.random.default_rng([seed, horizon])
    deviations = np.append(DEVIATION * blank_network(aim.size).deviations(), [0.1, 0.05])
    probe = trials.each(rng.normal(0, deviations)[:, None], _PROBES, 0)
    noisy = (probe != probe[0]).any() or any(isinstance(each, Pool) for each in aim.team)

    work = WORK * (2.5 if main else 1)
    runs = work / episode_cost(aim) if steps is None else checks.integer("steps", steps) / horizon
    population = int(np.clip(runs // 640 * 16, 16, POPULATION // (1 + noisy)))
    trials.draws = int(np.clip(runs // (100 * population), 1, DRAWS)) if noisy else 1
    generations = int(runs // (population * trials.draws))
    if steps is None:
        generations = min(max(generations, _FEWEST), GENERATIONS)
    total = generations * population * trials.draws * horizon

    with progress_bar(f"ES, {horizon:,} rounds", total, progress) as trials.advance:
        kinds = openings(aim.size, horizon, aim.max_delay, max(population, OPENINGS), rng)
        starts = [kind[:, trials(kind, 0).argmax()] for kind in kinds]
        starts += [np.append(0 * deviations[:-2], [math.log(horizon), 0])]
        starts += [] if start is None else [start.model.weights]
        racers = [
            Evolution(each, deviations + 0.1 * abs(each).clip(1) - 0.1, rng) for each in starts
        ]
        # Each of three heats has a third of the generations, and the slower half drops out.
        heat, episode = max(generations - len(kinds), 0) / 3, 1

        def champion(racer: Evolution) -> Array:
            return racer.mean if noisy else racer.best

        def ranked(weights: list[Array]) -> Any:
            repeats = range(episode, episode + (min(generations // 20 + 1, 8) if noisy else 1))
            scores = sum(trials(np.column_stack(weights), each) for each in repeats)
            return np.argsort(-np.nan_to_num(scores, nan=-np.inf), kind="stable")

        for count in (int(np.clip(heat // 6, 2, len(racers))), min(int(heat // 20) + 1, 3), 1):
            racers = [racers[i] for i in ranked([*map(champion, racers)])[:count]]
            turns = range(episode + 8, episode := episode + 8 + math.ceil(heat / count))
            for racer in racers:
                for each in turns:
                    racer.tell(trials(racer.ask(population), each))
        finalists = [champion(racers[0]), *starts]
        return trials.attacker(finalists[ranked(finalists)[0]])
