"""Two poles on a cart, with velocities, as Stanley and Miikkulainen (2002) set the task."""

from __future__ import annotations

import math

import numpy as np

from bt_critters.brains.kernel import Floats, Tables, step_tables, tables_of
from bt_critters.brains.network import Network
from bt_critters.compiler.machine.jit import EntryPoint, inlined

STEPS = 100_000
INPUTS = 6

_GRAVITY = -9.8
_CART_MASS = 1.0
# Each pole's mass and half its length.
_LONG_POLE, _SHORT_POLE = (0.1, 0.5), (0.01, 0.05)
_HINGE_FRICTION = 2e-6
_MOST_FORCE = 10.0
_HALF_TRACK = 2.4
_FAILURE_ANGLE = math.radians(36)
_FIRST_ANGLE = math.radians(1)
_TIME_STEP = 0.01
# The state is the position and speed of the cart, then the angle and spin of each pole.
_INPUT_SCALES = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)


def steps_balanced(network: Network) -> int:
    """For how many steps of 0.02 s the network keeps both poles up. Its output, 0 to 1, is -10 to 10 N."""
    return balance_poles(tables_of([network]), np.zeros((4, INPUTS)), np.zeros(1))


@EntryPoint
def balance_poles(tables: Tables, rows: Floats, output: Floats) -> int:
    state, inputs = rows[0], rows[1]
    state[2] = _FIRST_ANGLE
    for step in range(STEPS):
        for part in range(INPUTS):
            inputs[part] = state[part] / _INPUT_SCALES[part]
        step_tables(tables, inputs, output)
        force = _MOST_FORCE * min(max(2 * output[0] - 1, -1.0), 1.0)
        for _ in range(2):
            _runge_kutta(state, force, rows[2], rows[3])
        if not (abs(state[0]) <= _HALF_TRACK and max(abs(state[2]), abs(state[4])) <= _FAILURE_ANGLE):
            return step
    return STEPS


@inlined
def _runge_kutta(state: Floats, force: float, trial: Floats, change: Floats) -> None:
    for part in range(INPUTS):
        trial[part], change[part] = state[part], 0.0
    for weight, reach in ((1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)):
        rates = _rates(trial, force)
        for part in range(INPUTS):
            change[part] += weight * rates[part]
            trial[part] = state[part] + reach * _TIME_STEP * rates[part]
    for part in range(INPUTS):
        state[part] += _TIME_STEP / 6 * change[part]


@inlined
def _rates(state: Floats, force: float) -> tuple[float, ...]:
    long_push, long_mass, long_pull, long_tilt = _pole(state[2], state[3], _LONG_POLE)
    short_push, short_mass, short_pull, short_tilt = _pole(state[4], state[5], _SHORT_POLE)
    acceleration = (force + long_push + short_push) / (_CART_MASS + long_mass + short_mass)
    return (
        state[1],
        acceleration,
        state[3],
        -0.75 * (acceleration * long_tilt + long_pull) / _LONG_POLE[1],
        state[5],
        -0.75 * (acceleration * short_tilt + short_pull) / _SHORT_POLE[1],
    )


@inlined
def _pole(angle: float, spin: float, pole: tuple[float, float]) -> tuple[float, float, float, float]:
    """The force and the mass that a pole adds to the cart's, what turns it, and its angle's cosine."""
    mass, half_length = pole
    sine, cosine = math.sin(angle), math.cos(angle)
    pull = _GRAVITY * sine + _HINGE_FRICTION * spin / (mass * half_length)
    push = mass * half_length * spin * spin * sine + 0.75 * mass * cosine * pull
    return push, mass * (1 - 0.75 * cosine * cosine), pull, cosine
