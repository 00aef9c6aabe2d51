"""Cross-validation: what candidates predicted for rows that they had not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..data.dataset import Dataset, Indices, Rows
from ..data.synthetic import box_rows
from ..evolution.state import Candidate
from ..kernels.compile import Floats
from ..kriging.design import SAMPLE_ROWS
from .kriged import kernel_of
from .problem import Problem

#: A signal is strong if the held-out error is under this fraction of the target's deviation.
_STRONG_SIGNAL, _MANY_ROWS = 0.5, 60
_PLACES = 400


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
        return replace(self.data.rows[self.places], weights=np.concatenate([it.weights for it in held]))

    @cached_property
    def box(self) -> Floats:
        """Raw rows (q, d) from anywhere in the box of the data."""
        return box_rows(self.data.rows.X, self.folds[0].inputs.varied, _PLACES, np.random.default_rng(0))

    def outputs(self, weights: Mapping[Candidate, float], refitted: bool = True) -> Floats:
        """The candidates' weighted outputs (v, m) for those rows, each from the member that never saw the
        row. See `Problem.held_outputs` and `Loss.shifted` for what changes if they are to be `refitted`."""
        outputs = self.unshifted(weights, refitted)
        return self.folds[0].loss.on(self.rows).shifted(outputs) if refitted else outputs

    def unshifted(self, weights: Mapping[Candidate, float], refitted: bool = True) -> Floats:
        for candidate in weights:
            if (candidate, refitted) not in self._outputs:
                pairs = zip(candidate.members, self.folds, strict=True)
                self._outputs[candidate, refitted] = self.folds[0].target.within_bounds(
                    self._nested
                    if refitted and self._is_flattered(candidate)
                    else np.concatenate([fold.held_outputs(it, refitted) for it, fold in pairs])
                )
        return np.tensordot([*weights.values()], [self._outputs[it, refitted] for it in weights], 1)

    def is_vouched_for(self, candidate: Candidate) -> bool:
        """Whether it is a kriging network whose likelihood tells more than a few held-out rows do.

        That takes a strong signal. Among many rows, bumps are a sign of a step that the kernel does not suit.
        """
        kernel, fold = kernel_of(candidate.lead), self.folds[0]
        if kernel is None or fold.holds_rows(candidate.lead):
            return kernel is not None
        has_step = kernel.bumps.size and len(self.rows) >= _MANY_ROWS
        error = candidate.loss / fold.target.scale.max()
        if not fold.loss.is_compiled:
            held = [it.held_outputs(member) for it, member in zip(self.folds, candidate.members, strict=True)]
            error = np.sqrt(np.mean((np.concatenate(held) - self.rows.Y) ** 2))
        return bool(not has_step and error < _STRONG_SIGNAL)

    def _is_flattered(self, candidate: Candidate) -> bool:
        """Whether its held-out errors may owe much to a kernel that was sought on all rows. That takes few
        rows, and no replicates to show the noise."""
        fold, kernel = self.folds[0], kernel_of(candidate.lead)
        is_few = len(self.rows) <= min(SAMPLE_ROWS, 2 * self.data.groups.max())
        if not (kernel and fold.guide and is_few) or self.is_vouched_for(candidate):
            return False
        return kernel.form in [it.form for it in fold.required_kriging().best_kernels()[0]]

    @cached_property
    def _nested(self) -> Floats:
        """The held-out outputs of kriging if each fold seeks its kernels for itself."""
        return np.concatenate(
            [it.required_kriging().nested_outputs(it.validation) for it in self.folds if it.validation]
        )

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
