"""Each loss as one object: how it scores outputs, and how the kernels are to train on it.

To add one, subclass `Loss` here, name it in `FOR_VALUES`, and give its derivatives in `kernels.losses`.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ... import tuning
from ...genome.fitness import WORST
from ...genome.individual import Shrinkage
from ...genome.kit import Score
from ...kernels import losses as kernel
from ...kernels.compile import Floats
from ...model.target import MOST_EXPONENT, Target, class_indices, probabilities
from ..data.dataset import Rows


@dataclass(frozen=True)
class Loss:
    """Squared error, which the other losses amend. Outputs are scaled values or logits (n, m)."""

    code = kernel.SQUARED
    is_classification = False
    #: Whether one linear solve gives the best weights.
    is_quadratic = True
    #: Whether Gauss-Newton steps are of use, which takes one curvature for all of a row's outputs.
    suits_newton = True
    #: Whether its shape follows the individual's `noise`.
    uses_noise = False
    usual_shrinkage = Shrinkage(*tuning.SHRINKAGE_FOR_VALUES)

    def score(self, outputs: Floats, rows: Rows, target: Target) -> Score:
        """The loss that the search minimises, and the RMSE in the target's units or the error rate."""
        if not (np.abs(outputs) < WORST).all():
            return Score(WORST, WORST)
        return self._score(outputs, rows, rows.weights / rows.weights.sum(), target)

    def _score(self, outputs: Floats, rows: Rows, shares: Floats, target: Target) -> Score:
        misses, largest = outputs - rows.Y, target.scale.max() or 1.0
        squares, scales = shares @ np.square(misses), np.square(target.scale / largest)
        # Each output counts the same in the loss, whatever its units.
        loss = largest * scales.mean() ** 0.5 * self._typical(misses, squares, shares)
        return Score(float(loss), float(largest * (scales * squares).mean() ** 0.5))

    def _typical(self, misses: Floats, squares: Floats, shares: Floats) -> float:
        return float(squares.mean() ** 0.5)

    def linked(self, target: Target) -> Target:
        """The target of a network that is trained on this loss."""
        return target

    def unlink(self, outputs: Floats) -> Floats:
        """Such a network's outputs (n, m) on the scale of `Y`."""
        return outputs

    def pool_errors(self, errors: list[float], weights: list[float] | None = None) -> float:
        """The error on several sets of rows together, by default of equal weight."""
        shares = np.divide(weights or np.ones(len(errors)), sum(weights) if weights else len(errors))
        return float(np.hypot.reduce(np.sqrt(shares) * errors))

    def residuals(self, outputs: Floats, rows: Rows) -> Floats:
        """The targets less the outputs, or less the probabilities that logits stand for, (n, m)."""
        return rows.Y - outputs

    def misses(self, outputs: Floats, rows: Rows) -> Floats:
        """How far off each row is (n,)."""
        return np.linalg.norm(self.residuals(outputs, rows), axis=1)

    def surprise(self, outputs: Floats, rows: Rows) -> tuple[float, Floats]:
        """Minus the mean log likelihood of the rows, up to a constant, and its derivatives (n, m) by
        the outputs."""
        shares, misses = rows.weights / rows.weights.sum(), self.misses(outputs, rows)
        variance = shares @ misses**2 + 1e-300
        # A miss that is capped pulls no more.
        pulls = shares * (misses >= Loss.misses(self, outputs, rows)) / variance
        return 0.5 * math.log(variance), -pulls[:, None] * self.residuals(outputs, rows)

    def noise(self, outputs: Floats, rows: Rows) -> float:
        """The variance of the scaled residuals, by which the prior is multiplied."""
        noise = float(np.average(np.square(outputs - rows.Y).mean(axis=1), weights=rows.weights))
        return noise if np.isfinite(noise) else 1.0

    def sharpness(self, outputs: Floats, rows: Rows, expected: float) -> float:
        """The factor on the outputs that calibrates them on these rows."""
        return 1.0

    def softness(self, noise: float, smoothing: float) -> float:
        """The kernels' one parameter of the loss."""
        return 0.0

    def goal(self, error: float, target: Target) -> float:
        """A value of the kernels' objective at which the error is surely met."""
        return 0.499 * len(target.scale) * min(error / (target.scale.max() or 1), 1e9) ** 2


class Robust(Loss):
    """Cauchy's loss in training, and a capped mean absolute error as the score."""

    code = kernel.ROBUST
    is_quadratic, uses_noise = False, True

    def _typical(self, misses: Floats, squares: Floats, shares: Floats) -> float:
        return float((shares @ np.abs(misses).clip(0, tuning.OUTLIER)).mean())

    def misses(self, outputs: Floats, rows: Rows) -> Floats:
        return super().misses(outputs, rows).clip(0, tuning.OUTLIER)

    def noise(self, outputs: Floats, rows: Rows) -> float:
        # Of the bulk: the median of a squared standard normal is 0.455.
        return float(np.median(np.square(outputs - rows.Y).sum(axis=1)) / 0.455)

    def softness(self, noise: float, smoothing: float) -> float:
        return tuning.KNEE * noise**0.5

    def goal(self, error: float, target: Target) -> float:
        return 0.0


@dataclass(frozen=True)
class Logarithmic(Loss):
    """Squared error of a network whose output is the logarithm of a shifted target, so its effects
    multiply."""

    bend: float
    code = kernel.LINKED
    is_quadratic = False

    def linked(self, target: Target) -> Target:
        return replace(target, bend=np.array([self.bend]))

    def unlink(self, outputs: Floats) -> Floats:
        return np.expm1(np.minimum(self.bend * outputs, MOST_EXPONENT)) / self.bend

    def softness(self, noise: float, smoothing: float) -> float:
        return self.bend

    def goal(self, error: float, target: Target) -> float:
        return 0.0


class Logistic(Loss):
    """The log loss of two classes, whose one output is the log-odds of the second."""

    code = kernel.LOGISTIC
    is_classification, is_quadratic = True, False
    usual_shrinkage = Shrinkage(*tuning.SHRINKAGE_FOR_CLASSES)

    def _score(self, outputs: Floats, rows: Rows, shares: Floats, target: Target) -> Score:
        wrong = class_indices(outputs) != class_indices(rows.Y)
        return Score(self._log_loss(outputs, rows), float(shares[wrong].sum()))

    def _log_loss(self, outputs: Floats, rows: Rows) -> float:
        (n, m), shares = outputs.shape, rows.weights / rows.weights.sum()
        columns = outputs.T.copy(), rows.Y.T.copy()
        return kernel.row_losses(self.code, 0.0, *columns, shares, np.empty((m, n)), np.empty((3, n)))

    def pool_errors(self, errors: list[float], weights: list[float] | None = None) -> float:
        return float(np.average(errors, weights=weights))

    def residuals(self, outputs: Floats, rows: Rows) -> Floats:
        return rows.Y - probabilities(outputs)[:, -outputs.shape[1] :]

    def surprise(self, outputs: Floats, rows: Rows) -> tuple[float, Floats]:
        shares = rows.weights / rows.weights.sum()
        return self._log_loss(outputs, rows), -shares[:, None] * self.residuals(outputs, rows)

    def noise(self, outputs: Floats, rows: Rows) -> float:
        """From 0.02 for a perfect classifier to 1 for one that only guesses."""
        return 0.02 + min(1.0, self._log_loss(outputs, rows) / math.log(max(2, outputs.shape[1]))) ** 2

    def sharpness(self, outputs: Floats, rows: Rows, expected: float) -> float:
        """The factor with the least log loss. On few rows, it stays near the expected one."""

        def cost(factor: float) -> float:
            return self._log_loss(factor * outputs, rows) + 12 * math.log(factor / expected) ** 2 / len(rows)

        best, lowest = expected, cost(expected)
        for step in (1.6, 1.26, 1.12, 1.06):
            for factor in (best * step, best / step):
                if (value := cost(factor)) < lowest:
                    lowest, best = value, factor
                    break
        return best

    def softness(self, noise: float, smoothing: float) -> float:
        return smoothing

    def goal(self, error: float, target: Target) -> float:
        return 0.0


class Softmax(Logistic):
    """The log loss of more than two classes, with a logit for each."""

    code = kernel.SOFTMAX
    suits_newton = False


#: The values of `Config.loss`.
FOR_VALUES = {"squared": Loss(), "robust": Robust()}


def loss_for(name: str | None, target: Target) -> Loss:
    if target.labels is None:
        return FOR_VALUES[name or "squared"]
    if name not in (None, "squared"):
        raise ValueError(f"loss={name!r} is for regression, and this is classification")
    return Logistic() if len(target.labels) == 2 else Softmax()


def other_losses(rows: Rows, target: Target) -> dict[str, Loss]:
    """The losses that an individual may train on instead, by the values of its gene `loss`."""
    if target.labels is not None:
        return {}
    losses = {"robust": FOR_VALUES["robust"]}
    if rows.Y.shape[1] == 1 and target.scale[0] > 0 and (lowest := -rows.Y.min()) > 0:
        # The logarithm starts a little below the least target, and is of use if that is near the mean.
        bend = 1 / (tuning.LINK_SHIFT * lowest)
        if bend > tuning.LEAST_BEND:
            losses["logarithmic"] = Logarithmic(bend)
    return losses
