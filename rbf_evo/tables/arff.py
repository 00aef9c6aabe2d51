"""Weka's ARFF and its dialect KEEL, which SciPy's reader refuses, as it does text attributes."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from ..model.columns.spelling import BLANKS, find_columns, number, text
from .grid import Declared, Record, Source, grids

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(\{{|\w*)\s*(.*)")
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*,")
_CONTENT = re.compile(rf"(?:{_QUOTED}|\{{[^}}]*\}}|[^%]|(?<=\d)%(?=\s*,|$))*")  # 50% is a value.
_WEIGHT = re.compile(r"(.*?)[,\s]\s*\{([^{}]*)\}")
_KINDS = {"{": "category", "string": "category", "date": "date"} | dict.fromkeys(
    ("numeric", "real", "integer"), "number"
)
#: Java's date patterns as strptime's. A letter alone stands for any number of it.
_DATE_PARTS = dict(
    zip(
        ["yy", "MMM", "MMMM", "EEEE", "y", "M", "d", "D", "H", "h", "m", "s", "S", "a", "E", "Z", "X", "z"],
        "ybBAYmdjHIMSfpazzZ",
        strict=True,
    )
)


def is_arff(head: list[str]) -> bool:
    first = next((line for line in map(str.strip, head) if line and line[0] != "%"), "")
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(lines: Iterator[str], first_row: int) -> Source:
    stripped = (_CONTENT.findall(line)[0] if "%" in line else line for line in map(str.strip, lines))
    content = ((row, line.strip()) for row, line in enumerate(stripped, first_row) if line)
    declared, formats = Declared(), dict[int, str]()
    for row, line in content:
        keyword, rest = [*line.split(maxsplit=1), ""][:2]
        keyword = keyword.lower()
        if keyword == "@data":
            break
        if keyword == "@attribute" and (found := _ATTRIBUTE.fullmatch(rest)):
            place, kind = len(declared.names), found[2].lower()
            if kind == "relational":
                raise ValueError(f"row {row} declares a relational attribute, which is not supported")
            declared.names.append(text(_unquoted(found[1])))
            declared.kinds |= {place: _KINDS[kind]} if kind in _KINDS else {}
            formats |= {place: _unquoted(found[3])} if kind == "date" and found[3] else {}
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            setattr(declared, keyword.strip("@s") + "s", find_columns(_values(rest), declared.names))
        elif keyword != "@relation":
            raise ValueError(f"row {row} should be an @attribute or @data line, but is {line[:40]!r}")
    if not declared.names:
        raise ValueError("it declares no @attribute")
    return Source([], partial(grids, (_record(*it, declared, formats) for it in content)), declared)


def _record(row: int, line: str, declared: Declared, formats: dict[int, str]) -> Record:
    if line.startswith("{"):
        raise ValueError(f"row {row} is sparse ARFF, which is not supported: save the file with every value")
    if line.endswith("}") and (found := _WEIGHT.fullmatch(line)):
        line, declared.weights[row] = found[1], number(found[2])
    cells, count = _values(line), len(declared.names)
    if len(cells) == 1 < count:  # Weka also takes spaces and tabs between values.
        cells = [_unquoted(cell) for cell in re.findall(rf"{_QUOTED}|\S+", line)]
    if len(cells) < count or any(cells[count:]):
        raise ValueError(f"row {row} has {len(cells)} values, but the header declares {count} attributes")
    cells = ["?" if cell == "<null>" else cell for cell in cells[:count]]
    for place, form in formats.items():
        if cells[place] not in BLANKS:
            try:
                cells[place] = datetime.strptime(cells[place], _python_format(form)).isoformat()
            except (ValueError, KeyError):
                raise ValueError(
                    f"row {row} has {cells[place]!r}, which is no date of the form {form!r}"
                ) from None
    return row, cells


def _python_format(form: str) -> str:
    def part(found: re.Match[str]) -> str:
        return "%" + (_DATE_PARTS.get(found[0]) or _DATE_PARTS[found[2]]) if found[2] else found[1]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", part, form)


def _values(line: str) -> list[str]:
    if "'" in line or '"' in line:
        return [_unquoted(value) for value in _VALUE.findall(line + ",")]
    return list(map(str.strip, line.split(",")))


def _unquoted(value: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value
