"""Seats that share a player, although their sets or starts differ."""

import numpy as np
import pytest

import regretgym as rg
from regretgym import delays, learners, rates, sets, wrappers
from regretgym.core.random import Batch
from regretgym.engine import groups
from regretgym.engine.session import Session

KINDS = [
    kind
    for kind in vars(learners).values()
    if isinstance(kind, type) and getattr(kind, "together_if_unlike", False)
]
AGENTS = [kind() for kind in KINDS] + [
    learners.OptDA(rates.Adaptive(tau=2)),
    learners.OG(rates.Power(0.1, 0.7)),
    learners.AdaOptDAPlus(q=0.2),
    learners.DDA(radius=2),
]
SHORT = {"max_cycles": 25}


def auction():
    return rg.make("Kelly-v0", bidders=9, resources=3, instance=1, **SHORT)


def market(firms=9, **options):
    own = {"costs": np.linspace(1, 2, firms), "capacity": np.geomspace(0.05, 3, firms)}
    return rg.make("Cournot-v0", intercept=10, **own | SHORT | options)


def mixers():
    """Equal simplices, and a start for each."""
    starts = list(2 * np.random.default_rng(0).dirichlet([3] * 3, 8))
    losses = [lambda *x, i=i: x[i] @ np.roll(x[i - 1], 1) for i in range(8)]
    slopes = [lambda *x, i=i: np.roll(x[i - 1], 1) for i in range(8)]
    return rg.game(losses, sets.Simplex(3, 2), slopes, start=starts, convex=True, **SHORT)


def players(env, team):
    team = team if isinstance(team, list) else [team] * len(env.possible_agents)
    return len(Session(env.unwrapped.setup, team, Batch([0, 1])).players.groups)


def assert_as_apart(env, team, monkeypatch):
    def run():
        result = rg.play(env, team, 2, 5, record=["rate"])
        return result.actions, result.linear_regret, result.recorded

    together, joined = run(), players(env, team)
    monkeypatch.setattr(groups, "_FEW", np.inf)
    assert joined < players(env, team)
    np.testing.assert_equal(together, run())


@pytest.mark.parametrize("agent", AGENTS, ids=repr)
@pytest.mark.parametrize("make", [auction, market, mixers])
def test_unlike_seats_play_as_they_do_apart(make, agent, monkeypatch):
    env = wrappers.GradientNoise(make(), 0.5)
    if agent.geometry == "entropic" and make is not mixers:
        with pytest.raises(rg.IncompatibleError, match="needs a simplex"):
            rg.play(env, agent)
    else:
        assert_as_apart(env, agent, monkeypatch)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.Delay(env, 3),
        lambda env: wrappers.Delay(env, delays.Uniform(0, 4)),
        lambda env: wrappers.Corrupt(env, "Flip", 50),
        wrappers.Alternating,
    ],
)
def test_so_they_do_among_other_agents_and_under_wrappers(wrap, monkeypatch):
    capacity = [np.inf if i in (4, 6) else 0.1 * (1 + i // 4) + i / 99 for i in range(24)]
    team = [learners.OptDA(), learners.OG(), learners.OptDA(), learners.OG(start=0.05)] * 6
    assert_as_apart(wrap(market(24, capacity=capacity)), team, monkeypatch)


def test_unlike_firms_against_numpy():
    firms = 500
    costs, capacity = np.linspace(1, 2, firms), np.geomspace(1e-3, 0.1, firms)
    env = market(firms, capacity=capacity)
    x, gradients = capacity / 2, 0
    squares = (x.sum() + x + costs - 10) ** 2  # tau
    for _ in range(SHORT["max_cycles"] - 1):
        g = x.sum() + x + costs - 10
        gradients, squares = gradients + g, squares + g**2
        rate = capacity / 2 / np.sqrt(2) / np.sqrt(squares)
        x = np.clip(capacity / 2 - rate * gradients, 0, capacity)
    played = rg.play(env, "DA", checkpoints=1).actions
    assert players(env, learners.DA()) == 1
    np.testing.assert_allclose(np.ravel(list(played.values())), x, rtol=1e-9, atol=1e-15)


def test_a_start_outside_one_set_names_that_seat():
    with pytest.raises(rg.IncompatibleError, match="as player_8: start="):
        rg.play(market(capacity=np.linspace(2, 1, 9)), learners.OG(start=1.05))
