"""The baselines share no code with the suite, and play the same runs in every form."""

import numpy as np
import pytest
from scipy import stats

import regretgym as rg
from benchmarks.__main__ import main
from benchmarks.baselines import draws, loops
from benchmarks.baselines.arrays import put
from benchmarks.baselines.cournot import Market
from benchmarks.interfaces import checkpoints, many_seats, network
from benchmarks.workloads import WORKLOADS


@pytest.fixture(autouse=True)
def short_chunks(monkeypatch):
    """So that even these runs have several."""
    monkeypatch.setattr(loops, "CHUNK", 500)


def outcomes(baseline, seeds, rounds):
    """Of each layout in NumPy, and the last in JAX. Threads are the same for all baselines."""
    runs = [loops.Loop(baseline, seeds, layout) for layout in baseline.layouts]
    scan = loops.Scan if getattr(baseline, "large_products", False) else loops.WholeScan
    runs.append(scan(baseline, seeds, baseline.layouts[-1]))
    return [run(rounds) for run in runs]


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_baseline_reaches_our_payoff_and_regret(name):
    rounds = 100 if "delay" in name else 8
    env, agent, baseline = WORKLOADS[name][0](rounds, 0.0)
    result = rg.play(env, agent, 2, checkpoints=1)
    for payoff, regret in outcomes(baseline, 2, rounds):
        for i, account in enumerate(env.problem.accounts[: payoff.shape[1]]):
            np.testing.assert_allclose(payoff[:, i], result.payoff[account][:, -1], rtol=1e-7)
            if env.problem.convex:
                wanted = result.linear_regret[account][:, -1]
                np.testing.assert_allclose(regret[:, i], wanted, rtol=1e-7)


@pytest.mark.parametrize("name", ["Matrix 10×10", "Cournot, 5 firms", "Kelly, 20 bidders"])
def test_a_baseline_reaches_our_metrics_at_each_checkpoint(name, monkeypatch):
    monkeypatch.setattr(loops, "CHUNK", 50)
    ours, baseline = checkpoints.sides(name, 2, 250, 0.0)
    *by_seat, gap = ours()
    wanted = [*(np.stack(list(each.values()), axis=-1) for each in by_seat), gap]
    for found in outcomes(baseline, 2, 250):
        for own, other in zip(found, wanted, strict=True):
            np.testing.assert_allclose(own, other, rtol=1e-6, atol=1e-6)


def test_every_form_of_the_large_market_reaches_our_regret():
    wanted = many_seats.ours(30, 2, 20, 0)
    for form in loops.forms(Market(**many_seats.market(30), noise=0), 2).values():
        np.testing.assert_allclose(form(20)[0], wanted, rtol=1e-7)


def test_flooding_reaches_our_loss():
    env = network.network(3, 5, 2, 20)
    wanted = network.ours(env, 2, 0)
    for (loss,) in outcomes(network.Flooding(env.problem.parts, 3, 0), 2, 20):
        np.testing.assert_allclose(loss, wanted, rtol=1e-6)


class Recorder:
    """Its outcome is all that it drew."""

    layouts = ("spc",)

    def draws(self, xp):
        return {"normal": (xp.seeds, 25), "delay": (xp.seeds, 25)}

    def start(self, xp):
        return xp.zeros((60, xp.seeds, 25)), xp.zeros((60, xp.seeds, 25))

    def step(self, xp, state, t, draws):
        return put(state[0], t, draws["normal"]), put(state[1], t, draws["delay"])

    def outcome(self, xp, state):
        return tuple(each.swapaxes(0, 1) for each in state)


def test_every_form_draws_afresh_for_each_seed_and_round():
    for form in loops.forms(Recorder(), 4).values():
        for drawn, law in zip(form(60), ("norm", "uniform"), strict=True):
            assert drawn.shape == (4, 60, 25)
            assert len(np.unique(drawn)) == drawn.size
            assert stats.kstest(drawn.ravel(), law).pvalue > 1e-4


def test_box_muller_is_gaussian_in_independent_pairs():
    out = np.full(40_001, np.nan)
    draws.box_muller(np.random.default_rng(0), out)
    x, y = out[:-1].reshape(2, -1)
    for values in (out, x, y, (x + y) / 2**0.5):
        assert stats.kstest(values, "norm").pvalue > 1e-3


def test_the_command_prints_the_table_of_a_named_workload(capsys):
    main(["many_seats", "-k", "300 firms, 1 seed, 1,000 rounds", "-k", "exact"])
    *_, rule, row, mean = capsys.readouterr().out.splitlines()
    assert rule == "|---|---|--:|--:|--:|--:|"
    assert row.startswith("| Cournot, 300 firms, 1 seed, 1,000 rounds, exact | ")
    assert mean.startswith("| **Geometric mean** |")
    for arguments in (["nothing"], ["play", "-k", "nothing"]):
        with pytest.raises(SystemExit):
            main(arguments)
        assert "'nothing'" in capsys.readouterr().err
