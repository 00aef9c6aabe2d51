"""The link between a network's outputs and raw values."""

import numpy as np
from numpy.testing import assert_allclose
from oracle import random_network, slopes_by_differences

from rbf_evo.model.target import Target

BENT = Target(np.array([5.0, -1, 2]), np.array([2.0, 3, 1]), bend=[0.4, -0.3, 0], floor=[-9, -99, 2])


def test_a_bend_can_make_the_output_a_standardised_log(rng):
    y = rng.lognormal(2, 1.5, (50, 1))
    mean, spread = np.log(y).mean(axis=0), np.log(y).std(axis=0)
    target = Target(np.exp(mean), np.exp(mean) * spread, bend=spread)
    assert_allclose(target.encode(y), (np.log(y) - mean) / spread)
    assert_allclose(target.decode(target.encode(y)), y)


def test_values_stay_finite_and_above_the_floor():
    values = BENT.values(np.array([[1e6] * 3, [-1e6] * 3]))
    assert np.isfinite(values).all()
    assert_allclose(values[1], [0, -99, 2])
    assert np.isfinite(BENT.encode(np.array([[-50.0, 50, 0]]))).all()


def test_the_gradient_passes_through_the_link_and_the_floor(rng):
    network, X = random_network(rng, m=3, target=BENT), rng.normal(size=(40, 3))
    assert 0 < (network.predict(X)[:, 2] == 2).sum() < 40
    assert_allclose(network.gradient(X), slopes_by_differences(network.predict, X), rtol=1e-5, atol=1e-6)
