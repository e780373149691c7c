import _thread
import itertools
import signal
import threading
from fractions import Fraction

import nashpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from regretgym.solvers import finite
from regretgym.solvers.central_path import central_path_search
from regretgym.solvers.finite import solve_finite
from regretgym.solvers.lemke_howson import lemke_howson_search
from regretgym.solvers.zero_sum import zero_sum_search

SKEWED = np.array([[4.0, 1.0], [1.0, 2.0]])


def gains(payoffs, strategies):
    """Best-reply gains, by a route that shares nothing with the solver."""
    found = []
    for i, table in enumerate(payoffs):
        others = [x for j, mix in enumerate(strategies) if j != i for x in (mix, [j])]
        values = np.einsum(table, range(len(payoffs)), *others, [i])
        found.append(values.max() - values @ strategies[i])
    return np.array(found)


def assert_equilibrium(payoffs, result):
    for mix in result.strategies:
        assert mix.min() >= 0
        assert mix.sum() == pytest.approx(1, abs=1e-14)
    spans = np.array([np.ptp(table) for table in payoffs])
    found = gains(payoffs, result.strategies)
    assert (found <= 1e-9 * spans + 1e-14).all()
    assert result.gap == pytest.approx(found.sum(), abs=1e-14 * (1 + spans.sum()))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-12, 0), (1e15, 0), (1, 1e12), (1e300, 0)])
def test_units_do_not_change_the_strategies(scale, shift):
    matrix = SKEWED * scale + shift
    result = solve_finite([matrix, -matrix])
    assert_allclose(result.strategies, [[0.25, 0.75]] * 2, atol=1e-14)
    assert_allclose(result.payoffs, np.array([1, -1]) * (1.75 * scale + shift), rtol=1e-14)
    assert 0 <= result.gap <= 1e-14 * scale


@pytest.mark.parametrize(
    ("matrix", "value"),
    [
        ([[3, -1, 0], [-2, 4, 1]], 0.5),
        ([[-3, 2], [1, -4], [0, -1]], -0.5),
        ([[0, -1, 1, 1], [1, 0, -1, -1], [-1, 1, 0, -1], [-1, 1, 1, 0]], 0),
        ([[-1, -1, -1], [0, 0, 0], [-1, -1, -10000]], 0),
        ([[0]], 0),
        (np.zeros((3, 4)), 0),
        (np.eye(50), 1 / 50),
    ],
)
def test_known_values(matrix, value):
    payoffs = [np.array(matrix), -np.array(matrix)]
    result = solve_finite(payoffs)
    assert_allclose(result.payoffs, [value, -value], atol=1e-14)
    assert_equilibrium(payoffs, result)


@pytest.mark.parametrize(
    ("matrix", "gap"), [(SKEWED, 1), ([[3, -1, 0], [-2, 4, 1]], 1 / 6 + 1 / 3)]
)
def test_the_gap_is_the_sum_of_gains_and_a_bad_point_is_refused(matrix, gap):
    matrix = np.array(matrix, float)
    uniform = [np.full(n, 1 / n) for n in matrix.shape]
    assert finite._verified([matrix, -matrix], uniform, 0.9).gap == pytest.approx(gap)
    assert finite._verified([matrix, -matrix], uniform, 1e-9) is None


def test_each_player_has_their_own_units():
    result = solve_finite([SKEWED * 1e15, np.array([[0, 1], [2, 0]]) * 1e-12])
    assert_allclose(result.strategies, [[2 / 3, 1 / 3], [1 / 4, 3 / 4]], atol=1e-14)


def test_a_forbidden_move_does_not_blur_the_rest():
    matrix = np.vstack([SKEWED, [-1e15, -1e15]])
    result = solve_finite([matrix, -matrix])
    assert_allclose(np.concatenate(result.strategies), [0.25, 0.75, 0, 0.25, 0.75], atol=1e-14)
    assert result.payoffs[0] == pytest.approx(1.75, abs=1e-14)


@pytest.mark.parametrize("shape", [(60, 90), (90, 60)])
def test_constant_sum_value_matches_highs(shape):
    matrix = np.random.default_rng(0).integers(0, 3, shape)
    program = linprog(-np.ones(shape[1]), A_ub=matrix + 1, b_ub=np.ones(shape[0]))
    value = -1 / program.fun - 1
    assert_allclose(solve_finite([matrix, 7 - matrix]).payoffs, [value, 7 - value], atol=1e-9)


def test_a_thousand_by_a_thousand():
    matrix = np.random.default_rng(0).normal(size=(1000, 1000))
    assert_equilibrium([matrix, -matrix], solve_finite([matrix, -matrix]))


def test_an_ill_conditioned_game_on_a_grid():
    points = np.linspace(0, 10, 300)
    matrix = np.exp(-(np.subtract.outer(points, points) ** 2))
    candidates = filter(None, zero_sum_search(matrix))
    assert any(gains([matrix, -matrix], profile).max() < 1e-9 for profile in candidates)


def test_shapley_game():
    wins = np.roll(np.eye(3), 1, axis=1)
    assert_allclose(solve_finite([wins, wins.T]).strategies, np.full((2, 3), 1 / 3))


def test_jordan_game():
    a, b, c = np.indices((2, 2, 2))
    assert_allclose(solve_finite([a == b, b == c, c != a]).strategies, np.full((3, 2), 0.5))


def test_three_players_with_an_irrational_equilibrium():
    # p, q, r are the chances of the second strategies. The first two players' pennies game forces
    # p = q = (1 + r) / 4, and the third then needs pq = 1/8.
    p, q, r = np.indices((2, 2, 2))
    result = solve_finite([p * (1 + r - 4 * q), q * (4 * p - 1 - r), r * (1 - 8 * p * q)])
    assert_allclose([mix[1] for mix in result.strategies], [8**-0.5, 8**-0.5, 2**0.5 - 1], 1e-12)


def test_one_player():
    assert solve_finite([[1, 5, 2]]).strategies[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize("seed", range(15))
def test_result_is_among_nashpys_equilibria(seed, monkeypatch):
    monkeypatch.setattr(finite, "_pure_equilibrium", lambda tables: None)
    a, b = np.random.default_rng(seed).normal(size=(2, 3, 4))
    ours = np.concatenate(solve_finite([a, b - a]).strategies)
    theirs = nashpy.Game(a, b - a).vertex_enumeration()
    assert any(np.allclose(ours, np.concatenate(profile)) for profile in theirs)


@pytest.mark.parametrize("players", [2, 3, 4, 5])
@pytest.mark.parametrize("levels", [2, 3, 10**9])
def test_random_and_degenerate_games(players, levels, monkeypatch):
    monkeypatch.setattr(finite, "_pure_equilibrium", lambda tables: None)
    rng = np.random.default_rng([players, levels])
    for _ in range(15):
        shape = rng.integers(1, 10 - players, players)
        payoffs = [rng.integers(0, levels, shape) / (levels - 1) for _ in shape]
        assert_equilibrium(payoffs, solve_finite(payoffs))


@pytest.mark.parametrize(
    "search", [lemke_howson_search, central_path_search, lambda game: zero_sum_search(game[0])]
)
def test_each_search_alone_solves_degenerate_games(search):
    rng = np.random.default_rng(0)
    for _ in range(30):
        matrix = rng.integers(0, 3, rng.integers(1, 8, 2)) / 2
        game = [matrix, 1 - matrix]
        candidates = filter(None, itertools.islice(search(game), 2000))
        assert any(gains(game, profile).max() < 1e-9 for profile in candidates)


def test_the_answer_is_repeatable_and_inputs_are_untouched():
    payoffs = np.random.default_rng(3).normal(size=(3, 3, 3, 3))
    payoffs[2] = -payoffs[0] - payoffs[1]
    payoffs.flags.writeable = False
    assert np.array_equal(solve_finite(payoffs).strategies, solve_finite(payoffs).strategies)


def test_time_limit():
    with pytest.raises(TimeoutError, match="2 x 2"):
        solve_finite([SKEWED, -SKEWED], time_limit=1e-9)


def test_wrong_candidates_end_in_a_timeout(monkeypatch):
    wrong = [[np.full(2, 0.5)] * 2, [np.full(2, np.nan)] * 2]
    monkeypatch.setattr(finite, "_searches", lambda tables: itertools.cycle(wrong))
    with pytest.raises(TimeoutError):
        solve_finite([SKEWED, -SKEWED], time_limit=0.02)


def test_ctrl_c_stops_a_search(monkeypatch, request):
    monkeypatch.setattr(finite, "_verified", lambda *arguments: None)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        solve_finite([SKEWED, -SKEWED])


def test_exact_fractions_are_accepted():
    assert solve_finite([[Fraction(1, 2), Fraction(1, 3)]]).payoffs.tolist() == [0.5]
