"""Finishers: each takes the best individuals of a run, best first, and returns the front, chosen one last."""

from collections.abc import Sequence

import numpy as np

from ..choices import one_of
from ..evolution.ending import Ending
from ..evolution.state import Candidate, Finalist, front_of
from ..finishing import distillation
from ..finishing.between import is_beaten
from ..finishing.checking import checked
from ..finishing.stacking import stack
from ..genome.individual import Individual
from ..problems.kriged import kernel_of
from ..problems.problem import Problem
from ..searches.supervised import SupervisedSearch

#: With less noise than this, longer training of one network helps more than averaging does.
_LEAST_NOISE_TO_DISTIL = 1e-4
#: What the teachers may cost as they take in the validation rows, and what a lone network's last fit may; see
#: `Ending.affordable`. So a long search ends in a long last fit.
_TEACHING, _REFITTING = (0.15, 0.2, 2), (0.3, 1, 12)


def best(individuals: Sequence[Individual], *, ending: Ending, by: str = "fitness") -> list[Finalist]:
    """The non-dominated networks, exactly as the search found them: by "fitness", or by "error" and size."""
    front = front_of([ending.candidate(it) for it in individuals], one_of("order", by, ("fitness", "error")))
    return [Finalist(candidate.lead, {candidate: 1.0}) for candidate in front]


#: So a search gives it one split, on which a candidate's fitness is that of one network.
best.as_found = True  # type: ignore[attr-defined]


def refit(individuals: Sequence[Individual], *, ending: Ending, tolerance: float = 0.0) -> list[Finalist]:
    """The non-dominated networks, refined on all rows; the chosen one for longer after a longer search.

    That is the last on the front, or an earlier one whose first objective is within the fraction `tolerance`.
    """
    front, problem = front_of([ending.candidate(it) for it in individuals]), ending.search.pooled
    lowest = front[-1].fitness[0]
    while len(front) > 1 and front[-2].fitness[0] < lowest + tolerance * abs(lowest):
        front.pop()
    chosen, depth = front.pop(), problem.depth
    if isinstance(problem, Problem):
        depth = ending.affordable(problem.cost_of_step_on(chosen.lead), _REFITTING)
    # The chosen one first: it takes longest, and the others fill the remaining workers.
    network, *others = ending.refine_all([(chosen.lead, depth), *_brief(ending, front)])
    return _finalists(ending, front, others, Finalist(network, {chosen: 1.0}))


def distil(individuals: Sequence[Individual], *, ending: Ending) -> list[Finalist]:
    """One network that answers like the best stack of candidates, after the smaller ones of the front.

    Data with next to no noise gains nothing from a stack, and gets a long `refit`.
    """
    search, candidates = ending.search, [ending.candidate(it) for it in individuals]
    if not isinstance(search, SupervisedSearch) or not search.validated:
        raise ValueError("a stack is chosen on validation rows, and this run has none: use 'best' or 'refit'")
    noise = float(np.mean([member.noise for member in candidates[0].members]))
    validation = search.validation
    for place, candidate in enumerate(candidates):
        if search.pooled.holds_rows(candidate.lead) and not is_beaten(candidate, candidates[0], validation):
            return refit(individuals[place:], ending=ending)
    if noise < _LEAST_NOISE_TO_DISTIL:
        return refit(individuals, ending=ending, tolerance=distillation.TOLERANCE / 2)
    weights, score = stack(validation, candidates)
    stacked = sorted(weights, key=lambda it: -it.size * weights[it])
    members = [member for it in stacked for member in it.members]
    depth = ending.affordable(sum(map(search.pooled.cost_of_step_on, members)), _TEACHING)
    teachers = ending.refine_all((member, depth) for member in members)
    each = [weights[it] / len(it.members) for it in stacked for _ in it.members]
    network = distillation.distil(
        search.pooled, ending, teachers, each, score.loss if search.pooled.is_classification else noise
    )
    # The stack has weighed any that scores better than itself, and put that lead down to luck.
    front = [
        it
        for it in front_of(candidates)
        if it.size < network.n_units and validation.loss({it: 1}) >= score.loss
    ]
    return _finalists(ending, front, ending.refine_all(_brief(ending, front)), Finalist(network, weights))


def kriging(individuals: Sequence[Individual], *, ending: Ending) -> list[Finalist]:
    """`distil`, among the kriging networks alone."""
    if not (kriged := [it for it in individuals if kernel_of(it)]):
        raise ValueError("none of the best networks of this run is a kriging network")
    return distil(kriged, ending=ending)


def _brief(ending: Ending, front: list[Candidate]) -> list[tuple[Individual, int]]:
    """Plans for the networks that were not chosen, which need only take in the validation rows."""
    return [(candidate.lead, -(-ending.search.config.depth // 6)) for candidate in front]


def _finalists(
    ending: Ending, front: list[Candidate], networks: list[Individual], chosen: Finalist
) -> list[Finalist]:
    search = ending.search
    others = [Finalist(network, {it: 1.0}) for network, it in zip(networks, front, strict=True)]
    if not isinstance(search, SupervisedSearch):
        return [*others, chosen]
    return checked([*others, search.on_all_rows(chosen, ending.rng)], search.validation)
