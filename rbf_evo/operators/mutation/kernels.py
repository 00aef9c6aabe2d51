"""Changes to a kriging kernel, for `validation="leave_one_out"`."""

from numpy.random import Generator

from ...choices import one_of
from ...genome.individual import Individual
from ...genome.kit import Kit
from ...supervised.kriging import variation
from ...supervised.kriging.problem import kernel_of, kriging_problem


def add_ridge(individual: Individual, *, problem: Kit) -> tuple[Individual]:
    """Give a kernel one more direction across the inputs, along which its units are narrow."""
    if "full" in problem.norms:
        individual.kernel = variation.with_ridge(
            kriging_problem(problem).design.sample, kernel_of(individual)
        )
    return (individual,)


def add_bump(individual: Individual, *, rng: Generator, problem: Kit) -> tuple[Individual]:
    """Give a kernel a free unit, with a centre and widths of its own."""
    individual.kernel = variation.with_bump(
        kriging_problem(problem).design.sample, kernel_of(individual), rng
    )
    return (individual,)


def change_kernel(
    individual: Individual, *, rng: Generator, problem: Kit, gene: str | None = None, to: str | None = None
) -> tuple[Individual]:
    """Change a kernel's "activation", "curved", "link" or "log_inputs"; by default one of the last two.

    It becomes `to` unless it is that already, and otherwise any other value.
    """
    choices, kernel = kriging_problem(problem).choices, kernel_of(individual)
    genes = [one_of("gene", gene, choices)] if gene else ["link", "log_inputs"]
    changes = [{name: it} for name in genes for it in choices[name] if it != getattr(kernel, name)]
    changes = [change for change in changes if to in change.values()] or changes or [{}]
    individual.kernel = kernel._replace(**changes[rng.integers(len(changes))])
    return (individual,)
