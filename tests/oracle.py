"""Formula (3) in plain NumPy, and random networks to hold against it."""

import numpy as np

from rbf_evo import RBFNetwork

PHI = {
    "gaussian": lambda z: np.exp(-(z**2)),
    "multiquadric": lambda z: np.hypot(1, z),
    "inverse_multiquadric": lambda z: 1 / np.hypot(1, z),
    "inverse_quadratic": lambda z: 1 / (1 + z**2),
    "matern": lambda z: (1 + 5**0.5 * z + 5 * z**2 / 3) * np.exp(-(5**0.5) * z),
}
NORMS = ("euclidean", "diagonal", "full")


def activations(X, centers, widths, norms, activation="gaussian"):
    stretched = np.einsum("jik,njk->nji", norms, X[:, None] - centers)
    return PHI[activation](np.linalg.norm(stretched, axis=2) / widths)


def random_units(rng, h, d, norm):
    """Centres, widths and norm matrices."""
    norms = {
        "euclidean": np.tile(np.eye(d), (h, 1, 1)),
        "diagonal": rng.uniform(0.5, 1.5, (h, d, 1)) * np.eye(d),
        "full": np.eye(d) + 0.4 * rng.normal(size=(h, d, d)),
    }[norm]
    return rng.normal(size=(h, d)), rng.uniform(1, 2, h) * d**0.5, norms


def random_network(rng, h=5, d=3, m=1, norm="full", **options):
    tail = {"bias": rng.normal(size=m), "linear": rng.normal(size=(d, m))}
    return RBFNetwork(*random_units(rng, h, d, norm), rng.normal(size=(h, m)), **(tail | options))


def slopes_by_differences(function, point, step=1e-6):
    """Central differences of `function` by each entry of the last axis of `point`, along a new last axis."""
    steps = step * np.eye(point.shape[-1])
    return np.stack([(function(point + s) - function(point - s)) / (2 * step) for s in steps], axis=-1)
