"""Fitness as DEAP has it, and dominance among fitness tuples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import base
from numpy.typing import ArrayLike, NDArray

#: The fitness of a broken network. NaN would displace the best in a HallOfFame, and infinity
#: would spoil crowding distances.
WORST = 1e100


class Fitness(base.Fitness):
    """Any number of objectives, all minimised. Sorting looks at the first one first."""

    weights: tuple[float, ...] = (-1.0, -1.0)

    def setValues(self, values: Sequence[float]) -> None:
        self.weights = (-1.0,) * len(values)
        super().setValues(values)

    values = property(base.Fitness.getValues, setValues, base.Fitness.delValues)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Fitness":
        clone = super().__deepcopy__(memo)
        clone.weights = self.weights
        return clone


def with_size(objectives: tuple[float, ...], units: int) -> tuple[float, ...]:
    """An individual's fitness values: its objectives, with the size as the second if there is only one."""
    if len(objectives) > 1:
        return objectives
    return objectives[0], WORST if objectives[0] == WORST else float(units)


def mean_objectives(rows: Sequence[tuple[float, ...]], count: int = 1) -> tuple[float, ...]:
    """Each objective's mean, of `count` or more. One failure makes them all the worst."""
    if any(WORST in row for row in rows):
        return (WORST,) * max(count, *map(len, rows))
    # From the first, so that equal values have their own mean to the bit.
    return tuple(
        first + sum(it - first for it in rest) / len(rows) for first, *rest in zip(*rows, strict=True)
    )


def non_dominated(values: ArrayLike) -> list[int]:
    """The places of the rows (n, objectives) that no other beats or repeats, lowest row first."""
    table = np.asarray(values, float)
    kept: list[int] = []
    for place in np.lexsort(table.T[::-1]).tolist():
        if not (table[kept] <= table[place]).all(axis=1).any():
            kept.append(place)
    return kept


def most_isolated_first(values: ArrayLike) -> NDArray[np.intp]:
    """The places of rows (n, objectives) by NSGA-II's crowding distance, so each objective's ends lead."""
    table = np.asarray(values, float)
    distances = np.zeros(len(table))
    for column in table.T:
        order = np.argsort(column, kind="stable")
        distances[order[1:-1]] += (column[order[2:]] - column[order[:-2]]) / (np.ptp(column) or 1)
        distances[order[[0, -1]]] = np.inf
    return np.argsort(-distances, kind="stable")
