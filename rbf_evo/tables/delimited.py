"""Text with commas, semicolons, tabs, bars or spaces between the cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from .grid import Grid

# A file with semicolons may have as many decimal commas in each row, so the order counts.
_SEPARATORS = ("\t", ";", ",", "|", " ")
_NONE = "\x1f"
_AT_MOST_A_DECIMAL_COMMA = re.compile(r"[^,]*|[-+]?\d+,\d+([eE][-+]?\d+)?")


def read_delimited(lines: Iterator[str], separator: str | None) -> Grid:
    if separator is not None and len(separator) != 1:
        raise ValueError(f"the separator must be one character, not {separator!r}")
    head = list(islice(lines, 200))
    if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's own convention.
        head[0], separator = "\n", separator or hint[1]
    return Grid.of(_records(chain(head, lines), separator or _find_separator(head), strict=True))


def _records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of the line on which it starts."""
    if separator == " ":  # NumPy writes "# " before a header.
        lines = (line.replace("\t", " ").strip().removeprefix("# ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f'row {start} has a quotation mark (") that is not closed at the end of its cell: '
            "close it, or double it if it is part of the text"
        ) from None


def _find_separator(head: list[str]) -> str:
    """The separator that gives the most rows one width. Only lower rows vote, as titles come first."""
    lines = [line.strip() for line in head if line.strip()]
    agreement = {}
    for separator in _SEPARATORS:
        widths = [
            len(cells) for _, cells in _records(head, separator, strict=False) if "".join(cells).strip()
        ]
        widths = widths[len(widths) // 2 :] or [1]
        width, count = Counter(widths).most_common(1)[0]
        if width > 1:
            agreement[separator] = count / len(widths)
    words = [word for line in lines[len(lines) // 2 :] for word in line.split()]
    if all(map(_AT_MOST_A_DECIMAL_COMMA.fullmatch, words)):
        one_column = len(lines) > 1 and not any("," in line and line[0].isalpha() for line in lines)
        if " " in agreement or (one_column and lines[0][0].isalpha()):
            agreement.pop(",", None)
    best = max(agreement.values(), default=0)
    return next((separator for separator, share in agreement.items() if share >= 0.8 * best), _NONE)
