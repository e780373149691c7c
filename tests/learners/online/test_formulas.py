"""The three learners against their formulas, written in NumPy and SciPy."""

import itertools

import numpy as np
import pytest
from scipy import linalg, optimize, special
from statsmodels.datasets import randhie

import regretgym as rg
from regretgym import delays, sets
from regretgym.learners import Ader, CoinBetting, OnlineNewton
from regretgym.wrappers import Delay

RNG = np.random.default_rng(5)
LOSSES = RNG.normal(size=(40, 3)) * [1, 3, 0.2] + [0.4, -0.5, 0]
RATIOS = np.exp(RNG.normal(0, 0.3, (60, 4)))


def played(env, learner, delay=0):
    return rg.play(Delay(env, delay), learner, checkpoints="all").actions["system"][0]


def linear(domain, losses=LOSSES, **options):
    return rg.make("OnlineLinear-v0", losses=losses, domain=domain, **options)


def nearest(domain, a, b):
    """The point of the set that minimises x'Ax/2 - b'x."""
    if isinstance(domain, sets.Ball):

        def solved(price):
            return np.linalg.solve(a + price * np.eye(len(b)), b)

        def beyond(price):
            return np.linalg.norm(solved(price)) - domain.radius

        return solved(optimize.brentq(beyond, 0, 1e9, xtol=1e-14) if beyond(0) > 0 else 0)
    if isinstance(domain, sets.Budget):  # a simplex with one more coordinate
        return nearest(sets.Simplex(len(b) + 1), linalg.block_diag(a, 0), np.append(b, 0))[:-1]
    if isinstance(domain, sets.Simplex):  # the best of the minimisers on all faces
        points = np.zeros((2 ** len(b) - 1, len(b)))
        for x, face in zip(points, [*itertools.product([0, 1], repeat=len(b))][1:], strict=True):
            on = np.flatnonzero(face)
            system = np.block([[a[np.ix_(on, on)], np.ones((len(on), 1))], [np.ones(len(on)), 0]])
            x[on] = np.linalg.solve(system, [*b[on], 1])[:-1]
        return min(points[points.min(axis=1) >= 0], key=lambda x: x @ a @ x / 2 - b @ x)
    root = np.linalg.cholesky(a)
    return optimize.lsq_linear(root.T, np.linalg.solve(root, b), domain.extent, "bvls").x


SETS = [sets.Box(-1, 0.5, 3), sets.Ball(0.7, 3), sets.Simplex(3), sets.Budget(3)]


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize("domain", [*SETS, sets.Unconstrained(3), sets.Box(0, np.inf, 3)], ids=repr)
def test_the_newton_step_projects_in_the_norm_of_its_matrix(domain, delay):
    beta, epsilon, xs = 0.2, 3, []
    for t in range(len(LOSSES)):
        a, b = epsilon * np.eye(3), epsilon * domain.middle
        for g, x in zip(LOSSES[: max(t - delay, 0)], xs, strict=False):
            a, b = a + np.outer(g, g), b + (g @ x - 1 / beta) * g
        xs.append(nearest(domain, a, b))
    found = played(linear(domain), OnlineNewton(beta, epsilon), delay)
    np.testing.assert_allclose(found, xs, atol=1e-8)


def test_the_default_newton_step_weighs_each_gradient_by_its_norm():
    domain, width, xs = sets.Box(-1, 1, 3), 2 * 3**0.5, [np.zeros(3)]
    for t in range(1, len(LOSSES)):
        g = LOSSES[:t]
        norms = np.linalg.norm(g, axis=1)
        h = norms.max() / width * np.eye(3) + g.T / (width * norms) @ g
        xs.append(nearest(domain, h, ((g * xs).sum(axis=1) / (width * norms) - 1) @ g))
    np.testing.assert_allclose(played(linear(domain), OnlineNewton()), xs, atol=1e-9)


def test_the_rule_for_portfolios():
    a, b, ps = np.eye(4), np.zeros(4), [np.full(4, 1 / 4)]
    for r in RATIOS[:-1]:
        g = r / (ps[-1] @ r)
        a, b = a + np.outer(g, g), b + 2 * g
        ps.append(nearest(sets.Simplex(4), a, b / 8))
    env = rg.make("Portfolio-v0", ratios=RATIOS)
    np.testing.assert_allclose(played(env, OnlineNewton(delta=1 / 8)), ps, atol=1e-10)


def test_the_default_leaves_that_rule_only_where_it_fails():
    steady = rg.make("Portfolio-v0", ratios=[[1.05, 1, 0.95]] * 2000)
    published, default = (
        rg.play(steady, each, checkpoints=[1000]).regret["system"][0]
        for each in (OnlineNewton(delta=1 / 8), OnlineNewton())
    )
    assert published[1] == pytest.approx(2000 * np.log(1.05 / 0.95), rel=0.01)  # it holds the worst
    assert np.log(3) < default[0] == pytest.approx(default[1]) and default[1] < 2
    reverting = rg.make("Portfolio-v0", ratios=[[1.1, 1 / 1.1], [1 / 1.1, 1.1]] * 100)
    np.testing.assert_array_equal(
        played(reverting, OnlineNewton()), played(reverting, OnlineNewton(delta=1 / 8))
    )


def test_the_newton_step_has_logarithmic_regret_on_curved_losses():
    env = rg.make("OnlineQuadratic-v0", max_cycles=40_000)
    regret = rg.play(env, OnlineNewton(), 4, [400, 4000]).regret["system"].mean(axis=0)
    assert 0 < np.diff(regret)[1] < 1.5 * np.diff(regret)[0]  # √T would give 3.2


def test_the_krichevsky_trofimov_bettor():
    g, xs = LOSSES / 12, np.zeros((len(LOSSES), 3))
    for t in range(1, len(g)):
        xs[t] = -g[:t].sum(axis=0) / (t + 1) * (0.3 - (g[:t] * xs[:t]).sum())
    for unit in (1, 50):
        env, learner = linear(sets.Unconstrained(3), unit * g), CoinBetting(0.3 * unit, unit)
        np.testing.assert_allclose(played(env, learner), xs, atol=1e-14)


@pytest.mark.parametrize("delay", [0, 2])
def test_the_default_bettor_on_a_box(delay):
    theta, h, n, cost, k, epsilon = np.zeros(3), np.zeros(3), np.ones(3), np.zeros(3), 1, None
    plays, losses = [], np.tile(LOSSES + np.array([3, -2, 0]), (4, 1))
    for t in range(len(losses)):
        y = np.zeros(3)
        if epsilon is not None:
            b = np.clip(theta / (2 * k * n * h**2), -1 / (2 * h * k**0.5), 1 / (2 * h * k**0.5))
            y = b * epsilon * np.exp(b * theta - k * n * h**2 * b**2 - cost)
        plays.append((y, h, n, k))
        if t >= delay:
            g, (y, h_then, n_then, k_then) = losses[t - delay], plays[t - delay]
            if h_then.all():
                c = np.clip(-g, -h_then, h_then) * ((abs(y) <= 0.5) | (y * g > 0))
                a, epsilon = abs(c) / h_then, 0.5 * k_then * h_then if epsilon is None else epsilon
                cost = cost + a**2 * (a + k_then**-0.5) ** 2 / (4 * (n_then + a**2))
                theta, n = theta + c, n + a**2
            h, k = np.maximum(h, abs(g)), 1 + delay
    wanted = np.clip([y for y, *_ in plays], -0.5, 0.5)
    assert abs(wanted).max() == 0.5
    found = played(linear(sets.Box(-0.5, 0.5, 3), losses), CoinBetting(), delay)
    np.testing.assert_allclose(found, wanted, atol=1e-12)


@pytest.mark.parametrize("delay", [0, 20])
def test_coin_betting_learns_from_raw_features_in_any_units(delay):
    data = randhie.load_pandas()
    features, targets = data.exog.to_numpy(), data.endog.to_numpy()

    def predictions(units):
        env = rg.make("Regression-v0", features=features * units, targets=targets)
        return (played(env, CoinBetting(), delay) * features * units).sum(axis=1)

    raw = predictions(1)
    assert ((raw - targets) ** 2).sum() < (0.95 if delay else 0.75) * (targets**2).sum()
    np.testing.assert_allclose(predictions([1e6, 1, 1, 1e-6, 1, 1e6, 1, 1, 1]), raw, atol=1e-7)


def test_winnings_without_end_stay_finite():
    result = rg.play(linear(sets.Unconstrained(1), np.ones(20_000)), CoinBetting())
    assert result.actions["system"][0, -1, 0] == -1e100 and not result.diverged.any()


@pytest.mark.parametrize("falling", [False, True])
def test_ader_weighs_gradient_descents(falling):
    ball, bound, rounds = sets.Ball(2, 3), 12, len(LOSSES)
    rates = [4 / bound * (7 / (2 * rounds)) ** 0.5]
    while rates[-1] <= 4 / bound * (7 / (2 * rounds) + 2) ** 0.5:
        rates.append(2 * rates[-1])
    ranks = np.arange(1, len(rates) + 1)
    points, weights, xs = np.zeros((len(rates), 3)), 1 / (ranks * (ranks + 1)), []
    for t, g in enumerate(LOSSES, start=1):
        xs.append(weights @ points / weights.sum())
        weights *= np.exp(-(t**-0.5 if falling else (2 / rounds) ** 0.5) / (4 * bound) * points @ g)
        points -= np.outer(rates, g)
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True) / 2, 1)
    learner = Ader(bound, rg.rates.Power(1 / (4 * bound), 0.5) if falling else None)
    np.testing.assert_allclose(played(linear(ball), learner), xs, atol=1e-12)


def test_the_default_ader_under_delay():
    delay, g = 3, LOSSES[:, 0]
    scales = 2.0 ** np.arange(-2, 5) * 2 / 2**0.5  # from below 1/√7 to above √81
    sums, points, losses, xs = np.zeros(7), [], np.zeros((0, 7)), []
    for t in range(len(g)):
        spreads = np.ptp(losses, axis=1) / 2
        spreads = spreads[spreads > 0]
        rate = (np.log(7) / (spreads @ spreads)) ** 0.5 if len(spreads) else 0
        points.append(np.clip(sums, -1, 1))
        xs.append(special.softmax(-rate * losses.sum(axis=0)) @ points[-1])
        if (s := t - delay) >= 0:
            root = np.linalg.norm([*g[: max(s - delay, 0)], g[s]])
            sums = sums + np.clip(points[s] - scales / root * g[s], -1, 1) - points[s]
            losses = np.vstack([losses, g[s] * points[s]])
    found = played(linear(sets.Box(-1, 1), g), Ader(), delay)
    np.testing.assert_allclose(found[:, 0], xs, atol=1e-12)


def test_aders_rate_is_its_experts_mean():
    env = linear(sets.Box(-1, 1), [1, 1])  # the rates are √7 and 2√7, weighted by 3/4 and 1/4
    recorded = rg.play(env, Ader(1), record=["rate"]).recorded["rate"]["player_0"]
    np.testing.assert_allclose(recorded, [[1.25 * 7**0.5] * 2])


def test_the_newton_step_on_a_simplex_that_is_spelt_as_a_polytope():
    polytope = sets.Polytope([*-np.eye(3), [1, 1, 1], [-1, -1, -1]], [0, 0, 0, 1, -1])
    learner = OnlineNewton(0.2, 3, start=[1 / 3] * 3)
    found, wanted = (played(linear(each), learner) for each in (polytope, sets.Simplex(3)))
    np.testing.assert_allclose(found, wanted, atol=1e-7)


@pytest.mark.parametrize("learner", [OnlineNewton(), CoinBetting(), Ader()], ids=repr)
def test_agents_that_hear_in_different_orders_stay_together(learner):
    env = rg.make("OnlineQuadratic-v0", agents=8, max_cycles=20_000)
    result = rg.play(Delay(env, delays.Uniform(0, 20), "any"), learner, 2, [2000])
    early, late = result.regret["system"].mean(axis=0)
    assert late < 3.2 * early  # agents that had parted would have 10 times as much


@pytest.mark.parametrize("learner", [OnlineNewton(), CoinBetting(), Ader()], ids=repr)
def test_it_learns_from_teammates_of_another_kind(learner):
    env = linear(sets.Ball(1, 2), [[0.6, -0.8]] * 1000, agents=2, schedule=[0] * 999 + [1])
    x = played(env, [rg.learners.AdaDelayDist(), learner])  # it plays only the last round
    assert x[-1] @ [0.6, -0.8] < -0.9


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: OnlineNewton(epsilon=1), "needs beta"),
        (lambda: OnlineNewton(beta=0), "beta"),
        (lambda: CoinBetting(wealth=-1), "wealth"),
        (lambda: Ader(geometry="entropic"), "only the geometry"),
        (lambda: played(linear(sets.Unconstrained(3)), Ader()), "diameter"),
        (lambda: played(linear(sets.Ball(1, 1001), None), OnlineNewton()), "at most 1000"),
        (
            lambda: rg.play(
                rg.make("OnlineLinear-v0", dim=10**6, max_cycles=10**12, agents=30), Ader(), 1, 1
            ),
            "experts",
        ),
        (lambda: played(linear(sets.Ball(1, 1000), None, agents=600), OnlineNewton()), "matrices"),
    ],
)
def test_bad_settings_are_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()
