"""The stored encoding from a table to a network's numeric inputs."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.compile import Floats
from ..arrays import Finite, as_rows, is_table
from .calendar import local
from .cells import as_pandas
from .column import IS_MISSING, VALUE, Column
from .remarks import Remarks
from .spelling import find_columns, listed, text

if TYPE_CHECKING:
    from pandas import DataFrame

_FEW_ROWS = 64
_find = lru_cache(16)(find_columns)


class CellWarning(UserWarning):
    """Some cells of a table could not be used as they are, and were filled."""


@dataclass(frozen=True)
class Layout:
    """All columns of the training file in order, so that a file with no header can be read by position.

    Each has a role, "input", "target", "id" or "dropped", and a span: its least and greatest
    number, or None for text and for columns that are not used.
    `decimal` is the file's decimal mark, if it showed one.
    """

    names: tuple[str, ...]
    roles: tuple[str, ...]
    spans: tuple[tuple[Finite, Finite] | None, ...]
    has_header: bool
    decimal: str | None


@dataclass(frozen=True)
class Columns:
    """How the columns of a table become d numeric inputs. Messages name a row by its index label."""

    sources: tuple[Column, ...]
    layout: Layout | None = None

    @classmethod
    def fit(cls, frame: Any) -> Columns:
        """Decide each column's kind, levels and fill from a DataFrame of training rows."""
        frame = as_pandas(frame)
        if not frame.size:
            raise ValueError(f"X has {len(frame)} rows and {frame.shape[1]} columns, but needs at least one")
        names = [text(label) for label in frame.columns]
        find_columns(names, names)
        sources = tuple(
            Column.fit(name, cells) for name, (_, cells) in zip(names, frame.items(), strict=True)
        )
        if all(it.gaps == len(frame) for it in sources):
            raise ValueError(f"no usable input: {listed(names)} hold only gaps, or text that never repeats")
        return cls(sources)

    @property
    def names(self) -> list[str]:
        """The source columns' names, as text."""
        return [column.name for column in self.sources]

    @property
    def owners(self) -> list[str]:
        """The name of the source column of each of the d inputs."""
        return [column.name for column in self.sources for _ in column.inputs]

    @property
    def input_names(self) -> list[str]:
        """A name for each of the d inputs, such as "area", "area missing" or "town=Brno"."""
        return [column.input_name(it) for column in self.sources for it in column.inputs]

    @cached_property
    def codes(self) -> NDArray[np.int64]:
        """(d,): k for an input whose values 0 to k − 1 only name a category or a weekday, else 0."""
        return np.array([count for column in self.sources for count in column.codes], np.int64)

    @property
    def closed(self) -> Floats:
        """(d,): 0 for an input whose column `is_open`, else 1."""
        return np.array([not column.is_open for column in self.sources for _ in column.inputs], float)

    @cached_property
    def all_numeric(self) -> bool:
        """Whether each column is a number that gives one input, so that a bare array means the same."""
        return all(
            column.kind in ("number", "flag") and [it.take for it in column.inputs] == [VALUE]
            for column in self.sources
        )

    def check(self, inputs: int) -> None:
        """Raise a ValueError unless stored columns are sound, and give a network its d `inputs`."""
        for column in self.sources:
            column.check()
        if len(self.owners) != inputs:
            raise ValueError(f"the columns give {len(self.owners)} inputs, but the network takes {inputs}")
        if (layout := self.layout) and not len(layout.names) == len(layout.roles) == len(layout.spans):
            raise ValueError("the layout's names, roles and spans differ in length")
        if layout and not set(self.names) <= set(layout.names):
            raise ValueError("the layout lacks some of the columns")

    def describe(self) -> list[str]:
        """What `fit` decided, in plain words: a line for each column that is not complete numbers."""
        return [line for column in self.sources for line in column.describe()]

    def encode(self, X: Any, training: bool = False) -> Floats:
        """The inputs (n, d) for a table, matched by name, or for raw rows (n, columns) in training order.

        Cells that cannot be used are filled, with a CellWarning that names their rows. In the
        `training` rows, a category that occurs once needs no warning.
        """
        return np.asarray(self.lazily(X, training), order="C")

    def lazily(self, X: Any, training: bool = False) -> Floats | LazyInputs:
        """Like `encode`, but the inputs of many rows may be made only as they are sliced."""
        inputs = self._read(X, remarks := Remarks(), training)
        for line in remarks.lines():
            warnings.warn(line, CellWarning, stacklevel=3)
        return inputs

    def read(self, X: Any) -> tuple[Floats, list[str]]:
        """Like `encode`, but returns the inputs (n, d) and the warnings' lines."""
        return np.asarray(self._read(X, remarks := Remarks(), False), order="C"), remarks.lines()

    def _read(self, X: Any, remarks: Remarks, training: bool) -> Floats | LazyInputs:
        frame, places = self._select(X)
        if (
            len(frame) <= (2 if self.all_numeric else _FEW_ROWS)
            and (few := self._look_up(frame, places)) is not None
        ):
            return self.expand(few)
        if places != list(range(frame.shape[1])):
            frame = frame.iloc[:, places]
        if self.all_numeric and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in frame.dtypes.array):
            inputs = np.array(frame.to_numpy(float), order="C")
            if np.isfinite(inputs).all():
                return inputs
        codes = [
            it.read(cells, None if training and it.kind == "category" else remarks)[0]
            for it, (_, cells) in zip(self.sources, frame.items(), strict=True)
        ]
        return LazyInputs(self, codes)

    def unknown(self, X: Any) -> NDArray[np.bool_]:
        """Which rows (n,) name a category that is none of its column's levels, unless that `is_open`."""
        frame, places = self._select(X)
        found = np.zeros(len(frame), bool)
        for column, place in zip(self.sources, places, strict=True):
            if column.kind == "category" and not column.is_open:
                found |= column.read(frame.iloc[:, place])[1]
        return found

    def expand(self, codes: Floats) -> Floats:
        """The inputs (n, d) for the source columns' codes (columns, n)."""
        source, tests, takes, fills, cycles = self._plan
        inputs = codes[source]
        missing = np.isnan(inputs)
        inputs[tests] = inputs[tests] == takes
        for place, it, clock in cycles:
            inputs[place] = it.of(local(inputs[place], clock))
        np.copyto(inputs, fills, where=missing)
        return inputs.T

    @cached_property
    def _plan(self) -> tuple[Any, ...]:
        pairs = [(place, it) for place, column in enumerate(self.sources) for it in column.inputs]
        source, (takes, fills, periods, _) = (
            np.array([p for p, _ in pairs]),
            np.array([it for _, it in pairs]).T,
        )
        tests = np.flatnonzero((takes != VALUE) & (periods == 0))
        takes = np.where(takes == IS_MISSING, np.nan, takes)  # No cell equals it.
        cycles = [(k, it, self.sources[place].clock) for k, (place, it) in enumerate(pairs) if it.period]
        return source, tests, takes[tests, None], fills[:, None], cycles

    def _look_up(self, frame: DataFrame, places: list[int]) -> Floats | None:
        """The codes (columns, n) cell by cell, unless one calls for a remark. Making a Series is slower."""
        import pandas as pd

        table = frame.to_numpy(object).T[places]
        missing = pd.isna(table)
        codes = np.array(
            [
                [it.code(cell) for cell in cells]
                for it, cells in zip(self.sources, table.tolist(), strict=True)
            ],
            float,
        )
        codes[missing] = np.nan
        unread = np.nonzero(~np.isfinite(codes))
        return codes if missing[unread].all() and all(self.sources[it].gaps for it in unread[0]) else None

    def _select(self, X: Any) -> tuple[DataFrame, list[int]]:
        """X as a DataFrame, and the places of the source columns in it."""
        names = tuple(self.names)
        if is_table(X) and not isinstance(X, np.ndarray):
            frame = as_pandas(X)
            return frame, _find(
                names, tuple(frame.columns.tolist()), self.layout.names if self.layout else ()
            )
        # Without `object`, NumPy would turn the numbers and None in a list of rows into text.
        rows = as_rows(np.array(X, dtype=object) if isinstance(X, list | tuple) else X, len(names))
        return as_pandas(rows).set_axis(names, axis=1).infer_objects(), list(range(len(names)))


class LazyInputs:
    """The inputs (n, d) for each column's codes (n,). They may take many times the memory of those."""

    def __init__(self, columns: Columns, codes: list[Floats]) -> None:
        self.columns, self.codes, self.shape = columns, codes, (len(codes[0]), len(columns.codes))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Floats:
        return self.columns.expand(np.array([it[rows] for it in self.codes]))

    def __array__(self, *_: Any, **__: Any) -> Floats:
        inputs, step = np.empty(self.shape), max(256, 2**16 // self.shape[1])  # Rows that stay in the cache.
        for start in range(0, len(self), step):
            inputs[start : start + step] = self[start : start + step]
        return inputs
