"""A network's answers for raw rows.

Distances come straight from C(x − c), not from the quadratic features that training uses. That is
accurate for any offset and width, and a row's bits do not depend on the rows beside it.
"""

import math

from .activations import activate
from .compile import Floats, inner, kernel
from .extrapolation import hold
from .warps import INPUT, Index, warp

#: The rows of a scaling table (8, d); see `model.scaling.Scaling`.
LOW, HIGH, OFFSET, SCALE, BEND, PIVOT, GAIN, SHIFT = range(8)
TILE_ROWS = 256
Four = tuple[float, float, float, float]


def work_rows(inputs: int, outputs: int) -> int:
    """How many rows the `work` array of `forward` needs."""
    return 2 * inputs + outputs + 9


@kernel
def scale_rows(
    rows: Floats, scaling: Floats, index: Index, warps: Floats, straight: Floats, warped: Floats
) -> bool:
    """Scale rows (t, d) into columns (d, t) for the linear term and for the units.

    Returns whether every cell was finite.
    """
    finite = _transpose(rows, straight)
    _scale(scaling, index, warps, len(rows), straight, warped)
    return finite


@inner
def _transpose(rows: Floats, columns: Floats) -> bool:
    count, d = rows.shape
    finite = True
    for k in range(d):
        for t in range(count):
            columns[k, t] = rows[t, k]
        for t in range(count):
            finite &= abs(columns[k, t]) < math.inf
    return finite


@inner
def _scale(
    scaling: Floats, index: Index, warps: Floats, count: int, straight: Floats, warped: Floats
) -> None:
    """Scale `count` raw cells in each row of `straight` (d, t), in place and into `warped`."""
    for k in range(scaling.shape[1]):
        low, high, offset, scale = scaling[LOW, k], scaling[HIGH, k], scaling[OFFSET, k], scaling[SCALE, k]
        for t in range(count):
            x = straight[k, t]
            x = low if x < low else x
            straight[k, t] = warped[k, t] = ((high if x > high else x) - offset) / scale
        if scaling[BEND, k] != 0.0:
            for t in range(count):
                bent = math.asinh(scaling[BEND, k] * (straight[k, t] - scaling[PIVOT, k]))
                warped[k, t] = scaling[GAIN, k] * bent + scaling[SHIFT, k]
    for i in range(len(index)):
        k = index[i, INPUT]
        warp(index[i], warps, warped[k], straight[k, :count])
        for t in range(count):
            warped[k, t] = straight[k, t]


@inner
def _four(values: Floats, k: int, factor: float) -> Four:
    """factor · values[k : k + 4], with zeros past the end."""
    n = len(values)
    return (
        factor * values[k],
        factor * values[k + 1] if k + 1 < n else 0.0,
        factor * values[k + 2] if k + 2 < n else 0.0,
        factor * values[k + 3] if k + 3 < n else 0.0,
    )


@inner
def _add_four(total: float, a: Four, b: Four) -> float:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@inner
def _distances(z: Floats, center: Floats, norm: Floats, factor: float, partial: Floats, out: Floats) -> None:
    """out (t,) = ‖factor · C(z − c)‖² for one unit. Its norm C is (d, d), or (1, d) for a diagonal.

    C goes in blocks of 4 × 4, which fit the registers. `partial` (4, t) carries sums from
    block to block, and is zero before and after.
    """
    d, sides = len(center), len(norm)
    p, q, r, s = partial[0], partial[1], partial[2], partial[3]
    for t in range(len(out)):
        out[t] = 0.0
    for i in range(0, d, 4):
        if sides == 1:
            c, a = _four(center, i, 1.0), _four(norm[0], i, factor)
            heeded = a[0] != 0.0 or a[1] != 0.0 or a[2] != 0.0 or a[3] != 0.0
            for t in range(len(out) if heeded else 0):
                w, x = a[0] * (z[i, t] - c[0]), a[1] * (z[i + 1, t] - c[1])
                sums = w, x, a[2] * (z[i + 2, t] - c[2]), a[3] * (z[i + 3, t] - c[3])
                out[t] = _add_four(out[t], sums, sums)
            continue
        start = i  # A triangular norm costs half.
        for row in range(i, i + 4 if i + 4 < d else d):
            for k in range(i):
                start = start if norm[row, k] == 0.0 else 0
        for k in range(start, d, 4):
            c, a = _four(center, k, 1.0), _four(norm[i], k, factor)
            b = _four(norm[i + (i + 1 < d)], k, factor * (i + 1 < d))
            e = _four(norm[i + 2 * (i + 2 < d)], k, factor * (i + 2 < d))
            f = _four(norm[i + 3 * (i + 3 < d)], k, factor * (i + 3 < d))
            z0, z1, z2, z3 = z[k], z[k + 1], z[k + 2], z[k + 3]
            if k + 4 < d:
                for t in range(len(out)):
                    offsets = z0[t] - c[0], z1[t] - c[1], z2[t] - c[2], z3[t] - c[3]
                    p[t], q[t] = _add_four(p[t], a, offsets), _add_four(q[t], b, offsets)
                    r[t], s[t] = _add_four(r[t], e, offsets), _add_four(s[t], f, offsets)
            else:
                for t in range(len(out)):
                    offsets = z0[t] - c[0], z1[t] - c[1], z2[t] - c[2], z3[t] - c[3]
                    sums = (
                        _add_four(p[t], a, offsets),
                        _add_four(q[t], b, offsets),
                        _add_four(r[t], e, offsets),
                        _add_four(s[t], f, offsets),
                    )
                    out[t] = _add_four(out[t], sums, sums)
        if start + 4 < d:
            for row in range(4):
                for t in range(len(out)):
                    partial[row, t] = 0.0


@kernel
def forward(
    rows: Floats,
    beyond: Floats,
    scaling: Floats,
    warps: Floats,
    centers: Floats,
    widths: Floats,
    norms: Floats,
    weights: Floats,
    linear: Floats,
    bias: Floats,
    index: Index,
    activation: int,
    work: Floats,
    outputs: Floats,
    details: Floats,
) -> bool:
    """Write the outputs (n, m) for raw rows (n, d).

    Unless it is empty, `details` (2h + d, n) gets each unit's dφ/ds, each unit's φ, and u.
    Returns whether every cell was finite.
    """
    n, d = rows.shape
    h, m = weights.shape
    values, slope, partial, sums = work[0], work[1], work[2:6], work[6 : 6 + m]
    straight, warped = work[6 + m : 6 + m + d], work[6 + m + d :]
    for k in range(len(work)):  # Also the three rows past the inputs, which the last block of four reads.
        for t in range(work.shape[1]):
            work[k, t] = 0.0
    for start in range(0, n, TILE_ROWS):
        count = TILE_ROWS if n - start > TILE_ROWS else n - start
        if not _transpose(rows[start : start + count], straight):
            return False
        for s in range(m):
            for t in range(count):
                sums[s, t] = bias[s]
        hold(beyond, straight, count, sums)
        _scale(scaling, index, warps, count, straight, warped)
        for s in range(m):
            for k in range(d):
                weight = linear[k, s]
                for t in range(count):
                    sums[s, t] += weight * straight[k, t]
        for k in range(d if len(details) else 0):
            for t in range(count):
                details[2 * h + k, start + t] = straight[k, t]
        for j in range(h):
            _distances(warped, centers[j], norms[j], 1.0 / widths[j], partial, values[:count])
            activate(activation, values[:count], details[j, start:] if len(details) else slope)
            for t in range(count if len(details) else 0):
                details[h + j, start + t] = values[t]
            for s in range(m):
                weight = weights[j, s]
                for t in range(count):
                    sums[s, t] += weight * values[t]
        for t in range(count):
            for s in range(m):
                outputs[start + t, s] = sums[s, t]
    return True
