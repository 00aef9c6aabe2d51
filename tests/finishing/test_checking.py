"""What is returned is no worse than what was judged, and says no more than it knows."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from samples import QUICK, rmse

from rbf_evo import evolve
from rbf_evo.finishing import distillation


def coverage(network, X, y):
    low, high = network.predict_interval(X)
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("flaw", ["on the rows", "between the rows"])
def test_a_last_fit_that_blows_up_is_not_returned(rng, monkeypatch, flaw):
    X = np.r_[rng.uniform(0, 1, (40, 1)), rng.uniform(2, 3, (40, 1))]

    def distil(problem, ending, teachers, weights, loss):
        student = deepcopy(teachers[0])
        student.add_units(student.scaling.apply(np.array([[1.5]]))[1], [3 if flaw == "on the rows" else 0.03])
        student.activation, student.weights[-1] = "gaussian", 1e4
        return student

    monkeypatch.setattr(distillation, "distil", distil)
    config = QUICK.replace(norm="euclidean", activation="gaussian")
    network = evolve(X, X[:, 0] + 0.1 * rng.normal(size=80), config, seed=0, generations=0).best
    new = np.linspace(0, 3, 300)[:, None]
    assert rmse(network, new, new[:, 0]) < 0.2


def test_the_stated_error_is_at_least_the_returned_networks_own(rng):
    def shifted(individuals):
        individuals[0].bias += 3
        return individuals[0].as_network()

    X = rng.normal(size=(100, 2))
    y = X[:, 0] + 0.1 * rng.normal(size=100)
    result = evolve(X, y, QUICK.replace(finish=shifted, norm="euclidean"), seed=0, generations=0)
    assert result.account.error >= 0.95 * rmse(result.best, X, y) > 2


@pytest.mark.parametrize("seed", range(8))
def test_the_mean_is_kept_and_the_chosen_network_leads_its_front(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30 + 20 * seed, 2))
    y = np.exp(0.4 * X[:, 0]) * [rng.lognormal(0, 0.8, len(X)), rng.poisson(1, len(X))][seed % 2]
    result = evolve(X, y, seed=0, workers=1)
    assert abs(np.mean(result.best.predict(X) - y)) < 0.06 * y.std()
    assert result.rows[-1].validation_error <= min(row.validation_error for row in result.rows) * (1 + 1e-9)


def test_a_target_that_repeats_counts_as_often_as_it_occurs(rng):
    X = rng.integers(5, size=(4000, 2)).astype(float)
    y = rng.geometric(0.3, 4000) * (rng.random(4000) < 0.03 * (1 + X[:, 0]))
    account = evolve(X, y, QUICK, seed=0, generations=0).account
    assert account.constant.error == pytest.approx(y.std(), rel=0.05)
    assert account.error == pytest.approx(y.std(), rel=0.2)


def test_intervals_hold_on_noise_with_more_inputs_than_rows(rng):
    X, y = rng.normal(size=(3, 550, 400)), rng.normal(size=(3, 550))
    networks = (evolve(a[:50], b[:50], seed=0, workers=1).best for a, b in zip(X, y, strict=True))
    assert min(coverage(it, a[50:], b[50:]) for it, a, b in zip(networks, X, y, strict=True)) > 0.7


def test_intervals_open_after_the_last_date(rng):
    days = pd.DataFrame({"day": pd.date_range("2020-01-06", periods=120, freq="7D")})
    walks = rng.normal(size=(5, 120)).cumsum(axis=1)
    networks = [evolve(days[:100], y[:100], seed=0, workers=1).best for y in walks]
    assert np.mean([coverage(it, days[100:], y[100:]) for it, y in zip(networks, walks, strict=True)]) > 0.8
    within, after = networks[0].predict(days.iloc[[50, 119]], return_std=True)[1]
    assert after > 3 * within


def test_a_weak_line_flattens_far_from_the_rows(rng):
    x = rng.uniform(0, 1, (400, 1))
    network = evolve(x, x[:, 0] + 0.8 * rng.normal(size=400), QUICK, seed=0, generations=0).best
    near, far = network.predict([[1.5], [1e9]])
    assert 0.8 < near < far < 10


def test_a_candidate_that_is_wild_between_the_rows_replaces_no_last_fit():
    x = [-187, -163, -159, -139, -137, -128, -126, -125, -115, -80, -64, -36, -31, 46, 163, 173, 181]
    X = np.column_stack([x, np.isin(np.arange(17), [1, 7, 8, 12]) * -0.5 + (np.arange(17) < 16)])
    network = evolve(X, (X[:, 0] < 0) * 1.0, seed=0, workers=1).best
    assert np.abs(network.predict(np.column_stack([np.linspace(-187, 181, 200), np.ones(200)]))).max() < 4
