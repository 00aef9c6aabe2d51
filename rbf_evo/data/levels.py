"""Numbers whose single values matter, as a disk's size does for the price of a model of computer.

Smooth units cannot follow such detail, so the column gets a second input with a learned value for each level.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from ..model.columns import Columns
from ..model.columns.column import VALUE, Input

#: It takes this many rows, and whole numbers from 0 up to the second number.
_LEAST_ROWS, _MOST_LEVELS = 1000, 4000
#: The levels' own effects must be this many standard errors clear of 0, and this fraction of what is left to
#: explain. A level that is offered for less takes more from the other inputs than it gives.
_CLEAR, _WORTH = 6.0, 0.02
_LEAST_LEVELS, _MOST_INPUTS, MOST_ROWS = 8, 100, 20_000


def with_levels(
    columns: Columns, X: Floats, sample: NDArray[np.intp], Y: Floats, smooth: Collection[str] = ()
) -> Columns:
    """The columns that gave inputs X (n, d), with levels where the targets Y (s, m) of a `sample` (s,) of the
    rows show them, but for the `smooth` ones."""
    if len(sample) < _LEAST_ROWS or X.shape[1] > _MOST_INPUTS:
        return columns
    places, sources = np.cumsum([0, *(len(it.inputs) for it in columns.sources)]), list(columns.sources)
    numbers = {k: X[:, places[k]] for k, column in enumerate(sources) if column.kind == "number"}
    whole = {k: it for k, it in numbers.items() if (it == it.round().clip(0, _MOST_LEVELS)).all()}
    if not whole:
        return columns
    ranks, aims = _ranks(X[sample]), _ranks(Y)
    curves = np.column_stack([np.ones(len(ranks)), ranks, ranks**2])
    residuals = aims - curves @ np.linalg.lstsq(curves.T @ curves, curves.T @ aims)[0]
    for k, cells in whole.items():
        if sources[k].name not in smooth and _is_rough(cells[sample], residuals):
            sources[k] = replace(
                sources[k], inputs=(*sources[k].inputs, Input(VALUE, float(cells.max() + 1)))
            )
    return replace(columns, sources=tuple(sources))


def _ranks(values: Floats) -> Floats:
    """Of each column of values (s, k), from 0 to 1, so that no long tail or wrong cell decides."""
    return np.column_stack([np.searchsorted(np.sort(it), it) for it in values.T]) / len(values)


def _is_rough(cells: Floats, residuals: Floats) -> bool:
    """Whether the mean residuals (n, m) of neighbouring levels zigzag by more than their noise explains."""
    _, level, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(level, it) / counts for it in residuals.T])
    noise = np.square(residuals - means[level]).sum() / max(len(cells) - len(counts), 1)
    means, counts = means[counts > 2], counts[counts > 2]
    if len(counts) < _LEAST_LEVELS:
        return False
    # Third differences leave next to nothing of a smooth curve. Independent effects of variance v give 20 v.
    taps = np.array([1, 9, 9, 1])
    squares, expected = (
        np.square(np.diff(means, 3, axis=0)).sum(axis=1),
        np.convolve(noise / counts, taps, "valid"),
    )
    ratios = squares / (expected + 1e-300)
    effect = np.average(squares - expected, weights=1 / (expected + 1e-300)) / taps.sum()
    is_clear = np.median(ratios) > 1 and ratios.mean() > 1 + _CLEAR * np.sqrt(4.6 / len(ratios))
    return bool(is_clear and effect > _WORTH * noise)
