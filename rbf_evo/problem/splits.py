"""Which rows the search trains on, and which it scores on."""

import numpy as np

from ..model.target import class_indices
from .dataset import Dataset, Indices

_PARTS = 5
_ENOUGH_HELD_OUT = 600  # Past this many rows, a further fold costs more than it tells.
_FEWEST_GROUPS = 10


def make_folds(
    data: Dataset, validation: float | None, most_rows: int, rng: np.random.Generator
) -> list[tuple[Indices, Indices]]:
    """Pairs of training and validation rows; none if the search is to be scored on its training rows.

    `validation` is 0, a share of the rows, a number of folds, or None to choose by the size of the
    data. Folds hold about `most_rows` rows at most.
    """
    if data.held_out.any():
        if validation is not None:
            raise ValueError("pass validation_data or set validation in the config, not both")
        given = np.flatnonzero(~data.held_out), np.flatnonzero(data.held_out)
        train, held = (rows[_sample(data, rows, most_rows, rng)] for rows in given)
        return [(train, held)]
    if validation == 0 or (validation is None and _is_lookup_table(data)):
        return []

    rows = np.flatnonzero(_sample(data, np.arange(len(data.rows)), most_rows, rng))
    places = _places(data, rows, rng)
    groups = places.max() + 1
    if groups < max(2, validation or 0):
        raise ValueError(
            f"validation={validation} needs more than {groups} distinct rows or groups; 0 needs none"
        )
    if validation is not None and validation < 1:
        held = np.floor((places + 1) * validation + 0.5) > np.floor(places * validation + 0.5)
        sides = [held if 0 < held.sum() < len(held) else (places == 0) == (validation < 0.5)]
    else:
        parts = int(validation or min(_PARTS, groups))
        used = parts if validation else min(parts, max(1, round(_ENOUGH_HELD_OUT * parts / len(rows))))
        sides = [places % parts == part for part in range(used)]
    return [(rows[~held], rows[held]) for held in sides]


def _is_lookup_table(data: Dataset) -> bool:
    """Whether the inputs take so few values that new rows will repeat them.

    Holding such a value out would test the wrong thing: no three rows of XOR predict the fourth.
    """
    if len(data.rows) > 20_000:
        return False
    X = data.rows.X[np.flatnonzero(np.r_[True, (data.rows.X[1:] != data.rows.X[:-1]).any(axis=1)])]
    if len(X) < _FEWEST_GROUPS:
        return True
    repeated = len(X) <= 128 and data.rows.weights.sum() >= 4 * len(X)
    return bool(repeated and all(len(np.unique(column)) <= _FEWEST_GROUPS for column in X.T))


def _strata(data: Dataset, rows: Indices) -> Indices:
    Y = data.rows.Y[rows]
    if data.target.labels is not None:
        return class_indices(Y)
    return np.argsort(np.argsort(Y[:, 0], kind="stable")) // (2 * _PARTS)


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
