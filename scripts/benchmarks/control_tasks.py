"""Five control tasks. A policy maps an observation (d,) to outputs (m,), which count from -1 to 1."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import gymnasium
import numba
import numpy as np

FRESH_STARTS = range(2**40, 2**40 + 50)  # No search draws these seeds.


class Task(NamedTuple):
    episode: Callable  # (policy, seed) -> the episode's return
    inputs: list[tuple[float, float]]
    outputs: int
    budget: int  # the peers' episodes

    def score(self, policy):
        return float(np.mean([self.episode(policy, seed) for seed in FRESH_STARTS]))


@cache
def _environment(name):
    return gymnasium.make(name, **({"continuous": True} if "Lander" in name else {}))


def _gymnasium(name, act, policy, seed):
    environment, total, over = _environment(name), 0.0, False
    observation, _ = environment.reset(seed=seed)
    while not over:
        observation, reward, ended, cut, _ = environment.step(act(policy(observation)))
        total, over = total + reward, ended or cut
    return float(total)


def _held(limit, outputs):
    return [limit * min(max(value, -1.0), 1.0) for value in outputs.tolist()]


@numba.njit
def _slopes(state, force):
    """Wieland's cart of 1 kg with poles of 1 m and 0.1 m. The state is x, θ₁, θ₂ and their rates."""
    halves, masses = np.array([0.5, 0.05]), np.array([0.1, 0.01])
    sines, cosines, rates = np.sin(state[1:3]), np.cos(state[1:3]), state[4:]
    pull = 2e-6 * rates / (masses * halves) - 9.8 * sines
    force += np.sum(masses * (halves * rates**2 * sines + 0.75 * cosines * pull))
    push = force / (1 + np.sum(masses * (1 - 0.75 * cosines**2)))
    return np.concatenate((state[3:], np.array([push]), -0.75 * (push * cosines + pull) / halves))


@numba.njit
def _push(state, force):
    for _ in range(2):  # Runge-Kutta steps of 0.01 s
        a = _slopes(state, force)
        b = _slopes(state + 0.005 * a, force)
        c = _slopes(state + 0.005 * b, force)
        state = state + 0.01 / 6 * (a + 2 * b + 2 * c + _slopes(state + 0.01 * c, force))
    return state


def _double_pole(policy, seed):
    """The steps, up to 1,000, before a pole leans 36° or the cart runs off. The long pole starts askew."""
    state = np.zeros(6)
    state[1] = math.radians(np.random.default_rng(seed).uniform(-4.5, 4.5))
    for step in range(1000):
        state = _push(state, _held(10.0, policy(state))[0])
        if abs(state[0]) > 2.4 or max(abs(state[1]), abs(state[2])) > math.radians(36):
            return float(step)
    return 1000.0


def _within(*limits):
    return [(-limit, limit) for limit in limits]


TASKS = {
    "Pendulum": Task(partial(_gymnasium, "Pendulum-v1", partial(_held, 2.0)), _within(1, 1, 8), 1, 4000),
    "MountainCarContinuous": Task(
        partial(_gymnasium, "MountainCarContinuous-v0", partial(_held, 1.0)),
        [(-1.2, 0.6), (-0.07, 0.07)],
        1,
        1000,
    ),
    "Acrobot": Task(partial(_gymnasium, "Acrobot-v1", np.argmax), _within(1, 1, 1, 1, 12.6, 28.3), 3, 1500),
    "LunarLander": Task(
        partial(_gymnasium, "LunarLander-v3", partial(_held, 1.0)),
        [(-1, 1), (0, 1.5), *_within(1, 1, 1, 1), (0, 1), (0, 1)],
        2,
        4000,
    ),
    "double pole": Task(_double_pole, _within(2.4, 0.63, 0.63, 2, 2, 4), 1, 2000),
}
