"""A network's answers for raw rows.

Distances come straight from C(x − c), not from the quadratic features that training uses. That is
accurate for any offset and width, and a row's bits do not depend on the rows beside it.
"""

import math

from .activations import activate
from .compile import Floats, inner, kernel

#: The rows of a scaling table (8, d); see `model.scaling.Scaling`.
LOW, HIGH, OFFSET, SCALE, BEND, PIVOT, GAIN, SHIFT = range(8)
TILE_ROWS = 128


def work_rows(inputs: int, outputs: int) -> int:
    """How many rows the `work` array of `forward` needs."""
    return 3 * inputs + outputs + 3


@kernel
def scale_rows(rows: Floats, scaling: Floats, straight: Floats, warped: Floats) -> bool:
    """Scale rows (t, d) into columns (d, t) for the linear term and for the units.

    Returns whether every cell was finite.
    """
    count, d = rows.shape
    finite = True
    for k in range(d):
        low, high, offset, scale = scaling[LOW, k], scaling[HIGH, k], scaling[OFFSET, k], scaling[SCALE, k]
        for t in range(count):
            straight[k, t] = rows[t, k]
        for t in range(count):
            x = straight[k, t]
            finite &= abs(x) < math.inf
            x = low if x < low else x
            straight[k, t] = warped[k, t] = ((high if x > high else x) - offset) / scale
        if scaling[BEND, k] != 0.0:
            for t in range(count):
                bent = math.asinh(scaling[BEND, k] * (straight[k, t] - scaling[PIVOT, k]))
                warped[k, t] = scaling[GAIN, k] * bent + scaling[SHIFT, k]
    return finite


@inner
def _distances(inputs: Floats, count: int, center: Floats, norm: Floats, work: Floats, out: Floats) -> None:
    """out = ‖C(x − c)‖² for one unit. Its norm C is (d, d), or (1, d) for a diagonal."""
    d = len(center)
    for t in range(count):
        out[t] = 0.0
    if len(norm) == 1:
        for k in range(d):
            factor, middle = norm[0, k], center[k]
            if factor != 0.0:
                for t in range(count):
                    z = factor * (inputs[k, t] - middle)
                    out[t] += z * z
        return
    for k in range(d):
        middle = center[k]
        for t in range(count):
            work[k, t] = inputs[k, t] - middle
    for i in range(d):
        k = 0
        while k < d and norm[i, k] == 0.0:  # A triangular norm costs half.
            k += 1
        for t in range(count):
            work[d, t] = 0.0
        while k + 4 <= d:
            a, b, c, e = norm[i, k], norm[i, k + 1], norm[i, k + 2], norm[i, k + 3]
            for t in range(count):
                work[d, t] = (
                    work[d, t] + a * work[k, t] + b * work[k + 1, t] + c * work[k + 2, t] + e * work[k + 3, t]
                )
            k += 4
        while k < d:
            a = norm[i, k]
            for t in range(count):
                work[d, t] += a * work[k, t]
            k += 1
        for t in range(count):
            out[t] += work[d, t] * work[d, t]


@kernel
def forward(
    rows: Floats,
    scaling: Floats,
    centers: Floats,
    widths: Floats,
    norms: Floats,
    weights: Floats,
    linear: Floats,
    bias: Floats,
    activation: int,
    work: Floats,
    outputs: Floats,
    slopes: Floats,
) -> bool:
    """Write the outputs (n, m) for raw rows (n, d), and dφ/ds to `slopes` (h, n) unless it is empty.

    Returns whether every cell was finite.
    """
    n, d = rows.shape
    h, m = weights.shape
    straight, warped, scratch = work[:d], work[d : 2 * d], work[2 * d : 3 * d + 1]
    values, slope, sums = work[3 * d + 1], work[3 * d + 2], work[3 * d + 3 :]
    for start in range(0, n, TILE_ROWS):
        count = TILE_ROWS if n - start > TILE_ROWS else n - start
        if not scale_rows(rows[start : start + count], scaling, straight, warped):
            return False
        for s in range(m):
            for t in range(count):
                sums[s, t] = bias[s]
            for k in range(d):
                weight = linear[k, s]
                for t in range(count):
                    sums[s, t] += weight * straight[k, t]
        for j in range(h):
            _distances(warped, count, centers[j], norms[j], scratch, values)
            sharpness = 1.0 / (widths[j] * widths[j])
            for t in range(count):
                values[t] *= sharpness
            activate(activation, values[:count], slopes[j, start:] if len(slopes) else slope)
            for s in range(m):
                weight = weights[j, s]
                for t in range(count):
                    sums[s, t] += weight * values[t]
        for t in range(count):
            for s in range(m):
                outputs[start + t, s] = sums[s, t]
    return True
