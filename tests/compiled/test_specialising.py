"""Specialised code against the general kernels, bit for bit."""

import copy
import math

import numpy as np
import pytest

import regretgym as rg
from regretgym import delays, learners, schedules, wrappers
from regretgym.compiled import Fixed, Record, Row, Vec, kernel, tiers
from regretgym.compiled.blueprints import blueprint_of
from regretgym.compiled.specialising import Specialised
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.engine.session import Session
from regretgym.learners.rates.base import RateState


@pytest.fixture
def uses(monkeypatch):
    """Specialises from the first round, and lists the code that is put to use."""
    used, bind = [], Specialised.bind
    monkeypatch.setattr(tiers, "WORTH_COMPILING", 0)
    monkeypatch.setattr(tiers, "WORTH_LOOKING", 0)
    monkeypatch.setattr(Specialised, "bind", lambda *args: used.append(args[0]) or bind(*args))
    return used


def noisy(id, delay=None, rounds=300, **options):
    env = wrappers.GradientNoise(rg.make(id, max_cycles=rounds, **options), 0.3)
    return env if delay is None else wrappers.Delay(env, delay)


def bits(env, agent, seeds, general=False):
    with pytest.MonkeyPatch.context() as patch:
        if general:
            patch.setattr(tiers, "WORTH_LOOKING", math.inf)
        result = rg.play(env, agent, seeds, checkpoints=20, base=True, threads=1)
    assert not result.diverged.any()
    measured = result.actions, result.base, result.payoff, result.linear_regret
    return [each.tobytes() for by_seat in measured for each in by_seat.values()]


CASES = {
    "one run": (noisy("Matrix-v0"), "OptDA", 1),
    "strips of seats, and the rest": (noisy("Cournot-v0", costs=np.arange(23.0)), "OptDA", 3),
    "seats in turn": (wrappers.Alternating(noisy("Bilinear-v0")), "OG", 9),
    "agents at random": (
        noisy("OnlineLinear-v0", delays.Uniform(0, 9), agents=3, schedule=schedules.Random()),
        "AdaDelayDist",
        3,
    ),
    "a part that grows within a round": (
        noisy("Experts-v0", delays.Geometric(20)),
        learners.Replicated(learners.OGD()),
        2,
    ),
}


@pytest.mark.parametrize(("env", "agent", "seeds"), CASES.values(), ids=CASES)
def test_it_gives_the_general_kernels_bits(uses, env, agent, seeds):
    expected = bits(env, agent, seeds, general=True)
    assert not uses
    assert bits(env, agent, seeds) == expected
    assert uses


def test_it_follows_a_queue_that_grows(uses):
    env = noisy("OnlineLinear-v0", delays.Geometric(300), rounds=2000)
    assert bits(env, "DDA", 1) == bits(env, "DDA", 1, general=True)
    assert len(uses) > 1


def test_other_numbers_and_horizons_share_the_code(uses):
    for rounds, rate, slope in ((100, 0.01, 1.0), (150, 0.02, 2.0)):
        env, agent = noisy("Cournot-v0", rounds=rounds, slope=slope), learners.OGD(rate)
        assert bits(env, agent, 1) == bits(env, agent, 1, general=True)
    assert len(uses) == 2
    assert uses[0] is uses[1]


def test_a_copy_goes_on_by_itself(uses):
    setup = noisy("Cournot-v0", rounds=100).unwrapped.setup
    session = Session(setup, [learners.OGD(0.01)] * 2, Batch([0]))
    session.run(40)
    twin, before = copy.deepcopy(session), session.stage.action.copy()
    twin.run(60)
    assert (session.stage.action == before).all()
    session.run(60)
    assert (session.stage.action == twin.stage.action).all()


def test_a_round_that_calls_python_stays_general(uses):
    domain = rg.sets.Custom(lambda x: np.clip(x, -1, 1), lambda g: -np.sign(g), 1)
    rg.play(rg.make("OnlineLinear-v0", domain=domain, max_cycles=5), learners.OGD(0.1))
    assert not uses


class _Harmonic(RateState):
    updates: int

    @kernel
    def observe(self, message: Message, hint: Vec) -> None:
        self.updates += 1

    @kernel
    def refresh(self) -> None:
        self.value[:] = 0.1 / (1 + self.updates)


class Harmonic(rg.rates.Rate):
    def state(self, seat, geometry, batch):
        return _Harmonic(batch.lanes)


@pytest.mark.parametrize("env", [noisy("Cournot-v0", 2), noisy("OnlineLinear-v0", dim=1, agents=3)])
def test_a_users_kernel_may_count_its_calls(uses, env):
    own = rg.play(env, learners.DA(Harmonic()), 64, threads=1).actions
    assert not uses
    for seat, actions in rg.play(env, learners.DA(rg.rates.Power(0.1, 1)), 64).actions.items():
        np.testing.assert_allclose(own[seat], actions, rtol=1e-12)


class Pair(Record):
    first: Row
    second: Row
    step: Fixed


class Clock(Record):
    step: Fixed

    @kernel
    def tick(self) -> None:
        self.step = 2


def test_arrays_share_a_symbol_only_if_they_overlap():
    memory = np.zeros(8)
    apart, _ = blueprint_of(Pair(4, first=memory[:4], second=memory[4:]))
    tangled, _ = blueprint_of(Pair(4, first=memory[3:7], second=memory[:4]))
    assert apart == blueprint_of(Pair(4))[0] != blueprint_of(Pair(4, step=1))[0]
    first, second = tangled.tables[0][2], tangled.tables[0][4]
    assert (first.number, first.offset, second.offset) == (second.number, 24, 0)


def test_a_kernel_cannot_assign_a_fixed_field():
    with pytest.raises(Exception, match="cannot replace the field 'step'"):
        Clock(1)


def test_a_run_goes_on_if_llvm_fails(uses, monkeypatch):
    monkeypatch.setattr("regretgym.compiled.specialising._ENTRY", "nonsense")
    env = noisy("OnlineLinear-v0", dim=13)
    with pytest.warns(UserWarning, match="could not be sped up"):
        assert bits(env, "OG", 1) == bits(env, "OG", 1, general=True)
    assert not uses
