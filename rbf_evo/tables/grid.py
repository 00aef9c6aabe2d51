"""What each kind of file gives: rows of cells, and what it declares about them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: A row's number in the file, from 1, and its cells.
Record = tuple[int, list[str]]
HEAD_ROWS = 200


@dataclass
class Grid:
    """Rows of one width. A cell is a number in `values` if that is known to be right, and else `text`.

    `rows` (n,) are their numbers in the file, and `lengths` (n,) how many cells each came with.
    """

    text: pa.Table
    values: pa.Table
    rows: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, columns: list[Any], rows: Any, lengths: Any) -> "Grid":
        """From Arrow columns that are each text or floats."""
        names, blank, none = (
            list(map(str, range(len(columns)))),
            pa.repeat("", len(rows)),
            pa.nulls(len(rows), "f8"),
        )
        text, values = ([it if it.type == other.type else other for it in columns] for other in (blank, none))
        return cls(pa.table(text, names), pa.table(values, names), np.asarray(rows), np.asarray(lengths))

    @classmethod
    def join(cls, grids: list["Grid"]) -> "Grid":
        text, values, rows, lengths = zip(*(vars(grid).values() for grid in grids), strict=True)
        return cls(
            pa.concat_tables(text), pa.concat_tables(values), np.concatenate(rows), np.concatenate(lengths)
        )

    def __getitem__(self, which: Any) -> "Grid":
        """The rows of a slice or a mask."""
        tables = (
            it[which] if isinstance(which, slice) else it.filter(which) for it in (self.text, self.values)
        )
        return Grid(next(tables), next(tables), self.rows[which], self.lengths[which])

    def words(self, place: int) -> Any:
        """A column as Arrow text, without padding."""
        cells, values = pc.utf8_trim_whitespace(self.text[place]), self.values[place]
        if values.null_count == len(values):
            return cells
        return pc.if_else(pc.equal(cells, ""), values.cast(pa.string()).fill_null(""), cells)


@dataclass
class Declared:
    """What a file says of its columns, each given by its place. None of it is guessed again.

    `formulas` are the rows of a workbook's formulas with no stored value. `weights` are ARFF's, by row.
    """

    names: list[str] = field(default_factory=list)
    kinds: dict[int, str] = field(default_factory=dict)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    weights: dict[int, float] = field(default_factory=dict)
    formulas: dict[int, list[int]] = field(default_factory=dict)


@dataclass
class Source:
    """A file's first rows, and the others as grids of a given width. `comments` are lines above the rows."""

    head: list[Record]
    body: Callable[[int], Iterable[Grid]]
    declared: Declared = field(default_factory=Declared)
    comments: list[list[str]] = field(default_factory=list)
    values: np.ndarray | None = None  # For `grids`.


def grids(records: Iterable[Record], width: int, values: np.ndarray | None = None) -> Iterator[Grid]:
    """Records, cut or padded to one width. `values` (rows of the file, width) are typed numbers, or NaN."""
    records = iter(records)
    while batch := list(islice(records, 1 + 200_000 // width)):
        padded = (cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in batch)
        lengths = [len(it) if len(it) <= width or "".join(it[width:]).strip() else width for _, it in batch]
        columns = [pa.array(column, pa.string()) for column in zip(*padded, strict=True)]
        grid = Grid.of(columns, [row for row, _ in batch], lengths)
        if values is not None:
            grid.values = pa.table(
                [pa.array(it, from_pandas=True) for it in values[grid.rows - 1].T], grid.text.column_names
            )
        yield grid
