"""Excel workbooks."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from ..choices import one_of
from ..model.columns.spelling import text
from .grid import Grid

SUFFIXES = (".xls", ".xlsx", ".xlsm")


def read_excel(path: Path, sheet: str | None) -> Grid:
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
    grids = {name: _grid(frame) for name, frame in sheets.items()}
    sizes = {name: np.count_nonzero(grid.cells != "") for name, grid in grids.items()}
    name = max(sizes, key=sizes.__getitem__) if sheet is None else one_of("sheet", sheet, grids)
    if sheet is None and np.count_nonzero(list(sizes.values())) > 1:
        grids[name].notes.append(f"read the largest sheet, {name!r}; the option sheet chooses another")
    return grids[name]


def _grid(frame: pd.DataFrame) -> Grid:
    frame = frame.where(frame.notna(), "#ERROR")  # Without na_filter, only a formula's error is NaN.
    frame = frame.loc[:, (frame != "").any().cummax().astype(bool)]
    return Grid.of(enumerate(([text(cell) for cell in row] for row in frame.to_numpy()), 1))
