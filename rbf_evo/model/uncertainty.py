"""How far a network's answers can be trusted, from a few stored arrays and no training row.

All parts read the network's basis b = [φ_1 … φ_h, u_1 … u_d, 1], of length k = h + d + 1.
"""

from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from .arrays import Finite
from .export.program import Program
from .part import check_shapes, plain, read
from .target import Target

#: The standard normal's quantiles at which `Noise.quantiles` holds those of the errors.
SCORES = np.linspace(-4, 4, 33)
#: Keeps the arithmetic finite for a row that lies absurdly far away.
_MOST_VARIANCE = 1e300


@dataclass(frozen=True, eq=False)
class Domain:
    """Where the training rows lay. For raw inputs x,

        excess = max(low − x, x − high, 0)
        doubt = max(prior + Σ_r signs[r] · (factors[r] · b)², 0)

    The doubt is the variance of the fitted function over that of the noise: a leverage if all signs
    are 1, and a Gaussian process's variance with a prior and signs of −1. It is stored in factors,
    since their product would lose twice the digits. A row is outside if it has an excess, or more
    doubt than `most_doubt`.
    """

    low: Annotated[Floats, "d"]
    high: Annotated[Floats, "d"]
    factors: Annotated[Floats, "r k"]
    signs: Annotated[Floats, "r"]
    prior: Finite
    most_doubt: Finite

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
            return np.fmin(self.prior + np.square(basis @ self.factors.T) @ self.signs, _MOST_VARIANCE).clip(
                0
            )

    def export(self, program: Program, scales: Floats) -> None:
        """`doubt`, whether a row is `strange`, and `excess` over the inputs' `scales` (d,), so that its
        square fits any float."""
        program.add(
            f"""
            excess = abs(raw - minimum(maximum(raw, SEEN_LOW), SEEN_HIGH))
            excess = inner(minimum(excess * PER_SCALE, {program.largest**0.5:g}))""",
            program.outer,
            seen_low=self.ends[0],
            seen_high=self.ends[1],
            per_scale=1 / np.abs(scales),
        )
        # With a row of zeros, no table is empty.
        _on_basis(program, "factors", np.pad(self.factors, ((0, 1), (0, 0))).T, len(scales))
        program.add(
            f"""
            doubt = maximum(minimum((factors * factors) @ SIGNS + PRIOR, {program.largest:g}), 0.0)
            strange = (excess @ ONES > 0.0) | (doubt > MOST_DOUBT)""",
            signs=np.append(self.signs, 0.0)[:, None],
            prior=float(self.prior),
            ones=np.ones((len(scales), 1)),
            most_doubt=float(self.most_doubt),
        )


@dataclass(frozen=True, eq=False)
class Clusters:
    """Ellipsoids that together hold the training rows:

        s_j = ‖metrics[j] (u − centers[j])‖²,    remoteness = max((Σ_j 1 / s_j²)^(−1/4) − 1, 0).

    That is 0 in any ellipsoid, and grows by about 1 with each radius from the nearest. It finds the
    holes that a few wide units span without any doubt. A remote row is outside, and each output's
    variance gains (growth · remoteness)².
    """

    centers: Annotated[Floats, "c d"]
    metrics: Annotated[Floats, "c d"]
    growth: Annotated[Floats, "m"]

    def remoteness(self, basis: Floats) -> Floats:
        """(n,) at a basis (n, k)."""
        U, squares = basis[:, -self.centers.shape[1] - 1 : -1].clip(-1e50, 1e50), np.square(self.metrics)
        s = (
            np.square(U) @ squares.T
            - U @ (2 * squares * self.centers).T
            + (squares * self.centers**2).sum(axis=1)
        )
        return (np.sum(1 / np.square(s.clip(1e-6, 1e100)), axis=1) ** -0.25 - 1).clip(0)

    def export(self, program: Program) -> None:
        program.add(
            f"""
            within = distances(u, MIDDLES, STRETCHES)
            nearness = 1.0 / minimum(maximum(within, 1e-6), {min(program.largest**0.5, 1e100):g})
            remoteness = maximum(1.0 / sqrt(sqrt((nearness * nearness) @ EACH)) - 1.0, 0.0)
            strange = strange | (remoteness > 0.0)""",
            middles=self.centers,
            stretches=self.metrics,
            each=np.ones((len(self.centers), 1)),
        )


@dataclass(frozen=True, eq=False)
class Noise:
    """How far a new observation falls from each output f, in the outputs' scaled space:

        log σ = clip(b · weights + interp(f, knots, heights), least, most)
        variance = σ² (1 + doubt) + Σ_i (drift[i] · excess[i])²

    The knots rise strictly, and the curve is flat past them. `quantiles` are those of the error over its
    standard deviation at SCORES, so for normal errors they are SCORES.
    """

    weights: Annotated[Floats, "k m"]
    knots: Annotated[Floats, "t m"]
    heights: Annotated[Floats, "t m"]
    least: Annotated[Floats, "m"]
    most: Annotated[Floats, "m"]
    drift: Annotated[Floats, "d m"]
    quantiles: Annotated[Floats, "33 m"]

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

        Each end leaves out as many observations, unless the interval would then miss the output itself.
        """
        score = -NormalDist().inv_cdf((1 - checked_coverage(coverage)) / 2)
        stretch = max(score / SCORES[-1], 1)
        low, high = np.transpose([np.interp([-score, score], SCORES, it) for it in self.quantiles.T])
        return np.minimum(stretch * low, 0), np.maximum(stretch * high, 0)

    def export(self, program: Program, scales: Floats) -> None:
        """`variance`, from what `Domain.export` gives."""
        slopes = np.pad(np.diff(self.heights, axis=0) / np.diff(self.knots, axis=0), ((1, 1), (0, 0))).T
        program.add("point = f")
        program.piecewise(list(zip(self.knots.T, self.heights.T, slopes, 0 * slopes, strict=True)))
        _on_basis(program, "level", self.weights, len(scales))
        program.add(
            """
            level = minimum(maximum(level + curve, LEAST), MOST)
            variance = exp(2.0 * level) * (1.0 + doubt) + (excess * excess) @ DRIFT""",
            least=self.least,
            most=self.most,
            drift=np.square(self.drift * scales[:, None]),
        )


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A classifier has no `noise`: its probabilities say that."""

    domain: Domain
    noise: Noise | None = None
    clusters: Clusters | None = None

    def outside(self, rows: Floats, basis: Floats) -> NDArray[np.bool_]:
        """Which raw rows (n, d) lie outside the training rows."""
        found = self.domain.excess(rows).any(axis=1) | (self.domain.doubt(basis) > self.domain.most_doubt)
        return found | (self.clusters.remoteness(basis) > 0) if self.clusters else found

    def deviations(self, rows: Floats, basis: Floats, outputs: Floats) -> Floats:
        """The standard deviations (n, m) of new observations around the scaled outputs (n, m)."""
        assert self.noise is not None
        variances = self.noise.variances(basis, outputs, self.domain.doubt(basis), self.domain.excess(rows))
        if self.clusters:
            variances += np.square(self.clusters.remoteness(basis)[:, None] * self.clusters.growth)
        return np.sqrt(np.fmin(variances, _MOST_VARIANCE))

    def check_shapes(self, sizes: dict[str, int]) -> None:
        for part in filter(None, (self.domain, self.noise, self.clusters)):
            check_shapes(part, sizes)

    def stored(self) -> Any:
        return plain(self)

    @classmethod
    def from_stored(cls, record: Any, sizes: dict[str, int]) -> "Uncertainty":
        uncertainty = read(record, cls, sizes)
        uncertainty.check_shapes(sizes)
        return uncertainty

    def export(
        self, program: Program, scales: Floats, target: Target, coverage: float, closed: Floats | None
    ) -> None:
        """Give "outside", and for regression "std", "low" and "high". `scales` (d,) are the inputs', and
        `closed` is that of the columns, unless all are plain numbers."""
        self.domain.export(program, scales)
        if closed is not None:
            unknown = "(inner(missing) - inner(gap)) @ CLOSED > 0.0"
            program.add(f"strange = strange | ({unknown})", closed=closed[:, None])
        if self.clusters:
            self.clusters.export(program)
        program.add('yield "outside", strange')
        if self.noise is None:
            return
        self.noise.export(program, scales)
        if self.clusters:
            program.add(
                "variance = variance + remoteness * remoteness * GROWTH", growth=self.clusters.growth**2
            )
        program.add(f"spread = outer(sqrt(minimum(variance, {program.largest:g})))\nmiddle = outer(f)")
        target.export_stretch(program)
        program.add('yield "std", deviation')
        for answer, name, multiplier in zip(
            ("low", "high"), ("DOWN", "UP"), self.noise.multipliers(coverage), strict=True
        ):
            program.add(f"end = middle + {name} * spread", program.outer, **{name.lower(): multiplier})
            target.export(program, "end")
            program.add(f'yield "{answer}", end')


def checked_coverage(coverage: float) -> float:
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise ValueError(f"coverage must be a share between 0 and 1, such as 0.9, not {coverage!r}")
    return float(coverage)


def _on_basis(program: Program, name: str, matrix: Floats, inputs: int) -> None:
    """The variable `name` = [φ, u, 1] @ matrix (k, width)."""
    units, linear, one = matrix[: -inputs - 1], matrix[-inputs - 1 : -1], matrix[-1]
    text = f"{name} = phi @ BY_UNITS + u @ BY_INPUTS + BY_ONE"
    program.add(text, by_units=units, by_inputs=linear, by_one=one)
