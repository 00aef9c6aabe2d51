"""The rows that were set aside, in the caller's terms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..model.columns import Columns
from .outliers import Indices

_MOST_NAMED = 10


class SetAside(NamedTuple):
    """The `rows` of X by position or index label, and `notes` that name them and any validation rows."""

    rows: list[Any]
    notes: list[str]

    @classmethod
    def of(
        cls, places: Indices, blamed: Indices, tables: Sequence[Any], columns: Columns | None, d: int
    ) -> "SetAside":
        """`places` (k,) count through the `tables`, which are X and any validation X, and `blamed` (k,)
        through the d inputs and then the targets."""
        names = [f"column {k}" for k in range(d)] if columns is None else [*map(repr, columns.owners)]
        named, notes = [], []
        for table, kind in zip(tables, ("row", "validation row"), strict=False):
            if not len(places):
                break
            size = table.shape[0] if hasattr(table, "shape") else len(table)
            here = places < size
            labels = (table.index[places[here]] if hasattr(table, "iloc") else places[here]).tolist()
            if labels:
                notes.append(_note(kind, labels, [names[k] if k < d else "target" for k in blamed[here]]))
            named.append(labels)
            places, blamed = places[~here] - size, blamed[~here]
        return cls(named[0] if named else [], notes)


def _note(kind: str, labels: list[Any], columns: list[str]) -> str:
    listed = [f"{label} ({column})" for label, column in zip(labels[:_MOST_NAMED], columns, strict=False)]
    more = f" and {len(labels) - _MOST_NAMED:,} more" * (len(labels) > _MOST_NAMED)
    rows = f"1 {kind}" if len(labels) == 1 else f"{len(labels):,} {kind}s"
    return (
        f"Set aside {rows} with a cell far from all others, which no other row bears out: "
        f"{', '.join(listed)}{more}. set_aside=False keeps every row."
    )
