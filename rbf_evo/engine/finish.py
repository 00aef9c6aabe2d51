"""From the hall of candidates to the front of networks that the user gets."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .. import refine as refiners
from ..individual import Individual
from ..kernels import losses
from ..model.network import RBFNetwork
from ..problem.problem import Problem
from . import distillation
from .calls import stream
from .committee import Committee, form_committee
from .result import FrontRow
from .search import Search
from .state import Candidate, useful_sizes
from .tasks import Context, refine
from .workers import Workers, open_workers
import os
E=lambda k,v:float(os.environ.get(k,v))

_FINISH = 2**31  # In a stream's place, where an island's number would stand.
_TOLERANCE = 0.01  # Of the squared error or log loss, that a smaller network may give away.
_MOST_ROWS_TO_DISTIL = E('MD',3000)


def finish(search: Search, hall: list[Candidate], workers: Workers, target_error: float | None) -> list[FrontRow]:
    """The front, smallest first. Its last network is the chosen one."""
    context = workers.context
    by_error = sorted(hall, key=lambda it: (it.error, it.size))
    met = target_error is not None and by_error[0].error <= target_error
    if not search.validated:
        # A classifier is to get its rows right before it is to be confident.
        front = useful_sizes(by_error if met or context.plain_fitness else hall)
        return [_row(search, candidate.lead, candidate.error, None) for candidate in front]

    front = useful_sizes(by_error if met else hall)
    smooth = any(plugin.function in (refiners.gradient, refiners.lbfgs) for plugin in context.refiners)
    if smooth and context.plain_fitness and not met:
        best, error = _best_of_all(search, hall, workers)
    else:
        (best,) = workers.run(_refit, [(front[-1].lead, search.config.depth, stream(search.seed, _FINISH))])
        error = front[-1].error
    front = [candidate for candidate in front if candidate.size < best.n_units]
    depth = -(-search.config.depth // 6)
    smaller = workers.run(_refit, [(c.lead, depth, stream(search.seed, _FINISH, 1, c.size)) for c in front])
    if search.sample is not search.whole:
        best = _on_all_rows(search, context, best)
    pairs = zip([*smaller, best], [*(candidate.error for candidate in front), error], strict=True)
    return [_row(search, network, search.whole.score(network).error, error) for network, error in pairs]


def _row(search: Search, individual: Individual, training: float, validation: float | None) -> FrontRow:
    if individual.norm == "full":  # Triangular norms predict twice as fast.
        individual = deepcopy(individual)
        individual.canonicalize()
    network: RBFNetwork = individual.with_arrays()
    network.scaling, network.target, network.columns = search.data.scaling, search.data.target, search.data.columns
    return FrontRow(network, training, validation)


def _refit(context: Context, individual: Individual, depth: int, rng: Generator, problem: Problem | None = None) -> Individual:
    """A copy refined on the rows of all folds. Its noise stays as validation measured it."""
    problem = replace(problem or context.sample, depth=depth)
    individual = deepcopy(individual)
    problem.solve_weights(individual)
    return refine(context, individual, rng, problem)


def _on_all_rows(search: Search, context: Context, individual: Individual) -> Individual:
    depth = -(-search.config.depth // 2)
    task = individual, depth, stream(search.seed, _FINISH, 2), search.whole
    with open_workers(1, context, lambda: search.whole.halt.fill(1)) as here:
        return here.run(_refit, [task])[0]


def _best_of_all(search: Search, hall: list[Candidate], workers: Workers) -> tuple[Individual, float]:
    """The chosen network, and the validation error of the candidates that it was made from."""
    committee, depth = form_committee(search, hall), search.config.depth
    noise = np.mean([member.noise for member in hall[0].members])
    exact = search.whole.uses_noise and noise < E('EX',1e-4)
    if exact or len(search.sample.rows) > _MOST_ROWS_TO_DISTIL:
        # Here the units are too few for the data, and not too many: longer training helps most.
        (best,) = workers.run(_refit, [(hall[0].lead, int(E('PD',3) * depth), stream(search.seed, _FINISH))])
        return best, hall[0].error
    members = [(member, vote / len(c.members)) for c, vote in committee.votes.items() for member in c.members]
    tasks = [(member, int(depth * E('RD',.5)), stream(search.seed, _FINISH, 3, i)) for i, (member, _) in enumerate(members)]
    teachers = workers.run(_refit, tasks)
    votes = [vote * committee.sharpness for _, vote in members]
    return _distil(search, workers, teachers, votes, committee, noise), committee.score.error


def _distil(search: Search, workers: Workers, teachers: list[Individual], votes: list[float], committee: Committee, noise: float) -> Individual:
    problem, rng = search.sample, stream(search.seed, _FINISH, 4)
    n, checks = len(problem.rows), 500
    X = np.concatenate([problem.rows.X, distillation.nearby_rows(problem, min(int(E('SN',2000)), 8 * n) + checks, rng)])
    answers = sum(vote * outputs for vote, outputs in zip(votes, workers.run(_outputs, [(t, X) for t in teachers]), strict=True))
    lesson = distillation.lesson(problem, X[:-checks], answers[:-checks])
    top = min(problem.max_units, max(problem.min_units, sum(t.n_units for t in teachers)))
    sizes = sorted({max(problem.min_units, round(top * share)) for share in (1, 0.5, 0.25, 0.1)}, reverse=True)
    tasks = [(lesson, teachers, size, 0.05 * noise, stream(search.seed, _FINISH, 5, size)) for size in sizes]
    students = workers.run(distillation.student, tasks) + teachers[:1]
    probe = np.r_[:min(n, checks), -checks:0]
    gaps = [distillation.disagreement(problem, answers[probe], it.outputs(X[probe])) for it in students]
    allowed = min(gaps) + _TOLERANCE * (committee.score.loss if problem.is_classification else noise)
    return min((it for it, gap in zip(students, gaps, strict=True) if gap <= allowed), key=len)


def _outputs(context, individual, X):
    return individual.outputs(X)
