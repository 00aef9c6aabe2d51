"""One small network that answers like a committee of many.

The committee's answers have no noise and can be had anywhere, so a student can follow them
closely, between the training rows too, without overfitting.
"""

from copy import deepcopy
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.random import Generator

from ... import tuning
from ...evolution.ending import Ending
from ...evolution.evaluator import Evaluator
from ...genome.individual import NORMS, Individual, Shrinkage
from ...kernels.compile import Floats
from ...model.target import probabilities
from ..data.dataset import Rows
from ..fitting.losses import Loss
from ..fitting.problem import Problem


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
    (n, d), workers, rng = problem.rows.X.shape, ending.workers, ending.rng
    new = min(tuning.NEW_ROWS, 8 * n, max(100, tuning.NEW_CELLS // d))
    X = np.concatenate([problem.rows.X, _nearby_rows(problem, new + new // 4 + 1, rng)])
    answers = np.tensordot(votes, workers.run(_outputs, [(teacher, X) for teacher in teachers]), 1)
    weights = np.ones(len(X))
    if problem.is_classification:  # A logit matters most where the class is in doubt.
        weights = 1.05 - probabilities(answers).max(axis=1)
    lesson = replace(problem, rows=Rows(X, answers, weights)[: n + new], loss=Loss(), evidence=n + new)
    probes = np.r_[: min(n, new // 4 + 1), n + new : len(X)]

    def gap(student: Individual) -> float:
        return _disagreement(problem, answers[probes], problem.answers(student, X[probes]))

    most = min(problem.max_units, 2 * max(map(len, teachers)))
    sizes = sorted({max(problem.min_units, round(most * share)) for share in tuning.STUDENT_SIZES})
    noise, tolerance = 0.05 * (1.0 if problem.is_classification else loss), tuning.TOLERANCE * loss
    options = [(gap(teachers[0]), teachers[0])]
    for size in sizes:
        if any(miss <= tolerance and len(option) <= size for miss, option in options):
            break
        if size == most or len(options) == 1 or options[-1][0] < tuning.HOPELESS * tolerance:
            student = _pupil(lesson.with_settings(min_units=size, max_units=size), teachers, noise, rng)
            cost = lesson.cost_of_step(most, student.norm, len(student.used_inputs))
            depth = ending.affordable(cost, tuning.STUDYING)
            (student,) = ending.refine_all([(student, depth)], lesson)
            options.append((gap(student), student))
    closest = min(miss for miss, _ in options)
    return min((option for miss, option in options if miss <= closest + tolerance), key=len)


def _nearby_rows(problem: Problem, count: int, rng: Generator) -> Floats:
    """Raw rows (count, d), each a training row moved at random along the lines to two near ones."""
    from scipy.spatial import KDTree

    X = problem.X[rng.permutation(len(problem.X))[:count]]
    reach = min(tuning.NEIGHBORS + 1, len(X))
    nearest = KDTree(X).query(X, reach, eps=1)[1].reshape(len(X), reach)
    which = np.arange(count) % len(X)
    others = X[nearest[which, rng.integers(reach, size=(2, count))]]
    return problem.scaling.raw(
        X[which] + (rng.normal(0, 0.5, (2, count, 1)) * (others - X[which])).sum(axis=0)
    )


def _outputs(evaluator: Evaluator, individual: Individual, X: Floats) -> Floats:
    return cast(Problem, evaluator.pooled).answers(individual, X)


def _pupil(lesson: Problem, teachers: list[Individual], noise: float, rng: Generator) -> Individual:
    """A network of the lesson's size to start from: the teachers' most useful units, on all their inputs."""
    student = deepcopy(teachers[0])
    student.norm = lesson.nearest_norm(max("diagonal", *(it.norm for it in teachers), key=NORMS.index))
    student.noise, student.sharpness = noise, 1.0
    student.shrinkage = Shrinkage(1.0 if lesson.target.labels is None else 0.03, 1.0, 0.3, 1.0, 0.0)
    lesson.set_loss(student, None if student.loss == "robust" else student.loss)  # A lesson has no outliers.
    for teacher in teachers[1:]:
        if student.n_units < lesson.max_units:
            student.take_units(teacher, np.arange(teacher.n_units))
        student.linear[teacher.used_inputs] += 1e-12  # This marks them as used.
        lesson.set_curves(student, set(teacher.scaling.warps) - set(student.scaling.warps))
    lesson.fit_size(student, rng)
    lesson.solve_weights(student)
    return student


def _disagreement(problem: Problem, answers: Floats, outputs: Floats) -> float:
    """What departing from `answers` adds to the mean squared scaled error, or to the log loss."""
    if not problem.is_classification:
        return float(np.mean(np.square(outputs - answers)))
    p, q = (probabilities(logits) + 1e-12 for logits in (answers, outputs))
    return float(np.mean(np.sum(p * np.log(p / q), axis=1)))
