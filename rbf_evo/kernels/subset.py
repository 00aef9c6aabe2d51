"""Greedy choice of basis functions for least squares, by the sweep operator."""

import numpy as np
from numpy.typing import NDArray

from . import blas
from .compile import Floats, inner, kernel


def choose(
    gram: Floats, right: Floats, start: NDArray[np.bool_], free: NDArray[np.bool_], count: int
) -> NDArray[np.bool_]:
    """Which of k basis functions to keep, as a mask (k,), given normal equations (k, k) and (m, k).

    Begins with those in `start`. Then takes in the most useful of the `free` ones, or puts out the
    least useful, one at a time, until `count` are in.
    """
    k, m = len(gram), len(right)
    table = np.empty((k, k + m))
    table[:, :k] = np.tril(gram) + np.tril(gram, -1).T
    table[:, k:] = right.T
    table[range(k), range(k)] *= 1 + 1e-10  # Sweeps lose more digits than a Cholesky factor does.
    inside = start.astype(float)
    _choose(table, inside, free.astype(float), count - int(start.sum()))
    return inside > 0


@inner
def _sweep(table: Floats, pivot: int) -> None:
    """Exchange one variable, in or out. The rows that are in hold the inverse and the weights."""
    row = table[pivot]
    inverse, row[pivot] = 1.0 / row[pivot], 1.0
    for k in range(len(row)):
        row[k] *= inverse
    for i in range(len(table)):
        if i != pivot:
            factor, table[i, pivot] = table[i, pivot], 0.0
            blas.add_scaled(-factor, row, table[i])


@kernel
def _choose(table: Floats, inside: Floats, free: Floats, change: int) -> None:
    k = len(table)
    for j in range(k):
        if inside[j]:
            _sweep(table, j)
    side = 0.0 if change > 0 else 1.0
    for _ in range(abs(change)):
        best, best_worth = -1, 0.0
        for j in range(k):
            if free[j] and inside[j] == side:
                # The fall in squared error if j comes in, or the rise if it goes out.
                worth = (1.0 - 2.0 * side) * blas.dot(table[j, k:], table[j, k:]) / abs(table[j, j])
                if best < 0 or worth > best_worth:
                    best, best_worth = j, worth
        if best < 0:
            return
        _sweep(table, best)
        inside[best] = 1.0 - side
