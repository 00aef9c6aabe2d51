"""Adding, dropping and replacing units. At a limit on the size, each makes up for its change."""

import numpy as np
from numpy.random import Generator

from ...genome.individual import Individual
from ...genome.kit import Kit
from .genes import change_shrinkage


def add_unit(
    individual: Individual, *, rng: Generator, problem: Kit, count: int | None = None
) -> tuple[Individual]:
    """Add units where the residual is large: `count`, or a random few. Drop as many if there is no room."""
    problem.hold(individual)
    count = min(count or _few(individual, rng), problem.max_units)
    surplus = individual.n_units + count - problem.max_units
    if surplus > 0:
        problem.select_units(individual, max(1, individual.n_units - surplus))
        problem.solve_weights(individual)
    problem.grow(individual, count, rng)
    return problem.repaired(individual, rng)


def drop_unit(
    individual: Individual, *, rng: Generator, problem: Kit, count: int | None = None
) -> tuple[Individual]:
    """Drop the least useful units: `count`, or a random few."""
    problem.hold(individual)
    problem.select_units(individual, max(1, individual.n_units - (count or _few(individual, rng))))
    return problem.repaired(individual, rng)


def relocate_unit(
    individual: Individual, *, rng: Generator, problem: Kit, count: int | None = None
) -> tuple[Individual]:
    """Take out random units, useful or not, and add as many where the residual is then large."""
    problem.hold(individual)
    size = individual.n_units
    count = min(count or _few(individual, rng), size)
    leaving = rng.choice(size, count, replace=False)
    if count < size:
        individual.remove_units(leaving)
        problem.solve_weights(individual)
    problem.grow(individual, count, rng)
    individual.keep_units(np.arange(individual.n_units)[-size:])
    return problem.repaired(individual, rng)


def split_unit(individual: Individual, *, rng: Generator, problem: Kit) -> tuple[Individual]:
    """Replace a unit by two narrower ones side by side."""
    problem.hold(individual)
    if individual.n_units >= max(2, problem.max_units):
        problem.select_units(individual, individual.n_units - 1)
    unit, d = rng.integers(individual.n_units), individual.n_inputs
    shift = 0.4 * min(individual.widths[unit] / d**0.5, 1) * rng.normal(size=d)
    individual.widths[unit] *= 0.8
    individual.weights[unit] *= 0.5
    individual.take_units(individual, [unit])
    individual.centers[unit] += shift
    individual.centers[-1] -= shift
    return problem.repaired(individual, rng)


def merge_units(individual: Individual, *, rng: Generator, problem: Kit) -> tuple[Individual]:
    """Replace a random unit and its nearest neighbour by one between them."""
    problem.hold(individual)
    if individual.n_units > 1:
        unit, factors = rng.integers(individual.n_units), individual.factors()
        distances = np.square(individual.centers - individual.centers[unit]).sum(axis=1)
        distances[unit] = np.inf
        pair = np.array([unit, distances.argmin()])
        individual.centers[unit] = individual.centers[pair].mean(axis=0)
        individual.weights[unit] = individual.weights[pair].sum(axis=0)
        factors[unit] = 0.9 * factors[pair].mean(axis=0)
        individual.set_factors(factors)
        individual.remove_units(pair[1])
    return problem.repaired(individual, rng)


def renew_units(
    individual: Individual, *, rng: Generator, problem: Kit, step: float = 0.5
) -> tuple[Individual]:
    """Start afresh from units on random rows that all have the mean shape, with the shrinkage changed
    by `step`.

    What was learned of the inputs stays, and what was learned of the noise goes. The child errs
    differently from its parent, which is what a stack needs.
    """
    problem.hold(individual)
    factors, size = individual.factors(), individual.n_units
    if individual.norm == "full":
        squares, axes = np.linalg.eigh((factors.mT @ factors).mean(axis=0))
        shape = (axes * np.sqrt(np.abs(squares))) @ axes.T * factors.any(axis=0)
    else:
        shape = np.sqrt(np.square(factors).mean(axis=0))
    count = int(
        np.clip(round(size * rng.lognormal(0.2, 0.3)), problem.min_units, max(size, problem.ample_units))
    )
    individual.keep_units(np.arange(count) % size)
    individual.centers, individual.weights = problem.some_places(count, rng), 0 * individual.weights
    individual.set_factors(np.repeat(shape[None], count, axis=0))
    change_shrinkage(individual, rng=rng, step=step)
    return problem.repaired(individual, rng)


def _few(individual: Individual, rng: Generator) -> int:
    """From one to a third of the units, small counts more often."""
    return int((1.5 + individual.n_units / 3) ** rng.random())
