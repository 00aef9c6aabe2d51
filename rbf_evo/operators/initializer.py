"""Initialisers: each returns a new individual."""

import numpy as np
from numpy.random import Generator

from ..genome.individual import Individual, Shrinkage
from ..kernels.compile import Floats
from ..model.target import class_indices
from ..supervised.problem import Problem

# The norm, the size as a share of the largest, and factors on the usual shrinkage. They span what
# tables call for: local detail, one smooth surface, few relevant inputs, a plane, nothing at all.
_RECIPES = (
    ("full", 1.0, Shrinkage(1, 1, 1, 0.25, 1, 2)),
    ("diagonal", 1.0, Shrinkage(1, 1, 1.5, 0.25, 1, 1)),
    ("full", 0.75, Shrinkage(1.5, 1, 1.5, 30, 3, 0.3)),
    ("euclidean", 1.0, Shrinkage(0.5, 1, 0.5, 2, 0, 2)),
    ("diagonal", 0.3, Shrinkage(5, 3, 5, 5, 10, 0.1)),
    ("full", 0.3, Shrinkage(2, 1, 1, 2, 5, 0.3)),
    ("diagonal", 0.1, Shrinkage(1, 10, 1, 1, 30, 0.1)),
    ("diagonal", 0.04, Shrinkage(1, 10, 1, 1, 10, 0.1)),
    ("euclidean", 0.15, Shrinkage(2, 10, 3, 10, 0, 0.1)),
    ("euclidean", 0.0, Shrinkage(1e5, 0.3, 1, 1, 0)),
    ("euclidean", 0.0, Shrinkage(1e5, 3, 1, 1, 0)),
    ("euclidean", 0.0, Shrinkage(1e5, 60, 1, 1, 0)),
)


def varied(*, rng: Generator, problem: Problem, slot: int) -> Individual:
    """Centres on random rows, with a size, norm and shrinkage that differ from slot to slot."""
    norm, share, factors = _RECIPES[slot % len(_RECIPES)]
    if not problem.regularization:  # With nothing to hold back, the richest norm fits best.
        norm = "full"
    largest = min(problem.max_units, max(8, len(problem.X) // 3))
    units = max(problem.min_units, round(share * largest))
    shrinkage = Shrinkage(*(a * b for a, b in zip(problem.usual_shrinkage, factors, strict=True)))
    return problem.new_individual(_some_rows(rng, problem, units), _width(problem, units), norm, shrinkage)


def random_rows(
    *, rng: Generator, problem: Problem, units: int | None = None, norm: str = "full"
) -> Individual:
    """Centres on random rows. By default the size is random, and the norm the richest allowed."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    return problem.new_individual(_some_rows(rng, problem, units), _width(problem, units), norm)


def uniform(*, rng: Generator, problem: Problem, units: int | None = None, norm: str = "full") -> Individual:
    """Like `random_rows`, with centres anywhere in the box around the rows."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    low, high = problem.X.min(axis=0), problem.X.max(axis=0)
    return problem.new_individual(rng.uniform(low, high, (units, len(low))), _width(problem, units), norm)


def _width(problem: Problem, units: int) -> float:
    """Wide enough to overlap: distances grow with √d, and neighbours come closer as h^(-1/d)."""
    d = problem.X.shape[1]
    return 0.9 * d**0.5 * units ** (-0.5 / d)


def _some_rows(rng: Generator, problem: Problem, count: int) -> Floats:
    """Random rows, with rare classes favoured, and nudged so that no two centres coincide."""
    chances = problem.rows.tempered_weights
    if problem.is_classification:
        classes = class_indices(problem.Y)
        chances = chances / np.sqrt(np.bincount(classes, chances))[classes]
    order = np.argsort(rng.exponential(size=len(chances)) * chances.max() / chances)
    rows = problem.X[np.resize(order, count)]
    return rows + 0.01 * rng.normal(size=rows.shape)
