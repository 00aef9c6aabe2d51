"""Where in a file the table is: its header and its rows, apart from titles, units and totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.columns.remarks import Remarks
from ..model.columns.spelling import NO_VALUE, fold
from .grid import HEAD_ROWS, Grid, Record, Source, grids
from .numbers import FIGURE

_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?")
_TOP_ROWS = 40
_CHUNK_BYTES = 2**21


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
            names = set(map(fold, self.cells[row])) - {""}
            wide, wordy = (
                self.filled[row] > self.usual / 2,
                self.word_count[row] >= max(1, self.figure_count[row]),
            )
            named = (wide and self.is_named(names)) or (
                row == first and len(self.wanted) > 1 and self.wanted <= names
            )
            if (named or (wordy and wide)) and self.filled[row] > fullest_data:
                candidates.append((named, self.lengths[row] == self.width, len(names), -row))
            elif not self.is_title(row) and not wordy:
                fullest_data = max(fullest_data, self.filled[row])
        if candidates:
            return -max(candidates)[-1]
        counts = [cell for cell in self.cells[first][~self.words[first]] if cell]  # pandas writes 0,1,2,y.
        likely = len(counts) > 2 or (
            len(counts) == 2
            and (self.word_count[first] or (self.filled[first] > 2 and "." in "".join(self.cells[-1, :2])))
        )
        return (
            first
            if likely and counts == list(map(str, range(len(counts)))) and not self.recurs(first)
            else None
        )

    def header_comment(self, comments: list[list[str]]) -> list[str] | None:
        fitting = [
            it
            for it in comments
            if len(it) == self.width
            and any(re.search(r"[^\W\d_]", c) and not FIGURE.fullmatch(c) for c in it)
        ]
        fitting = [it for it in fitting if self.is_named(it) or not any(map(FIGURE.fullmatch, it[:1]))]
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
    top, comment = (
        (None, None)
        if header is False
        else (sample.header_row(first), sample.header_comment(source.comments))
    )
    if top is not None and comment and sample.is_named(comment) and not sample.is_named(sample.cells[top]):
        top = None
    all_text = not sample.numeric.any() and count > first + 1 and not sample.recurs(first)
    if top is None and not comment and (header or (header is None and all_text)):
        top = first
    written = comment if top is None else sample.cells[top, :width].tolist()
    start = first if top is None else top + 1
    remarks.add("skipped the text above the table in", sample.rows[: first if top is None else top])
    if top is not None and (
        sample.lengths[top] < width
        and any(sample.cells[start:, sample.lengths[top] : width].flat)
        or any(sample.cells[top, width:])
    ):
        raise _ragged(sample.rows[top], sample.lengths[top], width)
    if (
        written
        and start + 1 < count
        and sample.is_units(start)
        and sample.cells[start, :width].tolist() != written
    ):
        remarks.add(
            "skipped text where the numbers should start, such as units, in", sample.rows[start : start + 1]
        )
        start += 1
    if start == count:
        raise ValueError("it has a header, but no rows of data")
    needed = len(
        np.trim_zeros((sample.cells[first if top is None else top :, :width] != "").any(axis=0), "b")
    )
    head = grids((it for it in source.head if it[0] >= sample.rows[start]), width)
    return written, _chunks(chain(head, source.body(width)), written, needed, remarks)


def _chunks(
    blocks: Iterator[Grid], header: list[str] | None, needed: int, remarks: Remarks
) -> Iterator[Grid]:
    """The rows of data. The last few of each chunk wait for the next, since they may be below the table."""
    waiting, empty = None, np.zeros(0, int)

    def checked(grid: Grid) -> Grid:
        nonlocal empty
        # A row with too few or too many cells would put some of them into the wrong columns.
        rows, lengths, width = grid["row"].to_numpy(), grid["length"].to_numpy(), grid.num_columns - 2
        for place in np.flatnonzero((lengths < needed) | (lengths > width)):
            raise _ragged(rows[place], lengths[place], width)
        passed = empty < rows.max(initial=0)
        remarks.add("skipped the empty", empty[passed])  # Predictions will not line up with the file.
        empty = empty[~passed]
        return grid

    for block in blocks:
        block, rows = _without(block, [""] * (block.num_columns - 2))
        empty = np.concatenate([empty, rows])
        if header:
            block, rows = _without(block, header)
            remarks.add("skipped the header again in", rows)
        if waiting is not None and waiting.nbytes > _CHUNK_BYTES and len(waiting) > 2 * _TOP_ROWS:
            yield checked(waiting[:-_TOP_ROWS])
            waiting = waiting[-_TOP_ROWS:]
        waiting = block if waiting is None else pa.concat_tables([waiting, block])
    assert waiting is not None
    while len(waiting) > 1 and (what := _below_the_table(waiting)):
        remarks.add(f"skipped {what} in", waiting["row"][-1:].to_numpy())
        waiting = waiting[:-1]
    yield checked(waiting)


def _without(grid: Grid, cells: list[str]) -> tuple[Grid, np.ndarray]:
    """The rows that differ from `cells`, and the numbers of the others."""
    same = grid["length"].to_numpy() <= len(cells)
    for column, cell in zip(grid.columns, cells, strict=False):
        same &= pc.equal(pc.utf8_trim_whitespace(column), cell).to_numpy()
        if not same.any():
            return grid, np.zeros(0, int)
    return grid.filter(~same), grid["row"].to_numpy()[same]


def _below_the_table(grid: Grid) -> str | None:
    *cells, _, length = (column[-1].as_py() for column in grid.columns)
    filled = [(place, cell.strip()) for place, cell in enumerate(cells) if cell.strip()]
    place, cell = filled[0] if filled else (0, "")
    if _TOTAL.fullmatch(fold(cell)) and pc.sum(pc.equal(grid[place], cells[place])).as_py() == 1:
        return "a total"
    return (
        "text below the table"
        if len(filled) == 1 and length < len(cells) and not FIGURE.fullmatch(cells[0].strip())
        else None
    )


def _ragged(row: int, length: int, width: int) -> ValueError:
    return ValueError(
        f"row {row} has {length} cells, but most rows have {width}: "
        "add the missing ones, or put quotes around a cell that holds the separator"
    )
