"""The last step: from the hall of fame to the networks that the user gets."""

import math
from collections.abc import Iterable
from copy import deepcopy
from math import inf
from typing import Any

from numpy.random import Generator

from ..genome.individual import Individual
from ..genome.kit import Kit
from ..model.network import RBFNetwork
from ..runtime.randomness import stream
from ..runtime.workers import Workers
from .calls import OperatorError, call
from .evaluator import Evaluator
from .search import Search
from .state import Candidate, Finalist

_FINISH = 2**31  # In a stream's place, where an island's number would stand.


class Ending:
    """What a finisher gets as `ending`: the search, and its own refiners as the one way to train.
    They may call the fitness as often as there are `evaluations`. `work` is what the search has cost."""

    def __init__(
        self, search: Search, hall_of_fame: list[Candidate], workers: Workers, work: float, evaluations: float
    ) -> None:
        self.work, self.evaluations = work, evaluations
        self.search, self.workers, self.rng = search, workers, stream(search.seed, _FINISH)
        self.individuals = [deepcopy(candidate.lead) for candidate in hall_of_fame]
        self._candidates = dict(zip(map(id, self.individuals), hall_of_fame, strict=True))

    def candidate(self, individual: RBFNetwork) -> Candidate:
        """The candidate that one of `individuals` stands for. Any other network is put down to the best."""
        return self._candidates.get(id(individual)) or self._candidates[id(self.individuals[0])]

    def affordable(self, cost: float, allowance: tuple[float, float, float]) -> int:
        """The depth, at `cost` a step, for an allowance: a fraction of `work`, and the least and most
        depths."""
        fraction, least, most = allowance
        depth = self.search.pooled.depth
        return math.ceil(min(max(fraction * self.work / cost, least * depth), most * depth))

    def refine(self, individual: Individual, depth: int | None = None) -> Individual:
        """A copy that the run's refiners have trained on all folds together."""
        return self.refine_all([(individual, depth or self.search.config.depth)])[0]

    def refine_all(
        self, plans: Iterable[tuple[Individual, int]], problem: Kit | None = None
    ) -> list[Individual]:
        """Like `refine`, side by side, for pairs of an individual and a depth."""
        tasks = []
        for individual, depth in plans:
            wanted = depth * self.search.evaluator.most_evaluations(1) // self.search.pooled.depth
            calls = min(wanted, self.evaluations)
            self.evaluations -= calls
            tasks.append((individual, depth, self.rng.spawn(1)[0], problem, calls))
        return self.workers.run(refined, tasks)


def refined(
    evaluator: Evaluator,
    individual: Individual,
    depth: int,
    rng: Generator,
    problem: Kit | None,
    calls: float = inf,
) -> Individual:
    return evaluator.refine(
        deepcopy(individual), rng, (problem or evaluator.pooled).with_settings(depth=depth), calls
    )


def finish(
    search: Search,
    hall_of_fame: list[Candidate],
    workers: Workers,
    work: float,
    target_error: float | None = None,
    evaluations: float = inf,
) -> list[Finalist]:
    """Run the finisher on the hall of fame, which is ranked best first. The last finalist is the chosen
    one."""
    if target_error is not None:
        # A candidate that misses the target must not be chosen over one that meets it.
        hall_of_fame = hall_of_fame[
            next((place for place, it in enumerate(hall_of_fame) if it.error <= target_error), 0) :
        ]
    ending, (finisher,) = Ending(search, hall_of_fame, workers, work, evaluations), search.operators["finish"]
    made: Any = call(finisher, list(ending.individuals), rng=ending.rng, problem=search.pooled, ending=ending)
    made = [made] if isinstance(made, RBFNetwork | Finalist) else made
    if (
        not isinstance(made, list | tuple)
        or not made
        or not all(isinstance(it, RBFNetwork | Finalist) for it in made)
    ):
        raise OperatorError(
            f"{finisher} must return a network, or a list that ends with the chosen one, not {made!r}"
        )
    return [it if isinstance(it, Finalist) else Finalist(it, {ending.candidate(it): 1.0}) for it in made]
