"""From a data file to the rows that a fitted network takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..model.base import Model
from ..model.columns import Columns, Layout
from ..model.columns.cells import stored_seconds
from ..model.columns.column import Column
from ..model.columns.remarks import counted, examples
from ..model.columns.spelling import find_columns, listed
from .table import Table, naming, read_chunks, read_table
from .targets import read_targets
from .training import TrainingData

# The roles that a file may lack, besides none.
_ABSENT = ("target", "id", "dropped", "target id", "target dropped", "id dropped", "target id dropped")


@dataclass(frozen=True)
class PredictionData:
    """`X` (n, columns) has a row for each row of `table`, indexed by the file's row numbers."""

    X: pd.DataFrame
    table: Table

    @property
    def notes(self) -> list[str]:
        """What was done to the rows of the file that have been read so far."""
        return self.table.remarks.lines()


def read_for_prediction(path: str | PathLike[str], network: Model, **options: Any) -> PredictionData:
    """Read a file for `network.predict`. `options` are those of `read_chunks`.

    Columns are found by name, or by position if either this file or the training file has no header.
    """
    return next(stream_for_prediction(path, network, whole=True, **options))


def stream_for_prediction(
    path: str | PathLike[str], network: Model, whole: bool = False, **options: Any
) -> Iterator[PredictionData]:
    """Like `read_for_prediction`, but a few megabytes at a time."""
    options["expected"] = network.columns.names if network.columns else ()
    tables = [read_table(path, **options)] if whole else read_chunks(path, **options)
    if network.columns is not None:
        yield from _inputs(path, tables, network.columns)
        return
    for table in tables:
        with naming(path):
            X = _plain_numbers(table, network.n_inputs)
        yield PredictionData(X, table)


def read_for_validation(path: str | PathLike[str], training: TrainingData, **options: Any) -> TrainingData:
    """Read inputs and targets like those of `training`. `options` are those of `read_chunks`."""
    table, layout = read_table(path, expected=training.columns.names, **options), training.columns.layout
    assert layout is not None
    rows, targets = next(_inputs(path, [table], training.columns)), pd.DataFrame(training.y)
    with naming(path):
        by_name = table.has_header and layout.has_header
        if not by_name and table.width != len(layout.names):
            raise ValueError(f"with no header, it needs all {len(layout.names)} columns of the training file")
        places = find_columns(list(targets), table.names if by_name else layout.names)
        y, task = read_targets(table, places, training.task, table.remarks, targets.iloc[:, 0])
    notes = [f"validating on {counted(len(y), 'row')} from {path}", *(f"{path}: {it}" for it in rows.notes)]
    return TrainingData(rows.X.loc[y.index], y, task, training.columns, notes)


def _inputs(path: str | PathLike[str], tables: Iterable[Table], columns: Columns) -> Iterator[PredictionData]:
    """The source columns of an encoding, from each chunk of a file."""
    layout, places, orders = columns.layout, None, dict[str, bool | None]()
    for table in tables:
        table.commas_expected = layout is not None and layout.decimal == ","
        with naming(path):
            by_name = layout is None or layout.has_header or set(columns.names) <= set(table.names)
            if places is None and table.has_header and by_name:
                places = find_columns(columns.names, table.names, layout.names if layout else ())
            places = places or _by_position(table, columns)
            X = {
                it.name: _cells(table, place, it, orders)
                for it, place in zip(columns.sources, places, strict=True)
            }
        yield PredictionData(pd.DataFrame(X, copy=False), table)


def _cells(table: Table, place: int, column: Column, orders: dict[str, bool | None]) -> pd.Series:
    """A column in a type that is quick to encode. `orders` holds how earlier chunks' dates were read."""
    cells = table.numbers(place) if column.kind in ("number", "flag") else table.words(place)
    if column.kind == "category":
        cells = pd.Series(pd.Categorical.from_codes(*cells.array.factorize()), table.rows)
    elif column.kind == "date" and stored_seconds(cells[:100]) is None:
        column = replace(column, day_first=orders.get(column.name, column.day_first))
        orders[column.name], earlier = column.order(cells), orders.get(column.name)
        if earlier not in (None, orders[column.name]):
            raise ValueError(
                f"after row {table.rows[0]}, the dates in column {column.name!r} show another order of day "
                "and month than was taken before: write them like 2024-01-31"
            )
    codes, strays = column.read(cells, table.remarks)
    if column.gaps:
        table.remarks.add(
            f"column {column.name!r} has missing cells, filled in", table.rows[np.isnan(codes) & ~strays]
        )
    if column.kind == "date":
        return pd.Series(np.round(codes * 1e6).astype("M8[us]"), table.rows)
    return cells


def _plain_numbers(table: Table, count: int) -> pd.DataFrame:
    """The rows for a network that was fitted to a bare array, and so knows no names and no fills."""
    if table.width != count:
        raise ValueError(
            f"it has {counted(table.width, 'column')}, but the network was fitted to an array with no names: "
            f"give it just the {counted(count, 'input')}, in training order"
        )
    table.remarks.add("took the columns by position, as the network knows no names")
    columns = [Column(table.names[place], "number").read(table.numbers(place))[0] for place in range(count)]
    for place, values in enumerate(columns):
        if (missing := np.isnan(values)).any():
            raise ValueError(
                f"column {table.names[place]!r} must be all numbers for a network fitted to an array, "
                f"but has {examples(table.words(place)[missing])}"
            )
    return pd.DataFrame(np.column_stack(columns), table.rows, table.names[:count])


def _by_position(table: Table, columns: Columns) -> list[int]:
    """The inputs' places in a file that has the training file's columns in order, less some kinds of them."""
    names, count = tuple(columns.names), len(columns.names)
    layout = columns.layout or Layout(names, ("input",) * count, (None,) * count, True, None)
    readings = {
        tuple(place for place, role in enumerate(layout.roles) if role not in absent.split())
        for absent in ("", *_ABSENT)
    }
    # Empty cells at the end of every row are either missing values or stray separators.
    fitting = [reading for reading in readings if len(reading) == len(table.names)]
    fitting = fitting or [reading for reading in readings if table.width <= len(reading) <= len(table.names)]
    if not fitting:
        widths = " or ".join(map(str, sorted({len(reading) for reading in readings})))
        raise ValueError(
            f"it has {counted(table.width, 'column')} with no known names, but should have {widths}, "
            f"or a header that names {listed(names, 20)}"
        )
    figures = [table.figures(place) for place in range(len(table.names))]
    misfits = {
        reading: sum(
            _misfit(values, layout.roles[place], layout.spans[place])
            for values, place in zip(figures, reading, strict=False)
        )
        for reading in fitting
    }
    best, *others = sorted(fitting, key=lambda reading: (misfits[reading], reading))

    def places(reading: tuple[int, ...]) -> list[int]:
        return [[layout.names[place] for place in reading].index(name) for name in names]

    def lacking(reading: tuple[int, ...]) -> str:
        return listed([name for place, name in enumerate(layout.names) if place not in reading])

    for other in others:
        if places(other) != places(best) and misfits[other] < misfits[best] + 0.5:
            raise ValueError(
                f"its columns may be those of training without {lacking(best)}, or without {lacking(other)}: "
                f"give all {len(layout.names)} columns, just the {counted(count, 'input')}, or a header"
            )
    table.remarks.add(
        "took the columns by position, as in training" + f" without {lacking(best)}" * bool(lacking(best))
    )
    return places(best)


def _misfit(values: np.ndarray, role: str, span: tuple[float, float] | None) -> float:
    """The fraction of a column's cells that are unlike those of a training column."""
    if not len(values):
        return 0.0
    if span is None and role in (
        "id",
        "dropped",
    ):  # Nothing is stored of these, but ids are whole and distinct.
        return (
            0.0
            if role == "dropped" or np.isnan(values).all()
            else 1 - len(np.unique(values[values % 1 == 0])) / len(values)
        )
    like = np.isnan(values) if span is None else (span[0] <= values) & (values <= span[1])
    return float(1 - like.mean())
