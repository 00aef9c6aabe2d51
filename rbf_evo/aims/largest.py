"""The largest error as a loss."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..kernels.compile import Floats
from ..kernels.losses import Loss
from .own_loss import OwnLoss

#: The means of these powers of the errors lead to the largest. A high one only takes short steps.
_POWERS = 2, 4, 8, 16, 32


@dataclass(frozen=True, eq=False, kw_only=True)
class LargestLoss(OwnLoss):
    """Local search minimises the square of a high norm of the errors."""

    power: float = _POWERS[1]

    def _pooled(self, losses: Floats) -> Floats:
        return losses.max(axis=1)

    def linked(self) -> None:
        return None

    def parameter(self, noise: float, smoothing: float) -> Any:
        return noise**0.5, 1.0

    @cached_property
    def stages(self) -> list[Self]:
        return [replace(self, power=it) for it in _POWERS]

    def model(self, parameter: Any, outputs: Floats, rows: Any) -> tuple[float, Floats, Floats]:
        misses, weights = outputs - self.rows.Y, np.full(len(outputs), 1 / len(outputs))
        power = self.power
        largest = np.abs(misses).max(axis=0) + 1e-100
        norms = largest * (weights @ np.abs(misses / largest) ** power + 1e-300) ** (1 / power) + 1e-100
        pulls = weights[:, None] * np.abs(misses / norms) ** (power - 2)
        curvatures = (power - 1) * pulls.max(axis=1) + 0.05 * weights
        return 0.5 * float(norms @ norms), pulls * misses, curvatures

    def deviance(self, outputs: Floats, Y: Floats, weights: Floats) -> tuple[float, Floats]:
        value, slopes, _ = self.stages[-1].model(None, outputs, None)
        return 0.5 * np.log(value), 0.5 * slopes / value

    def noise(self, outputs: Floats, Y: Floats, weights: Floats) -> float:
        return Loss.noise(self, outputs, Y, weights)

    def pool_errors(self, errors: list[float], weights: list[float] | None = None) -> float:
        return max(errors)
