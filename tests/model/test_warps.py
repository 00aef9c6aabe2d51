import numpy as np
import pytest
from oracle import random_network, slopes_by_differences
from scipy.interpolate import make_interp_spline

from rbf_evo import load
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.warps import Warp, Warps

KNOTS, SLOPES = np.array([-1, -0.2, 0, 1.5]), np.array([0.1, 3, 0.5, 2])
VALUES = np.array([0.7, -1, 0.2, 0])


def warped_network(rng, **options):
    """Its first input is plain, its second has a curve, and its third is a code."""
    warps = Warps.of({1: Warp.curve(KNOTS, SLOPES, -0.8), 2: Warp.lookup(VALUES)})
    return random_network(rng, 4, 3, 1, "full", scaling=Scaling(Scaling.identity(3).table, warps), **options)


@pytest.fixture
def rows(rng):
    return np.c_[rng.uniform(-3, 3, (300, 2)), rng.integers(4, size=300)]


def test_a_curve_is_the_integral_of_its_slopes_and_a_code_is_looked_up(rng, rows):
    network = warped_network(rng)
    integral = make_interp_spline(np.r_[-9, KNOTS, 9], SLOPES[[0, 0, 1, 2, 3, 3]], k=1).antiderivative()
    seen = np.c_[rows[:, 0], integral(rows[:, 1]) - integral(-1) - 0.8, VALUES[rows[:, 2].astype(int)]]
    plain = network.with_arrays()
    plain.scaling = Scaling.identity(3)
    np.testing.assert_allclose(network.predict(rows), plain.predict(seen), atol=1e-12)
    np.testing.assert_allclose(network.scaling.raw(seen), rows, atol=1e-12)
    assert network.scaling.apply(np.array([[0, 0, -1.0], [0, 0, 1e30]]))[1][:, 2].tolist() == [0, 0]


def test_the_gradient_passes_through_a_curve(rng, rows):
    network = warped_network(rng)
    for row in rows[:20] + [0, 0, 0.5]:
        expected = slopes_by_differences(lambda x: network.predict([x]).item(), row)
        np.testing.assert_allclose(network.gradient([row]).ravel(), expected, atol=1e-6)


def test_warps_are_saved_to_the_bit(rng, rows, tmp_path):
    network = warped_network(rng)
    network.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.scaling == network.scaling and (loaded.predict(rows) == network.predict(rows)).all()
