"""From the hall of candidates to the front of networks that the user gets."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .. import refine as refiners
from ..individual import Individual
from ..problem.problem import Problem
from .calls import stream
from .committee import form_committee
from .distillation import TOLERANCE, distil
from .result import FrontRow
from .search import Search
from .state import Candidate, useful_sizes
from .tasks import Context, refine
from .workers import Workers, open_workers

_FINISH = 2**31  # In a stream's place, where an island's number would stand.
# In regression with more rows, or next to no noise, the units are too few rather than too many,
# and longer training of one network helps more than averaging does.
_MOST_ROWS_TO_DISTIL, _LEAST_NOISE_TO_DISTIL = 3000, 1e-4


def finish(
    search: Search, hall: list[Candidate], workers: Workers, target_error: float | None
) -> list[FrontRow]:
    """The front, smallest first. Its last network is the chosen one."""
    context, depth = workers.context, search.config.depth
    by_error = sorted(hall, key=lambda it: (it.error, it.size))
    met = target_error is not None and by_error[0].error <= target_error
    if not search.validated:
        # A classifier is to get its rows right before it is to be confident.
        front = useful_sizes(by_error if met or context.plain_fitness else hall)
        return [_row(search, candidate.lead, candidate.error, None) for candidate in front]

    front = useful_sizes(by_error if met else hall)
    noise = float(np.mean([member.noise for member in hall[0].members]))
    # Averaging would overrule a fitness or a refiner of the user's own choosing.
    usual = context.plain_fitness and any(
        it.function in (refiners.gradient, refiners.lbfgs) for it in context.refiners
    )
    overfits = len(search.sample.rows) <= _MOST_ROWS_TO_DISTIL and noise >= _LEAST_NOISE_TO_DISTIL
    if usual and not met and (overfits or search.whole.is_classification):
        best, error = _averaged(search, hall, workers, noise)
        front = [candidate for candidate in front if candidate.size < best.n_units]
        networks = [*_refits(search, workers, [(c.lead, -(-depth // 6)) for c in front]), best]
        errors = [*(candidate.error for candidate in front), error]
    else:
        if usual and not met:
            chosen = next(it for it in front if it.fitness <= (1 + TOLERANCE / 2) * front[-1].fitness)
            front = front[: front.index(chosen) + 1]
        # The chosen one first: it takes longest, and the others fill the remaining workers.
        plans = [
            (front[-1].lead, 3 * depth if usual else depth),
            *((c.lead, -(-depth // 6)) for c in front[-2::-1]),
        ]
        networks, errors = _refits(search, workers, plans)[::-1], [candidate.error for candidate in front]
    if search.sample is not search.whole:
        task = networks[-1], -(-depth // 2), stream(search.seed, _FINISH), replace(search.whole)
        with open_workers(
            1, context, lambda: search.whole.halt.fill(1)
        ) as here:  # Only here are all the rows.
            (networks[-1],) = here.run(_refit, [task])
        del task  # And with it the tiles of all rows.
    return [
        _row(search, it, search.whole.score(it).error, error)
        for it, error in zip(networks, errors, strict=True)
    ]


def _averaged(
    search: Search, hall: list[Candidate], workers: Workers, noise: float
) -> tuple[Individual, float]:
    """One network that answers like the best committee, and that committee's validation error."""
    committee = form_committee(search, hall)
    voters = sorted(committee.votes, key=lambda it: -it.size * committee.votes[it])
    teachers = _refits(
        search, workers, [(member, search.config.depth) for it in voters for member in it.members]
    )
    votes = [committee.sharpness * committee.votes[it] / len(it.members) for it in voters for _ in it.members]
    loss = committee.score.loss if search.whole.is_classification else noise
    return distil(
        search.sample, workers, teachers, votes, loss, stream(search.seed, _FINISH)
    ), committee.score.error


def _refits(search: Search, workers: Workers, plans: list[tuple[Individual, int]]) -> list[Individual]:
    """Copies of individuals, each refined to its depth on the rows of all folds."""
    return workers.run(
        _refit, [(*plan, stream(search.seed, _FINISH, slot)) for slot, plan in enumerate(plans)]
    )


def _refit(
    context: Context, individual: Individual, depth: int, rng: Generator, problem: Problem | None = None
) -> Individual:
    problem, individual = (problem or context.sample).with_settings(depth=depth), deepcopy(individual)
    problem.solve_weights(individual)
    return refine(context, individual, rng, problem)


def _row(search: Search, individual: Individual, training: float, validation: float | None) -> FrontRow:
    network = individual.as_network()
    network.scaling, network.target, network.columns = (
        search.data.scaling,
        search.data.target,
        search.data.columns,
    )
    return FrontRow(network, training, validation)
