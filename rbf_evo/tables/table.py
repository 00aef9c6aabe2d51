"""A data file as named columns, whole or in chunks of rows."""

import io
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from logging import getLogger
from os import PathLike
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..choices import one_of
from ..model.columns.cells import sample_slices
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
        return pd.Index(self.grid.rows)

    def words(self, place: int) -> pd.Series:
        """A column (n,) as it was written."""
        self._refuse_formulas(place)
        cells = pd.arrays.ArrowExtensionArray(self.grid.words(place))
        return pd.Series(cells, self.rows, name=self.names[place])

    def numbers(self, place: int) -> pd.Series:
        """A column (n,) with its numbers as floats. Other cells stay text."""
        self._refuse_formulas(place)
        untyped = self.grid.values[place].null_count == len(self.rows)
        if untyped and len(figures := self.figures(place)) and np.isnan(figures).all():
            return self.words(place)
        values, words = self._values(place, self.grid)
        if words.any():
            values = np.where(words, self.words(place).to_numpy(object), values)
        return pd.Series(values, self.rows, dtype=values.dtype, name=self.names[place], copy=False)

    def figures(self, place: int) -> np.ndarray:
        """A rough reading of some of a column's cells that are not blank: numbers, and NaN for the rest."""
        values, words = self._values(place, self._sample, rough=True)
        return values[words | ~np.isnan(values)]

    @cached_property
    def _sample(self) -> Grid:
        return Grid.join([self.grid[part] for part in sample_slices(len(self.rows))])

    def _values(self, place: int, grid: Grid, rough: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The numbers (n,) in a column, and which of its cells (n,) are other text."""
        values = grid.values[place].to_numpy()
        untyped, words = np.isnan(values), np.zeros(len(values), bool)
        if untyped.any():
            cells, values = (
                grid.text[place] if untyped.all() else grid.text[place].filter(untyped),
                np.require(values, None, "W"),
            )
            values[untyped], words[untyped] = self._parse(place, cells, grid.rows[untyped], rough)
        return values, words

    def _parse(self, place: int, cells: Any, rows: np.ndarray, rough: bool) -> tuple[np.ndarray, Any]:
        if self.decimal != "," and (values := numbers.floats(cells)) is not None:
            return values, False
        cells = pc.utf8_trim_whitespace(cells)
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
        return values, words & np.isnan(values)

    def _mark(self, place: int, cells: Any) -> str | None:
        """A column's decimal mark: as given, or as its own numbers show, or else as the file's do."""
        if self.decimal_given or (self.decimal != "," and not pc.any(pc.match_substring(cells, ",")).as_py()):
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
        while (
            width and self.is_unnamed(width - 1) and not any(self.grid.words(width - 1).unique().to_pylist())
        ):
            width -= 1
        return width


def read_table(path: str | PathLike[str], **options: Any) -> Table:
    """A whole file. `options` are those of `read_chunks`."""
    first, *others = read_chunks(path, **options)
    return replace(first, grid=Grid.join([it.grid for it in (first, *others)]))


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
            source = _read_text(_open(path, encoding, files, remarks), separator, decimal, skip or 0, remarks)
        written, chunks = outline(source, header, expected, remarks)
        if not (grid := next(chunks, None)):
            raise ValueError("it has no rows of data")
        names = written or [""] * grid.text.num_columns
        labels = [text(name) or f"column{place + 1}" for place, name in enumerate(names)]
        given = decimal or ("." if source.declared.names else None)
        top = grid[: 1 + 20_000 // len(names)]
        untyped = (it.filter(values.is_null()) for it, values in zip(top.text, top.values, strict=True))
        mark = given or numbers.decimal_mark({cell.strip() for it in untyped for cell in it.to_pylist()})
        if mark == ",":
            remarks.add("read commas in numbers as decimal marks, and points as thousands marks")
        table = Table(labels, grid, bool(written), source.declared, remarks, mark, bool(given))
        yield table
        yield from (replace(table, grid=grid) for grid in chunks)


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

            getLogger("bs4.dammit").setLevel("ERROR")  # Bytes that are no text get our own error.
            encoding = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).original_encoding
        if encoding not in (None, "utf-8"):
            remarks.add(f"read the text as {encoding}; the option encoding chooses another")
    try:
        return files.enter_context(io.TextIOWrapper(file, encoding or "utf-8"))
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}: give one such as utf-8, cp1250 or utf-16") from None


def _read_text(
    file: TextIO, separator: str | None, decimal: str | None, skip: int, remarks: Remarks
) -> Source:
    lines = islice(chain([file.readline().removeprefix("\ufeff")], file), skip, None)
    head, rows = list[str](), 0
    # There may be pages of comments, and of very long rows a few are enough.
    while rows < HEAD_ROWS and len(head) < 20_000 and (line := next(lines, "")):
        head.append(line)
        rows += (line.lstrip()[:1] not in "#%") * (1 if len(line) < 2000 else 3)
    if head and "\0" in head[0].rstrip("\0\n"):
        raise UnicodeError
    if is_arff(head):
        return read_arff(chain(head, file), skip + 1)
    return read_delimited(head, file, skip + 1, separator, decimal, remarks)
