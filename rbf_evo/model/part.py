"""What the parts of a network have in common: stored fields that are checked, and steps for the exports."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, Self, TypeVar, get_type_hints

import msgspec
import numpy as np

from ..kernels.compile import Floats
from .export.program import Program

Record = TypeVar("Record")


class Part(ABC):
    """One stage between a raw row and an answer. Its class holds its formula, its derivatives, its stored
    fields and its export steps. By default it is a dataclass, and is stored as its fields.

    An array that is annotated like `Annotated[Floats, "2 d"]` is held to that shape by `check_shapes`.
    """

    def stored(self) -> Any:
        """As the plain dicts, lists and numbers of the model file."""
        return plain(self)

    @classmethod
    def from_stored(cls, record: Any, sizes: dict[str, int]) -> Self:
        """The reverse of `stored`, for a network of these `sizes`, such as its inputs "d"."""
        return read(record, cls, sizes)

    @abstractmethod
    def export(self, program: Program) -> None:
        """Add its arithmetic to the program that all export formats translate."""


def plain(record: Any) -> Any:
    return msgspec.to_builtins(record, enc_hook=lambda it: it.tolist())


def read(stored: Any, kind: type[Record], sizes: dict[str, int]) -> Record:
    """Plain data as a record of this kind, or a ValueError that names the field."""
    try:
        record = msgspec.convert(stored, kind, dec_hook=_numbers)
    except msgspec.ValidationError as error:
        raise ValueError(f"in {kind.__name__.strip('_').lower()}: {error}") from None
    check_shapes(record, sizes)
    return record


def check_shapes(record: Any, sizes: dict[str, int]) -> None:
    """Raise a ValueError unless its arrays have their shapes. A letter that is not among the `sizes` may
    stand for any one number."""
    known = dict(sizes)
    for name, letters in _shapes(record.__class__).items():
        shape = getattr(record, name).shape
        sides = zip(letters, shape, strict=False)
        wanted = tuple(int(it) if it.isdigit() else known.setdefault(it, side) for it, side in sides)
        if shape != wanted or len(shape) != len(letters):
            needed = ", ".join(str(known.get(it, it)) for it in letters)
            raise ValueError(f"{name} has the shape {shape}, but needs ({needed})")


@cache
def _shapes(kind: type) -> dict[str, list[str]]:
    hints = get_type_hints(kind, include_extras=True).items()
    notes = {name: getattr(it, "__metadata__", [None])[0] for name, it in hints}
    return {name: it.split() for name, it in notes.items() if isinstance(it, str)}


def _numbers(kind: type, values: Any) -> Floats:
    array = np.array(values)
    if array.dtype.kind not in "if" or not array.ndim or not np.isfinite(array).all():
        raise ValueError("Expected an array of finite numbers")
    return array.astype(float)
