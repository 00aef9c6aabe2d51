"""The caller's data, checked and put in one canonical form."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from ..model.arrays import as_array, as_rows, finite_floats, is_table
from ..model.columns import Columns
from ..model.columns.cells import as_pandas
from ..model.scaling import Scaling, mean_and_spread
from ..model.target import Target
from . import levels
from .frame import Frame
from .outliers import Outliers, amounts, fences, find_outliers
from .set_aside import SetAside

Indices = NDArray[np.intp]
MOST_CLASSES = 1000
_HEAVY_ROWS = 20


@dataclass(frozen=True)
class Rows:
    """Raw numeric inputs `X` (n, d), scaled or one-hot targets `Y` (n, m), and `weights` (n,).

    The caller's own rows also have the targets' raw `values` (n, m), or their classes' places (n, 1); and any
    known `slopes` (n, m, d) of Y by X, with NaN for the rest.
    """

    X: Floats
    Y: Floats
    weights: Floats
    values: Floats | None = None
    slopes: Floats | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, which: Any) -> "Rows":
        parts: list[Any] = [self.X, self.Y, self.weights, self.values, self.slopes]
        parts = [it if it is None else it[which] for it in parts]
        return Rows(*parts)

    @property
    def raw(self) -> Floats:
        assert self.values is not None
        return self.values

    @property
    def fractions(self) -> Floats:
        """The weights, scaled to sum to 1."""
        return self.weights / self.weights.sum()

    @cached_property
    def tempered_weights(self) -> Floats:
        """The weights, capped at 5 typical rows, or at the least of the _HEAVY_ROWS heaviest if that is more.

        Rows with equal inputs lie together. They are capped by their mean weight and keep their proportions,
        or a target that repeats often would count too little.
        """
        if self.weights.max() <= 5 * np.median(self.weights):
            return self.weights
        cases = np.r_[0, (self.X[1:] != self.X[:-1]).any(axis=1).cumsum()]
        means = (np.bincount(cases, self.weights) / np.bincount(cases))[cases]
        cap = max(5 * np.median(means), np.sort(means)[-_HEAVY_ROWS:][0])
        return self.weights / np.maximum(means / cap, 1)

    @property
    def evidence(self) -> float:
        """How many typical rows these are worth against a prior. A heavy row adds to that."""
        return float(len(self) * self.weights.sum() / self.tempered_weights.sum())


@dataclass(frozen=True)
class Dataset:
    """Distinct rows in an order of their own, with repeats merged into their weights.

    So neither the order of the caller's rows, nor repeating a row instead of weighting it, changes
    a run; checkpoints rely on that order. Rows with one value of `groups` (n,) stay on one side of a
    split; `grouped` says that the caller gave some. `held_out` (n,) marks the caller's own validation rows.

    `isolated` (n,) marks the rows that must never be held out. `outliers` is the verdict on the distinct
    rows, before any were set aside.
    """

    rows: Rows
    groups: Indices
    grouped: bool
    held_out: NDArray[np.bool_]
    scaling: Scaling
    target: Target
    columns: Columns | None
    hashes: dict[str, int]  # Of each part of the data, whatever the order of the rows.
    isolated: NDArray[np.bool_]
    outliers: Outliers
    set_aside: SetAside

    @property
    def task(self) -> str:
        return "regression" if self.target.labels is None else "classification"

    def summary(self) -> dict[str, Any]:
        labels = self.target.labels
        return {
            "rows": len(self.rows),
            "inputs": self.rows.X.shape[1],
            "columns": self.columns and list(self.columns.names),
            "labels": None if labels is None else [str(label) for label in labels],
        }


def make_dataset(
    X: Any,
    y: Any,
    task: str | None,
    *,
    warp: bool = True,
    set_aside: bool = True,
    robust_loss: bool = False,
    sample_weight: Any = None,
    groups: Any = None,
    validation_data: tuple[Any, Any] | None = None,
    gradients: Any = None,
    smooth: Collection[str] = (),
    frame: Frame | None = None,
    encoded_by: Columns | None = None,
) -> Dataset:
    """Check everything, or raise an error that names the row, column or argument at fault.

    With `encoded_by`, X is the numeric inputs that those columns made of a table. The `smooth` columns
    get no levels.
    """
    columns = Columns.fit(X) if is_table(X) and len(X) else None
    columns = frame.columns_for(columns) if frame else columns
    inputs, columns = _inputs(X, columns, "X"), encoded_by or columns
    y = as_pandas(y) if is_table(y) else y
    values = _targets(y, len(inputs), "y")
    weights = _weights(sample_weight, len(inputs))
    held_out = np.zeros(len(inputs), bool)
    codes = None if groups is None else _codes(groups, len(inputs))
    if validation_data is not None:
        if groups is not None:
            raise ValueError("pass groups or validation_data, not both")
        if not isinstance(validation_data, tuple | list) or len(validation_data) != 2:
            raise ValueError("validation_data must be a pair (X, y)")
        more_inputs = _inputs(validation_data[0], columns, "the validation X", inputs.shape[1])
        more_values = _targets(validation_data[1], len(more_inputs), "the validation y")
        if more_values.shape[1:] != values.shape[1:]:
            raise ValueError(f"the validation y has the shape {more_values.shape}, but y has {values.shape}")
        if _is_text(more_values) != _is_text(values):
            raise ValueError("of y and the validation y, one holds labels and the other numbers")
        inputs, values = np.concatenate([inputs, more_inputs]), np.concatenate([values, more_values])
        held_out = np.concatenate([held_out, np.ones(len(more_inputs), bool)])
        weights = np.concatenate([weights, np.full(len(more_inputs), weights.mean())])

    types = list(y.dtypes) if is_table(y) else [getattr(y, "dtype", getattr(y, "type", ""))]
    categorical = len(types) == 1 and str(types[0]).startswith(("category", "dictionary"))
    if task == "classification" or (task is None and (categorical or _is_text(values))):
        labels, numbers = _classes(values, weights)
    else:
        labels, numbers = None, finite_floats(values, "y").reshape(len(values), -1)

    tables = [X, *(validation_data or ())[:1]]
    extras = [held_out] if codes is None else [codes]
    slopes = (
        None if gradients is None else _slopes(gradients, numbers, held_out, columns, inputs.shape[1], labels)
    )
    if slopes is not None:
        extras += list(np.nan_to_num(slopes, nan=np.pi).reshape(len(slopes), -1).T)
    distinct = _distinct(inputs, numbers, extras, weights)
    if columns and slopes is None and not (frame or encoded_by):
        sample = thinned(distinct[0], levels.MOST_ROWS)
        aims = numbers[sample] if labels is None else numbers[sample] == np.arange(1, min(len(labels), 10))
        if (levelled := levels.with_levels(columns, inputs, sample, aims, smooth)) != columns:
            with warnings.catch_warnings(action="ignore"):  # These cells have been remarked on.
                columns, inputs = levelled, np.concatenate([levelled.encode(it) for it in tables])
            distinct = _distinct(inputs, numbers, extras, weights)
    first, weights, same_inputs, hashes = distinct
    outliers = frame.outliers_for(len(first), inputs.shape[1]) if frame else Outliers.none(inputs.shape[1])
    judged = amounts(columns, inputs.shape[1]) & set_aside
    if set_aside and not frame:
        outliers = find_outliers(inputs[first], numbers[first], weights, judged, labels is not None)
        outliers = outliers.sparing(held_out[first])
    aside = SetAside.of(*_repeats(inputs, numbers, first, outliers), tables, columns, inputs.shape[1])
    isolated = np.isin(np.arange(len(first)), outliers.isolated)
    if len(outliers.rows):
        kept = np.delete(np.arange(len(first)), outliers.rows)
        first, weights, isolated = first[kept], weights[kept], isolated[kept]
        same_inputs = np.unique(same_inputs[kept], return_inverse=True)[1]

    inputs, numbers = inputs[first] + 0.0, numbers[first]
    usual: Any = ~isolated if isolated.any() else slice(None)
    if labels is None:
        target = _regression_target(numbers[usual], robust_loss)
        target = frame.target_for(target) if frame else target
        Y = (numbers - target.offset) / np.where(target.scale > 0, target.scale, 1)
    else:
        Y = numbers if len(labels) == 2 else (numbers == np.arange(len(labels))).astype(float)
        target = Target(np.zeros(Y.shape[1]), np.ones(Y.shape[1]), labels)
    unit = np.where(target.scale > 0, target.scale, 1)
    limits = frame.fences_for(inputs.shape[1]) if frame else fences(inputs, numbers, judged)
    scaling = Scaling.fit(inputs.clip(*limits, out=inputs)[usual], warp).fenced(limits)
    if slopes is not None:
        hashes["gradients"] = int(_hashes([*inputs.T, *(it[first] for it in extras[1:])]).sum())
    return Dataset(
        Rows(inputs, Y, weights, numbers, None if slopes is None else slopes[first] / unit[:, None]),
        same_inputs if codes is None else joined(same_inputs, codes[first]),
        codes is not None,
        held_out[first],
        frame.scaling_for(scaling) if frame else scaling,
        replace(target, flat=values.ndim == 1, names=_names(y)),
        columns,
        hashes,
        isolated,
        outliers,
        aside,
    )


def _slopes(
    gradients: Any, Y: Floats, held_out: NDArray[np.bool_], columns: Columns | None, d: int, labels: Any
) -> Floats:
    """(n, m, d) for all rows, from the caller's for those that are not `held_out`."""
    if labels is not None:
        raise ValueError("gradients are for regression, and this is classification")
    n, m = int(np.count_nonzero(~held_out)), Y.shape[1]
    if is_table(gradients) and columns:
        table = as_pandas(gradients).rename(columns=str)
        if (known := table.columns.isin(columns.input_names)).any():
            if not known.all():
                raise ValueError(
                    f"gradients has {table.columns[~known][0]!r}, which is not among {columns.input_names}"
                )
            gradients = table.reindex(columns=columns.input_names)
    given = np.asarray(as_array(gradients, "gradients"), float)
    if given.shape not in [(n, m, d), *[(n, d)] * (m == 1), *[(n,)] * (m == d == 1)]:
        raise ValueError(
            f"gradients has the shape {given.shape}, but needs that of `network.gradient(X)`: "
            f"{(n, d) if m == 1 else (n, m, d)}"
            + (f", for the inputs {columns.input_names}" if columns else "")
        )
    slopes = np.full((len(Y), m, d), np.nan)
    slopes[:n] = given.reshape(n, m, d)
    if np.isinf(slopes).any():
        raise ValueError(
            f"gradients is infinite at row {np.isinf(slopes).any(axis=(1, 2)).argmax()}: use NaN"
        )
    slopes[:, :, ~amounts(columns, d)] = np.nan  # A category has no slope.
    return slopes


def _repeats(X: Floats, Y: Floats, first: Indices, outliers: Outliers) -> tuple[Indices, Indices]:
    """All the places of the outliers, which `first` gives one of, and the column to blame in each."""
    if not len(outliers.rows):
        return outliers.rows, outliers.columns
    hashes = _hashes([*X.T, *Y.T])
    wrong, which = np.unique(hashes[first[outliers.rows]], return_index=True)
    places = np.flatnonzero(np.isin(hashes, wrong, kind="sort"))  # NumPy 2.0's table overflows.
    return places, outliers.columns[which[np.searchsorted(wrong, hashes[places])]]


def _inputs(X: Any, columns: Columns | None, name: str, width: int | None = None) -> Floats:
    rows = as_rows(X, width) if columns is None else columns.encode(X, training=width is None)
    if not len(rows):
        raise ValueError(f"{name} has no rows")
    if not rows.shape[1]:
        raise ValueError(f"{name} has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required.")
    return finite_floats(rows, name)


def _targets(y: Any, n: int, name: str) -> NDArray[Any]:
    if y is None:
        raise ValueError(f"fitting requires {name} to be passed, but the target {name} is None")
    if isinstance(y, list | tuple):  # NumPy would turn a NaN or a number among words into a word.
        cells = np.array(y, dtype=object)
        _refuse_missing(cells, name)
        y = cells if _is_text(cells) else y
    values = as_array(y, name)
    if values.dtype.kind == "T":  # NumPy's text of any length.
        values = values.astype(object)
    if values.ndim not in (1, 2) or values.shape[1:] == (0,):
        raise ValueError(f"{name} must have the shape (rows,) or (rows, outputs), not {values.shape}")
    if len(values) != n:
        raise ValueError(f"{name} has {len(values)} rows, but its X has {n}")
    if values.dtype == object:
        _refuse_missing(values, name)
    elif values.dtype.kind in "fmM":
        finite_floats(values, name)
    return values


def _refuse_missing(values: NDArray[Any], name: str) -> None:
    for index, value in np.ndenumerate(values):
        if (
            value is None
            or type(value).__name__ in ("NAType", "NaTType")
            or (np.isscalar(value) and value != value)
        ):
            raise ValueError(f"{name} has a missing value (NaN) at row {index[0]}")


def _weights(sample_weight: Any, n: int) -> Floats:
    if sample_weight is None:
        return np.ones(n)
    weights = finite_floats(sample_weight, "sample_weight")
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {n} rows")
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {np.argmax(weights < 0)}")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row: at least one weight must be above zero")
    return weights


def _codes(groups: Any, n: int) -> Indices:
    names = _targets(groups, n, "groups")
    if names.ndim != 1:
        raise ValueError(f"groups must have the shape (rows,), not {names.shape}")
    return np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]


def _is_text(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "USb" or (
        values.dtype == object and any(isinstance(v, str | bool | np.bool_) for v in values.flat)
    )


def _classes(values: NDArray[Any], weights: Floats) -> tuple[NDArray[Any], Floats]:
    """The sorted labels, and each row's place among them (n, 1)."""
    if values.size != len(values):
        raise ValueError(f"classification takes one column of labels, but y has {values.shape[1]}")
    if values.dtype == object:
        words = np.array([isinstance(value, str) for value in values.flat])
        if words.any() and not words.all():
            row = np.argmax(words == (words.mean() <= 0.5))
            raise ValueError(f"y mixes text and numbers: row {row} has {values.flat[row]!r}")
        values = np.array(values.tolist())
    labels, places = np.unique(values.ravel(), return_inverse=True)
    present = np.unique(places[weights > 0])
    if len(present) < 2:
        raise ValueError(
            f"y has only one class, {labels.tolist()[present[0]]!r}: classification needs two or more"
        )
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(labels)} classes, past the limit of {MOST_CLASSES}: is the task regression?"
        )
    return labels, places[:, None].astype(float)


def _regression_target(values: Floats, robust: bool) -> Target:
    if robust:  # Outliers must not set the scale, unless they are all that varies.
        bulk = values.clip(*np.quantile(values, [0.1, 0.9], axis=0))
        values = np.where(np.ptp(bulk, axis=0) > 0, bulk, values)
    offset, scale = np.array([mean_and_spread(column) for column in values.T]).T
    return Target(offset.copy(), scale.copy())


def _names(y: Any) -> tuple[str, ...] | None:
    names = list(y.columns) if is_table(y) else [getattr(y, "name", None)]
    return None if None in names else tuple(map(str, names))


def _distinct(
    X: Floats, Y: Floats, splits: list[NDArray[Any]], weights: Floats
) -> tuple[Indices, Floats, Indices, dict[str, int]]:
    """One row of each kind that has weight, summed weights, a number shared by equal inputs, and hashes."""
    by_inputs, others = _hashes(list(X.T)), [*Y.T, *splits]
    by_others = _hashes(others)
    order = np.lexsort((weights, by_others, by_inputs))
    order = order[weights[order] > 0]

    def starts(columns: Any) -> NDArray[np.bool_]:
        changes = np.zeros(len(order), bool)
        changes[0] = True
        for column in columns:
            ordered = column[order]
            changes[1:] |= ordered[1:] != ordered[:-1]
        return changes

    new_inputs = starts(X.T)
    first = np.flatnonzero(new_inputs | starts(others))
    rows, weights = order[first], np.add.reduceat(weights[order], first)
    parts = {
        "X": by_inputs[rows],
        "y": _hashes(list(Y[rows].T)),
        "weights": _hashes([weights]),
        "groups": _hashes([splits[0][rows]]),
        "pairing": _hashes([by_inputs[rows] >> 12, by_others[rows] >> 12, weights]),
    }
    return (
        rows,
        weights,
        np.cumsum(new_inputs)[first] - 1,
        {name: int(it.sum()) for name, it in parts.items()},
    )


def _hashes(columns: list[NDArray[Any]]) -> NDArray[np.uint64]:
    """Sorting by a hash brings equal rows together, many times faster than sorting by every column."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state ^= (column + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
        state ^= state >> np.uint64(32)
        state *= np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    return state


def thinned(places: Indices, most: int) -> Indices:
    """A fair sample of some rows' places, since the rows are in the order of their hashes."""
    return places if len(places) <= most else places[np.arange(most) * len(places) // most]


def joined(first: Indices, second: Indices) -> Indices:
    """The finest grouping in which rows that share either number are together."""
    from scipy.sparse import coo_array, csgraph

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first].astype(np.intp)
