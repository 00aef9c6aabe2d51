"""Cross-validation: what candidates predicted for rows that they had not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..data.dataset import Dataset, Indices, Rows
from ..evolution.state import Candidate
from ..kernels.compile import Floats
from ..kriging.design import SAMPLE_ROWS
from .kriged import kernel_of
from .problem import Problem

_CLOSE = 0.03  # Of the target's deviation.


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
                own = np.concatenate([fold.held_outputs(it, refitted) for it, fold in pairs])
                self._outputs[candidate, refitted] = (
                    self._nested if refitted and self._flatter(own, candidate) else own
                )
        return np.tensordot([*weights.values()], [self._outputs[it, refitted] for it in weights], 1)

    def _flatter(self, outputs: Floats, candidate: Candidate) -> bool:
        """Whether its held-out `outputs` may owe much to a kernel that was sought on all rows.

        That takes few rows, no replicates to show the noise, and either noise or bumps that fit single rows.
        """
        fold, kernel = self.folds[0], kernel_of(candidate.lead)
        if not (kernel and fold.guide and len(self.rows) <= min(SAMPLE_ROWS, 2 * self.data.groups.max())):
            return False
        if fold.holds_rows(candidate.lead) or (self.is_close(outputs) and not kernel.bumps.size):
            return False
        return kernel.form in [it.form for it in fold.required_kriging().best_kernels()[0]]

    @cached_property
    def _nested(self) -> Floats:
        """The held-out outputs of kriging if each fold seeks its kernels for itself."""
        return np.concatenate(
            [it.required_kriging().nested_outputs(it.validation) for it in self.folds if it.validation]
        )

    def is_close(self, outputs: Floats) -> bool:
        """Whether held-out outputs (v, m) miss most rows by next to nothing."""
        return bool(np.median(np.abs(outputs - self.rows.Y)) < _CLOSE)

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
