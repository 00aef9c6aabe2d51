"""Local search on a kriging network."""

from ..genome.individual import Individual
from ..genome.kit import Kit
from ..supervised.kriging.problem import kriging_problem


def likelihood(individual: Individual, *, problem: Kit, depth: int | None = None) -> tuple[Individual]:
    """Fit the kernel's numbers by their likelihood. Each step takes 3 of the `depth`."""
    kriging_problem(problem).fit_kernel(individual, 1 + (depth or problem.depth) // 3)
    return (individual,)
