"""Messages for standard error, and CSV that is safe to open in a spreadsheet."""

import csv
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO

_FORMULA = re.compile(r"\s*[-+=@]")
_SIGNED_LABEL = re.compile(r"[-+]+|[-+](\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?%?")


def say(*messages: str) -> None:
    """Write each message as one line on standard error."""
    for message in messages:
        print(" ".join(message.splitlines()), file=sys.stderr)


def as_text(cell: Any) -> Any:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_LABEL.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def write_csv(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Floats are written with all their digits. Text in `rows` must have been through `as_text`."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(rows)
