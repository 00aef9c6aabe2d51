"""A second file with the training file's columns, to score candidates on."""

from os import PathLike
from typing import Any

import pandas as pd

from ..model.columns.column import counted
from ..model.columns.spelling import find_columns
from .prediction import read_inputs
from .table import naming
from .targets import read_targets
from .training import TrainingData


def read_for_validation(path: str | PathLike[str], training: TrainingData, **options: Any) -> TrainingData:
    """Read inputs and targets like those of `training`. `options` are those of `read_table`."""
    rows = read_inputs(path, training.columns, **options)
    table, layout = rows.table, training.columns.layout
    assert layout is not None
    with naming(path):
        by_name = table.has_header and layout.has_header
        if not by_name and table.width != len(layout.names):
            raise ValueError(f"with no header, it needs all {len(layout.names)} columns of the training file")
        targets = pd.DataFrame(training.y)
        places = find_columns(list(targets), table.names if by_name else layout.names)
        y, task, (_, *target_notes) = read_targets(table, places, training.task, targets.iloc[:, 0])
    notes = [f"validating on {counted(len(y), 'row')} from {path}"]
    notes += [f"{path}: {note}" for note in rows.notes + target_notes]
    return TrainingData(rows.X.loc[y.index], y, task, training.columns, notes)
