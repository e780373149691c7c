"""Time and memory of each feature at a usual size and at ten times that, in CPU seconds.

    python -m benchmarks.scale.features [TEXT ...]

With any TEXT, only the rows whose names hold one of them are measured. Rounds are not specialised,
as that fixed cost would fall on one size and not on the other.
"""

import sys

from benchmarks.scale.engine import print_growth

HELPERS = """
import numpy as np
import regretgym as rg
from regretgym import adversaries, make, sets, wrappers
from regretgym.compiled import tiers
from regretgym.wrappers import Alternating, Bandit, Corrupt, DiscreteActions

tiers.WORTH_COMPILING = np.inf

def normal(*shape):
    return np.random.default_rng(0).normal(size=[int(each) for each in shape])

def regret(env, agent, seeds=8, **options):
    return rg.play(env, agent, seeds, 10, **options).regret

def linear(rounds, **options):
    return make("OnlineLinear-v0", max_cycles=rounds, **options)

def experts(count, rounds):
    return make("Experts-v0", experts=count, max_cycles=rounds)

def arms(count):
    return Bandit(DiscreteActions(experts(count, 2000)))

def matrix(size, rounds=100):
    return make("Matrix-v0", payoffs=normal(size, size), max_cycles=rounds)

def market(firms, rounds=100):
    return make("Cournot-v0", costs=np.full(int(firms), 10.0), max_cycles=rounds)

def pool(members):
    return rg.Pool([adversaries.Constant(x) for x in np.linspace(0, 50, int(members))])

def hinge(rows, features):
    data = normal(rows, features) + 0.3 / features**0.5
    loss, slope = lambda x, a: max(0.0, 1 - a @ x), lambda x, a: -a * (a @ x < 1)
    return rg.task(loss, sets.Unconstrained(features), slope, data=data, convex=True)

def seasons(rows):
    losses = [lambda x, y, a: x * (x + y - a), lambda x, y, a: y * (x + y - a)]
    slopes = [lambda x, y, a: 2 * x + y - a, lambda x, y, a: x + 2 * y - a]
    return rg.game(losses, sets.Box(0, 50), slopes, data=90 + normal(rows), convex=True)

def simplices(count):
    return sets.Product([sets.Simplex(3)] * int(count))
"""
CASES = {
    "ES, 100 rounds": "rg.train(market(2, 100 * n), 'ES', 320_000 * n)",
    "ES, 10 coordinates": "rg.train(linear(100, dim=10 * n), 'ES', 200_000)",
    "ES, a population of 64": "rg.train(market(2), 'ES', 320_000 * n, population=max(64 * n, 8))",
    "`exploit`, 100 rounds": "rg.exploit('OG', linear(100 * n), steps=1e6 * n, horizons=[100 * n])",
    "`exploit`, 10 actions each": (
        "rg.exploit('OG', matrix(max(10 * n, 2)), steps=1e5, horizons=[100])"
    ),
    "`exploitability`, 64 seeds": "rg.exploitability(make('Kelly-v0'), 'OptDA', seeds=int(64 * n))",
    "`exploitability`, 500 discrete rounds": (
        "rg.exploitability(DiscreteActions(market(2, 500 * n)), 'DA')"
    ),
    "`exploitability`, a pool of 100": "rg.exploitability(market(2), [pool(100 * n), 'OptDA'])",
    "Swap regret, 30 actions": "rg.play(experts(30 * n, 1000), 'DA', 8, 10).swap_regret",
    "`Corrupt`, 50 firms": "regret(Corrupt(market(50 * n, 1e4), 'Flip', 1e6), 'OptDA')",
    "Magnet with ES, 2 firms": "rg.self_play(market(max(2 * n, 2)), 'magnet', 'ES', 64_000)",
    "PSRO with ES, 3 replies": (
        "rg.self_play(matrix(20), 'psro', 'ES', 6000 * n, snapshots=int(3 * n) or 1)"
    ),
    "`DiscreteActions`, 20 points": "regret(DiscreteActions(market(2, 2000), 20 * n), 'DA')",
    "`DiscreteActions`, 10 firms": "regret(DiscreteActions(market(max(10 * n, 8), 200)), 'DA')",
    "`collusion`, 50 seeds": "rg.collusion('Bertrand-v0', seeds=50 * n, max_rounds=100_000)",
    "`QLearning`, 5 prices": (
        "regret(DiscreteActions(make('Bertrand-v0', max_cycles=1e4), max(5 * n, 2)), 'QLearning')"
    ),
    "`Exp3`, 100 arms": "regret(arms(100 * n), 'Exp3')",
    "`TsallisINF`, 100 arms": "regret(arms(100 * n), 'TsallisINF')",
    "`MagneticMD`, 100 actions": "regret(experts(100 * n, 2000), 'MagneticMD')",
    "`SwapRegret`, 10 actions": "regret(experts(max(10 * n, 2), 500), 'SwapRegret')",
    "`OnlineNewton`, 20 coordinates": "regret(linear(500, dim=20 * n), 'OnlineNewton', 2)",
    "`CoinBetting`, 100 coordinates": (
        "regret(linear(2000, domain=sets.Unconstrained(100 * n)), 'CoinBetting')"
    ),
    "`Ader`, 100 coordinates": "regret(linear(2000, dim=100 * n), 'Ader')",
    "`rg.task`, 2,000 rows": "regret(hinge(2000 * n, 10), 'OptDA')",
    "`rg.task`, 10 features": "regret(hinge(1000, 10 * n), 'OptDA')",
    "`rg.game`, 200 rows": "regret(seasons(200 * n), 'OptDA')",
    "`Product` of 30 simplices": "regret(linear(2000, domain=simplices(30 * n)), 'OptDA')",
    "`Polytope`, 200 rows in 20 coordinates": (
        "regret(linear(500, domain=sets.Polytope(normal(max(200 * n, 100), 20), 1)), 'OptDA')"
    ),
    "`Alternating`, 20 firms": "regret(Alternating(market(20 * n, 1e4)), 'OptDA')",
    "`record=`, 1,000 checkpoints": (
        "rg.play(market(2, 1000 * n), 'OptDA', 8, 'all', record=['rate']).recorded"
    ),
}

if __name__ == "__main__":
    texts = sys.argv[1:] or [""]
    wanted = {name: code for name, code in CASES.items() if any(text in name for text in texts)}
    print_growth(wanted, HELPERS, "process_time")
