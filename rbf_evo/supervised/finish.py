"""From the hall of candidates to the front of networks that the user gets."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .. import refine as refiners
from ..evolution.calls import stream
from ..evolution.result import FrontRow
from ..evolution.state import Candidate, by_error, useful_sizes
from ..evolution.tasks import Context, refine
from ..genome.individual import Individual
from ..runtime.workers import Workers, open_workers
from .committee import form_committee
from .distillation import TOLERANCE, distil
from .problem import Problem
from .setup import Search

_SMOOTH = refiners.gradient, refiners.lbfgs
_FINISH = 2**31  # In a stream's place, where an island's number would stand.
# In regression with more rows, or next to no noise, the units are too few rather than too many,
# and longer training of one network helps more than averaging does.
_MOST_ROWS_TO_DISTIL, _LEAST_NOISE_TO_DISTIL = 3000, 1e-4


def finish(
    search: Search, hall: list[Candidate], workers: Workers, target_error: float | None
) -> list[FrontRow]:
    """The front, smallest first. Its last network is the chosen one."""
    met = target_error is not None and min(it.error for it in hall) <= target_error
    # The usual choices would overrule a fitness or a refiner of the user's own.
    plain = workers.context.plain_fitness
    usual = plain and not met and any(it.function in _SMOOTH for it in workers.context.refiners)
    if not search.validated:
        # A classifier is to get its rows right before it is to be confident.
        front = useful_sizes(by_error(hall) if met or (plain and search.whole.is_classification) else hall)
        return [_row(search, candidate.lead, candidate.error, None) for candidate in front]

    front, depth = useful_sizes(by_error(hall) if met else hall), search.config.depth
    noise = float(np.mean([member.noise for member in hall[0].members]))
    overfits = len(search.sample.rows) <= _MOST_ROWS_TO_DISTIL and noise >= _LEAST_NOISE_TO_DISTIL
    if usual and (overfits or search.whole.is_classification):
        best, error = _averaged(search, hall, workers, noise)
        front = [candidate for candidate in front if candidate.size < best.n_units]
        smaller = _refits(search, workers, [(it.lead, -(-depth // 6)) for it in front])
    else:
        while usual and len(front) > 1 and front[-2].fitness <= (1 + TOLERANCE / 2) * hall[0].fitness:
            front.pop()
        chosen = front.pop()
        # The chosen one first: it takes longest, and the others fill the remaining workers.
        plans = [(chosen.lead, 3 * depth if usual else depth), *((it.lead, -(-depth // 6)) for it in front)]
        (best, *smaller), error = _refits(search, workers, plans), chosen.error
    if search.sample is not search.whole:
        best = _refit_to_all_rows(search, workers.context, best)
    rows = zip([*smaller, best], [*(candidate.error for candidate in front), error], strict=True)
    return [_row(search, network, search.whole.score(network).error, error) for network, error in rows]


def _refit_to_all_rows(search: Search, context: Context, individual: Individual) -> Individual:
    """After a search on a sample. It runs here, since the workers were sent the sample alone."""
    problem = replace(search.whole)  # A copy, so that its tiles are freed on return.
    task = individual, -(-search.config.depth // 2), stream(search.seed, _FINISH), problem
    with open_workers(1, context, lambda: problem.halt.fill(1)) as here:
        return here.run(_refit, [task])[0]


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
