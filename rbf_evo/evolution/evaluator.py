"""Refining and scoring one individual: the work that workers do, for `evolve` and the toolbox alike."""

from copy import deepcopy
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from numpy.random import Generator

from .. import tuning
from ..genome.individual import Individual
from ..genome.kit import Kit, Score
from ..settings.operator import BoundOperator
from .calls import OutOfEvaluations, objectives_of, transform


class Effort(NamedTuple):
    """Up to `rounds` of local search. After the first, each must be earned: the last must have gained
    enough to promise a win over the `rival` loss. `evaluations` caps the calls of the fitness."""

    rounds: int = 1
    rival: float = 0.0
    evaluations: float = inf


class Step(NamedTuple):
    """One refiner's run: the loss before and after it, and its work."""

    label: str
    before: float
    after: float
    work: float


class Outcome(NamedTuple):
    individual: Individual
    objectives: tuple[float, ...]
    score: Score
    steps: list[Step]
    evaluations: int


@dataclass(frozen=True)
class Evaluator:
    """All that a worker needs to know of a search. It is sent to each worker once."""

    folds: list[Kit]
    pooled: Kit
    refiners: list[BoundOperator]
    fitness: list[BoundOperator]

    def most_evaluations(self, rounds: int) -> int:
        """The calls of the fitness that are set aside for one individual: `depth` for each refiner's run."""
        return 1 + rounds * self.pooled.depth * sum("fitness" in it.wants for it in self.refiners)

    def refine(self, individual: Individual, rng: Generator, problem: Kit | None = None) -> Individual:
        """Run the chain of refiners once, in place; by default on all folds together."""
        problem = problem or self.pooled
        fitness = _Counted(self.fitness, rng, problem, inf)
        for refiner in self._chain(rng):
            (individual,) = transform(refiner, individual, rng=rng, problem=problem, fitness=fitness)
        return individual

    def develop(self, fold: int, individual: Individual, effort: Effort, rng: Generator) -> Outcome:
        """Refine a copy of the individual on one fold, and score it."""
        problem, individual, steps = self.folds[fold], deepcopy(individual), []
        fitness = _Counted(self.fitness, rng, problem, effort.evaluations - 1)
        score = problem.score(individual)
        for number in range(effort.rounds):
            start = score.loss
            if problem.target_error is not None and score.error <= problem.target_error:
                break
            for refiner in self._chain(rng):
                before, work = score, individual.work
                (individual,) = transform(refiner, individual, rng=rng, problem=problem, fitness=fitness)
                score = problem.score(individual)
                steps.append(Step(refiner.label, before.loss, score.loss, individual.work - work))
            ratio = max(
                score.loss / start if start > 0 else 1.0, 0.0 if number else 1 - tuning.FIRST_ROUND_GAIN
            )
            if ratio > 1 - tuning.ROUND_GAIN or score.loss * ratio**tuning.ROUNDS_AHEAD > effort.rival:
                break
        individual.work += problem.scoring_work(individual) * (1 + fitness.calls)
        objectives = objectives_of(self.fitness, individual, rng, problem)
        return Outcome(individual, objectives, score, steps, 1 + fitness.calls)

    def _chain(self, rng: Generator) -> list[BoundOperator]:
        return [refiner for refiner in self.refiners if rng.random() < refiner.share]


@dataclass
class _Counted:
    """The run's fitness as a refiner gets it: a function from an individual to a tuple of objectives."""

    operators: list[BoundOperator]
    rng: Generator
    problem: Kit
    allowed: float
    calls: int = 0

    @property
    def left(self) -> float:
        return self.allowed - self.calls

    def __call__(self, individual: Individual) -> tuple[float, ...]:
        if self.left < 1:
            raise OutOfEvaluations
        self.calls += 1
        return objectives_of(self.operators, individual, self.rng, self.problem)
