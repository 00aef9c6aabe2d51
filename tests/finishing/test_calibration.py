"""Bands and accounts of whole runs, against data whose noise is known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from samples import QUICK, rmse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, recall_score

import rbf_evo
from rbf_evo.finishing import baselines
from rbf_evo.finishing.account import Quality
from rbf_evo.finishing.calibration import _left_by_refit
from rbf_evo.operators.initializer import random_rows


def run(X, y, config=QUICK, **options):
    return rbf_evo.evolve(X, y, config, seed=0, generations=1, workers=1, **options)


def covered(network, X, y, coverage=0.9):
    low, high = network.predict_interval(X, coverage)
    return (low <= y) & (y <= high)


def fan(rng, n):
    """The second input sets the size of the first output's noise, and nothing else. The other's is skewed."""
    X = rng.uniform(-2, 2, (n, 2))
    noise = 0.1 * np.exp(X[:, 1] / 2) * rng.normal(size=n), 30 * (rng.exponential(size=n) - 1)
    return X, np.column_stack([np.sin(X[:, 0]) + noise[0], 100 * X[:, 0] + noise[1]])


@pytest.fixture(scope="module")
def fanned():
    return run(*fan(np.random.default_rng(0), 1500))


def test_the_band_follows_the_noise_and_its_skew(fanned, rng):
    network, (X, y) = fanned.best, fan(rng, 20_000)
    mean, sd = network.predict(X, return_std=True)
    true = np.hypot(0.1 * np.exp(X[:, 1] / 2), np.std(mean[:, 0] - np.sin(X[:, 0])))  # Noise and misfit.
    assert np.quantile(sd[:, 0] / true, [0.1, 0.9]) == pytest.approx(1, abs=0.2)
    assert np.median(sd[:, 1]) == pytest.approx(30, rel=0.1)
    for coverage in (0.5, 0.9, 0.99):
        assert covered(network, X, y, coverage).mean(axis=0) == pytest.approx(coverage, abs=0.04)
    for half in (X[:, 1] < -1, X[:, 1] > 1):
        assert covered(network, X[half], y[half]).mean(axis=0) == pytest.approx(0.9, abs=0.04)
    low, high = network.predict_interval(X)
    assert np.median((high - mean)[:, 1] / (mean - low)[:, 1]) == pytest.approx(2.0 / 0.95, rel=0.25)


def test_every_network_of_the_front_has_a_band_of_its_own(fanned, rng):
    X, y = fan(rng, 5000)
    assert [covered(network, X, y).mean() for network in fanned.front] == pytest.approx(
        [0.9] * len(fanned.front), abs=0.03
    )


def test_the_account_gives_each_outputs_error_beside_the_baselines(fanned, rng):
    account, (X, y) = fanned.account, fan(rng, 20_000)
    line = LinearRegression().fit(X, y).predict(X)
    for quality, predicted in zip(
        (account.network, account.linear, account.constant), (fanned.best.predict(X), line, 0), strict=True
    ):
        assert quality.parts == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2, axis=0)), rel=0.08)
    assert account.error == pytest.approx(rmse(fanned.best, X, y), rel=0.08)
    assert "RMSE of 'output 2'" in str(fanned)


def test_the_band_widens_in_a_gap_and_past_the_data(rng):
    x = rng.uniform(1, 3, 300) * rng.choice([-1, 1], 300)
    network = run(x[:, None], np.sin(2 * x) + 0.02 * rng.normal(size=300)).best
    places = np.array([[-2], [2], [0], [4], [8]])
    *inside, gap, near, far = network.predict(places, return_std=True)[1]
    assert 2 * max(inside) < gap and 5 * max(inside) < near < far
    assert network.outside(places).tolist() == [False, False, True, True, True]
    assert not network.outside(x[:, None]).any()


def test_the_middle_of_a_ring_is_outside_whatever_an_idle_input_does(rng):
    angles = rng.uniform(0, 2 * np.pi, 400)
    X = np.column_stack([np.cos(angles), np.sin(angles), rng.normal(size=400)]) + 0.05 * rng.normal(
        size=(400, 3)
    )
    network = run(X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 0.02 * rng.normal(size=400)).best
    middle, rim = network.predict([[0, 0, 0], [0, 1, 0]], return_std=True)[1]
    assert middle > 2 * rim and network.outside([[0, 0, 0], [0, 1, 0]]).tolist() == [True, False]
    assert (
        np.abs(network.uncertainty.clusters.centers[:, None] - network.scaling.apply(X)[0]).sum(2).min()
        > 1e-4
    )


@pytest.mark.parametrize("labels", [False, True])
def test_a_new_combination_of_known_values_is_outside(rng, labels):
    X = rng.uniform(-1, 1, (600, 1)) + 0.05 * rng.normal(size=(600, 2))
    y = X.sum(axis=1) + 0.2 * rng.normal(size=600)
    network = run(X[:300], y[:300] > 0 if labels else y[:300]).best
    assert network.outside([[0.8, -0.8]]).all()
    assert network.outside(X[300:]).mean() < 0.02


@pytest.mark.parametrize("settings", [{"validation": 0}, {"finish": "best"}, {"loss": "robust"}])
def test_the_band_holds_however_the_run_ends(rng, settings):
    X = rng.uniform(-2, 2, (5400, 2))
    y = np.sin(X[:, 0]) * X[:, 1] + 0.2 * rng.normal(size=5400)
    result = run(X[:400], y[:400], QUICK.replace(**settings))
    assert covered(result.best, X[400:], y[400:]).mean() == pytest.approx(0.9, abs=0.05)
    assert (result.account.error is None) == ("validation" in settings)


def test_the_band_of_counts_passes_through_the_link_and_stays_above_zero(rng):
    def linked(*, problem, rng):
        individual = random_rows(rng=rng, problem=problem, units=2)
        problem.set_loss(individual, "logarithmic")
        return individual

    X = rng.uniform(-1, 1, (6000, 3))
    means = np.exp(1 + X.sum(axis=1))
    y = rng.poisson(means).astype(float)
    network = run(X[:1000], y[:1000], QUICK.replace(initializer=linked)).best
    assert network.target.is_bent and network.predict_interval(X)[0].min() == 0
    assert covered(network, X[1000:], y[1000:]).mean() == pytest.approx(0.9, abs=0.04)
    assert np.median(network.predict(X, return_std=True)[1] / np.sqrt(means)) == pytest.approx(1, abs=0.2)


def test_a_network_that_learns_its_rows_by_heart_claims_no_narrow_band(rng):
    X, y = rng.normal(size=(1020, 2)), rng.normal(size=1020)
    result = run(X[:20], y[:20], QUICK.replace(units=12, validation=0, regularization=0, depth=100))
    assert result.rows[-1].training_error < 0.01
    assert covered(result.best, X[20:], y[20:]).mean() > 0.8
    assert "No rows were held out" in str(result)


def test_the_band_is_as_wide_as_the_held_out_errors_and_not_the_residuals(rng):
    X, y = rng.normal(size=(2100, 6)), rng.normal(size=2100)
    config = QUICK.replace(units=8, regularization=0, depth=100, finish="refit", norm="full", loss="robust")
    network = run(X[:100], y[:100], config).best
    assert rmse(network, X[:100], y[:100]) < 0.3 * rmse(network, X[100:], y[100:])
    assert covered(network, X[100:], y[100:]).mean() > 0.8


@pytest.mark.parametrize(
    ("error", "residual", "left"),
    [(1, 0.1, 1), (0.01, 0.001, 0.5), (0.01, 0.0081, 0.9)],
    ids=["nothing was learnt", "an error of one over the rows", "near the noise"],
)
def test_twice_the_rows_narrow_the_band_as_far_as_the_learning_curve_goes(error, residual, left):
    Y, ones = np.resize([1.0, -1.0], (200, 1)), np.ones(200)
    validation = SimpleNamespace(data=SimpleNamespace(rows=Y), splits=[(np.arange(100), np.arange(100, 200))])
    found = _left_by_refit(Y, Y + residual, error * Y, ones, validation)
    assert found == pytest.approx([left], abs=0.005)


def test_a_fit_to_noise_is_called_one(rng):
    assert "no better than a constant" in str(run(rng.normal(size=(300, 5)), rng.normal(size=300)))


def test_a_rare_class_shows_in_the_log_loss_and_the_recalls(rng):
    X = rng.normal(size=(12_000, 2))
    y = np.where(rng.logistic(size=12_000) + X[:, 0] > 3.2, "yes", "no")
    result = run(X[:2000], y[:2000])
    account, share = result.account, np.mean(y[:2000] == "yes")
    assert account.constant.error == pytest.approx(share, rel=0.02)
    assert account.network.log_loss == pytest.approx(log_loss(y, result.best.predict_proba(X)), rel=0.15)
    assert account.network.log_loss < 0.95 * account.constant.log_loss
    assert "recall of 'yes'" in str(result) and "seldom or never predicts" in str(result)


def test_the_linear_baseline_reads_many_categories_as_categories(rng):
    codes, effects = rng.integers(30, size=600), rng.normal(size=30)
    table = pd.DataFrame({"town": [f"town {code}" for code in codes], "size": rng.normal(size=600)})
    assert run(table, effects[codes] + 0.1 * rng.normal(size=600)).account.linear.error < 0.12


def test_the_logistic_baseline_is_as_good_as_scikit_learns(rng):
    X = rng.normal(size=(600, 8)) @ rng.normal(size=(8, 8))
    y = (X[:, :3] + rng.gumbel(size=(600, 3))).argmax(axis=1)
    splits = [(np.arange(300), np.arange(300, 600)), (np.arange(300, 600), np.arange(300))]
    inputs, actual, weights = baselines.linear_inputs(X, np.zeros(8, int)), np.roll(y, 300), np.ones(600)
    ours = baselines.logistic(inputs, np.eye(3)[y], weights, splits)
    theirs = [
        np.vstack([LogisticRegression(C=C).fit(inputs[a], y[a]).predict_proba(inputs[b]) for a, b in splits])
        for C in (0.1, 1, 10)
    ]
    quality = Quality.of_chances(np.eye(3)[actual], ours, weights)
    assert quality.log_loss == pytest.approx(log_loss(actual, ours))
    assert quality.log_loss == pytest.approx(min(log_loss(actual, it) for it in theirs), rel=0.01)
    assert quality.parts == pytest.approx(recall_score(actual, ours.argmax(axis=1), average=None))


@pytest.mark.parametrize("size", [1e-150, 1e150])
def test_bands_and_accounts_keep_the_units_of_the_data(rng, size):
    X = rng.uniform(-2, 2, (300, 2))
    result = run(size * X, size * (np.sin(X[:, 0]) + 0.1 * rng.normal(size=300)))
    assert np.median(result.best.predict(size * X, return_std=True)[1]) / size == pytest.approx(0.1, rel=0.25)
    assert result.account.error / size == pytest.approx(0.1, rel=0.25)
    assert result.account.linear.error / size == pytest.approx(0.23, rel=0.25)


def test_the_estimator_has_the_networks_bands(rng):
    X, y = fan(rng, 200)
    model = rbf_evo.RBFRegressor(config=QUICK, generations=0, random_state=0, n_jobs=1).fit(X, y[:, 0])
    assert np.array_equal(model.predict(X, return_std=True), model.network_.predict(X, return_std=True))
    assert np.array_equal(model.predict_interval(X, 0.5), model.network_.predict_interval(X, 0.5))
