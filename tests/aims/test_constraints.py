"""Monotone inputs, bounds and known gradients."""

import runpy

import numpy as np
import pandas as pd
import pytest
from exports import run_c, run_onnx
from oracle import random_network, slopes_by_differences
from samples import EXACT, QUICK, problem_of, rmse

import rbf_evo
from rbf_evo import Config, Objective, evolve
from rbf_evo.data.dataset import Rows
from rbf_evo.finishing import monotone
from rbf_evo.kernels import marquardt
from rbf_evo.kernels.objective import evaluate, move_anchor
from rbf_evo.operators.initializer import random_rows
from rbf_evo.problems.packed import Packed


def fit(X, y=None, config=None, **options):
    return evolve(X, y, config=config, **{"seed": 0, "workers": 1, "generations": 1} | options)


def turn_back(answer, rows, place, line):
    """The most that an answer falls below an earlier one, on the line through each row."""
    X = np.repeat(rows[:, None], len(line), axis=1)
    X[:, :, place] = line
    answers = answer(X.reshape(-1, rows.shape[1])).reshape(len(rows), len(line), -1)
    return (np.maximum.accumulate(answers, axis=1) - answers).max()


LINE = np.r_[-1e6, -20, np.linspace(-1, 2, 300), 20, 1e6]


@pytest.mark.parametrize("settings", [{}, {"validation": 0, "regularization": 0}, {"loss": "quantile"}])
def test_every_network_of_the_front_is_monotone_against_its_data_and_far_past_it(rng, settings):
    X = rng.random((200, 3))
    y = X[:, 0] - X[:, 1] + 0.3 * np.sin(12 * X[:, 0]) * X[:, 2] + 0.05 * rng.normal(size=200)
    result = fit(X, y, QUICK.replace(monotone={0: 1, 1: -1}, **settings))
    rows = np.r_[rng.random((300, 3)), 3 * rng.normal(size=(200, 3))]
    for network in result.front:
        assert turn_back(network.predict, rows, 0, LINE) < 1e-3 * np.ptp(y)
        assert turn_back(network.predict, rows, 1, LINE[::-1]) < 1e-3 * np.ptp(y)
    assert rmse(result.best, X, y) < 0.4 * y.std()


@pytest.mark.parametrize("rounds", [30, 0])
def test_any_network_can_be_made_monotone(rng, monkeypatch, rounds):
    monkeypatch.setattr(monotone, "_ROUNDS", rounds)
    network, X = random_network(rng, h=20, d=4, m=2), rng.uniform(-2, 2, (300, 4))
    Y = network.predict(X)
    line = np.linspace(X[:, 1].min(), X[:, 1].max(), 200)
    assert turn_back(network.predict, X, 1, line) > 0.1 * np.ptp(Y)
    monotone.make_monotone(network, {1: 1}, Rows(X, Y, np.ones(300)))
    assert turn_back(network.predict, rng.uniform(X.min(0), X.max(0), (2000, 4)), 1, line) < 1e-3 * np.ptp(Y)


def test_a_dose_response_curve_by_name_with_bounds_in_intervals_and_exports(rng, tmp_path):
    table = pd.DataFrame(
        {"drug": rng.choice(["a", "b"], 120), "dose": np.tile(np.geomspace(0.01, 100, 10), 12)}
    )
    truth = 100 / (1 + table["dose"] / np.where(table["drug"] == "a", 0.3, 3))
    y = truth + 6 * rng.normal(size=120)
    network = fit(table, y, Config(monotone={"dose": -1}, bounds=(0, 100))).best
    assert rmse(network, table, truth) < 3.5
    new = pd.DataFrame({"drug": "b", "dose": np.r_[-1e3, 0, np.geomspace(1e-4, 1e6, 500)]})
    assert np.diff(network.predict(new)).clip(0).sum() < 0.1
    network.save(tmp_path / "model.json")
    network.export(tmp_path / "model.py", "python")
    exported = runpy.run_path(str(tmp_path / "model.py"))
    for answers in (
        rbf_evo.load(tmp_path / "model.json").predict_interval(new),
        exported["predict_interval"](new),
    ):
        assert (np.min(answers), np.max(answers)) == (0, 100)


def test_two_classes_can_be_monotone(rng):
    X = rng.random((300, 2))
    y = rng.random(300) < 0.2 + 0.6 * X[:, 0] + 0.2 * np.sin(14 * X[:, 0])
    network = fit(X, y, QUICK.replace(monotone={0: 1})).best
    assert turn_back(lambda it: network.predict_proba(it)[:, 1], X, 0, LINE) < 1e-3


def test_a_cost_sees_bounded_answers():
    seen = []

    def cost(network):
        seen.extend([*network.predict(np.array([[30.0]])), *network.predict(np.array([[-30.0], [30.0]]))])
        return network.predict([[0.5]])[0]

    fit(Objective(cost, [(-1, 1)]), config=Config(bounds=(-0.5, 2)))
    assert (min(seen), max(seen)) == (-0.5, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": {"dos": 1}}, "did you mean 'dose'"),
        ({"monotone": {"drug": 1}}, "'drug' is a category"),
        ({"monotone": {2: 1}}, "columns 0 to 1"),
        ({"monotone": {0: 2}}, "1 for rising or -1 for falling"),
        ({"monotone": [1, 0]}, "by name or place"),
        ({"monotone": {1: 1}, "extrapolation": "units"}, "needs extrapolation='trend'"),
        ({"bounds": (3, 1)}, "low one first"),
        ({"bounds": (100, None)}, "leave out every target"),
        ({"bounds": 4}, r"must be \(low, high\)"),
    ],
)
def test_unfit_constraints_are_refused(rng, settings, message):
    table = pd.DataFrame({"drug": ["a", "b"] * 15, "dose": rng.random(30)})
    with pytest.raises(ValueError, match=message):
        evolve(table, rng.random(30), Config(**settings))


def surface(X):
    return np.sin(4 * X[..., 0]) * np.exp(X[..., 1]) / (1 + 2 * X[..., 0] * X[..., 2])


@pytest.mark.parametrize("config", [Config(), EXACT.replace(units=6, depth=100)], ids=["kriging", "free"])
def test_gradients_cut_a_small_designs_error(rng, config):
    X, new = rng.random((20, 3)), rng.random((500, 3))
    slopes = slopes_by_differences(surface, X)
    slopes[::5, 1] = np.nan
    known, plain = (fit(X, surface(X), config, gradients=it).best for it in (slopes, None))
    assert rmse(known, new, surface(new)) < 0.4 * rmse(plain, new, surface(new))
    assert np.nanmax(np.abs(known.gradient(X) - slopes)) < 0.1 * np.nanstd(slopes)


def test_gradients_follow_their_rows_and_are_checked(rng, tmp_path):
    X, order = rng.random((30, 3)), rng.permutation(30)
    y, slopes = surface(X), slopes_by_differences(surface, X)
    first = fit(X, y, QUICK, gradients=slopes, checkpoint=tmp_path / "run").best
    assert np.array_equal(first.weights, fit(X[order], y[order], QUICK, gradients=slopes[order]).best.weights)
    with pytest.raises(ValueError, match="values of gradients differ"):
        fit(X, y, QUICK, gradients=-slopes, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match=r"needs that of `network.gradient\(X\)`: \(30, 3\)"):
        fit(X, y, QUICK, gradients=slopes.T)


def test_the_gauss_newton_matrix_with_pairs_is_the_hessian_of_an_exact_fit(rng):
    X = rng.normal(size=(40, 2))
    source = random_rows(rng=rng, problem=problem_of(X, X**2), units=2)
    config = EXACT.replace(units=2)
    problem = rbf_evo.make_toolbox(X, source.predict(X), config, gradients=source.gradient(X)).problem
    packed = Packed(problem, problem.adopt(source, rng), every_input=True)

    def gradient(point):
        evaluate(packed.objective, point, found := np.zeros(len(point)), False)
        return found

    expected = slopes_by_differences(gradient, packed.parameters, 1e-5)
    gradient(packed.parameters)
    move_anchor(packed.objective)
    found = marquardt.gauss_newton(packed.objective, packed.parameters)
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def test_a_table_of_gradients_is_read_by_name(rng):
    X = pd.DataFrame(rng.random((20, 3)), columns=["a", "b", "c"])
    y, slopes = surface(X.to_numpy()), slopes_by_differences(surface, X.to_numpy()) * [1, np.nan, 1]
    named = pd.DataFrame(slopes, columns=X.columns)[["c", "a"]]
    first, second = (fit(X, y, QUICK, gradients=it).best for it in (slopes, named))
    assert np.array_equal(first.weights, second.weights)
    with pytest.raises(ValueError, match="gradients has 'd'"):
        fit(X, y, QUICK, gradients=named.assign(d=1))


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("run", [run_c, run_onnx])
def test_bounds_that_no_float_can_hold_are_kept_by_the_exports(rng, tmp_path, run, precision):
    X = rng.random((60, 1))
    network = fit(X, X[:, 0] + 0.1 * rng.normal(size=60), QUICK.replace(bounds=(0.7, 0.8))).best
    found = run(network, tmp_path, X, precision=precision, coverage=0.9)
    answers = np.array([found[it].ravel() for it in ("prediction", "low", "high")], float)
    assert 0.7 <= answers.min() < 0.7 + 1e-6 and 0.8 - 1e-6 < answers.max() <= 0.8
