"""Gradient refinement of all parameters, with the output weights solved at every step."""

from collections.abc import Callable
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np

from ..genome.individual import Individual
from ..kernels import lbfgs as lbfgs_kernel
from ..kernels import marquardt
from ..kernels.objective import Objective, evaluation_work
from ..kriging.forms import refitted
from ..problems.equations import Equations
from ..problems.kriged import kernel_of
from ..problems.packed import Packed
from ..problems.problem import Problem
from . import on_equations

#: Gauss-Newton steps are worth many of L-BFGS only if the fit may become close, which takes a prior
#: (regularization × noise) weaker than this. Their cost must be below this many operations.
_WEAK_PRIOR, _CHEAP_STEP = 1e-3, 2.5e9
#: The depth that buys one such step, with no prior and with a full one. A prior is estimated afresh
#: after each search, so converging on it is worth less.
_DEPTH_PER_STEP = (6, 15)
#: The longest leg between two estimates of the noise, with no prior and with a full one.
_LEG = (1000, 100)
_MOST_MARQUARDT_PARAMETERS = 10_000  # Its two matrices then take 1.6 GB.


def gradient(
    individual: Individual, *, problem: Problem | Equations, depth: int | None = None
) -> tuple[Individual]:
    """Levenberg-Marquardt where it pays, and otherwise L-BFGS; for a kriging network, `likelihood`. `depth`
    replaces the config's."""
    if isinstance(problem, Equations):
        return levenberg_marquardt(individual, problem=problem, depth=depth)
    if kernel_of(individual):
        return likelihood(individual, problem=problem, depth=depth)

    def pays(objective: Objective) -> bool:
        affordable = max(100 * (1 - problem.prior_strength) * evaluation_work(objective), _CHEAP_STEP)
        close = problem.regularization * individual.noise < _WEAK_PRIOR
        return problem.loss.suits_newton and close and marquardt.step_work(objective) < affordable

    return _optimize(individual, problem, depth, pays)


def checked_gradient(
    individual: Individual, *, problem: Problem | Equations, fitness: Any
) -> tuple[Individual]:
    """`gradient`, which is taken back unless the fitness gains by it. That takes two calls."""
    if fitness.left < 2:
        return (individual,)
    (trial,) = gradient(deepcopy(individual), problem=problem)
    before, after = fitness.each([individual, trial])
    individual.work = trial.work
    return (trial if after < before else individual,)


def lbfgs(individual: Individual, *, problem: Problem, depth: int | None = None) -> tuple[Individual]:
    """L-BFGS for `depth` evaluations."""
    return _optimize(individual, problem, depth, lambda objective: False)


def levenberg_marquardt(
    individual: Individual, *, problem: Problem | Equations, depth: int | None = None
) -> tuple[Individual]:
    """Levenberg-Marquardt for at most `depth` / 6 steps, or `depth` / 15 with regularisation. On
    equations a step has no follow-ups, and takes 1."""
    if isinstance(problem, Equations):
        on_equations.minimize(individual, problem, problem.depth if depth is None else depth)
        return (individual,)
    if individual.n_parameters > _MOST_MARQUARDT_PARAMETERS:
        raise ValueError(
            f"{individual.n_parameters} parameters are past the limit of {_MOST_MARQUARDT_PARAMETERS} "
            "for levenberg_marquardt: use 'gradient' or 'lbfgs'"
        )
    return _optimize(individual, problem, depth, lambda objective: True)


def likelihood(individual: Individual, *, problem: Problem, depth: int | None = None) -> tuple[Individual]:
    """Fit a kriging network's kernel by its marginal likelihood, in steps that each take 3 of the `depth`.
    Any other network stays as it is."""
    if (kernel := kernel_of(individual)) and problem.kriging:
        guide, steps = problem.kriging.guide, 1 + (depth or problem.depth) // 3
        kernel, work = guide.remembered(
            (kernel.key, steps), lambda: refitted(guide, guide.allowed(kernel), steps)
        )
        problem.krige(individual, kernel)
        individual.work += work * problem.kriging.portion
    return (individual,)


def weights(individual: Individual, *, problem: Problem | Equations) -> tuple[Individual]:
    """Solve the output weights, and leave the units alone."""
    problem.solve_weights(individual)
    return (individual,)


def _optimize(
    individual: Individual, problem: Problem, depth: int | None, second_order: Callable[[Objective], bool]
) -> tuple[Individual]:
    depth = problem.depth if depth is None else depth
    # The prior follows the noise, so a long search goes in legs with a fresh estimate for each.
    legs = -(-depth // _between(_LEG, 1.0 if problem.loss.uses_noise else problem.prior_strength))
    depth_per_step = _between(_DEPTH_PER_STEP, problem.prior_strength)
    for stage, _ in product(problem.loss_of(individual).stages, range(legs)):
        fit = Packed(problem, individual, learn_warps=True, stage=stage)
        if newton := second_order(fit.objective):  # Its matrix leaves out the warps.
            fit = Packed(problem, individual, stage=stage) if fit.warps else fit
        value, slopes = fit.solve_weights()
        start = fit.objective, fit.parameters, value, slopes, fit.step_scales()
        if newton:
            individual.work += marquardt.minimize(*start, -(-depth // (legs * depth_per_step)))
        else:
            individual.work += lbfgs_kernel.minimize(*start, depth // legs)
        if problem.halt[0] or not np.isfinite(value):
            break
        fit.store_units()
        fit.store_fit()
        problem.calibrate(individual)
    return (individual,)


def _between(ends: tuple[int, int], fraction: float) -> int:
    return round(ends[0] + fraction * (ends[1] - ends[0]))
