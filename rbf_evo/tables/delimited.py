"""Text with commas, semicolons, tabs, bars or spaces between the cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ..model.columns.remarks import Remarks
from .grid import Grid, Record, Source, grids
from .numbers import FIGURE, is_measured

# A file with semicolons may have as many decimal commas in each row, so the order counts.
_SEPARATORS = ("\t", ";", ",", "|", " ")
_NONE = "\x1f"
_AT_MOST_A_DECIMAL_COMMA = re.compile(r"[^,]*|[-+]?\d+,\d+([eE][-+]?\d+)?")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_LIBSVM = re.compile(r"[-+\d.,eE]+(\s+(qid|\d+):[-+\d.eE]+)*\s*(#.*)?")
_NO_TIME = re.compile(r"\d:(?![0-5]\d\s)")
_REMARK = re.compile(r'(?<=[ \d.])#[^,;|\t"\n]+$| # [^\W\d].*')
_HASH = re.compile(r"#(?<![^\s\d.]#)")  # One that may start a comment.
_BLOCK_CHARACTERS = 2**22


def read_delimited(
    head: list[str], file: TextIO, row: int, separator: str | None, decimal: str | None, remarks: Remarks
) -> Source:
    """`head` are the lines already read from `file`, the first of which is its row `row`."""
    if separator is not None and len(separator) != 1:
        raise ValueError(f"the separator must be one character, not {separator!r}")
    if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's own convention.
        head[0], separator = "\n", separator or hint[1]
    lines = [line for line in head if line.strip()]
    lines = [line for line in lines if line.lstrip()[0] != "#"] or lines
    if all(_LIBSVM.fullmatch(it.strip()) for it in lines) and _NO_TIME.search("".join(lines)):
        raise ValueError("it is in the libsvm format, which is not supported: save it as CSV")
    separator = separator or _find_separator([_REMARK.sub("", line) for line in lines])
    reader = _Reader(file, row, separator, lines, remarks)
    records = list(reader.records(head))
    rows = [
        cells for _, cells in records[len(records) // 4 :] if len(cells) == reader.width and decimal != ","
    ]
    reader.measured = {
        str(k): pa.float64() for k, words in enumerate(zip(*rows, strict=True)) if is_measured(words)
    }
    first = next((at for at, cells in records if "".join(cells).strip()), row)
    above = [line.strip() for line in head[: first - row] if line.strip()]
    # NumPy writes "# " before a header, but "#" and "# of rooms" are names.
    forms = [form for line in reversed(above) for form in (re.sub(r"^#++ *+(?!of |[,;|])", "", line), line)]
    return Source(
        records, reader.body, comments=[_split(form, it) for form in forms for it in (",", separator)]
    )


class _Reader:
    """Arrow reads the blocks in which each line is one row. The others take the slower csv module."""

    def __init__(self, file: TextIO, row: int, separator: str, sample: list[str], remarks: Remarks) -> None:
        self.file, self.row, self.separator, self.remarks = file, row, separator, remarks
        rows = [_split(_REMARK.sub("", line), separator) or [""] for line in sample] or [[""]]
        self.width = _usual_width(rows)[0]
        self.measured: dict[str, Any] = {}  # The columns to parse as floats at once.
        self.seen = {side: {_split(it, separator)[side] for it in sample} for side in (0, -1)}
        lower = rows[len(rows) // 2 :]
        self.numeric = {
            side: np.mean([bool(FIGURE.fullmatch(it[side])) for it in lower]) > 0.5 for side in (0, -1)
        }

    def uncommented(self, line: str) -> str:
        """A # starts a comment, unless it reads as part of a text cell, as in #ff0000 or Flat # 5."""
        cells = _split(line, self.separator)
        if line.lstrip().startswith("#"):
            word = cells[0].lstrip("#")
            attached = word[:1].strip() or len(self.seen[0]) < 2
            is_text = attached and not self.numeric[0] and word not in self.seen[0]
            if len(cells) < self.width or not (is_text or _SPREADSHEET_ERROR.fullmatch(cells[0])):
                return ""
        for found in re.finditer(r"(?:\t|(?<=[ \d.]))#(?=.*\S)", line):
            before = _split(line[: found.start()], self.separator)
            whole = len(before) == self.width and line.count('"', found.start()) % 2 == 0
            spills = len(cells) > self.width and (self.separator == " " or line[found.end()] == " ")
            if whole and (spills or self.numeric[-1] or before[-1] in self.seen[-1] - {""}):
                return line[: found.start()] + "\n"
        return line

    def records(self, lines: list[str]) -> Iterator[Record]:
        """The rows that start in these lines. The last may go on in the file, inside quotes."""
        first, comments = self.row, set()

        def prepared() -> Iterator[str]:
            for row, line in enumerate(chain(lines, self.file), first):
                if _HASH.search(line) and row == self.row and not (line := self.uncommented(line)):
                    comments.add(row)
                yield _spaced(line) if self.separator == " " else line

        reader = csv.reader(prepared(), delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            while reader.line_num < len(lines):
                cells = next(reader)
                if self.row not in comments:
                    yield self.row, cells
                self.row = first + reader.line_num
        except csv.Error:
            raise ValueError(
                f'row {self.row} has a quotation mark (") that is not closed at the end of its cell: '
                "close it, or double it if it is part of the text"
            ) from None
        self.remarks.add("skipped comments in", np.array(sorted(comments)))

    def body(self, width: int) -> Iterator[Grid]:
        while block := (self.file.read(_BLOCK_CHARACTERS) + self.file.readline()):
            block = block if block.endswith("\n") else block + "\n"
            if (grid := self._regular(block, width)) is None:
                yield from grids(self.records([line + "\n" for line in block[:-1].split("\n")]), width)
            else:
                yield grid

    def _regular(self, block: str, width: int) -> Grid | None:
        if "#" in block and any(_HASH.search(it) and self.uncommented(it) != it for it in block.split("\n")):
            return None
        quoted = '"' in block
        if quoted and self.separator + ' "' in block:
            return None
        if self.separator == " " and not quoted:
            block = "".join([" ".join(line.split()) + "\n" for line in block[:-1].split("\n")])
        data, names = block.encode(), [str(place) for place in range(width)]
        reading = arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**20 + 200 * width)
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=quoted, ignore_empty_lines=False
        )
        for floats in (self.measured, {}):
            types = dict.fromkeys(names, pa.string()) | floats
            converting = arrow_csv.ConvertOptions(
                column_types=types, null_values=["", "?", "NA"], check_utf8=False
            )
            with suppress(ValueError):
                table = arrow_csv.read_csv(pa.py_buffer(data), reading, parsing, converting)
                if quoted and (len(table) != block.count("\n") or "\n" in str(table[width - 1][-1])):
                    return None
                self.row += len(table)
                return Grid.of(
                    table.columns, np.arange(self.row - len(table), self.row), np.full(len(table), width)
                )
        return None


def _spaced(line: str) -> str:
    return line.replace("\t", " ").strip() + "\n"


def _split(line: str, separator: str) -> list[str]:
    line = _spaced(line) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest width and its fraction. Only lower rows vote, as titles come first."""
    widths = [len(cells) for cells in rows if any(cells)]
    widths = widths[len(widths) // 2 :] or [1]
    width, count = Counter(widths).most_common(1)[0]
    return width, count / len(widths)


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the most rows one width."""
    agreement: dict[str, float] = {}
    for separator in _SEPARATORS:
        prepared = map(_spaced, lines) if separator == " " else lines
        with suppress(csv.Error):  # With the wrong one, a cell may be too long.
            width, fraction = _usual_width(
                list(csv.reader(prepared, delimiter=separator, skipinitialspace=True))
            )
            agreement |= {separator: fraction} if width > 1 else {}
    words = [word for line in lines[len(lines) // 2 :] for word in line.split()]
    if all(map(_AT_MOST_A_DECIMAL_COMMA.fullmatch, words)):
        starts = [line.strip()[:1].isalpha() for line in lines]
        one_column = len(lines) > 1 and not any(s and "," in it for s, it in zip(starts, lines, strict=True))
        if " " in agreement or (one_column and starts[0]):
            agreement.pop(",", None)
    best = max(agreement.values(), default=0)
    return next((separator for separator, fraction in agreement.items() if fraction >= 0.8 * best), _NONE)
