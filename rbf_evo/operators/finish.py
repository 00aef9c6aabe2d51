"""Finishers: each takes the best individuals of a run, best first, and returns the front, chosen one last."""

from collections.abc import Sequence

import numpy as np

from .. import tuning
from ..choices import one_of
from ..evolution.ending import Ending, Finalist
from ..evolution.state import Candidate, front_of
from ..genome.individual import Individual
from ..supervised.finishing import distillation
from ..supervised.finishing.committee import form_committee
from ..supervised.fitting.problem import Problem
from ..supervised.kriging.search import KrigingSearch
from ..supervised.search import SupervisedSearch


def best(individuals: Sequence[Individual], *, ending: Ending, by: str = "fitness") -> list[Finalist]:
    """The non-dominated networks, exactly as the search found them: by "fitness", or by "error" and size."""
    front = front_of([ending.candidate(it) for it in individuals], one_of("order", by, ("fitness", "error")))
    return [Finalist(candidate.lead, {candidate: 1.0}) for candidate in front]


def refit(individuals: Sequence[Individual], *, ending: Ending, tolerance: float = 0.0) -> list[Finalist]:
    """The non-dominated networks, refined on all rows; the chosen one for longer after a longer search.

    That is the last on the front, or an earlier one whose first objective is within the share `tolerance`.
    """
    front, problem = front_of([ending.candidate(it) for it in individuals]), ending.search.pooled
    lowest = front[-1].fitness[0]
    while len(front) > 1 and front[-2].fitness[0] < lowest + tolerance * abs(lowest):
        front.pop()
    chosen, depth = front.pop(), problem.depth
    if isinstance(problem, Problem):
        depth = ending.affordable(problem.cost_of_step_on(chosen.lead), tuning.REFITTING)
    # The chosen one first: it takes longest, and the others fill the remaining workers.
    network, *others = ending.refine_all([(chosen.lead, depth), *_brief(ending, front)])
    return _finalists(ending, front, others, Finalist(network, {chosen: 1.0}))


def distil(individuals: Sequence[Individual], *, ending: Ending) -> list[Finalist]:
    """One network that answers like the best committee of candidates, after the smaller ones of the front.

    Data with next to no noise gains nothing from a committee, and gets a long `refit`.
    """
    search, hall = ending.search, [ending.candidate(it) for it in individuals]
    if not isinstance(search, SupervisedSearch) or not search.validated:
        raise ValueError(
            "a committee is chosen on validation rows, and this run has none: use 'best' or 'refit'"
        )
    noise = float(np.mean([member.noise for member in hall[0].members]))
    if noise < tuning.LEAST_NOISE_TO_DISTIL:
        return refit(individuals, ending=ending, tolerance=tuning.TOLERANCE / 2)
    committee = form_committee(search, hall)
    voters = sorted(committee.votes, key=lambda it: -it.size * committee.votes[it])
    members = [member for it in voters for member in it.members]
    depth = ending.affordable(sum(map(search.pooled.cost_of_step_on, members)), tuning.TEACHING)
    teachers = ending.refine_all((member, depth) for member in members)
    votes = [committee.votes[it] / len(it.members) for it in voters for _ in it.members]
    loss = committee.score.loss if search.pooled.is_classification else noise
    network = distillation.distil(search.pooled, ending, teachers, votes, loss)
    front = [candidate for candidate in front_of(hall) if candidate.size < network.n_units]
    return _finalists(
        ending, front, ending.refine_all(_brief(ending, front)), Finalist(network, committee.votes)
    )


def kriging(individuals: Sequence[Individual], *, ending: Ending) -> list[Finalist]:
    """The best kernel's network, after smaller ones. Unless the data is free of noise, it holds no row."""
    if not isinstance(ending.search, KrigingSearch):
        raise ValueError("the operators of kriging need validation='leave_one_out'")
    return ending.search.finalists([ending.candidate(it) for it in individuals], ending.rng)


def _brief(ending: Ending, front: list[Candidate]) -> list[tuple[Individual, int]]:
    """Plans for the networks that were not chosen, which need only take in the validation rows."""
    return [(candidate.lead, -(-ending.search.config.depth // 6)) for candidate in front]


def _finalists(
    ending: Ending, front: list[Candidate], networks: list[Individual], chosen: Finalist
) -> list[Finalist]:
    if isinstance(ending.search, SupervisedSearch):
        chosen = ending.search.on_all_rows(chosen, ending.rng)
    return [*(Finalist(network, {it: 1.0}) for network, it in zip(networks, front, strict=True)), chosen]
