"""The work that workers do: refining and scoring one network."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from ..genome.individual import Individual
from ..operators import fitness
from ..settings.operator import Plugin
from ..supervised.problem import Problem
from ..supervised.scores import Score
from ..supervised.setup import Search
from .calls import fitness_of, transform


@dataclass(frozen=True)
class Context:
    """All that a worker needs to know of a search. It is sent to each worker once."""

    folds: list[Problem]
    sample: Problem
    refiners: list[Plugin]
    fitness: list[Plugin]

    @classmethod
    def of(cls, search: Search) -> "Context":
        return cls(search.folds, search.sample, search.plugins["refine"], search.plugins["fitness"])

    @property
    def plain_fitness(self) -> bool:
        return [(plugin.function, plugin.share) for plugin in self.fitness] == [(fitness.loss, 1)]


class Step(NamedTuple):
    """One refiner's run: the loss before and after it, and its work."""

    label: str
    before: float
    after: float
    work: float


class Outcome(NamedTuple):
    individual: Individual
    fitness: float
    score: Score
    steps: list[Step]


def _chain(context: Context, rng: Generator) -> list[Plugin]:
    return [plugin for plugin in context.refiners if rng.random() < plugin.share]


def refine(context: Context, individual: Individual, rng: Generator, problem: Problem) -> Individual:
    for plugin in _chain(context, rng):
        (individual,) = transform(plugin, individual, rng=rng, problem=problem)
    return individual


def develop(
    context: Context, fold: int, individual: Individual, rounds: int, rival: float, rng: Generator
) -> Outcome:
    """Refine a copy of the individual, and score it.

    After the first, each of the `rounds` must be earned: the last one must have gained enough to
    promise a win over the `rival` loss.
    """
    problem, individual, steps = context.folds[fold], deepcopy(individual), []
    score = problem.score(individual)
    for number in range(rounds):
        start = score.loss
        if problem.target_error is not None and score.error <= problem.target_error:
            break
        for plugin in _chain(context, rng):
            before, work = score, individual.work
            (individual,) = transform(plugin, individual, rng=rng, problem=problem)
            score = problem.score(individual)
            steps.append(Step(plugin.label, before.loss, score.loss, individual.work - work))
        # The first round mostly repairs what breeding broke, so it promises little.
        ratio = max(score.loss / start if start > 0 else 1.0, 0.0 if number else 0.8)
        if ratio > 0.997 or score.loss * ratio**3 > rival:
            break
    # Breeding and scoring are not free.
    individual.work += 1e5 + 50.0 * len(problem.rows) * individual.n_units
    value = score.loss if context.plain_fitness else fitness_of(context.fitness, individual, rng, problem)
    return Outcome(individual, value, score, steps)
