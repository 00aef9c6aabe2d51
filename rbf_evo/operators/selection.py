"""Selections of parents: each returns k of the individuals, repeats allowed."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from ..genome.fitness import most_isolated_first
from ..genome.individual import Individual


def tournament(
    individuals: Sequence[Individual], k: int, *, rng: Generator, size: int = 4
) -> list[Individual]:
    """The fittest of `size` random individuals, k times."""
    contests = rng.integers(len(individuals), size=(k, size))
    return [max((individuals[i] for i in contest), key=lambda it: it.fitness) for contest in contests]


def crowded_tournament(individuals: Sequence[Individual], k: int, *, rng: Generator) -> list[Individual]:
    """NSGA-II's: of two random individuals the one that dominates, or else the more isolated; k times."""
    ranks = np.argsort(most_isolated_first([it.fitness.values for it in individuals]))
    pairs = (
        [individuals[i] for i in sorted(pair, key=ranks.__getitem__)]
        for pair in rng.integers(len(ranks), size=(k, 2))
    )
    return [other if other.fitness.dominates(lonely.fitness) else lonely for lonely, other in pairs]


def roulette(individuals: Sequence[Individual], k: int, *, rng: Generator) -> list[Individual]:
    """Chances in proportion to how far each error lies below the worst one."""
    errors = np.array([individual.fitness.values[0] for individual in individuals])
    # One wild error must not make all the others look alike.
    worst = min(errors.max(), errors.min() + 4 * (np.median(errors) - errors.min()))
    slices = (worst - errors).clip(0) if worst > errors.min() else (errors == worst).astype(float)
    return [individuals[i] for i in rng.choice(len(individuals), k, p=slices / slices.sum())]


def best(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """The k fittest."""
    return sorted(individuals, key=lambda it: it.fitness, reverse=True)[:k]
