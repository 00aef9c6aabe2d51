"""The rows as a kernel sees them: inputs as they are or as logs, a trend along each, and a bent target."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.random import Generator
from numpy.typing import NDArray

from ... import tuning
from ...kernels.compile import Floats
from ...kernels.forward import BEND, OFFSET, SCALE, SHIFT
from ...model.scaling import Scaling
from ...model.target import Target
from ..data.dataset import Rows
from .kernel import Kernel

#: The centres of the units that make up a trend, for an input that runs from −1 to 1.
GRID = np.linspace(-1.4, 1.4, tuning.TREND_UNITS)
_CHECKS = 120


def radial(activation: str, squares: Floats) -> tuple[Floats, Floats]:
    """φ and dφ/ds at squared distances s of any shape. The caps keep slow subnormal numbers out."""
    if activation == "gaussian":
        values = np.exp(-np.minimum(squares, 200))
        return values, -values
    if activation == "matern":
        r = np.sqrt(5 * np.minimum(squares, 8000))
        tail = np.exp(-r)
        return (1 + r + r * r / 3) * tail, -5 / 6 * (1 + r) * tail
    inverse = 1 / (1 + squares)
    if activation == "inverse_quadratic":
        return inverse, -inverse * inverse
    root = np.sqrt(inverse)
    return root, -0.5 * root * inverse


@cache
def trend_mixture(activation: str) -> Floats:
    """The weights (units, degree) with which the units on GRID add up to Legendre's polynomials."""
    places = np.linspace(-1.05, 1.05, 101)
    units = radial(activation, ((places[:, None] - GRID) / tuning.TREND_WIDTHS[activation]) ** 2)[0]
    polynomials = legendre.legvander(places, tuning.TREND_DEGREE)[:, 1:]
    return np.asarray(np.linalg.lstsq(units, polynomials, rcond=1e-9)[0], float)


class View(NamedTuple):
    """Rows as the linear term and the units see them, each (n, d), and their trends' terms (n, d, degree)."""

    straight: Floats
    Z: Floats
    trends: Floats


@dataclass(frozen=True, eq=False)
class Design:
    """Distinct `rows`, with the `scaling` and `target` that they have when nothing is logged or bent."""

    rows: Rows
    scaling: Scaling
    target: Target
    _views: dict[tuple[Any, ...], View] = field(default_factory=dict, init=False)

    @cached_property
    def varied(self) -> NDArray[np.bool_]:
        """Which inputs (d,) take three values or more, so that a curve differs from a line."""
        return np.count_nonzero(np.diff(np.sort(self.rows.X, axis=0), axis=0), axis=0) > 1

    @cached_property
    def loggable(self) -> NDArray[np.bool_]:
        """Which inputs (d,) a kernel with `log_inputs` takes the log of."""
        return self.varied & _suit_logs(self.rows.X)

    @cached_property
    def logged_scaling(self) -> Scaling:
        table, which = self.scaling.table.copy(), self.loggable
        X, offset, scale = self.rows.X[:, which], table[OFFSET, which], table[SCALE, which]
        least = np.maximum(X.min(axis=0), 1e-10 * scale)
        angles = np.arcsinh(1e4 * (X / least))  # From 10,000 up, an asinh is a log to eight digits.
        gain = 1 / angles.std(axis=0)
        table[BEND : SHIFT + 1, which] = 1e4 * (scale / least), -offset / scale, gain, -gain * angles.mean(0)
        return replace(self.scaling, table=table)

    def scaling_for(self, kernel: Kernel) -> Scaling:
        return self.logged_scaling if kernel.log_inputs else self.scaling

    def box(self, kernel: Kernel) -> tuple[Floats, Floats]:
        """The middle (d,) of the scaled rows, and half their range with a gap between two rows added."""
        Z = self.view(kernel._replace(curved=False)).Z
        low, high = Z.min(axis=0), Z.max(axis=0)
        return (low + high) / 2, np.where(high > low, high - low, 2.0) * (0.5 + 1 / len(Z))

    def lines(self, kernel: Kernel) -> NDArray[np.bool_]:
        """Which inputs (d,) have the linear term as the first term of their trend, and not their log."""
        return ~(self.loggable & kernel.log_inputs & kernel.curved)

    def view(self, kernel: Kernel, of_checks: bool = False) -> View:
        """Of the design's own rows, or of its `checks`."""
        key = kernel.curved and kernel.activation, kernel.log_inputs, of_checks
        if key not in self._views:
            self._views[key] = self.view_of(kernel, self.checks if of_checks else self.rows.X)
        return self._views[key]

    def view_of(self, kernel: Kernel, X: Floats) -> View:
        straight, Z = map(np.ascontiguousarray, self.scaling_for(kernel).apply(X))
        if not kernel.curved:
            return View(straight, Z, straight[:, :, None])
        middle, reach = self.box(kernel)
        offsets = (((Z - middle) / reach)[:, :, None] - GRID) / tuning.TREND_WIDTHS[kernel.activation]
        terms = radial(kernel.activation, offsets**2)[0] @ trend_mixture(kernel.activation)
        terms *= self.varied[:, None]
        terms[:, :, 0] = np.where(self.lines(kernel), straight / reach, terms[:, :, 0])
        return View(straight, Z, terms)

    def new_rows(self, count: int, rng: Generator) -> Floats:
        """Raw rows (count, d) like the design's own, and equal to none of them.

        Each input is drawn from its own values or between them, with the design's correlations in rank.
        """
        Z = self.scaling.apply(self.rows.X)[1]
        n, ordered = len(Z), np.sort(Z, axis=0)
        ranks = np.transpose(
            [
                (it.searchsorted(z) + it.searchsorted(z, "right")) / 2
                for it, z in zip(ordered.T, Z.T, strict=True)
            ]
        )
        ranks = (ranks - n / 2) / (ranks.std(axis=0) + 1e-9)
        scores = rng.normal(size=(count, n)) @ ranks / n**0.5 + 0.3 * rng.normal(size=(count, Z.shape[1]))
        places = (scores.argsort(axis=0).argsort(axis=0) + rng.random(scores.shape)) / count * (n + 1)
        gap = (ordered[-1] - ordered[0]) / (2 * n) * self.varied
        knots = np.vstack([ordered[0] - gap, ordered, ordered[-1] + gap])
        columns = [np.interp(at, np.arange(n + 2), it) for at, it in zip(places.T, knots.T, strict=True)]
        # Or a row of flags and codes would come back as it is.
        return self.scaling.raw(np.transpose(columns) + 0.01 * rng.normal(size=scores.shape))

    @cached_property
    def checks(self) -> Floats:
        """The new rows at which all kernels are compared."""
        return self.new_rows(_CHECKS, np.random.default_rng(0))

    @cached_property
    def noise_factors(self) -> Floats:
        """Each row's noise variance (n,) over a typical row's."""
        return np.median(self.rows.weights) / np.maximum(self.rows.weights, 1e-30 * self.rows.weights.max())

    @cached_property
    def span(self) -> tuple[Floats, Floats]:
        """The middle and half the range (m,) of `rows.Y`."""
        low, high = self.rows.Y.min(axis=0), self.rows.Y.max(axis=0)
        return (high + low) / 2, np.where(high > low, (high - low) / 2, 1.0)

    @cached_property
    def T(self) -> Floats:
        """The targets (n, m), each from −1 to 1, or 0 if constant."""
        return (self.rows.Y - self.span[0]) / self.span[1]

    @cached_property
    def shares(self) -> Floats:
        """Each output's share (m,) in the likelihood. They count as one, for they may all be alike."""
        varies = self.T.any(axis=0)
        return varies / varies.sum()

    @cached_property
    def unbent_target(self) -> Target:
        """The target whose outputs are `T`."""
        target, (middle, half) = self.target, self.span
        return replace(target, offset=target.offset + target.scale * middle, scale=target.scale * half)

    @property
    def has_loggable_target(self) -> bool:
        target = self.unbent_target
        sizes = (np.sign(target.offset) * (target.offset + target.scale * self.T))[:, self.shares > 0]
        return bool(_have_logs(sizes).all() and _suit_logs(sizes).mean() > 0.5)

    @property
    def is_field(self) -> bool:
        return bool(np.count_nonzero(self.shares) > tuning.FITTED_OUTPUTS)

    @cached_property
    def sample(self) -> "Design":
        """The design with a few of its outputs, which tell as much about a kernel as hundreds."""
        if not self.is_field:
            return self
        target, most = self.target, tuning.FITTED_OUTPUTS
        # Spread over the outputs, more densely where these vary more.
        totals = np.cumsum(np.sqrt(target.scale) * self.shares)
        kept = totals.searchsorted((np.arange(most) + 0.5) / most * totals[-1])
        rows = Rows(self.rows.X, self.rows.Y[:, kept], self.rows.weights)
        return Design(rows, self.scaling, Target(target.offset[kept], target.scale[kept]))

    def bends(self, kernel: Kernel) -> Floats:
        """The κ (m,) of the outputs log(1 + κ T) / κ that the kernel describes. None is exactly 0."""
        target = self.unbent_target
        if kernel.link == "none":
            return np.full(len(target.scale), 1e-100)
        if kernel.link == "log":
            bends = target.scale / np.where(target.scale > 0, target.offset, 1)
        else:
            bends = np.full(len(target.scale), np.tanh(kernel.bend[0]) / 1.1)  # Its pole keeps off the rows.
        return np.where(np.abs(bends) < 1e-8, 1e-8, bends)

    def target_for(self, kernel: Kernel) -> Target:
        return replace(
            self.unbent_target, bend=self.bends(kernel) * (kernel.link != "none") * (self.shares > 0)
        )


def _have_logs(values: Floats) -> NDArray[np.bool_]:
    """Which columns of values (n, k) are positive, within the ten decades that rounding leaves."""
    return values.min(axis=0) > 1e-10 * values.max(axis=0).clip(0)


def _suit_logs(values: Floats) -> NDArray[np.bool_]:
    """Which columns of values (n, k) are positive, and keep clear of 0 or are made less skewed by a log.

    The log of a column that merely happens to be positive would put new rows far outside the old.
    Over a narrow range a log is a line.
    """
    low, high = values.min(axis=0), values.max(axis=0)
    which = _have_logs(values) & (low < 0.95 * high)
    shares = values[:, which] / high[which]
    plain, logged = (
        np.abs((((it - it.mean(0)) / it.std(0)) ** 3).mean(0)) for it in (shares, np.log(shares))
    )
    which[which] = (shares.min(axis=0) > 0.05 + 2 / len(values)) | (logged < plain - 0.3)
    return which
