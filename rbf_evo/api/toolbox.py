"""The same stages as a DEAP toolbox, for eaSimple, eaMuPlusLambda, eaMuCommaLambda and your own loops."""

import random
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
from deap import base
from numpy.random import Generator
from numpy.typing import ArrayLike

from ..aims.equation import Equation
from ..evolution import judging
from ..evolution.calls import select, transform
from ..evolution.ending import finish
from ..evolution.evaluator import Effort, Evaluator
from ..evolution.search import Search
from ..evolution.state import Candidate, State, hall_of_fame_among
from ..genome.fitness import Fitness, with_size
from ..genome.individual import Individual
from ..genome.kit import Kit
from ..model.network import RBFNetwork
from ..runtime.cores import single_threaded_blas
from ..runtime.randomness import stream
from ..runtime.workers import Workers
from ..searches.supervised import SupervisedSearch
from ..settings.config import Config
from ..settings.operator import BoundOperator
from .setup import make_search


def make_toolbox(
    X: Any,
    y: ArrayLike | None = None,
    config: Config | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    gradients: ArrayLike | None = None,
    equations: Sequence[Equation] = (),
    individual_class: type[Individual] = Individual,
) -> base.Toolbox:
    """A DEAP toolbox for inputs X (n, d) and targets y (n,) or (n, m), or for an `Objective`.

    `gradients` and `equations` are as in `evolve`.

    It has `individual()`, `population(n)`, `mate(a, b)`, `mutate(a)`, `refine(a)`, `evaluate(a)`,
    `select(individuals, k)`, `survive(individuals, k)`, `finish(population)`, and the attributes
    `problem` and `config`. New, mated and mutated individuals are refined at once, which makes any
    stock loop memetic; `refine_share=0` leaves that to you. `evaluate` changes nothing, and scores on
    one fixed split unless the config has `validation=0`. All randomness comes from `random`, so
    `random.seed` repeats a run. The fitness is called once here, to count its objectives.
    With an objective, `evaluate` is the mean cost on a few fixed streams of random numbers, and `finish`
    judges the best few on new ones.
    """
    data = {"sample_weight": sample_weight, "groups": groups, "gradients": gradients, "equations": equations}
    search = make_search(X, y, config, 0, most_folds=1, **data)
    search = replace(search, folds=[replace(search.folds[0], individual_class=individual_class)])
    if isinstance(search, SupervisedSearch):
        search = replace(search, splits=search.splits[:1])
    operators, settings, (problem,) = search.operators, search.config, search.folds
    inherited = settings.refine_share if settings.lamarckian else 0.0
    # Each entry is a method of an object that holds only what it needs, so that a process pool never has
    # to pickle the others. Nothing is bound by position, which a decorator would take for an individual.
    learner = _Learner(
        replace(search.evaluator, pooled=problem),
        inherited,
        settings.refine_share - inherited,
        tuple(range(search.trials)),
    )
    with single_threaded_blas():
        (probe,) = transform(operators["initializer"][0], rng=stream(0), problem=problem)
    founder = _Founder(operators["initializer"], learner, len(learner.values(probe, 0.0)))
    toolbox = base.Toolbox()
    toolbox.problem, toolbox.config = problem, settings
    for name, entry in {
        "individual": founder.individual,
        "population": founder.population,
        "mate": _Variation(operators["crossover"], learner).vary,
        "mutate": _Variation(operators["mutation"], learner).vary,
        "refine": learner.refine,
        "evaluate": learner.evaluate,
        "select": _Selection(operators["selection"], problem).pick,
        "survive": _Selection(operators["survival"], problem).pick,
        "finish": _Finisher(search).finish,
    }.items():
        toolbox.register(name, entry)
    return toolbox


def _stream() -> Generator:
    return np.random.default_rng(random.getrandbits(64))


def _own_stream(individual: Individual) -> Generator:
    """For what may run in a pool's process, whose `random` is unseeded: the genes are the seed."""
    return np.random.default_rng(np.frombuffer(individual.centers.tobytes(), np.uint32))


def _one_of(operators: list[BoundOperator]) -> BoundOperator:
    return random.choices(operators, [operator.share for operator in operators])[0]


@dataclass
class _Learner:
    """The shares of individuals that are refined for good when bred, and only for their score."""

    evaluator: Evaluator
    inherited: float
    baldwinian: float
    seeds: tuple[int, ...]

    def refine(self, individual: Individual, share: float = 1.0) -> tuple[Individual]:
        rng = _own_stream(individual)
        if rng.random() < share:
            with single_threaded_blas():
                vars(individual).update(vars(self.evaluator.refine(individual, rng)))
        del individual.fitness.values
        return (individual,)

    def values(self, individual: Individual, share: float) -> tuple[float, ...]:
        rng = _own_stream(individual)
        with single_threaded_blas():
            outcome = self.evaluator.develop(
                0, individual, Effort(int(rng.random() < share), seeds=self.seeds), rng
            )
        return with_size(outcome.objectives, outcome.individual.n_units)

    def evaluate(self, individual: Individual) -> tuple[float, ...]:
        values = self.values(individual, self.baldwinian)
        return (
            values if isinstance(individual.fitness, Fitness) else values[: len(individual.fitness.weights)]
        )


@dataclass
class _Founder:
    operators: list[BoundOperator]
    learner: _Learner
    objectives: int

    def individual(self, slot: int | None = None) -> Individual:
        slot, problem = random.randrange(1000) if slot is None else slot, self.learner.evaluator.pooled
        with single_threaded_blas():
            (individual,) = transform(_one_of(self.operators), rng=_stream(), problem=problem, slot=slot)
        if isinstance(individual.fitness, Fitness):  # DEAP's penalties read the weights before any values.
            individual.fitness.weights = (-1.0,) * self.objectives
        return self.learner.refine(individual, self.learner.inherited)[0]

    def population(self, n: int) -> list[Individual]:
        return [self.individual(slot) for slot in range(n)]


@dataclass
class _Variation:
    operators: list[BoundOperator]
    learner: _Learner

    def vary(self, *parents: Individual) -> tuple[Individual, ...]:
        children, problem = list(parents), self.learner.evaluator.pooled
        if len(parents) == 2 and parents[0] is parents[1]:  # DEAP's selectors return aliases.
            children[1] = deepcopy(parents[1])
        if self.operators:
            with single_threaded_blas():
                children = transform(_one_of(self.operators), *children, rng=_stream(), problem=problem)
        return tuple(self.learner.refine(child, self.learner.inherited)[0] for child in children)


@dataclass
class _Selection:
    operators: list[BoundOperator]
    problem: Kit

    def pick(self, individuals: list[Individual], k: int) -> list[Individual]:
        return [
            individuals[place]
            for place in select(_one_of(self.operators), individuals, k, _stream(), self.problem)
        ]


@dataclass
class _Finisher:
    search: Search

    def finish(self, population: Iterable[Individual]) -> RBFNetwork:
        """The chosen network, made by the config's `finish`. A fitness that is set counts as it stands."""
        search = replace(self.search, seed=random.getrandbits(32))
        candidates: list[Candidate] = []
        with single_threaded_blas():
            for individual in {id(it): it for it in population}.values():
                rounds = int(not search.config.lamarckian)  # Its fitness was earned by a refined copy.
                effort = Effort(rounds, seeds=tuple(range(search.trials)))
                outcome = search.evaluator.develop(0, individual, effort, _own_stream(individual))
                outcome.individual.birth = outcome.individual.founder = 0, len(candidates)
                # It may hold a decorator's penalty, or have weights of the user's own.
                given = tuple(-value for value in individual.fitness.wvalues[: len(outcome.objectives)])
                outcome.individual.fitness = Fitness()
                candidates.append(
                    Candidate((outcome.individual,), given or outcome.objectives, *outcome.score)
                )
            if not candidates:
                raise ValueError("finish needs at least one individual")
            workers = Workers(search.evaluator)
            state = State([candidates], hall_of_fame_among(candidates), noisy=bool(search.trials))
            hall_of_fame = judging.final(search, state, inf, workers)[0].hall_of_fame
            chosen = finish(search, hall_of_fame, workers, sum(it.lead.work for it in candidates))[-1]
            (row,), _ = search.conclude([chosen])
            return row.network
