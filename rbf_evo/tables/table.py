"""A data file as named columns, whole or in chunks of rows."""

import io
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..choices import one_of
from ..model.columns.cells import sample
from ..model.columns.remarks import Remarks, examples
from ..model.columns.spelling import text
from . import numbers
from .arff import is_arff, read_arff
from .delimited import read_delimited
from .excel import SUFFIXES, read_excel
from .grid import HEAD_ROWS, Declared, Grid, Source
from .outline import outline


@dataclass
class Table:
    """Rows of a file. A column with no name is called column1, column2 and so on.

    `decimal` is the decimal mark, if one was given or shows in the file, and `marks` are those known for
    single columns. All chunks of a file share these and the `remarks`.
    """

    names: list[str]
    grid: Grid
    has_header: bool
    declared: Declared
    remarks: Remarks
    decimal: str | None = None
    decimal_given: bool = False
    commas_expected: bool = False  # The training file had decimal commas, which settles a lone 1,234.
    marks: dict[int, str | None] = field(default_factory=dict)

    @cached_property
    def rows(self) -> pd.Index:
        """The rows' numbers (n,), as an editor shows them."""
        return pd.Index(self.grid["row"].to_numpy())

    def words(self, place: int) -> pd.Series:
        """A column (n,) as it was written."""
        self._refuse_formulas(place)
        cells = pd.arrays.ArrowExtensionArray(pc.utf8_trim_whitespace(self.grid[place]))
        return pd.Series(cells, self.rows, name=self.names[place])

    def numbers(self, place: int) -> pd.Series:
        """A column (n,) with its numbers as floats. Other cells stay text."""
        self._refuse_formulas(place)
        values = numbers.floats(self.grid[place]) if self.decimal != "," else None
        if values is None and not self._is_text(place):
            values, words = self._values(place, self.grid)
            if words.any():
                values = np.where(words, self.words(place).to_numpy(object), values)
        if values is None:
            return self.words(place)
        return pd.Series(values, self.rows, dtype=values.dtype, name=self.names[place], copy=False)

    def figures(self, place: int) -> np.ndarray:
        """A rough reading of some of a column's cells that are not blank: numbers, and NaN for the rest."""
        values, words = self._values(place, sample(self.grid.select([place, len(self.names)])), rough=True)
        return values[words | ~np.isnan(values)]

    def _is_text(self, place: int) -> bool:
        return len(figures := self.figures(place)) > 0 and bool(np.isnan(figures).all())

    def _values(self, place: int, grid: Grid, rough: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The numbers (n,) in a column, and which of its cells (n,) are other text."""
        cells, rows = grid[str(place)], grid["row"].to_numpy()
        if self.decimal != "," and (values := numbers.floats(cells)) is not None:
            return values, np.zeros(len(rows), bool)
        cells, stored = pc.utf8_trim_whitespace(cells), self.declared.values
        if stored is not None:
            stored = stored[rows - 1, place]
            cells = pc.if_else(np.isnan(stored), cells, "")
        mark = (self.decimal or ".") if rough else self._mark(place, cells)
        values, words = numbers.simple_floats(cells, mark)
        if words.any():
            others = pd.Series(cells.filter(words).to_pylist(), rows[words], dtype=object)
            read = {word: numbers.value(word, mark) for word in others.unique()}
            if unclear := [word for word, value in read.items() if value is None]:
                raise ValueError(
                    f"the comma in column {self.names[place]!r} may mark decimals or thousands "
                    f"({examples(others[others == unclear[0]], 1)}): set the option decimal to ',' or '.'"
                )
            values[words] = others.map(read)
        values = values if stored is None else np.where(np.isnan(stored), values, stored)
        return values, words & np.isnan(values)

    def _mark(self, place: int, cells: Any) -> str | None:
        """A column's decimal mark: as given, or as its own numbers show, or else as the file's do."""
        if self.decimal_given:
            return self.decimal
        commas, points = (cells.filter(pc.match_substring(cells, it))[:2000].to_pylist() for it in ",.")
        self.marks[place] = numbers.decimal_mark({*commas, *points}) or self.marks.get(place)
        return self.marks[place] or self.decimal or ("," if self.commas_expected and not points else None)

    def _refuse_formulas(self, place: int) -> None:
        for row in (it for it in self.declared.formulas.get(place, ()) if it in self.rows):
            raise ValueError(
                f"column {self.names[place]!r} has a formula with no stored value in row {row}: "
                "open the workbook in a spreadsheet program and save it again"
            )

    def is_unnamed(self, place: int) -> bool:
        return self.names[place] == f"column{place + 1}"

    @cached_property
    def width(self) -> int:
        """The number of columns, less the empty ones that separators at the ends of the rows make."""
        width = len(self.names)
        while width and self.is_unnamed(width - 1) and self._is_empty(width - 1):
            width -= 1
        return width

    def _is_empty(self, place: int) -> bool:
        return bool(pc.all(pc.equal(pc.utf8_trim_whitespace(self.grid[place]), "")).as_py())


def read_table(path: str | PathLike[str], **options: Any) -> Table:
    """A whole file. `options` are those of `read_chunks`."""
    first, *others = read_chunks(path, **options)
    return replace(first, grid=pa.concat_tables([it.grid for it in (first, *others)]))


def read_chunks(
    path: str | PathLike[str],
    *,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    expected: Collection[str] = (),
) -> Iterator[Table]:
    """Read delimited text, Excel, ARFF or KEEL, a few megabytes at a time.

    Options left as None are told from the file. `skip` is a number of rows to pass over first.
    `expected` are column names that help to find the header.
    """
    if decimal is not None:
        one_of("decimal mark", decimal, (".", ","))
    if skip is not None and (type(skip) is not int or skip < 0):
        raise ValueError(f"skip must be a whole number of rows from 0 up, not {skip!r}")
    remarks = Remarks()
    with naming(path), ExitStack() as files:
        if Path(path).suffix.lower() in SUFFIXES:
            source = read_excel(Path(path), sheet, skip or 0, remarks)
        elif sheet is not None:
            raise ValueError("only an Excel workbook has sheets")
        else:
            source = _read_text(_open(path, encoding, files, remarks), separator, skip or 0, remarks)
        written, chunks = outline(source, header, expected, remarks)
        if not (grid := next(chunks, None)):
            raise ValueError("it has no rows of data")
        names = written or [""] * (grid.num_columns - 2)
        labels = [text(name) or f"column{place + 1}" for place, name in enumerate(names)]
        given = decimal or ("." if source.declared.names else None)
        mark = given or numbers.decimal_mark(_text_cells(grid[: 1 + 20_000 // len(names)], source.declared))
        if mark == ",":
            remarks.add("read commas in numbers as decimal marks, and points as thousands marks")
        table = Table(labels, grid, bool(written), source.declared, remarks, mark, bool(given))
        yield table
        yield from (replace(table, grid=grid) for grid in chunks)


def _text_cells(grid: Grid, declared: Declared) -> set[str]:
    cells = np.array([column.to_numpy() for column in grid.columns[:-2]]).T
    if declared.values is not None:
        cells = cells[np.isnan(declared.values[grid["row"].to_numpy() - 1, : cells.shape[1]])]
    return set(map(str.strip, cells.flat))


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Start the message of a ValueError with the file that it is about."""
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{path}: it is not text in the encoding tried: set the option encoding, or save it as UTF-8"
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _open(path: str | PathLike[str], encoding: str | None, files: ExitStack, remarks: Remarks) -> TextIO:
    file: Any = files.enter_context(open(path, "rb"))  # noqa: SIM115
    if encoding is None:
        if not file.seekable():
            copyfileobj(file, file := files.enter_context(TemporaryFile()))  # noqa: SIM115
            file.seek(0)
        # Only bytes past ASCII can show an encoding. The sample ends with a whole character.
        data = next((it for it in iter(lambda: file.read(2**18), b"") if not it.isascii()), b"")
        while data[-1:] >= b"\x80" and (more := file.read(2)):
            data += more
        file.seek(0)
        if data:
            from bs4 import UnicodeDammit

            encoding = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).original_encoding
        if encoding not in (None, "utf-8"):
            remarks.add(f"read the text as {encoding}; the option encoding chooses another")
    try:
        return files.enter_context(io.TextIOWrapper(file, encoding or "utf-8"))
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}: give one such as utf-8, cp1250 or utf-16") from None


def _read_text(file: TextIO, separator: str | None, skip: int, remarks: Remarks) -> Source:
    lines = islice(chain([file.readline().removeprefix("\ufeff")], file), skip, None)
    head, rows = list[str](), 0
    while (
        rows < HEAD_ROWS and len(head) < 20_000 and (line := next(lines, ""))
    ):  # There may be pages of comments.
        head.append(line)
        rows += line.lstrip()[:1] not in "#%"
    if head and "\0" in head[0].rstrip("\0\n"):
        raise UnicodeError
    if is_arff(head):
        return read_arff(chain(head, file), skip + 1)
    return read_delimited(head, file, skip + 1, separator, remarks)
