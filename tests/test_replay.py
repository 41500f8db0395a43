"""Recorded episodes, and the GIFs made of them."""

import json

import gymnasium
import numpy as np
import pytest
from made_up import Scripted
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence
from plain_networks import play
from run_folders import LEARNER
from typer.testing import CliRunner

import neurula
from neurula import InputError
from neurula.analysis import replay as replay_module
from neurula.analysis.episode import outcome_of, record
from neurula.analysis.neuron_panel import NeuronPanel
from neurula.cli import app
from neurula.core.drawing import BLUE, ORANGE
from neurula.core.randomness import Purpose, episode_seeds

BRIEF = {"run.test_episodes": 2, "run.validation_episodes": 2, "algorithm.population": 4}


class Clock(gymnasium.Env):
    """Pays 1 a step, and notes after which steps it is drawn."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012
    observation_space, action_space = (
        gymnasium.spaces.Box(-1, 1, (1,)),
        gymnasium.spaces.Discrete(2),
    )
    drawn = []  # noqa: RUF012

    def __init__(self, render_mode=None, snow=False):
        self.render_mode, self.snow = render_mode, snow

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.float32([self.steps % 3 - 1]), 1.0, False, False, {}

    def render(self):
        self.drawn.append(self.steps)
        if self.snow:
            return self.np_random.integers(256, size=(240, 240, 3), dtype=np.uint8)
        return np.full((8, 2, 3), 255 * (self.steps // 2 % 2), np.uint8)


class Blind(Clock):
    metadata = {"render_modes": []}  # noqa: RUF012


class Lacking(Clock):
    def render(self):
        raise gymnasium.error.DependencyNotInstalled("pygame is not installed")


def brief_run(task, steps=10, **more):
    settings = {**BRIEF, "task.max_episode_steps": steps}
    return neurula.evolve(task, generations=1, seed=0, settings=settings, workers=1, **more)


def frames_of(path):
    with Image.open(path) as gif:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


@pytest.fixture(scope="module")
def forager(tmp_path_factory):
    settings = {"task": {"size": 8, "zone_size": 5, "food": 20, "poison": 9}}
    settings["task"]["max_episode_steps"] = 20
    out = tmp_path_factory.mktemp("forager")
    given = {"preset": "boshy-ruppin", "settings": settings | LEARNER, "generations": 30, "seed": 0}
    return neurula.evolve("Foraging", out=out, workers=1, **given)


def test_a_recording_holds_what_the_policy_saw_and_did(forager):
    controller, (task,) = forager.champion.controller(), forager.settings.tasks
    outcome = outcome_of(controller, task, 5)
    recording = record(controller, task, outcome, steps=12, frames=(0, 12))
    assert len(recording.rewards) == 12
    assert recording.neuron_names[:4] == ("forward", "left", "right", "mouth")
    assert len(recording.neuron_names) == recording.neurons.shape[1]
    env, policy = task.make_env("rgb_array"), neurula.load(forager.out)
    observation, _ = env.reset(seed=5)
    for step in range(12):
        assert_array_equal(recording.observations[step], observation)
        assert_array_equal(recording.actions[step], action := policy(observation))
        assert_array_equal(recording.neurons[step], policy.state)
        observation, reward, *_ = env.step(action)
        assert recording.rewards[step] == reward
    assert_array_equal(recording.frames[12], env.render())


def test_the_default_episode_is_a_median_held_out_one(forager):
    path, outcomes = neurula.replay(forager.out)
    (outcome,), returns = outcomes.values(), {}
    env = forager.settings.tasks[0].make_env()
    for seed in episode_seeds(0, Purpose.HELD_OUT, 31):
        returns[seed], _ = play(env, neurula.load(forager.out), seed)
    assert min(returns.values()) < outcome.total < max(returns.values())
    assert outcome.total == returns[outcome.seed] == np.median(list(returns.values()))
    assert (path, len(frames_of(path))) == (forager.out / "replay.gif", 21)


def test_the_command_shows_the_scene_of_a_seed(forager, tmp_path):
    out = tmp_path / "seven.gif"
    result = CliRunner().invoke(app, ["replay", str(forager.out), "--seed", "7", "--out", str(out)])
    env = forager.settings.tasks[0].make_env("rgb_array")
    env.unwrapped.trail = 20
    total, _ = play(env, neurula.load(forager.out), 7)
    assert f"return {total:g} in 20 steps (episode seed 7)" in result.stdout
    scene = env.render().astype(int)
    assert np.abs(frames_of(out)[-1][: len(scene), : scene.shape[1]] - scene).mean() < 1


def test_the_panel_lights_what_fires():
    panel = NeuronPanel(["wall"], ["quiet", "busy"], 200)
    silent = np.array(panel.draw(""))
    panel.note(np.array([-1.0]), np.array([0.0, 1.0]))
    picture = np.array(panel.draw(""))
    blue, orange = (np.flatnonzero((picture == ink).all(2).any(1)) for ink in (BLUE, ORANGE))
    assert not (silent == BLUE).all(2).any()
    assert orange.max() + 40 < blue.min()
    between = slice(orange.max() + 2, blue.min() - 2)
    assert_array_equal(picture[between], silent[between])


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (1, [0, 1]),
        (19, range(20)),
        (56, [*range(0, 56, 3), 56]),
        (1000, [*range(0, 30, 2), *range(992, 1001, 2)]),
        (1001, [*range(0, 37, 2), 37]),
    ],
)
def test_any_episode_gives_a_bounded_number_of_frames(steps, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_module, "MAX_FRAMES", 20)
    monkeypatch.setattr(replay_module, "_MAX_PLAYED", 1000)
    result, settings = brief_run(Clock), {"task.max_episode_steps": steps}
    Clock.drawn.clear()
    path, outcomes = neurula.replay(result, tmp_path / "clock.gif", seed=0, settings=settings)
    assert Clock.drawn == list(expected)
    assert len(frames_of(path)) == len(expected) <= 20
    assert list(outcomes.values()) == [(0, steps, steps)]


def test_a_busy_scene_gives_a_bounded_file(tmp_path, monkeypatch):
    monkeypatch.setattr(replay_module, "MAX_BYTES", 300_000)
    result = brief_run(Clock, steps=20)
    path, _ = neurula.replay(result, tmp_path / "snow.gif", settings={"task.snow": True})
    assert path.stat().st_size <= 300_000
    assert 2 < len(frames_of(path)) < 21


@pytest.mark.parametrize(("env", "reason"), [(Blind, "no rgb_array"), (Lacking, "pygame")])
def test_without_a_scene_the_neurons_are_still_shown(env, reason, tmp_path):
    with pytest.warns(UserWarning, match=f"{reason}.*only its neurons"):
        path, _ = neurula.replay(brief_run(env), tmp_path / "blind.gif")
    assert len(frames_of(path)) == 11


def test_a_task_without_an_environment_is_refused(tmp_path):
    with pytest.raises(InputError, match="Scripted has no environment"):
        neurula.replay(brief_run(Scripted(pay=lambda *_: 1)), tmp_path / "none.gif")


def test_several_tasks_follow_one_another(tmp_path):
    pytest.importorskip("pygame")
    result = brief_run(["DoublePole", "CartPole-v1"], steps=5, out=tmp_path)
    path, outcomes = neurula.replay(tmp_path)
    assert list(outcomes) == list(result.returns)
    assert len(frames_of(path)) == sum(outcome.steps + 1 for outcome in outcomes.values())
    assert list(neurula.replay(tmp_path, task="CartPole-v1").outcomes) == ["CartPole-v1"]


def test_bad_input(forager, tmp_path):
    theirs = tmp_path / "holiday.gif"
    Image.new("P", (4, 4)).save(theirs)
    for arguments, message in [
        ({"seed": -1}, "seed is -1"),
        ({"out": tmp_path / "movie.mp4"}, "end in .gif"),
        ({"out": theirs}, "--force"),
        ({"task": "BallThrow"}, "5 inputs"),
    ]:
        with pytest.raises(InputError, match=message):
            neurula.replay(forager.out, **arguments)
    assert len(frames_of(theirs)) == 1
    assert len(frames_of(neurula.replay(forager.out, theirs, force=True).path)) == 21


def test_edited_names_are_checked(forager, tmp_path):
    saved = json.loads((forager.out / "champion.json").read_text())
    saved["tasks"][0]["output_names"].pop()
    (tmp_path / "champion.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match=r"champion.json: output_names .* 4 outputs"):
        neurula.replay(tmp_path)
