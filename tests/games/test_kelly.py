"""The auction's regret, which keeps no history, against sums over the whole history."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regretgym as rg
from regretgym import learners, wrappers


def bisect(rises, high):
    low = 0 * high
    for _ in range(70):
        middle = (low + high) / 2
        up = rises(middle)
        low, high = np.where(up, middle, low), np.where(up, high, middle)
    return low


def true_regret(values, barriers, budget, own, others):
    """By bisection on the price of money, and on each bid at that price, in long doubles."""
    rivals = (barriers + others).astype(np.longdouble)

    def bids(price):
        top = np.minimum(values, 2 * budget).astype(np.longdouble)
        return bisect(lambda u: values * (rivals / (rivals + u) ** 2).mean(axis=0) > price, top)

    best = bids(1)
    if best.sum() > budget:
        best = bids(np.exp(bisect(lambda p: bids(np.exp(p)).sum() > budget, np.longdouble(60))))
    return float(
        sum((values * u / (rivals + u) - u).sum() * sign for u, sign in ((best, 1), (own, -1)))
    )


def rivals_of(bids, seat):
    return np.delete(bids, seat, axis=0).sum(axis=0)


@given(st.integers(0, 2**32))
def test_regret_is_exact_for_any_bids(seed):
    rng = np.random.default_rng(seed)
    bidders, resources, rounds = rng.integers(1, 4), rng.integers(1, 4), rng.integers(1, 20)
    gains, budgets = 10 ** rng.uniform(-2, 4, (2, bidders))
    quantities, barriers = (
        10 ** rng.uniform(-1, 1, resources),
        10 ** rng.uniform(-5.9, 2, resources),
    )
    options = {"gains": gains, "quantities": quantities, "barriers": barriers, "budgets": budgets}
    env = rg.make("Kelly-v0", **options, view="native")
    shape = (bidders, rounds, resources)
    bids = budgets[:, None, None] / resources * rng.random(shape) ** rng.choice([1, 10])
    bids *= rng.random(shape) < 0.8
    env.reset(seed=0)
    for t in range(rounds):
        env.step(dict(zip(env.agents, bids[:, t], strict=True)))
    expected = true_regret(gains[0] * quantities, barriers, budgets[0], bids[0], rivals_of(bids, 0))
    size = rounds * (gains[0] * quantities.sum() + budgets[0])
    # The rivals' bids are the total less the own, which rounds at the size of the own.
    assert env.metrics()["player_0"]["regret"] == pytest.approx(expected, abs=1e-11 * size)


def test_regret_is_exact_to_rounding_among_200_bidders():
    env = rg.make("Kelly-v0", bidders=200, resources=2, instance=0, max_cycles=601)
    game = env.problem
    result = rg.play(wrappers.GradientNoise(env, 0.3), learners.OptDA(), checkpoints="all")
    bids = np.concatenate(list(result.actions.values()))
    for seat in (game.gains.argmax(), game.gains.argmin()):
        for t in (7, 601):
            own, others = bids[seat, :t], rivals_of(bids, seat)[:t]
            values = game.gains[seat] * game.quantities
            expected = true_regret(values, game.barriers, game.budgets[seat], own, others)
            assert result.regret[f"player_{seat}"][0, t - 1] == pytest.approx(
                expected, abs=1e-14 * t
            )


def test_rounding_does_not_build_up():
    env = rg.make("Kelly-v0", gains=(2, 3), quantities=1, max_cycles=10**6)
    team = [rg.adversaries.Constant(action) for action in rg.solve(env).actions.values()]
    assert abs(rg.play(env, team).regret["player_1"][0, -1]) < 1e-8


def test_checkpoints_leave_the_regret_unchanged():
    env = wrappers.GradientNoise(rg.make("Kelly-v0", bidders=4, max_cycles=100), 1.0)
    many, one = (rg.play(env, learners.OptDA(), 9, count).regret for count in ("all", 1))
    np.testing.assert_array_equal(many["player_2"][:, -1], one["player_2"][:, -1])


@given(st.integers(0, 2**32))
def test_a_declaration_of_monotonicity_is_never_wrong(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 8)
    gains, budget = 1 + rng.random(count) * rng.choice([0.3, 1, 5]), 10 ** rng.uniform(-1, 2)
    game = rg.games.Kelly(gains, 1, 1, budget)
    for bids in budget * (rng.random((50, count)) < 0.3):
        pot = 1 + bids.sum()
        jacobian = gains[:, None] * (pot - 2 * bids[:, None] + pot * np.eye(count))
        weighted = game.weights[:, None] * jacobian
        for matrix in [weighted, jacobian][: 1 + game.monotone]:
            assert np.linalg.eigvalsh(matrix + matrix.T)[0] >= 0
