"""Where in a grid the table is: its header and its rows, apart from titles, units and totals."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from ..model.columns.column import rows_named
from ..model.columns.spelling import NO_VALUE, fold
from .grid import Grid, Texts

_FIGURE = re.compile(r"[-+−(.,$€£]*\d[-+\d\s.,:/'eETZ)%]*|[-+]?inf")  # A number or a date, in any style.
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?")
_TOP_ROWS, _SAMPLE_ROWS = 40, 200


class _Sample:
    """The first rows of a grid, with each cell told as a figure, a word or neither."""

    def __init__(self, grid: Grid) -> None:
        self.cells = grid.cells[:_SAMPLE_ROWS]
        rows = self.cells.tolist()
        figures = np.array([[bool(_FIGURE.fullmatch(cell)) for cell in row] for row in rows])
        self.words = np.array([[cell.lower() not in NO_VALUE for cell in row] for row in rows]) & ~figures
        lower = slice(len(rows) // 2, None)
        lead = figures.astype(int) - self.words
        self.numeric = (lead[lower].sum(axis=0) > 0) | (lead.sum(axis=0) > 0)
        self.figure_count = figures[:, self.numeric].sum(axis=1)
        self.word_count = self.words[:, self.numeric].sum(axis=1)
        self.filled = (self.cells != "").sum(axis=1)
        self.usual = np.median(self.filled[lower])
        self.width = Counter(grid.lengths[:_SAMPLE_ROWS][lower].tolist()).most_common(1)[0][0]
        self.lengths = grid.lengths

    def recurs(self, row: int) -> bool:
        """Whether one of this row's words is also in the next rows of its column, as a category's is."""
        return bool((self.cells[row + 1 :] == self.cells[row])[:, self.words[row]].any())

    def is_title(self, row: int) -> bool:
        alone = self.filled[row] == 1 and self.usual > 2
        return bool(self.words[row].any() and (alone or self.lengths[row] < self.width))

    def is_wordy(self, row: int) -> bool:
        """Whether this row has words where the rows below have numbers."""
        return bool(self.word_count[row] >= max(1, self.figure_count[row]))

    def is_units(self, row: int) -> bool:
        least = 1 if self.numeric.sum() > 2 else 2  # Among few numbers, one word may be a stray cell.
        return bool(self.word_count[row] >= least and not self.figure_count[row] and not self.recurs(row))


def outline(grid: Grid, header: bool | None, expected: Collection[str]) -> tuple[list[str] | None, Grid]:
    """The header's cells, if there is one, and the data rows, with a note on each row left out.

    `expected` are names that a header would hold.
    """
    sample, notes = _Sample(grid), list(grid.notes)
    count = len(sample.cells)
    first = next((row for row in range(count) if not sample.is_title(row)), 0)
    top = None if header is False else _find_header(sample, first, expected)
    top = first if top is None and header else top
    first = first if top is None else top
    keep = np.arange(len(grid.rows)) >= first + (top is not None)
    if first:
        notes.append(f"skipped {rows_named(grid.rows[:first])} above the table")

    def skip(place: int, what: str) -> None:
        keep[place] = False
        cell = next(filter(None, grid.cells[place].tolist()))
        notes.append(f"skipped row {grid.rows[place]} ({cell[:40]!r}), which is {what}")

    if top is not None:
        for place in np.flatnonzero(keep & (grid.cells[:, 0] == grid.cells[top, 0])).tolist():
            if (grid.cells[place] == grid.cells[top]).all():
                skip(place, "the header again")
        if top + 2 < count and keep[top + 1] and sample.is_units(top + 1):
            skip(top + 1, "text where the numbers should start, such as units")
    for place in range(len(keep) - 1, first + 1, -1):
        cells = grid.cells[place]
        column = int((cells != "").argmax())
        if _TOTAL.fullmatch(fold(cells[column])) and (grid.cells[:, column] == cells[column]).sum() == 1:
            skip(place, "a total")
        elif (cells != "").sum() == 1 < sample.width > grid.lengths[place] and not _FIGURE.fullmatch(
            cells[0]
        ):
            skip(place, "text below the table")
        else:
            break
    keep_header = keep | (np.arange(len(keep)) == top)
    _check_widths(grid, keep_header, sample.width)
    cells = _chosen(grid.cells[:, : sample.width], keep)
    names = None if top is None else grid.cells[top, : sample.width].tolist()
    return names, Grid(cells, grid.rows[keep], grid.lengths[keep], notes)


def _find_header(sample: _Sample, first: int, expected: Collection[str]) -> int | None:
    wanted = set(map(fold, expected))
    worded = {name for name in wanted if not _FIGURE.fullmatch(name)}
    candidates, fullest_data = [], 0
    for row in range(min(len(sample.cells), _TOP_ROWS)):
        names = set(map(fold, sample.cells[row].tolist())) - {""}
        named = 2 * len(names & worded) >= max(len(worded), 1) and sample.filled[row] > sample.usual / 2
        named |= row == first and len(wanted) > 1 and wanted <= names
        wide = sample.filled[row] > sample.usual / 2
        if (named or (sample.is_wordy(row) and wide)) and sample.filled[row] > fullest_data:
            candidates.append((named, sample.lengths[row] == sample.width, len(names), -row))
        elif not sample.is_title(row) and not sample.is_wordy(row):
            fullest_data = max(fullest_data, sample.filled[row])
    if candidates:
        return -max(candidates)[-1]
    cells = sample.cells[first].tolist()
    counts_up = len(cells) > 2 and cells == [str(place) for place in range(len(cells))]  # As pandas writes.
    all_text = not sample.numeric.any() and len(sample.cells) > first + 1 and not sample.recurs(first)
    return first if counts_up or all_text else None


def _check_widths(grid: Grid, keep: np.ndarray, width: int) -> None:
    """A row with too few or too many cells would put some of them into the wrong columns."""
    used = (grid.cells != "") & keep[:, None]
    needed = len(np.trim_zeros(used[:, :width].any(axis=0), "b"))
    wrong = keep & ((grid.lengths < needed) | used[:, width:].any(axis=1))
    if wrong.any():
        place = wrong.argmax()
        raise ValueError(
            f"row {grid.rows[place]} has {grid.lengths[place]} cells, but most rows have {width}: "
            "add the missing ones, or put quotes around a cell that holds the separator"
        )


def _chosen(cells: Texts, keep: np.ndarray) -> Texts:
    """The kept rows, without a copy where they follow each other."""
    places = np.flatnonzero(keep)
    if len(places) and places[-1] - places[0] + 1 == len(places):
        return cells[places[0] : places[-1] + 1]
    return cells[keep]
