"""Levenberg-Marquardt on equations.

The Gauss-Newton matrix is dear, and its straight step soon leaves a curved valley. So each step is bent, with
the same factor, until the residuals there are what the linear model promised. The first correction is
geodesic acceleration, and Anderson's method speeds up the rest. The weights are damped like the units: solved
afresh at each trial, they grew huge and the search was slower.
"""

import numpy as np
from scipy.linalg import lapack

from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..problems.collocation import Collocation, Trial, factored
from ..problems.equations import Equations
from ..problems.packing import step_scales

#: The first damping, as a fraction of the aim's value; and its factors after a gain and after a failure.
_FIRST_DAMPING, _EASED, _STIFFENED = 0.01, 0.6, 2.5
#: A weight's natural step is this fraction of its size, or of a tenth of the usual size.
_WEIGHT_STEP = 0.25
#: A step is bent up to this often, or until it has gained this fraction of what was promised.
_CORRECTIONS, _ENOUGH = 8, 0.7
#: The search ends after three steps in a row that gain under this fraction.
_SLOW, _MOST_FAILURES = 1e-3, 12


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
        squares = start.parameters[len(scales) :] ** 2
        stiffness = 1 / np.r_[scales**2, _WEIGHT_STEP**2 * (squares + squares.mean() / 100) + 1e-200]
        for _ in range(_MOST_FAILURES):
            with np.errstate(all="ignore"):
                trial = _step(fit, factored(matrix, damping * stiffness), gradient, jacobian)
            damping *= _EASED if trial.value < start.value else _STIFFENED
            if trial.value < start.value:
                fit.accept(trial)
                break
        slow = slow + 1 if fit.current.value > (1 - _SLOW) * start.value else 0
    fit.store(units=True)
    problem.calibrate(individual)


def _step(fit: Collocation, root: Floats, gradient: Floats, jacobian: Floats) -> Trial:
    """For the Cholesky factor `root` of the damped matrix."""
    start, step = fit.current, -lapack.dpotrs(root, gradient, lower=True)[0]
    best, promised = fit.trial(start.parameters + step), start.residuals + step @ jacobian
    steps, turns = np.empty((2, 0, len(step)))
    for _ in range(_CORRECTIONS):
        shortfall = 0.5 * (best.residuals @ best.residuals - promised @ promised)
        if not shortfall < 1e100 or _ENOUGH * shortfall < (1 - _ENOUGH) * (start.value - best.value):
            break
        turn = -lapack.dpotrs(root, jacobian @ (best.residuals - promised), lower=True)[0]
        if not np.isfinite(turn).all():
            break
        mix = np.linalg.lstsq(((turns - turn) @ root).T, -turn @ root)[0]
        ahead = step + turn
        step, steps, turns = (
            ahead + mix @ (steps - ahead),
            np.vstack([steps, ahead]),
            np.vstack([turns, turn]),
        )
        if not (trial := fit.trial(start.parameters + step)).value < best.value:
            break
        best = trial
    return best
