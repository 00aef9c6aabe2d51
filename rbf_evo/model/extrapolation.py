"""What a network answers past its training rows."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from ..kernels.extrapolation import MOST_REACHES
from .export.program import Program
from .part import Part

_OUTWARD = np.array([-1.0, 1.0])
_Places = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True, eq=False)
class Extrapolation(Part):
    """Between its two edges an input is left as it is. Where a raw x lies r reaches past an edge,

        t = r · exp(−(fade · r)²)                is r unless there is a fade,
        g = t / sqrt(1 + t²)                     goes from 0 to 1,
        the network reads edge ± reach · g       in place of x,
        its outputs gain  trend · asinh(damping · (t − g)) / damping + pull · g².

    A damping of 0 gives trend · (t − g). So the units are followed for about one reach, and a
    straight line takes over with no kink. A fade brings values that are known to mean nothing, such
    as a code 9999, back to the edge. The low side comes first.
    """

    edge: Annotated[Floats, "2 d"]
    reach: Annotated[Floats, "2 d"]
    damping: Annotated[Floats, "2 d"]
    fade: Annotated[Floats, "2 d"]
    trend: Annotated[Floats, "2 d m"]
    pull: Annotated[Floats, "2 d m"]

    def __post_init__(self) -> None:
        vars(self).update({it.name: np.array(getattr(self, it.name), float) for it in fields(self)})
        if (self.reach <= 0).any() or (self.edge[:1] > self.edge[1:]).any():
            raise ValueError("each reach must be positive, and no low edge may lie above its high one")

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Extrapolation) and np.array_equal(self.table, other.table)

    @cached_property
    def table(self) -> Floats:
        """All fields side by side (2, d, 4 + 2m), as `kernels.extrapolation.hold` takes them."""
        return np.dstack([getattr(self, it.name) for it in fields(self)])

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

    def chain_twice(self, X: Floats, slopes: Floats, curvatures: Floats) -> None:
        """Like `chain`, for the second derivatives (n, m, d, d). The `slopes` are by the held rows."""
        (rows, inputs), places, t, passing = self._outside(X)
        reach, damping, fade = (
            _OUTWARD[places[0]] * self.reach[places],
            self.damping[places],
            self.fade[places],
        )
        with np.errstate(over="ignore"):
            r = np.minimum((X[rows, inputs] - self.edge[places]) / reach, MOST_REACHES)
        turning = -2 * fade**2 * t * (3 - 2 * (fade * r) ** 2)  # d²t/dr²
        g, g1, g2 = t / np.hypot(1, t), np.hypot(1, t) ** -3, -3 * t * np.hypot(1, t) ** -5
        trend, pull, slowing = self.trend[places].T, self.pull[places].T, 1 / np.hypot(1, damping * (t - g))
        # What the outputs gain by t, through the held row and by the trend: once, and twice.
        held = slopes[rows, :, inputs].T * reach
        once = held * g1 + trend * (1 - g1) * slowing + 2 * pull * g * g1
        twice = held * g2 - trend * slowing * (g2 + (t - g) * ((1 - g1) * damping * slowing) ** 2)
        twice += 2 * pull * (g1**2 + g * g2)
        following = np.ones(X.shape)
        following[rows, inputs] = g1 * passing
        curvatures *= following[:, None, :, None] * following[:, None, None]
        curvatures[rows, :, inputs, inputs] += ((twice * passing**2 + once * turning) / reach / reach).T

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

    def export(self, program: Program) -> None:
        """Hold `raw` past the edges as `x`, and add the trends to `f`."""
        most = min(MOST_REACHES, 1e-4 * float(np.finfo(program.inner).max) ** 0.5)
        low, high = self.edge
        program.add(
            "x = minimum(maximum(raw, LOW_EDGE), HIGH_EDGE)", program.outer, low_edge=low, high_edge=high
        )
        for side, (past, outward) in enumerate((("<", -1), (">", 1))):
            fading = "past = where(past > 0.0, past * exp(-(FADE * past) * (FADE * past)), 0.0)"
            program.add(
                f"""
                if anywhere(raw {past} EDGE):
                    past = where(raw {past} EDGE, minimum((raw - EDGE) / REACH, {most:g}), 0.0)
                    {fading if self.fade[side].any() else ""}
                    followed = past / sqrt(1.0 + past * past)
                    x = x + REACH * followed
                    rest = where(past > 0.0, asinh(DAMPING * (past - followed)) / DAMPING, 0.0)
                    f = f + inner(rest @ TREND + (followed * followed) @ PULL)""",
                program.outer,
                edge=self.edge[side],
                reach=outward * self.reach[side],
                fade=self.fade[side],
                # This little damping is none, to the last digit.
                damping=np.maximum(np.abs(self.damping[side]), 1e-9 / most),
                trend=self.trend[side],
                pull=self.pull[side],
            )
