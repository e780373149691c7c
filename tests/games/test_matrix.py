import nashpy
import numpy as np
import pytest

import regretgym as rg
from regretgym import adversaries, learners
from regretgym.games.classics import CLASSICS


def at(payoffs, *mixes, rounds=1):
    env = rg.make("Matrix-v0", payoffs=payoffs, max_cycles=rounds)
    return rg.play(env, [adversaries.Constant(mix) for mix in mixes])


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-12, 0), (1e15, 0), (1, 1e12), (1, -1e15)])
def test_gap_and_regret_survive_scales_and_shifts(scale, shift):
    matrix = scale * np.array([[4, 1], [1, 2]]) + shift
    assert at(matrix, [0.5, 0.5], [0.5, 0.5]).gap.item() == pytest.approx(scale, rel=1e-14, abs=0)
    result = at(matrix, [0.3, 0.7], [0.1, 0.9], rounds=1000)
    assert result.gap[0, -1] / scale == pytest.approx(0.2, rel=1e-12)
    assert result.regret["player_0"][0, -1] / scale == pytest.approx(180, rel=1e-12)
    assert result.payoff["player_0"][0, -1] == pytest.approx(
        1000 * (1.72 * scale + shift), rel=1e-12, abs=0
    )


def test_a_game_that_is_not_square_is_not_transposed():
    regret = at([[3, -1, 0], [-2, 4, 1]], [1 / 2] * 2, [1 / 3] * 3).regret
    assert [each.item() for each in regret.values()] == pytest.approx([1 / 6, 1 / 3])


def test_large_games_give_the_same_bits_on_small_and_full_supports():
    rng = np.random.default_rng(0)
    payoffs = rng.normal(size=(2, 300, 261))
    game = rg.games.Matrix(payoffs)
    sparse = rng.random((9, 561)) * (rng.random((9, 561)) < 0.2)
    sparse[0], sparse[1] = 0, 1
    gradients = game.evaluate(sparse)[1]
    expected = -np.hstack([sparse[:, 300:] @ payoffs[0].T, sparse[:, :300] @ payoffs[1]])
    np.testing.assert_allclose(gradients, expected, atol=1e-12)
    among_full = game.evaluate(np.vstack([sparse, np.ones((20, 561))]))[1]
    np.testing.assert_array_equal(gradients, among_full[:9])
    np.testing.assert_array_equal(gradients[2], game.evaluate(sparse[2])[1])


@pytest.mark.parametrize("seed", range(3))
def test_gaps_match_nashpy(seed):
    rng = np.random.default_rng(seed)
    payoffs, x, y = rng.normal(size=(2, 3, 5)), rng.dirichlet([1] * 3), rng.dirichlet([1] * 5)
    game = nashpy.Game(*payoffs)
    best = max(game[row, y][0] for row in np.eye(3)) + max(game[x, col][1] for col in np.eye(5))
    assert at(payoffs, x, y).gap.item() == pytest.approx(best - game[x, y].sum())


def test_gaps_of_three_players_match_open_spiel():
    pyspiel = pytest.importorskip("pyspiel")
    rng = np.random.default_rng(0)
    payoffs, mixes = rng.normal(size=(3, 2, 4, 3)), [rng.dirichlet([1] * n) for n in (2, 4, 3)]
    game = pyspiel.convert_to_turn_based(pyspiel.create_tensor_game(list(payoffs)))
    state, policy = game.new_initial_state(), {}
    for mix in mixes:
        policy[state.information_state_string()] = list(enumerate(mix))
        state = state.child(0)
    assert at(payoffs, *mixes).gap.item() == pytest.approx(pyspiel.nash_conv(game, policy))


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Prisoner’s Dilemma", "prisoners-dilemma"),
        ("prisoner_dilemma", "prisoners-dilemma"),
        ("RockPaperScissors", "rock-paper-scissors"),
        ("RPS", "rock-paper-scissors"),
        ("weighted rps", "weighted-rock-paper-scissors"),
        ("Shapley's game", "shapley"),
        ("Jordan's pennies", "jordan"),
        *((name, name) for name in CLASSICS),
    ],
)
def test_classics_are_found_however_they_are_spelt(spelling, name):
    found, wanted = rg.games.Matrix(spelling).payoffs, np.array(CLASSICS[name], float)
    np.testing.assert_array_equal(found if wanted.ndim > 2 else found[0], wanted)


@pytest.mark.parametrize("name", ["jordan", "shapley"])
def test_the_cycling_classics_cycle_from_the_default_start(name):
    env = rg.make("Matrix-v0", payoffs=name, max_cycles=5000)
    assert rg.play(env, learners.OptDA()).gap[0, -20:].mean() > 0.05


@pytest.mark.parametrize("players", [2, 3])
def test_drawn_zero_sum_games_keep_their_ranges(players):
    rng = np.random.default_rng(0)
    payoffs = np.diff(rng.normal(size=(players - 1, *[3] * players)), axis=0, prepend=0, append=0)
    drawn = rg.games.Matrix(payoffs, randomize=True).draw(rng).payoffs
    assert np.abs(drawn.sum(axis=0)).max() < 1e-15
    for new, old in zip(drawn, payoffs, strict=True):
        assert old.min() - 1e-12 <= new.min() < new.max() <= old.max() + 1e-12
