"""Excel workbooks."""

import warnings
from datetime import time, timedelta
from pathlib import Path
from typing import IO, Any
from zipfile import is_zipfile

import numpy as np
import pandas as pd

from ..choices import one_of
from ..model.columns.remarks import Remarks
from ..model.columns.spelling import number, text
from .grid import Declared, Source

SUFFIXES = (".xls", ".xlsx", ".xlsm")


def read_excel(path: Path, sheet: str | None, skip: int, remarks: Remarks) -> Source:
    """The named sheet, or else the one with the most cells."""
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and engines, not cells.
        try:
            sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False)
        except ImportError as error:
            raise ImportError('Excel files need the excel extra: pip install ".[excel]"') from error
        except Exception as error:  # Each engine has errors of its own for a damaged workbook.
            raise ValueError(
                f"it is not a readable Excel workbook ({error}): save it again, or as CSV"
            ) from None
        sizes = {name: np.count_nonzero(frame != "") for name, frame in sheets.items()}
        name = max(sizes, key=sizes.__getitem__) if sheet is None else one_of("sheet", sheet, sheets)
        unstored = _formulas_without_values(file, name) if is_zipfile(file) else []
    if sheet is None and np.count_nonzero(list(sizes.values())) > 1:
        remarks.add(f"read the largest sheet, {name!r}; the option sheet chooses another")
    frame = sheets[name].where(sheets[name].notna(), "?")  # Without na_filter, only an error cell is NaN.
    shape = np.max([frame.shape, *unstored], axis=0)
    cells = frame.reindex(index=range(shape[0]), columns=range(shape[1]), fill_value="").to_numpy(
        object, True
    )
    left = min(
        [column - 1 for _, column in unstored] + np.flatnonzero((cells[skip:] != "").any(0)).tolist(),
        default=0,
    )
    declared = Declared()
    for row, column in unstored:
        cells[row - 1, column - 1] = "?"
        declared.formulas.setdefault(column - 1 - left, []).append(row)
    values = np.vectorize(_value, [float])(cells[:, left:])
    records = [(row, list(map(text, it))) for row, it in enumerate(cells[skip:, left:], skip + 1)]
    return Source(records, lambda width: (), declared, values=values)


def _value(cell: Any) -> float:
    if isinstance(cell, time | timedelta):
        return number(cell.isoformat()) if isinstance(cell, time) else cell.total_seconds()
    return cell if type(cell) in (int, float) else np.nan


def _formulas_without_values(file: IO[bytes], sheet: str) -> list[tuple[int, int]]:
    """Their rows and columns, from 1. Programs that write formulas leave it to Excel to work them out."""
    from openpyxl import load_workbook

    def cells(data_only: bool) -> Any:
        page = load_workbook(file, read_only=True, data_only=data_only)[sheet]
        page.reset_dimensions()
        return (cell for row in page.rows for cell in row if hasattr(cell, "row"))

    formulas = {(it.row, it.column) for it in cells(False) if it.data_type == "f"}
    empty = (
        ((it.row, it.column) for it in cells(True) if it.value is None and it.data_type == "n")
        if formulas
        else ()
    )
    return [place for place in empty if place in formulas]
