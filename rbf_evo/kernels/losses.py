"""Each loss with its first two derivatives by the network's outputs."""

import math

from .activations import decay
from .blas import dot
from .compile import Floats, inner, kernel

SQUARED, ROBUST, LOGISTIC, SOFTMAX, LINKED = range(5)
# A confident, wrong row has almost no curvature, and Newton's step for it would have no bound.
_LEAST_CURVATURE = 1e-3
_ATANH = tuple(2.0 / power for power in range(31, 0, -2))
_MOST_EXPONENT = 30.0
_MOST_GROWTH = math.exp(_MOST_EXPONENT)


@inner
def _log1p_of_share(x: float) -> float:
    """log(1 + x) for x from 0 to 1, as the series of 2 atanh(x / (2 + x)), because a call does not
    vectorise."""
    s = x / (2.0 + x)
    total = 0.0
    for coefficient in _ATANH:
        total = total * s * s + coefficient
    return s * total


@kernel
def row_losses(
    loss: int,
    softness: float,
    outputs: Floats,
    targets: Floats,
    weights: Floats,
    slopes: Floats,
    extra: Floats,
) -> float:
    """The weighted loss of a tile: outputs and targets (m, t), row weights (t,).

    Writes the weighted derivatives by the outputs to `slopes` (m, t). In `extra` (3, t) it
    leaves each row's weighted curvature, one for all outputs, and each row's own loss.
    `softness` is the knee of the robust loss, the bend of the link, or the share of a class's target
    that is spread evenly.
    """
    m, rows = outputs.shape
    curvatures, losses, totals = extra[0], extra[1], extra[2]
    if loss == LOGISTIC:
        for t in range(rows):
            totals[t] = decay(abs(outputs[0, t]))
        for t in range(rows):
            f, y, odds = outputs[0, t], targets[0, t] + softness * (0.5 - targets[0, t]), totals[t]
            p = (1.0 if f > 0.0 else odds) / (1.0 + odds)
            losses[t] = (f if f > 0.0 else 0.0) - y * f + _log1p_of_share(odds)
            slopes[0, t] = weights[t] * (p - y)
            curvatures[t] = weights[t] * (p * (1.0 - p) + _LEAST_CURVATURE * abs(p - y))
    elif loss == SOFTMAX:
        _softmax(softness, outputs, targets, weights, slopes, extra)
    elif loss == LINKED:  # Squared error of (exp(bend f) − 1) / bend, with Gauss and Newton's curvature.
        for t in range(rows):
            exponent = softness * outputs[0, t]
            totals[t] = _MOST_GROWTH * decay(
                _MOST_EXPONENT - (exponent if exponent < _MOST_EXPONENT else _MOST_EXPONENT)
            )
        for t in range(rows):
            growth = totals[t]
            residual = (growth - 1.0) / softness - targets[0, t]
            losses[t], slopes[0, t] = 0.5 * residual * residual, weights[t] * residual * growth
            curvatures[t] = weights[t] * (growth * growth + _LEAST_CURVATURE)
    else:
        for t in range(rows):
            losses[t] = 0.0
        for s in range(m):
            for t in range(rows):
                residual = outputs[s, t] - targets[s, t]
                losses[t] += 0.5 * residual * residual
        for t in range(rows):
            curvatures[t] = weights[t]
        if loss == ROBUST:
            # Cauchy's loss: squared up to the knee, logarithmic past it. The curvature is that
            # of the parabola which lies above it, so a reweighted solve never raises the loss.
            for t in range(rows):
                excess = 2.0 * losses[t] / (softness * softness)
                losses[t] = 0.5 * softness * softness * math.log1p(excess)
                curvatures[t] /= 1.0 + excess
        for s in range(m):
            for t in range(rows):
                slopes[s, t] = curvatures[t] * (outputs[s, t] - targets[s, t])
    return dot(losses, weights)


@inner
def _softmax(
    softness: float, outputs: Floats, targets: Floats, weights: Floats, slopes: Floats, extra: Floats
) -> None:
    m, rows = outputs.shape
    largest, losses, totals = extra[0], extra[1], extra[2]
    kept, spread = 1.0 - softness, softness / m
    for t in range(rows):
        largest[t], losses[t], totals[t] = outputs[0, t], 0.0, 0.0
    for s in range(m):
        for t in range(rows):
            largest[t] = outputs[s, t] if outputs[s, t] > largest[t] else largest[t]
    for s in range(m):
        for t in range(rows):
            slopes[s, t] = decay(largest[t] - outputs[s, t])
        for t in range(rows):
            totals[t] += slopes[s, t]
            losses[t] += (kept * targets[s, t] + spread) * (largest[t] - outputs[s, t])
    curvatures = largest
    for t in range(rows):
        losses[t] += math.log(totals[t])
        # 2p(1 − p) of the likeliest class bounds the Hessian's eigenvalues.
        p = 1.0 / totals[t]
        doubt = losses[t] if losses[t] < 1.0 else 1.0
        curvatures[t] = weights[t] * (2.0 * p * (1.0 - p) + _LEAST_CURVATURE * doubt)
    for s in range(m):
        for t in range(rows):
            slopes[s, t] = weights[t] * (slopes[s, t] / totals[t] - (kept * targets[s, t] + spread))
