"""`harden`: adversarial training, in which attack and retraining take turns."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretgym.core import checks
from regretgym.engine.external.attack import REWARDS
from regretgym.engine.pools import Pool
from regretgym.envs.parallel import env_of
from regretgym.experiments.attacks.exploitation import exploit_target
from regretgym.experiments.attacks.findings import SEARCHED, Exploitation
from regretgym.experiments.attacks.search import DRAWS, WORK, episode_cost, measured
from regretgym.experiments.attacks.target import Target
from regretgym.rl.entry import train
from regretgym.rl.search.evolution import Evolution
from regretgym.rl.search.network import spread
from regretgym.rl.search.population import Candidates, Table, common_draws, play_out
from regretgym.rl.search.training import GENERATIONS, POPULATION, is_search
from regretgym.runs.progress import progress_bar

_FACED = 5  # attackers in a generation
_DEVIATION, _DECAY = 0.1, 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Hardening:
    """The policy before the first turn and after each, and what a fresh attack on it found."""

    policies: tuple[Any, ...]
    attacks: tuple[Exploitation, ...]

    @property
    def worst_cases(self) -> list[float]:
        """For each policy, its worst regret; or the most that an attacker earned against it."""
        return [each.strongest[each.horizon] for each in self.attacks]

    @property
    def policy(self) -> Any:
        """The one with the mildest worst case."""
        return self.policies[np.nan_to_num(self.worst_cases, nan=np.inf).argmin()]

    def __repr__(self) -> str:
        first, cases = self.attacks[0], [f"{each:.4g}" for each in self.worst_cases]
        measure = "Worst regret of" if first.reward == "regret" else "Attacker's payoff against"
        return (
            f"{measure} {first.victim} on {first.env} in {first.horizon:,} rounds: {cases[0]} at "
            f"first, and after each turn {', '.join(cases[1:])}."
        )


def harden(
    policy: Any,
    env: Any,
    picks: str | None = None,
    *,
    turns: int = 10,
    reward: str = "regret",
    steps: int | None = None,
    attack_steps: int | None = None,
    seeds: int = 16,
    seed: int = 0,
    progress: bool | None = None,
    **target: Any,
) -> Hardening:
    """Attack a policy, train a copy against the attackers so far, and repeat.

    A searched policy minimises what the attackers seek, under the worst of them. Any other
    maximises its payoff: against a pool of them in a game, and else under the newest.

    Args:
        policy: from `rg.train`; or an algorithm, as there, which is first trained without attack.
        turns: of retraining. Each is followed by a fresh attack.
        steps: of each training, with the defaults of `rg.train`.
        attack_steps: of each attack's search.

    The other arguments are those of `rg.exploit`.
    """
    turns = checks.integer("turns", turns, 1, 1000)
    seed = checks.integer("seed", seed, 0, 2**31)
    steps = steps if steps is None else checks.integer("steps", steps)
    checks.integer("attack_steps", attack_steps or 0)
    checks.integer("seeds", seeds, 1, checks.MAX_SEEDS)
    checks.choice("reward", reward, REWARDS)
    aim = Target(env, "Random", picks, **target)
    seat = None if aim.setup.problem.shared else aim.name
    fresh = isinstance(policy, str | type)
    first: dict[str, Any] = {"seat": seat, "opponents": target.get("opponents"), "seed": seed}
    policy = train(env, policy, steps if fresh else 0, progress=progress, **first)
    policies, attacks = [policy], []
    for turn in range(seed, seed + turns + 1):
        options = seeds, attack_steps, turn, [aim.setup.horizon], progress
        attacks.append(exploit_target(aim.facing(policy), reward, SEARCHED, *options))
        if len(attacks) > turns:
            break
        attackers = [each.exploiter for each in attacks]
        if is_search(policy):
            known = dict.fromkeys(each.attacker for found in attacks for each in found.attacks)
            policy = _withstand(policy, aim, [*known], reward, steps, turn, progress)
        else:
            setup, team = aim.facing(policy).under(attackers[-1])
            others = [team[i].frozen() if team[i] is policy else team[i] for i in aim.others]
            rivals = Pool(attackers) if aim.picks == "actions" else others or None
            policy = train(
                env_of(setup),
                policy,
                steps,
                seat=seat,
                opponents=rivals,
                seed=turn,
                progress=progress,
            )
        policies.append(policy)
    return Hardening(tuple(policies), tuple(attacks))


def _withstand(
    policy: Any,
    aim: Target,
    attackers: list[Any],
    reward: str,
    steps: int | None,
    seed: int,
    progress: bool | None,
) -> Any:
    """A copy whose mean measure is least under the attacker that makes it most."""
    tables = []
    for attacker in attackers:
        faced = aim.facing(Candidates(policy, players := list[Any]()))
        tables.append(Table(*faced.under(attacker), players))

    def trial(table: Table, weights: Any, draws: int, episode: int) -> Any:
        session = table.start(common_draws(seed, draws, weights.shape[1], episode))
        for player, _ in table.players:
            spread(player.player.network.weights, weights)
        play_out(session)
        return measured(aim, reward, session).reshape(draws, -1)

    model, horizon = policy.model, aim.setup.horizon
    probes = [trial(table, model.weights[:, None], DRAWS, 0) for table in tables]
    draws = [DRAWS // 2 if np.ptp(each) else 1 for each in probes]
    runs = WORK / episode_cost(aim) if steps is None else steps / horizon
    generations = int(np.ceil(runs / (POPULATION * _FACED * np.mean(draws))))
    generations = min(max(generations, 10), 2 * GENERATIONS) if steps is None else generations
    evolution = Evolution(
        model.weights, _DEVIATION * model.deviations(), np.random.default_rng(seed)
    )
    cases = np.zeros((len(tables), POPULATION))
    # All but the linear path decays, or the policy learns to fool the known attackers alone.
    kept = np.full(len(model.weights), 1 - _DECAY)
    model.split(kept)[1][: model.inputs.shape[1]] = 1
    with progress_bar("retraining", generations, progress, "generations") as advance:
        for episode in range(generations):
            weights = evolution.ask(POPULATION)
            # The attackers that did best against the mean, and each of the others in turn.
            strongest = {*np.argsort(-cases[:, 0])[: _FACED - 1], episode % len(tables)}
            met = sorted(strongest if episode else range(len(tables)))
            for i in met:
                cases[i] = trial(tables[i], weights, draws[i], episode + 1).mean(axis=0)
            evolution.tell(-cases[met].max(axis=0))
            evolution.mean *= kept
            advance(1)
    return dataclasses.replace(policy, model=model.with_weights(evolution.mean), log=[])
