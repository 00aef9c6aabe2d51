"""Levenberg-Marquardt on equations, with geodesic acceleration and the weights solved at every trial."""

import numpy as np
from scipy.linalg import lapack

from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..problems.collocation import Collocation, factored
from ..problems.equations import Equations
from ..problems.packing import step_scales

#: The curvature along a step is measured over this fraction of it. It is heeded up to the second fraction.
_PROBE, _MOST_BEND = 0.1, 0.75
_FIRST_DAMPING, _SLOW, _MOST_FAILURES = 0.3, 1e-3, 7
GEO, SOLVE, UP, DOWN, WD = 1, 1, 3.0, 0.33, 0.0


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
        stiffness = np.r_[scales**-2, WD / (weights**2 + np.mean(weights**2) + 1e-300)]
        for _ in range(_MOST_FAILURES):
            step = _step(fit, factored(matrix, damping * stiffness), gradient, jacobian, stiffness)
            trial = fit.trial(
                fit.with_best_weights(start.parameters + step) if SOLVE else start.parameters + step
            )
            damping *= DOWN if trial.value < start.value else UP
            if trial.value < start.value:
                fit.accept(trial)
                break
        slow = slow + 1 if fit.current.value > (1 - _SLOW) * start.value else 0
    fit.store(units=True)
    problem.calibrate(individual)


def _step(fit: Collocation, root: Floats, gradient: Floats, jacobian: Floats, stiffness: Floats) -> Floats:
    start, step = fit.current, -lapack.dpotrs(root, gradient, lower=True)[0]
    if not GEO:
        return step
    with np.errstate(all="ignore"):
        moved = fit.trial(start.parameters + _PROBE * step).residuals
        bend = ((moved - start.residuals) / _PROBE - step @ jacobian) / _PROBE
        turn = -lapack.dpotrs(root, jacobian @ bend, lower=True)[0]
        return np.asarray(step + turn if stiffness @ turn**2 < _MOST_BEND**2 * stiffness @ step**2 else step)
