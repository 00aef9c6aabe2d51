"""Fitness functions: each returns a number to minimise, or a tuple of them, and leaves the individual
alone."""

from ..genome.individual import Individual
from ..genome.kit import Kit


def loss(individual: Individual, *, problem: Kit) -> float:
    """RMSE, a capped mean absolute error if robust, or log loss; on validation rows if there are any."""
    return problem.score(individual).loss


def error(individual: Individual, *, problem: Kit) -> float:
    """RMSE or misclassification rate; on validation rows if there are any."""
    return problem.score(individual).error


def size(individual: Individual) -> float:
    """The number of units. With a small share beside another fitness, it is a price per unit."""
    return individual.n_units
