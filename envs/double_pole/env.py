"""The double pole as a Gymnasium environment."""

from neurula.core.env import CompiledEnv
from neurula.core.vector_env import CompiledVectorEnv
from neurula.envs.double_pole.task import DoublePole


class DoublePoleEnv(CompiledEnv):
    """Keep both poles up. Terminates past 2.4 m or 36 degrees; truncated after 100,000 steps.

    | Value            | Meaning                          | Range     | Unit              |
    |------------------|----------------------------------|-----------|-------------------|
    | observation[0:2] | cart position and velocity       | [-16, 16] | 4.8 m, 2 m/s      |
    | observation[2:4] | long pole's angle and its rate   | [-16, 16] | 0.52 rad, 2 rad/s |
    | observation[4:6] | short pole's angle and its rate  | [-16, 16] | 0.52 rad, 2 rad/s |
    | action[0]        | force on the cart                | [-1, 1]   | 10 N              |
    | reward           | 1 for a step that does not fail  | {0, 1}    | none              |

    With `velocities=False` the observation is the position and the two angles.
    """

    task_class = DoublePole


class DoublePoleVectorEnv(CompiledVectorEnv):
    task_class = DoublePole
