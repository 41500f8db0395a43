"""The foraging tasks as Gymnasium environments."""

from neurula.core.env import CompiledEnv
from neurula.core.vector_env import CompiledVectorEnv
from neurula.envs.foraging.task import Foraging, ForagingTwoZone, ForagingWaitToEat


class ForagingEnv(CompiledEnv):
    """Find the food zone, and eat food but not poison. Truncated after 150 steps.

    | Value            | Meaning                                   | Range                    |
    |------------------|-------------------------------------------|--------------------------|
    | observation[0:4] | own cell, ahead-left, ahead, ahead-right  | 0 empty, 1 item, -1 wall |
    | observation[4]   | smell of own cell, random if it is empty  | 1 food, -1 poison        |
    | action[0:4]      | forward, left, right, mouth               | 0 or 1                   |
    | reward           | for an open mouth while standing still    | 1 food, -1 poison        |
    """

    task_class = Foraging


class ForagingVectorEnv(CompiledVectorEnv):
    task_class = Foraging


class ForagingTwoZoneEnv(CompiledEnv):
    """`ForagingEnv` with half of the food in the north-east."""

    task_class = ForagingTwoZone


class ForagingTwoZoneVectorEnv(CompiledVectorEnv):
    task_class = ForagingTwoZone


class ForagingWaitToEatEnv(CompiledEnv):
    """`ForagingEnv` in which the mouth must open on exactly the second still step."""

    task_class = ForagingWaitToEat


class ForagingWaitToEatVectorEnv(CompiledVectorEnv):
    task_class = ForagingWaitToEat
