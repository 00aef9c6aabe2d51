"""A data file as named columns."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..choices import one_of
from ..model.columns.column import examples, rows_named
from ..model.columns.spelling import NO_VALUE, number, text
from . import numbers
from .arff import Declared, is_arff, read_arff
from .delimited import read_delimited
from .excel import SUFFIXES, read_excel
from .grid import TEXT, Grid, Texts
from .outline import outline

_SAMPLE_CELLS = 20_000


@dataclass
class Table:
    """The `cells` (n, c) of a file as text. `rows` (n,) are their row numbers as an editor shows them.

    A column with no name is called column1, column2 and so on. `decimal` is the decimal mark, if
    one was given or shows in the file. `declared` is what an ARFF or KEEL header says.
    """

    names: list[str]
    cells: Texts
    rows: pd.Index
    has_header: bool
    decimal: str | None
    notes: list[str]
    declared: Declared = field(default_factory=Declared)
    decimal_given: bool = False
    commas_expected: bool = False  # The training file had decimal commas, which settles a lone 1,234.

    def words(self, place: int) -> pd.Series:
        """A column (n,) as it was written."""
        return pd.Series(self.cells[:, place].astype(object), self.rows, dtype=object, name=self.names[place])

    def numbers(self, place: int) -> pd.Series:
        """A column (n,) as floats if it is plain numbers, else as text with its numbers spelled plainly."""
        cells = self.cells[:, place]
        has_thousands = self.decimal == "," and (np.strings.find(cells, ".") >= 0).any()
        if not has_thousands and (values := _floats(cells)) is not None:
            return pd.Series(values, self.rows, name=self.names[place])
        words = self.words(place)
        distinct = words.unique().tolist()
        mark = self.decimal if self.decimal_given else numbers.decimal_mark(distinct) or self.decimal
        if mark is None and self.commas_expected and not any("." in word for word in distinct):
            mark = ","
        plain = words.map({word: numbers.plain(word, mark) for word in distinct}).astype(object)
        if (unclear := plain.isna().to_numpy()).any():
            raise ValueError(
                f"the comma in column {words.name!r} may mark decimals or thousands "
                f"({examples(words, unclear, 1)}): set the option decimal to ',' or '.'"
            )
        values = _floats(plain.to_numpy().astype(TEXT))
        return plain if values is None else pd.Series(values, self.rows, name=words.name)

    def figures(self, place: int) -> np.ndarray:
        """A rough reading of a column's first cells that are not blank: numbers, and NaN for the rest."""
        words = [word for word in self.cells[:1000, place].tolist() if word.lower() not in NO_VALUE]
        return np.array([number(numbers.plain(word, self.decimal or ".") or word) for word in words])

    def is_empty(self, place: int) -> bool:
        return bool((self.cells[:, place] == "").all())

    def is_zero_padded(self, place: int) -> bool:
        """Whether a column has a cell such as 007."""
        cells = self.cells[:, place]
        padded = np.strings.startswith(cells, "0") & (np.strings.str_len(cells) > 1)
        return bool((padded & np.strings.isdigit(cells)).any())

    def is_unnamed(self, place: int) -> bool:
        return self.names[place] == _default_name(place)

    @property
    def width(self) -> int:
        """The number of columns, less the empty ones that separators at the ends of the rows make."""
        width = len(self.names)
        while width and self.is_unnamed(width - 1) and self.is_empty(width - 1):
            width -= 1
        return width


def read_table(
    path: str | PathLike[str],
    *,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    expected: Collection[str] = (),
) -> Table:
    """Read delimited text, Excel, ARFF or KEEL. Options left as None are told from the file.

    `expected` are column names that help to find the header.
    """
    if decimal is not None:
        one_of("decimal mark", decimal, (".", ","))
    with naming(path):
        grid, declared = _read_grid(Path(path), separator, sheet)
        if not len(grid.rows):
            raise ValueError("it has no rows of data")
        names: list[str] | None = declared.names
        if not declared.names:
            every_row = grid.rows
            names, grid = outline(grid, header, expected)
            if not len(grid.rows):
                raise ValueError("it has a header, but no rows of data")
            grid.notes += _empty_rows(grid, every_row)
    sample = grid.cells[: 1 + _SAMPLE_CELLS // grid.cells.shape[1]]
    mark = decimal or numbers.decimal_mark(set(sample.ravel().tolist()))
    if mark == ",":
        grid.notes.append("read commas in numbers as decimal marks, and points as thousands marks")
    written = names or [""] * grid.cells.shape[1]
    labels = [text(name) or _default_name(place) for place, name in enumerate(written)]
    return Table(
        labels, grid.cells, pd.Index(grid.rows), bool(names), mark, grid.notes, declared, bool(decimal)
    )


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Start the message of a ValueError with the file that it is about."""
    try:
        yield
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8 text: save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_grid(path: Path, separator: str | None, sheet: str | None) -> tuple[Grid, Declared]:
    if path.suffix.lower() in SUFFIXES:
        return read_excel(path, sheet), Declared()
    if sheet is not None:
        raise ValueError("only an Excel workbook has sheets")
    with open(path, encoding="utf-8-sig") as file:
        head = list(islice(file, 2000))  # An ARFF file may open with pages of comments.
        if is_arff(head):
            return read_arff(chain(head, file))
        return read_delimited(chain(head, file), separator), Declared()


def _empty_rows(grid: Grid, every_row: np.ndarray) -> list[str]:
    """A note on the empty rows between data rows, since predictions will not line up with the file."""
    empty = np.setdiff1d(np.arange(grid.rows[0], grid.rows[-1]), every_row, assume_unique=True)
    if not len(empty) or (np.strings.find(grid.cells, "\n") >= 0).any():  # A cell may span several lines.
        return []
    return [f"skipped the empty {rows_named(empty)}"]


def _floats(cells: Texts) -> np.ndarray | None:
    """Cells (n,) as floats, if all are plain numbers or blank."""
    if (np.strings.find(cells, "_") < 0).all():  # Python would read 1_2 as 12.
        with suppress(ValueError):
            return np.where((cells == "") | (cells == "?"), "nan", cells).astype(float)
    return None


def _default_name(place: int) -> str:
    return f"column{place + 1}"
