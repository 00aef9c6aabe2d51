"""The bridge to stock DEAP: a toolbox for eaSimple, eaMuPlusLambda, eaMuCommaLambda and your own loops."""

import random
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from deap import base
from numpy.random import Generator
from numpy.typing import ArrayLike

from .engine.calls import fitness_of, select, transform
from .engine.config import Config
from .engine.cores import single_threaded_blas
from .engine.plugins import Plugin
from .engine.search import prepare
from .engine.tasks import Context, refine
from .individual import WORST, Individual
from .problem.problem import Problem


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
    plugins, share = search.plugins, search.config.refine_share
    local = _LocalSearch(Context([problem], problem, plugins["refine"], plugins["fitness"]), share)
    toolbox = base.Toolbox()
    toolbox.problem = problem
    # Each function holds only what it needs, so a process pool never has to pickle the others.
    toolbox.register("individual", _individual, plugins["initializer"], local)
    toolbox.register("population", _population, plugins["initializer"], local)
    toolbox.register("mate", _vary, plugins["crossover"], local)
    toolbox.register("mutate", _vary, plugins["mutation"], local)
    toolbox.register("refine", _vary, [], replace(local, share=1.0))
    toolbox.register("evaluate", _evaluate, plugins["fitness"], problem)
    toolbox.register("select", _select, plugins["selection"], problem)
    return toolbox


@dataclass(frozen=True)
class _LocalSearch:
    context: Context
    share: float

    def __call__(self, individual: Individual, rng: Generator) -> Individual:
        if rng.random() < self.share:
            vars(individual).update(vars(refine(self.context, individual, rng, self.context.sample)))
        return individual


def _stream() -> Generator:
    return np.random.default_rng(random.getrandbits(64))


def _one_of(plugins: list[Plugin]) -> Plugin:
    return random.choices(plugins, [plugin.share for plugin in plugins])[0]


@single_threaded_blas()
def _individual(plugins: list[Plugin], local: _LocalSearch, slot: int | None = None) -> Individual:
    rng, slot = _stream(), random.randrange(1000) if slot is None else slot
    (individual,) = transform(_one_of(plugins), rng=rng, problem=local.context.sample, slot=slot)
    return local(individual, rng)


def _population(plugins: list[Plugin], local: _LocalSearch, n: int) -> list[Individual]:
    return [_individual(plugins, local, slot) for slot in range(n)]


@single_threaded_blas()
def _vary(plugins: list[Plugin], local: _LocalSearch, *parents: Individual) -> tuple[Individual, ...]:
    if not plugins and len(parents) == 1:
        # `refine` may run in a pool's process, whose `random` is unseeded: the genes seed it.
        rng = np.random.default_rng(np.ascontiguousarray(parents[0].centers).view(np.uint32).ravel())
    else:
        rng = _stream()
    if len(parents) == 2 and parents[0] is parents[1]:  # DEAP's selectors return aliases.
        parents = parents[0], deepcopy(parents[1])
    children = (
        transform(_one_of(plugins), *parents, rng=rng, problem=local.context.sample) if plugins else parents
    )
    for child in children:
        del child.fitness.values
    return tuple(local(child, rng) for child in children)


@single_threaded_blas()
def _evaluate(plugins: list[Plugin], problem: Problem, individual: Individual) -> tuple[float, ...]:
    value = fitness_of(plugins, individual, np.random.default_rng(0), problem)
    values = (WORST, WORST) if value == WORST else (value, float(individual.n_units))
    return values[: len(individual.fitness.weights)]


def _select(
    plugins: list[Plugin], problem: Problem, individuals: list[Individual], k: int
) -> list[Individual]:
    return [individuals[place] for place in select(_one_of(plugins), individuals, k, _stream(), problem)]
