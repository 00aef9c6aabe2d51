"""Holding inputs past the training rows. `model.extrapolation.Extrapolation` gives the formula."""

import math

from .compile import Floats, inner

#: The first columns of a table (2, d, 4 + 2m). The m trends follow, and then the m pulls.
EDGE, REACH, DAMPING, FADE, TREND = range(5)
#: Nothing changes past this many reaches, so that no finite row overflows.
MOST_REACHES = 1e30


@inner
def hold(table: Floats, columns: Floats, count: int, sums: Floats) -> None:
    """Hold `count` raw cells in each of `columns` (d, t), in place, and add their trends to `sums` (m, t)."""
    m = len(sums)
    for k in range(table.shape[1]):
        low, high, outside = table[0, k, EDGE], table[1, k, EDGE], False
        for t in range(count):  # This vectorises, and for most tiles it is all that happens.
            outside |= (columns[k, t] < low) | (columns[k, t] > high)
        for t in range(count if outside else 0):
            x = columns[k, t]
            if low <= x <= high:
                continue
            side, outward = (table[1, k], 1.0) if x > high else (table[0, k], -1.0)
            past = outward * (x - side[EDGE]) / side[REACH]
            past = MOST_REACHES if past > MOST_REACHES else past
            past *= math.exp(-((side[FADE] * past) ** 2))
            followed = past / math.sqrt(1.0 + past * past)
            rest = past - followed
            if side[DAMPING] != 0.0:
                rest = math.asinh(side[DAMPING] * rest) / side[DAMPING]
            columns[k, t] = side[EDGE] + outward * side[REACH] * followed
            for s in range(m):
                sums[s, t] += side[TREND + s] * rest + side[TREND + m + s] * followed * followed
