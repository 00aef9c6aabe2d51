import numpy as np
import pandas as pd
import pytest
from samples import QUICK, rmse
from scipy.signal import lfilter

from rbf_evo import Config, RBFNetwork, evolve, train
from rbf_evo.data.dataset import make_dataset
from rbf_evo.finishing.extrapolation import _Outskirts
from rbf_evo.model.target import Target


def fit(X, y, config=None):
    return evolve(X, y, config, seed=0, generations=0, workers=1)


def settled(network, X, error=0.1):
    Y = network.target.values(network.outputs(X))
    _Outskirts(X, Y, make_dataset(X, Y, None, set_aside=False)).settle(network, error)
    return network


def plane(slopes, **options):
    d = len(slopes)
    return RBFNetwork(
        np.zeros((1, d)), [1], np.ones((1, d)), np.zeros((1, slopes.shape[1])), linear=slopes, **options
    )


@pytest.mark.parametrize("d", [1, 3, 40])
def test_a_plane_goes_on_for_ever(rng, d):
    slopes = rng.normal(size=(d, 2))
    X, far = rng.normal(size=(300, d)) + 3 * rng.normal(size=(300, 1)), 1000 * rng.normal(size=(20, d))
    np.testing.assert_allclose(settled(plane(slopes), X).predict(far), far @ slopes, atol=10 * d)


def test_a_log_link_grows_like_a_line(rng):
    target = Target(np.ones(1), np.ones(1), bend=np.ones(1))
    network = settled(plane(np.ones((1, 1)), target=target), rng.random((100, 1)))
    near, far = network.predict([[100], [1000]])
    assert far / near == pytest.approx(10, rel=0.05)


def test_a_line_through_a_log_link_keeps_its_slope(rng):
    x, centers = np.linspace(0, 1, 200)[:, None], np.linspace(0, 1, 12)
    weights = np.linalg.lstsq(np.exp(-(((x - centers) / 0.3) ** 2)), np.log(0.2 + 5 * x))[0]
    target = Target(np.ones(1), np.ones(1), bend=np.ones(1))
    network = RBFNetwork(centers[:, None], np.full(12, 0.3), np.ones((12, 1)), weights, target=target)
    assert settled(network, x).predict([[1.3]]).item() == pytest.approx(0.2 + 5 * 1.3, rel=0.05)


def test_units_that_cancel_only_among_the_rows_do_not_show_past_them():
    x, centers = np.linspace(0, 1, 200), np.linspace(0, 1, 12)
    y = 10 * x + np.sin(14 * x) * x
    weights = np.linalg.lstsq(np.exp(-(((x[:, None] - centers) / 0.5) ** 2)), y)[0]
    network = RBFNetwork(centers[:, None], np.full(12, 0.5), np.ones((12, 1)), weights[:, None])
    later, inside = np.linspace(1, 3, 50)[:, None], network.predict(x[:, None])
    assert rmse(network, later, 10 * later) > 20
    assert rmse(settled(network, x[:, None]), later, 10 * later) < 1.5
    np.testing.assert_array_equal(network.predict(x[:, None]), inside)


def test_a_wandering_series_returns_to_its_trend(rng):
    t, drift = np.arange(400.0), np.zeros(400)
    for i in range(1, 400):
        drift[i] = 0.9 * drift[i - 1] + rng.normal()
    y = 0.1 * t + drift
    line = np.polyval(np.polyfit(t[:320], y[:320], 1), t[320:])
    for network in fit(t[:320, None], y[:320]).front:
        assert rmse(network, t[320:, None], y[320:]) < 1.4 * np.sqrt(np.mean((line - y[320:]) ** 2))


@pytest.mark.parametrize("seed", range(4))
def test_so_does_one_whose_streaks_the_network_has_followed(seed):
    t, shocks = np.arange(200.0)[:, None], np.random.default_rng(seed).normal(size=200)
    y = 0.2 * t[:, 0] + lfilter([1], [1, -0.9], shocks)
    config = Config(initializer="kriging", population=1)
    network, later = evolve(t, y, config, seed=0, generations=0).best, 1.2 * t[-1:]
    assert rmse(network, t, y) < 1
    assert network.predict(later) == pytest.approx(np.polyval(np.polyfit(t[:, 0], y, 1), later[0]), abs=2)


def test_a_walk_that_the_units_follow_to_the_last_row_returns_to_its_line():
    t, centers = np.linspace(0, 1, 200)[:, None], np.linspace(0, 1, 40)
    basis = np.exp(-(((t - centers) / 0.04) ** 2))
    misses, offsets = [], []
    for seed in range(8):
        walk = np.random.default_rng(seed).normal(size=200).cumsum()
        weights = np.linalg.lstsq(basis, walk[:, None])[0]
        network = settled(RBFNetwork(centers[:, None], np.full(40, 0.04), np.ones((40, 1)), weights), t, 1)
        line = np.polyfit(t[:, 0], walk, 1)
        misses.append(network.predict([[1.2]]).item() - np.polyval(line, 1.2))
        offsets.append(walk[-1] - np.polyval(line, 1))
    assert np.linalg.norm(misses) < 0.5 * np.linalg.norm(offsets)


def test_exact_data_are_followed_for_a_while(rng):
    x, later = rng.random((100, 1)), np.linspace(1, 1.15, 10)[:, None]
    network, truth = fit(x, np.exp(2 * x[:, 0])).best, np.exp(2 * later[:, 0])
    units = network.with_arrays()
    units.beyond = None
    assert rmse(network, later, truth) < 1.2 * rmse(units, later, truth)


def test_only_amounts_have_edges(rng):
    table = pd.DataFrame({"size": rng.random(60), "town": rng.choice(["a", "b"], 60), "same": 1.0})
    edges = fit(table, table["size"], QUICK).best.beyond.edge
    assert (np.abs(edges) < 2).tolist() == [[True, False, False]] * 2


def test_the_setting_decides(rng):
    X, y = rng.random((30, 1)), rng.random(30)
    assert train(X, y, QUICK, seed=0).beyond is not None
    for config in (
        QUICK.replace(extrapolation="units"),
        QUICK.replace(scaling="standard"),
        QUICK.replace(validation=0, regularization=0),
        QUICK.replace(fitness=lambda individual: float(individual.predict([[2.0]])[0] ** 2)),
    ):
        result = fit(X, y, config)
        assert (result.config.extrapolation, result.best.beyond) == ("units", None)
    with pytest.raises(ValueError, match="extrapolation"):
        Config(extrapolation="line")


def test_a_wall_at_the_edge_is_not_climbed():
    x = np.linspace(0, 1, 40)[:, None]
    network = RBFNetwork([[1.1]], [0.04], np.ones((1, 1)), [[500.0]])
    assert settled(network, x).predict([[1.05]]).item() < 10 * network.predict([[1.0]]).item()
