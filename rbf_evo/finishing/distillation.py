"""One small network that answers like a stack of many.

The stack's answers have no noise and can be had anywhere, so a student can follow them closely,
between the training rows too, without overfitting.
"""

from copy import deepcopy
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.random import Generator

from ..aims.own_loss import OwnLoss
from ..data.dataset import Rows
from ..data.synthetic import box_rows, synthetic_rows
from ..evolution.ending import Ending
from ..evolution.evaluator import Evaluator
from ..genome.individual import NORMS, Individual, Shrinkage
from ..kernels.compile import Floats
from ..kernels.losses import Loss, probabilities
from ..problems.problem import Problem

#: The fraction of the squared error or log loss that a smaller network may give away.
TOLERANCE = 0.006
#: Students' sizes as fractions of the largest, in the order tried. After one that misses the tolerance this
#: many times over, the next that has a chance is the largest.
_SIZES, _HOPELESS = (0.1, 0.25, 0.5, 1), 6
#: What the largest student may cost; see `Ending.affordable`.
_EFFORT = 0.2, 1, 10
#: The synthetic rows, or cells, that a student learns from. A quarter more check it. More changed nothing.
_NEW_ROWS, _NEW_CELLS = 1600, 200_000
#: Every so-manyth lies anywhere in the box. A teacher's answer counts to this many ranges past the targets.
_BOX_STRIDE, _REACH = 5, 0.5


def distil(
    problem: Problem, ending: Ending, teachers: list[Individual], weights: list[float], loss: float
) -> Individual:
    """The smallest network whose outputs come close to Σ weight · teacher's.

    `loss` is what closeness is measured against: the scaled noise variance, or the log loss.
    """
    (n, d), workers, rng = problem.rows.X.shape, ending.workers, ending.rng
    new = min(_NEW_ROWS, 8 * n, max(100, _NEW_CELLS // d))
    X = synthetic_rows(problem.rows.X, problem.scaling, new + new // 4 + 1, rng)
    X[::_BOX_STRIDE] = box_rows(problem.rows.X, problem.inputs.varied, len(X[::_BOX_STRIDE]), rng)
    X = np.concatenate([problem.rows.X, X])
    each = np.array(workers.run(_outputs, [(teacher, X) for teacher in teachers]))
    if not problem.is_classification:  # Off the rows, a teacher may go wild through its link.
        low, high = problem.rows.Y.min(axis=0), problem.rows.Y.max(axis=0)
        each[:, n:] = each[:, n:].clip(low - _REACH * (high - low), high + _REACH * (high - low))
    answers = np.tensordot(weights, each, 1)
    emphasis = np.ones(len(X))
    if problem.is_classification:  # A logit matters most where the class is in doubt.
        emphasis = 1.05 - probabilities(answers).max(axis=1)
    own = problem.loss_of(teachers[0]).on(problem.rows)
    if isinstance(own, OwnLoss):  # Before its link, and by what a miss would cost.
        answers = own.outputs_for(answers)
        answers[n:] = answers[n:].clip(answers[:n].min(axis=0) - np.ptp(answers[:n], axis=0) * _REACH)
        emphasis = own.emphasis(answers, loss)
        problem = replace(problem, loss=Loss(own.bend), other_losses={})
    rows = Rows(X, answers, emphasis)[: n + new]
    lesson = replace(problem, rows=rows, loss=Loss(problem.loss.bend), evidence=n + new, kriges=False)
    probes = np.r_[: min(n, new // 4 + 1), n + new : len(X)]

    def gap(student: Individual) -> float:
        if isinstance(own, OwnLoss):
            misses = own.outputs_for(problem.answers(student, X[probes])) - answers[probes]
            return float(np.average(np.square(misses).mean(axis=1), weights=emphasis[probes]))
        return _disagreement(problem, answers[probes], problem.answers(student, X[probes]))

    most = min(problem.max_units, 2 * max(map(len, teachers)))
    sizes = sorted({max(problem.min_units, round(most * fraction)) for fraction in _SIZES})
    noise, tolerance = 0.05 * (1.0 if problem.is_classification else loss), TOLERANCE * loss
    options = [(gap(teachers[0]), teachers[0])]
    for size in sizes:
        if any(miss <= tolerance and len(option) <= size for miss, option in options):
            break
        if size == most or len(options) == 1 or options[-1][0] < _HOPELESS * tolerance:
            student = _first_guess(lesson.with_settings(min_units=size, max_units=size), teachers, noise, rng)
            depth = ending.affordable(
                lesson.cost_of_step(most, student.norm, len(student.used_inputs)), _EFFORT
            )
            (student,) = ending.refine_all([(student, depth)], lesson)
            options.append((gap(student), student))
    closest = min(miss for miss, _ in options)
    close = [it for it in options if it[0] <= closest + tolerance]
    student = min(close, key=lambda it: (len(it[1]), it[0]))[1]
    if isinstance(own, OwnLoss):  # Any further fit to the rows keeps its link.
        student.loss = teachers[0].loss
    return student


def _outputs(evaluator: Evaluator, individual: Individual, X: Floats) -> Floats:
    return cast(Problem, evaluator.pooled).answers(individual, X)


def _first_guess(lesson: Problem, teachers: list[Individual], noise: float, rng: Generator) -> Individual:
    """A network of the lesson's size: the teachers' most useful units, on all their inputs."""
    student = deepcopy(teachers[0])
    student.norm = lesson.nearest_norm(max("diagonal", *(it.norm for it in teachers), key=NORMS.index))
    student.noise, student.sharpness, student.seal = noise, 1.0, None
    student.shrinkage = Shrinkage(1.0 if lesson.target.labels is None else 0.03, 1.0, 0.3, 1.0, 0.0)
    # A lesson has no outliers, and any link of its own stays.
    lesson.set_loss(student, None if student.loss == "robust" or np.any(lesson.loss.bend) else student.loss)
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
