"""A table's target columns, and the task that they set."""

import re
from functools import partial

import numpy as np
import pandas as pd

from ..choices import one_of
from ..model.columns.column import Column, counted, examples, kind_of, look_alikes, rows_named
from ..model.columns.spelling import BLANKS, listed, text
from .numbers import AMOUNT
from .table import Table

TASKS = ("regression", "classification")
_CLASS_NAME = re.compile(r"(.*[\W_])?(class|label|category|species|type|digit)", re.IGNORECASE)
_NO_LABEL = BLANKS | {"NA", "N/A", "n/a", "#N/A", "#ERROR", "NaN", "nan", "NULL", "null"}
_FEW_VALUES = 30


def read_targets(
    table: Table, places: list[int], task: str | None, like: pd.Series | None = None
) -> tuple[pd.Series | pd.DataFrame, str, list[str]]:
    """The targets of the rows that have them all, the task, and notes on both.

    `like` (n,) are the training labels, if this table only adds rows to theirs.
    """
    if task is not None:
        task, reason = one_of("task", task, TASKS), "as asked"
    elif len(places) > 1:
        task, reason = "regression", "as there are several targets"
    else:
        task, reason = _decide(table, places[0])
    if task == "classification" and len(places) > 1:
        raise ValueError(f"classification takes one target, not {len(places)}")
    notes: list[str] = []
    as_words = like is not None and isinstance(like.iloc[0], str)
    read = _values if task == "regression" else partial(_labels, as_words=as_words)
    y = pd.concat([read(table, place, notes) for place in places], axis=1)
    complete = y.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise ValueError(f"no row has a value for the target {listed(list(y.columns))}")
    if not complete.all():
        count = counted(int((~complete).sum()), "row")
        notes.append(f"left out {count} without a target: {rows_named(y.index[~complete])}")
    y = y[complete].infer_objects()
    summary = f"task: {task} of {listed(list(y.columns))}, {reason}"
    if task == "classification":
        classes = sorted(y.iloc[:, 0].unique().tolist())
        if len(classes) < 2 and like is None:
            raise ValueError(f"the target {y.columns[0]!r} has only one class, {classes[0]!r}")
        summary += f"; {len(classes)} classes: {listed(classes, 12)}"
        notes += [f"the classes {line}" for line in look_alikes(tuple(map(str, classes)))]
    return y if len(places) > 1 else y.iloc[:, 0], task, [summary, *notes]


def _decide(table: Table, place: int) -> tuple[str, str]:
    """The task for one target, and why."""
    if place in table.declared.nominal:
        return "classification", "as the file declares it nominal"
    cells, name = table.numbers(place), table.names[place]
    kind = kind_of(cells)
    if kind == "date":
        raise ValueError(
            f"the target {name!r} holds dates: turn them into numbers, such as days from a start"
        )
    if kind != "number":
        if cells.nunique() > max(10, len(cells) / 2):
            what = "numbers with a unit" if AMOUNT.fullmatch(cells.iloc[0]) else "text that hardly repeats"
            raise ValueError(
                f"the target {name!r} has {what} ({examples(cells, np.ones(len(cells), bool), 1)}): "
                "make it plain numbers, choose another target, or set the task to classification"
            )
        return "classification", "as it is text"
    values = pd.Series(Column(name, "number").read(cells)[0]).dropna().unique()
    if len(values) <= _FEW_VALUES and table.is_zero_padded(place):
        return "classification", "as it is codes with leading zeros"
    if len(values) == 2:
        return "classification", "as it has two values"
    if not 2 < len(values) <= _FEW_VALUES or (values % 1).any():
        return "regression", "as it is numbers"
    if _CLASS_NAME.fullmatch(name):
        return "classification", f"going by its name and its {len(values)} whole numbers"
    return (
        "regression",
        f"as it is numbers (if its {len(values)} values are classes, set the task to classification)",
    )


def _values(table: Table, place: int, notes: list[str]) -> pd.Series:
    cells = table.numbers(place)
    values, strays = Column(table.names[place], "flag" if kind_of(cells) == "flag" else "number").read(cells)
    if strays.any():
        notes.append(f"the target {cells.name!r} has cells that are not numbers: {examples(cells, strays)}")
    return pd.Series(values, cells.index, name=cells.name)


def _labels(table: Table, place: int, notes: list[str], as_words: bool) -> pd.Series:
    """Labels as whole numbers, floats or text, with None where there is none."""
    words = table.words(place)
    words = words.map({word: text(word) for word in words.unique()}).astype(object)
    among_codes = (words.str.fullmatch("[A-Z]{2}") & (words != "NA")).any()  # NA beside EU is a label.
    present = ~words.isin(_NO_LABEL - {"NA"} if among_codes else _NO_LABEL)
    cells = table.numbers(place)
    # Leading zeros and very long codes would not survive as floats.
    if as_words or kind_of(cells) != "number" or words[present].str.fullmatch(r"0\d+|\d{16,}").any():
        return words.where(present, None)
    values = _values(table, place, notes)
    if words.str.startswith("+").any() and words[present].nunique() == values.nunique():
        return words.where(present, None)  # Whoever writes +1 and -1 wants them back.
    whole = not (values.dropna() % 1).any()
    labels = [None if np.isnan(value) else int(value) if whole else value for value in values]
    return pd.Series(labels, words.index, dtype=object, name=words.name)
