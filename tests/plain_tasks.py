"""Plain twins of the tasks, written apart from the kernels: slow, and easy to check."""

import math

import numpy as np

COMPASS = [1j, 1, -1j, -1]  # North, east, south, west, with cells as x + iy.


class PlainArena:
    """The arena from a given state. It leaves out the smell of empty cells, which is noise."""

    def __init__(self, state, wait=None):
        self.size, self.wait, self.still = len(state["grid"]), wait, 0
        self.items = {
            complex(x, y): {1: +1, 2: -1}[state["grid"][y, x]]
            for y, x in np.argwhere(state["grid"])
        }
        self.place, self.facing = complex(*state["position"]), COMPASS[state["heading"]]

    def inside(self, cell):
        return 0 <= cell.real < self.size and 0 <= cell.imag < self.size

    def look(self):
        ahead, left = self.place + self.facing, self.facing * 1j
        cells = self.place, ahead + left, ahead, ahead - left
        return [int(cell in self.items) if self.inside(cell) else -1 for cell in cells]

    def smell(self):
        return self.items.get(self.place)

    def step(self, forward, left, right, mouth):
        if left != right:
            self.facing *= 1j if left else -1j
        if forward and self.inside(self.place + self.facing):
            self.place += self.facing
        self.still = 0 if forward or left != right else self.still + 1
        ready = self.still > 0 if self.wait is None else self.still == self.wait
        if not mouth:
            return 0
        self.still = 0
        return self.items.pop(self.place, 0) if ready else 0


def ball_step(
    state,
    action,
    arm_length=2,
    ball_mass=0.1,
    damping=2.5,
    gravity=9.81,
    max_torque=5,
    time_step=0.01,
):
    theta, omega = state
    torque = max_torque * min(max(action, -1), 1)
    pull = gravity / arm_length * math.sin(theta)
    alpha = -damping * omega - pull + torque / (ball_mass * arm_length**2)
    theta, omega = theta + time_step * omega, omega + time_step * alpha
    return (math.copysign(math.pi / 2, theta), 0) if abs(theta) > math.pi / 2 else (theta, omega)


def ball_distance(state, arm_length=2, gravity=9.81, **_):
    """Find the landing as the later root of the ball's height."""
    outwards = np.exp(1j * (state[0] - math.pi / 2))
    place, velocity = arm_length * (1j + outwards), arm_length * state[1] * 1j * outwards
    seconds = np.roots([-gravity / 2, velocity.imag, place.imag]).real.max()
    return place.real + velocity.real * seconds


def pole_step(
    state,
    action,
    cart_friction=5e-4,
    pole_friction=2e-6,
    cart_mass=1,
    long_mass=0.1,
    short_mass=0.01,
    long_half_length=0.5,
    short_half_length=0.05,
    gravity=9.8,
    max_force=10,
    time_step=0.01,
):
    """Solve Lagrange's equations as a linear system, rather than use Wieland's solution."""
    masses = np.array([long_mass, short_mass])
    lengths = np.array([long_half_length, short_half_length])
    moments = masses * lengths

    def rates(state):
        angles, spins = state[2::2], state[3::2]
        inertia = np.diag([cart_mass + masses.sum(), *(4 / 3 * moments * lengths)])
        inertia[0, 1:] = inertia[1:, 0] = moments * np.cos(angles)
        push = max_force * np.clip(action, -1, 1) - cart_friction * np.sign(state[1])
        push += moments @ (spins**2 * np.sin(angles))
        torques = gravity * moments * np.sin(angles) - pole_friction * spins
        return np.column_stack([state[1::2], np.linalg.solve(inertia, [push, *torques])]).ravel()

    state = np.array(state, float)
    for _ in range(2):
        first = rates(state)
        second = rates(state + time_step / 2 * first)
        third = rates(state + time_step / 2 * second)
        fourth = rates(state + time_step * third)
        state = state + time_step / 6 * (first + 2 * second + 2 * third + fourth)
    return state
