"""The penalty on the units' parameters.

For parameter k of unit j it is ½ stiffness_k θ_jk² + ½ sharing_k (θ_jk − mean_j θ_jk)². To that
comes selection · h · Σ_i r_i, where r_i is the root mean square over the units of column i of A.
That group lasso switches an irrelevant input off in all units at once.
"""

import math

from . import blas
from .compile import Floats, inner

#: The rows of a prior (5, p). The caller fills the first two; the rest are worked out here.
STIFFNESS, SHARING, CURVATURE, MEAN, SQUARES = range(5)
_ROUNDING = 1e-4  # Rounds off the lasso's corner at r = 0.


@inner
def add_penalty(units: Floats, d: int, prior: Floats, selection: float, gradient: Floats) -> float:
    """Return the penalty of units (h, p) and add its derivatives to `gradient` (h, p).

    Leaves in prior[CURVATURE] the stiffness plus that of the parabola above the lasso.
    """
    h, p = units.shape
    curvature, mean, squares = prior[CURVATURE], prior[MEAN], prior[SQUARES]
    blas.clear(prior[MEAN:])
    blas.copy(prior[STIFFNESS], curvature)
    for j in range(h):
        for k in range(p):
            mean[k] += units[j, k] * (1.0 / h)
            squares[k] += units[j, k] * units[j, k] * (1.0 / h)
    total = 0.5 * h * blas.dot(curvature, squares)

    if selection > 0.0 and p >= 2 * d:
        columns, sides = squares[d:], d if p > 2 * d else 0
        place = 2 * d
        for i in range(sides):
            for k in range(i + 1, d):
                columns[i] += squares[place]
                columns[k] += squares[place]
                place += 1
        for i in range(d):
            size = math.sqrt(columns[i] + _ROUNDING)
            total += selection * h * size
            columns[i] = selection / size
            curvature[d + i] += columns[i]
        place = 2 * d
        for i in range(sides):
            for k in range(i + 1, d):
                curvature[place] += columns[i] + columns[k]
                place += 1

    for j in range(h):
        for k in range(p):
            squares[k] = prior[SHARING, k] * (units[j, k] - mean[k])
            gradient[j, k] += curvature[k] * units[j, k] + squares[k]
        total += 0.5 * (blas.dot(squares, units[j]) - blas.dot(squares, mean))
    return total
