"""Users' arrays as numbers, or an error that names the cell."""

import sys
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats

#: A stored number, which is refused if it is NaN or infinite.
Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


def is_table(data: Any) -> bool:
    """Whether this is a DataFrame, or an array of dates or durations, whose numbers depend on its unit."""
    if isinstance(data, np.ndarray):
        return data.dtype.kind in "mM" and data.ndim == 2
    return hasattr(data, "columns")


def as_array(data: Any, name: str) -> NDArray[Any]:
    """`data` as an array of any real or text type, copied only if it must be."""
    if type(data) is not np.ndarray:
        if hasattr(data, "toarray"):
            raise TypeError(f"{name} is sparse, which is not supported: pass {name}.toarray()")
        if np.ma.is_masked(data):
            raise ValueError(f"{name} has a masked cell at {_place(np.argwhere(data.mask)[0])}")
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise ValueError(f"the rows of {name} differ in length") from error
    if data.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}")
    return data


def as_rows(data: Any, columns: int | None = None) -> NDArray[Any]:
    """The inputs X as a two-dimensional array, not yet converted to floats."""
    rows = as_array(data, "X")
    if rows.ndim != 2:
        raise ValueError(
            f"X must have the shape (rows, columns), not {rows.shape}. Reshape your data: "
            "X.reshape(-1, 1) if it is one column, X.reshape(1, -1) if it is one row"
        )
    if columns is not None and rows.shape[1] != columns:
        raise ValueError(f"X has {rows.shape[1]} columns, but the network takes {columns}")
    return rows


def finite_floats(data: Any, name: str, first_row: int = 0) -> Floats:
    """`data` as C-ordered floats, copied only if it must be. Rows and columns count from 0."""
    cells = as_array(data, name)
    try:
        numbers = np.asarray(cells, dtype=float, order="C")
    except ValueError:
        for index, cell in np.ndenumerate(cells):
            try:
                float(cell)
            except ValueError:
                raise ValueError(
                    f"{name} has {str(cell)!r}, not a number, at {_place(index, first_row)}"
                ) from None
        raise
    bad = ~np.isfinite(numbers)
    if cells.dtype.kind in "mM":
        bad |= np.isnat(cells)
    if bad.any():
        index = tuple(np.argwhere(bad)[0])
        what = "infinity" if np.isinf(numbers[index]) else "NaN"
        raise ValueError(f"{name} has {what} at {_place(index, first_row)}")
    return numbers


def _place(index: Any, first_row: int = 0) -> str:
    row, *rest = index or (0,) if isinstance(index, tuple) else index
    return f"row {row + first_row}" + "".join(f", column {column}" for column in rest[:1])
