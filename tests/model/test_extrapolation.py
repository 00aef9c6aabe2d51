import pickle

import numpy as np
import pytest
from oracle import random_network, slopes_by_differences

import rbf_evo
from rbf_evo.model.extrapolation import Extrapolation
from rbf_evo.model.target import Target


def random_beyond(rng, d=3, m=1):
    edge = rng.uniform(0.3, 1, (2, d)) * [[-1], [1]]
    damping, fade = rng.uniform(0.1, 1, (2, 2, d)) * (np.arange(d) % 2)
    return Extrapolation(edge, rng.uniform(0.2, 1, (2, d)), damping, fade / 3, *rng.normal(size=(2, 2, d, m)))


def by_the_formula(plain, beyond, row):
    held, added = row.copy(), 0
    for side, sign in enumerate((-1, 1)):
        for k, t in enumerate(sign * (row - beyond.edge[side]) / beyond.reach[side]):
            if t > 0:
                t *= np.exp(-((beyond.fade[side, k] * t) ** 2))
                g, damping = np.sin(np.arctan(t)), beyond.damping[side, k] or 1e-30
                held[k] = beyond.edge[side, k] + sign * beyond.reach[side, k] * g
                added += beyond.trend[side, k] * np.arcsinh(damping * (t - g)) / damping
                added += beyond.pull[side, k] * g**2
    return plain.predict(held[None])[0] + added


@pytest.fixture
def pair(rng):
    """A network without a beyond, and the same with one."""
    plain = random_network(rng, m=2)
    held = plain.with_arrays()
    held.beyond = random_beyond(rng, m=2)
    return plain, held


def test_answers_follow_the_formula(rng, pair):
    plain, held = pair
    X = rng.normal(0, 2, (300, 3))
    np.testing.assert_allclose(
        held.predict(X), [by_the_formula(plain, held.beyond, x) for x in X], atol=1e-12
    )


def test_answers_between_the_edges_keep_their_bits(rng, pair):
    X = np.vstack([rng.uniform(-0.3, 0.3, (50, 3)), [[9, 9, 9]]])
    np.testing.assert_array_equal(*(network.predict(X)[:-1] for network in pair))


@pytest.mark.parametrize("labels", [None, np.array(["a", "b", "c"])])
def test_the_gradient_is_exact_and_has_no_jump_at_an_edge(rng, labels):
    target = Target(np.zeros(3), np.ones(3), labels)
    network = random_network(rng, m=3, target=target, beyond=random_beyond(rng, m=3))
    X = np.vstack([rng.normal(0, 2, (40, 3)), network.beyond.edge])
    answer = network.predict if labels is None else network.predict_proba
    np.testing.assert_allclose(network.gradient(X), slopes_by_differences(answer, X), atol=1e-4, rtol=1e-6)


def test_any_finite_row_has_a_finite_answer_and_no_other_has_one(pair):
    X = np.array([[1.7e308, -1.7e308, 1e200]])
    assert np.isfinite(pair[1].predict(X)).all()
    assert np.isfinite(pair[1].gradient(X)).all()
    with pytest.raises(ValueError, match="row 0"):
        pair[1].predict([[np.inf, 0, 0]])


def test_it_is_saved_and_pickled(rng, pair, tmp_path):
    held, X = pair[1], rng.normal(0, 2, (20, 3))
    held.save(tmp_path / "model.json")
    for copy in (rbf_evo.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(held))):
        np.testing.assert_array_equal(copy.predict(X), held.predict(X))


def test_one_for_another_network_is_refused(rng):
    with pytest.raises(ValueError, match="beyond does not suit"):
        random_network(rng, m=2, beyond=random_beyond(rng, m=1))
