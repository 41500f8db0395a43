"""The forces on the drone."""

from neurula.core.jit import inline

GRAVITY = 9.81  # m/s^2


@inline
def acceleration(throttle, max_thrust, mass):
    """Return m/s^2 upwards, for a throttle from -1 (off) to 1 (full)."""
    return (throttle + 1) / 2 * max_thrust / mass - GRAVITY
