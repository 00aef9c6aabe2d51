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
from ..model.columns.cells import MOST_CODES, distinct, kind_of, sample
from ..model.columns.remarks import Remarks, counted, examples
from ..model.columns.spelling import BLANKS, find_columns, fold, listed, number, text
from .numbers import AMOUNT
from .table import Table, naming, read_table
from .targets import is_codes, read_targets, values_of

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
    """Read a file for fitting. `options` are those of `read_chunks`.

    `target`, `drop` and `keep` each take a column's name, its number from 1, or several. `keep`
    holds on to columns that look like ids. With no `target`, it is KEEL's @outputs or the last column.
    `sample_weight` and `groups` each name a column, which is then no input.
    """
    named = [text(choice) for choice in _several(target) if not re.fullmatch(r"[\d,]+", text(choice))]
    table = read_table(path, expected=named, **options)
    with naming(path):
        targets = chosen_places(table, target) or table.declared.outputs or [table.width - 1]
        dropped, kept = chosen_places(table, drop), chosen_places(table, keep)
        if both := [table.names[place] for place in targets if place in dropped]:
            raise ValueError(f"column {listed(both)} cannot be both a target and dropped")
        say = table.remarks.add
        y, task = read_targets(table, targets, task, table.remarks)
        rows = slice(None) if len(y) == len(table.rows) else table.rows.isin(y.index)
        roles = dict.fromkeys(targets, "target") | dict.fromkeys(dropped, "dropped")
        if dropped:
            say(f"dropped {listed([table.names[place] for place in dropped])}")
        extras: dict[str, Any] = {}
        for use, choice, read in (("sample_weight", sample_weight, _weights), ("groups", groups, _groups)):
            for place in [] if choice is None else chosen_places(table, choice):
                if place in targets or use in extras:
                    raise ValueError(f"{use} must name one column that is not a target, not {choice!r}")
                roles[place], extras[use] = "dropped", read(table, place, rows)
                say(f"took {use} from column {table.names[place]!r}")
        if table.declared.weights and sample_weight is None:
            extras["sample_weight"] = pd.Series(table.declared.weights).reindex(y.index, fill_value=1.0)
            say("took sample_weight from the weights in braces")
        inputs = _choose_inputs(table, rows, roles, kept)
        X = pd.concat(inputs, axis=1)
        used = [table.names[place] for place in targets] + list(X.columns)
        find_columns(used, used)
        columns = Columns.fit(X)
        for column, cells in zip(columns.sources, inputs, strict=True):
            if column.gaps:
                column.read(cells, table.remarks)
    size = f"read {counted(len(table.rows), 'row')} and {counted(table.width, 'column')} from {path}"
    summary = f"fitting {counted(len(X), 'row')} with {counted(X.shape[1], 'input column')}: "
    notes = [size + ", with no header" * (not table.has_header), *table.remarks.lines(), *columns.describe()]
    notes.append(summary + listed(columns.names, 12))
    return TrainingData(X, y, task, replace(columns, layout=_layout(table, roles, columns)), notes, **extras)


def _several(choice: Choice) -> list[str | int]:
    return [choice] if isinstance(choice, str | int) else list(choice)


def chosen_places(table: Table, choices: Choice) -> list[int]:
    places = []
    for choice in _several(choices):
        name, parts = text(choice), list(map(text, str(choice).split(",")))
        if isinstance(choice, str) and {fold(name), fold(name).lstrip("# ")} & set(map(fold, table.names)):
            places += find_columns([name], table.names)
        elif re.fullmatch(r"-?\d+", name):
            if not 1 <= int(name) <= table.width:
                raise ValueError(f"there is no column {name}: they are numbered from 1 to {table.width}")
            places.append(int(name) - 1)
        elif "," in name and all(it.isdigit() or fold(it) in map(fold, table.names) for it in parts):
            places += chosen_places(table, parts)
        elif table.has_header:
            raise ValueError(f"there is no column {name!r}: {suggestion(name, table.names[: table.width])}")
        else:
            raise ValueError(f"it has no header that names {name!r}: give a number from 1 to {table.width}")
    return list(dict.fromkeys(places))


def _weights(table: Table, place: int, rows: Any) -> pd.Series:
    weights = values_of(table.numbers(place), Remarks())[rows]
    if (wrong := ~(weights >= 0)).any():
        cells = examples(table.words(place)[rows][wrong])
        raise ValueError(
            f"the weights in column {weights.name!r} must be numbers from 0 up, but it has {cells}"
        )
    return weights


def _groups(table: Table, place: int, rows: Any) -> pd.Series:
    groups = table.words(place)[rows].astype(object)
    if (blank := groups.isin(BLANKS)).any():
        raise ValueError(
            f"column {groups.name!r} must give each row a group, but has {examples(groups[blank])}"
        )
    return groups


def _choose_inputs(table: Table, rows: Any, roles: dict[int, str], kept: list[int]) -> list[pd.Series]:
    """The input columns. The others get their role and a remark."""
    inputs, left_out = [], []
    for place in (it for it in range(table.width) if it not in roles):
        role, why = "dropped", "is not among the file's @inputs"
        if not table.declared.inputs or place in table.declared.inputs + kept:
            cells, kind = _typed(table, place, rows)
            if (
                cells.isna().all()
                if kind == "number"
                else cells.iloc[:99].isin(BLANKS).all() and cells.isin(BLANKS).all()
            ):
                why = "has no values"
            elif place not in kept and _is_id(table, place, cells, kind, table.width - len(roles) == 1):
                role, why = "id", "looks like an id; the option keep uses it"
            else:
                inputs.append(_categorical(cells) if kind == "category" else cells)
                continue
        roles[place] = role
        left_out.append(f"column {table.names[place]!r}, which {why}")
        table.remarks.add(f"left out {left_out[-1]}")
    if not inputs or (
        left_out and len(table.rows) > 1 and all(it.nunique(dropna=False) == 1 for it in inputs)
    ):
        causes = [f"left out {it}" for it in left_out[:3]] + ["the rest never vary"] * bool(inputs)
        raise ValueError(
            f"no usable input is left among {listed(table.names)}: "
            + ("; ".join(causes) or "check the options drop and separator")
        )
    return inputs


def _typed(table: Table, place: int, rows: Any) -> tuple[pd.Series, str]:
    """A column's chosen rows as floats if they are numbers and else as text, and their kind."""
    kind = table.declared.kinds.get(place)
    if kind in (None, "number"):
        cells = table.numbers(place)
        kind = kind or ("category" if is_codes(table, place, cells) else kind_of(cells))
    if kind == "number":
        return values_of(cells[rows], table.remarks), kind
    if place in table.declared.kinds or not isinstance(cells.dtype, pd.ArrowDtype):
        cells = table.words(place)
    return cells[rows], kind


def _categorical(words: pd.Series) -> pd.Series:
    some = sample(words)
    amounts = some[[bool(AMOUNT.fullmatch(cell)) for cell in some.tolist()]]
    if len(amounts) > len(some) / 2 and amounts.nunique() > min(MOST_CODES, max(5, len(some) / 2)):
        raise ValueError(
            f"column {words.name!r} has numbers with a unit ({examples(amounts, 1)}): "
            "leave only the numbers in its cells, or drop it"
        )
    places, levels = distinct(words)
    cells = pd.Categorical.from_codes(places - 1, levels[1:])
    return pd.Series(cells.set_categories(sorted(set(levels) - BLANKS)), words.index, name=words.name)


def _is_id(table: Table, place: int, cells: pd.Series, kind: str, alone: bool) -> bool:
    """Whether a column names the rows and says nothing about them."""
    named, unnamed = bool(_ID_NAME.fullmatch(table.names[place])), place == 0 and table.is_unnamed(0)
    if kind != "category" and not (kind == "number" and (named or unnamed)):
        return False
    if kind == "category" and 2 * (some := sample(cells)).nunique() < (~some.isin(BLANKS)).sum():
        return False
    present = cells.dropna() if kind == "number" else cells[~cells.isin(BLANKS)]
    if present.nunique() < 0.9 * len(present) or (kind == "number" and (present % 1).any()):
        return False
    if kind == "category" or named or table.has_header:
        return len(present) >= (2 if named or kind == "number" else 10)
    # Unnamed, a number that is neither a count of rows nor a long serial may be a measurement or a time.
    counts_rows = (
        present.min() in (0, 1) and (np.diff(present) > 0).all() and present.max() <= len(table.rows)
    )
    return not alone and bool(counts_rows or (len(present) >= 10 and present.between(1e4, 1e9).all()))


def _layout(table: Table, roles: dict[int, str], columns: Columns) -> Layout:
    levels = {it.name: it.levels for it in columns.sources if it.kind == "category"}
    names, spans = table.names[: table.width], []
    for place in range(table.width):
        values = table.figures(place) if roles.get(place) in (None, "target") else np.zeros(0)
        if place not in roles and names[place] in levels:  # A code that one row has must not show as a bound.
            values = np.array([number(level) for level in levels[names[place]]])
        finite = values[np.isfinite(values)]
        spans.append((float(finite.min()), float(finite.max())) if 2 * len(finite) > len(values) else None)
    all_roles = tuple(roles.get(place, "input") for place in range(table.width))
    return Layout(tuple(names), all_roles, tuple(spans), table.has_header, table.decimal)
