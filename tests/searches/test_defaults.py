"""The default search on what real tables contain, judged on unseen rows."""

import numpy as np
import pytest
from samples import rmse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rbf_evo import Config, evolve


def truth(X):
    return np.sin(2 * X[:, 0]) * np.cos(X[:, 1])


def fit(X, y, config=None, **arguments):
    return evolve(X, y, config, seed=0, **arguments).best


@pytest.mark.parametrize(
    "disguise",
    [
        lambda X: X * [1e-9, 1e9],
        lambda X: X * 1000 + 1.7e12,
        lambda X: np.column_stack([X, X[:, 0], np.ones(len(X))]),
        lambda X: np.exp(3 * X),
        lambda X: np.column_stack([X, np.random.default_rng(len(X)).normal(size=(len(X), 20))]),
    ],
    ids=["scales", "timestamps", "copied and constant", "skewed", "twenty irrelevant"],
)
def test_awkward_columns(rng, disguise):
    X, fresh = rng.uniform(-2, 2, (300, 2)), rng.uniform(-2, 2, (1000, 2))
    networks = [fit(disguise(X), truth(X) + 0.1 * rng.normal(size=300)) for _ in range(3)]
    misses = np.array([network.predict(disguise(fresh)) - truth(fresh) for network in networks])
    # The signal's spread is 0.45.
    assert np.median(np.sqrt(np.mean(misses**2, axis=1))) < 0.09
    assert np.median(np.abs(misses).max(axis=1)) < 0.6


def test_a_mistyped_cell_and_rows_sorted_by_target(rng):
    X, fresh = rng.uniform(-2, 2, (200, 2)), rng.uniform(-2, 2, (1000, 2))
    X = X[np.argsort(truth(X))]
    y = truth(X) + 0.05 * rng.normal(size=200)
    X[100, 0] = 9999
    assert rmse(fit(X, y), fresh, truth(fresh)) < 0.07


def test_a_line_in_long_tailed_columns_stays_a_line(rng):
    X, fresh = rng.lognormal(0, 1.5, (300, 2)), rng.lognormal(0, 1.5, (3000, 2))
    assert rmse(fit(X, X @ [1, 2] + 0.5 * rng.normal(size=300)), fresh, fresh @ [1, 2]) < 0.3


@pytest.mark.parametrize(("rows", "signal"), [(36, 0), (36, 0.5), (200, 0), (200, 0.3)])
def test_mostly_noise_is_no_worse_than_a_linear_model(rows, signal):
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows + 2000, 6))
        y = signal * X[:, 0] + rng.normal(size=len(X))
        ours, ridge = fit(X[:rows], y[:rows]), RidgeCV(np.logspace(-2, 4, 20)).fit(X[:rows], y[:rows])
        logistic = GridSearchCV(LogisticRegression(), {"C": np.logspace(-4, 4, 10)}, scoring="neg_log_loss")
        models = fit(X[:rows], y[:rows] > 0), logistic.fit(X[:rows], y[:rows] > 0)
        losses = [log_loss(y[rows:] > 0, model.predict_proba(X[rows:])) for model in models]
        ratios.append(
            [rmse(ours, X[rows:], y[rows:]) / rmse(ridge, X[rows:], y[rows:]), losses[0] / losses[1]]
        )
    assert (np.mean(ratios, axis=0) < [1.04, 1.08]).all()


def test_repeated_rows_do_not_flatter_the_validation_error(rng):
    X, y = np.tile(rng.normal(size=(60, 3)), (5, 1)), np.tile(rng.normal(size=60), 5)
    assert evolve(X, y, seed=0).rows[-1].validation_error > 0.8 * y.std()


def test_a_small_table_of_cases_is_learned_by_heart():
    X = np.tile([[a, b, c, d] for a in (0, 1) for b in (0, 1) for c in (0, 1) for d in (0, 1)], (20, 1))
    parity = X[:, :3].sum(axis=1) % 2 == 1
    assert (fit(X, parity).predict(X) == parity).all()


@pytest.mark.parametrize("rows", [1, 2, 5, 11])
def test_more_units_than_rows(rng, rows):
    X = rng.normal(size=(rows, 2))
    network = fit(X, 3 + X[:, 0], Config(units=20))
    assert network.n_units == 20
    assert rmse(network, X, 3 + X[:, 0]) <= 0.5 * X[:, 0].std() + 1e-9


def test_rare_classes_are_kept_and_found(rng):
    places = np.repeat([[0, 0], [4, 0], [0, 6], [7, 7]], [150, 150, 4, 1], axis=0)
    labels = np.repeat(["a", "b", "rare", "once"], [150, 150, 4, 1])
    network = fit(places + 0.7 * rng.normal(size=places.shape), labels)
    assert list(network.labels) == ["a", "b", "once", "rare"]
    assert list(network.predict([[0, 0], [4, 0], [0, 6]])) == ["a", "b", "rare"]


def test_probabilities_match_the_true_ones_and_a_calibrated_svc(rng):
    X = rng.uniform(-2, 2, (1500, 2))
    chances = 1 / (1 + np.exp(-3 * truth(X)))
    assert np.abs(fit(X, rng.random(1500) < chances).predict_proba(X)[:, 1] - chances).mean() < 0.06
    X, fresh, y, answers = train_test_split(*load_wine(return_X_y=True), test_size=0.4, random_state=0)
    models = (
        fit(X, y, Config(task="classification")),
        CalibratedClassifierCV(make_pipeline(StandardScaler(), SVC())).fit(X, y),
    )
    ours, theirs = (log_loss(answers, model.predict_proba(fresh)) for model in models)
    assert ours < theirs


def test_sample_weights_pull_the_fit(rng):
    X, side = rng.normal(size=(300, 1)), np.arange(300) % 2
    assert fit(X, side.astype(float), sample_weight=1 + 8 * side).predict(X).mean() == pytest.approx(
        0.9, abs=0.03
    )


def test_the_robust_loss_shrugs_off_wild_targets(rng):
    X, fresh = rng.uniform(-2, 2, (300, 2)), rng.uniform(-2, 2, (1000, 2))
    y = truth(X) + 0.05 * rng.normal(size=300)
    y[:20] += rng.choice([-30, 30, 3000], 20)
    assert rmse(fit(X, y, Config(loss="robust")), fresh, truth(fresh)) < 0.06


@pytest.mark.parametrize("repeats", [1, 4])
def test_noisy_tables_of_flags_and_codes_are_validated(rng, repeats):
    X = rng.integers(0, 2, (2600, 7))
    y = 0.5 * X[:, 0] + rng.normal(size=len(X))
    rows = np.tile(np.arange(600 // repeats), repeats)
    ridge = RidgeCV(np.logspace(-2, 4, 20)).fit(X[: 600 // repeats], y[: 600 // repeats])
    assert rmse(fit(X[rows], y[rows]), X[600:], y[600:]) < 1.02 * rmse(ridge, X[600:], y[600:])
    assert log_loss(y[600:] > 0, fit(X[rows], y[rows] > 0).predict_proba(X[600:])) < 0.7


@pytest.mark.parametrize("row", [0, 1])
def test_one_much_repeated_row_does_not_drown_the_others(rng, row):
    X, fresh = rng.uniform(-2, 2, (100, 2)), rng.uniform(-1.8, 1.8, (1000, 2))
    X = np.concatenate([X, np.tile(X[row], (1000, 1))])
    assert rmse(fit(X, truth(X)), fresh, truth(fresh)) < 0.03


def test_the_robust_loss_decides_without_validation_too(rng):
    X = rng.uniform(-2, 2, (150, 2))
    y = truth(X) + 0.05 * rng.normal(size=150) + 30 * (np.arange(150) < 8)
    assert (
        rmse(
            fit(X, y, Config(loss="robust", validation=0, units=(1, 16)), generations=4), X[8:], truth(X[8:])
        )
        < 0.1
    )


def test_a_few_far_rows_are_not_confused_with_the_edge_of_the_rest(rng):
    X = rng.normal(size=(1000, 2))
    X[:5, 0] += 60
    assert list(fit(X, np.arange(1000) < 5).predict([[2.5, 0], [60, 0]])) == [False, True]
    line = np.r_[np.linspace(0, 1, 30), 20][:, None]
    assert fit(line, 2 * line[:, 0], Config(units=1, validation=0, regularization=0)).predict(
        [[1], [20]]
    ) == pytest.approx([2, 40])
