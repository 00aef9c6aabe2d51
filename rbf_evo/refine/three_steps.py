"""Three-step learning: centres from the inputs, widths and norms from the centres, then the weights."""

import numpy as np
from numpy.random import Generator

from ..choices import one_of
from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..problems.problem import Problem

_MOST_ROWS = 10_000  # Enough to place the centres.


def three_step(
    individual: Individual,
    *,
    rng: Generator,
    problem: Problem,
    centers: str = "kmeans",
    widths: str = "covariance",
    neighbors: int = 3,
    overlap: float = 1.0,
    passes: int = 5,
) -> tuple[Individual]:
    """`centers` is "kmeans", "kohonen", "rows", "uniform" or "keep"; the first two make `passes` over
    the rows from the individual's own centres, so that what evolution found is not erased.

    `widths` is "neighbors" (the mean distance to that many nearest centres), "covariance" (the
    same, with norms shaped like the unit's cluster), "overlap" (from there, minimise the overlap
    error with P = `overlap`) or "keep".
    """
    X = problem.X[rng.permutation(len(problem.X))[:_MOST_ROWS]]
    place = _CENTERS[one_of("centers", centers, _CENTERS)]
    one_of("widths", widths, ("neighbors", "covariance", "overlap", "keep"))
    individual.centers = place(individual.centers.copy(), X, passes, rng)
    if widths != "keep":
        shapes = np.ones_like(individual.centers)
        if widths != "neighbors" and individual.norm != "euclidean":
            shapes = _cluster_shapes(individual.centers, X, individual.norm == "full")
        individual.set_factors((shapes.T / _neighbor_distances(individual.centers, shapes, neighbors)).T)
        if widths == "overlap":
            individual.set_factors(_fit_overlap(individual.centers, individual.factors(), overlap))
    individual.work += 10.0 * passes * X.size * individual.n_units
    problem.solve_weights(individual)
    return (individual,)


def _nearest(centers: Floats, X: Floats) -> np.ndarray:
    return (np.square(centers).sum(axis=1) - 2 * X @ centers.T).argmin(axis=1)


def _kmeans(centers: Floats, X: Floats, passes: int, rng: Generator) -> Floats:
    for _ in range(passes):
        members = _nearest(centers, X) == np.arange(len(centers))[:, None]
        counts = members.sum(axis=1, keepdims=True)
        centers = np.where(counts > 0, members @ X / counts.clip(1), centers)
    return centers


def _kohonen(centers: Floats, X: Floats, passes: int, rng: Generator) -> Floats:
    """Pull the nearest centre towards each row in turn, at a rate that falls to zero."""
    rows = X[rng.integers(len(X), size=passes * min(len(X), 30 * len(centers)))]
    for row, rate in zip(rows, np.linspace(0.3, 0, len(rows)), strict=True):
        offsets = row - centers
        winner = np.einsum("jk,jk->j", offsets, offsets).argmin()
        centers[winner] += rate * offsets[winner]
    return centers


def _uniform(centers: Floats, X: Floats, passes: int, rng: Generator) -> Floats:
    """An even spread over the box around the rows, for any number of centres: a Kronecker sequence."""
    (h, d), ratio = centers.shape, 2.0
    for _ in range(30):  # The root of x^(d+1) = x + 1 generalises the golden ratio.
        ratio = (1 + ratio) ** (1 / (d + 1))
    spread = (rng.random(d) + np.arange(h)[:, None] * ratio ** -np.arange(1.0, d + 1)) % 1
    return X.min(axis=0) + spread * np.ptp(X, axis=0)


_CENTERS = {
    "kmeans": _kmeans,
    "kohonen": _kohonen,
    "rows": lambda centers, X, passes, rng: X[np.arange(len(centers)) % len(X)],
    "uniform": _uniform,
    "keep": lambda centers, X, passes, rng: centers,
}


def _stretched(centers: Floats, factors: Floats) -> tuple[Floats, Floats]:
    """At [r, s]: c_s − c_r, and A_r times it. Both (h, h, d)."""
    offsets = centers - centers[:, None]
    return offsets, offsets @ factors.mT if factors.ndim == 3 else offsets * factors[:, None]


def _neighbor_distances(centers: Floats, shapes: Floats, count: int) -> Floats:
    """Each centre's mean distance, in its own norm, to the nearest others; if none, the data's radius."""
    distances = np.sort(np.linalg.norm(_stretched(centers, shapes)[1], axis=2), axis=1)[:, 1 : 1 + count]
    means = distances.sum(axis=1) / max(1, distances.shape[1])
    return np.where(means > 1e-6, means, centers.shape[1] ** 0.5)


def _cluster_shapes(centers: Floats, X: Floats, full: bool) -> Floats:
    """The inverse root of each cluster's scatter, which is blended with a sphere lest it be singular."""
    nearest, d = _nearest(centers, X), X.shape[1]
    shapes = []
    for unit, center in enumerate(centers):
        offsets = X[nearest == unit] - center
        sphere = np.square(offsets).sum() / d * (0.05 + 2 / (1 + len(offsets))) + 1e-12
        if full:
            variances, axes = np.linalg.eigh(offsets.T @ offsets + sphere * np.eye(d))
            shapes.append(axes * (variances.mean() / variances) ** 0.5 @ axes.T)
        else:
            variances = np.square(offsets).sum(axis=0) + sphere
            shapes.append((variances.mean() / variances) ** 0.5)
    return np.array(shapes)


def overlap_error(centers: Floats, factors: Floats, overlap: float) -> tuple[float, Floats]:
    """½ Σ_r (Σ_s ξ² exp(−ξ²) − P)² with ξ = ‖A_r (c_s − c_r)‖, and its gradient by the factors A."""
    offsets, stretched = _stretched(centers, factors)
    squares = np.square(stretched).sum(axis=2)
    decays = np.exp(-squares)
    misfit = (squares * decays).sum(axis=1) - overlap
    pulls = 2 * (misfit[:, None] * (1 - squares) * decays)[:, :, None] * stretched
    return 0.5 * misfit @ misfit, pulls.mT @ offsets if factors.ndim == 3 else (pulls * offsets).sum(axis=1)


def _fit_overlap(centers: Floats, factors: Floats, overlap: float) -> Floats:
    from scipy.optimize import minimize

    # In units of each factor's own size, so that the search ends at the nearest solution.
    sizes = np.abs(factors).reshape(len(factors), -1).max(axis=1).reshape(-1, *[1] * (factors.ndim - 1))
    # Equal scales must move as one, or a Euclidean unit would leave its kind.
    spherical = factors.ndim == 2 and bool((factors == factors[:, :1]).all())

    def error(flat: Floats) -> tuple[float, Floats]:
        value, slopes = overlap_error(centers, flat.reshape(factors.shape) * sizes, overlap)
        if spherical:
            slopes[:] = slopes.mean(axis=1, keepdims=True)
        return value, (slopes * sizes).ravel()

    found = minimize(error, (factors / sizes).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return found.x.reshape(factors.shape) * sizes
