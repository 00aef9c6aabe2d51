"""Curves, values of categories, screened inputs and links: their maths, and what they are for."""

import numpy as np
import pandas as pd
import pytest
from oracle import NORMS, slopes_by_differences
from samples import QUICK, bits, rmse
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

from rbf_evo import Config, evolve, load, train
from rbf_evo.kernels.objective import evaluate
from rbf_evo.operators.initializer import random_rows
from rbf_evo.problems.packed import Packed
from rbf_evo.problems.screening import Screen
from rbf_evo.searches.setup import prepare


def table(rng, n=300):
    towns = rng.integers(12, size=n)
    X = pd.DataFrame({"a": rng.normal(size=n), "idle": rng.normal(size=n), "b": rng.lognormal(size=n)})
    return X.assign(town=[f"t{it}" for it in towns]), np.exp(np.sin(X["a"]) + np.cos(towns)) + X["b"]


@pytest.mark.parametrize("loss", [None, "robust", "logarithmic"])
@pytest.mark.parametrize("norm", NORMS)
def test_training_sees_the_network_that_predicts_and_its_exact_gradient(rng, norm, loss):
    problem = prepare(*table(rng), Config(norm=norm), 0).folds[0]
    individual = random_rows(rng=rng, problem=problem, units=3)
    problem.set_curves(individual, range(4))
    problem.set_loss(individual, loss)
    individual.keep_inputs([0, 2, 3])
    assert individual.loss == loss and len(individual.scaling.warps) == 4
    packed = Packed(problem, individual, learn_warps=True)
    packed.parameters += 0.1 * rng.normal(size=len(packed.parameters))
    point, gradient = packed.parameters.copy(), np.empty_like(packed.parameters)
    evaluate(packed.objective, point, gradient, False)
    outputs = packed.objective.outputs.ravel()[: len(problem.rows)].copy()
    packed.store_units()
    packed.store_weights()
    np.testing.assert_allclose(individual.outputs(problem.rows.X)[:, 0], outputs, atol=1e-9)
    expected = slopes_by_differences(lambda x: evaluate(packed.objective, x, x.copy(), False), point)
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


def test_with_more_inputs_than_rows_the_linear_term_is_still_ridge_regression(rng):
    X = rng.normal(size=(40, 90))
    problem = prepare(X, X[:, :30].sum(axis=1), Config(validation=0.2, scaling="standard"), 0).folds[0]
    individual = problem.new_individual(problem.X[:1] + 1e3)  # Its unit is too far away to matter.
    problem.solve_weights(individual)
    ridge = Ridge(individual.noise * individual.shrinkage.linear).fit(problem.X, problem.Y[:, 0])
    np.testing.assert_allclose(individual.linear[:, 0], ridge.coef_, atol=1e-4)


def test_a_categorys_values_come_from_the_folds_training_rows_alone(rng):
    X = pd.DataFrame({"x": rng.normal(size=900), "code": [f"c{it}" for it in rng.integers(300, size=900)]})
    y = rng.normal(size=900)
    assert evolve(X, y, seed=0, generations=1).rows[-1].validation_error > 0.95 * y.std()


def test_many_categories_cost_one_input_and_are_saved(rng, tmp_path):
    codes, x = rng.integers(200, size=4000), rng.normal(size=4000)
    X = pd.DataFrame({"x": x, "shop": [f"s{it}" for it in codes]})
    y = rng.normal(size=200)[codes] * (1 + np.tanh(x)) + 0.1 * rng.normal(size=4000)
    network = evolve(X[:3000], y[:3000], Config(units=(1, 12)), seed=0, generations=2).best
    network.save(tmp_path / "model.json")
    assert network.n_inputs == 2 and rmse(load(tmp_path / "model.json"), X[3000:], y[3000:]) < 0.15


def test_a_table_of_one_category_is_its_means(rng):
    codes = rng.integers(30, size=900)
    X, means = pd.DataFrame({"shop": [f"s{it}" for it in codes]}), rng.normal(size=30)[codes]
    assert rmse(evolve(X, means + 0.1 * rng.normal(size=900), seed=0).best, X, means) < 0.04


def test_curves_make_a_few_units_fit_thresholds(rng):
    X = rng.normal(size=(3000, 4))
    y = (X > 0.3).sum(axis=1) + 0.1 * rng.normal(size=3000)
    curved, plain = (
        rmse(evolve(X[:2000], y[:2000], Config(units=(1, 4), scaling=it), seed=0).best, X[2000:], y[2000:])
        for it in ("robust", "standard")
    )
    assert curved < 0.6 * plain


@pytest.mark.parametrize(
    ("function", "relevant"),
    [
        (lambda X: X[:, 7] ** 2 + X[:, 3], {3, 7}),
        (lambda X: 2 * X[:, 5] * X[:, 9], {5, 9}),
        (lambda X: 0 * X[:, 0], set()),
    ],
)
def test_screening_finds_the_inputs_that_matter(rng, function, relevant):
    X = rng.uniform(-2, 2, (400, 300))
    order, count = Screen(X, (function(X) + 0.3 * rng.normal(size=400))[:, None]).ranking
    assert set(order[: len(relevant)]) == relevant and count <= len(relevant) + 2


def test_friedmans_function_among_hundreds_of_columns():
    X, y = make_friedman1(1300, 400, noise=1, random_state=0)
    assert rmse(evolve(X[:300], y[:300], seed=0).best, X[300:], y[300:]) < 1.6


def test_counts_are_never_predicted_negative(rng):
    X = rng.normal(size=(3000, 2))
    y = rng.poisson(np.exp(1.2 * X[:, 0] - 1))
    assert evolve(X[:600], y[:600], QUICK, seed=0, generations=1).best.predict(1.5 * X).min() == 0


def test_a_network_with_a_link_has_true_errors_and_bands(rng):
    def linked(*, problem, rng):
        individual = random_rows(rng=rng, problem=problem, units=2)
        problem.set_loss(individual, "logarithmic")
        return individual

    X = rng.uniform(-1, 1, (3000, 3))
    y = np.exp(X.sum(axis=1)) * rng.lognormal(0, 0.1, 3000)
    result = evolve(X[:800], y[:800], Config(initializer=linked, units=(1, 4)), seed=0, generations=0)
    network, (low, high) = result.best, result.best.predict_interval(X[800:])
    assert network.target.is_bent
    assert result.rows[-1].training_error == pytest.approx(rmse(network, X[:800], y[:800]))
    assert result.account.error == pytest.approx(rmse(network, X[800:], y[800:]), rel=0.25)
    assert np.mean((low <= y[800:]) & (y[800:] <= high)) == pytest.approx(0.9, abs=0.04)


def test_what_the_user_fixes_stays_fixed(rng):
    seen, config = [], Config(activation="matern", loss="squared", scaling="standard", units=(1, 6), depth=8)
    X, y = table(rng)
    result = evolve(X.drop(columns="town"), y, config, seed=0, generations=4, callbacks=[seen.append])
    for network in [*result.front, *(it for generation in seen for it in generation.population)]:
        assert (network.activation, network.target.is_bent, len(network.scaling.warps)) == (
            "matern",
            False,
            0,
        )


def test_a_linear_table_ends_the_search_at_once(rng):
    X = rng.normal(size=(2000, 5))
    result = evolve(X, X @ np.arange(5) + rng.normal(size=2000), seed=0)
    assert (len(result.logbook), result.stopped) == (1, "stagnation")


def test_a_run_that_the_clock_cut_short_repeats_from_its_evaluations(rng):
    X, y = table(rng)
    cut = evolve(X, y, seed=0, max_time=0)
    (calls,) = cut.logbook.select("nevals")
    assert calls == 5 and bits(evolve(X, y, seed=0, evaluations=calls)) == bits(cut)


def test_an_initial_network_keeps_its_curves_and_activation_on_other_rows(rng):
    X = rng.normal(size=(900, 2))
    y = (X > 0.3).sum(axis=1) + 0.1 * rng.normal(size=900)
    earlier = evolve(X[:600], y[:600], Config(units=(1, 4), activation="matern"), seed=0, generations=2).best
    adopted = train(X[300:], y[300:], method="weights", initial=earlier)
    assert (adopted.activation, list(adopted.scaling.warps)) == ("matern", [0, 1])
    assert rmse(adopted, X, y) < 1.03 * rmse(earlier, X, y)


def test_an_initial_network_whose_table_was_encoded_otherwise_still_helps(rng):
    X, y = table(rng, 900)
    few = X["town"].isin(["t0", "t1", "t2"])
    config = Config(units=(1, 8), validation=0.2)
    for rows in (few, X.index < 500):
        earlier = evolve(X[rows], y[rows], config, seed=0, generations=1).best
        assert rmse(train(X[X.columns[::-1]], y, config, initial=earlier, seed=0), X, y) < 0.1 * y.std()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", range(20, 60, 2))
def test_balanced_classes_give_noise_no_evidence(rng, rows):
    Z = rng.normal(size=(rows, 20))
    Y = 0.3 * np.sign(Z[:, :1] - np.median(Z[:, 0]))
    screen = Screen(Z, Y)
    evidence = screen.evidence(screen.Y)
    assert evidence[0] > 1 > np.median(evidence)
