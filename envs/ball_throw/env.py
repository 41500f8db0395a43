"""Ball throwing as a Gymnasium environment."""

from neurula.core.env import CompiledEnv
from neurula.core.vector_env import CompiledVectorEnv
from neurula.envs.ball_throw.task import BallThrow


class BallThrowEnv(CompiledEnv):
    """Swing the arm and let go. Terminates on release; truncated after 10,000 steps.

    | Value          | Meaning                                 | Range   | Unit     |
    |----------------|-----------------------------------------|---------|----------|
    | observation[0] | angle from hanging, forwards is +       | [-1, 1] | pi/2 rad |
    | observation[1] | angular velocity                        | [-2, 2] | 5 rad/s  |
    | action[0]      | torque                                  | [-1, 1] | 5 N m    |
    | action[1]      | release, if above `release_threshold`   | [-1, 1] | none     |
    | reward         | distance of the throw, on release       |         | m        |
    """

    task_class = BallThrow


class BallThrowVectorEnv(CompiledVectorEnv):
    task_class = BallThrow
