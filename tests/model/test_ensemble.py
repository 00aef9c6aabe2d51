import numpy as np
import pytest
from exports import RUNNERS, check, codes_of, network_with_every_part, table
from numpy.testing import assert_allclose
from oracle import random_network, slopes_by_differences
from scipy.special import softmax

from rbf_evo import Ensemble, RBFNetwork, average, load
from rbf_evo.model.extrapolation import Extrapolation
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target
from rbf_evo.model.warps import Warp, Warps

BEYOND = Extrapolation([[-1] * 3, [1] * 3], *np.ones((3, 2, 3)), *np.ones((2, 2, 3, 1)))
WARPED = Scaling(Scaling.identity(3).table, Warps.of({1: Warp.curve(np.r_[0.0, 1], np.r_[1.0, 3], 0)}))
BENT, FLOORED = (Target(np.zeros(1), np.ones(1), **{name: [0.3]}) for name in ("bend", "floor"))


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ({"beyond": BEYOND, "scaling": WARPED}, {"beyond": BEYOND, "scaling": WARPED}, RBFNetwork),
        ({}, {"activation": "matern"}, Ensemble),
        ({}, {"beyond": BEYOND}, Ensemble),
        ({"beyond": BEYOND}, {}, Ensemble),
        ({}, {"scaling": WARPED}, Ensemble),
        ({}, {"target": Target(np.ones(1), np.full(1, 2.0))}, Ensemble),
        ({"target": BENT}, {"target": BENT}, Ensemble),
        ({"target": FLOORED}, {"target": FLOORED}, Ensemble),
    ],
)
def test_the_average_is_the_mean_whatever_differs(rng, first, second, kind):
    networks, X = [random_network(rng, **first), random_network(rng, **second)], rng.normal(size=(50, 3))
    both = average(networks)
    assert type(both) is kind
    assert_allclose(both.predict(X), np.mean([it.predict(X) for it in networks], axis=0))
    assert_allclose(both.gradient(X), slopes_by_differences(both.predict, X), atol=1e-6)
    assert_allclose(average([both, networks[0]]).predict(X), (both.predict(X) + networks[0].predict(X)) / 2)


def test_classifiers_average_their_logits(rng):
    target, X = Target(np.zeros(3), np.ones(3), np.array(list("abc")), True), rng.normal(size=(50, 3))
    networks = [random_network(rng, m=3, target=target, activation=it) for it in ("gaussian", "matern")]
    both, logits = average(networks), np.mean([np.log(it.predict_proba(X)) for it in networks], axis=0)
    assert_allclose(both.predict_proba(X), softmax(logits, axis=1))
    assert both.predict(X).tolist() == target.labels[logits.argmax(axis=1)].tolist()
    assert_allclose(both.gradient(X), slopes_by_differences(both.predict_proba, X), atol=1e-6)


@pytest.mark.parametrize("labels", [None, np.array([3, 5, 7])])
@pytest.mark.parametrize("to", RUNNERS)
def test_an_ensemble_saves_loads_and_exports(rng, tmp_path, to, labels):
    frame = table(rng)
    kinds = {"activation": "matern"}, {"norm": "diagonal"}
    both = average([network_with_every_part(rng, frame, labels=labels, **it) for it in kinds])
    both.save(tmp_path / "both.json")
    loaded = load(tmp_path / "both.json")
    assert np.array_equal(loaded.predict(frame), both.predict(frame))
    X = frame if to == "python" else codes_of(frame, both.columns)
    check(RUNNERS[to](loaded, tmp_path, X), both, frame, within=1e-9)


def test_networks_of_other_data_are_refused(rng):
    classifier = random_network(rng, target=Target(np.zeros(1), np.ones(1), np.array([0, 1])))
    others = {"inputs": random_network(rng, d=2), "outputs": random_network(rng, m=2), "labels": classifier}
    for part, other in others.items():
        with pytest.raises(ValueError, match=f"network 1 differs from network 0 in its {part}"):
            average([random_network(rng), other])
    with pytest.raises(ValueError, match="at least one"):
        average([])
