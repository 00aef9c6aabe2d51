"""L-BFGS on the units, with the weights solved at every step. Compiled whole, it never takes the GIL."""

import math

import numpy as np

from . import blas
from .compile import Floats, kernel
from .objective import Objective, evaluate, evaluation_work, move_anchor

_MEMORY = 12


def minimize(o: Objective, x: Floats, value: float, gradient: Floats, scales: Floats, evaluations: int) -> float:
    """Improve the settled parameters x in place, and return the work done.

    `value` and `gradient` are the objective's at x. `scales` (h p,) are natural step sizes.
    """
    pairs, trials = np.empty((2, _MEMORY, len(scales))), np.empty((3, len(x)))
    used = _minimize(o, x, value, gradient, scales**2, evaluations, pairs, trials, np.empty((2, _MEMORY)))
    return used * evaluation_work(o)


@kernel
def _minimize(
    o: Objective,
    x: Floats,
    value: float,
    gradient: Floats,
    variances: Floats,
    evaluations: int,
    history: Floats,
    trials: Floats,
    factors: Floats,
) -> int:
    size, solve = len(variances), evaluations > 0
    steps, changes, curvatures, shares = history[0], history[1], factors[0], factors[1]
    direction, trial, trial_gradient = trials[0, :size], trials[1], trials[2]
    used, pairs, gain = 0, 0, 0.0
    while used < evaluations:
        # The two-loop recursion: direction = (inverse Hessian) @ gradient.
        blas.copy(gradient, direction)
        oldest = pairs - _MEMORY if pairs > _MEMORY else 0
        for pair in range(pairs - 1, oldest - 1, -1):
            i = pair % _MEMORY
            shares[i] = blas.dot(steps[i], direction) / curvatures[i]
            blas.add_scaled(-shares[i], changes[i], direction)
        for k in range(size):
            direction[k] *= variances[k]
        if gain == 0.0:
            gain = 0.3 / math.sqrt(blas.dot(direction, gradient))
        for k in range(size):
            direction[k] *= gain
        for pair in range(oldest, pairs):
            i = pair % _MEMORY
            blas.add_scaled(shares[i] - blas.dot(changes[i], direction) / curvatures[i], steps[i], direction)
        descent = blas.dot(direction, gradient)
        if not descent > 1e-9 * value:
            break

        length, trial_value = 1.0, math.inf
        while used < evaluations and length > 1e-6:
            blas.copy(x, trial)
            blas.add_scaled(-length, direction, trial[:size])
            trial_value = evaluate(o, trial, trial_gradient, solve)
            used += 1
            if trial_value <= value - 1e-4 * length * descent:
                break
            # Step to the bottom of the parabola through both values, but not far too short.
            shrink = 0.5 * length * descent / (trial_value - value + length * descent)
            length *= shrink if shrink > 0.1 else 0.1
        if not trial_value < value:
            break

        blas.add_scaled(-1.0, trial_gradient, gradient)
        curvature = length * blas.dot(direction, gradient)
        if curvature > 1e-10 * length * descent:
            i = pairs % _MEMORY
            for k in range(size):
                steps[i, k], changes[i, k] = -length * direction[k], -gradient[k]
                direction[k] = variances[k] * gradient[k]
            curvatures[i], gain = curvature, curvature / blas.dot(direction, gradient)
            pairs += 1
        else:  # The objective curves downwards here: stride out.
            gain *= 2.0
        value = trial_value
        blas.copy(trial, x)
        blas.copy(trial_gradient, gradient)
        move_anchor(o)
    return used
