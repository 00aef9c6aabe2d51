import numpy as np
import pytest
from oracle import PHI, random_network, slopes_by_differences

from rbf_evo import Ensemble
from rbf_evo.model.extrapolation import Extrapolation
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target
from rbf_evo.model.warps import Warp, Warps

TARGETS = {
    "flat": Target(np.ones(1), np.full(1, 2.0), flat=True),
    "bent": Target(np.zeros(2), np.ones(2), bend=[0.3, 0], floor=[-1, -9], ceiling=[9, 1]),
    "two classes": Target(np.zeros(1), np.ones(1), np.array(["a", "b"])),
    "three classes": Target(np.zeros(3), np.ones(3), np.array(["a", "b", "c"])),
}


def with_every_part(rng, target, **options):
    m, table = len(target.offset), Scaling.identity(3).table
    table[2:, :2] = np.transpose([[0.2, 0.7, 2, 0.3, 0.8, 0.1], [-0.1, 1.5, 1, 0, 1, 0]])
    curve = Warp.curve(np.array([-1, 0.0, 0.5]), np.array([0.5, 2, 1]), -1.0)
    ends, (reach, damping, fade) = rng.uniform(0.5, 1, (2, 3)) * [[-1], [1]], rng.uniform(0.2, 1, (3, 2, 3))
    beyond = Extrapolation(
        ends, reach, damping * [0, 1, 1], fade * [0.3, 0, 0.3], *rng.normal(size=(2, 2, 3, m)) / 3
    )
    scaling = Scaling(table, Warps.of({1: curve}))
    return random_network(rng, m=m, target=target, scaling=scaling, beyond=beyond, **options)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("activation", PHI)
def test_the_hessian_is_the_gradients_gradient(rng, target, activation):
    first = with_every_part(rng, TARGETS[target], activation=activation)
    second, X = with_every_part(rng, TARGETS[target], norm="diagonal"), rng.normal(size=(60, 3))
    for model in (first, second, Ensemble([first, second], [0.3, 0.7])):
        np.testing.assert_allclose(model.hessian(X), slopes_by_differences(model.gradient, X), 1e-5, 1e-6)


def test_it_is_finite_at_a_centre_and_far_away(rng):
    network = random_network(rng, activation="matern")
    assert np.isfinite(network.hessian(network.centers)).all()
    assert np.isfinite(with_every_part(rng, TARGETS["flat"]).hessian([[1e300, -1e300, 1e30]])).all()
