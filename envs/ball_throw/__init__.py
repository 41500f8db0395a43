"""Ball throwing (Koutník, Gomez and Schmidhuber 2010)."""

from neurula.envs.ball_throw.task import BallThrow

__all__ = ["BallThrow"]
