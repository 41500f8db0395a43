import copy
import dataclasses
import functools
import json
import random
import sys
import traceback

import gymnasium as gym
import numpy as np
import outside_envs
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from gymnasium.wrappers import ClipReward, MaxAndSkipObservation, NormalizeObservation
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from outside_envs import SMALL, Drift, Echo, plain_episode, plain_run

import neurula
from neurula import GymTask, InputError
from neurula.core.randomness import Purpose, episode_seeds
from neurula.experiments.outside.python_task import InputStatistics
from neurula.experiments.outside.vector_stepping import VectorStepper
from neurula.experiments.saved_spaces import space_from_json, space_to_json


def evolve(task, extra=None, **keywords):
    keywords = {"generations": 2, "seed": 0, "workers": 1, **keywords}
    return neurula.evolve(task, settings=SMALL | (extra or {}), **keywords)


def replayed(env, folder):
    seeds = episode_seeds(0, Purpose.HELD_OUT, SMALL["run.test_episodes"])
    return np.mean([plain_episode(env, neurula.load(folder), seed)[0] for seed in seeds])


@pytest.mark.parametrize(
    ("name", "kwargs"),
    [("CartPole-v1", {}), ("Pendulum-v1", {"g": 3.0}), ("FrozenLake-v1", {"map_name": "8x8"})],
)
def test_champion_replays_exactly_through_gym_make(name, kwargs, tmp_path):
    result = evolve(name, {"task": kwargs}, out=tmp_path)
    assert replayed(gym.make(name, **kwargs), tmp_path) == result.returns[name]
    assert neurula.evaluate(tmp_path, workers=1)[name].mean_return == result.returns[name]


def test_cartpole_is_solved_with_no_settings():
    result = neurula.evolve("CartPole-v1", seed=1000, workers=1)
    assert result.stopped == "solved"
    env = gym.make("CartPole-v1")
    assert np.mean([plain_episode(env, result.policy, seed)[0] for seed in range(10)]) >= 475


BOX = spaces.Box(-1, 1, (2,))
OBSERVED = [
    spaces.Box(0, 255, (2, 3), np.uint8),
    spaces.Box(-np.inf, np.inf, (), np.float64),
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([[2, 3]], start=[[1, -1]]),
    spaces.MultiBinary([2, 2]),
    spaces.Text(3, charset="cab"),
    spaces.Dict([("z", BOX), ("a", spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]))]),
    spaces.OneOf([BOX, spaces.Box(2, 3, (1,))]),
    spaces.Box(0, 1, (2,), np.bool_),
]
ACTED = [
    spaces.Discrete(3, start=5),
    spaces.Discrete(2, start=-1),
    spaces.MultiDiscrete([[2, 4], [1, 3]], start=[[0, -2], [7, 1]]),
    spaces.MultiBinary([2, 2]),
    spaces.Box(np.array([-np.inf, 2, -np.inf]), np.array([np.inf, np.inf, -3]), dtype=np.float64),
    spaces.Box(0.1, 0.7, (2, 2), np.float64),
    spaces.Box(-3, 4, (2,), np.int8),
    spaces.Box(0.1, 0.3, (1,), np.float16),
    spaces.Box(-2, 5, ()),
]


@pytest.mark.parametrize(("observed", "acted"), list(zip(OBSERVED, ACTED, strict=True)), ids=str)
def test_every_kind_of_space_survives_evolve_save_and_load(observed, acted, tmp_path):
    task = GymTask(lambda: Echo(*copy.deepcopy((observed, acted))), max_episode_steps=3)
    result = evolve(task, out=tmp_path)
    assert replayed(task.make_env(), tmp_path) == result.returns["lambda"]
    for space in (observed, acted):
        assert space_from_json(json.loads(json.dumps(space_to_json(space)))) == space


@pytest.mark.parametrize(
    ("observed", "acted", "message"),
    [
        (spaces.Sequence(BOX), BOX, "no fixed size"),
        (BOX, spaces.Dict({"push": BOX}), "action space .* is not supported"),
    ],
)
def test_unsupported_spaces_are_explained(observed, acted, message):
    with pytest.raises(InputError, match=message):
        evolve(lambda: Echo(observed, acted))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 20), st.lists(st.integers(0, 99), min_size=1, max_size=3), st.integers(1, 40))
def test_side_by_side_equals_one_at_a_time(count, seeds, seats):
    task = GymTask(Drift, max_episode_steps=10, parallel_envs=seats, gain=1.0)
    networks = task.random_networks(0)[:count]
    assert_array_equal(task.run(networks, np.array(seeds), 10), plain_run(task, networks, seeds))


@pytest.mark.parametrize(
    ("env", "wrappers", "reuse", "seats"),
    [
        (Drift, [], True, 16),
        (outside_envs.DrawsFromNumpy, [], True, 1),
        (outside_envs.DrawsFromRandom, [], True, 1),
        (outside_envs.WearsOut, [], False, 16),
        (outside_envs.SharesState, [], True, 1),
        (Drift, [NormalizeObservation], False, 16),
        (Drift, [functools.partial(MaxAndSkipObservation, skip=2)], None, None),
    ],
)
def test_habits_do_not_make_results_depend_on_the_batch(env, wrappers, reuse, seats):
    before = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    task = GymTask(env, wrappers=wrappers, max_episode_steps=10).calibrated(0)
    networks, seeds = task.random_networks(1), np.array([5, 6])
    together = task.run(networks, seeds, 10)
    assert random.getstate() == before[0]
    assert_array_equal(np.random.get_state()[1], before[1])  # noqa: NPY002
    assert_array_equal(together, plain_run(task, networks, seeds))
    assert reuse is None or (task.reuse_envs, task.parallel_envs) == (reuse, seats)


@pytest.mark.parametrize("kwargs", [{}, {"sutton_barto_reward": True, "max_episode_steps": 30}])
def test_cartpoles_vector_form_gives_the_plain_episodes(kwargs):
    task = GymTask("CartPole-v1", **kwargs).calibrated(0)
    assert isinstance(task.player_maker()(), VectorStepper)
    networks, seeds = task.random_networks(2), np.array([7, 3, 7])
    played = task.run(networks, seeds, task.max_episode_steps)
    assert_array_equal(played, plain_run(task, networks, seeds))


def test_a_vector_form_that_differs_at_all_is_not_used():
    def heavier(**kwargs):
        members = CartPoleVectorEnv(**kwargs)
        members.gravity *= 1 + 1e-12
        return members

    spec = dataclasses.replace(gym.spec("CartPole-v1"), vector_entry_point=heavier)
    for task in (GymTask(spec), GymTask("CartPole-v1", wrappers=[NormalizeObservation])):
        assert not isinstance(task.player_maker()(), VectorStepper)


def test_a_rare_draw_from_a_global_generator_is_noticed_in_time():
    task = GymTask(outside_envs.DrawsRarely, max_episode_steps=12)
    networks, seeds = task.random_networks(1), np.arange(6)
    together = task.run(networks, seeds, 12)[0]
    apart = [task.replace().run(networks[[index]], seeds, 12)[0][0] for index in range(20)]
    assert_array_equal(together, apart)


def test_an_environment_that_ignores_its_seed_costs_a_warning():
    class Unseeded(Drift):
        def noise(self):
            return np.random.default_rng().normal()

    with pytest.warns(UserWarning, match="different episodes for one seed"):
        evolve(GymTask(Unseeded, max_episode_steps=5))


def test_environments_are_reused_and_closed():
    made, closed = [], []

    class Counted(Drift):
        def __init__(self):
            super().__init__()
            made.append(self)

        def close(self):
            closed.append(self)

    evolve(GymTask(Counted, max_episode_steps=5), generations=10)
    assert len(made) < 30
    assert set(closed) == set(made)


def test_inputs_are_standardised_and_stored(tmp_path):
    observed = spaces.Dict(a=spaces.Box(1000, 1001, (1,)), b=spaces.Discrete(2))
    task = GymTask(lambda: Echo(copy.deepcopy(observed), BOX), max_episode_steps=50)
    evolve(task, out=tmp_path)
    interface = neurula.load(tmp_path).interface
    assert_allclose(interface.shift, [1000.5, 0, 0], atol=0.03)
    assert_allclose(interface.scale, [12**0.5, 1, 1], rtol=0.05)
    unscaled = evolve(task, {"task.input_shift": 0, "task.input_scale": 1}).policy.interface
    assert_array_equal(unscaled.scaling, [[0, 0, 0], [1, 1, 1]])


def test_running_statistics_match_numpy():
    data = np.random.default_rng(0).uniform(5, 9, (257, 1)).astype(np.float32)
    statistics = InputStatistics(GymTask(Drift).interface)
    for row in [*data, [np.nan]]:
        statistics.add(row)
    assert_allclose(list(statistics.scaling().values()), [[data.mean()], [1 / data.std()]], 1e-3)


def test_step_limits():
    assert GymTask("CartPole-v1").max_episode_steps == 500
    assert evolve(lambda: gym.make("Pendulum-v1", 7)).config["task"]["max_episode_steps"] == 7
    longer = evolve("Pendulum-v1", {"task.max_episode_steps": 210}, generations=1)
    assert longer.steps == 8 * 2 * 210
    with pytest.raises(InputError, match=r"no step limit.*task.max_episode_steps"):
        evolve(GymTask(Drift, gain=0.0, length=-1, wrappers=[NeverEnds]))
    with pytest.warns(UserWarning, match="no step limit, so episodes are cut at 1,000"):
        evolve("Blackjack-v1")


class NeverEnds(gym.Wrapper):
    def step(self, action):
        return *self.env.step(action)[:2], False, False, {}


@pytest.mark.parametrize(
    ("task", "extra", "message"),
    [
        ("CartPol-v1", {}, "Did you mean 'CartPole-v1'"),
        ("Foragin", {}, "Did you mean 'Foraging'"),
        ("Pendulum-v1", {"task.gg": 9.8}, "'gg'. Did you mean 'g'"),
        ("Pendulum-v1", {"task.g": "9,8"}, "task.g is '9,8'"),
        ("Pendulum-v1", {"task.max_episode_step": 9}, "Did you mean 'max_episode_steps'"),
        ("Pendulum-v1", {"task.input_scale": [1.0]}, "1 numbers, but the task has 3"),
        ("Pendulum-v1", {"task.wrappers": ["os:system"]}, "never choose it"),
        (lambda **kwargs: Drift(**kwargs), {"task.gian": 1}, "Unknown task setting 'gian'"),
        ("no_such_module:Robot-v0", {}, "no module 'no_such_module'"),
        ("no_such_file.py:Robot", {}, "no file no_such_file.py"),
        ("outside_envs:Drif", {}, "Did you mean 'Drift'"),
        (lambda policy: 1.0, {}, "FunctionTask"),
        (lambda: None, {}, "should give one gymnasium.Env"),
        (3, {}, "The task is 3"),
    ],
)
def test_bad_input_is_explained(task, extra, message):
    with pytest.raises(InputError, match=message):
        evolve(task, extra)


ROBOT = """
import pathlib, gymnasium, outside_envs
pathlib.Path(__file__).with_suffix(".ran").touch()
class RobotEnv(outside_envs.Drift): pass
gymnasium.register("{0}-v0", RobotEnv)
"""


@pytest.mark.filterwarnings("ignore:.*Overriding environment")  # The file runs at each naming.
@pytest.mark.parametrize("name", ["{0}.py:RobotEnv", "{0}:RobotEnv", "{0}:{0}-v0"])
def test_own_code_runs_only_when_the_user_names_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_robot.py").write_text(ROBOT.format("own_robot"))
    name, extra = name.format("own_robot"), {"task.max_episode_steps": 9, "task.gain": 0.25}
    try:
        whole = evolve(name, extra, generations=4)
        evolve(name, extra, out="run")
    finally:
        sys.modules.pop("own_robot", None)
        del gym.registry["own_robot-v0"]
    (tmp_path / "own_robot.ran").unlink()

    (tmp_path / "edited.toml").write_text(f"tasks = [{name!r}]")
    for attempt in (
        lambda: neurula.resume("run", generations=4),
        lambda: neurula.evaluate("run"),
        lambda: neurula.evolve(start="run"),
        lambda: neurula.evolve(config="edited.toml"),
    ):
        with pytest.raises(InputError, match="with --task or task="):
            attempt()
    neurula.load("run")
    assert not (tmp_path / "own_robot.ran").exists()

    try:
        assert neurula.resume("run", generations=4, task=name, workers=1).returns == whole.returns
    finally:
        sys.modules.pop("own_robot", None)
        del gym.registry["own_robot-v0"]


@pytest.fixture
def received():
    """Registers Options-v0, and gives the keyword arguments that it was last built with."""
    last = {}

    def make(**kwargs):
        last.clear()
        last.update(kwargs)
        return Drift()

    gym.register("Options-v0", make, max_episode_steps=5, kwargs={"nothing": 1})
    yield last
    del gym.registry["Options-v0"]


def test_plain_arguments_come_back_from_the_folder(received, tmp_path):
    kwargs = {"nothing": None, "flag": True, "sizes": [1, [2.5, None]], "count": np.int64(3)}
    whole = evolve(GymTask("Options-v0", **kwargs), generations=4)
    evolve(GymTask("Options-v0", **kwargs), out=tmp_path)
    received.clear()
    assert neurula.resume(tmp_path, generations=4, workers=1).returns == whole.returns
    assert received == kwargs


@pytest.mark.parametrize(
    "keywords",
    [
        {"wrappers": [functools.partial(ClipReward, max_reward=1)]},
        {"shape": (2, 3)},
        {"mode": "none"},
        {"bound": np.inf},
        {"table": np.eye(2)},
        {"backend": "os"},
        {"nested": {"backend": None}},
    ],
    ids=str,
)
def test_what_a_file_cannot_hold_or_choose_is_asked_for_again(keywords, received, tmp_path):
    task = GymTask("Options-v0", **keywords)
    whole = evolve(task, generations=4)
    evolve(task, out=tmp_path)
    received.clear()
    for attempt in (neurula.evaluate, neurula.resume):
        with pytest.raises(InputError, match="with --task or task="):
            attempt(tmp_path)
    assert not received
    assert neurula.resume(tmp_path, generations=4, task=task, workers=1).returns == whole.returns
    assert repr(received) == repr({"nothing": 1} | keywords) or "wrappers" in keywords


def test_the_bare_id_cannot_stand_in_for_a_wrapped_environment(tmp_path):
    wrapped = ClipReward(gym.make("CartPole-v1"), max_reward=0.5)
    clip = functools.partial(ClipReward, max_reward=0.5)
    for index, task in enumerate([wrapped, GymTask("CartPole-v1", wrappers=[clip])]):
        folder = tmp_path / str(index)
        result = evolve(task, out=folder)
        assert replayed(wrapped, folder) == result.returns["CartPole-v1"]
        with pytest.raises(InputError, match="CartPole-v1 now has none"):
            neurula.evaluate(folder, task="CartPole-v1")


@pytest.mark.parametrize("part", [0, 1], ids=["observation", "reward"])
def test_nan_never_wins(part):
    class Breaks(Drift):
        def step(self, action):
            answer = list(super().step(action))
            answer[part] = answer[part] * np.nan if action[0] > 0.9 else answer[part]
            return tuple(answer)

    with pytest.warns(RuntimeWarning, match="scores were NaN") as caught:
        result = evolve(GymTask(Breaks, max_episode_steps=4), {"algorithm.population": 40})
    assert len(caught) == 1
    assert np.isfinite(result.returns["Breaks"])


@pytest.mark.parametrize(
    ("fault", "error", "text"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "1 / 0"),
        (lambda: None, TypeError, "Faulty.step returned None"),
        (lambda: ([0], None, False, False, {}), TypeError, "Faulty.step gave the reward None"),
        (lambda: ([0], 0, False, {}), TypeError, "observation, reward, terminated, truncated"),
    ],
)
@pytest.mark.parametrize("after", [0, 2])
def test_a_faulty_step_ends_the_run_and_loses_no_generation(fault, error, text, after, tmp_path):
    generations = []

    class Faulty(Drift):
        def step(self, action):
            return fault() if len(generations) == after else super().step(action)

    task = GymTask(Faulty, max_episode_steps=5)
    with pytest.raises(error) as caught:
        evolve(task, generations=4, out=tmp_path, callback=generations.append)
    assert text in "".join(traceback.format_exception(caught.value))
    if after:
        generations.append("mended")
        resumed = neurula.resume(tmp_path, task=task, workers=1, callback=generations.append)
        assert [generation.number for generation in generations[3:]] == [3, 4]
        assert resumed.returns == evolve(task, generations=4).returns


@pytest.mark.parametrize(
    "plugins",
    [{"algorithm": "cma"}, {"algorithm": "one-plus-lambda"}, {"encoding": "developmental"}],
    ids=str,
)
def test_default_settings_suit_other_plugins(plugins):
    result = neurula.evolve(GymTask(Drift, max_episode_steps=12), generations=20, seed=0, **plugins)
    assert result.returns["Drift"] > 12 * (3 - 0.6)  # Doing nothing leaves it 0.9 from zero.
