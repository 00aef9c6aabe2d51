"""What each kind of file gives: rows of cells, and what it declares about them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

#: A row's number in the file, from 1, and its cells.
Record = tuple[int, list[str]]
#: An Arrow table of text columns, followed by "row" and by "length", the number of cells that it came with.
Grid: TypeAlias = pa.Table
HEAD_ROWS = 200


@dataclass
class Declared:
    """What a file says of its columns, each given by its place. None of it is guessed again.

    `values` (rows, columns) are a workbook's typed numbers, NaN elsewhere, and `formulas` the rows of its
    formulas with no stored value. `weights` are ARFF's, by row.
    """

    names: list[str] = field(default_factory=list)
    kinds: dict[int, str] = field(default_factory=dict)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    weights: dict[int, float] = field(default_factory=dict)
    values: np.ndarray | None = None
    formulas: dict[int, list[int]] = field(default_factory=dict)


@dataclass
class Source:
    """A file's first rows, and the others as grids of a given width. `comments` are lines above the rows."""

    head: list[Record]
    body: Callable[[int], Iterable[Grid]]
    declared: Declared = field(default_factory=Declared)
    comments: list[list[str]] = field(default_factory=list)


def grid_of(columns: Iterable[Any], rows: Any, lengths: Any) -> Grid:
    cells = {str(place): column for place, column in enumerate(columns)}
    return pa.table(cells | {"row": np.asarray(rows, np.int64), "length": np.asarray(lengths, np.int64)})


def grids(records: Iterable[Record], width: int) -> Iterator[Grid]:
    """Records, cut or padded to one width. Empty cells past it do not count."""
    records = iter(records)
    while batch := list(islice(records, 1 + 200_000 // width)):
        padded = (cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in batch)
        lengths = [len(it) if len(it) <= width or "".join(it[width:]).strip() else width for _, it in batch]
        columns = [pa.array(column, pa.string()) for column in zip(*padded, strict=True)]
        yield grid_of(columns, [row for row, _ in batch], lengths)
