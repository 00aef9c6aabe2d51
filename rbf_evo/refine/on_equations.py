"""Levenberg-Marquardt on equations, with geodesic acceleration and the weights solved at every trial."""

import numpy as np
from scipy.linalg import lapack

from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..problems.collocation import Collocation, Trial, factored
from ..problems.equations import Equations
from ..problems.packing import step_scales

#: The curvature along a step is measured over this fraction of it. It is heeded up to the second fraction.
_PROBE, _MOST_BEND = 0.1, 0.75
_FIRST_DAMPING, _SLOW, _MOST_FAILURES = 0.01, 1e-3, 12
CHORD, UP, DOWN, WD, MEAN, G = 8, 2.5, 0.6, 15.0, 0.01, 0.6


def minimize(individual: Individual, problem: Equations, steps: int) -> None:
    fit = problem.collocation(individual)
    fit.solve_weights()
    damping, slow = _FIRST_DAMPING * fit.current.value, 0
    for _ in range(steps):
        start = fit.current
        if problem.halt[0] or not 0 < start.value < np.inf or slow == 3:
            break
        matrix, gradient, jacobian = fit.model(individual.n_units)
        scales = step_scales(fit.units(start.parameters), individual.n_inputs)
        weights = start.parameters[len(scales) :]
        stiffness = np.r_[scales**-2, WD / (weights**2 + MEAN * np.mean(weights**2) + 1e-300)]
        for _ in range(_MOST_FAILURES):
            trial = _step(fit, factored(matrix, damping * stiffness), gradient, jacobian)
            damping *= DOWN if trial.value < start.value else UP
            if trial.value < start.value:
                fit.accept(trial)
                break
        slow = slow + 1 if fit.current.value > (1 - _SLOW) * start.value else 0
    fit.store(units=True)
    problem.calibrate(individual)


def _step(fit: Collocation, root: Floats, gradient: Floats, jacobian: Floats) -> Trial:
    start, step = fit.current, -lapack.dpotrs(root, gradient, lower=True)[0]
    best, moves = fit.trial(start.parameters + step), []
    straight, ahead, trial = start.residuals + step @ jacobian, step, best
    for _ in range(CHORD):
        if not trial.value < np.inf or trial.value - 0.5 * straight @ straight < (1 - G) * (start.value - trial.value):
            break
        turn = -lapack.dpotrs(root, jacobian @ (trial.residuals - straight), lower=True)[0]
        moves.append((ahead, turn))
        if AND and len(moves) > 1:
            A, T = np.array(moves).transpose(1, 0, 2)
            W = (T[:-1] - T[-1]) @ root
            c = np.linalg.lstsq(W.T, -T[-1] @ root)[0]
            ahead = ahead + turn + c @ ((A + T)[:-1] - (A + T)[-1])
        else:
            ahead = ahead + turn
        trial = fit.trial(start.parameters + ahead)
        if not trial.value < best.value:
            break
        best = trial
    return best
AND=1
