"""A file with a fitted network's inputs and its targets, to judge it on."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..model.base import Model
from ..model.columns.column import Column
from ..model.columns.remarks import counted
from ..model.columns.spelling import find_columns
from ..model.labels import plain_labels
from .prediction import read_for_prediction
from .table import Table, naming, read_table
from .targets import read_targets
from .training import Choice, chosen_places


def read_for_scoring(
    path: str | PathLike[str], network: Model, target: Choice = (), **options: Any
) -> tuple[Any, pd.DataFrame, list[str]]:
    """The inputs (n, columns) and targets (n, targets) of the rows that have targets, and notes.

    `target` is by default that of training. `options` are those of `read_chunks`.
    """
    rows = read_for_prediction(path, network, **options) if network.columns else None
    table = rows.table if rows else read_table(path, **options)
    with naming(path):
        count = len(network.target.offset) if network.labels is None else 1
        places = chosen_places(table, target) or _usual_places(table, network, count)
        if len(places) != count:
            raise ValueError(f"the model has {counted(count, 'target')}, not {len(places)}")
        like = pd.Series([0.0] if network.labels is None else plain_labels(network.labels))
        task = "regression" if network.labels is None else "classification"
        y = pd.DataFrame(read_targets(table, places, task, table.remarks, like)[0])
        X = rows.X if rows else _other_columns(table, places, network.n_inputs)
    return X.loc[y.index], y, table.remarks.lines()


def _usual_places(table: Table, network: Model, count: int) -> list[int]:
    names, columns = network.target.names, network.columns
    layout = columns.layout if columns else None
    if names and layout and not (table.has_header and layout.has_header):
        if table.width != len(layout.names):
            raise ValueError(f"with no header, it needs all {len(layout.names)} columns of the training file")
        return find_columns(names, layout.names)
    if names and table.has_header:
        return find_columns(names, table.names)
    if columns is None or not table.has_header:
        places = list(range(network.n_inputs if columns is None else len(columns.names), table.width))
    else:
        inputs = find_columns(columns.names, table.names)
        places = [place for place in range(table.width) if place not in inputs]
    if len(places) != count:
        raise ValueError(
            f"it should have the model's inputs and {counted(count, 'more column')}, as the model knows no "
            "name for its target: set the option target"
        )
    return places


def _other_columns(table: Table, targets: list[int], count: int) -> pd.DataFrame:
    """The inputs of a network that was fitted to a bare array."""
    places = [place for place in range(table.width) if place not in targets]
    if len(places) != count:
        raise ValueError(
            f"it has {counted(len(places), 'column')} beside the target, but the model takes {count}"
        )
    columns = [Column(table.names[place], "number").read(table.numbers(place))[0] for place in places]
    for row, place in np.argwhere(np.isnan(columns).T)[:1]:
        raise ValueError(f"column {table.names[places[place]]!r} has no number in row {table.rows[row]}")
    return pd.DataFrame(np.column_stack(columns), table.rows)
