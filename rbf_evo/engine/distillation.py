"""One small network that answers like a committee of many.

The committee's answers have no noise and can be had anywhere, so the small network can follow
them closely, between the training rows too, without overfitting.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..individual import Individual, Shrinkage
from ..kernels import losses
from ..kernels.compile import Floats
from ..model.target import probabilities
from ..problem.dataset import Rows
from ..problem.problem import Problem
from ..refine import lbfgs
import os
E=lambda k,v:float(os.environ.get(k,v))

_NEIGHBORS = 10


def nearby_rows(problem: Problem, count: int, rng: Generator) -> Floats:
    """Raw rows (count, d), each a training row moved at random along the lines to two near ones."""
    X, n = problem.X, len(problem.X)
    bases, reach = rng.permutation(n)[:count], min(_NEIGHBORS, n - 1)
    others = rng.permutation(n)[:2000]
    nearest = np.concatenate(
        [
            np.argpartition(np.square(X[others]).sum(axis=1) - 2 * X[block] @ X[others].T, reach)[:, : reach + 1]
            for block in np.array_split(bases, 1 + len(bases) // 256)
        ]
    )
    which = np.arange(count) % len(bases)
    rows = X[bases[which]]
    moves = [
        rng.normal(0, 0.5, (count, 1)) * (X[others[nearest[which, rng.integers(reach + 1, size=count)]]] - rows)
        for _ in range(2)
    ]
    return problem.scaling.raw(rows + sum(moves))


def lesson(problem: Problem, X: Floats, answers: Floats) -> Problem:
    """The problem of matching scaled outputs or logits `answers` (n, m) at raw rows X (n, d)."""
    weights = np.ones(len(X))
    if problem.is_classification:  # A logit matters where the class is in doubt.
        weights = 1 - probabilities(answers).max(axis=1) + E('WF',0.05)
    return replace(problem, rows=Rows(X, answers, weights), validation=None, loss=losses.SQUARED, evidence=len(X))


def student(context: object, problem: Problem, teachers: list[Individual], size: int, noise: float, rng: Generator) -> Individual:
    """A network of `size` units fitted to a `lesson`, starting from the teachers' units."""
    pupil = deepcopy(teachers[0])
    pupil.norm = problem.nearest_norm("full") if any(t.norm != "euclidean" for t in teachers) or E('FULL',1) else pupil.norm
    pupil.shrinkage = Shrinkage(0.03 if problem.target.labels is not None else 1.0, 1.0, 0.3, 1.0, 0.0)
    pupil.noise = noise
    for teacher in teachers[1:]:
        if pupil.n_units < size:
            pupil.take_units(teacher, np.arange(teacher.n_units))
    problem = replace(problem, min_units=size, max_units=size)
    problem.fit_size(pupil, rng)
    return lbfgs(pupil, problem=problem, depth=int(E('SD',80)))[0]


def disagreement(problem: Problem, answers: Floats, outputs: Floats) -> float:
    """What departing from `answers` adds to the mean squared scaled error, or to the log loss."""
    if not problem.is_classification:
        return float(np.mean(np.square(outputs - answers)))
    p, q = (probabilities(logits) + 1e-12 for logits in (answers, outputs))
    return float(np.mean(np.sum(p * np.log(p / q), axis=1)))
