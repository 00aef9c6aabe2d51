import json
from dataclasses import replace

import numpy as np
import pytest
from oracle import activations, random_network
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

import rbf_evo
from rbf_evo import RBFNetwork
from rbf_evo.model.document import checksum
from rbf_evo.model.target import Target
from rbf_evo.model.uncertainty import SCORES, Clusters, Domain, Noise, Uncertainty


def uncertain_network(rng, h=5, d=3, m=2, **options):
    network, k = random_network(rng, h, d, m, **options), h + d + 1
    domain = Domain(-np.ones(d), np.ones(d), rng.normal(size=(4, k)) / 3, np.array([1.0, -1, 1, 1]), 0.1, 2.0)
    noise = Noise(
        rng.normal(size=(k, m)) / 3,
        np.sort(rng.normal(size=(3, m)), axis=0),
        rng.normal(size=(3, m)),
        np.full(m, -1.5),
        np.full(m, 0.5),
        rng.uniform(size=(d, m)),
        np.tile(np.expm1(SCORES / 2)[:, None], m),
    )
    clusters = Clusters(rng.normal(size=(3, d)), rng.uniform(0.3, 1, (3, d)), rng.uniform(size=m))
    network.uncertainty = Uncertainty(domain, None if network.labels is not None else noise, clusters)
    return network


def test_the_basis_is_the_units_the_inputs_and_one(rng):
    network, X = random_network(rng), rng.normal(size=(300, 3))
    units = activations(X, network.centers, network.widths, network.norms)
    basis, outputs = network.basis(X)
    assert basis == pytest.approx(np.column_stack([units, X, np.ones(300)]))
    assert np.array_equal(outputs, network.predict(X))


def even_noise(sd, units, inputs):
    level, weights = np.log(sd), np.zeros((units + inputs + 1, 1))
    return Noise(weights, np.zeros((1, 1)), level[None], level, level, np.zeros((inputs, 1)), SCORES[:, None])


def test_it_expresses_a_gaussian_process(rng):
    X, new, nugget = rng.uniform(-2, 2, (12, 2)), rng.uniform(-4, 4, (50, 2)), 1e-4
    y = np.sin(X).sum(axis=1)
    process = GaussianProcessRegressor(RBF(0.5**0.5) + WhiteKernel(nugget), alpha=0, optimizer=None).fit(X, y)
    target = Target(np.zeros(1), np.ones(1), flat=True)
    network = RBFNetwork(X, np.ones(12), np.ones((12, 2)), process.alpha_[:, None], target=target)
    factors = np.pad(np.linalg.inv(process.L_), ((0, 0), (0, 3))) / nugget**0.5
    domain = Domain(X.min(axis=0), X.max(axis=0), factors, -np.ones(12), 1 / nugget, 1.0)
    network.uncertainty = Uncertainty(domain, even_noise(np.array([nugget**0.5]), 12, 2))
    mean, sd = process.predict(new, return_std=True)
    assert np.allclose(network.predict(new, return_std=True), (mean, sd))
    for coverage in (0.5, 0.9, 0.999999):
        assert np.allclose(network.predict_interval(new, coverage), norm.interval(coverage, mean, sd))


def test_intervals_pass_through_the_link_and_respect_the_floor(rng):
    target = Target(np.ones(1), np.ones(1), flat=True, bend=np.ones(1), floor=np.array([0.3]))  # y = exp(f)
    network, X = random_network(rng, target=target), rng.normal(size=(200, 3))
    domain = Domain(np.zeros(3), np.zeros(3), np.zeros((1, 9)), np.ones(1), 0.0, 1.0)
    network.uncertainty = Uncertainty(domain, even_noise(np.array([0.2]), 5, 3))
    logs = network.outputs(X)[:, 0]
    ends = np.exp(norm.interval(0.8, logs, 0.2))
    assert ends.min() < 0.3
    assert np.allclose(network.predict_interval(X, 0.8), ends.clip(0.3))
    assert np.allclose(network.predict(X, return_std=True)[1], 0.2 * np.exp(logs))


def test_a_saved_network_answers_the_same(rng, tmp_path):
    network, X = uncertain_network(rng), rng.normal(size=(30_000, 3))
    network.save(tmp_path / "model.json")
    loaded = rbf_evo.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(X, return_std=True), network.predict(X, return_std=True))
    assert np.array_equal(loaded.predict(X, return_std=True)[0], network.predict(X))
    assert np.array_equal(loaded.predict_interval(X), network.predict_interval(X))
    assert np.array_equal(loaded.outside(X), network.outside(X))
    assert loaded.predict_interval(X[:0])[0].shape == (0, 2)


def test_a_file_whose_uncertainty_does_not_suit_is_refused(rng, tmp_path):
    path = tmp_path / "model.json"
    uncertain_network(rng).save(path)
    document = json.loads(path.read_text())
    document["uncertainty"]["noise"]["drift"].pop()
    path.write_text(json.dumps(document | {"checksum": checksum(document)}))
    with pytest.raises(ValueError, match="drift has the shape"):
        rbf_evo.load(path)


def test_an_absurd_row_gets_a_huge_finite_band(rng):
    network, far = uncertain_network(rng), [[1e200, -1e200, 0]]
    assert 1e100 < network.predict(far, return_std=True)[1].min() < np.inf
    assert network.outside(far).all()


def test_a_narrow_interval_of_skewed_errors_still_holds_the_prediction(rng):
    network, X = uncertain_network(rng), rng.normal(size=(5, 3))
    noise = network.uncertainty.noise
    network.uncertainty = replace(network.uncertainty, noise=replace(noise, quantiles=noise.quantiles - 0.3))
    low, high = network.predict_interval(X, 0.1)
    assert (low < network.predict(X)).all() and np.array_equal(high, network.predict(X))


def test_what_cannot_be_answered_is_named(rng):
    X, network = np.zeros((1, 3)), uncertain_network(rng)
    for bare in (random_network(rng), network.with_arrays(bias=[1, 2]), rbf_evo.average([network, network])):
        with pytest.raises(ValueError, match="no stored uncertainty"):
            bare.predict(X, return_std=True)
    for coverage in (0, 1, 90, np.nan, "0.9"):
        with pytest.raises(ValueError, match="between 0 and 1"):
            network.predict_interval(X, coverage)
    with pytest.raises(ValueError, match="row 0"):
        network.predict_interval(X * np.nan)
    classifier = uncertain_network(rng, m=1, target=Target(np.zeros(1), np.ones(1), np.array(["a", "b"])))
    assert classifier.outside([[0, 0, 1.5]]).all()
    with pytest.raises(ValueError, match="predict_proba"):
        classifier.predict_interval(X)
