"""Which rows hold a grossly wrong cell. They are left out of a fit whole.

A cell is *far* if a gap parts it from the rest of its column that the column's own tail does not
explain. That alone does not make it wrong. Its row stays if the other rows predict its target, or
if the far rows predict each other. Data without far cells cost one sort of each column.

A *fill value* stands for "unknown" or "failed". It is a far value other than 0 that repeats exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from ..model.columns import Columns
from ..model.columns.column import VALUE

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

#: With fewer ordinary rows than this, none can be called far.
_LEAST_ORDINARY_ROWS = 7
#: How often a true tail may show a gap that is taken for too wide: before a fill value, and otherwise.
_FILL_CHANCE, _GAP_CHANCE = 1e-2, 1e-3
#: A narrower gap than this, in ranges of the other values, leaves a cell little room to do harm.
_GAP = 1.5
#: A repeated value may be a true plateau up to this many ranges away, and further where all values repeat,
#: because there are at most the last number of them.
_PLATEAU_GAP, _LEVEL_GAP, _FEW_LEVELS = 10, 1000, 20
#: More far rows than this fraction are a kind of their own, which new rows will show too, so they are fitted.
#: The second fraction holds for a few rows, and for a target's fill values, which teach nothing.
_MOST_FAR, _MOST_WRONG, _FEW_FAR = 0.05, 0.4, 10
#: With more true far rows than this, some can be held out and predicted from the others.
_MOST_ISOLATED = 5
_TAIL_VALUES, _MOST_FILLS, _SAMPLE_ROWS = 30, 5, 2000


class _Gap(NamedTuple):
    """The `first` value past a gap. `fill` says that those past it repeat, and `absurd` that they also lie
    too far out to mean anything."""

    first: float
    fill: bool
    absurd: bool


class _Group(NamedTuple):
    """Rows whose cells in one column lie past one gap."""

    column: int
    rows: Indices
    fill: bool
    absurd: bool


class Outliers(NamedTuple):
    """The `rows` (k,) to set aside, and the `columns` (k,) of their wrong cells: inputs, then targets.

    `limits` (2, d) are each input's wrong cells that lie nearest below and above its others, or infinite.
    `isolated` rows are the true ones that lie far out and nearly alone. They are to be fitted, but must
    neither set the scale of the others nor be held out: no network could predict them unseen.
    """

    rows: Indices
    columns: Indices
    limits: Floats
    isolated: Indices

    @classmethod
    def none(cls, inputs: int) -> "Outliers":
        rows = np.empty(0, np.intp)
        return cls(rows, rows, np.tile([[-np.inf], [np.inf]], inputs), rows)

    def sparing(self, held_out: Mask) -> "Outliers":
        """No verdict, if it took most of the caller's training rows or most of their validation rows."""
        lost, given = (np.bincount(marks, minlength=2) for marks in (held_out[self.rows], held_out))
        return self.none(self.limits.shape[1]) if (2 * lost > given).any() else self


def amounts(columns: Columns | None, inputs: int) -> Mask:
    """Which inputs (d,) are amounts that have no natural end, unlike flags, categories and seasons."""
    if columns is None:
        return np.ones(inputs, bool)
    pairs = [(column.kind, it.take) for column in columns.sources for it in column.inputs]
    return np.array([kind in ("number", "date") and take == VALUE for kind, take in pairs]) & (
        columns.codes == 0
    )


def find_outliers(X: Floats, Y: Floats, weights: Floats, can_be_far: Mask, classes: bool) -> Outliers:
    """Judge distinct rows X (n, d) with raw targets Y (n, m), or with class numbers (n, 1).

    Only the inputs that `can_be_far` (d,) marks are looked at.
    """
    n, d = X.shape
    columns = {int(k): X[:, k] for k in np.flatnonzero(can_be_far)}
    columns |= {} if classes else {d + s: cells for s, cells in enumerate(Y.T)}
    with np.errstate(all="ignore"):  # A wrong cell may be near the largest float.
        groups = [group for k, cells in columns.items() for group in _far_groups(k, cells, weights, k >= d)]
        if _ordinary(n, groups).mean() < 0.5:  # Far inputs are the rule in this table.
            groups = [group for group in groups if group.column >= d]
        ordinary = _ordinary(n, groups)
        if not groups or ordinary.sum() < max(_LEAST_ORDINARY_ROWS, n / 2):
            return Outliers.none(d)
        groups = _with_filled_rows(groups, columns)
        sample = np.flatnonzero(ordinary)[:: -(-n // max(_SAMPLE_ROWS, 4 * d))]
        wrong = _wrong_with_classes(X, Y, groups) if classes else _wrong_with_values(X, Y, sample, groups)

    blamed, (low, high), limits = np.empty(n, np.intp), _box(X, ~wrong), Outliers.none(d).limits
    for column, rows, *_ in groups:
        blamed[rows] = column
    cells = X[wrong]  # One may lie so near that it is no reason to doubt the trend.
    limits[0] = cells.max(axis=0, where=cells < 2 * low - high, initial=-np.inf)
    limits[1] = cells.min(axis=0, where=cells > 2 * high - low, initial=np.inf)

    true, (low, high) = np.flatnonzero(~ordinary & ~wrong), _box(X, ordinary)
    isolated = true[((X[true] < low) | (X[true] > high)).any(axis=1)]
    # If only the far rows' targets vary, they must set the scale.
    if classes or len(np.unique(X[isolated], axis=0)) > _MOST_ISOLATED or not np.ptp(Y[sample], 0).all():
        isolated = isolated[:0]
    return Outliers(np.flatnonzero(wrong), blamed[wrong], limits, isolated)


def _ordinary(rows: int, groups: list[_Group]) -> Mask:
    ordinary = np.ones(rows, bool)
    for group in groups:
        ordinary[group.rows] = False
    return ordinary


def _box(X: Floats, rows: Mask) -> tuple[Floats, Floats]:
    return X.min(0, where=rows[:, None], initial=np.inf), X.max(0, where=rows[:, None], initial=-np.inf)


def _far_groups(column: int, cells: Floats, weights: Floats, is_target: bool) -> list[_Group]:
    groups = []
    for sign, gaps in zip((-1, 1), _gaps(cells), strict=True):
        taken = np.zeros(len(cells), bool)
        for first, fill, absurd in gaps:
            far = sign * cells >= first
            most = _MOST_WRONG if (fill and is_target) or far.sum() <= _FEW_FAR else _MOST_FAR
            if weights[far].sum() > weights.sum() * most:
                break
            groups.append(_Group(column, np.flatnonzero(far & ~taken), fill, absurd))
            taken = far
    return groups


def _with_filled_rows(groups: list[_Group], columns: dict[int, Floats]) -> list[_Group]:
    """A far value also repeats if it stands in several columns."""
    values = [np.unique(columns[it.column][it.rows]) for it in groups]
    shared, counts = np.unique(np.concatenate(values), return_counts=True)
    return [
        group._replace(fill=True, absurd=True)
        if np.isin(own, shared[counts > 1]).all() and own.all()
        else group
        for group, own in zip(groups, values, strict=True)
    ]


def _gaps(cells: Floats) -> list[list[_Gap]]:
    """For −cells and for cells: the gaps that are far, outermost first."""
    values, repeats = np.unique(cells, return_counts=True)
    quarter = len(values) // 4
    found: list[list[_Gap]] = [[], []]
    if len(values) > 2 and np.diff(values).max() >= (values[-1 - quarter] - values[quarter]) / 4:
        sides = -values[::-1], values  # Each rises outward.
        gaps = _tail_gaps(sides[0], repeats[::-1]), _tail_gaps(sides[1], repeats)
        first, last = (max((count for count, _ in side), default=0) for side in gaps)
        span = values[-1 - last] - values[first]
        absurd = span * (_PLATEAU_GAP if len(values) > _FEW_LEVELS else _LEVEL_GAP)
        # A cell does harm only if its gap is also wide beside all that is left.
        found = [
            [
                _Gap(side[-count], fill, fill and width > absurd)
                for count, fill in counts
                if (width := side[-count] - side[-count - 1]) >= span * _GAP > 0
            ]
            for side, counts in zip(sides, gaps, strict=True)
        ]
    # Among prices in the millions, −999 or 9999 is near in distance, but of another sign or order.
    if not found[0] and len(values) > _FEW_LEVELS and (values[0] < 0 or (values[0] > 0 and repeats[0] > 1)):
        least, next_ones = values[0], values[1:11]
        if next_ones[0] >= max(5 * least, 0) and repeats[0] * (next_ones[0] - least) > 2.5 * np.ptp(
            next_ones
        ):
            found[0].append(_Gap(-least, True, False))
    return found


def _tail_gaps(values: Floats, repeats: Indices) -> list[tuple[int, bool]]:
    """For rising distinct values: how many lie past each gap that is too wide, and whether they are fills.

    A Pareto tail is as heavy as real ones get. In it, the step from the logarithm of the (j + 1)th
    largest value to that of the jth is exponential with a mean of γ / j. The steps below a gap tell γ.
    """
    origin, repeated = len(values) // 4, ((repeats > 1) & (values != 0))[::-1]
    most, tail = max(_MOST_FILLS, len(values) // 100), min(_TAIL_VALUES, origin)
    steps = -np.diff(np.log(values[:origin:-1][: most + tail + 1] / 2 - values[origin] / 2))
    gaps, previous = [], 0
    for j in (np.flatnonzero(steps[:most] > 0.1) + 1).tolist():
        below = steps[j : min(j + tail, len(values) // 2)]
        count = len(below) + 2  # Two made-up steps of a mild tail steady the estimate.
        gamma = (below @ np.arange(1, count - 1) + 0.6) / count
        fill = bool(j - previous <= _MOST_FILLS and repeated[previous:j].all())
        chance = _FILL_CHANCE if fill else _GAP_CHANCE
        # The quantile of a step over the mean of `count` others.
        limit = gamma * min(count * (chance ** (-1 / count) - 1), 12)
        # The more rows hold other values, the likelier they are true, like large claims.
        rows = repeats[::-1][previous:j].sum()
        if steps[j - 1] > (min(limit, np.log(20)) if fill else limit + 1.25 * np.log(rows)):
            gaps.append((j, fill))
            previous = j
    return gaps


def fences(X: Floats, Y: Floats, can_be_far: Mask) -> Floats:
    """Limits (2, d) for inputs X (n, d) that bring any absurd fill values to just beside the other values.

    Their rows are too many to set aside, or tell something. Left where they are, they would squeeze all the
    rest into one point. A value is no fill if its targets Y (n, m) lie past all others too.
    """
    limits = Outliers.none(X.shape[1]).limits
    with np.errstate(all="ignore"):
        for k in np.flatnonzero(can_be_far):
            cells, gaps = X[:, k], _gaps(X[:, k])
            firsts = [min((it.first for it in side if it.absurd), default=np.inf) for side in gaps]
            rest = (-cells < firsts[0]) & (cells < firsts[1])
            for side in np.flatnonzero(np.isfinite(firsts)):
                outward, span = (2 * side - 1) * cells, np.ptp(cells[rest])
                edge, usual = outward[rest].max(), np.median(Y[outward >= firsts[side]], axis=0)
                is_among = (usual == usual.clip(*_box(Y, rest))).all()
                if is_among or firsts[side] - edge > _LEVEL_GAP * span:
                    limits[side, k] = (2 * side - 1) * (edge + span / 2)
    return limits


def _wrong_with_classes(X: Floats, Y: Floats, groups: list[_Group]) -> Mask:
    """Far rows are true if they share a class more often than chance would have it."""
    from scipy.special import bdtrc

    labels = Y[:, 0].astype(np.intp)
    fractions, wrong = np.bincount(labels) / len(labels), np.zeros(len(X), bool)
    for column, rows, fill, _ in groups:
        counts = np.bincount(labels[rows], minlength=len(fractions))
        chance = bdtrc(counts - 1, len(rows), fractions).min() * min(len(rows), len(fractions) - 1)
        varied = not fill and len(np.unique(X[rows, column])) >= 3
        wrong[rows] |= chance > (0.1 if varied else 0.001 if fill else 0.01)
    return wrong & np.isin(labels, labels[~wrong])  # No class may vanish.


def _wrong_with_values(X: Floats, Y: Floats, sample: Indices, groups: list[_Group]) -> Mask:
    d, ordinary_X, ordinary_Y = X.shape[1], X[sample], Y[sample]
    filled, absurd_target, far_target, true = np.zeros((4, len(X)), bool)
    far_inputs = np.zeros(len(X), np.intp)
    for column, rows, fill, absurd in groups:
        filled[rows] |= fill
        absurd_target[rows] |= absurd and column >= d
        far_target[rows] |= column >= d
        far_inputs[rows] += column < d
    rows = np.flatnonzero(far_target | (far_inputs > 0))
    # Fill values, and rows that are far in most inputs as if in another unit, must prove more.
    suspect = filled | (far_inputs > max(d / 2, 1))
    true[rows] = _follow_trend(X[rows], Y[rows], ordinary_X, ordinary_Y, suspect[rows], far_target[rows])
    true &= ~(absurd_target & (far_inputs > 0))
    for column, rows, fill, _ in groups:
        rows = rows[~absurd_target[rows]]
        if column < d:
            true[rows] |= _shifted(Y[rows], ordinary_Y)
        else:
            true[rows] |= _together(X[rows], ordinary_X) or (fill and _shifted(X[rows], ordinary_X))
    return (far_target | (far_inputs > 0)) & ~true


def _follow_trend(
    X: Floats, Y: Floats, ordinary_X: Floats, ordinary_Y: Floats, suspect: Mask, far_target: Mask
) -> Mask:
    """Which far rows (k,) have a target that goes on the way that the ordinary rows point.

    The trend is linear, with a bend in the middle of each input. A true relation may flatten or
    steepen further out, so unless a row is `suspect`, any clear step the right way will do.
    """
    low, high = ordinary_X.min(axis=0), ordinary_X.max(axis=0)
    spans, edge = np.where(high > low, high - low, np.inf), X.clip(low, high)
    bent = (edge != X).any(axis=0)

    def features(rows: Floats) -> Floats:
        positions = (rows - low) / spans - 0.5
        return np.column_stack([np.ones(len(rows)), positions, np.abs(positions[:, bent])])

    offset, scale = ordinary_Y.min(axis=0), np.ptp(ordinary_Y, axis=0)
    known, targets = ((values - offset) / np.where(scale > 0, scale, 1) for values in (ordinary_Y, Y))
    design = features(ordinary_X)
    spread = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))
    weights = spread @ (design.T @ known)
    misses = (known - design @ weights) * np.sqrt(len(known) / max(len(known) - len(weights), 1))

    steps = features(X) - features(edge)
    expected, found = steps @ weights, targets - features(edge) @ weights
    doubt = np.sqrt(np.vecdot(steps @ spread, steps))[:, None] * misses.std(axis=0)
    ratio, distance = found / expected, np.abs((X - edge) / spans).max(axis=1, keepdims=True)
    clear = np.abs(expected) > 3 * doubt
    onward = (np.abs(found) > 1.25 * np.abs(misses).max(axis=0)) & (np.abs(found) < 2 * np.exp(4 * distance))
    # That one row is far in an input and in its target alike is no accident, whatever the trend's noise.
    onward &= np.where(clear, ratio > 0, far_target[:, None] & (distance > 1)) & ~suspect[:, None]
    return np.asarray((onward | (clear & (ratio > 0.5) & (ratio < 2))).any(axis=1))


def _shifted(far: Floats, ordinary: Floats) -> bool:
    """Whether several far rows' cells (k, m) agree in lying to one side of the ordinary ones."""
    from scipy.special import gammaincc

    if len(far) < 2:
        return False
    chances = []
    for cells, others in zip(np.c_[far, -far].T, np.c_[ordinary, -ordinary].T, strict=True):
        tails = (np.searchsorted(np.sort(others), cells, side="right") + 1) / (len(others) + 1)
        chances.append(gammaincc(len(far), -np.log(tails).sum()))  # Fisher's way to combine them.
    return bool(min(chances) * far.shape[1] < 0.003)


def _together(far: Floats, ordinary: Floats) -> bool:
    """Whether rows (k, d) with far targets lie closer together, in one input or two, than chance allows."""
    k, d = far.shape
    if k < 2:
        return False
    between = (ordinary >= far.min(axis=0)) & (ordinary <= far.max(axis=0))
    fractions = (between.sum(axis=0) + 1) / (len(ordinary) + 1)
    chances = np.sort(np.minimum(k * fractions ** (k - 1) - (k - 1) * fractions**k, 1))
    return bool(min(d * chances[0], 5 * d**2 * chances[:2].prod()) < 0.002)
