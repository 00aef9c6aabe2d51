"""Initialisers: each returns a new individual."""

import numpy as np
from numpy.random import Generator

from .. import tuning
from ..genome.individual import Individual, Shrinkage
from ..genome.kit import Kit, usual_width
from ..supervised.kriging import variation
from ..supervised.kriging.problem import kriging_problem


def varied(
    *, rng: Generator, problem: Kit, slot: int, norm: str | None = None, screen: bool = True
) -> Individual:
    """Centres on random rows, with a size and genes that differ by slot, as far as the settings leave
    them open.

    `norm` is for all slots. With `screen`, some start from only the inputs that clearly tell anything.
    """
    recipe = tuning.RECIPES[slot % len(tuning.RECIPES)]
    units = max(problem.min_units, round(recipe.size * problem.ample_units))
    order, count = problem.ranked_inputs() if screen else (np.arange(problem.X.shape[1]), 0)
    spare = (
        0 if recipe.screened else min(len(problem.X) // tuning.ROWS_PER_INPUT, tuning.MOST_DOUBTFUL_INPUTS)
    )
    most = max(2, count, spare)
    norm = problem.nearest_norm(norm or recipe.norm)
    inputs = order[:most] if screen and norm != "euclidean" else order
    if norm == "full" and screen:
        units = max(problem.min_units, round(units * min(1, tuning.CHEAP_FULL_NORM / len(inputs))))
    individual = problem.blank_individual(
        problem.some_places(units, rng),
        recipe.width * usual_width(len(inputs), units),
        norm,
        Shrinkage(*(a * b for a, b in zip(problem.usual_shrinkage, recipe.shrinkage, strict=True))),
    )
    individual.keep_inputs(inputs)
    if recipe.activation in problem.other_activations:
        individual.activation = recipe.activation
    if recipe.ranks is not None:
        individual.ranks = recipe.ranks
        problem.set_curves(individual, inputs.tolist())
    problem.first_fit(individual)
    return individual


def random_rows(*, rng: Generator, problem: Kit, units: int | None = None, norm: str = "full") -> Individual:
    """Centres on random rows. By default the size is random, and the norm the richest allowed."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    return problem.new_individual(
        problem.some_places(units, rng), usual_width(problem.X.shape[1], units), norm
    )


def uniform(*, rng: Generator, problem: Kit, units: int | None = None, norm: str = "full") -> Individual:
    """Like `random_rows`, with centres anywhere in the box around the rows."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    low, high = problem.X.min(axis=0), problem.X.max(axis=0)
    return problem.new_individual(
        rng.uniform(low, high, (units, len(low))), usual_width(problem.X.shape[1], units), norm
    )


def kriging(*, problem: Kit, slot: int) -> Individual:
    """A kernel whose logs and trends differ by slot, for `validation="leave_one_out"`."""
    problem = kriging_problem(problem)
    kernels = variation.first_kernels(problem.X.shape[1], problem.choices)
    kernel, design = kernels[slot % len(kernels)], problem.design.sample
    if not kernel.curved:
        kernel = problem.remembered(("rescaled", kernel.key), lambda: variation.rescaled(design, kernel))
    return problem.with_kernel(kernel)
