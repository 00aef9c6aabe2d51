"""The rows as a kernel sees them: inputs as they are or as logs, a trend along each, and a bent target."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..data.dataset import Rows
from ..data.synthetic import box_rows, nudged, synthetic_rows, varied_inputs
from ..kernels.activations import ACTIVATIONS, radial
from ..kernels.compile import Floats
from ..kernels.forward import BEND, OFFSET, SCALE, SHIFT
from ..model.scaling import Scaling
from ..model.target import Target
from .kernel import Kernel

#: A trend is a polynomial of this degree at most, made of this many units.
_TREND_DEGREE, TREND_UNITS = 8, 12
#: A kernel's form is sought on this many of the rows and of the outputs, which tell as much as all.
SAMPLE_ROWS, _SAMPLE_OUTPUTS = 160, 12
#: The centres of the units that make up a trend, for an input that runs from −1 to 1.
GRID = np.linspace(-1.4, 1.4, TREND_UNITS)
#: Two rows crowd each other within this fraction of the usual distance from a place in the box to a row.
_CROWDING = 0.5
_CHECKS, _OUTERMOST, _MOST_REMEMBERED = 80, 4, 24
#: A step along a known slope, in deviations of the input. A shorter one would drown in rounding.
_SLOPE_STEP, _MOST_WITH_SLOPES = 3e-3, 700
Found = TypeVar("Found")


@cache
def trend_mixture(activation: str) -> Floats:
    """The weights (units, degree) with which the units on GRID add up to Legendre's polynomials."""
    places = np.linspace(-1.05, 1.05, 101)
    units = radial(activation, ((places[:, None] - GRID) / ACTIVATIONS[activation].trend_width) ** 2)[0]
    polynomials = legendre.legvander(places, _TREND_DEGREE)[:, 1:]
    return np.asarray(np.linalg.lstsq(units, polynomials, rcond=1e-9)[0], float)


def with_slopes(rows: Rows, scaling: Scaling) -> Rows:
    """The rows, and after them one for each known slope, a short step along it: indirect gradient-enhanced
    kriging. Slopes are left out past _MOST_WITH_SLOPES rows in all."""
    if rows.slopes is None:
        return rows
    which, inputs = np.argwhere(~np.isnan(rows.slopes).any(axis=1))[: max(_MOST_WITH_SLOPES - len(rows), 0)].T
    X, each, middle = rows.X[which], np.arange(len(which)), np.median(rows.X, axis=0)[inputs]
    steps = _SLOPE_STEP * scaling.table[SCALE, inputs] * np.where(X[each, inputs] > middle, -1, 1)
    X[each, inputs] += steps
    Y = rows.Y[which] + steps[:, None] * rows.slopes[which, :, inputs]
    return Rows(np.vstack([rows.X, X]), np.vstack([rows.Y, Y]), np.r_[rows.weights, rows.weights[which]])


def work_of(rows: int, inputs: int) -> float:
    """See `Design.work`."""
    return 3e6 + (800.0 + 30 * inputs) * rows**2 + 3.0 * rows**3 + 2e4 * inputs**2 + 300.0 * inputs**3


class View(NamedTuple):
    """Rows as the linear term and the units see them, each (n, d), and their trends' terms (n, d, degree)."""

    straight: Floats
    Z: Floats
    trends: Floats


@dataclass(frozen=True, eq=False)
class Design:
    """Distinct `rows`, with the `scaling` and `target` that they have when nothing is logged or bent.

    A kernel may take any of the `activations`, `logs` of the inputs, `links`, and `ridges`, which need a full
    norm.
    """

    rows: Rows
    scaling: Scaling
    target: Target
    activations: tuple[str, ...]
    logs: bool = True
    links: bool = True
    ridges: bool = True
    #: The design that this is a part of. A kernel's numbers mean the same in both, as they share its frame.
    whole: "Design | None" = None
    _views: dict[tuple[Any, ...], View] = field(default_factory=dict, init=False)
    _memory: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False)

    def remembered(self, key: tuple[Any, ...], work_out: Callable[[], Found]) -> Found:
        """What follows from a kernel is free of chance, and several folds or scores ask for the same."""
        if (found := self._memory.get(key)) is None:
            if len(self._memory) >= _MOST_REMEMBERED:
                self._memory.clear()
            found = self._memory[key] = work_out()
        return found

    @cached_property
    def choices(self) -> dict[str, tuple[Any, ...]]:
        """The values that each of a kernel's choices may take.

        One input needs no curve beside its units, and a field has no one bend or curve.
        """
        if self.whole:
            return self.whole.choices
        links = ["bent"] * (not self.is_field) + ["log"] * self._has_loggable_target
        curved = len(self.varied) > 1 and self.varied.any() and not self.is_field
        return {
            "activation": self.activations,
            "log_inputs": (False, True) if self.logs and self.loggable.any() else (False,),
            "link": ("none", *links * self.links),
            "curved": (False, True) if curved else (False,),
        }

    def allowed(self, kernel: Kernel) -> Kernel:
        """The nearest kernel that suits these rows. It may come from others, which had a log."""
        return kernel._replace(
            **{gene: it[0] for gene, it in self.choices.items() if getattr(kernel, gene) not in it}
        )

    @property
    def work(self) -> float:
        """What one evaluation of the likelihood and its derivatives is worth in operations."""
        return work_of(*self.rows.X.shape)

    @cached_property
    def varied(self) -> NDArray[np.bool_]:
        """Which inputs (d,) take three values or more, so that a curve differs from a line."""
        return (
            self.whole.varied if self.whole else varied_inputs(self.rows.X, self.scaling.warps.coded_inputs)
        )

    @cached_property
    def loggable(self) -> NDArray[np.bool_]:
        """Which inputs (d,) a kernel with `log_inputs` takes the log of."""
        return self.whole.loggable if self.whole else self.varied & _suit_logs(self.rows.X)

    @cached_property
    def logged_scaling(self) -> Scaling:
        if self.whole:
            return replace(self.scaling, table=self.whole.logged_scaling.table)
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
        Z = (self.whole or self).view(kernel._replace(curved=False)).Z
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
        offsets = (((Z - middle) / reach)[:, :, None] - GRID) / ACTIVATIONS[kernel.activation].trend_width
        terms = radial(kernel.activation, offsets**2)[0] @ trend_mixture(kernel.activation)
        terms *= self.varied[:, None]
        terms[:, :, 0] = np.where(self.lines(kernel), straight / reach, terms[:, :, 0])
        return View(straight, Z, terms)

    @cached_property
    def checks(self) -> Floats:
        """The new rows at which all kernels are compared: near the rows, and anywhere in their box."""
        rng = np.random.default_rng(0)
        near = synthetic_rows(self.rows.X, self.scaling, _CHECKS, rng)
        anywhere = box_rows(self.rows.X, self.varied, _CHECKS, np.random.default_rng(0))
        return np.concatenate([near, nudged(self.scaling.apply(anywhere)[1], self.scaling, rng)])

    @cached_property
    def noise_factors(self) -> Floats:
        """Each row's noise variance (n,) over a typical row's."""
        return np.median(self.rows.weights) / np.maximum(self.rows.weights, 1e-30 * self.rows.weights.max())

    @cached_property
    def span(self) -> tuple[Floats, Floats]:
        """The middle and half the range (m,) of `rows.Y` and 0, its mean over all folds."""
        Y = (self.whole if self.whole and self.whole.target == self.target else self).rows.Y
        low, high = Y.min(axis=0, initial=0), Y.max(axis=0, initial=0)
        return (high + low) / 2, np.where(high > low, (high - low) / 2, 1.0)

    @cached_property
    def T(self) -> Floats:
        """The targets (n, m), each within −1 to 1."""
        return (self.rows.Y - self.span[0]) / self.span[1]

    @cached_property
    def emphases(self) -> Floats:
        """Each output's weight (m,) in the likelihood. They count as one, for they may all be alike."""
        varies = np.ptp(self.T, axis=0) > 0
        return varies / varies.sum()

    @property
    def _has_loggable_target(self) -> bool:
        values = self.target.values(self.rows.Y.copy())[:, self.emphases > 0]
        sizes = np.sign(self.target.offset[self.emphases > 0]) * values
        return bool(_have_logs(sizes).all() and _suit_logs(sizes).mean() > 0.5)

    @property
    def is_field(self) -> bool:
        return bool(np.count_nonzero(self.emphases) > _SAMPLE_OUTPUTS)

    @cached_property
    def sample(self) -> "Design":
        """A few of the rows, which lie in a random order, and a few of the outputs. The rows with the
        outermost targets are among them, or it could miss a narrow peak."""
        order = np.arange(len(self.rows))
        order[np.argsort(-np.abs(self.rows.Y).max(axis=1), kind="stable")[:_OUTERMOST]] = -1
        rows, target = self.rows[np.sort(np.argsort(order, kind="stable")[:SAMPLE_ROWS])], self.target
        if self.is_field:  # Spread over the outputs, more densely where these vary more.
            totals = np.cumsum(np.sqrt(target.scale) * self.emphases)
            kept = totals.searchsorted((np.arange(_SAMPLE_OUTPUTS) + 0.5) / _SAMPLE_OUTPUTS * totals[-1])
            rows, target = replace(rows, Y=rows.Y[:, kept]), Target(target.offset[kept], target.scale[kept])
        if rows.Y.shape == self.rows.Y.shape or not np.ptp(rows.Y, axis=0).any():
            return self
        return replace(self, rows=rows, target=target, whole=self.whole or self)

    @cached_property
    def thinned(self) -> "Design":
        """Without the rows that crowd an earlier one."""
        Z, places = (self.scaling.apply(it)[1] for it in (self.rows.X, self.checks[_CHECKS:]))
        near = cdist(Z, Z) < _CROWDING * np.median(cdist(places, Z).min(axis=1))
        kept = np.ones(len(Z), bool)
        for row in range(len(Z)):
            kept[row + 1 :] &= ~(kept[row] & near[row, row + 1 :])
        if kept.sum() < 4 or not np.ptp(self.rows.Y[kept], axis=0).any():
            return self
        return replace(self, rows=self.rows[kept], whole=self.whole or self)

    def bends(self, kernel: Kernel) -> Floats:
        """The κ (m,) of the outputs log(1 + κ T) / κ that the kernel describes. None is exactly 0."""
        (middle, half), target = self.span, self.target
        if kernel.link == "none":
            return np.full(len(half), 1e-100)
        if kernel.link == "log":
            bends = (
                target.scale
                * half
                / np.where(self.emphases > 0, target.offset + target.scale * middle, np.inf)
            )
        else:
            bends = np.full(len(half), np.tanh(kernel.bend[0]) / 1.1)  # Its pole keeps off the rows.
        return np.where(np.abs(bends) < 1e-8, 1e-8, bends)

    def link(self, kernel: Kernel) -> tuple[Target, Floats, Floats]:
        """The same link on the scale of `rows.Y`: a network's target, and the `gain` and `shift` (m,) that
        turn the kernel's outputs into that network's."""
        (middle, half), bends = self.span, self.bends(kernel)
        gain = half - bends * middle
        bend = bends / gain * (kernel.link != "none")
        return replace(self.target, bend=bend), gain, -np.log1p(-bends * middle / half) * gain / bends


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
    fractions = values[:, which] / high[which]
    plain, logged = (
        np.abs((((it - it.mean(0)) / it.std(0)) ** 3).mean(0)) for it in (fractions, np.log(fractions))
    )
    which[which] = (fractions.min(axis=0) > 0.05 + 2 / len(values)) | (logged < plain - 0.3)
    return which
