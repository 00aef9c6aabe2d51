from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import NORMS, activations
from samples import free_unit_operators, problem_of

from rbf_evo import check_operator
from rbf_evo.evolution.calls import transform
from rbf_evo.operators import crossover, mutation, selection
from rbf_evo.operators.initializer import random_rows
from rbf_evo.settings.operator import STAGES, BoundOperator, Operator

BUILT_INS = free_unit_operators()
X = np.random.default_rng(0).uniform(-3, 3, (200, 2))


def bump(center):
    return np.exp(-2 * np.square(X - center).sum(axis=1))


def units_at(problem, *centers):
    return problem.new_individual(problem.scaling.apply(np.array(centers, float))[1], 0.41)


def raw_centers(individual):
    return sorted(np.round(individual.scaling.raw(individual.centers)).tolist())


@pytest.mark.parametrize(("stage", "name"), BUILT_INS)
def test_built_ins_keep_the_contract_that_users_are_held_to(stage, name):
    assert check_operator(name, stage) is None


@given(
    st.sampled_from([pair for pair in BUILT_INS if pair[0] in ("crossover", "mutation")]),
    st.sampled_from(NORMS),
    st.integers(1, 6),
    st.integers(0, 3),
    st.integers(0, 1000),
)
def test_variation_keeps_size_limits_and_norm(operator, norm, fewest, room, seed):
    problem, rng = (
        problem_of(X, bump([0, 0]), units=(fewest, fewest + room), norm=norm),
        np.random.default_rng(seed),
    )
    parents = [random_rows(rng=rng, problem=problem) for _ in range(STAGES[operator[0]].arguments)]
    for child in transform(
        BoundOperator(operator[0], Operator(operator[1])), *parents, rng=rng, problem=problem
    ):
        child.check()
        assert fewest <= child.n_units <= fewest + room
        assert NORMS.index(child.norm_kind) <= NORMS.index(norm)


def test_add_unit_goes_to_the_residual(rng):
    problem = problem_of(X, bump([2, 2]) + bump([-2, 0]))
    (child,) = mutation.add_unit(units_at(problem, [2, 2]), rng=rng, problem=problem, count=1)
    assert raw_centers(child) == [[-2, 0], [2, 2]]


def test_drop_unit_takes_the_least_useful(rng):
    problem = problem_of(X, bump([2, 2]) + bump([-2, 0]))
    (child,) = mutation.drop_unit(
        units_at(problem, [2, 2], [1, -2], [-2, 0]), rng=rng, problem=problem, count=1
    )
    assert raw_centers(child) == [[-2, 0], [2, 2]]


def test_split_and_merge_undo_each_other(rng):
    problem = problem_of(X, bump([1, 1]))
    individual = units_at(problem, [1, 1])
    before = individual.centers.copy()
    assert mutation.split_unit(individual, rng=rng, problem=problem)[0].n_units == 2
    np.testing.assert_allclose(mutation.merge_units(individual, rng=rng, problem=problem)[0].centers, before)


def test_pooled_crossover_keeps_each_parents_good_unit():
    problem = problem_of(X, bump([2, 2]) + bump([-2, 0]))
    children = crossover.pooled(
        units_at(problem, [2, 2], [1, -2]), units_at(problem, [-2, 0], [0, 3]), problem=problem
    )
    assert [raw_centers(child) for child in children] == [[[-2, 0], [2, 2]]] * 2


@pytest.mark.parametrize("name", ["one_point", "ordered_one_point", "spatial"])
def test_swapping_crossovers_pass_on_every_unit_once(rng, name):
    problem, mixed = problem_of(X, bump([0, 0]), units=(1, 30)), 0
    for _ in range(10):
        parents = [random_rows(rng=rng, problem=problem, units=size) for size in (6, 8)]
        own, everything = set(parents[0].centers[:, 0]), sorted(np.vstack([p.centers for p in parents])[:, 0])
        children = transform(BoundOperator("crossover", Operator(name)), *parents, rng=rng, problem=problem)
        assert sorted(np.vstack([child.centers for child in children])[:, 0]) == everything
        mixed += set(children[0].centers[:, 0]) != own
    assert mixed > 3


def test_canonical_operators_keep_the_order(rng):
    problem = problem_of(X, bump([0, 0]))
    pair = [random_rows(rng=rng, problem=problem, units=8) for _ in range(2)]
    for _ in range(30):
        crossover.ordered_one_point(*pair, rng=rng)
        assert all(it.centers.tolist() == sorted(it.centers.tolist()) for it in pair)
        widths = pair[0].widths.copy()
        mutation.ordered_additive(pair[0], rng=rng, step=3, rate=0)
        assert (
            np.sum(~np.isclose(pair[0].widths, widths)) == 1
        )  # The changed unit has not moved in the order.


def test_equivalent_networks_have_one_canonical_form(rng):
    first = random_rows(rng=rng, problem=problem_of(X, bump([0, 0])), units=4)
    mutation.perturb_norms(first, rng=rng, rate=1)
    second, expected = deepcopy(first), first.predict(X)
    second.norms = 3 * np.linalg.qr(rng.normal(size=(4, 2, 2)))[0] @ second.norms
    second.widths *= 3
    second.keep_units([2, 0, 3, 1])
    first.canonicalize()
    second.canonicalize()
    np.testing.assert_allclose(first.predict(X), expected, atol=1e-12)
    for mine, theirs in zip(first.arrays().values(), second.arrays().values(), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-12)


def test_roulette_favours_low_errors(rng):
    population = [units_at(problem_of(X, bump([0, 0])), [0, 0]) for _ in range(3)]
    for individual, error in zip(population, (1, 2, 4), strict=True):
        individual.fitness.values = error, 1
    counts = Counter(it.fitness.values[0] for it in selection.roulette(population, 5000, rng=rng))
    assert [counts[error] / 5000 for error in (1, 2, 4)] == pytest.approx([0.6, 0.4, 0], abs=0.02)


def test_the_kit_agrees_with_plain_numpy(rng):
    problem = problem_of(X, 5 + 3 * bump([0, 0]))
    individual = random_rows(rng=rng, problem=problem, units=4)
    phi = activations(problem.X, individual.centers, individual.widths, individual.norms)
    basis = np.column_stack([phi, problem.X, np.ones(len(X))])
    np.testing.assert_allclose(problem.activations(individual), phi, atol=1e-12)
    np.testing.assert_allclose(
        problem.residuals(individual), problem.Y - basis @ np.linalg.lstsq(basis, problem.Y)[0], atol=1e-8
    )
