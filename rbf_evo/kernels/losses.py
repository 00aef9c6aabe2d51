"""The losses. Each is one class: its compiled derivatives, its parameter, its link and its score.

Outputs are scaled values or logits (n, m), against scaled or one-hot targets Y (n, m), and `weights` (n,)
sum to 1. The compiled `derivatives` take a tile by column: outputs and targets (m, t), and weights (t,).
They write the weighted derivatives by the outputs to `slopes` (m, t), and leave in `extra` (3, t) each
row's weighted curvature, one for all outputs, and then each row's own loss.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .activations import exp
from .blas import dot  # noqa: F401 (`row_losses` calls it.)
from .compile import Floats, inner, switch

# A confident, wrong row has almost no curvature, and Newton's step for it would have no bound.
_LEAST_CURVATURE = 1e-3
_ATANH = tuple(2.0 / power for power in range(31, 0, -2))


def class_indices(outputs: Floats) -> NDArray[np.intp]:
    """The likeliest class (n,) for a classifier's outputs (n, m)."""
    return (outputs[:, 0] > 0).astype(np.intp) if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def probabilities(outputs: Floats) -> Floats:
    """Class probabilities (n, classes) for a classifier's outputs (n, m)."""
    logits = np.column_stack([np.zeros(len(outputs)), outputs]) if outputs.shape[1] == 1 else outputs
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


@inner
def _half_squares(outputs: Floats, targets: Floats, losses: Floats) -> None:
    for t in range(len(losses)):
        losses[t] = 0.0
    for s in range(len(outputs)):
        for t in range(len(losses)):
            residual = outputs[s, t] - targets[s, t]
            losses[t] += 0.5 * residual * residual


@inner
def _weighted_residuals(outputs: Floats, targets: Floats, weights: Floats, slopes: Floats) -> None:
    for s in range(len(outputs)):
        for t in range(len(weights)):
            slopes[s, t] = weights[t] * (outputs[s, t] - targets[s, t])


@dataclass(frozen=True)
class Loss:
    """Half the squared error, which the other losses amend. `bend` is that of the link: see `Target`."""

    bend: Any = 0.0

    #: Its value for `Config.loss`, if it can be chosen there.
    setting = "squared"
    is_classification = False
    #: Whether one linear solve gives the best weights.
    is_quadratic = True
    #: Whether Gauss-Newton steps are of use, which takes one curvature for all of a row's outputs.
    suits_newton = True
    #: Whether its parameter follows the individual's `noise`.
    uses_noise = False
    #: Whether the kernels know its `derivatives`. If not, they call back for its `model`.
    is_compiled = True

    @staticmethod
    @inner
    def derivatives(
        parameter: float, outputs: Floats, targets: Floats, weights: Floats, slopes: Floats, extra: Floats
    ) -> None:
        _half_squares(outputs, targets, extra[1])
        for t in range(len(weights)):
            extra[0, t] = weights[t]
        _weighted_residuals(outputs, targets, weights, slopes)

    @property
    def code(self) -> int:
        return LOSSES.index(type(self))

    def parameter(self, noise: float, smoothing: float) -> Any:
        """The first argument of `derivatives`, for an individual with this `noise` and `smoothing`."""
        return 0.0

    def on(self, rows: Any) -> Self:
        """The loss for these `Rows`. Ask for it first, as some need more of them than `Y`."""
        return self

    @property
    def degree(self) -> float:
        """The power of the errors' size with which its score grows."""
        return 1.0

    @property
    def stages(self) -> list[Self]:
        """The losses that one local search minimises in turn, to reach this one's least."""
        return [self]

    def model(self, parameter: Any, outputs: Floats, rows: Any) -> tuple[float, Floats, Floats]:
        """The mean loss at outputs (n, m) before any link, its slopes (n, m) and its curvatures (n,)."""
        slopes, extra = np.empty(outputs.shape[::-1]), np.empty((3, len(outputs)))
        columns = outputs.T.copy(), rows.Y.T.copy(), rows.fractions
        return row_losses(self.code, float(parameter), *columns, slopes, extra), slopes.T, extra[0]

    def shifted(self, answers: Floats) -> Floats:
        """Held-out answers (n, m) at their best level. A quantile of fitted rows lies too near the mean."""
        return answers

    def score(self, outputs: Floats, Y: Floats, weights: Floats, scale: Floats) -> tuple[float, float]:
        """The loss that the search minimises, and the RMSE in targets of this `scale` (m,), or the error
        rate."""
        misses, largest = outputs - Y, scale.max() or 1.0
        squares, scales = weights @ np.square(misses), np.square(scale / largest)
        # Each output counts the same in the loss, whatever its units.
        loss = largest * scales.mean() ** 0.5 * self._typical(misses, squares, weights)
        return float(loss), float(largest * (scales * squares).mean() ** 0.5)

    def _typical(self, misses: Floats, squares: Floats, weights: Floats) -> float:
        return float(squares.mean() ** 0.5)

    def pool_errors(self, errors: list[float], weights: list[float] | None = None) -> float:
        """The error on several sets of rows together, by default of equal weight."""
        fractions = np.divide(weights or np.ones(len(errors)), sum(weights) if weights else len(errors))
        return float(np.hypot.reduce(np.sqrt(fractions) * errors))

    def residuals(self, outputs: Floats, Y: Floats) -> Floats:
        """The targets less the outputs, or less the probabilities that logits stand for, (n, m)."""
        return Y - outputs

    def misses(self, outputs: Floats, Y: Floats) -> Floats:
        """How far off each row is (n,)."""
        return np.linalg.norm(self.residuals(outputs, Y), axis=1)

    def deviance(self, outputs: Floats, Y: Floats, weights: Floats) -> tuple[float, Floats]:
        """Minus the mean log likelihood, up to a constant, and its derivatives (n, m) by the outputs."""
        misses = self.misses(outputs, Y)
        variance = weights @ misses**2 + 1e-300
        # A miss that is capped pulls no more.
        pulls = weights * (misses >= Loss.misses(self, outputs, Y)) / variance
        return 0.5 * math.log(variance), -pulls[:, None] * self.residuals(outputs, Y)

    def noise(self, outputs: Floats, Y: Floats, weights: Floats) -> float:
        """The variance of the scaled residuals, by which the prior is multiplied."""
        noise = float(weights @ np.square(outputs - Y).mean(axis=1))
        return noise if np.isfinite(noise) else 1.0

    def sharpness(self, outputs: Floats, Y: Floats, weights: Floats, expected: float) -> float:
        """The factor on the outputs that calibrates them on these rows."""
        return 1.0


class Robust(Loss):
    """Cauchy's loss in training, and a capped mean absolute error as the score."""

    setting, is_quadratic, uses_noise = "robust", False, True
    #: In standard deviations: Cauchy's loss then keeps 95% efficiency on normal noise.
    KNEE = 2.4
    #: A scaled residual counts for this much at most in any score.
    CAP = 2.0

    @staticmethod
    @inner
    def derivatives(
        knee: float, outputs: Floats, targets: Floats, weights: Floats, slopes: Floats, extra: Floats
    ) -> None:
        """Squared up to the knee, logarithmic past it. The curvature is that of the parabola which lies
        above it, so a reweighted solve never raises the loss."""
        curvatures, losses = extra[0], extra[1]
        _half_squares(outputs, targets, losses)
        for t in range(len(weights)):
            excess = 2.0 * losses[t] / (knee * knee)
            losses[t] = 0.5 * knee * knee * math.log1p(excess)
            curvatures[t] = weights[t] / (1.0 + excess)
        _weighted_residuals(outputs, targets, curvatures, slopes)

    def parameter(self, noise: float, smoothing: float) -> float:
        return self.KNEE * noise**0.5

    def _typical(self, misses: Floats, squares: Floats, weights: Floats) -> float:
        return float((weights @ np.abs(misses).clip(0, self.CAP)).mean())

    def misses(self, outputs: Floats, Y: Floats) -> Floats:
        return super().misses(outputs, Y).clip(0, self.CAP)

    def noise(self, outputs: Floats, Y: Floats, weights: Floats) -> float:
        # Of the bulk: the median of a squared standard normal is 0.455.
        return float(np.median(np.square(outputs - Y).sum(axis=1)) / 0.455)


class Logarithmic(Loss):
    """Squared error of (exp(bend · f) − 1) / bend, for one output f, whose effects so multiply."""

    setting, is_quadratic = "", False

    @classmethod
    def suiting(cls, Y: Floats) -> "Logarithmic | None":
        """The link for one target that is skewed to the right. Its logarithm starts half as far again below
        the mean as the least target lies: a plain one made errors worse. Under a bend of 0.25 it is a
        line."""
        lowest = -Y.min() if Y.shape[1] == 1 else 0
        return cls(1 / (1.5 * lowest)) if 0 < 1.5 * lowest < 1 / 0.25 else None

    @staticmethod
    @inner
    def derivatives(
        bend: float, outputs: Floats, targets: Floats, weights: Floats, slopes: Floats, extra: Floats
    ) -> None:
        """With Gauss and Newton's curvature."""
        curvatures, losses, growths = extra[0], extra[1], extra[2]
        for t in range(len(weights)):
            exponent = bend * outputs[0, t]
            growths[t] = exp(exponent if exponent < 30.0 else 30.0)
        for t in range(len(weights)):
            growth = growths[t]
            residual = (growth - 1.0) / bend - targets[0, t]
            losses[t], slopes[0, t] = 0.5 * residual * residual, weights[t] * residual * growth
            curvatures[t] = weights[t] * (growth * growth + _LEAST_CURVATURE)

    def parameter(self, noise: float, smoothing: float) -> float:
        return self.bend


@inner
def _log1p_up_to_one(x: float) -> float:
    """log(1 + x) as the series of 2 atanh(x / (2 + x)), because a call does not vectorise."""
    s = x / (2.0 + x)
    total = 0.0
    for coefficient in _ATANH:
        total = total * s * s + coefficient
    return s * total


class Logistic(Loss):
    """The log loss of two classes, whose one output is the log-odds of the second."""

    setting, is_classification, is_quadratic = "", True, False

    @staticmethod
    @inner
    def derivatives(
        smoothing: float, outputs: Floats, targets: Floats, weights: Floats, slopes: Floats, extra: Floats
    ) -> None:
        curvatures, losses, all_odds = extra[0], extra[1], extra[2]
        for t in range(len(weights)):
            all_odds[t] = exp(-abs(outputs[0, t]))
        for t in range(len(weights)):
            f, y, odds = outputs[0, t], targets[0, t] + smoothing * (0.5 - targets[0, t]), all_odds[t]
            p = (1.0 if f > 0.0 else odds) / (1.0 + odds)
            losses[t] = (f if f > 0.0 else 0.0) - y * f + _log1p_up_to_one(odds)
            slopes[0, t] = weights[t] * (p - y)
            curvatures[t] = weights[t] * (p * (1.0 - p) + _LEAST_CURVATURE * abs(p - y))

    def parameter(self, noise: float, smoothing: float) -> float:
        """The fraction of each target that is spread evenly over the classes."""
        return smoothing

    def score(self, outputs: Floats, Y: Floats, weights: Floats, scale: Floats) -> tuple[float, float]:
        wrong = class_indices(outputs) != class_indices(Y)
        return self._log_loss(outputs, Y, weights), float(weights[wrong].sum())

    def _log_loss(self, outputs: Floats, Y: Floats, weights: Floats) -> float:
        (n, m), columns = outputs.shape, (outputs.T.copy(), Y.T.copy())
        return float(row_losses(self.code, 0.0, *columns, weights, np.empty((m, n)), np.empty((3, n))))

    def pool_errors(self, errors: list[float], weights: list[float] | None = None) -> float:
        return float(np.average(errors, weights=weights))

    def residuals(self, outputs: Floats, Y: Floats) -> Floats:
        return Y - probabilities(outputs)[:, -outputs.shape[1] :]

    def deviance(self, outputs: Floats, Y: Floats, weights: Floats) -> tuple[float, Floats]:
        return self._log_loss(outputs, Y, weights), -weights[:, None] * self.residuals(outputs, Y)

    def noise(self, outputs: Floats, Y: Floats, weights: Floats) -> float:
        """From 0.02 for a perfect classifier to 1 for one that only guesses."""
        return 0.02 + min(1.0, self._log_loss(outputs, Y, weights) / math.log(max(2, Y.shape[1]))) ** 2

    def sharpness(self, outputs: Floats, Y: Floats, weights: Floats, expected: float) -> float:
        """Temperature scaling. On few rows, the factor stays near the expected one."""

        def cost(factor: float) -> float:
            return self._log_loss(factor * outputs, Y, weights) + 12 * math.log(factor / expected) ** 2 / len(
                Y
            )

        best, lowest = expected, cost(expected)
        for step in (1.6, 1.26, 1.12, 1.06):
            for factor in (best * step, best / step):
                if (value := cost(factor)) < lowest:
                    lowest, best = value, factor
                    break
        return best


class Softmax(Logistic):
    """The log loss of more than two classes, with a logit for each."""

    suits_newton = False

    @staticmethod
    @inner
    def derivatives(
        smoothing: float, outputs: Floats, targets: Floats, weights: Floats, slopes: Floats, extra: Floats
    ) -> None:
        m, rows = outputs.shape
        largest, losses, totals = extra[0], extra[1], extra[2]
        kept, spread = 1.0 - smoothing, smoothing / m
        for t in range(rows):
            largest[t], losses[t], totals[t] = outputs[0, t], 0.0, 0.0
        for s in range(m):
            for t in range(rows):
                largest[t] = outputs[s, t] if outputs[s, t] > largest[t] else largest[t]
        for s in range(m):
            for t in range(rows):
                slopes[s, t] = exp(outputs[s, t] - largest[t])
            for t in range(rows):
                totals[t] += slopes[s, t]
                losses[t] += (kept * targets[s, t] + spread) * (largest[t] - outputs[s, t])
        curvatures = largest
        for t in range(rows):
            losses[t] += math.log(totals[t])
            # 2p(1 − p) of the likeliest class bounds the Hessian's eigenvalues.
            p = 1.0 / totals[t]
            doubt = losses[t] if losses[t] < 1.0 else 1.0
            curvatures[t] = weights[t] * (2.0 * p * (1.0 - p) + _LEAST_CURVATURE * doubt)
        for s in range(m):
            for t in range(rows):
                slopes[s, t] = weights[t] * (slopes[s, t] / totals[t] - (kept * targets[s, t] + spread))


def _family(kind: type[Loss]) -> list[type[Loss]]:
    return [kind, *(it for child in kind.__subclasses__() for it in _family(child))]


#: Every class above.
LOSSES = _family(Loss)
#: The values of `Config.loss`.
SETTINGS = {kind.setting: kind() for kind in LOSSES if kind.setting}

_ARGUMENTS = "parameter, outputs, targets, weights, slopes, extra"
globals().update({f"_of_{kind.__name__}": kind.derivatives for kind in LOSSES})
_BRANCH = f"_of_{{0.__name__}}({_ARGUMENTS})\nreturn dot(extra[1], weights)"
#: row_losses(code, ...) runs the `derivatives` of that loss, and returns the tile's weighted loss.
row_losses = switch("row_losses", _ARGUMENTS, [*map(_BRANCH.format, LOSSES)], globals())
