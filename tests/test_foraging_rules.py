"""Each rule of the three foraging tasks, on small arenas and against a plain twin."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_tasks import PlainArena

from neurula import InputError

NORTH, EAST, SOUTH, WEST = range(4)
FOOD, POISON = 1, 2
TASKS = ["Foraging", "ForagingTwoZone", "ForagingWaitToEat"]


def laid_out(picture, position, heading=NORTH, name="Foraging", **options):
    """Start on rows such as "o.x ... ...", north first: o is food, and x poison."""
    grid = [[".ox".index(cell) for cell in row] for row in reversed(picture.split())]
    env = gym.make(f"neurula/{name}-v0", size=len(grid), zone_size=1, food=0, poison=0, **options)
    state = {"grid": grid, "position": position, "heading": heading}
    return env, env.reset(seed=0, options={"state": state})[0]


def play(env, script):
    """Return the rewards of steps such as "FL - M": forward and left, nothing, mouth."""
    return [env.step([motor in word for motor in "FLRM"])[1] for word in script.split()]


def pose(env):
    return env.unwrapped.state["position"], env.unwrapped.state["heading"]


@pytest.mark.parametrize(
    ("position", "heading", "seen"),
    [
        ((1, 1), NORTH, [0, 1, 1, 0]),
        ((1, 1), EAST, [0, 0, 0, 1]),
        ((1, 1), SOUTH, [0, 1, 0, 0]),
        ((1, 1), WEST, [0, 0, 0, 1]),
        ((0, 1), NORTH, [0, -1, 1, 1]),
        ((2, 0), NORTH, [1, 0, 0, -1]),
        ((0, 2), WEST, [1, -1, -1, -1]),
    ],
)
def test_sensors_see_items_alike_and_walls(position, heading, seen):
    assert laid_out("ox. ... ..o", position, heading)[1][:4].tolist() == seen


@pytest.mark.parametrize(("cell", "smells"), [("o", {1}), ("x", {-1}), (".", {1, -1})])
def test_smell_is_reliable_only_on_an_item(cell, smells):
    env, _ = laid_out(cell, (0, 0))
    assert {env.step([0, 0, 0, 0])[0][4] for _ in range(40)} == smells


def test_noise_is_fair_and_the_same_for_every_agent_in_an_arena():
    def smells(seed, action):
        env = gym.make("neurula/Foraging-v0", food=0, poison=0, max_episode_steps=4000)
        env.reset(seed=seed)
        return np.array([env.step(action)[0][4] for _ in range(4000)])

    idle = smells(0, [0, 0, 0, 0])
    assert (idle == smells(0, [1, 1, 0, 1])).all()
    for other in (1, np.roll(idle, 1), smells(1, [0, 0, 0, 0])):
        assert abs(np.mean(idle * other)) < 0.06


@pytest.mark.parametrize(
    ("script", "position", "heading"),
    [
        ("F", (1, 2), NORTH),
        ("L", (1, 1), WEST),
        ("R", (1, 1), EAST),
        ("LR", (1, 1), NORTH),
        ("FL", (0, 1), WEST),
        ("FLR", (1, 2), NORTH),
        ("F F F", (1, 2), NORTH),
        ("FR F FR F F", (2, 0), SOUTH),
    ],
)
def test_turning_comes_before_moving_and_walls_stop_it(script, position, heading):
    env, _ = laid_out("... ... ...", (1, 1))
    play(env, script)
    assert pose(env) == (position, heading)


@pytest.mark.parametrize(("cell", "worth"), [("o", 1), ("x", -1), (".", 0)])
@pytest.mark.parametrize(
    ("name", "script", "bites"),
    [
        ("Foraging", "M M", [1, 0]),
        ("Foraging", "- - M", [0, 0, 1]),
        ("Foraging", "LM RM FM LRM", [0, 0, 0, 1]),  # Pushing at a wall is not standing still.
        ("ForagingWaitToEat", "- M - M", [0, 1, 0, 0]),
        ("ForagingWaitToEat", "M M M M", [0, 0, 0, 0]),
        ("ForagingWaitToEat", "- - M - M", [0, 0, 0, 0, 1]),
        ("ForagingWaitToEat", "- L M - M", [0, 0, 0, 0, 1]),
        ("ForagingWaitToEat", "- F M F LR M", [0, 0, 0, 0, 0, 1]),
    ],
)
def test_eating(name, script, bites, cell, worth):
    env, _ = laid_out(cell, (0, 0), name=name)
    assert play(env, script) == [worth * bite for bite in bites]


def test_a_longer_wait():
    env, _ = laid_out("o", (0, 0), name="ForagingWaitToEat", wait=3)
    assert play(env, "- M - - M") == [0, 0, 0, 0, 1]


def test_eaten_items_do_not_return():
    env, _ = laid_out("o. x.", (0, 0))
    assert play(env, "FM M R FR M R FR M") == [0, 1, 0, 0, -1, 0, 0, 0]
    assert not env.unwrapped.state["grid"].any()


@pytest.mark.parametrize(("name", "north_east"), [("Foraging", 0), ("ForagingTwoZone", 15)])
def test_layouts(name, north_east):
    envs = gym.make_vec(f"neurula/{name}-v0", 2000)
    envs.reset(seed=0)
    states = envs.state
    grids = np.array([state["grid"] for state in states])
    food, poison = grids == FOOD, grids == POISON
    assert (food.sum((1, 2)) == 30).all()
    assert (food[:, 20:, 20:].sum((1, 2)) == north_east).all()
    assert (food[:, :10, :10].sum((1, 2)) == 30 - north_east).all()
    assert (poison.sum((1, 2)) == 250).all()
    assert abs(food[:, :10, :10].mean(0) - (30 - north_east) / 100).max() < 0.05
    assert abs(poison.sum(0) / (~food).sum(0) - 250 / 870).max() < 0.06
    for axis in (0, 1):
        counts = np.bincount([state["position"][axis] for state in states])
        assert len(counts) == 30
        assert abs(counts - 2000 / 30).max() < 35
    assert abs(np.bincount([state["heading"] for state in states]) - 500).max() < 80


def test_an_arena_can_be_full():
    env = gym.make("neurula/ForagingTwoZone-v0", size=6, zone_size=3, food=17, poison=19)
    env.reset(seed=0)
    assert np.bincount(env.unwrapped.state["grid"].ravel()).tolist() == [0, 17, 19]


@pytest.mark.parametrize("name", TASKS)
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(size=st.integers(2, 12), seed=st.integers(0, 2**64))
def test_matches_the_plain_twin(name, size, seed):
    zone = size // 2
    env = gym.make(f"neurula/{name}-v0", size=size, zone_size=zone, food=zone**2, poison=size)
    observation, _ = env.reset(seed=seed)
    twin = PlainArena(env.unwrapped.state, wait=2 if "Wait" in name else None)
    actions = np.random.default_rng(seed).random((150, 4)) < [0.4, 0.2, 0.2, 0.4]
    for step, action in enumerate(actions, 1):
        assert observation[:4].tolist() == twin.look()
        assert observation[4] in ([twin.smell()] if twin.smell() else [1, -1])
        observation, *outcome, _ = env.step(action)
        assert outcome == [twin.step(*action), False, step == 150]


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"position": (30, 0)}, "position.*0 to 29"),
        ({"position": (0.5, 0)}, "position"),
        ({"heading": 4}, "heading"),
        ({"heading": "north"}, "heading"),
        ({"heading": np.nan}, "heading"),
        ({"grid": np.zeros((32, 32))}, r"\(32, 32\).*\(30, 30\)"),
        ({"grid": np.full((30, 30), 3)}, "0 to 2"),
        ({"positon": (0, 0)}, "Did you mean 'position'"),
        ([1, 2], "dictionary"),
    ],
)
def test_a_bad_state_is_refused(state, message):
    with pytest.raises(InputError, match=message):
        gym.make("neurula/Foraging-v0").reset(options={"state": state})
