"""One small network that answers like a committee of many.

The committee's answers have no noise and can be had anywhere, so a student can follow them
closely, between the training rows too, without overfitting.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..evolution.ending import Ending, refined
from ..evolution.evaluator import Evaluator
from ..genome.individual import Individual, Shrinkage
from ..kernels.compile import Floats
from ..model.target import probabilities
from ..tuning import CHECK_ROWS, NEIGHBORS, NEW_ROWS, STUDENT_SIZES, TOLERANCE
from .dataset import Rows
from .losses import Loss
from .problem import Problem


def distil(
    problem: Problem,
    ending: Ending,
    teachers: list[Individual],
    votes: list[float],
    loss: float,
) -> Individual:
    """The smallest network whose outputs come close to Σ vote · teacher's.

    `loss` is what closeness is measured against: the scaled noise variance, or the log loss.
    """
    n, workers, rng = len(problem.rows), ending.workers, ending.rng
    X = np.concatenate(
        [problem.rows.X, _nearby_rows(problem, min(max(NEW_ROWS, n // 2), 8 * n) + CHECK_ROWS, rng)]
    )
    outputs = workers.run(_outputs, [(teacher, X) for teacher in teachers])
    answers = np.tensordot(votes, outputs, 1)
    weights = np.ones(len(X))
    if problem.is_classification:  # A logit matters most where the class is in doubt.
        weights = 1.05 - probabilities(answers).max(axis=1)
    rows = Rows(X, answers, weights)[:-CHECK_ROWS]
    lesson = replace(problem, rows=rows, loss=Loss(), evidence=len(rows))

    most = min(problem.max_units, 2 * max(map(len, teachers)))
    sizes = sorted({max(problem.min_units, round(most * share)) for share in STUDENT_SIZES}, reverse=True)
    noise = 0.05 * (1.0 if problem.is_classification else loss)
    tasks = [
        (lesson, teachers, size, noise, child)
        for size, child in zip(sizes, rng.spawn(len(sizes)), strict=True)
    ]
    options = [*workers.run(_student, tasks), teachers[0]]

    probes = np.r_[: min(n, CHECK_ROWS), -CHECK_ROWS:0]
    gaps = [_disagreement(problem, answers[probes], option.outputs(X[probes])) for option in options]
    close = [option for option, gap in zip(options, gaps, strict=True) if gap <= min(gaps) + TOLERANCE * loss]
    return min(close, key=len)


def _nearby_rows(problem: Problem, count: int, rng: Generator) -> Floats:
    """Raw rows (count, d), each a training row moved at random along the lines to two near ones."""
    from scipy.spatial import KDTree

    X = problem.X[rng.permutation(len(problem.X))[:count]]
    reach = min(NEIGHBORS + 1, len(X))
    nearest = KDTree(X).query(X, reach, eps=1)[1].reshape(len(X), reach)
    which = np.arange(count) % len(X)
    others = X[nearest[which, rng.integers(reach, size=(2, count))]]
    return problem.scaling.raw(
        X[which] + (rng.normal(0, 0.5, (2, count, 1)) * (others - X[which])).sum(axis=0)
    )


def _outputs(evaluator: Evaluator, individual: Individual, X: Floats) -> Floats:
    return individual.outputs(X)


def _student(
    evaluator: Evaluator, lesson: Problem, teachers: list[Individual], size: int, noise: float, rng: Generator
) -> Individual:
    """A network of `size` units fitted to the lesson, starting from the teachers' units."""
    student = deepcopy(teachers[0])
    student.norm, student.noise, student.sharpness = lesson.nearest_norm("full"), noise, 1.0
    student.shrinkage = Shrinkage(1.0 if lesson.target.labels is None else 0.03, 1.0, 0.3, 1.0, 0.0)
    for teacher in teachers[1:]:
        if student.n_units < size:
            student.take_units(teacher, np.arange(teacher.n_units))
    lesson = lesson.with_settings(min_units=size, max_units=size)
    lesson.fit_size(student, rng)
    lesson.solve_weights(student)
    return refined(evaluator, student, 2 * lesson.depth, rng, lesson)


def _disagreement(problem: Problem, answers: Floats, outputs: Floats) -> float:
    """What departing from `answers` adds to the mean squared scaled error, or to the log loss."""
    if not problem.is_classification:
        return float(np.mean(np.square(outputs - answers)))
    p, q = (probabilities(logits) + 1e-12 for logits in (answers, outputs))
    return float(np.mean(np.sum(p * np.log(p / q), axis=1)))
