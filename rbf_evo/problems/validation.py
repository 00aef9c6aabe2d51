"""Cross-validation: what candidates predicted for rows that they had not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..data.dataset import Dataset, Indices, Rows
from ..evolution.state import Candidate
from ..kernels.compile import Floats
from .problem import Problem


@dataclass(frozen=True, eq=False)
class Validation:
    """`splits` are the training and validation rows of each of the `folds`, as places in `data.rows`.
    Without validation there are none, and one fold of all rows."""

    data: Dataset
    splits: list[tuple[Indices, Indices]]
    folds: list[Problem]
    _outputs: dict[tuple[Candidate, bool], Floats] = field(default_factory=dict)

    @cached_property
    def places(self) -> Indices:
        """Those (v,) of the held-out rows, one fold after another."""
        return np.concatenate([held for _, held in self.splits])

    @cached_property
    def rows(self) -> Rows:
        """The held-out rows, with the weights that they were judged by."""
        held = [fold.validation for fold in self.folds if fold.validation]
        return Rows(*(np.concatenate([getattr(it, name) for it in held]) for name in ("X", "Y", "weights")))

    def outputs(self, weights: Mapping[Candidate, float], refitted: bool = True) -> Floats:
        """The candidates' weighted outputs (v, m) for those rows, each from the member that never saw the
        row. See `Problem.held_outputs` for `refitted`."""
        for candidate in weights:
            if (candidate, refitted) not in self._outputs:
                pairs = zip(candidate.members, self.folds, strict=True)
                self._outputs[candidate, refitted] = np.concatenate(
                    [fold.held_outputs(it, refitted) for it, fold in pairs]
                )
        return np.tensordot([*weights.values()], [self._outputs[it, refitted] for it in weights], 1)

    def loss(self, weights: Mapping[Candidate, float]) -> float:
        """That of their `outputs`."""
        return self.folds[0].score_of(self.outputs(weights), self.rows).loss

    def answers(self, weights: Mapping[Candidate, float], X: Floats) -> Floats:
        """The candidates' weighted answers (folds, q, m) for raw rows (q, d), from each fold's members."""
        each = [[self.folds[0].answers(member, X) for member in it.members] for it in weights]
        return np.tensordot([*weights.values()], each, 1)

    @property
    def selection_bias(self) -> float:
        """The factor by which the winners' errors on these rows are too low, as they were picked on them."""
        return 1 + min(16 / len(self.places), 0.5)
