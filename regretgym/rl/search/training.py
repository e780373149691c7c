"""The search for a seat's policy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.problem import Array
from regretgym.core.random import Batch
from regretgym.engine.external.agents import Caller
from regretgym.engine.pools import Pool
from regretgym.engine.session import Session
from regretgym.envs.parallel import env_of, setup_of
from regretgym.envs.seating import Seating
from regretgym.rl.curves import write_log
from regretgym.rl.search.evolution import Evolution
from regretgym.rl.search.network import Network, answer, spread
from regretgym.rl.search.policy import NAME, CompiledPolicy, SearchedPolicy
from regretgym.rl.search.population import Candidates, Table, common_draws, payoffs, play_out
from regretgym.rl.storage import Card

SETTINGS = ("population", "draws", "deviation")
POPULATION, DRAWS, DEVIATION = 64, 8, 0.07
GENERATIONS = 100
_WORK = 10**8  # the most coordinates times steps in a default budget
_WORK_OUTSIDE = 200_000  # steps, under wrappers from elsewhere


def is_search(algorithm: Any) -> bool:
    if isinstance(algorithm, str):
        return algorithm.upper() == NAME
    return isinstance(algorithm, SearchedPolicy | CompiledPolicy)


def check_settings(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if checks.choice("setting of ES:", name, SETTINGS) == "deviation":
            checks.positive(name, value)
        else:
            checks.integer(name, value, 4 if name == "population" else 1, checks.MAX_SEEDS)


def _opponents(seating: Seating) -> list[Any] | None:
    return [each for each in seating.team if not isinstance(each, Caller)] or None


class Search:
    """A policy with its env and its log. `policy` follows the search as it goes on.

    A candidate's fitness is its seat's payoff in the units of a reward. In a task under "all" or
    "active" it fills every seat, and earns for all. In a game under "all" it takes one seat per
    draw, against the present policy in the others. The arguments are those of `train`.

    Attributes:
        budget: `steps`, or else the default for this env.
        steps: those played so far.
        strength: α. Each action a costs α‖a - ρ‖²/2 of fitness, in the units of the view.
        magnet: ρ, as one action or as a row for each of the game's seats.
        mean_action: a row for each seat: what the policy played there last, on average.
        extra: returns more numbers for each record of the log.
    """

    def __init__(
        self,
        env: Any,
        algorithm: Any = NAME,
        steps: int | None = None,
        *,
        seat: str | None = None,
        opponents: Any = None,
        n_envs: int | None = None,
        seed: int = 0,
        log_dir: Any = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        check_settings(settings := settings or {})
        if type(ready := getattr(env, "seating", None)) is Seating:
            if not (seat is None and opponents is None):
                raise ValueError("a ready env has its own seat and opponents: leave them out")
            env, seat, opponents = env_of(ready.setup), ready.seat, _opponents(ready)
        elif hasattr(env, "num_envs"):
            raise ValueError("ES makes its own copies: pass the env that is inside this VecEnv")
        setup, start = setup_of(env), None if isinstance(algorithm, str) else algorithm
        view = setup.view if setup.view_fixed else "rl"
        setup = start.card.applied(setup) if start else setup.seen_as(view=view)
        problem, self.seed = setup.problem, checks.integer("seed", seed, 0, 2**32 - 1)
        if problem.shared and (seat is None or (seat == "active" and problem.slots == 1)):
            seat = "all"  # each agent has its own memory
        self._seating = seating = Seating(env_of(setup), seat, opponents, 1)
        self.setup, self.seats, self._rivals = setup, np.array(seating.seats), seat == "all"
        self._rivals &= not problem.shared
        network, card = Network.for_view(seating.view), Card.of(setup, seating.seats)
        if start:
            if not np.array_equal(start.model.inputs, network.inputs):
                raise IncompatibleError(f"this {start!r} was trained on other spaces than these")
            network.weights[:] = start.model.weights
        self.policy = SearchedPolicy(network, card=card, wrapped=bool(setup.outside))
        deviations = settings.get("deviation", DEVIATION) * network.deviations()
        self.evolution = Evolution(network.weights, deviations, np.random.default_rng(self.seed))
        self.steps = self.generations = 0
        self.strength, self.magnet = 0.0, np.zeros(len(network.inputs))
        self.mean_action = np.zeros((len(problem.seats), len(network.inputs)))
        self.extra: Callable[[], dict[str, float]] = dict
        self._log_dir = log_dir
        if log_dir is not None:
            write_log([], log_dir)
        self._table: Any = None
        self._outside: Any = None
        self._plan(steps, n_envs, settings)

    def _plan(self, steps: int | None, n_envs: int | None, settings: dict[str, Any]) -> None:
        """A small budget goes on generations first, then on candidates, and last on draws."""
        setup = self.setup
        most = _WORK_OUTSIDE if setup.outside else _WORK // int(setup.problem.offsets[-1])
        self._most = most if steps is None else checks.integer("steps", steps)
        lanes = self._most // (setup.horizon * GENERATIONS // 3)
        self.population = settings.get("population", min(max(lanes // 8 * 8, 16), POPULATION))
        least = min(len(self.seats), DRAWS) if self._rivals else 1
        self._draws = settings.get("draws", min(max(lanes // self.population, least), DRAWS))
        self._least_draws = settings.get("draws", min(least, self._draws))
        if n_envs is not None:
            n_envs = checks.integer("n_envs", n_envs, 4, checks.MAX_SEEDS)
            self.population = settings.get("population", min(n_envs, POPULATION))
            self._draws = self._least_draws = settings.get("draws", n_envs // self.population) or 1
        self._default = steps is None
        runs = self.population * self._draws
        checks.integer("ES's population times its draws", runs, 1, checks.MAX_SEEDS)
        weights, remedy = len(self.evolution.mean), "Use a smaller population, or fewer draws."
        checks.fits_in_memory("the weights", weights, runs, remedy=remedy)
        checks.fits_in_memory("the candidates", 4, weights, self.population, remedy=remedy)

    def set_opponents(self, opponents: Any) -> None:
        """Face other opponents, from the next generation on."""
        self._seating.set_opponents(opponents)
        self._table = None

    @property
    def budget(self) -> int:
        if not self._default:
            return self._most
        self._sit()
        return min(self._most, GENERATIONS * self.population * self.draws * self.setup.horizon)

    def _sit(self) -> None:
        """Seat the candidates, and see whether chance plays any part."""
        if self._table is not None:
            return
        candidates = Candidates(self.policy, players := list[Any]())
        team = [candidates if isinstance(each, Caller) else each for each in self._seating.team]
        self._table, self._outside = Table(self.setup, team, players), None
        self.noisy = bool(self.setup.outside) or any(isinstance(each, Pool) for each in team)
        if not self.noisy:
            weights = np.random.default_rng(0).normal(0, DEVIATION, (len(self.evolution.mean), 1))
            earned = self._play(weights, common_draws(self.seed, DRAWS, 1, 0), self.seats[:1])[0]
            self.noisy = not (earned == earned[:, :1]).all()
        self.draws = self._draws if self.noisy else self._least_draws

    def learn(self, steps: int, advance: Callable[[int], object] = lambda steps: None) -> None:
        """Go on until it has had `steps` in all. Opponents play with their present weights."""
        if self.steps >= steps:
            return
        self._sit()
        self._table.session = self._outside = None
        batch = common_draws(self.seed, self.draws, self.population, self.generations)
        while self.steps < steps:
            self._generation(batch := batch.following())
            advance(played := batch.lanes * self.setup.horizon)
            self.steps += played
            if self.steps >= steps or math.log2(self.generations).is_integer():
                self._record()

    def _generation(self, batch: Batch) -> None:
        turns = self.generations * self.draws + np.arange(self.draws).repeat(self.population)
        tried = self.seats[turns % len(self.seats)]  # counts only among rivals
        weights = self.evolution.ask(self.population)
        earned, position, squares, count = self._play(weights, batch, tried)
        magnet = np.broadcast_to(self.magnet, self.mean_action.shape)[self.seats, :, None]
        if self.strength:
            away = squares + (magnet * (count[:, None] * magnet - 2 * position)).sum(axis=1)
            earned = earned - self.strength * away / 2
        own = np.where(self.seats[:, None] == tried, earned, 0) if self._rivals else earned
        fitness = own.sum(axis=0).reshape(self.draws, -1).mean(axis=0)
        if not np.isfinite(fitness).any():
            raise ValueError(
                "every candidate's run diverged. If an opponent does, lower its rate or bound the "
                "action sets"
            )
        self.evolution.tell(np.where(np.isfinite(fitness), fitness, np.nan))
        # Where nothing is left to chance and nobody else moves, the best candidate is truly best.
        sure = not (self.noisy or self._rivals)
        self.policy.model.weights[:] = self.evolution.best if sure else self.evolution.mean
        self._shown = slice(int(np.nanargmax(fitness)) if sure else 0, None, self.population)
        acted = np.maximum(count[:, self._shown].sum(axis=1, keepdims=True), 1)
        self.mean_action[self.seats] = position[..., self._shown].sum(axis=2) / acted
        self.generations += 1

    def _play(self, weights: Array, batch: Batch, tried: Any) -> tuple[Array, ...]:
        """By held seat and lane: the rewards, and the sums of a, of ‖a‖² and of 1."""
        lanes, held = batch.lanes, len(self.seats)

        def give(target: Array, seats: Any) -> None:
            """`target` is [weight, (seat, draw, candidate)]."""
            spread(target, weights)
            if self._rivals:
                target[:, seats != np.resize(tried, len(seats))] = weights[:, :1]

        if self.setup.outside:
            return self._step_outside(give, batch)
        table = self._table
        self._session: Session = table.start(batch)
        for player, seats in table.players:
            give(player.player.network.weights, seats)
        play_out(self._session)
        order = np.argsort(np.concatenate([seats[::lanes] for _, seats in table.players]))
        position, squares, count = (
            np.hstack([getattr(player, name) for player, _ in table.players]).reshape(
                -1, held, lanes
            )[:, order]
            for name in ("position", "squares", "count")
        )
        earned = payoffs(self._session)[self.seats] * self._seating.reward_scale
        return earned, position.swapaxes(0, 1), squares[0], count[0]

    def _step_outside(self, give: Any, batch: Batch) -> tuple[Array, ...]:
        """The same, with the observations and rewards that wrappers from elsewhere give."""
        lanes, held, own = batch.lanes, len(self.seats), self._seating
        if self._outside is None:
            self._outside = Seating(env_of(self.setup), own.seat, _opponents(own), lanes)
        seating, network = self._outside, (model := self.policy.model).state(held * lanes)
        give(network.weights, self.seats.repeat(lanes))
        seating.reset([seed + 2**64 * batch.episode for seed in batch.seeds])
        self._session = seating.session
        earned, squares, count = np.zeros((3, held, lanes))
        position = np.zeros((held, lanes, len(network.inputs)))
        while not seating.finished:
            active = (seating.session.movers == self.seats[:, None, None]).any(axis=1)
            seen, before = seating.observations().reshape(lanes, held, -1), network.memory.copy()
            actions = answer(network, np.vstack(seen.swapaxes(0, 1))).reshape(position.shape)
            network.memory[:] = np.where(active.ravel(), network.memory, before)
            earned += (
                seating.step(model.actions(np.vstack([*actions.swapaxes(0, 1)])))
                .reshape(-1, held)
                .T
            )
            position += actions * active[..., None]
            squares += (actions**2).sum(axis=2) * active
            count += active
        return earned, position.swapaxes(1, 2), squares, count

    def _record(self) -> None:
        final, names = self._session.scores().final(solver=False), self.setup.problem.seats
        own = [final[names[seat]] for seat in self.seats]
        record = {key: float(np.mean([each[key][self._shown] for each in own])) for key in own[0]}
        log = self.policy.log
        log.append({"steps": self.steps} | record | self.extra())
        if self._log_dir is not None:
            write_log(log, self._log_dir, len(log) - 1)

    def close(self) -> None:
        """Free the batch."""
        self._table = self._outside = None
