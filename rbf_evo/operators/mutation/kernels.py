"""Changes to the kernel of a kriging network. They leave any other network as it is."""

from numpy.random import Generator

from ...choices import one_of
from ...genome.individual import Individual
from ...kriging import forms
from ...problems.kriged import kernel_of
from ...problems.problem import Problem


def add_ridge(individual: Individual, *, problem: Problem) -> tuple[Individual]:
    """Give a kernel one more direction across the inputs, along which its units are narrow."""
    design = problem.required_kriging().guide
    if kernel := kernel_of(individual):
        problem.krige(individual, forms.with_ridge(design.sample, kernel))
    return (individual,)


def add_bump(individual: Individual, *, rng: Generator, problem: Problem) -> tuple[Individual]:
    """Give a kernel a free unit, with a centre and widths of its own."""
    design = problem.required_kriging().guide
    if kernel := kernel_of(individual):
        problem.krige(individual, forms.with_bump(design.sample, kernel, rng))
    return (individual,)


def change_kernel(
    individual: Individual,
    *,
    rng: Generator,
    problem: Problem,
    gene: str | None = None,
    to: str | None = None,
) -> tuple[Individual]:
    """Change a kernel's "activation", "curved", "link" or "log_inputs"; by default one of the last two.

    It becomes `to` unless it is that already, and otherwise any other value.
    """
    choices = problem.required_kriging().guide.choices
    genes = [one_of("gene", gene, choices)] if gene else ["link", "log_inputs"]
    if kernel := kernel_of(individual):
        changes = [{name: it} for name in genes for it in choices[name] if it != getattr(kernel, name)]
        changes = [change for change in changes if to in change.values()] or changes or [{}]
        problem.krige(individual, kernel._replace(**changes[rng.integers(len(changes))]))
    return (individual,)
