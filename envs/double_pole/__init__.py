"""Double pole balancing (Wieland 1991), with and without velocities."""

from neurula.envs.double_pole.task import DoublePole

__all__ = ["DoublePole"]
