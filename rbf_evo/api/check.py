"""Trying a user's operator on sample genomes."""

import pickle
import random
from copy import deepcopy
from itertools import combinations
from typing import Any

import numpy as np

from ..choices import one_of
from ..evolution.calls import OperatorError, fitness_of, select, stream, transform
from ..genome.individual import NORMS, WORST, Individual
from ..operators.initializer import random_rows
from ..settings.config import Config
from ..settings.operator import STAGES, Plugin, as_operators
from ..supervised.problem import Problem
from ..supervised.setup import prepare


def check_operator(operator: Any, stage: str | None = None) -> None:
    """Try an operator on small regression and classification problems, with every norm and several sizes.

    Raises an OperatorError that names the fault: an exception, a wrong shape, NaN, a missing tuple,
    shared arrays, global randomness, or results that do not repeat. `stage` is "initializer",
    "crossover", "mutation", "selection", "refine" or "fitness"; by default the operator is a
    mutation, or a crossover if it takes two individuals.
    """
    try:
        plugin = _plugin(operator, stage or "mutation")
    except ValueError:
        if stage is not None:
            raise
        plugin = _plugin(operator, "crossover")
    # As a stock DEAP loop would call it: the run's safety net for global randomness is taken away.
    plugin.guarded = False
    rng = stream(0)
    X = rng.normal(size=(60, 3))
    for y in (np.sin(X[:, 0]), np.sin(X[:, :2]), np.array(["a", "b", "c"])[X.argmax(axis=1)]):
        problem = prepare(X, y, Config(units=(1, 12), depth=6), 0).folds[0]
        for norm in NORMS:
            for sizes in ((5, 3), (1, 4), (12, 12)):
                genomes = [random_rows(rng=rng, problem=problem, units=size, norm=norm) for size in sizes]
                try:
                    _try(plugin, genomes, problem)
                except OperatorError as error:
                    error.add_note(f"It was given {genomes[0]!r}.")
                    raise


def _plugin(operator: Any, stage: str) -> Plugin:
    (only,) = as_operators(one_of("stage", stage, STAGES), operator)
    return Plugin(stage, only)


def _try(plugin: Plugin, genomes: list[Individual], problem: Problem) -> None:
    states = random.getstate(), np.random.get_state()
    before = pickle.dumps(states)
    try:
        first, second = (_apply(plugin, deepcopy(genomes), problem) for _ in range(2))
        drew = before != pickle.dumps((random.getstate(), np.random.get_state()))
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
    if drew:
        raise OperatorError(f"{plugin} uses global randomness: take an `rng` argument and draw from that")
    if first != second:
        raise OperatorError(f"{plugin} gives different results for one random stream: draw from `rng` alone")
    if plugin.stage in ("selection", "fitness"):
        return
    arrays = [
        (f"the {name} of result {number}", values)
        for number, child in enumerate(first + second)
        for name, values in child.arrays().items()
    ]
    for (name, values), (other, others) in combinations([*arrays, ("problem.X", problem.X)], 2):
        if np.shares_memory(values, others):
            raise OperatorError(
                f"{plugin} leaves aliased arrays: {name} and {other} share memory, so copy one"
            )


def _apply(plugin: Plugin, genomes: list[Individual], problem: Problem) -> Any:
    rng = stream(1)
    if plugin.stage not in ("selection", "fitness"):
        return transform(plugin, *genomes[: STAGES[plugin.stage][1]], rng=rng, problem=problem)
    for genome in genomes:
        genome.fitness.values = problem.score(genome).loss, genome.n_units
    untouched = deepcopy(genomes)
    if plugin.stage == "selection":
        result: Any = select(plugin, genomes, 2, rng, problem)
    elif (result := fitness_of([plugin], genomes[0], rng, problem)) == WORST:
        raise OperatorError(f"{plugin} returns NaN or infinity for a sound network")
    if genomes != untouched:
        raise OperatorError(f"{plugin} changes the individuals, which it must only read")
    return result
