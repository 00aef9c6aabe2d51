"""Applying the inputs' warps. `model.warps.Warps` gives the formula."""

import numpy as np
from numpy.typing import NDArray

from .compile import Floats, inner

Index = NDArray[np.int64]
#: The columns of an index (w, 4): a warp's input, its span in the table, and whether it is for codes.
INPUT, START, END, CODED = range(4)
#: The first rows of a table (3, size).
KNOTS, HEIGHTS, SLOPES = range(3)


@inner
def warp(entry: Index, table: Floats, z: Floats, out: Floats) -> None:
    """out (t,) = one warp at z (t,). The two must not overlap."""
    start, last = entry[START], entry[END] - 1
    if entry[CODED]:
        top = float(last - start)
        for t in range(len(out)):
            out[t] = table[HEIGHTS, start + int(z[t] if 0.0 <= z[t] < top else top)]
        return
    low, high, base = table[KNOTS, start], table[KNOTS, last], table[HEIGHTS, start]
    before, after = table[SLOPES, start], table[SLOPES, last]
    for t in range(len(out)):
        x = z[t]
        out[t] = base + before * (x - low if x < low else 0.0) + after * (x - high if x > high else 0.0)
    # Every piece for every row: that vectorises, and a search for the row's piece does not.
    for i in range(start, last):
        knot, slope = table[KNOTS, i], table[SLOPES, i]
        gap = table[KNOTS, i + 1] - knot
        curve = 0.5 * (table[SLOPES, i + 1] - slope) / gap
        for t in range(len(out)):
            r = z[t] - knot
            r = 0.0 if r < 0.0 else r
            r = gap if r > gap else r
            out[t] += r * (slope + r * curve)
