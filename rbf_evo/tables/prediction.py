"""From a data file to the rows that a fitted network takes."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..model.columns import Columns, Layout
from ..model.columns.column import Column, counted, examples
from ..model.columns.spelling import find_columns, listed
from ..model.network import RBFNetwork
from .table import Table, naming, read_table

# The roles that a file may lack, besides none.
_ABSENT = ("target", "id", "dropped", "target id", "target dropped", "id dropped", "target id dropped")


@dataclass(frozen=True)
class PredictionData:
    """`X` (n, columns) has a row for each row of `table`, indexed by the file's row numbers."""

    X: pd.DataFrame
    table: Table
    notes: list[str]


def read_for_prediction(path: str | PathLike[str], network: RBFNetwork, **options: Any) -> PredictionData:
    """Read a file for `network.predict`. `options` are those of `read_table`.

    Columns are found by name, or by position if either this file or the training file has no header.
    """
    if network.columns is not None:
        return read_inputs(path, network.columns, **options)
    table = read_table(path, **options)
    notes = list(table.notes)
    with naming(path):
        return PredictionData(_plain_numbers(table, network, notes), table, notes)


def read_inputs(path: str | PathLike[str], columns: Columns, **options: Any) -> PredictionData:
    """Read the source columns of an encoding from a file."""
    layout = columns.layout
    table = read_table(path, expected=columns.names, **options)
    table.commas_expected = layout is not None and layout.decimal == ","
    notes = list(table.notes)
    with naming(path):
        if table.has_header and (
            layout is None or layout.has_header or set(columns.names) <= set(table.names)
        ):
            places = find_columns(columns.names, table.names, layout.names if layout else ())
        else:
            places = _by_position(table, columns, notes)
        cells = [
            (table.words(place) if column.kind == "category" else table.numbers(place)).rename(column.name)
            for column, place in zip(columns.sources, places, strict=True)
        ]
        X = pd.concat(cells, axis=1)
        notes += columns.read(X)[1]
    notes += [
        f"column {column.name!r}: {counted(count, 'missing cell')} filled"
        for column, values in zip(columns.sources, cells, strict=True)
        if column.gaps and (count := int(np.isnan(column.read(values)[0]).sum()))
    ]
    return PredictionData(X, table, notes)


def _plain_numbers(table: Table, network: RBFNetwork, notes: list[str]) -> pd.DataFrame:
    """The rows for a network that was fitted to a bare array, and so knows no names and no fills."""
    if table.width != network.n_inputs:
        raise ValueError(
            f"it has {counted(table.width, 'column')}, but the network was fitted to an array with no names: "
            f"give it just the {counted(network.n_inputs, 'input')}, in training order"
        )
    notes.append("took the columns by position, as the network knows no names")
    columns = [
        Column(table.names[place], "number").read(table.numbers(place))[0] for place in range(table.width)
    ]
    for place, values in enumerate(columns):
        if (missing := np.isnan(values)).any():
            raise ValueError(
                f"column {table.names[place]!r} must be all numbers for a network fitted to an array, "
                f"but has {examples(table.words(place), missing)}"
            )
    return pd.DataFrame(np.column_stack(columns), table.rows, table.names[: table.width])


def _by_position(table: Table, columns: Columns, notes: list[str]) -> list[int]:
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
            _misfit(values, layout.spans[place]) for values, place in zip(figures, reading, strict=False)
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
    notes.append(
        "took the columns by position, as in training" + f" without {lacking(best)}" * bool(lacking(best))
    )
    return places(best)


def _misfit(values: np.ndarray, span: tuple[float, float] | None) -> float:
    """The share of a column's cells that are unlike those of a training column."""
    if not len(values):
        return 0.0
    like = np.isnan(values) if span is None else (span[0] <= values) & (values <= span[1])
    return float(1 - like.mean())
