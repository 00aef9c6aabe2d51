"""A classifier's labels as values that JSON and source code can hold, and back."""

import datetime as dt
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

_DTYPES = re.compile(r"str|object|bool|float(16|32|64)|u?int(8|16|32|64)|(datetime|timedelta)64\[\w+\]")
#: The objects that are read back from their text. A datetime is also a date, so it comes first.
_OBJECTS: dict[str, tuple[type, Callable[[str], Any]]] = {
    "datetime": (dt.datetime, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
    "decimal": (Decimal, Decimal),
    "fraction": (Fraction, Fraction),
    "uuid": (UUID, UUID),
}


def plain_labels(labels: NDArray[Any]) -> list[Any]:
    """Labels (classes,) as Python's own numbers, booleans and text. Any other label becomes its text."""
    values = [_plain(label) for label in labels]
    if len(set(values)) < len(values):
        raise ValueError(f"different labels have the same text, and cannot be stored: {values}")
    return values


def label_type(labels: NDArray[Any]) -> str:
    """What `read_labels` needs to make the labels again. Objects of other classes stay text."""
    if labels.dtype == object:
        kinds = (name for name, (kind, _) in _OBJECTS.items() if all(isinstance(it, kind) for it in labels))
        return next(kinds, "object")
    wider = {"U": "str", "T": "str", "S": "bytes", "f": "float64"}  # JSON has no long double.
    return labels.dtype.name if _DTYPES.fullmatch(labels.dtype.name) else wider.get(labels.dtype.kind, "str")


def read_labels(values: list[Any], kind: str) -> NDArray[Any]:
    """The labels (classes,) that `plain_labels` and `label_type` described."""
    if kind == "bytes":
        return np.array([str(value).encode("latin-1") for value in values])
    if kind in _OBJECTS:
        try:
            return np.array([_OBJECTS[kind][1](str(value)) for value in values], dtype=object)
        except ArithmeticError as error:
            raise ValueError(f"the labels are not of the type {kind!r}") from error
    if not _DTYPES.fullmatch(kind):
        raise ValueError(f"unknown label_type {kind!r}")
    if kind.startswith("timedelta"):  # NumPy writes "3 days", and reads only the 3.
        values = [int(str(value).partition(" ")[0]) for value in values]
    return np.array(values, dtype=kind)


def _plain(label: Any) -> Any:
    if isinstance(label, bytes):
        return label.decode("latin-1")
    if isinstance(label, np.timedelta64):  # NumPy counts it among the integers.
        return str(label)
    for plain, kinds in ((bool, bool | np.bool_), (int, int | np.integer), (float, float | np.floating)):
        if isinstance(label, kinds):
            return plain(label)
    return str.__str__(label) if isinstance(label, str) else str(label)  # An enum's str() is its name.
