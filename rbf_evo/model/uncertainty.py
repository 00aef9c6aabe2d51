"""How far a network's answers can be trusted, from a few stored arrays and no training row.

All parts read the network's basis b = [φ_1 … φ_h, u_1 … u_d, 1], of length k = h + d + 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats

#: The standard normal's quantiles at which `Noise.quantiles` holds those of the errors.
SCORES = np.linspace(-4, 4, 33)
#: Keeps the arithmetic finite for a row that lies absurdly far away.
MOST_VARIANCE = 1e300


@dataclass(frozen=True, eq=False)
class Domain:
    """Where the training rows lay. For raw inputs x,

        excess = max(low − x, x − high, 0)                              with `low` and `high` (d,),
        doubt = max(prior + Σ_r signs[r] · (factors[r] · b)², 0)        with `factors` (r, k), `signs` (r,).

    The doubt is the variance of the fitted function over that of the noise: a leverage if all signs
    are 1, and a Gaussian process's variance with a prior and signs of −1. It is stored in factors,
    since their product would lose twice the digits. A row is outside if it has an excess, or more
    doubt than `most_doubt`.
    """

    low: Floats
    high: Floats
    factors: Floats
    signs: Floats
    prior: float
    most_doubt: float

    @property
    def ends(self) -> tuple[Floats, Floats]:
        """`low` and `high` with room for rounding: a season's cosine differs by compiler in its last bits."""
        room = 2e-9 * (self.high / 2 - self.low / 2)
        with np.errstate(over="ignore"):
            return self.low - room, self.high + room

    def excess(self, rows: Floats) -> Floats:
        """How far (n, d) raw rows (n, d) lie past each input's range."""
        return np.abs(rows - rows.clip(*self.ends))

    def doubt(self, basis: Floats) -> Floats:
        """The doubt (n,) at a basis (n, k)."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.fmin(self.prior + np.square(basis @ self.factors.T) @ self.signs, MOST_VARIANCE).clip(0)


@dataclass(frozen=True, eq=False)
class Clusters:
    """Ellipsoids that together hold the training rows, with `centers` and `metrics` (c, d):

        s_j = ‖metrics[j] (u − centers[j])‖²,    remoteness = max((Σ_j 1 / s_j²)^(−1/4) − 1, 0).

    That is 0 in any ellipsoid, and grows by about 1 with each radius from the nearest. It finds the
    holes that a few wide units span without any doubt. A remote row is outside, and each output's
    variance gains (growth · remoteness)², with `growth` (m,).
    """

    centers: Floats
    metrics: Floats
    growth: Floats

    def remoteness(self, U: Floats) -> Floats:
        """(n,) for scaled inputs (n, d)."""
        U, squares = U.clip(-1e50, 1e50), np.square(self.metrics)
        s = (
            np.square(U) @ squares.T
            - U @ (2 * squares * self.centers).T
            + (squares * self.centers**2).sum(axis=1)
        )
        return (np.sum(1 / np.square(s.clip(1e-6, 1e100)), axis=1) ** -0.25 - 1).clip(0)


@dataclass(frozen=True, eq=False)
class Noise:
    """How far a new observation falls from each output f, in the outputs' scaled space:

        log σ = clip(b · weights + interp(f, knots, heights), least, most)
        variance = σ² (1 + doubt) + Σ_i (drift[i] · excess[i])²

    `weights` is (k, m), `knots` and `heights` (t, m), `least` and `most` (m,), and `drift` (d, m).
    The knots rise strictly, and the curve is flat past them. `quantiles` (33, m) are those of
    the error over its standard deviation at SCORES, so for normal errors they are SCORES.
    """

    weights: Floats
    knots: Floats
    heights: Floats
    least: Floats
    most: Floats
    drift: Floats
    quantiles: Floats

    @classmethod
    def constant(cls, sd: Floats, units: int, inputs: int, quantiles: Floats = SCORES) -> Noise:
        """Noise of one size `sd` (m,) everywhere and no drift, with `quantiles` (33,) for every output."""
        m, level = len(sd), np.log(sd)
        weights, drift = np.zeros((units + inputs + 1, m)), np.zeros((inputs, m))
        return cls(
            weights, np.zeros((1, m)), level[None], level, level, drift, np.tile(quantiles[:, None], m)
        )

    def variances(self, basis: Floats, outputs: Floats, doubt: Floats, excess: Floats) -> Floats:
        """(n, m) around outputs (n, m)."""
        curves = [np.interp(*it) for it in zip(outputs.T, self.knots.T, self.heights.T, strict=True)]
        with np.errstate(over="ignore", invalid="ignore"):
            logs = (basis @ self.weights + np.transpose(curves)).clip(self.least, self.most)
            variances = np.exp(2 * logs) * (1 + doubt[:, None])
            for place in np.flatnonzero(excess.any(axis=0)):
                variances += np.square(excess[:, place, None] * self.drift[place])
        return variances

    def multipliers(self, coverage: float) -> tuple[Floats, Floats]:
        """How many standard deviations (m,) an interval's ends lie from the output: down, then up.

        Each end leaves out an equal share, unless the interval would then miss the output itself.
        """
        score = -NormalDist().inv_cdf((1 - checked_coverage(coverage)) / 2)
        stretch = max(score / SCORES[-1], 1)
        low, high = np.transpose([np.interp([-score, score], SCORES, it) for it in self.quantiles.T])
        return np.minimum(stretch * low, 0), np.maximum(stretch * high, 0)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A classifier has no `noise`: its probabilities say that."""

    domain: Domain
    noise: Noise | None = None
    clusters: Clusters | None = None

    def outside(self, rows: Floats, basis: Floats) -> NDArray[np.bool_]:
        """Which raw rows (n, d) lie outside the training rows."""
        found = self.domain.excess(rows).any(axis=1) | (self.domain.doubt(basis) > self.domain.most_doubt)
        if self.clusters:
            found |= self.clusters.remoteness(basis[:, -rows.shape[1] - 1 : -1]) > 0
        return found

    def deviations(self, rows: Floats, basis: Floats, outputs: Floats) -> Floats:
        """The standard deviations (n, m) of new observations around the scaled outputs (n, m)."""
        assert self.noise is not None
        variances = self.noise.variances(basis, outputs, self.domain.doubt(basis), self.domain.excess(rows))
        if self.clusters:
            remoteness = self.clusters.remoteness(basis[:, -rows.shape[1] - 1 : -1])
            variances += np.square(remoteness[:, None] * self.clusters.growth)
        return np.sqrt(np.fmin(variances, MOST_VARIANCE))

    def suits(self, units: int, inputs: int, outputs: int) -> bool:
        """Whether the arrays are those for a network of this size."""
        domain, noise, k = self.domain, self.noise, units + inputs + 1
        shapes: list[tuple[Floats, tuple[int, ...]]] = [
            (domain.low, (inputs,)),
            (domain.high, (inputs,)),
            (domain.factors, (*domain.signs.shape, k)),
            (domain.signs, (domain.signs.size,)),
        ]
        if noise is not None:
            curve = len(noise.knots) or 1, outputs
            shapes += [(noise.weights, (k, outputs)), (noise.knots, curve), (noise.heights, curve)]
            shapes += [(noise.least, (outputs,)), (noise.most, (outputs,)), (noise.drift, (inputs, outputs))]
            shapes += [(noise.quantiles, (len(SCORES), outputs))]
        if clusters := self.clusters:
            shapes += [(it, (len(clusters.centers), inputs)) for it in (clusters.centers, clusters.metrics)]
            shapes += [(clusters.growth, (outputs,))]
        return all(values.shape == shape for values, shape in shapes)


def checked_coverage(coverage: float) -> float:
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise ValueError(f"coverage must be a share between 0 and 1, such as 0.9, not {coverage!r}")
    return float(coverage)
