"""Designs whose rows are not like the places that a user will ask about."""

import numpy as np
import pytest
from samples import rmse

from rbf_evo import evolve
from rbf_evo.data.synthetic import box_rows


def fit(X, y, **options):
    return evolve(X, y, seed=0, workers=1, **options)


def coverage(network, X, y):
    low, high = network.predict_interval(X)
    return np.mean((low <= y) & (y <= high))


def test_box_rows_fill_the_box_but_keep_to_a_correlation_and_to_flags(rng):
    X = np.column_stack([rng.random((200, 2)), rng.integers(2, size=200)])
    X[100:, :2] = 0.3 + 0.01 * rng.random((100, 2))
    free = np.array([True, True, False])
    new = box_rows(X, free, 4000, rng)
    assert np.histogram2d(*new.T[:2], bins=3)[0].min() > 4000 / 9 / 2
    assert set(new[:, 2]) == {0, 1}
    X[:, 1] = X[:, 0] + 0.01 * rng.normal(size=200)
    assert np.abs(np.diff(box_rows(X, free, 4000, rng)[:, :2])).max() < 0.08


def test_a_crowd_of_rows_helps_the_rest_of_the_box_on_the_whole(rng):
    functions = (
        lambda x, z: np.sin(4 * x) * np.exp(z) + z**3,
        lambda x, z: 1 / (1 + 4 * (x - 0.4) ** 2) / (1 + 9 * (z - 0.5) ** 2),
        lambda x, z: np.cos(5 * x + 3 * z**2),
        lambda x, z: np.sqrt(0.2 + x) / (0.5 + x * z),
    )
    new, ratios = rng.uniform(0.05, 0.95, (1000, 2)), []
    for f in functions * 2:
        spread = rng.random((25, 2))
        X = np.r_[spread, [0.7, 0.2] + 0.015 * rng.normal(size=(50, 2))]
        ratios.append(np.divide(*(rmse(fit(it, f(*it.T)).best, new, f(*new.T)) for it in (X, spread))))
    assert np.prod(ratios) < 1


def test_the_stated_error_is_for_the_gaps_between_sweeps(rng):
    def f(X):
        return np.exp(X[:, 0]) / (1 + 6 * (X[:, 1] - 0.4) ** 2)

    X, new = np.column_stack([rng.random(100), np.arange(100) % 5 / 4]), rng.random((1000, 2))
    result = fit(X, f(X))
    assert result.rows[-1].validation_error < 1e-5
    assert 1 / 3 < result.account.error / rmse(result.best, new, f(new)) < 30
    assert coverage(result.best, new, f(new)) > 0.7


def test_a_calibration_holds_between_its_standards(rng):
    def measured(x):
        return 3 * x[:, 0] / (2 + x[:, 0]) + 0.04 * rng.normal(size=len(x))

    x, new = np.geomspace(0.2, 20, 7).repeat(12)[:, None], np.linspace(0.2, 20, 1000)[:, None]
    result, seen = fit(x, measured(x)), measured(new)
    assert rmse(result.best, new, seen) < 0.06
    assert 0.035 < result.account.error < 0.15
    assert coverage(result.best, new, seen) > 0.8


def test_replicates_prove_a_zigzag_and_leave_doubt_between(rng):
    x, means = np.arange(4.0)[:, None], np.array([0, 5, 1, 7])
    network = fit(x.repeat(5, axis=0), means.repeat(5) + 0.1 * rng.normal(size=20)).best
    assert network.predict(x) == pytest.approx(means, abs=0.15)
    at, between = network.predict([[1], [1.5]], return_std=True)[1]
    assert at < 0.3 < 1 < between


def test_a_few_precise_rows_decide_among_rough_ones(rng):
    X, new = rng.uniform(0, 3, (300, 1)), np.linspace(0.2, 2.8, 300)[:, None]
    sd = np.where(np.arange(300) < 45, 0.01, 1.0)
    network = fit(X, np.cos(3 * X[:, 0]) + sd * rng.normal(size=300), sample_weight=sd**-2).best
    assert rmse(network, new, np.cos(3 * new[:, 0])) < 0.01


def test_a_narrow_peak_is_met_whichever_row_it_lies_on():
    x = np.linspace(0, 1, 230)[:, None]
    for middle in (0.31, 0.52, 0.68):
        y = 1 / np.hypot(x[:, 0] - middle, 0.002)
        assert fit(x, y).best.predict(x).max() == pytest.approx(y.max(), rel=0.1)


def test_a_flag_that_was_never_missed_is_not_said_to_be_certain(rng):
    X = np.column_stack([np.arange(40) % 2, rng.random(40)])
    assert fit(X, 10.0 * X[:, 0]).account.error == pytest.approx(10 * (0.5 / 40) ** 0.5)
