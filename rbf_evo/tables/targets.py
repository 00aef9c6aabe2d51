"""A table's target columns, and the task that they set."""

import re

import numpy as np
import pandas as pd

from ..choices import one_of
from ..model.columns.cells import CODE, MOST_CODES, distinct, kind_of
from ..model.columns.column import Column
from ..model.columns.remarks import Remarks, counted, examples, look_alikes
from ..model.columns.spelling import BLANKS, listed, text
from .numbers import AMOUNT
from .table import Table

TASKS = ("regression", "classification")
_CLASS_NAME = re.compile(r"(.*[\W_])?(class|label|category|species|type|digit)", re.IGNORECASE)
_NO_LABEL = BLANKS | {"NA", "N/A", "n/a", "#N/A", "#ERROR", "NaN", "nan", "NULL", "null"}
_FEW_VALUES = 30


def read_targets(
    table: Table, places: list[int], task: str | None, remarks: Remarks, like: pd.Series | None = None
) -> tuple[pd.Series | pd.DataFrame, str]:
    """The targets of the rows that have them all, and the task.

    `like` (n,) are the training labels, if this table only adds rows to theirs.
    """
    columns = [table.numbers(place) for place in places]
    if task is not None:
        task, reason = one_of("task", task, TASKS), "as asked"
    elif len(places) > 1:
        task, reason = "regression", "as there are several targets"
    else:
        task, reason = _decide(table, places[0], columns[0])
    if task == "regression":
        y = pd.concat([values_of(cells, remarks) for cells in columns], axis=1)
    elif len(places) > 1:
        raise ValueError(f"classification takes one target, not {len(places)}")
    else:
        y = _labels(
            table, places[0], columns[0], remarks, like is not None and isinstance(like.iloc[0], str)
        ).to_frame()
    complete = y.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise ValueError(f"no row has a value for the target {listed(list(y.columns))}")
    remarks.add(f"left out {counted(int((~complete).sum()), 'row')} without a target:", y.index[~complete])
    y = y[complete].infer_objects()
    if like is None:
        classes = sorted(y.iloc[:, 0].unique().tolist()) if task == "classification" else []
        if len(classes) == 1:
            raise ValueError(f"the target {y.columns[0]!r} has only one class, {classes[0]!r}")
        listing = f"; {len(classes)} classes: {listed(classes, 12)}" * bool(classes)
        remarks.add(f"task: {task} of {listed(list(y.columns))}, {reason}{listing}")
        for line in look_alikes(tuple(map(str, classes))):
            remarks.add(f"the classes {line}")
    return y if len(places) > 1 else y.iloc[:, 0], task


def values_of(cells: pd.Series, remarks: Remarks) -> pd.Series:
    """A column (n,) of numbers or flags as floats, with NaN for stray cells."""
    column = Column(str(cells.name), "flag" if kind_of(cells) == "flag" else "number", gaps=1)
    return pd.Series(column.read(cells, remarks)[0], cells.index, name=cells.name, copy=False)


def is_codes(table: Table, place: int, cells: pd.Series) -> bool:
    """Whether a column's numbers (n,) are written as names are, like 007."""
    few = cells.iloc[:1000].nunique() <= MOST_CODES and place not in table.declared.kinds
    words = table.words(place).unique() if few and cells.dtype.kind == "f" else ()
    return len(words) <= MOST_CODES and any(map(CODE.fullmatch, words))


def _decide(table: Table, place: int, cells: pd.Series) -> tuple[str, str]:
    """The task for one target, and why."""
    name, kind = table.names[place], table.declared.kinds.get(place) or kind_of(cells)
    if kind == "date":
        raise ValueError(
            f"the target {name!r} holds dates: turn them into numbers, such as days from a start"
        )
    if place in table.declared.kinds:
        return TASKS[
            kind == "category"
        ], f"as the file declares it {'numeric' if kind == 'number' else 'nominal'}"
    if kind != "number":
        if cells.nunique() > max(10, len(cells) / 2):
            what = (
                "numbers with a unit" if AMOUNT.fullmatch(text(cells.iloc[0])) else "text that hardly repeats"
            )
            raise ValueError(
                f"the target {name!r} has {what} ({examples(cells, 1)}): "
                "make it plain numbers, choose another target, or set the task to classification"
            )
        return "classification", "as it is text"
    if is_codes(table, place, cells):
        return "classification", "as it is codes with leading zeros"
    values = np.unique(values_of(cells, Remarks()).dropna())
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


def _labels(table: Table, place: int, cells: pd.Series, remarks: Remarks, as_words: bool) -> pd.Series:
    """Labels as whole numbers, floats or text, with None where there is none."""
    places, written = distinct(table.words(place))
    words, nominal = list(map(text, written)), table.declared.kinds.get(place) == "category"
    among_codes = any(re.fullmatch("(?!NA)[A-Z]{2}", word) for word in words)  # NA beside EU is a label.
    absent = BLANKS if nominal else _NO_LABEL - {"NA"} if among_codes else _NO_LABEL
    labels = np.array([None if word in absent else word for word in words], dtype=object)
    present = set(labels) - {None}
    # Leading zeros and very long codes would not survive as floats.
    if (
        not as_words
        and kind_of(cells) == "number"
        and not any(re.fullmatch(r"0\d+|\d{16,}|\d+:[\d:]+", it) for it in present)
    ):
        values = values_of(cells, Remarks() if nominal else remarks)
        one_to_one = len(present) == values.nunique()
        # Whoever writes +1 and -1 wants them back, and no declared class is lost.
        if not (one_to_one and any(word[0] == "+" for word in present)) and not (
            nominal and values[pd.notna(labels)[places]].isna().any()
        ):
            whole = not (values.dropna() % 1).any()
            labels[places] = values
            labels[:] = [None if it is None or it != it else int(it) if whole else it for it in labels]
    return pd.Series(labels[places], cells.index, dtype=object, name=cells.name)
