"""Rows that are like the training rows, and equal to none of them."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..kernels.compile import Floats
from ..model.scaling import Scaling

_NEIGHBORS = 10
#: Box rows lie within this many times the farthest row's distance, among at most this many rows.
_MARGIN, _MOST_ROWS = 1.2, 2000


def synthetic_rows(X: Floats, scaling: Scaling, count: int, rng: Generator) -> Floats:
    """Raw rows (count, d), each one of X (n, d) moved at random along the lines to two near ones."""
    from scipy.spatial import KDTree

    Z = scaling.apply(X[rng.permutation(len(X))[:count]])[1]
    reach = min(_NEIGHBORS + 1, len(Z))
    nearest = KDTree(Z).query(Z, reach, eps=1)[1].reshape(len(Z), reach)
    which = np.arange(count) % len(Z)
    others = Z[nearest[which, rng.integers(reach, size=(2, count))]]
    moves = (rng.normal(0, 0.5, (2, count, 1)) * (others - Z[which])).sum(axis=0)
    # Reflected into the rows' box: outside it a teacher may answer wildly, and a student would spend units
    # there.
    margin = np.ptp(Z, axis=0) / len(Z)
    low, high, moved = Z.min(axis=0) - margin, Z.max(axis=0) + margin, Z[which] + moves
    moved = (2 * moved.clip(low, high) - moved).clip(low, high)
    return nudged(moved, scaling, rng)


def nudged(Z: Floats, scaling: Scaling, rng: Generator) -> Floats:
    """Raw rows next to scaled ones (n, d). Units may be centred on them, so none may be a training row."""
    return scaling.raw(Z + 0.01 * rng.normal(size=Z.shape))


def varied_inputs(X: Floats, coded: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which inputs (d,) of X (n, d) take values between their ends, and are not among the `coded` places."""
    varied = ((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0)
    varied[coded] = False
    return varied


def box_rows(X: Floats, free: NDArray[np.bool_], count: int, rng: Generator) -> Floats:
    """Raw rows (count, d) from anywhere in the box of X (n, d). Only the `free` inputs (d,) take new values.

    Where inputs are correlated, most of the box is unlike any row. So each is one of X, moved towards a
    random place in the box for as long as its Mahalanobis distance stays near that of the farthest row.
    """
    X = X[:: -(-len(X) // _MOST_ROWS)]
    low, half = X.min(axis=0), X.max(axis=0) / 2 - X.min(axis=0) / 2
    U = (X / 2 - low / 2) / np.where(half > 0, half, 1)
    starts = U[rng.integers(len(U), size=count)]
    moves = (rng.random(starts.shape) - starts) * (free & (half > 0))
    _, sizes, axes = np.linalg.svd(U - U.mean(axis=0), full_matrices=False)
    whitening = axes.T / (sizes + 1e-6)
    rows, a, b = ((U - U.mean(axis=0)) @ whitening, (starts - U.mean(axis=0)) @ whitening, moves @ whitening)
    room = _MARGIN**2 * np.vecdot(rows, rows).max() - np.vecdot(a, a)
    # The positive root of ‖a + t b‖² = radius².
    along = np.vecdot(a, b)
    reach = room / (along + np.sqrt(along**2 + np.vecdot(b, b) * room) + 1e-300)
    return 2 * (low / 2 + half * (starts + reach.clip(max=1)[:, None] * moves))
