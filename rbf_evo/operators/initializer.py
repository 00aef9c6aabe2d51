"""Initialisers: each returns a new individual."""

from numpy.random import Generator

from .. import tuning
from ..genome.individual import Individual, Shrinkage
from ..genome.kit import Kit
from ..supervised.kriging import variation
from ..supervised.kriging.problem import kriging_problem


def varied(*, rng: Generator, problem: Kit, slot: int, norm: str | None = None) -> Individual:
    """Centres on random rows, with a size, shrinkage and, unless it is given, norm that differ by slot."""
    usual_norm, share, factors = tuning.RECIPES[slot % len(tuning.RECIPES)]
    units = max(problem.min_units, round(share * problem.ample_units))
    shrinkage = Shrinkage(*(a * b for a, b in zip(problem.usual_shrinkage, factors, strict=True)))
    return problem.new_individual(
        problem.some_places(units, rng), _width(problem, units), norm or usual_norm, shrinkage
    )


def random_rows(*, rng: Generator, problem: Kit, units: int | None = None, norm: str = "full") -> Individual:
    """Centres on random rows. By default the size is random, and the norm the richest allowed."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    return problem.new_individual(problem.some_places(units, rng), _width(problem, units), norm)


def uniform(*, rng: Generator, problem: Kit, units: int | None = None, norm: str = "full") -> Individual:
    """Like `random_rows`, with centres anywhere in the box around the rows."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    low, high = problem.X.min(axis=0), problem.X.max(axis=0)
    return problem.new_individual(rng.uniform(low, high, (units, len(low))), _width(problem, units), norm)


def kriging(*, problem: Kit, slot: int) -> Individual:
    """A kernel whose logs and trends differ by slot, for `validation="leave_one_out"`."""
    problem = kriging_problem(problem)
    kernels = variation.first_kernels(problem.X.shape[1], problem.choices)
    kernel, design = kernels[slot % len(kernels)], problem.design.sample
    if not kernel.curved:
        kernel = problem.remembered(("rescaled", kernel.key), lambda: variation.rescaled(design, kernel))
    return problem.with_kernel(kernel)


def _width(problem: Kit, units: int) -> float:
    """Wide enough to overlap: distances grow with √d, and neighbours come closer as h^(-1/d)."""
    d = problem.X.shape[1]
    return 0.9 * d**0.5 * units ** (-0.5 / d)
