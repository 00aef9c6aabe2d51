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


def youngest(
    individuals: Sequence[Individual], k: int, *, rng: Generator, grace: int = 3
) -> list[Individual]:
    """First the best of the youngest, or the best of all after each `grace` generations that they have
    trailed it. Then the fitter of two, for each further place.

    An evolution strategy needs some generations to mend its step, and under noise it often only seems to
    trail.
    """

    def born(individual: Individual) -> int:
        return individual.birth[0] if individual.birth else 0

    ranked = sorted(individuals, key=lambda it: it.fitness, reverse=True)
    young = max(ranked, key=born)
    first = young if (born(young) - born(ranked[0])) % grace else ranked[0]
    return [first, *(ranked[place] for place in np.min(rng.integers(len(ranked), size=(k - 1, 2)), axis=1))]
