"""One seed gives one run, through every interface and in any batch."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.utils.wrappers import BaseParallelWrapper

import regretgym as rg
from regretgym import delays, learners, schedules, wrappers

ROUNDS, RATE = 30, 0.05


def noisy(id, view="native", **options):
    env = rg.make(id, max_cycles=ROUNDS, view=view, **options)
    return wrappers.Delay(wrappers.GradientNoise(env, 0.3, 0.2), delays.Uniform(0, 5))


class Descent:
    """Gradient descent in plain NumPy, on a box or a ball."""

    def reset(self, seat, rng):
        self.x, self.domain = seat.start, seat.domain

    def act(self):
        return self.x

    def receive(self, message):
        x = self.x - RATE * message["gradient"]
        if isinstance(self.domain, rg.sets.Box):
            self.x = np.clip(x, self.domain.low, self.domain.high)
        else:
            self.x = x / max(1, np.linalg.norm(x))


def agent_for(env, index):
    agent = Descent()
    agent.reset(env.unwrapped.setup.seat(index), None)
    return agent


def through_pettingzoo(env, seed):
    agents = {seat: agent_for(env, i) for i, seat in enumerate(env.possible_agents)}
    env.reset(seed=seed)
    while env.agents:
        *_, infos = env.step({seat: agent.act() for seat, agent in agents.items()})
        for seat, agent in agents.items():
            for message in infos[seat]["feedback"]:
                agent.receive(message)
    return infos["player_0"]["metrics"]["regret"]


def through_gymnasium(env, seed):
    single, agent = rg.gym_env(env, "player_0", learners.OGD(RATE)), agent_for(env, 0)
    single.reset(seed=seed)
    for _ in range(ROUNDS):
        *_, info = single.step(agent.act())
        for message in info["feedback"]:
            agent.receive(message)
    return info["metrics"]["regret"]


def through_vector(env, seed):
    vector = rg.vector_env(env, "player_0", learners.OGD(RATE), 3, feedback=True)
    agents = [agent_for(env, 0) for _ in range(3)]
    vector.reset(seed=seed - 2)
    for _ in range(ROUNDS):
        *_, infos = vector.step(np.array([agent.act() for agent in agents]))
        for agent, messages in zip(agents, infos["feedback"], strict=True):
            for message in messages:
                agent.receive(message)
    return infos["metrics"]["regret"][2]


def through_sb3(env, seed):
    vector = rg.sb3_env(env, "player_0", learners.OGD(RATE), 2, feedback=True)
    agents = [agent_for(env, 0) for _ in range(2)]
    vector.seed(seed - 1)
    vector.reset()
    for _ in range(ROUNDS):
        *_, infos = vector.step(np.array([agent.act() for agent in agents]))
        for agent, info in zip(agents, infos, strict=True):
            for message in info["feedback"]:
                agent.receive(message)
    return infos[1]["metrics"]["regret"]


def final(result, run=0):
    return next(iter(result.regret.values()))[run, -1]


DOORS = {
    "pettingzoo": through_pettingzoo,
    "gymnasium": through_gymnasium,
    "vector": through_vector,
    "sb3": through_sb3,
    "numpy agent": lambda env, seed: final(rg.play(env, Descent(), [0, seed]), 1),
    "other wrapper": lambda env, seed: final(
        rg.play(BaseParallelWrapper(env), learners.OGD(RATE), [seed])
    ),
}
TASK = {"agents": 3, "schedule": schedules.Random([1, 2, 3])}
ENVS = [("Cournot-v0", {}), ("Bilinear-v0", {}), ("OnlineQuadratic-v0", TASK)]


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(("id", "options"), ENVS)
def test_every_door_gives_the_same_run(door, id, options):
    env = noisy(id, **options)
    result = rg.play(env, learners.OGD(RATE), [7, 8])
    assert DOORS[door](env, 7) == pytest.approx(final(result), rel=1e-10)
    assert final(result, 1) != pytest.approx(final(result), rel=1e-4)


@pytest.mark.parametrize("id", rg.ids())
def test_a_run_has_the_same_bits_in_any_batch_and_on_any_threads(id, monkeypatch):
    monkeypatch.setattr("regretgym.runs.blocks._WORTH_THREADS", 0)
    env = wrappers.GradientNoise(rg.make(id, max_cycles=ROUNDS), 0.1)
    crowd = rg.play(env, learners.OptDA(), 21, 4, threads=3)
    for seeds, threads in [([17], 1), ([20, 3, 17, 0], 2), (list(range(21)), 1)]:
        part = rg.play(env, learners.OptDA(), seeds, 4, threads=threads)
        for field in ("actions", "payoff", "linear_regret"):
            for seat, values in getattr(part, field).items():
                np.testing.assert_array_equal(values, getattr(crowd, field)[seat][seeds])


@pytest.mark.parametrize("view", ["rl", "native"])
@pytest.mark.parametrize(
    ("id", "options", "agents"),
    [
        ("OnlineLinear-v0", TASK, learners.AdaDelayDist()),
        ("Matrix-v0", {}, [learners.OptDA(geometry="entropic"), rg.adversaries.Sign()]),
    ],
)
def test_compiled_agents_play_the_same_through_another_wrapper(id, options, agents, view):
    env = noisy(id, view, **options)
    stepped, fused = rg.play(BaseParallelWrapper(env), agents, 2), rg.play(env, agents, 2)
    for seat, actions in fused.actions.items():
        np.testing.assert_allclose(stepped.actions[seat], actions, atol=1e-9)


class Mute(BaseParallelWrapper):
    def step(self, actions):
        *rest, infos = self.env.step(actions)
        return *rest, {seat: info | {"feedback": ()} for seat, info in infos.items()}


class MuteDelay(wrappers.Delay):
    step = Mute.step


@pytest.mark.parametrize("wrap", [Mute, lambda env: MuteDelay(env, 1)])
def test_play_never_ignores_a_wrapper(wrap):
    env = wrap(rg.make("Cournot-v0", max_cycles=5))
    assert (rg.play(env, learners.OptDA()).actions["player_0"] == 25).all()
    vector = rg.vector_env(env, n_envs=2, feedback=True)
    vector.reset(seed=0)
    infos = [vector.step(np.zeros((2, 1)))[-1] for _ in range(5)]
    assert not any(each for info in infos for each in info["feedback"])
    np.testing.assert_allclose(infos[-1]["metrics"]["payoff"], 5 * 25 * 40)  # OptDA never moved


def episode(env, rounds, seed=0):
    rng = np.random.default_rng(seed)
    shapes = {seat: env.action_space(seat).shape for seat in env.possible_agents}
    return [
        env.step({seat: rng.uniform(-1, 1, shape) for seat, shape in shapes.items()})
        for _ in range(rounds)
    ]


LAYERS = {
    "noise": lambda env: wrappers.GradientNoise(env, 0.1, 0.1),
    "delay": lambda env: wrappers.Delay(env, delays.Uniform(0, 6)),
    "constant": lambda env: wrappers.Delay(env, 2),
    "bandit": lambda env: wrappers.Bandit(env),
}


@given(
    st.sampled_from(ENVS),
    st.lists(st.sampled_from(list(LAYERS)), unique=True),
    st.integers(0, ROUNDS - 1),
    st.sampled_from([copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]),
)
def test_any_stack_copies_resets_and_keeps_the_true_regret(case, layers, played, duplicate):
    env = bare = rg.make(case[0], max_cycles=ROUNDS, **case[1])
    for layer in layers:
        env = LAYERS[layer](env)
    env.reset(seed=3)
    start = episode(env, played)
    twin = duplicate(env)
    np.testing.assert_equal(episode(twin, ROUNDS - played, 1), episode(env, ROUNDS - played, 1))
    regret = env.unwrapped.metrics()["player_0"]["regret"]

    np.testing.assert_equal(twin.reset(), env.reset())  # both go on to the second episode
    np.testing.assert_equal(episode(twin, 4), episode(env, 4))
    env.reset(seed=3)
    np.testing.assert_equal(episode(env, played), start)

    bare.reset(seed=3)
    episode(bare, played), episode(bare, ROUNDS - played, 1)
    assert bare.metrics()["player_0"]["regret"] == regret


def test_an_unseeded_reset_starts_a_new_episode_and_leaves_numpy_alone():
    env, before = noisy("Cournot-v0"), pickle.dumps(np.random.get_state())  # noqa: NPY002
    runs = []
    for seed in (5, None):
        env.reset(seed=seed)
        runs.append([step[1] for step in episode(env, ROUNDS)])
    assert runs[0] != runs[1]
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_pool_draws_the_same_members_through_another_wrapper():
    env, pool = noisy("Cournot-v0"), rg.Pool([learners.OG(), Descent(), rg.adversaries.Constant(3)])
    stepped, fused = (rg.play(each, pool, 6) for each in (BaseParallelWrapper(env), env))
    np.testing.assert_allclose(stepped.actions["player_1"], fused.actions["player_1"])


class Forgetful(BaseParallelWrapper):
    def step(self, actions):
        *rest, infos = self.env.step(actions)
        kept = tuple(each for each in infos["player_0"]["feedback"] if each["round"] != 2)
        return *rest, infos | {"player_0": infos["player_0"] | {"feedback": kept}}


def test_a_wrapper_cannot_break_causal_delivery_unnoticed():
    with pytest.raises(rg.IncompatibleError, match="lost or reordered"):
        rg.play(Forgetful(rg.make("OnlineLinear-v0", agents=3)), learners.AdaDelayDist())


def test_a_policy_from_the_other_view_is_not_fed_through_a_wrapper():
    policy = rg.train(rg.make("Cournot-v0"), steps=0)
    fused = rg.play(noisy("Cournot-v0", "native"), policy)
    stepped = rg.play(BaseParallelWrapper(noisy("Cournot-v0", "rl")), policy)
    np.testing.assert_allclose(stepped.actions["player_0"], fused.actions["player_0"], rtol=1e-6)
    with pytest.raises(rg.IncompatibleError, match="view"):
        rg.play(BaseParallelWrapper(noisy("Cournot-v0", "native")), policy)


@pytest.mark.parametrize("id", rg.ids())
def test_a_rewound_session_plays_as_a_new_one(id, monkeypatch):
    env = wrappers.GradientNoise(rg.make(id, max_cycles=8), 0.1)
    env = env if id == "OpenNetwork-v0" else wrappers.Delay(env, delays.Uniform(0, 3))
    pool = rg.Pool([learners.OptDA(), learners.OG()])
    together = rg.play(env, pool, 9, trace=True)
    monkeypatch.setattr(
        "regretgym.runs.blocks.split", lambda *_: [range(k, min(k + 2, 9)) for k in range(0, 9, 2)]
    )
    in_turn = rg.play(env, pool, 9, trace=True, threads=1)
    for field in ("actions", "regret", "payoff", "mean_delay"):
        np.testing.assert_equal(getattr(in_turn, field), getattr(together, field))
    np.testing.assert_equal(in_turn.trace.arrivals, together.trace.arrivals)
