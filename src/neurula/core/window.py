"""The window of `render_mode="human"`."""

from typing import Any

import gymnasium
from gymnasium.wrappers import HumanRendering

from neurula.core.arrays import Array


class _Still(gymnasium.Env[None, None]):
    """An environment that is only a picture, for Gymnasium's wrapper to put on screen."""

    render_mode = "rgb_array"
    frame: Array

    def render(self) -> Any:
        return self.frame


class Window:
    """Shows frames at no more than `fps` a second. It opens on the first, and needs pygame."""

    def __init__(self, fps: int) -> None:
        self._fps = fps
        self._still = _Still()
        self._still.metadata = {"render_modes": ["rgb_array"], "render_fps": fps}
        self._screen: HumanRendering[None, None] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, (self._fps,)  # A copy starts closed.

    def show(self, frame: Array) -> None:
        self._still.frame = frame
        self._screen = self._screen or HumanRendering(self._still)
        self._screen.reset()

    def close(self) -> None:
        if self._screen:
            self._screen.close()
            self._screen = None
