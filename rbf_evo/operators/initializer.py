"""Initialisers: each returns a new individual."""

from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator

from ..genome.individual import Individual, Shrinkage
from ..genome.kit import Kit, usual_width
from ..problems.problem import Problem
from ..problems.simulation import WIDTH

#: Past this many inputs, a first guess with full norms has fewer units in proportion. Mutation adds any that
#: pay.
_CHEAP_FULL_NORM = 12
#: A first guess with a norm for each input takes the most telling inputs: all that clearly tell
#: anything, or else up to one for every four rows, and up to a hundred.
_ROWS_PER_INPUT, _MOST_DOUBTFUL_INPUTS = 4, 100


class _Recipe(NamedTuple):
    """A first guess: its `size` as a fraction of the largest, and factors on the usual `shrinkage` and
    `width`.

    With `ranks`, its inputs get curves. If `screened`, it sees only those that clearly tell anything. If
    `plain`, they have no asinh, which suits a long tail but stretches a crowd of rows over the whole range.
    """

    norm: str
    size: float
    activation: str
    shrinkage: tuple[float, ...]
    ranks: float | None = None
    width: float = 1.0
    screened: bool = False
    plain: bool = False


#: They span what tables call for: one smooth surface, local detail, a plane, few relevant inputs, nothing
#: at all. Of random recipes, these added most to a stack for their cost, the first ones most. The third
#: is a linear model, and the last a constant.
_RECIPES = (
    _Recipe("diagonal", 1.0, "matern", (3.5, 5, 0.4, 15, 0.5, 1.5, 2, 1.5), ranks=0.5, width=0.8),
    _Recipe("full", 1.0, "inverse_quadratic", (1.4, 1, 0.3, 2, 1.5, 0.2, 0.7, 2), ranks=0.0, plain=True),
    _Recipe("euclidean", 0.0, "gaussian", (1e5, 1, 1, 1, 0, 0, 1, 1)),
    _Recipe("euclidean", 0.3, "inverse_quadratic", (8, 0.7, 4, 12, 8, 0.3, 1.5, 0.7), ranks=0.25, width=1.5),
    _Recipe("diagonal", 0.7, "gaussian", (7, 20, 2, 30, 16, 2, 1, 0.8)),
    _Recipe("full", 1.0, "gaussian", (0.7, 4, 1.5, 0.5, 0.5, 1, 1, 1), width=1.3, plain=True),
    _Recipe("diagonal", 0.25, "gaussian", (1, 3, 1, 3, 3, 0.3, 3, 1), screened=True),
    _Recipe("euclidean", 0.6, "gaussian", (1, 10, 1, 0.5, 0, 1, 1, 1), width=0.9),
    _Recipe("full", 0.08, "gaussian", (1, 4, 0.5, 8, 10, 0.5, 1, 2), width=1.5, plain=True),
    _Recipe("diagonal", 0.05, "gaussian", (3, 20, 0.5, 5, 10, 1, 1, 2)),
    _Recipe("euclidean", 0.0, "gaussian", (1e5, 30, 1, 1, 0, 0, 1, 10)),
    _Recipe("diagonal", 0.1, "inverse_quadratic", (3, 1, 1, 10, 3, 0.3, 3, 1), ranks=0.25, screened=True),
    _Recipe("euclidean", 0.0, "gaussian", (1e7, 1e7, 1, 1, 0, 0, 1, 1e3)),
)


def varied(
    *, rng: Generator, problem: Kit, slot: int, norm: str | None = None, screen: bool = True
) -> Individual:
    """A first guess that differs by slot, as far as the settings leave it open: units on random rows, a
    linear model, a constant and, if the problem allows them, kriging networks.

    `norm` is for all slots. With `screen`, some start from only the inputs that clearly tell anything.
    """
    # The best kernel comes second and the others last, so that a small population has both kinds.
    kernels = list(range(problem.kriging_founders if isinstance(problem, Problem) else 0))
    guesses = [_RECIPES[0], *kernels[:1], *_RECIPES[1:], *kernels[1:]]
    if isinstance(problem, Problem) and problem.wide_founders:
        # Full norms win by far if the target follows a few sums of many inputs, and lose if it follows a few
        # inputs. So they come on top.
        full = [it for it in _RECIPES if it.norm == "full"]
        guesses = [cast(_Recipe, it)._replace(norm="diagonal") if it in full else it for it in guesses]
        guesses += full[-problem.wide_founders :]
    if not isinstance(recipe := guesses[slot % len(guesses)], _Recipe):
        return kriging(problem=cast(Problem, problem), slot=cast(int, recipe))
    if recipe.plain and isinstance(problem, Problem) and problem.kriges:  # Designs have few rows.
        problem = problem.with_settings(scaling=problem.scaling.unbent())
    units = max(problem.min_units, round(recipe.size * problem.ample_units))
    order, count = problem.ranked_inputs() if screen else (np.arange(problem.X.shape[1]), 0)
    spare = 0 if recipe.screened else min(len(problem.X) // _ROWS_PER_INPUT, _MOST_DOUBTFUL_INPUTS)
    most = max(2, count, spare)
    norm = problem.nearest_norm(norm or recipe.norm)
    inputs = order[:most] if screen and norm != "euclidean" else order
    if norm == "full" and screen:
        units = max(problem.min_units, round(units * min(1, _CHEAP_FULL_NORM / len(inputs))))
    individual = problem.blank_individual(
        problem.some_places(units, rng),
        recipe.width * usual_width(len(inputs), units),
        norm,
        Shrinkage(*(a * b for a, b in zip(problem.usual_shrinkage, recipe.shrinkage, strict=True))),
    )
    individual.keep_inputs(inputs)
    if recipe.activation in problem.other_activations:
        individual.activation = recipe.activation
    if recipe.ranks is not None:
        individual.ranks = recipe.ranks
        problem.set_curves(individual, inputs.tolist())
    if isinstance(problem, Problem) and not problem.loss.is_compiled and slot % 2:
        problem.set_loss(individual, "logarithmic")
    problem.first_fit(individual)
    return individual


def random_rows(*, rng: Generator, problem: Kit, units: int | None = None, norm: str = "full") -> Individual:
    """Centres on random rows. By default the size is random, and the norm the richest allowed."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    return problem.new_individual(
        problem.some_places(units, rng), usual_width(problem.X.shape[1], units), norm
    )


def uniform(*, rng: Generator, problem: Kit, units: int | None = None, norm: str = "full") -> Individual:
    """Like `random_rows`, with centres anywhere in the box around the rows."""
    units = units or int(rng.integers(problem.min_units, problem.max_units + 1))
    low, high = problem.X.min(axis=0), problem.X.max(axis=0)
    return problem.new_individual(
        rng.uniform(low, high, (units, len(low))), usual_width(problem.X.shape[1], units), norm
    )


def grown(*, rng: Generator, problem: Kit, slot: int, units: int = 24) -> Individual:
    """A few units with the richest norm, half of them added where the residual is large. The activation
    differs by slot."""
    units = max(problem.min_units, min(units, problem.max_units))
    places = problem.some_places(-(-units // 2), rng)
    individual = problem.blank_individual(places, usual_width(places.shape[1], units), "full")
    if activations := problem.other_activations:
        individual.activation = activations[slot % len(activations)]
    problem.first_fit(individual)
    if units > len(places):
        problem.grow(individual, units - len(places), rng)
    return problem.repaired(individual, rng)[0]


def kriging(*, problem: Problem, slot: int) -> Individual:
    """The mean of a Gaussian process: with the kernel of the best marginal likelihood in slot 0, and with
    the next best forms in the following slots."""
    individual, maker = problem.blank_individual(problem.X[:1]), problem.required_kriging()
    kernels, work = maker.best_kernels()
    individual.work += work * maker.portion * (slot == 0)
    problem.krige(individual, kernels[slot % len(kernels)])
    return individual


def random_slopes(*, rng: Generator, problem: Kit, size: float = 1.4) -> Individual:
    """A random linear function of about that `size`. Its units have no weight, and move to where it is
    first asked."""
    units, d = problem.ample_units, problem.X.shape[1]
    individual = problem.new_individual(problem.some_places(units, rng), WIDTH * d**0.5)
    size = size * rng.lognormal() / d**0.5  # Scattered, as the cost's own scale is not known.
    for values, factor in (
        (individual.linear if problem.linear else individual.weights, 1),
        (individual.bias, 0.5),
    ):
        values += factor * size * rng.normal(size=values.shape)
    vars(individual)["unplaced"] = True
    return individual
