"""From a data file to the inputs and target of a fit, with an account of each decision."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..choices import suggestion
from ..model.columns import Columns, Layout
from ..model.columns.column import MOST_LEVELS, Column, counted, examples, kind_of, word_counts
from ..model.columns.spelling import BLANKS, NO_VALUE, find_columns, fold, listed, number, text
from .numbers import AMOUNT
from .table import Table, naming, read_table
from .targets import read_targets

Choice = str | int | Sequence[str | int]
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|idx|row|no\.?|nr\.?|#|unnamed: 0)|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class TrainingData:
    """The inputs `X` (n, columns) and the target `y`, (n,) or (n, targets), indexed by the file's rows.

    `columns` encodes like `Columns.fit(X)` and also holds the file's layout. Set it as a fitted
    network's `columns`, so that the network can read files with no header. `sample_weight` (n,),
    `groups` (n,) and `validation_data` are for `evolve`.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    task: str
    columns: Columns
    notes: list[str]
    sample_weight: pd.Series | None = None
    groups: pd.Series | None = None
    validation_data: tuple[pd.DataFrame, pd.Series | pd.DataFrame] | None = None


def read_for_training(
    path: str | PathLike[str],
    target: Choice = (),
    *,
    drop: Choice = (),
    keep: Choice = (),
    task: str | None = None,
    sample_weight: str | int | None = None,
    groups: str | int | None = None,
    **options: Any,
) -> TrainingData:
    """Read a file for fitting. `options` are those of `read_table`.

    `target`, `drop` and `keep` each take a column's name, its number from 1, or several. `keep`
    holds on to columns that look like ids. With no `target`, it is KEEL's @outputs or the last column.
    `sample_weight` and `groups` each name a column, which is then no input.
    """
    named = [text(choice) for choice in _several(target) if not re.fullmatch(r"[\d,]+", text(choice))]
    table = read_table(path, expected=named, **options)
    with naming(path):
        targets = _places(table, target) or table.declared.outputs or [table.width - 1]
        dropped, kept = _places(table, drop), _places(table, keep)
        if both := [table.names[place] for place in targets if place in dropped]:
            raise ValueError(f"column {listed(both)} cannot be both a target and dropped")
        y, task, target_notes = read_targets(table, targets, task)
        roles = dict.fromkeys(targets, "target") | dict.fromkeys(dropped, "dropped")
        notes = [f"dropped {listed([table.names[place] for place in dropped])}"] if dropped else []
        extras: dict[str, Any] = {}
        for use, choice, read in (("sample_weight", sample_weight, _weights), ("groups", groups, _groups)):
            for place in [] if choice is None else _places(table, choice):
                if place in targets or use in extras:
                    raise ValueError(f"{use} must name one column that is not a target, not {choice!r}")
                roles[place], extras[use] = "dropped", read(table, place, y.index)
                notes.append(f"took {use} from column {table.names[place]!r}")
        inputs = _choose_inputs(table, y.index, roles, kept, notes)
        X = pd.concat(inputs, axis=1)
        used = [table.names[place] for place in targets] + list(X.columns)
        find_columns(used, used)
        columns = Columns.fit(X)
        notes += columns.describe() + columns.read(X)[1]
    size = f"read {counted(len(table.rows), 'row')} and {counted(table.width, 'column')} from {path}"
    summary = f"fitting {counted(len(X), 'row')} with {counted(X.shape[1], 'input column')}: "
    summary += listed(columns.names, 12)
    notes = [size + ", with no header" * (not table.has_header), *table.notes, *target_notes, *notes, summary]
    return TrainingData(X, y, task, replace(columns, layout=_layout(table, roles)), notes, **extras)


def _several(choice: Choice) -> list[str | int]:
    return [choice] if isinstance(choice, str | int) else list(choice)


def _places(table: Table, choices: Choice) -> list[int]:
    places = []
    for choice in _several(choices):
        name = text(choice)
        if isinstance(choice, str) and fold(name) in map(fold, table.names):
            places += find_columns([name], table.names)
        elif re.fullmatch(r"-?\d+", name):
            if not 1 <= int(name) <= table.width:
                raise ValueError(f"there is no column {name}: they are numbered from 1 to {table.width}")
            places.append(int(name) - 1)
        elif "," in name and all(part.isdigit() or part in map(fold, table.names) for part in _parts(name)):
            places += _places(table, [part.strip() for part in name.split(",")])
        elif table.has_header:
            raise ValueError(f"there is no column {name!r}: {suggestion(name, table.names[: table.width])}")
        else:
            raise ValueError(f"it has no header that names {name!r}: give a number from 1 to {table.width}")
    return list(dict.fromkeys(places))


def _parts(names: str) -> list[str]:
    return [fold(part) for part in names.split(",")]


def _weights(table: Table, place: int, rows: pd.Index) -> pd.Series:
    name = table.names[place]
    weights = pd.Series(Column(name, "number").read(table.numbers(place))[0], table.rows, name=name).loc[rows]
    if (wrong := ~(weights >= 0).to_numpy()).any():
        cells = examples(table.words(place).loc[rows], wrong)
        raise ValueError(f"the weights in column {name!r} must be numbers from 0 up, but it has {cells}")
    return weights


def _groups(table: Table, place: int, rows: pd.Index) -> pd.Series:
    groups = table.words(place).loc[rows]
    if (blank := groups.isin(BLANKS).to_numpy()).any():
        raise ValueError(
            f"column {groups.name!r} must give each row a group, but has {examples(groups, blank)}"
        )
    return groups


def _choose_inputs(
    table: Table, rows: pd.Index, roles: dict[int, str], kept: list[int], notes: list[str]
) -> list[pd.Series]:
    """The input columns. The others get their role and a note."""
    inputs = {}
    for place in range(table.width):
        name = table.names[place]
        if place in roles:
            continue
        if table.declared.inputs and place not in table.declared.inputs + kept:
            roles[place] = "dropped"
            notes.append(f"left out column {name!r}, which is not among the file's @inputs")
            continue
        cells = _typed(table, place).loc[rows]
        if cells.isna().all() or (
            cells.dtype.kind != "f" and set(map(str.lower, word_counts(cells))) <= NO_VALUE
        ):
            roles[place] = "dropped"
            notes.append(f"left out column {name!r}, which has no values")
        else:
            inputs[place] = cells
    ids = [place for place, cells in inputs.items() if place not in kept and _is_id(table, place, cells)]
    for place in ids if len(ids) < len(inputs) else []:
        roles[place] = "id"
        name = inputs.pop(place).name
        notes.append(f"left out column {name!r}, which looks like an id; the option keep uses it")
    if not inputs:
        raise ValueError(
            f"no input is left among {listed(table.names)}: check the options drop and separator"
        )
    return list(inputs.values())


def _typed(table: Table, place: int) -> pd.Series:
    """A column as floats, as a categorical, or as text that holds dates, flags or numbers with strays."""
    if place not in table.declared.nominal:
        cells = table.numbers(place)
        if cells.dtype.kind == "f":
            if not table.is_zero_padded(place) or kind_of(table.words(place)) == "number":
                return cells
            cells = table.words(place)
        kind = kind_of(cells)
        if kind == "number":
            values = cells.map(number).astype(float)
            return values if cells[values.isna()].str.lower().isin(NO_VALUE).all() else cells
        if kind != "category":
            return cells
        amounts = np.array([bool(AMOUNT.fullmatch(cell)) for cell in cells])
        if amounts.mean() > 0.5 and cells[amounts].nunique() > min(MOST_LEVELS, max(5, len(cells) / 2)):
            raise ValueError(
                f"column {cells.name!r} has numbers with a unit ({examples(cells, amounts, 1)}): "
                "leave only the numbers in its cells, or drop it"
            )
    words = table.words(place)
    return words.mask(words.isin(BLANKS)).astype("category")


def _is_id(table: Table, place: int, cells: pd.Series) -> bool:
    """Whether a column names the rows and says nothing about them."""
    present = cells.dropna()
    named = bool(_ID_NAME.fullmatch(table.names[place]))
    if cells.dtype.name == "category":
        return len(present) >= (2 if named else 10) and present.nunique() >= 0.9 * len(present)
    if not named and not (place == 0 and table.is_unnamed(0)):
        return False
    if cells.dtype.kind != "f":
        if kind_of(cells) != "number":
            return False
        present = cells.map(number).astype(float).dropna()  # A stray word does not make ids into inputs.
    if (present % 1 != 0).any() or present.nunique() < 0.9 * len(present):
        return False
    counts_rows = (
        present.min() in (0, 1) and (np.diff(present) > 0).all() and present.max() <= len(table.rows)
    )
    # Unnamed, a number that is neither a count of rows nor a long serial may be a measurement or a time.
    return bool(
        named or table.has_header or counts_rows or (len(present) >= 10 and present.between(1e4, 1e9).all())
    )


def _layout(table: Table, roles: dict[int, str]) -> Layout:
    places = range(table.width)
    return Layout(
        tuple(table.names[: table.width]),
        tuple(roles.get(place, "input") for place in places),
        tuple(_span(table.figures(place)) for place in places),
        table.has_header,
        table.decimal,
    )


def _span(values: np.ndarray) -> tuple[float, float] | None:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if 2 * len(finite) > len(values) else None
