"""Levenberg-Marquardt on the units, with the weights eliminated (Kaufman's variable projection).

Let B hold the basis functions and D the derivatives of each unit's φ by its own parameters. The
Gauss-Newton matrix is (DᵀD − DᵀB (BᵀB + ridge)⁻¹ BᵀD) ∘ WWᵀ, where the last factor couples unit i
to unit j through their weights. So many outputs cost no more than one.

That matrix is dear, so each step is followed by L-BFGS steps that take its factor as their first
guess at the curvature. They learn the terms that Gauss-Newton leaves out, and follow a curved
valley: the same error comes three times as soon.
"""

import math

import numpy as np

from . import blas, lbfgs
from .compile import Floats, kernel
from .distances import to_gradient
from .memory import aligned, view
from .objective import (
    Objective,
    add_tile,
    complete_gram,
    evaluate,
    evaluation_work,
    mirror_halves,
    move_anchor,
    set_units,
    subtract_halves,
)
from .penalty import CURVATURE, SHARING

_FOLLOW_UPS = 24


def step_work(o: Objective) -> float:
    """The cost of one step, on the scale of `evaluation_work`."""
    size = o.coefficients.shape[1] * o.prior.shape[1]
    matrix = o.weights.size * size * (size + 2 * len(o.ridge) + 40) + size**3
    return matrix + (2 + _FOLLOW_UPS) * (evaluation_work(o) + 10 * size**2)


def minimize(o: Objective, x: Floats, value: float, gradient: Floats, scales: Floats, steps: int) -> float:
    """Like `lbfgs.minimize`, for a number of steps."""
    size, q = len(scales), len(o.features)
    used = _minimize(
        o, x, value, gradient, scales**-2, steps,
        np.zeros((2, size, size)), np.empty((size, len(o.ridge))), np.empty((size, q)),
        aligned((size, o.features.shape[1])), *lbfgs.workspace(size, len(x)), _FOLLOW_UPS,
    )  # fmt: skip
    return used * step_work(o)


def gauss_newton(o: Objective, x: Floats) -> Floats:
    """The Gauss-Newton matrix (size, size) of all parameters, weights included, at the x of the anchor."""
    (_, h, q), p, k = o.coefficients.shape, o.prior.shape[1], len(o.ridge)
    units, cross, weights = np.zeros((h * p, h * p)), np.empty((h * p, k)), x[h * p :].reshape(-1, k)
    _products(o, x, units, cross, np.empty((h * p, q)), aligned((h * p, o.features.shape[1])), np.empty(p))
    _couple(o, x, units)
    matrix = np.zeros((len(x), len(x)))
    matrix[: h * p, : h * p], matrix[h * p :, h * p :] = units, np.kron(np.eye(len(weights)), np.tril(o.gram))
    matrix[h * p :, : h * p] = (weights[:, None, :h].repeat(p, axis=2) * cross.T).reshape(-1, h * p)
    return np.tril(matrix) + np.tril(matrix, -1).T


@kernel
def _products(
    o: Objective, x: Floats, matrix: Floats, cross: Floats, chain: Floats, jacobian: Floats, column: Floats
) -> bool:
    """Write DᵀB to `cross`, and the lower triangles of DᵀD to `matrix` and of BᵀB + ridge to `o.gram`."""
    tiles, d, rows = o.inputs.shape
    h, p, q, m = o.coefficients.shape[1], o.prior.shape[1], len(o.features), o.targets.shape[1]
    units = view(x, (h, p))
    set_units(o, units)
    # The chain rule is linear in the moments, so unit vectors give its matrix.
    moments = o.coefficients[1, 0]
    for f in range(q):
        for g in range(q):
            moments[g] = 1.0 if f == g else 0.0
        for j in range(h):
            to_gradient(units[j], d, o.coefficients[0, j], moments, column[:p], o.scratch)
            for k in range(p):
                chain[j * p + k, f] = column[k]

    blas.clear(o.gram)
    blas.clear(cross)
    blas.clear(matrix)
    slot = len(o.slopes) - 1
    slopes, roots = o.slopes[slot], o.by_output[m]
    for tile in range(tiles):
        if o.halt[0]:
            return False
        add_tile(o, tile, slot)
        blas.product(chain, o.features, jacobian)
        if tile >= o.paired:
            mirror_halves(o.by_output[m : m + 1], 1.0)
        for j in range(h):
            for k in range(j * p, j * p + p):
                for t in range(rows):
                    jacobian[k, t] *= slopes[j, t] * roots[t]
        if tile >= o.paired:
            subtract_halves(jacobian)
            mirror_halves(jacobian, 0.0)
        blas.add_row_products(jacobian, o.basis[-1], cross)
        blas.add_gram(jacobian, 1.0, matrix, h * p)
    complete_gram(o)
    return True


@kernel
def _couple(o: Objective, x: Floats, matrix: Floats) -> None:
    """Multiply the lower triangle by WWᵀ, and add the penalty's curvature."""
    h, p, m = o.coefficients.shape[1], o.prior.shape[1], o.targets.shape[1]
    weights = view(x[h * p :], (m, len(o.ridge)))
    for i in range(h):
        for j in range(i + 1):
            coupling = 0.0
            for s in range(m):
                coupling += weights[s, i] * weights[s, j]
            for k in range(p):
                row = matrix[i * p + k, j * p : j * p + p]
                for g in range(p):
                    row[g] *= coupling
                row[k] -= o.prior[SHARING, k] / h
                if i == j:
                    row[k] += o.prior[SHARING, k] + o.prior[CURVATURE, k]


@kernel
def _minimize(
    o: Objective,
    x: Floats,
    value: float,
    gradient: Floats,
    stiffness: Floats,
    steps: int,
    matrices: Floats,
    cross: Floats,
    chain: Floats,
    jacobian: Floats,
    history: Floats,
    trials: Floats,
    follow_ups: int,
) -> int:
    size, solve = len(stiffness), steps > 0
    matrix, factor = matrices[0], matrices[1]
    direction, trial, trial_gradient = trials[0, :size], trials[1], trials[2]
    damping, slow = 0.3 * value, 0  # Bolder first steps end in worse minima.
    for step in range(steps):
        if not (_products(o, x, matrix, cross, chain, jacobian, trial) and blas.cholesky(o.gram)):
            return step + 1
        blas.half_solve(o.gram, cross)
        blas.add_gram(cross, -1.0, matrix, size)
        _couple(o, x, matrix)
        trial_value, growth = math.inf, 3.0
        while not trial_value < value:
            if growth > 200.0:
                return step + 1
            blas.copy(view(matrix, (matrix.size,)), view(factor, (matrix.size,)))
            for k in range(size):
                factor[k, k] += damping * stiffness[k]
            if blas.cholesky(factor):
                blas.copy(gradient, direction)
                blas.solve(factor, view(direction, (1, size)))
                blas.copy(x, trial)
                blas.add_scaled(-1.0, direction, trial[:size])
                trial_value = evaluate(o, trial, trial_gradient, solve)
            if not trial_value < value:
                damping *= growth
                growth *= 2.0

        # Nielsen's rule: ease the damping as far as the gain bears out the model's promise.
        promised = 0.0
        for k in range(size):
            promised += 0.5 * direction[k] * (gradient[k] + damping * stiffness[k] * direction[k])
        agreement = 2.0 * (value - trial_value) / promised - 1.0
        easing = 1.0 - agreement * agreement * agreement
        damping *= easing if easing > 0.25 else 0.25
        blas.copy(trial, x)
        blas.copy(trial_gradient, gradient)
        move_anchor(o)
        trial_value = lbfgs.descend(o, x, trial_value, gradient, factor, follow_ups, history, trials)[1]
        slow = slow + 1 if value - trial_value < 1e-3 * value else 0
        value = trial_value
        if slow == 2 or value <= o.goal:
            return step + 1
    return steps
