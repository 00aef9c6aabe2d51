"""The stack and its student, each against what it should give."""

from copy import deepcopy

import numpy as np
import pytest
from samples import QUICK

from rbf_evo.evolution.ending import Ending
from rbf_evo.evolution.state import Candidate
from rbf_evo.finishing.distillation import distil
from rbf_evo.finishing.stacking import stack
from rbf_evo.operators.initializer import random_rows
from rbf_evo.refine import gradient
from rbf_evo.runtime.workers import Workers
from rbf_evo.searches.setup import prepare


def fitted(problem, rng, units):
    return gradient(random_rows(rng=rng, problem=problem, units=units), problem=problem, depth=60)[0]


def candidate(members, shift=0.0):
    members = deepcopy(members)
    for member in members:
        member.bias += shift
    return Candidate(tuple(members), (1.0,), 1.0, 1.0)


def test_a_stack_takes_those_whose_errors_cancel_and_not_two_that_err_alike(wave, rng):
    search = prepare(*wave, QUICK, 0)
    good = [fitted(fold, rng, 8) for fold in search.folds]
    plain = candidate([fitted(fold, rng, 1) for fold in search.folds])
    high, also_high, low = (candidate(good, shift) for shift in (0.5, 0.55, -0.6))
    found = stack(search.validation, [high, also_high, low, plain])
    assert found.weights[low] == pytest.approx(0.5, abs=0.11) and sum(
        found.weights.values()
    ) == pytest.approx(1)
    unbiased = search.validation.outputs({candidate(good): 1}) - search.validation.rows.Y
    assert found.score.loss == pytest.approx(np.sqrt(np.mean(unbiased**2)) * wave[1].std(), rel=0.05)


def test_on_noise_the_simplest_candidate_keeps_the_weight(rng):
    search = prepare(rng.normal(size=(200, 3)), rng.normal(size=200), QUICK, 0)
    hall = [candidate([fitted(fold, rng, units) for fold in search.folds]) for units in (8, 7, 6, 5, 1)]
    assert stack(search.validation, hall).weights == {hall[-1]: 1}


def test_a_student_answers_like_the_stack_and_not_like_one_teacher(wave, rng):
    X, y = wave
    search, other = (prepare(X, target, QUICK.replace(depth=60), 0) for target in (y, np.cos(2 * X[:, 2])))
    teachers = [fitted(it.pooled, rng, 4) for it in (search, other)]
    ending = Ending(search, [candidate(teachers[:1])], Workers(search.evaluator), 1e9, 0)
    student, fresh = distil(search.pooled, ending, teachers, [0.7, 0.3], 0.01), rng.uniform(-2, 2, (500, 3))
    mean = 0.7 * teachers[0].outputs(fresh) + 0.3 * teachers[1].outputs(fresh)
    assert student.n_units <= 8
    assert np.std(student.outputs(fresh) - mean) < 0.25 * np.std(teachers[0].outputs(fresh) - mean)


def test_a_late_lead_must_be_larger_to_win_the_weight(wave, rng):
    search = prepare(*wave, QUICK, 0)
    good = [fitted(fold, rng, 8) for fold in search.folds]
    plain, early = candidate([fitted(fold, rng, 1) for fold in search.folds]), candidate(good, 0.06)
    won = []
    for generation in (2, 20, 2000):
        late = candidate(good)
        late.lead.birth = generation, 0
        won.append(stack(search.validation, [late, early, plain]).weights[late])
    assert won[0] > 0.7 and won[0] > won[1] > won[2]
