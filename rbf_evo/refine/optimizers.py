"""Gradient refinement of all parameters, with the output weights solved at every step."""

from collections.abc import Callable

import numpy as np

from ..genome.individual import Individual
from ..kernels import lbfgs as lbfgs_kernel
from ..kernels import losses, marquardt
from ..kernels.objective import Objective, evaluation_work
from ..supervised.fit import Fit
from ..supervised.packing import step_scales
from ..supervised.problem import Problem

_MOST_MARQUARDT_PARAMETERS = 10_000  # Its two matrices then take 1.6 GB.
_NEARLY_EXACT = 1e-3
_CHEAP_STEP = 2.5e9


def gradient(individual: Individual, *, problem: Problem, depth: int | None = None) -> tuple[Individual]:
    """Levenberg-Marquardt where it pays, and otherwise L-BFGS. `depth` replaces the config's."""

    def pays(objective: Objective) -> bool:
        # Gauss-Newton steps are worth many of L-BFGS only if the fit may become close.
        work = marquardt.step_work(objective)
        if problem.regularization:
            return individual.noise < _NEARLY_EXACT and work < _CHEAP_STEP
        return problem.loss != losses.SOFTMAX and work < max(100 * evaluation_work(objective), _CHEAP_STEP)

    return _optimize(individual, problem, depth, pays)


def lbfgs(individual: Individual, *, problem: Problem, depth: int | None = None) -> tuple[Individual]:
    """L-BFGS for `depth` evaluations."""
    return _optimize(individual, problem, depth, lambda objective: False)


def levenberg_marquardt(
    individual: Individual, *, problem: Problem, depth: int | None = None
) -> tuple[Individual]:
    """Levenberg-Marquardt for at most `depth` / 6 steps, or `depth` / 15 with regularisation."""
    if individual.n_parameters > _MOST_MARQUARDT_PARAMETERS:
        raise ValueError(
            f"{individual.n_parameters} parameters are past the limit of {_MOST_MARQUARDT_PARAMETERS} "
            "for levenberg_marquardt: use 'gradient' or 'lbfgs'"
        )
    return _optimize(individual, problem, depth, lambda objective: True)


def weights(individual: Individual, *, problem: Problem) -> tuple[Individual]:
    """Solve the output weights, and leave the units alone."""
    problem.solve_weights(individual)
    return (individual,)


def _optimize(
    individual: Individual, problem: Problem, depth: int | None, second_order: Callable[[Objective], bool]
) -> tuple[Individual]:
    depth = problem.depth if depth is None else depth
    # The prior follows the noise, so a long search goes in legs with a fresh estimate for each.
    legs = -(-depth // (100 if problem.uses_noise else 1000))
    for _ in range(legs):
        fit = Fit(problem, individual)
        value, slopes = fit.solve_weights()
        start = fit.objective, fit.parameters, value, slopes, step_scales(fit.units(), individual.n_inputs)
        if second_order(fit.objective):
            individual.work += marquardt.minimize(
                *start, -(-depth // (legs * (15 if problem.regularization else 6)))
            )
        else:
            individual.work += lbfgs_kernel.minimize(*start, depth // legs)
        if problem.halt[0] or not np.isfinite(value):
            break
        fit.store_units()
        fit.store_weights()
        problem.calibrate(individual)
    return (individual,)
