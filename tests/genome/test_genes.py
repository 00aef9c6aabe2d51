import pickle
import random
from copy import deepcopy

import numpy as np
import pytest
from deap import tools
from oracle import NORMS, slopes_by_differences
from samples import EXACT, bits, free_unit_operators, problem_of

from rbf_evo import Operator, OperatorError, check_operator, evolve, on_vector
from rbf_evo.evolution.calls import transform
from rbf_evo.genome.individual import GROUPS
from rbf_evo.operators.initializer import random_rows
from rbf_evo.settings.operator import STAGES, BoundOperator


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("group", GROUPS)
def test_a_group_of_the_vector_is_that_group_alone(wave, rng, norm, group):
    before = random_rows(rng=rng, problem=problem_of(*wave, norm=norm), units=4)
    after = deepcopy(before)
    after.set_vector(after.to_vector())
    assert after == before
    vector = before.to_vector(group) - 5
    after.set_vector(vector, [group])
    after.check()
    np.testing.assert_allclose(after.to_vector(group), vector)
    others = [name for name in GROUPS if name != group]
    assert (after.to_vector(others) == before.to_vector(others)).all()
    with pytest.raises(ValueError, match="vector has the shape"):
        after.set_vector([1, 2])


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kind", ["values", "robust", "two", "three", "no tail"])
def test_the_gradient_is_that_of_the_loss_by_the_vector(wave, rng, norm, kind):
    X, y = wave
    targets = {"two": y > 0, "three": np.digitize(y, [-0.2, 0.2]).astype(str)}.get(kind, np.c_[y, X[:, 0]])
    settings = {"robust": {"loss": "robust"}, "no tail": {"bias": False, "linear": False}}.get(kind, {})
    problem = problem_of(X, targets, norm=norm, regularization=1, validation=0.2, **settings)
    individual = random_rows(rng=rng, problem=problem, units=3)
    point = individual.to_vector()
    point += 0.6 * rng.normal(size=len(point))
    individual.set_vector(point)
    stored = pickle.dumps(individual)
    value, gradient = problem.loss_and_gradient(individual)
    assert pickle.dumps(individual) == stored
    if kind == "values":
        assert value == pytest.approx(np.square(problem.residuals(individual)).sum(axis=1).mean() / 2)

    def loss(vector):
        individual.set_vector(vector)
        return problem.loss_and_gradient(individual)[0]

    np.testing.assert_allclose(gradient, slopes_by_differences(loss, point), atol=1e-6)


def test_stock_real_valued_operators_repeat_and_keep_to_the_settings(wave):
    config = EXACT.replace(
        bias=False,
        refine=None,
        mutation=on_vector(tools.mutGaussian, mu=0, sigma=0.1, indpb=0.2),
        crossover=[on_vector(tools.cxTwoPoint), on_vector(tools.cxBlend, alpha=0.2, groups="centers")],
    )
    runs = []
    for ambient in (1, 2):
        random.seed(ambient)
        runs.append(evolve(*wave, config, seed=0, generations=20))
    assert bits(runs[0]) == bits(runs[1]) and not runs[0].best.bias.any()
    assert [it.name for it in runs[0].operators if it.uses] == ["cxTwoPoint", "cxBlend", "mutGaussian"]
    for operator in (*config.mutation, *config.crossover):
        check_operator(operator)
    with pytest.raises(ValueError, match="sigma"):
        on_vector(tools.mutGaussian, mu=0)


def test_a_vector_crossover_swaps_the_units_that_both_have(wave, rng):
    pair = [random_rows(rng=rng, problem=problem_of(*wave), units=size) for size in (5, 3)]
    large, small = (it.centers.copy() for it in pair)
    on_vector(tools.cxUniform, indpb=1)(*pair)
    assert pair[0].centers.tolist() == [*small.tolist(), *large[3:].tolist()]
    assert (pair[1].centers == large[:3]).all()


@pytest.mark.parametrize(("stage", "name"), free_unit_operators(("crossover", "mutation")))
def test_unit_genes_follow_their_units_through_every_operator(wave, rng, stage, name):
    problem = problem_of(*wave)
    parents = [random_rows(rng=rng, problem=problem, units=size) for size in (6, 8)][
        : STAGES[stage].arguments
    ]
    for parent in parents:
        parent.unit_genes["home"] = parent.centers.copy()
    homes = {tuple(center) for parent in parents for center in parent.centers}
    for child in transform(BoundOperator(stage, Operator(name)), *parents, rng=rng, problem=problem):
        assert child.unit_genes["home"].shape == child.centers.shape
        for center, home in zip(child.centers, child.unit_genes["home"], strict=True):
            assert tuple(home) in homes
            assert tuple(center) not in homes or (center == home).all()


def own_steps(individual, *, rng):
    steps = individual.unit_genes.setdefault("step", np.full(len(individual), 0.1))
    steps *= rng.lognormal(0, 0.3, len(steps))
    individual.centers += steps[:, None] * rng.normal(size=individual.centers.shape)
    return (individual,)


def test_unit_genes_go_through_checkpoints(wave, tmp_path):
    config = EXACT.replace(mutation=[own_steps, "add_unit", "drop_unit"])
    for generations in (2, 5):
        resumed = evolve(*wave, config, seed=0, generations=generations, checkpoint=tmp_path / "run")
    assert bits(resumed) == bits(evolve(*wave, config, seed=0, generations=5))


def test_check_operator_finds_an_array_that_does_not_follow_its_units():
    def stale_steps(individual, *, rng):
        individual.steps = getattr(individual, "steps", np.full((len(individual), 1), 0.1))
        individual.centers += individual.steps * rng.normal()
        return (individual,)

    check_operator(own_steps)
    with pytest.raises(OperatorError, match="after units were added.*unit_genes"):
        check_operator(stale_steps)
