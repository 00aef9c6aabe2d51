from copy import deepcopy

import numpy as np
import pytest
from oracle import NORMS, PHI, random_network, slopes_by_differences
from samples import EXACT, problem_of, rmse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from rbf_evo import Config, Operator, refine, train
from rbf_evo.genome.individual import GROUPS
from rbf_evo.operators.initializer import random_rows
from rbf_evo.refine.three_steps import overlap_error


@pytest.mark.parametrize("refiner", [refine.gradient, refine.lbfgs, refine.levenberg_marquardt])
@pytest.mark.parametrize(
    ("norm", "activation"), [*((norm, "gaussian") for norm in NORMS), *(("full", a) for a in PHI)]
)
def test_a_network_near_the_truth_finds_it(rng, refiner, norm, activation):
    X = rng.normal(size=(300, 2))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    truth = random_network(rng, 2, 2, 2, norm, activation=activation)
    problem = problem_of(X, truth.predict(X), norm=norm, activation=activation)
    individual = problem.new_individual(truth.centers + 0.1, truth.widths * 1.1)
    individual.norms = truth.norms
    refiner(individual, problem=problem, depth=600)
    assert rmse(individual, X, truth.predict(X)) < 1e-5


@pytest.mark.parametrize("group", GROUPS)
def test_descent_moves_the_chosen_group_alone(wave, rng, group):
    problem = problem_of(*wave)
    before = random_rows(rng=rng, problem=problem, units=5)
    before.weights *= 0.7
    (after,) = refine.descent(deepcopy(before), problem=problem, groups=[group], depth=40)
    assert rmse(after, *wave) < rmse(before, *wave)
    assert [name for name in GROUPS if not np.allclose(getattr(before, name), getattr(after, name))] == [
        group
    ]


def test_kmeans_starts_from_the_individuals_own_centres(wave, rng):
    problem = problem_of(*wave, norm="euclidean")
    individual = random_rows(rng=rng, problem=problem, units=5)
    expected = KMeans(5, init=individual.centers, n_init=1, tol=0).fit(problem.X).cluster_centers_
    refine.three_step(individual, rng=rng, problem=problem, passes=50, neighbors=2)
    np.testing.assert_allclose(individual.centers, expected, atol=1e-9)
    np.testing.assert_allclose(individual.widths, np.sort(cdist(expected, expected))[:, 1:3].mean(axis=1))


@pytest.mark.parametrize("centers", ["kmeans", "kohonen", "rows", "uniform", "keep"])
@pytest.mark.parametrize("widths", ["neighbors", "covariance", "overlap", "keep"])
@pytest.mark.parametrize("norm", NORMS)
def test_every_three_step_choice_fits(wave, centers, widths, norm):
    X, y = wave[0][:, :2], wave[1]
    network = train(
        X,
        y,
        EXACT.replace(units=25, norm=norm),
        Operator("three_step", centers=centers, widths=widths),
        seed=0,
    )
    assert rmse(network, X, y) < 0.5 * y.std()
    assert NORMS.index(network.norm_kind) <= NORMS.index(norm)


@pytest.mark.parametrize("shape", [(5, 2), (5, 2, 2)])
def test_overlap_error_and_its_gradient(rng, shape):
    centers, factors = rng.normal(size=(5, 2)), rng.normal(size=shape)

    def plain(flat):
        matrices = [A if A.ndim == 2 else np.diag(A) for A in flat.reshape(shape)]
        xi = np.array(
            [[np.linalg.norm(A @ (s - r)) for s in centers] for A, r in zip(matrices, centers, strict=True)]
        )
        return ((np.sum(xi**2 * np.exp(-(xi**2)), axis=1) - 0.7) ** 2).sum() / 2

    value, gradient = overlap_error(centers, factors, 0.7)
    assert value == pytest.approx(plain(factors))
    np.testing.assert_allclose(gradient.ravel(), slopes_by_differences(plain, factors.ravel()), atol=1e-7)


@pytest.mark.parametrize("norm", NORMS)
def test_the_overlap_rule_reaches_its_overlap(wave, rng, norm):
    problem = problem_of(*wave, norm=norm, units=12)
    (individual,) = refine.three_step(
        random_rows(rng=rng, problem=problem), rng=rng, problem=problem, widths="overlap"
    )
    assert overlap_error(individual.centers, individual.factors(), 1.0)[0] < 1e-6


def test_refiners_chain_and_repeat(wave):
    config = Config(units=8)
    alone, chained, again = (
        train(*wave, config, m, seed=0) for m in ("three_step", *[["three_step", "gradient"]] * 2)
    )
    assert rmse(chained, *wave) < 0.3 * rmse(alone, *wave)
    assert (chained.predict(wave[0]) == again.predict(wave[0])).all()


def test_the_learning_curve_ends_at_the_network_and_changes_nothing(wave):
    call = *wave, EXACT, ["three_step", "descent"]
    network, curve = train(*call, seed=0, return_curve=True)
    assert (network.predict(wave[0]) == train(*call, seed=0).predict(wave[0])).all()
    errors = [point["error"] for point in curve if point["refiner"] == "descent"]
    assert len(errors) > 10 and errors == sorted(errors, reverse=True) and errors[-1] < errors[0]
    assert errors[-1] == pytest.approx(rmse(network, *wave))
