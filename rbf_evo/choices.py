"""Checks on a setting's value, with errors that name it."""

from collections.abc import Collection
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import Any


def suggestion(name: Any, names: Collection[str]) -> str:
    """The end of an error message about an unknown name: the nearest known one, or all of them."""
    close = get_close_matches(str(name).lower(), names, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(map(repr, names))}"


def one_of(setting: str, name: Any, names: Collection[str]) -> str:
    if not isinstance(name, str) or name not in names:
        raise ValueError(f"unknown {setting} {name!r}: {suggestion(name, names)}")
    return name


def whole_number(name: str, value: Any, least: int, most: float = inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        limit = "up" if most == inf else f"to {most}"
        raise ValueError(f"{name} must be a whole number from {least} {limit}, not {value!r}")
    return int(value)


def number(name: str, value: Any, most: float = inf) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not 0 <= float(value) <= most
        or value == inf
    ):
        limit = "up" if most == inf else f"to {most}"
        raise ValueError(f"{name} must be a number from 0 {limit}, not {value!r}")
    return float(value)
