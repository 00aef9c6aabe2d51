"""Calling a user's function that is to work row by row, and checking that it does."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..kernels.compile import Floats


def by_row(name: str, function: Callable[[], Any], rows: int) -> Floats:
    """Its result as (rows, k). Any number may be NaN or infinite."""
    try:
        with np.errstate(all="ignore"):
            result = np.asarray(function(), float)
    except Exception as error:
        raise ValueError(f"{name} failed on {rows} rows with {type(error).__name__}: {error}") from error
    # A column less a row of the same length broadcasts to a square.
    if (
        result.ndim not in (1, 2)
        or len(result) != rows
        or not result.size
        or result.shape[1:] == (rows,) > (8,)
    ):
        raise ValueError(
            f"{name} must return a value for each row, but for {rows} rows it gave the shape {result.shape}"
        )
    return result.reshape(rows, -1)


def check_rowwise(
    name: str, function: Callable[..., Floats], start: Sequence[Floats], moved: Sequence[Floats]
) -> None:
    """Raise a ValueError unless `function(*start)` is finite, and each row of it follows from that row of the
    arguments alone. `moved` are other values of the same arguments."""
    first = function(*start)
    if not (finite := np.isfinite(first).all(axis=1)).all():
        cells = ", ".join(str(it[np.argmin(finite)].tolist()) for it in start)
        raise ValueError(f"{name} gives NaN or infinity at the start of the search, for ({cells})")
    before = function(*moved)
    for changed in (np.arange(len(first)) % 2 == 0, np.arange(len(first)) >= len(first) // 2):
        mixed = [np.where(changed, a.T, b.T).T for a, b in zip(start, moved, strict=True)]
        size = np.abs(before[np.isfinite(before)]).max(initial=0)
        if not np.allclose(function(*mixed)[~changed], before[~changed], 1e-9, 1e-12 * size, equal_nan=True):
            raise ValueError(
                f"in {name}, rows depend on each other or on chance: each row's value must follow from that "
                "row alone. For a cost of the whole network, use a fitness or an Objective"
            )
