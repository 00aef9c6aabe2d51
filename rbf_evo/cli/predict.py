"""rbf-evo predict"""

import csv
import io
import sys
import warnings
from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.base import Model
from ..model.columns import CellWarning
from ..model.file import load
from ..tables import read_for_prediction, stream_for_prediction
from .output import as_text, say, write_csv
from .parser import READING, given


def run(arguments: Namespace) -> None:
    network = load(arguments.model)
    warnings.simplefilter("ignore", CellWarning)  # The notes say the same, once.
    for place, chunk in enumerate(
        stream_for_prediction(arguments.data, network, **given(arguments, *READING))
    ):
        parts = answers(network, chunk.X, arguments.std, arguments.interval)
        if arguments.outside or network.valid_uncertainty:
            outside = network.outside(chunk.X)
            chunk.table.remarks.add("outside what the model has seen, so less sure:", chunk.X.index[outside])
            parts += [("outside", outside.astype(float))] * arguments.outside
        names, columns = zip(*parts, strict=True)
        if place == 0:
            write_csv(sys.stdout, names, ())
        lines = pc.binary_join_element_wise(*map(_written, columns), ",")
        print(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0])
    say(*chunk.notes)


def answers(network: Model, X: Any, std: bool, coverage: float | None) -> list[tuple[str, np.ndarray]]:
    """The name and the cells (n,) of each column that is written for a chunk of rows."""
    parts = dict(zip(("", "_std"), network.predict(X, return_std=True), strict=True)) if std else {}
    ends = (
        () if coverage is None else zip(("_low", "_high"), network.predict_interval(X, coverage), strict=True)
    )
    if network.labels is None:
        parts, count = (parts or {"": network.predict(X)}) | dict(ends), len(network.target.offset)
        unnamed = ["prediction"] if count == 1 else [f"prediction{k + 1}" for k in range(count)]
        return [
            (name + ending, cells)
            for ending, values in parts.items()
            for name, cells in zip(
                network.target.names or unnamed, values.reshape(len(X), count).T, strict=True
            )
        ]
    chances = network.predict_proba(X)
    names = [
        *(network.target.names or ["prediction"]),
        *(f"probability_{it}" for it in network.labels.tolist()),
    ]
    return list(zip(names, [network.labels.astype(object)[chances.argmax(axis=1)], *chances.T], strict=True))


def read_rows(arguments: Namespace, network: Model) -> Any:
    """The rows (n, columns) of the command's DATA, after saying what was done to them."""
    warnings.simplefilter("ignore", CellWarning)
    data = read_for_prediction(arguments.data, network, **given(arguments, *READING))
    say(*data.notes)
    return data.X


def _written(column: np.ndarray) -> Any:
    """A column (n,) as cells of CSV. Floats get all their digits."""
    if column.dtype == float:
        return pa.array(column).cast(pa.string())
    cells, spelled = column.tolist(), {}
    for cell in set(cells):
        csv.writer(line := io.StringIO()).writerow([as_text(cell)])
        spelled[cell] = line.getvalue().removesuffix("\r\n")
    return pa.array([spelled[cell] for cell in cells], pa.string())
