"""Each vector route against a plain PettingZoo loop, on every env."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

import regretgym as rg
from regretgym import delays, learners, schedules, wrappers

ROUNDS, COPIES, SEED = 9, 3, 5
TEAM = {"agents": 3, "schedule": schedules.Random([1, 2, 3])}


def disturbed(id, **options):
    env = rg.make(id, max_cycles=ROUNDS, history=2, **options)
    return wrappers.Delay(wrappers.GradientNoise(env, 0.1), delays.Uniform(0, 3))


ENVS = {id: lambda id=id: disturbed(id) for id in rg.ids()} | {
    "random turns": lambda: disturbed("OnlineQuadratic-v0", **TEAM),
    "unequal": lambda: disturbed("Matrix-v0", payoffs=[[3, -1, 0], [-2, 4, 1]]),
    "bandit": lambda: wrappers.Bandit(rg.make("Cournot-v0", max_cycles=ROUNDS), 2),
}


class Rule:
    """A policy that depends on all of its observation. It rounds, so batches cannot matter."""

    def __init__(self, size):
        self.size = size

    def predict(self, observation, deterministic=True):
        level = np.round(np.asarray(observation, float) * 64).sum(axis=-1, keepdims=True)
        return np.sin(level + np.arange(self.size)).astype(np.float32), None


def rules(env):
    return {seat: Rule(*env.action_space(seat).shape) for seat in env.possible_agents}


def plain_loop(env, seed):
    """Two episodes. Each is a list of (observations, infos, rewards), and the final infos."""
    policies, episodes = rules(env), []
    for start in (seed, None):
        (seen, infos), steps = env.reset(seed=start), []
        while env.agents:
            before = seen, infos
            seen, paid, _, _, infos = env.step(
                {seat: policies[seat].predict(seen[seat])[0] for seat in env.agents}
            )
            steps.append((*before, paid))
        episodes.append((steps, env.unwrapped.metrics()))
    return episodes


def through_gymnasium(env, seat, opponents, rule):
    vector = rg.vector_env(env, seat, opponents, COPIES, solver=True)
    seen, _ = vector.reset(seed=SEED)
    for _ in range(2):
        steps = []
        for t in range(ROUNDS):
            assert vector.observation_space.contains(seen)
            after, paid, ended, cut, infos = vector.step(rule.predict(seen)[0])
            assert not ended.any() and (cut == (t == ROUNDS - 1)).all()
            steps.append((seen, paid))
            seen = after
        yield steps, {name: v for name, v in infos["metrics"].items() if name[0] != "_"}
        seen, paid, _, cut, _ = vector.step(rule.predict(seen)[0])  # only resets
        assert not paid.any() and not cut.any()


def through_sb3(env, seat, opponents, rule):
    vector = rg.sb3_env(env, seat, opponents, COPIES, solver=True)
    vector.seed(SEED)
    seen = vector.reset()
    for _ in range(2):
        steps = []
        for t in range(ROUNDS):
            after, paid, dones, infos = vector.step(rule.predict(seen)[0])
            assert dones.dtype == bool and (dones == (t == ROUNDS - 1)).all()
            steps.append((seen, paid))
            seen = after
        assert all(info["TimeLimit.truncated"] for info in infos)
        assert all(vector.observation_space.contains(i["terminal_observation"]) for i in infos)
        yield steps, {name: [i["metrics"][name] for i in infos] for name in infos[0]["metrics"]}


def seatings(env):
    names, problem = env.possible_agents, env.unwrapped.setup.problem
    yield names[-1], {seat: rule for seat, rule in rules(env).items() if seat != names[-1]}
    if len({env.action_space(seat).shape for seat in names}) == 1:
        yield "all", None
    if problem.shared and problem.slots == 1:
        yield "active", None


@pytest.mark.parametrize("route", [through_gymnasium, through_sb3])
@pytest.mark.parametrize("name", ENVS)
def test_a_vector_route_plays_the_episodes_of_a_plain_loop(name, route):
    env = ENVS[name]()
    loops = [plain_loop(env, SEED + k) for k in range(COPIES)]
    for seat, opponents in seatings(env):
        held = {"all": env.possible_agents, "active": ["system"]}.get(seat, [seat])
        rule = rules(env)[env.possible_agents[-1]]
        for episode, (steps, metrics) in enumerate(route(env, seat, opponents, rule)):
            for row, (loop, own) in enumerate((loop, own) for loop in loops for own in held):
                expected, final = loop[episode]
                for (seen, paid), (all_seen, infos, all_paid) in zip(steps, expected, strict=True):
                    if seat == "active":
                        active = [all_seen[each] for each in infos if infos[each]["active"]]
                        view, reward = active[0], sum(all_paid.values())
                    else:
                        view, reward = all_seen[own], all_paid[own]
                    np.testing.assert_array_equal(seen[row], view)
                    assert paid[row] == pytest.approx(reward, rel=1e-6, abs=1e-12)
                got = {name: values[row] for name, values in metrics.items()}
                assert got == pytest.approx(final[own], rel=1e-7, abs=1e-9)


def test_an_observation_worked_by_hand():
    """Cournot, a delay of 1, against 20. Playing 25, 50, 0 has the gradients -20, 30, -70."""
    env = wrappers.Delay(rg.make("Cournot-v0", history=2), 1)
    single = rg.gym_env(env, opponents=rg.adversaries.Constant(20))
    single.reset(seed=0)
    steps = [single.step([action])[:2] for action in (0.0, 1.0, -1.0)]
    assert steps[0][0] == pytest.approx([0, 0, 0, 0, 0, 0, 0, 0, 2**-0.5, 1])
    assert steps[2][0] == pytest.approx([30 / 90, 1, -20 / 90, 0, 5 / 90, 0.5, 1, 1 / 2, 1 / 2, 1])
    assert [reward for _, reward in steps] == pytest.approx([0, 25 * 45 / 900, 50 * 20 / 900])


@pytest.mark.parametrize("points", [0, 1, 2])
@pytest.mark.parametrize("id", rg.ids())
def test_make_vec_has_a_default_opponent(id, points):
    if points:
        vector = rg.vector_env(wrappers.Bandit(rg.make(id, max_cycles=3), points), n_envs=2)
    else:
        vector = gymnasium.make_vec(f"regretgym/{id}", 2, max_cycles=3)
    vector = gymnasium.wrappers.vector.RecordEpisodeStatistics(vector)
    vector.reset(seed=0)
    for _ in range(3):
        infos = vector.step(vector.action_space.sample())[-1]
    assert infos["episode"]["l"].tolist() == [3, 3]


class Counter:
    """It moves on with each call, and can be told to fail once."""

    def __init__(self, fails=None):
        self.calls, self.fails = 0, fails

    def act(self):
        if self.calls == self.fails:
            self.fails = None
            return np.nan
        self.calls += 1
        return float(self.calls)


def finish(vector, rounds):
    for _ in range(rounds):
        seen, *_, infos = vector.step(np.full((2, 1), 0.3))
    return seen.tolist(), infos["metrics"]["payoff"].tolist()


def started(opponents):
    vector = rg.vector_env(disturbed("Cournot-v0", costs=[1, 2, 3]), "player_1", opponents, 2)
    vector.reset(seed=0)
    vector.step(np.zeros((2, 1)))
    return vector


@pytest.mark.parametrize(
    "bad", [[[0], [np.nan]], [[np.inf], [0]], [[0]], [[0, 0], [0, 0]], [["a"], ["b"]], None]
)
def test_a_bad_action_leaves_everything_as_it_was(bad):
    opponents = [Counter(), rg.Pool([Counter(), "OptDA"])]
    vector = started(opponents)
    with pytest.raises((TypeError, ValueError), match="player_1"):
        vector.step(bad)
    with pytest.raises(ValueError, match="seed"):
        vector.reset(seed=-1)
    with pytest.raises(ValueError, match="outside"):
        vector.set_opponents(learners.OG(start=99))
    assert finish(vector, ROUNDS - 1) == finish(started(opponents), ROUNDS - 1)


def test_an_opponents_bad_action_does_not_move_the_others_on():
    vector = started([Counter(), Counter(fails=1)])
    with pytest.raises(ValueError, match="player_2 in round 2"):
        vector.step(np.full((2, 1), 0.3))
    assert finish(vector, ROUNDS - 1) == finish(started(Counter()), ROUNDS - 1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_in_mid_episode(duplicate):
    policy = rg.train(rg.make("Cournot-v0", costs=[1, 2, 3]), "RecurrentPPO", 0).stochastic()
    vector = started([policy, rg.Pool([policy, "OG"])])
    twin = duplicate(vector)
    for rounds in (ROUNDS - 1, ROUNDS + 1):
        assert finish(twin, rounds) == finish(vector, rounds)


def test_new_opponents_wait_for_the_next_episode():
    vector = rg.sb3_env(rg.make("Cournot-v0", max_cycles=2), None, rg.adversaries.Constant(20))
    vector.reset()
    vector.set_opponents(rg.adversaries.Constant(40))
    paid = [900 * vector.step(np.zeros((1, 1)))[1].item() for _ in range(3)]
    assert paid == pytest.approx([25 * 45, 25 * 45, 25 * 25])


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: rg.vector_env(ENVS["unequal"](), "all"), "equal spaces"),
        (lambda: rg.vector_env(ENVS["bandit"](), "all", "OG"), "no opponents"),
        (lambda: rg.vector_env(ENVS["bandit"](), "active"), "unknown seat"),
        (lambda: rg.vector_env(ENVS["bandit"](), n_envs=0), "n_envs"),
        (lambda: rg.gym_env(ENVS["bandit"](), "all"), "one seat"),
        (lambda: rg.vector_env(rg.make("Cournot-v0", history=10**4), n_envs=10**5), "GiB"),
    ],
)
def test_a_wrong_seating_names_its_cause(attempt, cause):
    with pytest.raises(ValueError, match=cause):
        attempt()


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using")
@pytest.mark.parametrize("name", ["Cournot-v0", "random turns"])
def test_an_episode_through_torchrl(name):
    from torchrl.envs.libs.pettingzoo import PettingZooWrapper

    env, adapted = ENVS[name](), wrappers.NumericInfos(ENVS[name]())
    adapter = PettingZooWrapper(adapted)
    adapter.set_seed(3)
    rollout = adapter.rollout(100)
    assert rollout["next", "truncated"].ravel().tolist() == [False] * (ROUNDS - 1) + [True]
    env.reset(seed=3)
    env.reset()  # as set_seed and then rollout do
    for step in rollout:
        actions = dict(zip(env.agents, step["player", "action"].numpy(), strict=True))
        paid = list(env.step(actions)[1].values())
        assert step["next", "player", "reward"].ravel().tolist() == pytest.approx(paid)
    assert adapted.unwrapped.metrics() == env.unwrapped.metrics()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[(f"{name}-v0", {}) for name in ("Cournot", "GPUMarket", "Kelly", "Matrix", "Routing")],
        *[(f"{n}-v0", o) for n in ("Bilinear", "Quadratic") for o in ({}, {"bounds": None})],
        ("Matrix-v0", {"payoffs": [1e9 + np.eye(2), 1e9 - np.eye(2)]}),
    ],
)
def test_drawn_games_score_the_same_together_as_alone(name, options):
    env = rg.make(name, randomize=True, max_cycles=12, **options)
    together, alone = rg.play(env, "OptDA", seeds=9), rg.play(env, "OptDA", seeds=[7])
    for metric in ("regret", "linear_regret", "comparator"):
        found, expected = (getattr(each, metric)["player_1"] for each in (together, alone))
        np.testing.assert_array_equal(found[7], expected[0])
    for metric in ("gap", "linear_gap", "mean_gap", "residual"):
        np.testing.assert_array_equal(getattr(together, metric)[7], getattr(alone, metric)[0])
