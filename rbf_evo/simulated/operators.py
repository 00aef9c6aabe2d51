"""The stages that differ without data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from ..genome.individual import Individual
from ..genome.kit import Kit
from . import tuning
from .objective import Objective
from .watched import Network


class Cost:
    """An objective as a fitness. It leaves the rows that the cost asked about in `individual.asked`."""

    __name__ = "cost"

    def __init__(self, objective: Objective) -> None:
        self.objective = objective

    def __call__(self, individual: Individual, *, rng: Generator) -> Any:
        network, cost = Network.watching(individual), self.objective.cost
        value = cost(network, rng=rng) if self.objective.takes_rng else cost(network)
        vars(individual)["asked"] = network.notes.rows()
        return value


def random_slopes(*, rng: Generator, problem: Kit) -> Individual:
    """A random linear function. Its units have no weight, and move to where it is first asked."""
    units, d = problem.ample_units, problem.X.shape[1]
    individual = problem.new_individual(problem.some_places(units, rng), tuning.WIDTH * d**0.5)
    size = tuning.FOUNDERS_OUTPUT * rng.lognormal() / d**0.5
    for values, share in (
        (individual.linear if problem.linear else individual.weights, 1),
        (individual.bias, 0.5),
    ):
        values += share * size * rng.normal(size=values.shape)
    vars(individual)["unplaced"] = True
    return individual


def youngest(
    individuals: Sequence[Individual], k: int, *, rng: Generator, grace: int = tuning.GRACE
) -> list[Individual]:
    """First the best of the youngest, or the best of all after each `grace` generations that they have
    trailed it. Then the fitter of two, for each further place."""

    def born(individual: Individual) -> int:
        return individual.birth[0] if individual.birth else 0

    ranked = sorted(individuals, key=lambda it: it.fitness, reverse=True)
    young = max(ranked, key=born)
    first = young if (born(young) - born(ranked[0])) % grace else ranked[0]
    return [first, *(ranked[place] for place in np.min(rng.integers(len(ranked), size=(k - 1, 2)), axis=1))]


def shake(individual: Individual, *, rng: Generator, step: float = 0.1) -> tuple[Individual]:
    """Add noise to all weights, the linear term and the bias, of a size that is log-normal around `step`."""
    vector = individual.to_vector("weights")
    individual.set_vector(vector + step * rng.lognormal() * rng.normal(size=len(vector)), "weights")
    return (individual,)
