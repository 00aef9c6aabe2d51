"""What a network answers past its training rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..kernels.beyond import DAMPING, EDGE, FADE, MOST_REACHES, REACH, TREND
from ..kernels.compile import Floats

_OUTWARD = np.array([-1.0, 1.0])
_Places = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True, eq=False)
class Beyond:
    """Between its two edges an input is left as it is. Where a raw x lies r reaches past an edge,

        t = r · exp(−(fade · r)²)                is r unless there is a fade,
        g = t / sqrt(1 + t²)                     goes from 0 to 1,
        the network reads edge ± reach · g       in place of x,
        its outputs gain  trend · asinh(damping · (t − g)) / damping + pull · g².

    A damping of 0 gives trend · (t − g). So the units are followed for about one reach, and a
    straight line takes over with no kink. A fade brings values that are known to mean nothing, such
    as a code 9999, back to the edge. `edge`, `reach`, `damping` and `fade` are (2, d), and `trend` and
    `pull` (2, d, m), with the low side first. `table` (2, d, 4 + 2m) holds them all.
    """

    table: Floats

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", np.array(self.table, dtype=float, order="C"))

    def __reduce__(self) -> tuple[type, tuple[Floats]]:
        return Beyond, (self.table,)  # Kernels need the writable copy, even of a memory map.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Beyond) and np.array_equal(self.table, other.table)

    @classmethod
    def of(
        cls,
        edge: ArrayLike,
        reach: ArrayLike,
        damping: ArrayLike,
        fade: ArrayLike,
        trend: ArrayLike,
        pull: ArrayLike,
    ) -> "Beyond":
        beyond = cls(np.dstack([edge, reach, damping, fade, trend, pull]))
        if (beyond.reach <= 0).any() or (beyond.edge[0] > beyond.edge[1]).any():
            raise ValueError("each reach must be positive, and no low edge may lie above its high one")
        return beyond

    @staticmethod
    def shapes(inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
        """The arrays that `of` takes."""
        each, by_output = (2, inputs), (2, inputs, outputs)
        return {
            "edge": each,
            "reach": each,
            "damping": each,
            "fade": each,
            "trend": by_output,
            "pull": by_output,
        }

    def arrays(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in self.shapes(0, 0)}

    @property
    def edge(self) -> Floats:
        return self.table[..., EDGE]

    @property
    def reach(self) -> Floats:
        return self.table[..., REACH]

    @property
    def damping(self) -> Floats:
        return self.table[..., DAMPING]

    @property
    def fade(self) -> Floats:
        return self.table[..., FADE]

    @property
    def trend(self) -> Floats:
        return np.split(self.table[..., TREND:], 2, axis=2)[0]

    @property
    def pull(self) -> Floats:
        return np.split(self.table[..., TREND:], 2, axis=2)[1]

    def held(self, X: Floats) -> Floats:
        """The rows (n, d) that the network reads for raw rows (n, d)."""
        cells, places, past, _ = self._outside(X)
        held = np.array(X, dtype=float)
        held[cells] = self.edge[places] + _OUTWARD[places[0]] * self.reach[places] * past / np.hypot(1, past)
        return held

    def runs(self, X: Floats) -> Floats:
        """What each trend is multiplied by, (n, 2, d), at raw rows (n, d)."""
        (rows, _), places, past, _ = self._outside(X)
        rest, damping = past - past / np.hypot(1, past), self.damping[places]
        runs = np.zeros((len(X), *self.edge.shape))
        runs[rows, places[0], places[1]] = np.divide(
            np.arcsinh(damping * rest), damping, out=rest, where=damping != 0
        )
        return runs

    def chain(self, X: Floats, slopes: Floats) -> None:
        """Turn the outputs' derivatives (n, m, d) by the held rows into those by X (n, d), in place."""
        (rows, inputs), places, past, passing = self._outside(X)
        followed, following = past / np.hypot(1, past), np.hypot(1, past) ** -3
        resting = (1 - following) / np.hypot(1, self.damping[places] * (past - followed))
        added = self.trend[places].T * resting + self.pull[places].T * 2 * followed * following
        added *= _OUTWARD[places[0]] / self.reach[places]
        slopes[rows, :, inputs] = (slopes[rows, :, inputs] * following[:, None] + added.T) * passing[:, None]

    def _outside(self, X: Floats) -> tuple[_Places, _Places, Floats, Floats]:
        """For the cells past an edge: their (row, input), their (side, input), t, and dt/dr."""
        rows, inputs = np.nonzero((self.edge[0] > X) | (self.edge[1] < X))
        cells = X[rows, inputs]
        places = (cells > self.edge[1, inputs]).astype(np.intp), inputs
        with np.errstate(over="ignore"):
            reaches = np.minimum(np.abs(cells - self.edge[places]) / self.reach[places], MOST_REACHES)
        fading = np.square(self.fade[places] * reaches)
        left = np.exp(-fading)
        return (rows, inputs), places, reaches * left, (reaches < MOST_REACHES) * left * (1 - 2 * fading)
