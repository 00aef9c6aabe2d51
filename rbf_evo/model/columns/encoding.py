"""The stored encoding from a table to a network's numeric inputs."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.compile import Floats
from ..arrays import as_rows, is_table
from .column import VALUE, Column
from .spelling import find_columns, text

if TYPE_CHECKING:
    from pandas import DataFrame


class CellWarning(UserWarning):
    """Some cells of a table could not be used as they are, and were filled."""


@dataclass(frozen=True)
class Layout:
    """All columns of the training file in order, so that a file with no header can be read by position.

    Each has a role, "input", "target", "id" or "dropped", and a span: its least and greatest
    number, or None for text. `decimal` is the file's decimal mark, if it showed one.
    """

    names: tuple[str, ...]
    roles: tuple[str, ...]
    spans: tuple[tuple[float, float] | None, ...]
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
        frame = _as_pandas(frame)
        if not frame.size:
            raise ValueError(f"X has {len(frame)} rows and {frame.shape[1]} columns, but needs at least one")
        names = [text(label) for label in frame.columns]
        find_columns(names, names)
        return cls(
            tuple(Column.fit(name, cells) for name, (_, cells) in zip(names, frame.items(), strict=True))
        )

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

    @cached_property
    def all_numeric(self) -> bool:
        """Whether each column is a number that gives one input, so that a bare array means the same."""
        return all(
            column.kind in ("number", "flag") and [it.take for it in column.inputs] == [VALUE]
            for column in self.sources
        )

    def describe(self) -> list[str]:
        """What `fit` decided, in plain words: a line for each column that is not complete numbers."""
        return [line for column in self.sources for line in column.describe()]

    def encode(self, X: Any) -> Floats:
        """The inputs (n, d) for a table, matched by name, or for raw rows (n, columns) in training order.

        Cells that cannot be used are filled, with a CellWarning that names their rows.
        """
        inputs, complaints = self.read(X)
        for line in complaints:
            warnings.warn(line, CellWarning, stacklevel=2)
        return inputs

    def read(self, X: Any) -> tuple[Floats, list[str]]:
        """Like `encode`, but returns the inputs (n, d) and the warnings' lines."""
        frame = self._select(X)
        if self.all_numeric and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in frame.dtypes.array):
            inputs = np.array(frame.to_numpy(float), order="C")
            if np.isfinite(inputs).all():
                return inputs, []
        inputs, complaints, start = np.empty((len(frame), len(self.owners))), [], 0
        for column, (_, cells) in zip(self.sources, frame.items(), strict=True):
            codes, strays = column.read(cells)
            complaints += column.complaints(cells, codes, strays)
            column.expand(codes, inputs[:, start:])
            start += len(column.inputs)
        return inputs, complaints

    def _select(self, X: Any) -> DataFrame:
        """A DataFrame of just the source columns, in training order."""
        import pandas as pd

        names = self.names
        if not is_table(X):
            # Without `object`, NumPy would turn the numbers and None in a list of rows into text.
            rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            return pd.DataFrame(as_rows(rows, len(names)), columns=names).infer_objects()
        frame = _as_pandas(X)
        labels = frame.columns.tolist()
        if labels == names:
            return frame
        return frame.iloc[:, find_columns(names, labels, self.layout.names if self.layout else ())]


def _as_pandas(table: Any) -> DataFrame:
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        table = pd.DataFrame({name: np.asarray(table[name]) for name in table.columns})
    for name, dtype in zip(table.columns.tolist(), table.dtypes.array, strict=True):
        if dtype.kind == "c":
            raise ValueError(f"Complex data not supported in column {name!r}")
    return table
