"""What a run has worked out from its data before the search."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from ..model.columns import Columns
from ..model.scaling import Scaling
from ..model.target import Target
from .outliers import Outliers

Splits = list[tuple[NDArray[np.intp], NDArray[np.intp]]]


@dataclass(frozen=True, eq=False)
class Frame:
    """Individuals mean something only in the frame that they were bred in. So a checkpoint stores it,
    and a resumed run takes it over, whatever today's rules would make of the data.

    Each method gives the stored part in place of a newly fitted one. A part that does not suit the
    data is passed over, and the checkpoint then names the difference.
    """

    columns: Columns | None
    scaling: Scaling
    target: Target
    splits: Splits
    outliers: Outliers | None = None  # `splits` count the rows that are left.
    leave_one_out: bool = False  # If so, there are no `splits` only where none were stored.

    def outliers_for(self, rows: int, inputs: int) -> Outliers:
        outliers = self.outliers
        suits = (
            outliers
            and outliers.limits.shape[1] == inputs
            and np.r_[outliers.rows, outliers.isolated].max(initial=0) < rows
        )
        return outliers if outliers and suits else Outliers.none(inputs)

    def columns_for(self, fitted: Columns | None) -> Columns | None:
        return self.columns if self.columns and fitted and self.columns.names == fitted.names else fitted

    def scaling_for(self, fitted: Scaling) -> Scaling:
        return self.scaling if self.scaling.table.shape == fitted.table.shape else fitted

    def fences_for(self, inputs: int) -> Floats:
        return self.scaling_for(Scaling.identity(inputs)).fences

    def target_for(self, fitted: Target) -> Target:
        return replace(self.target, labels=None) if len(self.target.scale) == len(fitted.scale) else fitted

    def splits_for(self, fitted: Splits, rows: int) -> Splits:
        suits = all(side.max(initial=0) < rows for split in self.splits for side in split)
        return self.splits if suits and (self.splits or not self.leave_one_out) else fitted
