"""Which rows the search trains on, and which it scores on."""

import math
from typing import Any

import numpy as np

from ..kernels.losses import class_indices
from .dataset import Dataset, Indices
from .outliers import amounts

#: A fifth of the rows is held out, as often as it takes to judge on 600. More cost more than they tell.
FOLDS, _ENOUGH_HELD_OUT = 5, 600
#: Fewer distinct rows than this are a table of cases, which holding one out would not test.
_FEWEST_GROUPS = 10


def make_folds(
    data: Dataset, validation: Any, most_rows: int, rng: np.random.Generator, most_folds: int = FOLDS
) -> list[tuple[Indices, Indices]]:
    """Pairs of training and validation rows; none if the search is to be scored on its training rows.

    `validation` is 0, a fraction of the rows, a number of folds, "leave_one_out" for folds that hold out
    every row, or None to choose by the size of the data. The last two give up to `most_folds`. Folds hold
    about `most_rows` rows at most.
    """
    every_row = isinstance(validation, str)
    validation = None if every_row else validation
    if data.held_out.any():
        if validation is not None:
            raise ValueError("pass validation_data or set validation in the config, not both")
        given = np.flatnonzero(~data.held_out), np.flatnonzero(data.held_out)
        train, held = (rows[_sample(data, rows, most_rows, rng)] for rows in given)
        return [(train, held)]
    if validation == 0 or (validation is None and not every_row and _is_table_of_cases(data)):
        return []

    rows = np.flatnonzero(_sample(data, np.arange(len(data.rows)), most_rows, rng))
    places = _places(data, rows, rng)
    groups = places.max() + 1
    if groups < max(2, validation or 0):
        raise ValueError(
            f"there are only {groups} distinct rows or groups, too few to validate on: set validation=0"
        )
    if validation is not None and validation < 1:
        held = np.floor((places + 1) * validation + 0.5) > np.floor(places * validation + 0.5)
        sides = [held if 0 < held.sum() < len(held) else (places == 0) == (validation < 0.5)]
    else:
        parts = int(validation or min(FOLDS, groups))
        enough = parts if every_row else max(1, round(_ENOUGH_HELD_OUT * parts / len(rows)))
        used = parts if validation else min(parts, most_folds, enough)
        sides = [places % parts == part for part in range(used)]
    folds = [(rows[~held], rows[held]) for held in sides]
    return _with_isolated_rows(data, folds) if data.isolated.any() else folds


def _with_isolated_rows(data: Dataset, folds: list[tuple[Indices, Indices]]) -> list[tuple[Indices, Indices]]:
    """The same folds with the isolated rows among the training rows, unless their group is held out."""
    isolated, changed = np.flatnonzero(data.isolated), []
    for train, held in folds:
        held = np.setdiff1d(held, isolated)
        if len(held):
            changed.append(
                (np.union1d(train, isolated[~np.isin(data.groups[isolated], data.groups[held])]), held)
            )
    return changed or folds


def _is_table_of_cases(data: Dataset) -> bool:
    """Whether the inputs take very few values, are little more than one category, or are a whole truth
    table, much repeated.

    New rows will then repeat these inputs, and holding one out would test the wrong thing: no three
    rows of XOR predict the fourth.
    """
    if data.grouped:
        return False
    distinct = data.groups.max() + 1
    if data.target.labels is None and distinct >= FOLDS and len(data.rows) == distinct:  # A small design.
        return False
    codes = 0 if data.columns is None else max(data.columns.codes)
    if distinct < _FEWEST_GROUPS or (distinct <= 2 * codes and data.rows.weights.sum() >= 2 * distinct):
        return True
    if data.target.labels is None or len(data.rows) != distinct or data.rows.weights.min() < 4:
        return False
    levels = [len(np.unique(column)) for column in data.rows.X.T] if distinct <= 128 else [distinct]
    return bool(max(levels) <= 4 and math.prod(levels) == distinct)


def has_room_between_cases(data: Dataset) -> bool:
    """Whether these are a few cases along a number, as the standards of a calibration are."""
    if data.grouped or data.groups.max() + 1 >= _FEWEST_GROUPS:
        return False
    return any(len(np.unique(it)) > 3 for it in data.rows.X.T[amounts(data.columns, data.rows.X.shape[1])])


def _strata(data: Dataset, rows: Indices) -> Indices:
    Y = data.rows.Y[rows]
    if data.target.labels is not None:
        return class_indices(Y)
    return np.argsort(np.argsort(Y[:, 0], kind="stable")) // (2 * FOLDS)


def _places(data: Dataset, rows: Indices, rng: np.random.Generator) -> Indices:
    """Each row's group, numbered so that dealing the groups out in turn spreads the targets evenly."""
    _, first, group = np.unique(data.groups[rows], return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first)), _strata(data, rows)[first]))
    return np.argsort(order)[group]


def _sample(data: Dataset, rows: Indices, most: int, rng: np.random.Generator) -> np.ndarray:
    """A mask that keeps about `most` of the rows, and some of every class, however rare."""
    chance = np.full(len(rows), most / len(rows))
    if data.target.labels is not None:
        classes = _strata(data, rows)
        chance = np.maximum(chance, 10 / np.bincount(classes)[classes])
    return rng.random(len(rows)) < chance
