"""What every task promises."""

import math
import warnings

import numpy as np
from gymnasium.utils.env_checker import check_env

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.block import Block, new_blocks
from neurula.core.compiled_task import CompiledTask
from neurula.core.networks import Networks
from neurula.core.policy import Policy
from neurula.core.simd import LANES
from neurula.core.task import Task
from neurula.testing.common import COMMON_CHECKS, require

_SEEDS, _MAX_STEPS = np.array([5, 0, 2**31 - 1]), 200
_GUARD, _UNTOUCHED = 64 * LANES, 77  # How many numbers follow each array, and their value.
_STATE = ("reals", "integers", "cells")


def _networks(task: Task, count: int) -> Networks:
    port, neurons = task.port, task.port.outputs + 2
    shape = count, neurons, port.first_neuron + neurons
    return Networks(np.random.default_rng(0).uniform(-1, 1, shape), port)


def _limit(task: Task) -> int:
    return min(task.max_episode_steps, _MAX_STEPS)


def _guarded_block(task: CompiledTask, filling: int = 0) -> tuple[Block, dict[str, Array]]:
    """Return a block, and the memory that follows each of its arrays."""
    arrays, guards = [], {}
    for name, blocks in new_blocks(1, task.sizes)._asdict().items():
        memory = aligned_zeros(blocks.size + _GUARD, blocks.dtype)
        memory[: blocks.size], memory[blocks.size :] = filling, _UNTOUCHED
        arrays.append(memory[: blocks.size].reshape(blocks.shape[1:]))
        guards[name] = memory[blocks.size :]
    return Block(*arrays), guards


def _states(block: Block) -> list[bytes]:
    """Return each lane's state."""
    parts = block.reals.T, block.integers.T, block.cells
    return [b"".join(part[lane].tobytes() for part in parts) for lane in range(LANES)]


def check_kernels_stay_in_their_arrays(task: Task) -> None:
    """Kernels check no bounds, so this looks for writes past the end of each array."""
    if not isinstance(task, CompiledTask):
        return
    (reset, observe, step), constants = task.rules[:3], task.record[0]
    (block, guards), space = _guarded_block(task), task.action_space
    space.seed(0)
    for lane in range(LANES):
        reset(constants, block, lane, lane)
    block.running[:] = 1
    for _ in range(_limit(task)):
        observe(constants, block)
        block.actions[:] = np.array([np.ravel(space.sample()) for _ in range(LANES)]).T
        step(constants, block)
    for name, guard in guards.items():
        advice = "Raise its size in `Rules` or `cells`." if name in _STATE else "Check the spaces."
        require((guard == _UNTOUCHED).all(), task, f"a kernel writes past block.{name}. {advice}")


def check_reset_and_observe_keep_to_their_jobs(task: Task) -> None:
    """`reset` sets all of one lane's state and nothing else, and `observe` sets none."""
    if not isinstance(task, CompiledTask):
        return
    (reset, observe, _), constants = task.rules[:3], task.record[0]
    (block, _), (used, _) = _guarded_block(task), _guarded_block(task, filling=1)
    before = _states(used)
    reset(constants, used, 3, 5)
    reset(constants, block, 0, 5)
    after = _states(used)
    require(
        after[3] == _states(block)[0], task, "reset must set all the state, from the key alone."
    )
    require(after[:3] + after[4:] == before[:3] + before[4:], task, "reset must set only its lane.")
    for lane in range(LANES):
        reset(constants, block, lane, lane)
    before = _states(block)
    observe(constants, block)
    require(_states(block) == before, task, "observe must not change the state.")


def check_episodes_are_independent(task: Task) -> None:
    """An episode depends on its network and its seed, and not on what is played beside it."""
    networks, limit = _networks(task, LANES + 3), _limit(task)
    returns, steps = task.run(networks, _SEEDS, limit)
    shape = len(networks), len(_SEEDS)
    require(returns.shape == steps.shape == shape, task, "run must return two (networks, seeds).")
    require(steps.min() >= 1 and steps.max() <= limit, task, "run must keep to the step limit.")
    require(np.isfinite(returns).all(), task, "random networks got NaN or infinite returns.")
    backwards = task.run(networks[::-1], _SEEDS[::-1].copy(), limit)[0][::-1, ::-1]
    alone = task.run(networks[[4]], _SEEDS[1:2], limit)[0]
    same = np.array_equal(returns, backwards) and alone[0, 0] == returns[4, 1]
    require(same, task, "an episode must depend on nothing but its network and its seed.")


def check_determinism_is_true(task: Task) -> None:
    """A task that says it is deterministic is only ever played on one seed."""
    if task.deterministic:
        returns, _ = task.run(_networks(task, LANES), _SEEDS, _limit(task))
        same = (returns == returns[:, :1]).all()
        require(same, task, "it says that it is deterministic, but seeds give different returns.")


def check_environment_plays_the_same_episodes(task: Task) -> None:
    """A policy in `make_env` earns what `run` gives it, and sees only what the space allows."""
    networks, limit = _networks(task, 3), _limit(task)
    returns, steps = task.run(networks, _SEEDS, limit)
    with task.make_env() as env:
        for index, seed in enumerate(_SEEDS.tolist()):
            policy, (observation, _) = Policy(networks, task.interface, index), env.reset(seed=seed)
            total, taken, over = 0.0, 0, False
            while not over and taken < limit:
                is_inside = observation in env.observation_space
                require(is_inside, task, f"the observation {observation} is outside its space.")
                observation, reward, terminated, truncated, _ = env.step(policy(observation))
                total, taken, over = total + float(reward), taken + 1, terminated or truncated
            same = (total, taken) == (returns[index, index], steps[index, index])
            require(same, task, f"make_env and run play different episodes for the seed {seed}.")


def check_gymnasium_accepts_the_environment(task: Task) -> None:
    """Gymnasium's own checker passes. What it only warns of is allowed."""
    with task.make_env() as env, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_env(env, skip_render_check=True)


def check_scale_is_usable(task: Task) -> None:
    """Scores are returns over `scale`."""
    require(0 < task.scale < math.inf, task, f"scale is {task.scale}, but it must be above 0.")


TASK_CHECKS = (
    *COMMON_CHECKS,
    check_scale_is_usable,
    check_kernels_stay_in_their_arrays,  # Before any check that such a fault could crash.
    check_reset_and_observe_keep_to_their_jobs,
    check_episodes_are_independent,
    check_determinism_is_true,
    check_environment_plays_the_same_episodes,
    check_gymnasium_accepts_the_environment,
)
