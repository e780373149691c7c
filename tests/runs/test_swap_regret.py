"""Swap regret, against a hand-worked value and a search over all swaps."""

import itertools

import numpy as np
import pytest
from pettingzoo.utils.wrappers import BaseParallelWrapper

import regretgym as rg


class Cycle:
    """Plays each expert in turn."""

    played = -1

    def act(self):
        self.played += 1
        return np.eye(3)[self.played % 3]


def test_by_hand_where_external_regret_sees_nothing():
    # The expert played loses 1, the next one 0 and the third 2. So each loses 3 in three rounds.
    losses = np.array([np.roll([1.0, 0.0, 2.0], t) for t in range(6)])
    result = rg.play(rg.make("Experts-v0", losses=losses), Cycle)
    assert result.regret["system"][0, -1] == 0
    np.testing.assert_array_equal(result.swap_regret["system"], [[1, 2, 3, 4, 5, 6]])


@pytest.mark.parametrize("wrap", [lambda env: env, BaseParallelWrapper])
def test_against_every_swap_of_a_game(wrap):
    payoffs = np.random.default_rng(0).normal(size=(2, 3, 4))
    env = rg.wrappers.GradientNoise(rg.make("Matrix-v0", payoffs=payoffs, max_cycles=40), 1)
    every, some = (rg.play(wrap(env), "OG", 3, rounds) for rounds in ("all", [7, 40]))
    x, y = every.actions.values()
    for seat, own, worth in [("player_0", x, y @ payoffs[0].T), ("player_1", y, x @ payoffs[1])]:
        swaps = itertools.product(range(own.shape[-1]), repeat=own.shape[-1])
        gains = [(own * (worth[..., list(to)] - worth)).sum(-1).cumsum(-1) for to in swaps]
        np.testing.assert_allclose(some.swap_regret[seat], np.max(gains, axis=0)[:, [6, 39]])
        assert (some.swap_regret[seat] >= some.regret[seat] - 1e-12).all()


def test_a_team_shares_its_swap_regret_and_it_is_saved(tmp_path):
    losses = np.random.default_rng(1).random((40, 3))
    env = rg.make("Experts-v0", losses=losses, agents=3, schedule=rg.schedules.Subset(2))
    result = rg.play(env, "Constant([0.5, 0.5, 0])", 2)
    wanted = (losses.sum(0)[:2] / 2).sum() - losses.sum(0).min()
    result.save(tmp_path / "result.npz")
    assert rg.load_result(tmp_path / "result.npz").swap_regret["system"][:, -1] == pytest.approx(
        wanted
    )
    with pytest.raises(ValueError, match="simplex"):
        rg.play(rg.make("Cournot-v0"), "OG").swap_regret  # noqa: B018
    with pytest.raises(ValueError, match=r"swap regret would take 74\.5 GiB"):
        rg.play(rg.make("Experts-v0", experts=10**5, max_cycles=1), "DA").swap_regret  # noqa: B018
