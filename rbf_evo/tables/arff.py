"""Weka's ARFF and its dialect KEEL, which SciPy's reader refuses, as it does text attributes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..model.columns.spelling import find_columns, text
from .grid import Grid

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*,")


@dataclass
class Declared:
    """What a header says about the columns. All but `names` are places."""

    names: list[str] = field(default_factory=list)
    nominal: list[int] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)


def is_arff(head: list[str]) -> bool:
    first = next((line for line in map(str.strip, head) if line and line[0] != "%"), "")
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(lines: Iterator[str]) -> tuple[Grid, Declared]:
    content = ((row, line) for row, line in enumerate(map(str.strip, lines), 1) if line and line[0] != "%")
    declared = Declared()
    for row, line in content:
        keyword, rest = [*line.split(maxsplit=1), ""][:2]
        keyword = keyword.lower()
        if keyword == "@data":
            break
        if keyword == "@attribute" and (found := _ATTRIBUTE.fullmatch(rest)):
            if found[2].startswith("{"):
                declared.nominal.append(len(declared.names))
            declared.names.append(text(_unquoted(found[1])))
        elif keyword in ("@input", "@inputs"):
            declared.inputs = find_columns(_values(rest), declared.names)
        elif keyword in ("@output", "@outputs"):
            declared.outputs = find_columns(_values(rest), declared.names)
        elif keyword != "@relation":
            raise ValueError(f"row {row} should be an @attribute or @data line, but is {line[:40]!r}")
    return Grid.of((row, _cells(row, line, len(declared.names))) for row, line in content), declared


def _cells(row: int, line: str, count: int) -> list[str]:
    if line.startswith("{"):
        raise ValueError(f"row {row} is sparse ARFF, which is not supported: save the file with every value")
    cells = _values(line)
    if len(cells) == 1:  # Weka also takes spaces and tabs between values.
        cells = [_unquoted(cell) for cell in re.findall(rf"{_QUOTED}|\S+", line)] if count > 1 else cells
    if len(cells) < count or any(cells[count:]):
        raise ValueError(f"row {row} has {len(cells)} values, but the header declares {count} attributes")
    return ["?" if cell == "<null>" else cell for cell in cells[:count]]


def _values(line: str) -> list[str]:
    return [_unquoted(value) for value in _VALUE.findall(line + ",")]


def _unquoted(value: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value
