"""Learning the inputs' warps: from parameters to warped rows, and the chain rule back.

A code's parameter is its value. A curve's parameters are the logarithms of its slopes, so it always
rises. It is then shifted and scaled so that its heights have the mean 0 and a fixed spread: the
norms already say how much an input counts.
"""

import math
from typing import NamedTuple

from . import blas
from .compile import Floats, inner, kernel, reduction
from .warps import CODED, END, HEIGHTS, INPUT, KNOTS, SLOPES, START, Index, warp

#: The further rows of a learner's table. The penalty is ½ PRECISION (parameter − PRIOR)².
PRIOR, PRECISION, BY_HEIGHT, BY_SLOPE, ROWS = range(3, 8)
_VARIANCE = 1.8  # About that of the knots of a standardised input, whose ends are among them.


class Warping(NamedTuple):
    """Warps as in `kernels.warps`, with a table (ROWS, size), and the tiles (tiles, d, t) that they act
    on."""

    entries: Index
    table: Floats
    unwarped: Floats
    linear: bool  # Whether the tail starts with the inputs.


@kernel
def warp_tiles(w: Warping, inputs: Floats, tail: Floats) -> None:
    """Write the warped inputs into their rows of `inputs` and `tail`."""
    for tile in range(len(inputs)):
        for i in range(len(w.entries)):
            k = w.entries[i, INPUT]
            warp(w.entries[i], w.table, w.unwarped[tile, k], inputs[tile, k])
            if w.linear:
                blas.copy(inputs[tile, k], tail[tile, k])


@inner
def _mean_and_variance(values: Floats) -> tuple[float, float]:
    mean = 0.0
    for value in values:
        mean += value / len(values)
    return mean, blas.dot(values, values) / len(values) - mean * mean


@kernel
def set_warps(w: Warping, parameters: Floats) -> None:
    """Work out the heights and slopes for parameters (size,)."""
    for entry in range(len(w.entries)):
        start, end = w.entries[entry, START], w.entries[entry, END]
        knots, heights, slopes = (
            w.table[KNOTS, start:end],
            w.table[HEIGHTS, start:end],
            w.table[SLOPES, start:end],
        )
        if w.entries[entry, CODED]:
            blas.copy(parameters[start:end], heights)
            continue
        for i in range(len(knots)):
            slopes[i] = math.exp(parameters[start + i])
            heights[i] = (
                heights[i - 1] + 0.5 * (knots[i] - knots[i - 1]) * (slopes[i] + slopes[i - 1]) if i else 0.0
            )
        mean, variance = _mean_and_variance(heights)
        gain = math.sqrt(_VARIANCE / variance)
        for i in range(len(knots)):
            heights[i], slopes[i] = gain * (heights[i] - mean), gain * slopes[i]


@reduction
def add_slopes(w: Warping, entry: int, tile: int, by_input: Floats) -> None:
    """Add one tile's derivatives by a warped input (t,) to those by that warp's heights and slopes."""
    start, last, z = (
        w.entries[entry, START],
        w.entries[entry, END] - 1,
        w.unwarped[tile, w.entries[entry, INPUT]],
    )
    knots, by_height, by_slope = w.table[KNOTS], w.table[BY_HEIGHT], w.table[BY_SLOPE]
    if w.entries[entry, CODED]:
        top = float(last - start)
        for t in range(len(z)):
            by_height[start + int(z[t] if 0.0 <= z[t] < top else top)] += by_input[t]
        return
    total = before = after = 0.0
    low, high = knots[start], knots[last]
    for t in range(len(z)):
        total += by_input[t]
        before += by_input[t] * (z[t] - low if z[t] < low else 0.0)
        after += by_input[t] * (z[t] - high if z[t] > high else 0.0)
    by_height[start] += total
    by_slope[start] += before
    by_slope[last] += after
    for i in range(start, last):
        knot, gap, first, second = knots[i], knots[i + 1] - knots[i], 0.0, 0.0
        for t in range(len(z)):
            r = z[t] - knot
            r = 0.0 if r < 0.0 else r
            r = gap if r > gap else r
            first += by_input[t] * r
            second += by_input[t] * r * r
        by_slope[i] += first - 0.5 * second / gap
        by_slope[i + 1] += 0.5 * second / gap


@inner
def finish_gradient(w: Warping, parameters: Floats, gradient: Floats) -> float:
    """After the last tile: write the `gradient` (size,) by the parameters, and return their penalty."""
    for entry in range(len(w.entries)):
        start, end = w.entries[entry, START], w.entries[entry, END]
        if w.entries[entry, CODED]:
            blas.copy(w.table[BY_HEIGHT, start:end], gradient[start:end])
            continue
        knots, heights, slopes = (
            w.table[KNOTS, start:end],
            w.table[HEIGHTS, start:end],
            w.table[SLOPES, start:end],
        )
        by_slope, by_start = w.table[BY_SLOPE, start:end], w.table[BY_HEIGHT, start]
        by_log_gain = blas.dot(by_slope, slopes) + by_start * heights[0]
        # A slope raises all later heights, and through their mean and spread it moves the whole curve.
        later = 0.0
        for i in range(len(knots) - 1, 0, -1):
            later -= (by_start + by_log_gain * heights[i] / _VARIANCE) / len(knots)
            by_slope[i] += 0.5 * (knots[i] - knots[i - 1]) * later
            by_slope[i - 1] += 0.5 * (knots[i] - knots[i - 1]) * later
        for i in range(len(knots)):
            gradient[start + i] = slopes[i] * by_slope[i]
    penalty = 0.0
    for i in range(w.table.shape[1]):
        away = parameters[i] - w.table[PRIOR, i]
        penalty += 0.5 * w.table[PRECISION, i] * away * away
        gradient[i] += w.table[PRECISION, i] * away
    return penalty
