"""Errors for a mistyped name."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any


def suggestion(name: Any, names: Collection[str]) -> str:
    """The end of an error message about an unknown name: the nearest known one, or all of them."""
    close = get_close_matches(str(name).lower(), names, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(map(repr, names))}"


def one_of(setting: str, name: Any, names: Collection[str]) -> str:
    if not isinstance(name, str) or name not in names:
        raise ValueError(f"unknown {setting} {name!r}: {suggestion(name, names)}")
    return name
