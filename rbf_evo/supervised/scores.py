"""How good a network's outputs are."""

import math
from typing import NamedTuple

import numpy as np

from ..genome.individual import WORST
from ..kernels import losses
from ..kernels.compile import Floats
from ..model.target import Target, class_indices, probabilities
from .dataset import Rows

#: Under the robust loss, a scaled residual counts for this much at most in any score.
OUTLIER = 2.0


class Score(NamedTuple):
    """`loss` is what the search minimises: RMSE, a capped mean absolute error if robust, or log loss.

    `error` is the RMSE in the target's own units, or the misclassification rate.
    """

    loss: float
    error: float


def score(outputs: Floats, rows: Rows, loss: int, target: Target) -> Score:
    """Score scaled outputs or logits (n, m) on rows."""
    if not (np.abs(outputs) < WORST).all():
        return Score(WORST, WORST)
    shares = rows.weights / rows.weights.sum()
    if loss in (losses.LOGISTIC, losses.SOFTMAX):
        wrong = class_indices(outputs) != class_indices(rows.Y)
        return Score(log_loss(outputs, rows.Y, shares), float(shares[wrong].sum()))
    misses = outputs - rows.Y
    squares, largest = shares @ np.square(misses), target.scale.max() or 1.0
    scales = np.square(target.scale / largest)
    # Each output counts the same in the loss, whatever its units.
    scaled = (
        (shares @ np.abs(misses).clip(max=OUTLIER)).mean() if loss == losses.ROBUST else squares.mean() ** 0.5
    )
    return Score(
        float(largest * scales.mean() ** 0.5 * scaled), float(largest * (scales * squares).mean() ** 0.5)
    )


def residuals(outputs: Floats, rows: Rows, loss: int) -> Floats:
    """The targets less scaled outputs (n, m), or less the probabilities that logits stand for."""
    if loss in (losses.LOGISTIC, losses.SOFTMAX):
        outputs = probabilities(outputs)[:, -outputs.shape[1] :]
    return rows.Y - outputs


def log_loss(outputs: Floats, Y: Floats, shares: Floats) -> float:
    n, m = outputs.shape
    kind = losses.LOGISTIC if m == 1 else losses.SOFTMAX
    columns = outputs.T.copy(), Y.T.copy()
    return losses.row_losses(kind, 0.0, *columns, shares, np.empty((m, n)), np.empty((3, n)))


def best_sharpness(logits: Floats, rows: Rows, expected: float) -> float:
    """The factor on logits (n, m) with the least log loss. On few rows, it stays near the expected one."""
    shares, best = rows.weights / rows.weights.sum(), expected

    def cost(factor: float) -> float:
        return log_loss(factor * logits, rows.Y, shares) + 12 * math.log(factor / expected) ** 2 / len(rows)

    lowest = cost(best)
    for step in (1.6, 1.26, 1.12, 1.06):
        for factor in (best * step, best / step):
            if (value := cost(factor)) < lowest:
                lowest, best = value, factor
                break
    return best


def noise_of(outputs: Floats, rows: Rows, loss: int) -> float:
    """The variance of the scaled residuals; for the robust loss, of the bulk of them.

    Its like for a classifier runs from 0.02 for a perfect one to 1 for one that only guesses.
    """
    if loss in (losses.LOGISTIC, losses.SOFTMAX):
        guessing = math.log(max(2, outputs.shape[1]))
        return 0.02 + min(1.0, log_loss(outputs, rows.Y, rows.weights / rows.weights.sum()) / guessing) ** 2
    squares = np.square(outputs - rows.Y)
    if loss == losses.ROBUST:  # The median of a squared standard normal is 0.455.
        return float(np.median(squares.sum(axis=1)) / 0.455)
    noise = float(np.average(squares.mean(axis=1), weights=rows.weights))
    return noise if np.isfinite(noise) else 1.0
