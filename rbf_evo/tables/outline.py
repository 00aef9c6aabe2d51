"""Where in a file the table is: its header and its rows, apart from titles, units and totals."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..model.columns.remarks import Remarks
from ..model.columns.spelling import NO_VALUE, fold
from .grid import HEAD_ROWS, Grid, Record, Source, grids
from .numbers import FIGURE

_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?")
_NAME = re.compile(r"[^\W\d_]")
_TOP_ROWS = 40
_CHUNK_CELLS = 100_000


class _Sample:
    """The first rows of a file that are not empty, with each cell told as a figure, a word or neither."""

    def __init__(self, records: list[Record], expected: Collection[str]) -> None:
        self.wanted = {fold(name).lstrip("# ") for name in expected}
        self.rows = np.array([row for row, _ in records])
        rows = [list(map(str.strip, cells)) for _, cells in records]
        lower = slice(len(rows) // 2, None)
        self.width = Counter(map(len, rows[lower])).most_common(1)[0][0]
        if self._has_row_names(rows):
            rows[0].insert(0, "")
        self.lengths = np.array(list(map(len, rows)))
        rows = [cells + [""] * (self.lengths.max() - len(cells)) for cells in rows]
        self.cells = np.array(rows, dtype=object)
        figures = np.array([[bool(FIGURE.fullmatch(cell)) for cell in row] for row in rows])
        self.words = np.array([[cell.lower() not in NO_VALUE for cell in row] for row in rows]) & ~figures
        lead = figures.astype(int) - self.words
        self.numeric = (lead[lower].sum(axis=0) > 0) | (lead.sum(axis=0) > 0)
        self.figure_count = figures[:, self.numeric].sum(axis=1)
        self.word_count = self.words[:, self.numeric].sum(axis=1)
        self.filled = (self.cells != "").sum(axis=1)
        self.usual = np.median(self.filled[lower])

    def _has_row_names(self, rows: list[list[str]]) -> bool:
        """R gives each row a name of its own, and writes no header cell for those."""
        top, *rest = rows
        if len(top) != self.width - 1 or any(map(FIGURE.fullmatch, top)) or not any(it[-1] for it in rest):
            return False
        shapes = [[bool(FIGURE.fullmatch(cell)) for cell in cells[1:]] for cells in rest]
        names = {cells[0] for cells in rest if cells[0].isdigit() or not FIGURE.fullmatch(cells[0])}
        no_other_header = any(shapes[0]) or not any(shapes[-1])
        return len(names) == len(rest) and no_other_header and (len(top) > 1 or self.is_named(top))

    def is_named(self, cells: Collection[str]) -> bool:
        worded = {name for name in self.wanted if not FIGURE.fullmatch(name)}
        return 2 * len({fold(cell).lstrip("# ") for cell in cells} & worded) >= max(len(worded), 1)

    def recurs(self, row: int) -> bool:
        """Whether one of this row's words is also in the next rows of its column, as a category's is."""
        return bool((self.cells[row + 1 :] == self.cells[row])[:, self.words[row]].any())

    def is_title(self, row: int) -> bool:
        alone = self.filled[row] == 1 and self.usual > 2
        return bool(self.words[row].any() and (alone or self.lengths[row] < self.width))

    def is_units(self, row: int) -> bool:
        least = 1 if self.numeric.sum() > 2 else 2  # Among few numbers, one word may be a stray cell.
        return bool(self.word_count[row] >= least and not self.figure_count[row] and not self.recurs(row))

    def header_row(self, first: int) -> int | None:
        """The row with the expected names, or with words where the rows below have numbers."""
        candidates, fullest_data = [], 0
        for row in range(min(len(self.cells), _TOP_ROWS)):
            names, wide = set(map(fold, self.cells[row])) - {""}, self.filled[row] > self.usual / 2
            wordy = self.word_count[row] >= max(1, self.figure_count[row])
            named = wide and self.is_named(names)
            named |= row == first and len(self.wanted) > 1 and self.wanted <= names
            if (named or (wordy and wide)) and self.filled[row] > fullest_data:
                candidates.append((named, self.lengths[row] == self.width, len(names), -row))
            elif not self.is_title(row) and not wordy:
                fullest_data = max(fullest_data, self.filled[row])
        return -max(candidates)[-1] if candidates else first if self.counts_up(first) else None

    def counts_up(self, row: int) -> bool:
        """Whether a row is like 0,1,2,y, as pandas writes: a count, and words unlike the cells below them."""
        counts, below = [it for it in self.cells[row][~self.words[row]] if it], self.cells[row + 1 :].T
        repeating = np.array([2 * len(set(cells)) <= len(cells) for cells in below])
        unlike = (self.numeric | repeating)[self.words[row]].all() and not self.recurs(row)
        return (
            unlike
            and len(counts) > 2 * (not self.words[row].any())
            and counts == list(map(str, range(len(counts))))
        )

    def header_comment(self, comments: list[list[str]]) -> list[str] | None:
        """The comment with the expected names, or else the last that has a name for each column."""
        fitting = [it for it in comments if len(it) == self.width and not it[-1].startswith(("[", "("))]
        fitting = [
            it
            for it in fitting
            if self.is_named(it) or (_NAME.search("".join(it)) and not FIGURE.fullmatch(it[0]))
        ]
        return max(fitting, key=self.is_named, default=None)


def outline(
    source: Source, header: bool | None, expected: Collection[str], remarks: Remarks
) -> tuple[list[str] | None, Iterator[Grid]]:
    """The header, if there is one, and the data rows in chunks. `expected` are names that it would hold."""
    if names := source.declared.names:
        return names, iter(source.body(len(names)))
    filled = list(islice((it for it in source.head if "".join(it[1]).strip()), HEAD_ROWS))
    if not filled:
        raise ValueError("it has no rows of data")
    sample = _Sample(filled, expected)
    count, width = len(filled), sample.width
    first = next((row for row in range(count) if not sample.is_title(row)), 0)
    top, comment = None, None
    if header is not False:
        top, comment = sample.header_row(first), sample.header_comment(source.comments)
    all_text = not sample.numeric.any() and count > first + 1 and not sample.recurs(first)
    if top is None and not comment and (header or (header is None and all_text)):
        top = first
    elif top is not None and comment and sample.is_named(comment) and not sample.is_named(sample.cells[top]):
        top = None
    written, first = (comment, first) if top is None else (sample.cells[top, :width].tolist(), top)
    remarks.add("skipped the text above the table in", sample.rows[:first])
    needed = len(np.trim_zeros((sample.cells[first:, :width] != "").any(axis=0), "b"))
    if sample.lengths[first] < needed or any(sample.cells[first, width:]):
        raise _ragged(sample.rows[first], sample.lengths[first], width)
    start = first + (top is not None)
    if (
        written
        and start + 1 < count
        and sample.is_units(start)
        and list(sample.cells[start, :width]) != written
    ):
        remarks.add("skipped text where the numbers should start, such as units, in", sample.rows[[start]])
        start += 1
    if start == count:
        raise ValueError("it has a header, but no rows of data")
    head = grids((it for it in source.head if it[0] >= sample.rows[start]), width, source.values)
    return written, _chunks(chain(head, source.body(width)), written, width, needed, remarks)


def _chunks(blocks: Iterator[Grid], header: Any, width: int, needed: int, remarks: Remarks) -> Iterator[Grid]:
    """The rows of data. The last few of each chunk wait for the next, since they may be below the table."""
    waiting, empty = list[Grid](), list[int]()

    def checked(grid: Grid) -> Grid:
        # A row with too few or too many cells would put some of them into the wrong columns.
        for place in np.flatnonzero((grid.lengths < needed) | (grid.lengths > width)):
            raise _ragged(grid.rows[place], grid.lengths[place], width)
        passed = bisect(empty, grid.rows[-1])
        remarks.add("skipped the empty", np.array(empty[:passed]))  # Answers will not line up with the file.
        del empty[:passed]
        return grid

    for block in blocks:
        blank, again = _rows_like(block, [""] * width), _rows_like(block, header or [""] * width)
        empty += block.rows[blank].tolist()
        remarks.add("skipped the header again in", block.rows[again & ~blank])
        if sum(len(it.rows) for it in waiting) > _TOP_ROWS + _CHUNK_CELLS // width:
            grid = Grid.join(waiting)
            yield checked(grid[:-_TOP_ROWS])
            waiting = [grid[-_TOP_ROWS:]]
        waiting.append(block[~(blank | again)] if (blank | again).any() else block)
    grid = Grid.join(waiting)
    while len(grid.rows) > 1 and (what := _below_the_table(grid)):
        remarks.add(f"skipped {what} in", grid.rows[-1:])
        grid = grid[:-1]
    if len(grid.rows):
        yield checked(grid)


def _rows_like(grid: Grid, cells: list[str]) -> np.ndarray:
    same = grid.lengths <= len(cells)
    for place, cell in enumerate(cells):
        if not (same := same & grid.values[place].is_null().to_numpy()).any():
            break
        same &= pc.equal(pc.utf8_trim_whitespace(grid.text[place]), cell).to_numpy()
    return same


def _below_the_table(grid: Grid) -> str | None:
    last = grid[-1:]
    cells = [last.words(place)[0].as_py() for place in range(grid.text.num_columns)]
    filled = [cell for cell in cells if cell] or [""]
    if _TOTAL.fullmatch(fold(filled[0])):
        return "a total" if grid.words(cells.index(filled[0])).to_pylist().count(filled[0]) == 1 else None
    alone = len(filled) == 1 and last.lengths[0] < len(cells) and not FIGURE.fullmatch(cells[0])
    return "text below the table" if alone else None


def _ragged(row: int, length: int, width: int) -> ValueError:
    return ValueError(
        f"row {row} has {length} cells, but most rows have {width}: "
        "add the missing ones, or put quotes around a cell that holds the separator"
    )
