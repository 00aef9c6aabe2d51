"""Rows that are like the training rows, and equal to none of them."""

import numpy as np
from numpy.random import Generator

from ..kernels.compile import Floats
from ..model.scaling import Scaling

_NEIGHBORS = 10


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
    # The nudge keeps a row that drew itself, or one of flags alone, from coming back as it is.
    return scaling.raw(moved + 0.01 * rng.normal(size=moves.shape))
