"""Trying a user's operator on sample genomes."""

from copy import deepcopy
from itertools import combinations
from typing import Any

import numpy as np

from ..choices import one_of
from ..evolution.calls import OperatorError, objectives_of, select, transform
from ..evolution.evaluator import Evaluator
from ..genome.fitness import WORST
from ..genome.individual import NORMS, Individual
from ..operators.initializer import random_rows
from ..problems.problem import Problem
from ..runtime.randomness import stream
from ..searches.setup import prepare
from ..settings.config import Config
from ..settings.operator import STAGES, BoundOperator, as_operators
from .evolve import evolve

_READERS = ("selection", "survival", "fitness")


def check_operator(operator: Any, stage: str | None = None) -> None:
    """Try an operator on small regression and classification problems, with every norm and several sizes.

    Raises an OperatorError that names the fault: an exception, a wrong shape, NaN, a missing tuple,
    shared arrays, global randomness, results that do not repeat, or genes that do not follow their
    units. `stage` is one of the config's; by default the operator is a mutation, or a crossover if it
    takes two individuals.
    """
    try:
        bound = _bound(operator, stage or "mutation")
    except ValueError:
        if stage is not None:
            raise
        bound = _bound(operator, "crossover")
    rng, config = stream(0), Config(units=(1, 12), depth=6)
    X = rng.normal(size=(60, 3))
    for y in (np.sin(X[:, 0]), np.sin(X[:, :2]), np.array(["a", "b", "c"])[X.argmax(axis=1)]):
        if bound.stage == "finish":  # It takes a whole run.
            evolve(X, y, config.replace(finish=operator, validation=2), seed=0, generations=0, workers=1)
            continue
        problem = prepare(X, y, config, 0).folds[0]
        for norm in NORMS:
            for sizes in ((5, 3), (1, 4), (12, 12)):
                genomes = [random_rows(rng=rng, problem=problem, units=size, norm=norm) for size in sizes]
                try:
                    _try(bound, genomes, problem)
                    if bound.stage in ("crossover", "mutation", "refine"):
                        _try_among_changes_of_size(bound, genomes, problem)
                except OperatorError as error:
                    error.add_note(f"It was given {genomes[0]!r}.")
                    raise


def _bound(operator: Any, stage: str) -> BoundOperator:
    (only,) = as_operators(one_of("stage", stage, STAGES), operator)
    return BoundOperator(stage, only)


def _try(operator: BoundOperator, genomes: list[Individual], problem: Problem) -> None:
    first, second = (_apply(operator, deepcopy(genomes), problem) for _ in range(2))
    if operator.uses_globals:  # A run would make it repeat, but a stock loop on a process pool would not.
        raise OperatorError(f"{operator} uses global randomness: take an `rng` argument and draw from that")
    if first != second:
        raise OperatorError(
            f"{operator} gives different results for one random stream: draw from `rng` alone"
        )
    if operator.stage in _READERS:
        return
    arrays = [
        (f"the {name} of result {number}", values)
        for number, child in enumerate(first + second)
        for name, values in (child.arrays() | child.unit_genes).items()
    ]
    for (name, values), (other, others) in combinations([*arrays, ("problem.X", problem.X)], 2):
        if np.shares_memory(values, others):
            raise OperatorError(
                f"{operator} leaves aliased arrays: {name} and {other} share memory, so copy one"
            )


def _try_among_changes_of_size(operator: BoundOperator, genomes: list[Individual], problem: Problem) -> None:
    """As in a run, where other operators add and remove units between two of its turns."""
    genomes, roomy = deepcopy(genomes), problem.with_settings(max_units=100)
    children = _apply(operator, genomes, problem)
    for change in ("added", "removed"):
        genomes[: len(children)] = children
        for genome in genomes:
            if change == "added":
                genome.add_units(problem.X[:3])
            else:
                genome.keep_units(np.arange(max(1, genome.n_units - 4)))
        try:
            children = _apply(operator, genomes, roomy)
        except OperatorError as error:
            raise OperatorError(
                f"{error} (after units were {change}: an array with a row for each unit "
                "belongs in `individual.unit_genes`)"
            ) from error


def _apply(operator: BoundOperator, genomes: list[Individual], problem: Problem) -> Any:
    rng = stream(1)
    if operator.stage not in _READERS:
        evaluator = Evaluator([problem], problem, [operator], [_bound("loss", "fitness")])
        if operator.stage == "refine":
            return [evaluator.refine(genomes[0], rng)]
        return transform(operator, *genomes[: STAGES[operator.stage].arguments], rng=rng, problem=problem)
    for genome in genomes:
        genome.fitness.values = problem.score(genome).loss, genome.n_units
    untouched = deepcopy(genomes)
    if operator.stage != "fitness":
        result: Any = select(operator, genomes, 2, rng, problem)
    elif WORST in (result := objectives_of([operator], genomes[0], rng, problem)):
        raise OperatorError(f"{operator} returns NaN or infinity for a sound network")
    if genomes != untouched:
        raise OperatorError(f"{operator} changes the individuals, which it must only read")
    return result
