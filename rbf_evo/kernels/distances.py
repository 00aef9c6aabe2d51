"""Squared distances as a matrix product, and the chain rule back to a unit's parameters.

With A = C/b, a unit's squared distance s = ‖A(x − c)‖² is linear in the row's quadratic
features (1, x, x_i x_k). So one product gives all distances, and one more all gradients.

A unit's parameters are its centre, then its shape: one number (A is a multiple of the
identity), d numbers (A is diagonal), or d(d + 1)/2 (A is symmetric: its diagonal, then the
upper triangle by rows). Any norm matrix has such a symmetric equivalent.
"""

from .blas import dot, product
from .compile import Floats, inner


def feature_count(inputs: int, shape_size: int) -> int:
    return 1 + inputs + max(inputs, shape_size)


@inner
def expand(inputs: Floats, features: Floats) -> None:
    """Write the features (q, t) of a tile of inputs (d, t)."""
    d, rows = inputs.shape
    for t in range(rows):
        features[0, t] = 1.0
    for k in range(d):
        for t in range(rows):
            features[1 + k, t] = inputs[k, t]
        for t in range(rows):
            features[1 + d + k, t] = inputs[k, t] * inputs[k, t]
    place = 1 + 2 * d
    if len(features) > place:
        for i in range(d):
            for k in range(i + 1, d):
                for t in range(rows):
                    features[place, t] = inputs[i, t] * inputs[k, t]
                place += 1


@inner
def fold_back(inputs: Floats, by_features: Floats) -> None:
    """The chain rule through `expand`: rows 1 to d of `by_features` (q, t) become derivatives by the
    inputs."""
    d, rows = inputs.shape
    place = 1 + 2 * d
    for i in range(d):
        mine, x = by_features[1 + i], inputs[i]
        for t in range(rows):
            mine[t] += 2.0 * x[t] * by_features[1 + d + i, t]
        for k in range(i + 1, d if len(by_features) > 1 + 2 * d else 0):
            for t in range(rows):
                mine[t] += inputs[k, t] * by_features[place, t]
            for t in range(rows):
                by_features[1 + k, t] += x[t] * by_features[place, t]
            place += 1


@inner
def _unfold(packed: Floats, off_diagonal: float, matrix: Floats) -> None:
    d = place = len(matrix)
    for i in range(d):
        matrix[i, i] = packed[i]
        for k in range(i + 1, d):
            matrix[i, k] = matrix[k, i] = off_diagonal * packed[place]
            place += 1


@inner
def to_coefficients(unit: Floats, d: int, coefficients: Floats, scratch: Floats) -> None:
    """Write the coefficients (q,) of one unit (p,). `scratch` is (4, d, d) for a full norm."""
    center, shape = unit[:d], unit[d:]
    constant = 0.0
    if len(shape) <= d:
        stride = int(len(shape) > 1)
        for k in range(d):
            square = shape[k * stride] * shape[k * stride]
            coefficients[1 + k] = -2.0 * square * center[k]
            coefficients[1 + d + k] = square
            constant += square * center[k] * center[k]
    else:
        factor, metric = scratch[0], scratch[1]
        _unfold(shape, 1.0, factor)
        product(factor, factor, metric)
        place = 1 + 2 * d
        for i in range(d):
            pulled = dot(metric[i], center)
            constant += pulled * center[i]
            coefficients[1 + i] = -2.0 * pulled
            coefficients[1 + d + i] = metric[i, i]
            for k in range(i + 1, d):
                coefficients[place] = 2.0 * metric[i, k]
                place += 1
    coefficients[0] = constant


@inner
def to_gradient(
    unit: Floats, d: int, coefficients: Floats, moments: Floats, gradient: Floats, scratch: Floats
) -> None:
    """Turn derivatives by one unit's coefficients, `moments` (q,), into `gradient` (p,).

    With g the derivative by s at each row, the moments are Σg, Σg x and Σg x xᵀ. Then
    d/dc = −2 A² Σg (x − c), and d/dA = A S + S A with S = Σg (x − c)(x − c)ᵀ.
    """
    center, shape = unit[:d], unit[d:]
    mass, first = moments[0], moments[1 : 1 + d]
    if len(shape) <= d:
        stride = int(len(shape) > 1)
        gradient[d] = 0.0
        for k in range(d):
            offset = first[k] - mass * center[k]
            spread = moments[1 + d + k] - center[k] * (first[k] + offset)
            gradient[k] = -2.0 * coefficients[1 + d + k] * offset
            gradient[d + k * stride] = (1 - stride) * gradient[d] + 2.0 * shape[k * stride] * spread
        return
    factor, metric, scatter, mixed = scratch[0], scratch[1], scratch[2], scratch[3]
    _unfold(shape, 1.0, factor)
    _unfold(coefficients[1 + d :], 0.5, metric)
    _unfold(moments[1 + d :], 1.0, scatter)
    for i in range(d):
        gradient[i] = -2.0 * dot(metric[i], first) - mass * coefficients[1 + i]
        for k in range(d):
            scatter[i, k] += (mass * center[i] - first[i]) * center[k] - center[i] * first[k]
    product(factor, scatter, mixed)
    place = 2 * d
    for i in range(d):
        gradient[d + i] = 2.0 * mixed[i, i]
        for k in range(i + 1, d):
            gradient[place] = 2.0 * (mixed[i, k] + mixed[k, i])
            place += 1
