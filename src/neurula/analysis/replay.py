"""A champion's episode as a GIF of bounded length and size, with its neurons beside the scene."""

import base64
import io
import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from neurula.analysis import neuron_panel
from neurula.analysis.destination import PathLike, Source, check_free, open_source, write
from neurula.analysis.episode import (
    Moment,
    NoPictures,
    Outcome,
    environment,
    outcome_of,
    play,
    typical_outcome,
)
from neurula.analysis.neuron_panel import BAR, HISTORY, NeuronPanel, fitted, letter, width_of
from neurula.core import drawing
from neurula.core.batch import whole_number
from neurula.core.drawing import INK, MIST, PAPER, blend
from neurula.core.env import CompiledEnv
from neurula.core.errors import InputError
from neurula.core.task import Task
from neurula.experiments.champion import Controller
from neurula.experiments.evaluate import rebuild_tasks
from neurula.experiments.result import Result
from neurula.experiments.settings import MAX_SEED

MAX_FRAMES, MAX_BYTES = 240, 5_000_000
_MAX_STRIDE = 5  # Steps per frame. With more, motion turns into flicker.
_MAX_PLAYED = 200_000  # Steps. Of a longer episode, only the start is shown.
_SHORTEST, _LONGEST, _PAUSE = 40, 100, 1500  # Milliseconds that a frame lasts.
_LARGEST_SCENE, _SMALLEST_SCENE, _TRAIL = (640, 480), 240, 150
_SIGNATURE = b"A replay by neurula"


class Replay(NamedTuple):
    """A GIF that has been written. A notebook shows it."""

    path: Path
    outcomes: dict[str, Outcome]  # The episode that it shows, by task id.

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.path.read_bytes()).decode()
        return f'<img alt="A replay" src="data:image/gif;base64,{data}">'


class _Frame(NamedTuple):
    picture: Image.Image
    milliseconds: int


def replay(
    source: Source,
    out: PathLike | None = None,
    *,
    seed: int | None = None,
    task: Any = None,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
) -> Replay:
    """Write a GIF of a champion at work. With several tasks, it shows one after the other.

    Args:
        source: A run folder, a champion file, or a `Result`.
        out: The file; by default `replay.gif` in the run folder.
        seed: The episode, as in `env.reset(seed=seed)`; by default a typical held-out one.
        task: Picks one of several tasks, or names again one that is not installed and registered.
        settings: Changes to the task, as in `{"task.poison": 400}`.
        force: Whether to replace a file that is not a replay.
    """
    if seed is not None:
        seed = whole_number("seed", seed, 0, MAX_SEED)
    champion, folder = open_source(source)
    path = folder / "replay.gif" if out is None else Path(out)
    check_free(path, _is_replay, force)
    if path.suffix.lower() != ".gif":
        raise InputError(f"A replay is a GIF, so its name should end in .gif, unlike {path}.")
    if task is None and isinstance(source, Result) and source.settings is not None:
        task = source.settings.tasks  # The user's own objects, which no file could name.

    pairs, clips, outcomes = rebuild_tasks(champion, task, settings), [], {}
    for controller, rebuilt in pairs:
        if seed is None:
            outcome = typical_outcome(controller, rebuilt, champion.seed)
        else:
            outcome = outcome_of(controller, rebuilt, seed)
        budget = max(MAX_FRAMES // len(pairs), 10)
        try:
            clip, outcome = _film(controller, rebuilt, outcome, budget, pictures=True)
        except NoPictures as error:
            warnings.warn(f"{error} The replay shows only its neurons.", stacklevel=2)
            clip, outcome = _film(controller, rebuilt, outcome, budget, pictures=False)
        clips.append((clip, _title(rebuilt, outcome, typical=seed is None)))
        outcomes[rebuilt.id] = outcome
    write(path, _encode(_join(clips)))
    return Replay(path, outcomes)


def _is_replay(content: bytes) -> bool:
    return content.startswith(b"GIF89a") and _SIGNATURE in content[:1024]


def _title(task: Task, outcome: Outcome, typical: bool) -> tuple[str, str]:
    which = f"{'typical unseen ' * typical}episode, seed {outcome.seed}"
    return (
        f"{task.short_name}: return {outcome.total:,.6g} in {outcome.steps:,} steps",
        "" if task.deterministic else which,
    )


def _schedule(steps: int, budget: int, fps: float) -> tuple[Sequence[int], int]:
    """Return after which steps to draw, short of the last, and the usual gap between them.

    An episode that is too long to speed up is shown at its own pace: its start, then its end.
    """
    stride = math.ceil(steps / (budget - 1)) or 1
    if stride <= _MAX_STRIDE:
        return range(0, steps, stride), stride
    stride = int(np.clip(round(fps * _SHORTEST / 1000), 1, _MAX_STRIDE))
    ending = budget // 5 if steps <= _MAX_PLAYED else 0
    opening = range(0, (budget - 1 - ending) * stride, stride)
    return [*opening, *range(steps - ending * stride, steps, stride)], stride


def _film(
    controller: Controller, task: Task, outcome: Outcome, budget: int, pictures: bool
) -> tuple[list[_Frame], Outcome]:
    """Play an episode. Return at most `budget` frames of it, and how it went this time."""
    with environment(task, pictures=pictures, trail=_TRAIL) as env:
        fps = env.metadata.get("render_fps") or 30
        schedule, stride = _schedule(outcome.steps, budget, fps)
        pace = int(np.clip(round(100 * stride / fps) * 10, _SHORTEST, _LONGEST))
        drawn = set(schedule)
        traced = {step - back for step in (*drawn, outcome.steps) for back in range(HISTORY)}
        camera = _Camera(controller, pictures, captioned=isinstance(env.unwrapped, CompiledEnv))

        frames, total, last_drawn = [], 0.0, 0
        for moment in play(controller, env, outcome.seed):
            total += moment.reward
            if moment.steps and moment.steps in traced:
                camera.note(moment)
            if moment.steps in drawn:
                skipped = moment.steps - last_drawn
                notice = f"{skipped:,} steps later" if skipped > stride else ""
                picture = camera.shoot(moment, total, notice)
                frames.append(_Frame(picture, _PAUSE if notice else pace))
                last_drawn = moment.steps
            elif moment.steps > last_drawn == schedule[-1] and outcome.steps > _MAX_PLAYED:
                notice = f"{outcome.steps - moment.steps:,} more steps follow"
                return [*frames, _Frame(camera.shoot(moment, total, notice), _PAUSE)], outcome
        frames.append(_Frame(camera.shoot(moment, total, ""), _PAUSE))
    return frames, Outcome(outcome.seed, total, moment.steps)


class _Camera:
    """Puts the scene and the neurons side by side, in one palette, so that frames differ little."""

    def __init__(self, controller: Controller, pictures: bool, captioned: bool) -> None:
        self._names = controller.input_names, controller.neuron_names(controller.network.pruned())
        self._pictures, self._captioned = pictures, pictures and captioned
        self._interface = controller.interface

    def note(self, moment: Moment) -> None:
        inputs = (moment.observation - self._interface.shift) * self._interface.scale
        self._panel.note(inputs, moment.neurons)

    def shoot(self, moment: Moment, total: float, notice: str) -> Image.Image:
        scene = Image.fromarray(np.asarray(moment.render(), np.uint8)) if self._pictures else None
        if not moment.steps:
            self._size = _fit(*scene.size) if scene else (0, 0)
            self._panel = NeuronPanel(*self._names, self._size[1])
            self._palette = _palette(scene)
        width, height = self._size
        room = max(width, neuron_panel.WIDTH) if scene else 0
        picture = Image.new("RGB", (room + neuron_panel.WIDTH, self._panel.height), PAPER)
        if scene:
            method = Image.Resampling.NEAREST if scene.width < width else Image.Resampling.BOX
            picture.paste(scene.resize((width, height), method), ((room - width) // 2, 0))
        progress = "" if self._captioned else f"step {moment.steps:,}, return {total:,.5g}"
        picture.paste(self._panel.draw(notice or progress), (room, 0))
        return picture.quantize(palette=self._palette, dither=Image.Dither.NONE)


def _fit(width: int, height: int) -> tuple[int, int]:
    """Return a scene's size in the GIF. A tiny one grows by a whole factor."""
    factor = min(
        _LARGEST_SCENE[0] / width, _LARGEST_SCENE[1] / height, max(_SMALLEST_SCENE // height, 1)
    )
    return max(round(width * factor), 1), max(round(height * factor), 1)


def _palette(scene: Image.Image | None) -> Image.Image:
    """Return our own colours and their tints, a scene's, and a few of every hue for what comes."""
    inks = INK, drawing.GREY, drawing.BLUE, drawing.ORANGE, drawing.GREEN, drawing.PURPLE
    colours = [PAPER, MIST, drawing.RED]
    colours += [blend(PAPER, ink, share / 12) for ink in inks for share in range(1, 13)]
    colours += [blend(MIST, ink, share / 8) for ink in inks[2:4] for share in range(1, 8)]
    colours += itertools.product((0, 85, 170, 255), repeat=3)  # type: ignore[arg-type]
    values = list(itertools.chain(*colours))
    if scene:  # One entry stays free, to mark the pixels that a frame leaves as they were.
        values += scene.convert("RGB").quantize(255 - len(colours)).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette(values)
    return palette


def _join(clips: Sequence[tuple[list[_Frame], tuple[str, str]]]) -> list[_Frame]:
    """Return the clips' frames at one size, each above its clip's title."""
    width = max(2 * neuron_panel.WIDTH, *(clip[0].picture.width for clip, _ in clips))
    height = max(clip[0].picture.height for clip, _ in clips)
    frames = []
    for clip, (left, right) in clips:
        backdrop = Image.new("RGB", (width, height + BAR), PAPER)
        backdrop.paste(INK, (0, height, width, height + BAR))
        left = fitted(left, 15, width - BAR)
        right = fitted(right, 13, width - 2 * BAR - width_of(left, 15))
        letter(backdrop, (BAR // 2, height + BAR // 2), left, PAPER, 15, "lm")
        letter(backdrop, (width - BAR // 2, height + BAR // 2), right, MIST, 13, "rm")
        backdrop = backdrop.quantize(palette=clip[0].picture, dither=Image.Dither.NONE)
        while clip:  # Emptied as it goes, so that no frame is held twice.
            picture, milliseconds = clip.pop(0)
            frames.append(_Frame(backdrop.copy(), milliseconds))
            frames[-1].picture.paste(picture, ((width - picture.width) // 2, 0))
    return frames


def _encode(frames: list[_Frame]) -> bytes:
    """Return a GIF of at most `MAX_BYTES`. A busy scene loses frames, but keeps its pace."""
    while True:
        pictures, durations = zip(*frames, strict=True)
        file = io.BytesIO()
        options = {"duration": durations, "loop": 0, "comment": _SIGNATURE}
        pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], **options)
        if file.tell() <= MAX_BYTES:
            return file.getvalue()
        merged = math.ceil(1.1 * file.tell() / MAX_BYTES)
        groups = (frames[start : start + merged] for start in range(0, len(frames), merged))
        frames = [_Frame(own[-1].picture, sum(one.milliseconds for one in own)) for own in groups]
