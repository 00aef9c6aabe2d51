"""L-BFGS on the units, with the weights solved at every step. Compiled whole, it never takes the GIL."""

import math

import numpy as np

from . import blas
from .compile import Floats, inner, kernel
from .memory import view
from .objective import Objective, evaluate, evaluation_work, move_anchor

_MEMORY = 12
_CONVERGED = 1e-6  # A step that promises a smaller fraction of the objective is not worth taking.


def minimize(
    o: Objective, x: Floats, value: float, gradient: Floats, scales: Floats, evaluations: int
) -> float:
    """Improve the settled parameters x in place, and return the work done.

    `value` and `gradient` are the objective's at x. `scales` (h p,) are natural step sizes.
    """
    used, _ = descend(o, x, value, gradient, scales[None] ** 2, evaluations, *workspace(len(scales), len(x)))
    return used * evaluation_work(o)


def workspace(size: int, length: int) -> tuple[Floats, Floats]:
    """The `history` and `trials` of `descend`, for `size` free parameters among `length`."""
    return np.empty((2, _MEMORY + 1, max(size, _MEMORY))), np.empty((3, length))


@inner
def _precondition(guess: Floats, vector: Floats) -> None:
    if len(guess) == 1:
        for k in range(len(vector)):
            vector[k] *= guess[0, k]
    else:
        blas.solve(guess, view(vector, (1, len(vector))))


@kernel
def descend(
    o: Objective,
    x: Floats,
    value: float,
    gradient: Floats,
    guess: Floats,
    evaluations: int,
    history: Floats,
    trials: Floats,
) -> tuple[int, float]:
    """Return the evaluations used and the value reached.

    `guess` is a first guess at the curvature: the inverse Hessian's diagonal (1, size), up to a
    factor, or the Hessian's Cholesky factor (size, size).
    """
    size, solve = guess.shape[1], evaluations > 0
    steps, changes, curvatures, alphas = history[0], history[1], history[0, _MEMORY], history[1, _MEMORY]
    direction, trial, trial_gradient = trials[0, :size], trials[1], trials[2]
    used, pairs, gain = 0, 0, 0.0 if len(guess) == 1 else 1.0
    while used < evaluations and value > o.goal:
        # The two-loop recursion: direction = (inverse Hessian) @ gradient.
        blas.copy(gradient, direction)
        oldest = pairs - _MEMORY if pairs > _MEMORY else 0
        for pair in range(pairs - 1, oldest - 1, -1):
            i = pair % _MEMORY
            alphas[i] = blas.dot(direction, steps[i]) / curvatures[i]
            blas.add_scaled(-alphas[i], changes[i], direction)
        _precondition(guess, direction)
        if gain == 0.0:
            gain = 0.3 / math.sqrt(blas.dot(direction, gradient))
        for k in range(size):
            direction[k] *= gain
        for pair in range(oldest, pairs):
            i = pair % _MEMORY
            blas.add_scaled(alphas[i] - blas.dot(direction, changes[i]) / curvatures[i], steps[i], direction)
        descent = blas.dot(direction, gradient)
        if not descent > _CONVERGED * value:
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
            curvatures[i] = curvature
            if len(guess) == 1:
                blas.copy(gradient, direction)
                _precondition(guess, direction)
                gain = curvature / blas.dot(direction, gradient)
            pairs += 1
        else:  # The objective curves downwards here: stride out.
            gain *= 2.0
        value = trial_value
        blas.copy(trial, x)
        blas.copy(trial_gradient, gradient)
        move_anchor(o)
    return used, value
