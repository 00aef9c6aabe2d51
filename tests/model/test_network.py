import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import NORMS, PHI, activations, random_network, random_units, slopes_by_differences

from rbf_evo import RBFNetwork, average
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target


@given(
    st.integers(1, 300),
    st.integers(1, 9),
    st.integers(1, 7),
    st.integers(1, 3),
    st.sampled_from(NORMS),
    st.sampled_from(list(PHI)),
)
def test_predict_is_the_formula(n, d, h, m, norm, activation):
    rng = np.random.default_rng(n)
    units, weights, X = random_units(rng, h, d, norm), rng.normal(size=(h, m)), rng.normal(size=(n, d))
    predicted = RBFNetwork(*units, weights, activation=activation).predict(X)
    np.testing.assert_allclose(predicted, activations(X, *units, activation) @ weights, atol=1e-12)


def test_narrow_units_far_from_the_origin_are_accurate(rng):
    centers, widths, norms = random_units(rng, 4, 2, "full")
    units = centers + 1e9, widths * 1e-4, norms
    X = units[0] + 1e-4 * rng.normal(size=(4, 2))
    np.testing.assert_allclose(RBFNetwork(*units, np.eye(4)).predict(X), activations(X, *units), atol=1e-13)


@pytest.mark.parametrize("norm", NORMS)
def test_a_row_has_the_same_bits_in_any_batch(rng, norm):
    network, X = random_network(rng, d=6, m=2, norm=norm), rng.normal(size=(30_000, 6))
    together = network.predict(X)
    for row in (0, 77, 20_001, 29_999):
        assert (network.predict(X[row : row + 1]) == together[row]).all()
    assert network.norm_kind == norm


def test_any_array_layout_and_no_rows(rng):
    network, X = random_network(rng), rng.integers(-3, 3, (10, 3))
    frozen = X.astype(float)
    frozen.flags.writeable = False
    for form in (X.tolist(), np.asfortranarray(X), X.astype("f4"), X.astype(">f8"), X.astype(object), frozen):
        assert (network.predict(form) == network.predict(X)).all()
    assert network.predict(np.empty((0, 3))).shape == (0, 1)


def test_editing_diagonal_norms_in_place_takes_effect(rng):
    centers, widths, norms = random_units(rng, 3, 2, "diagonal")
    network, X = RBFNetwork(centers, widths, norms.sum(axis=1), np.eye(3)), rng.normal(size=(5, 2))
    network.norms[2, 1, 0] = norms[2, 1, 0] = 0.7
    np.testing.assert_allclose(network.predict(X), activations(X, centers, widths, norms))


def test_predict_needs_constant_memory(rng):
    network, X = random_network(rng, h=32), rng.normal(size=(500_000, 3)).astype("f4")
    network.predict(X[:5])
    tracemalloc.start()
    answer = network.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < answer.nbytes + 3e6


@pytest.mark.parametrize(
    ("cell", "message"), [(np.nan, "NaN"), (np.inf, "infinity"), ("two", "'two', not a number,")]
)
def test_a_bad_cell_is_named(rng, cell, message):
    X = np.zeros((40_000, 3), dtype=object if isinstance(cell, str) else float)
    X[30_001, 2] = cell
    with pytest.raises(ValueError, match=f"X has {message} at row 30001, column 2"):
        random_network(rng).predict(X)


def test_wrong_shapes_are_named(rng):
    network = random_network(rng)
    with pytest.raises(ValueError, match="4 columns, but the network takes 3"):
        network.predict(np.zeros((2, 4)))
    with pytest.raises(ValueError, match="Reshape"):
        network.predict(np.zeros(3))
    with pytest.raises(ValueError, match="widths must be positive"):
        network.with_arrays(widths=np.zeros(5))
    network.widths = network.widths[:2]
    with pytest.raises(ValueError, match=r"widths has the shape \(2,\)"):
        network.predict(np.zeros((2, 3)))


@pytest.mark.parametrize("activation", PHI)
@pytest.mark.parametrize("norm", ["diagonal", "full"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_gradient_matches_differences(rng, activation, norm, classes):
    X = rng.lognormal(0, [0.1, 2, 0.3], (300, 3))
    m = 3 if classes == 3 else 1
    target = (
        Target(np.zeros(m), np.ones(m), np.arange(classes))
        if classes
        else Target(*[np.full(1, 3.0)] * 2, flat=True)
    )
    scaling = Scaling.fit(X)
    assert scaling.table[4, 1] > 0
    network = random_network(rng, m=m, norm=norm, activation=activation, scaling=scaling, target=target)
    expected = slopes_by_differences(network.predict_proba if classes else network.predict, X[:20], 1e-7)
    np.testing.assert_allclose(network.gradient(X[:20]), expected, rtol=1e-5, atol=1e-6)


def test_influence_of_a_linear_network_is_its_share_of_variance(rng):
    network = random_network(rng, linear=[[1], [0], [3]]).with_arrays(weights=np.zeros((5, 1)))
    shares = network.influence(rng.normal(size=(2000, 3)))
    assert list(shares) == [2, 0, 1]
    assert list(shares.values()) == pytest.approx([0.9, 0.1, 0], abs=0.02)


def test_average_predicts_the_mean(rng):
    networks, X = (
        [random_network(rng, h, norm=norm) for h, norm in enumerate(NORMS, 1)],
        rng.normal(size=(9, 3)),
    )
    np.testing.assert_allclose(
        average(networks).predict(X), np.mean([n.predict(X) for n in networks], axis=0)
    )
    assert average(networks).weights.shape == (6, 1)
