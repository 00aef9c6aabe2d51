"""Stacking and what follows from it, on candidates whose held-out answers are made by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from samples import QUICK, rmse

from rbf_evo import Config, evolve
from rbf_evo.data.synthetic import synthetic_rows
from rbf_evo.evolution.state import EARLY, Candidate
from rbf_evo.finishing import distillation
from rbf_evo.finishing.stacking import stack
from rbf_evo.operators import finish
from rbf_evo.searches.setup import prepare


def table(rng, rows):
    X = rng.uniform(-1, 1, (rows, 2))
    return X, np.sin(3 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=rows)


def weights_for(rng, misses, sizes, generations=(0, 0, 0)):
    """The stack's weight for each candidate, whose held-out errors are the rows of `misses`."""
    search = prepare(*table(rng, len(misses[0])), QUICK, 0)
    candidates, validation = [], search.validation
    for miss, size, generation in zip(misses, sizes, generations, strict=False):
        member = SimpleNamespace(fitness=SimpleNamespace(), n_units=size, birth=(generation, 0), seal=None)
        candidates.append(Candidate((member,), (0.0,), 0.0, 0.0))
        validation._outputs[candidates[-1], True] = validation.rows.Y + miss[:, None]
    weights = stack(validation, candidates).weights
    return [weights.get(it, 0) for it in candidates]


def test_independent_errors_are_weighted_by_their_precision(rng):
    misses = rng.normal(size=(3, 3000)) * [[1], [2**0.5], [30]]
    assert weights_for(rng, misses, [9, 9, 1]) == pytest.approx([2 / 3, 1 / 3, 0], abs=0.04)


def test_a_lead_that_may_be_chance_does_not_unseat_the_simplest(rng):
    noise, own = rng.normal(size=(2, 100))
    rival = noise + 0.2 * own
    rival *= 0.995 * np.linalg.norm(noise) / np.linalg.norm(rival)
    assert weights_for(rng, [noise, rival], [1, 9]) == [1, 0]
    assert weights_for(rng, [noise, 0.5 * rival], [1, 9])[0] == 0


def test_a_late_candidate_needs_a_larger_lead(rng):
    noise, own, poor = rng.normal(size=(3, 200))
    misses, sizes = [noise, 0.7 * noise + 0.5 * own, 9 * poor], [9, 9, 1]
    early, late = (weights_for(rng, misses, sizes, (0, it, 0))[1] for it in (EARLY, 30 * EARLY))
    assert late < early / 2


def test_the_student_learns_from_the_stack_as_it_was_weighted(rng, monkeypatch):
    lessons = []

    def uneven(validation, candidates):
        return stack(validation, candidates)._replace(weights={candidates[0]: 0.9, candidates[-1]: 0.1})

    def distil(problem, ending, teachers, weights, loss):
        lessons.append(sorted(weights))
        return teachers[0]

    monkeypatch.setattr(finish, "stack", uneven)
    monkeypatch.setattr(distillation, "distil", distil)
    evolve(*table(rng, 80), QUICK, seed=0, generations=0)
    assert lessons == [pytest.approx([0.05, 0.05, 0.45, 0.45])]


def test_the_teachers_take_in_the_rows_that_were_held_out(rng, monkeypatch):
    (X, y), gains = table(rng, 80), []

    def distil(problem, ending, teachers, weights, loss):
        members = [member for it in ending.individuals for member in ending.candidate(it).members]
        for teacher in teachers:
            kin = [it for it in members if it.birth == teacher.birth]
            gains.append(min(rmse(it, X, y) for it in kin) - rmse(teacher, X, y))
        return teachers[0]

    monkeypatch.setattr(distillation, "distil", distil)
    evolve(X, y, QUICK.replace(norm="euclidean"), seed=0, generations=0)
    assert np.mean(gains) > 0


def test_a_student_answers_like_its_teachers_weighted_sum(rng):
    X, y = table(rng, 80)

    def finisher(individuals, *, ending, problem):
        teachers = [problem.new_individual(problem.X[:2], 1.0) for _ in range(2)]
        for teacher, slopes in zip(teachers, np.eye(2), strict=True):
            teacher.weights[:], teacher.bias[:], teacher.linear[:, 0] = 0, 0, slopes
        student = distillation.distil(problem, ending, teachers, [0.8, 0.2], 0.01)
        assert problem.outputs(student)[:, 0] == pytest.approx(problem.X @ [0.8, 0.2], abs=0.02)
        assert student.n_units == 1
        return student

    evolve(X, y, QUICK.replace(finish=finisher, scaling="standard"), seed=0, generations=0)


def test_synthetic_rows_are_new_and_stay_near_the_box(rng):
    X, y = table(rng, 200)
    X[:, 1] = X[:, 1] > 0
    new = synthetic_rows(X, prepare(X, y, QUICK, 0).whole.scaling, 2000, rng)
    assert not set(map(tuple, X)) & set(map(tuple, new))
    assert (new > X.min(axis=0) - 0.04).all()
    assert (new < X.max(axis=0) + 0.04).all()


@pytest.mark.parametrize(("rows", "factor"), [(20, 1.5), (200, 1.08)])
def test_the_stated_error_is_raised_for_selection_bias(rng, rows, factor):
    account = evolve(*table(rng, rows), QUICK.replace(norm="euclidean"), seed=0, generations=0).account
    assert account.error == pytest.approx(
        factor * np.sqrt(np.mean((account.predicted - account.actual) ** 2))
    )


def test_a_table_of_cases_states_its_pure_error(rng):
    x = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]).repeat(5, axis=0)
    y = np.array([0, 5, 1, 7]).repeat(5) + 0.1 * rng.normal(size=20)
    account = evolve(x, y, seed=0, generations=0).account
    pure = np.sqrt(y.reshape(4, 5).var(axis=1, ddof=1).mean())
    assert not account.held_out
    assert account.error == pytest.approx(pure * (1 + 1 / 5) ** 0.5, rel=0.02)
    assert evolve(x, y, Config(validation=0), seed=0, generations=0).account.error is None
