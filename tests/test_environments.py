"""The Gymnasium side of compiled tasks: the API, the vector form, rendering and bad input."""

import copy
import pickle
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.testing import assert_array_equal

from neurula import CompiledTask, InputError, Networks, Policy
from neurula.core.compiled_task import Rules
from neurula.core.env import CompiledEnv
from neurula.core.jit import inline
from neurula.core.randomness import below
from neurula.core.simd import LANES
from neurula.core.vector_env import CompiledVectorEnv

FORAGING, BALL, POLE = (f"neurula/{name}-v0" for name in ("Foraging", "BallThrow", "DoublePole"))
FAMILIES = [FORAGING, BALL, POLE]
ALL = [*FAMILIES, "neurula/ForagingTwoZone-v0", "neurula/ForagingWaitToEat-v0"]
# Settings under which short episodes differ by seed, and end in more than one way.
VARIED = {BALL: {"release_threshold": 0.7}, POLE: {"start_noise": 0.05}}


def assert_same(first, second):
    assert data_equivalence(first, second, exact=True), f"{first}\n!=\n{second}"


def random_actions(env, count):
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(count)]


def both_forms(name, count, mode, **options):
    options = {"max_episode_steps": 9, **VARIED.get(name, {}), **options}
    native = gym.make_vec(name, count, autoreset_mode=mode, **options)
    return native, SyncVectorEnv([lambda: gym.make(name, **options)] * count, autoreset_mode=mode)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"), [*((name, {}) for name in ALL), (POLE, {"velocities": False})]
)
def test_passes_gymnasiums_checks(name, options, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make(name, **options).unwrapped
    assert env.metadata["render_modes"] == ["human", "rgb_array", "ansi"]
    check_env(env)


@pytest.mark.parametrize("name", ALL)
def test_registration_agrees_with_the_task(name):
    task, spec = gym.make(name).unwrapped.task, gym.spec(name)
    assert task.id == name
    assert (task.max_episode_steps, task.threshold) == (
        spec.max_episode_steps,
        spec.reward_threshold,
    )
    assert gym.make_vec(name).task == task.replace(max_episode_steps=task.max_episode_steps)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_policy_earns_its_rollout_return(name):
    env = gym.make(name, max_episode_steps=150, **VARIED.get(name, {}))
    task, seeds = env.unwrapped.task, np.array([0, 7, 2**63 - 1])
    weights = np.random.default_rng(0).normal(0, 1, (40, 5, task.port.first_neuron + 5))
    networks = Networks(weights, task.port)
    returns, steps = task.run(networks, seeds, 150)
    assert len(np.unique(returns)) > 3
    for index, episode in np.ndindex(returns.shape):
        policy, (observation, _) = (
            Policy(networks, task.interface, index),
            env.reset(seed=seeds[episode]),
        )
        rewards, ends = [], []
        while not any(ends):
            observation, reward, *ends, _ = env.step(policy(observation))
            rewards.append(reward)
        assert (sum(rewards), len(rewards)) == (returns[index, episode], steps[index, episode])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("count", [1, LANES + 3])
@pytest.mark.parametrize("name", ALL)
def test_vector_form_equals_sync_vector_env(name, count, mode):
    native, sync = both_forms(name, count, mode)
    assert isinstance(native, CompiledVectorEnv)
    assert native.metadata == sync.metadata
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    assert_same(native.reset(seed=5), sync.reset(seed=5))
    ends = 0
    for actions in random_actions(native, 45):
        result = native.step(actions)
        assert_same(result, sync.step(actions))
        over = result[2] | result[3]
        ends += over.sum()
        if mode is AutoresetMode.DISABLED and over.any():
            assert_same(*(envs.reset(options={"reset_mask": over}) for envs in (native, sync)))
    assert ends >= 4 * count


@pytest.mark.parametrize(
    ("name", "state"), [(FORAGING, {"position": (0, 0)}), (POLE, [1, 0, 0.1, 0, 0, 0])]
)
def test_vector_resets_equal_sync_vector_env(name, state):
    forms = both_forms(name, 3, AutoresetMode.NEXT_STEP, render_mode="ansi", trail=4)
    mask = np.array([True, False, True])
    for arguments in [
        {"seed": [3, 2**70, 3]},
        {},
        {"seed": 2**63 - 2},
        {"seed": [None, 1, None]},
        {"options": {"state": state}},
        {"seed": 8, "options": {"reset_mask": mask}},
        {"options": {"reset_mask": ~mask, "state": state}},
    ]:
        assert_same(*(envs.reset(**copy.deepcopy(arguments)) for envs in forms))
        for actions in random_actions(forms[0], 6):
            assert_same(*(envs.step(actions) for envs in forms))
            assert_same(*(envs.render() for envs in forms))
        assert_same(tuple(forms[0].state), forms[1].get_attr("state"))


def test_unseeded_episodes_all_differ():
    envs, grids = [gym.make(FORAGING), gym.make(FORAGING)], set()
    vector = gym.make_vec(FORAGING, 4)
    for _ in range(3):
        for env in (*envs, vector):
            env.reset()
        states = [env.unwrapped.state for env in envs] + vector.state
        grids |= {state["grid"].tobytes() for state in states}
    assert len(grids) == 18


@pytest.mark.parametrize("name", ALL)
def test_a_state_carries_an_episode_over(name):
    first, second = gym.make(name, **VARIED.get(name, {})), gym.make(name, **VARIED.get(name, {}))
    first.reset(seed=1)
    idle = np.zeros(first.action_space.shape)
    observation = first.step(idle + (0.5 if name in (BALL, POLE) else 0))[0]
    assert_same(second.reset(seed=2, options={"state": first.unwrapped.state})[0], observation)
    for _ in range(8):
        assert_same(first.step(idle), second.step(idle))
    assert_same(first.unwrapped.state, second.unwrapped.state)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("make", [gym.make, lambda name: gym.make_vec(name, 20)])
def test_a_copy_goes_on_independently(make, clone):
    env = make(FORAGING)
    env.reset(seed=0)
    first, *actions = random_actions(env, 30)
    env.step(first)
    twin = clone(env)
    assert_same([env.step(action) for action in actions], [twin.step(action) for action in actions])
    assert_same(env.reset(), twin.reset())


@pytest.mark.parametrize(
    ("name", "action", "message"),
    [
        (POLE, [np.nan], "NaN"),
        (POLE, 0.5, r"shape \(\), expected \(1,\)"),
        (BALL, [0, np.nan], "NaN"),
        (BALL, [[0, 0]], r"shape \(1, 2\)"),
        (BALL, "throw", "not an array of numbers"),
        (BALL, [0, [0]], "not an array of numbers"),
        (FORAGING, [0, 0, 0, np.nan], "NaN"),
        (FORAGING, [0, 0.5, 0, 0], "outside its space.*MultiBinary"),
        (FORAGING, [2, 0, 0, 0], "outside its space"),
        (FORAGING, [-1, 0, 0, 0], "outside its space"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(name, action, message):
    env = gym.make(name).unwrapped
    env.reset(seed=0)
    before = env.state
    with pytest.raises(InputError, match=message):
        env.step(action)
    assert_same(env.state, before)


def test_a_bad_action_in_a_batch_is_named_unless_it_is_ignored():
    envs, actions = gym.make_vec(BALL, 20), np.tile([1.0, -1.0], (20, 1))
    envs.reset(seed=0)
    with pytest.raises(InputError, match=r"shape \(19, 2\), expected \(20, 2\)"):
        envs.step(actions[1:])
    actions[18, 0] = np.nan
    with pytest.raises(InputError, match=r"environment 18 .* NaN"):
        envs.step(actions)
    assert not envs.state.any()
    actions[18] = 0, 1
    envs.step(actions)
    actions[18] = np.nan
    assert not envs.step(actions)[0][18].any()


def test_actions_are_clipped_and_not_rounded():
    def velocity(action):
        env = gym.make(POLE)
        env.reset()
        env.step(action)
        return env.unwrapped.state[1]

    assert velocity([1]) == velocity([7.5]) == velocity([np.inf])
    assert velocity(np.array([0.1])) != velocity(np.array([0.1], np.float32))


def test_a_step_needs_a_running_episode():
    thrown = gym.make(BALL)
    timed_out = thrown.unwrapped.task.replace(max_episode_steps=1).make_env()
    batch = gym.make_vec(BALL, 2, autoreset_mode="Disabled")
    for env, action in ((thrown, [0, 1]), (timed_out, [0, 0]), (batch, [[0, 0], [0, 1]])):
        with pytest.raises(gym.error.ResetNeeded):
            env.step(action)
        for _ in range(2):
            env.reset()
            env.step(action)
            with pytest.raises(InputError, match=r"has ended.*reset\("):
                env.step(action)


@pytest.mark.parametrize("limit", [200, -1])
def test_the_step_limit_can_be_raised_or_lifted(limit):
    single, batch = (make(FORAGING, max_episode_steps=limit) for make in (gym.make, gym.make_vec))
    for env, action in ((single, [0] * 4), (batch, [[0] * 4])):
        env.reset()
        truncations = np.flatnonzero([env.step(action)[3] for _ in range(200)])
        assert truncations.tolist() == ([199] if limit == 200 else [])


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (FORAGING, {"poisson": 3}, "Did you mean 'poison'"),
        (FORAGING, {"poison": 900}, "only 870 cells"),
        (FORAGING, {"shaping": "log"}, "setting of training"),
        (FORAGING, {"trail": -1}, "trail is -1"),
        (BALL, {"release_threshold": 1}, "release_threshold"),
        (BALL, {"gravity": "high"}, "gravity"),
        (POLE, {"start_angle": 4}, "radians"),
        (POLE, {"cart_mass": 0}, "cart_mass"),
    ],
)
def test_bad_arguments_are_refused(make, name, options, message):
    with pytest.raises(InputError, match=message):
        make(name, **options)


@pytest.mark.parametrize(
    ("made", "reset", "message"),
    [
        ({"num_envs": 0}, {}, "num_envs is 0"),
        ({"num_envs": 10**13}, {}, "memory"),
        ({"autoreset_mode": "same_step"}, {}, "Did you mean 'SameStep'"),
        ({"render_mode": "rgb"}, {}, "render mode"),
        ({}, {"seed": -1}, "seed is -1"),
        ({}, {"seed": [1, 2]}, "2 seeds"),
        ({}, {"options": {"sate": [0, 0]}}, "Did you mean 'state'"),
        ({}, {"options": {"reset_mask": [1]}}, "expected bool"),
        ({"num_envs": 2}, {"options": {"reset_mask": [True, False]}}, "first reset"),
    ],
)
def test_bad_vector_arguments_are_refused(made, reset, message):
    with pytest.raises(InputError, match=message):
        gym.make_vec(BALL, **made).reset(**reset)


@pytest.mark.parametrize(
    ("name", "action"), [(FORAGING, [1, 0, 0, 0]), (BALL, [1, 0]), (POLE, [1])]
)
def test_frames_follow_the_episode_and_its_trail(name, action):
    plain, trailed = (gym.make(name, render_mode="rgb_array", trail=steps) for steps in (0, 30))
    start = {BALL: [0, 4], POLE: [0, 3, 0, 0, 0, 0], FORAGING: {"position": (9, 9)}}[name]
    for _ in range(2):  # A reset clears the trail.
        for env in (plain, trailed):
            env.reset(seed=0, options={"state": start})
        first = plain.render()
        assert_array_equal(trailed.render(), first)
        for env in (plain, trailed) * 4:
            env.step(action)
        below_caption = [frame[40:] for frame in (first, plain.render(), trailed.render())]
        assert len({frame.tobytes() for frame in below_caption}) == 3
        assert len({frame.shape for frame in below_caption}) == 1


def test_the_arena_as_text():
    options = {"size": 3, "zone_size": 1, "food": 0, "poison": 0}
    env = gym.make(FORAGING, render_mode="ansi", trail=5, **options)
    grid = [[0, 0, 2], [0, 0, 0], [1, 0, 0]]
    env.reset(options={"state": {"grid": grid, "position": (0, 0), "heading": 0}})
    env.step([1, 0, 0, 0])
    env.step([1, 0, 1, 0])
    rows = ["step 2  return 0", "# # # # #", "# o     #", "# . >   #", "# .   x #", "# # # # #"]
    assert env.render().splitlines() == rows


def test_the_window_shows_the_frame(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    shown, drawn = (gym.make(BALL, render_mode=mode) for mode in ("human", "rgb_array"))
    for env in (shown, drawn):
        env.reset()
        env.step([1, 0])
    on_screen = pygame.surfarray.array3d(pygame.display.get_surface())
    assert_array_equal(on_screen.swapaxes(0, 1), drawn.render())
    assert_same(copy.deepcopy(shown).unwrapped.state, drawn.unwrapped.state)
    shown.close()
    assert not pygame.display.get_init()


@inline
def place_walker(corridor, block, lane, key):
    block.integers[0, lane] = 1 + below(key, corridor["length"])[1]


@inline
def see_walkers(corridor, block):
    for lane in range(LANES):
        block.observations[0, lane] = block.integers[0, lane]


@inline
def move_walkers(corridor, block):
    for lane in range(LANES):
        block.integers[0, lane] += block.actions[0, lane]
        block.rewards[lane] = -1
        block.running[lane] &= block.integers[0, lane] != 0


class Corridor(CompiledTask):
    """A stranger's task: unregistered, with plain loops, discrete actions and no pictures."""

    name: ClassVar[str] = "Corridor"
    rules: ClassVar[Rules] = Rules(place_walker, see_walkers, move_walkers, integers=1)
    max_episode_steps: int = 6
    length: int = 4

    @property
    def observation_space(self):
        return spaces.Box(0, 10, (1,))

    @property
    def action_space(self):
        return spaces.Discrete(3, start=-1)


class CorridorWithText(Corridor):
    def draw_text(self, scene):
        return "".join(str(past.integers[0]) for past in scene.trail)


def test_a_strangers_task_gets_both_forms():
    task = Corridor(length=3)
    native, sync = CompiledVectorEnv(task, num_envs=20), SyncVectorEnv([task.make_env] * 20)
    assert_same(native.reset(seed=0), sync.reset(seed=0))
    for actions in random_actions(native, 30):
        assert_same(native.step(actions), sync.step(actions))

    env = task.make_env()
    check_env(env, skip_render_check=True)
    (place,), _ = env.reset(seed=0)
    assert_same(env.state, {"integers": np.array([place], np.int32)})
    with pytest.raises(InputError, match="outside its space"):
        env.step(2)
    with pytest.raises(InputError, match="cannot be set"):
        env.reset(options={"state": [1]})
    with pytest.raises(InputError, match="cannot be rendered"):
        task.make_env("rgb_array")


def test_a_strangers_task_renders_with_one_method():
    env = CompiledEnv(CorridorWithText(), render_mode="ansi", length=1)
    assert env.metadata["render_modes"] == ["ansi"]
    env.trail = 2
    env.reset()
    for action in (1, 1, 1, -1):
        env.step(action)
    assert env.render() == "343"
