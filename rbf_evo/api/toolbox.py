"""The bridge to stock DEAP: a toolbox for eaSimple, eaMuPlusLambda, eaMuCommaLambda and your own loops."""

import random
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from deap import base
from numpy.random import Generator
from numpy.typing import ArrayLike

from ..evolution.calls import fitness_of, select, transform
from ..evolution.tasks import Context, refine
from ..genome.individual import WORST, Individual
from ..runtime.cores import single_threaded_blas
from ..settings.config import Config
from ..settings.operator import Plugin
from ..supervised.problem import Problem
from ..supervised.setup import prepare


def make_toolbox(
    X: Any,
    y: ArrayLike,
    config: Config | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    individual_class: type[Individual] = Individual,
) -> base.Toolbox:
    """A DEAP toolbox for inputs X (n, d) and targets y (n,) or (n, m).

    It has `individual()`, `population(n)`, `mate(a, b)`, `mutate(a)`, `refine(a)`, `evaluate(a)`,
    `select(individuals, k)` and the attribute `problem`. New, mated and mutated individuals are
    refined at once, which makes any stock loop memetic; `refine_share=0` leaves that to you.
    `evaluate` changes nothing and returns (fitness, units), scored on one fixed split unless the
    config has `validation=0`. All randomness comes from `random`, so `random.seed` repeats a run.
    """
    search = prepare(X, y, config, 0, sample_weight=sample_weight, groups=groups)
    problem = replace(search.folds[0], individual_class=individual_class)
    plugins, settings = search.plugins, search.config
    context = Context([problem], problem, plugins["refine"], plugins["fitness"])
    share = settings.refine_share if settings.lamarckian else 0.0
    toolbox = base.Toolbox()
    toolbox.problem = problem
    # Each function holds only what it needs, so a process pool never has to pickle the others.
    toolbox.register("individual", _individual, plugins["initializer"], context, share)
    toolbox.register("population", _population, plugins["initializer"], context, share)
    toolbox.register("mate", _vary, plugins["crossover"], context, share)
    toolbox.register("mutate", _vary, plugins["mutation"], context, share)
    toolbox.register("refine", _refine, context)
    toolbox.register("evaluate", _evaluate, context, settings.refine_share - share)
    toolbox.register("select", _select, plugins["selection"], problem)
    return toolbox


def _stream() -> Generator:
    return np.random.default_rng(random.getrandbits(64))


def _own_stream(individual: Individual) -> Generator:
    """For what may run in a pool's process, whose `random` is unseeded: the genes are the seed."""
    return np.random.default_rng(np.frombuffer(individual.centers.tobytes(), np.uint32))


def _one_of(plugins: list[Plugin]) -> Plugin:
    return random.choices(plugins, [plugin.share for plugin in plugins])[0]


def _refine(context: Context, individual: Individual, share: float = 1.0) -> tuple[Individual]:
    rng = _own_stream(individual)
    if rng.random() < share:
        with single_threaded_blas():
            vars(individual).update(vars(refine(context, individual, rng, context.sample)))
    del individual.fitness.values
    return (individual,)


def _individual(plugins: list[Plugin], context: Context, share: float, slot: int | None = None) -> Individual:
    slot = random.randrange(1000) if slot is None else slot
    with single_threaded_blas():
        (individual,) = transform(_one_of(plugins), rng=_stream(), problem=context.sample, slot=slot)
    return _refine(context, individual, share)[0]


def _population(plugins: list[Plugin], context: Context, share: float, n: int) -> list[Individual]:
    return [_individual(plugins, context, share, slot) for slot in range(n)]


def _vary(
    plugins: list[Plugin], context: Context, share: float, *parents: Individual
) -> tuple[Individual, ...]:
    children = list(parents)
    if len(parents) == 2 and parents[0] is parents[1]:  # DEAP's selectors return aliases.
        children[1] = deepcopy(parents[1])
    if plugins:
        with single_threaded_blas():
            children = transform(_one_of(plugins), *children, rng=_stream(), problem=context.sample)
    return tuple(_refine(context, child, share)[0] for child in children)


def _evaluate(context: Context, baldwinian_share: float, individual: Individual) -> tuple[float, ...]:
    if baldwinian_share:
        (individual,) = _refine(context, deepcopy(individual), baldwinian_share)
    with single_threaded_blas():
        value = fitness_of(context.fitness, individual, _own_stream(individual), context.sample)
    values = (WORST, WORST) if value == WORST else (value, float(individual.n_units))
    return values[: len(individual.fitness.weights)]


def _select(
    plugins: list[Plugin], problem: Problem, individuals: list[Individual], k: int
) -> list[Individual]:
    return [individuals[place] for place in select(_one_of(plugins), individuals, k, _stream(), problem)]
