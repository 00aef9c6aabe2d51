"""Refining and scoring one individual: the work that workers do, for `evolve` and the toolbox alike."""

from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from numpy.random import Generator, default_rng

from ..genome.fitness import mean_objectives
from ..genome.individual import Individual
from ..genome.kit import Kit, Score
from ..kernels.compile import Floats
from ..runtime.workers import Workers
from ..settings.operator import BoundOperator
from .calls import OutOfEvaluations, objectives_of, transform

#: A further round of local search is earned by a gain of 0.3%, if three more like it would beat the parent.
_ROUND_GAIN, _ROUNDS_AHEAD = 0.003, 3
#: The first round mostly repairs what breeding broke, so its gain counts for 20% at most.
_FIRST_ROUND_GAIN = 0.2
_LAST_CALLS = 24


class Effort(NamedTuple):
    """Up to `rounds` of local search. After the first, each must be earned: the last must have gained
    enough to promise a win over the `rival` loss. `evaluations` caps the calls of the fitness.
    With `seeds`, the individual's score is its mean fitness on those random numbers."""

    rounds: int = 1
    rival: float = 0.0
    evaluations: float = inf
    seeds: tuple[int, ...] = ()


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


class Evaluation(NamedTuple):
    """One call of the fitness: its value, any raw rows (k, d) that it says it `asked` about, and any vector
    of `errors` that it leaves."""

    objectives: tuple[float, ...]
    asked: Floats | None
    errors: Floats | None


@dataclass(frozen=True)
class Evaluator:
    """All that a worker needs to know of a search. It is sent to each worker once."""

    folds: list[Kit]
    pooled: Kit
    refiners: list[BoundOperator]
    fitness: list[BoundOperator]

    def most_evaluations(self, rounds: int) -> int:
        """The calls of the fitness that are set aside for refining: `depth` for each refiner's run."""
        return rounds * self.pooled.depth * sum("fitness" in it.wants for it in self.refiners)

    def judge(self, problem: Kit | int, individual: Individual, seed: int) -> Evaluation:
        """The fitness on a problem, or on the fold of that number, with the seed's random numbers. Local
        search calls it, so it gets the training rows."""
        problem, individual = self.folds[problem] if isinstance(problem, int) else problem, copy(individual)
        objectives = objectives_of(self.fitness, individual, default_rng(seed), problem.for_local_search)
        return Evaluation(objectives, vars(individual).get("asked"), vars(individual).get("errors"))

    def refine(
        self, individual: Individual, rng: Generator, problem: Kit | None = None, evaluations: float = inf
    ) -> Individual:
        """Run the chain of refiners once, in place; by default on all folds together."""
        problem = problem or self.pooled
        fitness = _Counted(Workers(self), rng, problem, evaluations)
        for refiner in self._chain(rng):
            (individual,) = transform(refiner, individual, rng=rng, problem=problem, fitness=fitness)
            fitness.tell(individual, problem)
        return individual

    def develop(
        self,
        fold: int,
        individual: Individual,
        effort: Effort,
        rng: Generator,
        workers: Workers | None = None,
    ) -> Outcome:
        """Refine a copy of the individual on one fold, and score it. `workers` share the fitness's calls."""
        problem, individual, steps = self.folds[fold], deepcopy(individual), []
        scorings = len(effort.seeds) or 1
        fitness = _Counted(workers or Workers(self), rng, fold, effort.evaluations - scorings, scorings > 1)

        def judged() -> tuple[float, ...]:
            evaluations = fitness.run([(individual, seed) for seed in effort.seeds])
            objectives = mean_objectives([it.objectives for it in evaluations])
            fitness.tell(individual, problem)
            return objectives

        score = Score(effort.rival, effort.rival) if effort.seeds else problem.score(individual)
        for number in range(effort.rounds):
            start = score.loss
            if problem.target_error is not None and score.error <= problem.target_error:
                break
            for refiner in self._chain(rng):
                before, work = score, individual.work
                (individual,) = transform(refiner, individual, rng=rng, problem=problem, fitness=fitness)
                fitness.tell(individual, problem)
                score = score if effort.seeds else problem.score(individual)
                steps.append(Step(refiner.label, before.loss, score.loss, individual.work - work))
            if number + 1 == effort.rounds or (effort.seeds and fitness.left <= scorings):
                break
            if effort.seeds:  # Only the fitness can tell whether another round is earned.
                fitness.calls += scorings
                score = Score(*judged()[:1] * 2)
            gain = (start - score.loss) / abs(start) if start else 0.0
            gain = min(gain, 1.0 if number else _FIRST_ROUND_GAIN)
            hope = score.loss - abs(score.loss) * (1 - (1 - gain) ** _ROUNDS_AHEAD)
            if gain < _ROUND_GAIN or hope > effort.rival:
                break
        individual.work += problem.scoring_work(individual) * (scorings + fitness.calls)
        if effort.seeds:
            objectives = judged()
            score = Score(objectives[0], objectives[0])
            steps = [step._replace(before=effort.rival, after=score.loss) for step in steps]
        else:
            objectives = objectives_of(self.fitness, individual, rng, problem)
        return Outcome(individual, objectives, score, steps, scorings + fitness.calls)

    def _chain(self, rng: Generator) -> list[BoundOperator]:
        return [refiner for refiner in self.refiners if rng.random() < refiner.share]


@dataclass
class _Counted:
    """The run's fitness as a refiner gets it: a function from an individual to a tuple of objectives.

    All its calls meet the same random numbers, until `each` draws new ones.
    """

    workers: Workers
    rng: Generator
    problem: Kit | int
    allowed: float
    noisy: bool = False
    calls: int = 0
    seed: int | None = None
    asked: list[Floats] = field(default_factory=list)

    @property
    def left(self) -> float:
        return self.allowed - self.calls

    def __call__(self, individual: Individual) -> tuple[float, ...]:
        return self.each([individual], self.seed)[0]

    def each(self, individuals: Sequence[Individual], seed: int | None = None) -> list[tuple[float, ...]]:
        """The fitness of each, side by side and on the same random numbers: by default new ones."""
        return [it.objectives for it in self._counted(individuals, seed)]

    def errors(self, individuals: Sequence[Individual], seed: int | None = None) -> list[Floats | None]:
        """Like `each`, the vectors of an objective with `least_squares`."""
        return [it.errors for it in self._counted(individuals, seed)]

    def _counted(self, individuals: Sequence[Individual], seed: int | None) -> list[Evaluation]:
        if self.left < len(individuals):
            raise OutOfEvaluations
        self.calls += len(individuals)
        self.seed = int(self.rng.integers(2**63)) if seed is None else seed
        return self.run([(individual, self.seed) for individual in individuals])

    def run(self, trials: list[tuple[Individual, int]]) -> list[Evaluation]:
        evaluations = self.workers.run(Evaluator.judge, [(self.problem, *trial) for trial in trials])
        self.asked = [*self.asked, *(it.asked for it in evaluations if it.asked is not None)][-_LAST_CALLS:]
        return evaluations

    def tell(self, individual: Individual, problem: Kit) -> None:
        """Pass on where the latest calls have asked."""
        if self.asked:
            problem.remember(individual, self.asked, self.rng)
        self.asked = []
