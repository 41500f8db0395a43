"""The foraging arena of Boshy and Ruppin (2003), and its two variants."""

from neurula.envs.foraging.task import Foraging, ForagingTwoZone, ForagingWaitToEat

__all__ = ["Foraging", "ForagingTwoZone", "ForagingWaitToEat"]
