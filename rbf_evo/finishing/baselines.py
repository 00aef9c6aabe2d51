"""What a constant and a linear model predict for held-out rows: the yardsticks of an account."""

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Indices
from ..kernels.compile import Floats
from ..kernels.losses import probabilities

Splits = list[tuple[Indices, Indices]]
#: The linear model takes about this many flags for categories.
_BASELINE_FLAGS = 200
_PENALTIES = 10.0 ** np.arange(4, -2, -1)


def constant(Y: Floats, weights: Floats, splits: Splits) -> Floats:
    """For the held rows of each split in turn, (v, m): the mean of Y (n, m) over its training rows."""
    return np.concatenate(
        [np.tile(np.average(Y[train], 0, weights[train]), (len(held), 1)) for train, held in splits]
    )


def ridge(inputs: Floats, Y: Floats, weights: Floats, splits: Splits) -> Floats:
    """Like `constant`, from ridge regression on inputs (n, k), with each output's best penalty."""
    penalties, options = np.append(_PENALTIES, 1e-8)[:, None, None], []
    for train, held in splits:
        relative = weights[train] / weights[train].mean()
        middle, mean = (np.average(it[train], 0, relative) for it in (inputs, Y))
        centred = inputs[train] - middle
        strengths, axes = _axes(centred * np.sqrt(relative[:, None]))
        aims = axes.T @ (centred.T @ (relative[:, None] * (Y[train] - mean)))
        options.append(mean + (inputs[held] - middle) @ axes @ (aims / (strengths[:, None] + penalties)))
    found, held = np.concatenate(options, axis=1), np.concatenate([held for _, held in splits])
    best = (weights[held] @ np.square(found - Y[held])).argmin(axis=0)
    return np.take_along_axis(found, best[None, None], axis=0)[0]


def logistic(inputs: Floats, Y: Floats, weights: Floats, splits: Splits) -> Floats:
    """Like `ridge`, the probabilities (v, classes) for Y (n, classes) from logistic regression.

    All splits are solved as one problem, along axes on which it is about equally curved.
    """
    from scipy.optimize import minimize

    relative = np.zeros((len(Y), len(splits), 1))
    for place, (train, _) in enumerate(splits):
        relative[train, place, 0] = weights[train] / weights[train].mean()
    centred = inputs - inputs.mean(axis=0)
    strengths, axes = _axes(centred)
    features, strengths = np.column_stack([centred @ axes, np.ones(len(Y))]), np.append(strengths, len(Y))
    used, shape = relative.any(axis=(1, 2)), (len(strengths), len(splits) * Y.shape[1])
    rows, aims, relative = features[used], Y[used, None], relative[used]

    def cost(vector: Floats, penalties: Floats, steps: Floats) -> tuple[float, Floats]:
        slopes = steps * vector.reshape(shape)
        chances = probabilities((rows @ slopes).reshape(-1, Y.shape[1])).reshape(len(rows), len(splits), -1)
        loss = -(relative[..., 0] * np.log((chances * aims).sum(axis=2) + 1e-300)).sum()
        pulls = rows.T @ (relative * (chances - aims)).reshape(len(rows), -1) + penalties * slopes
        return loss + (penalties * slopes**2).sum() / 2, (steps * pulls).ravel()

    held = np.concatenate([held for _, held in splits])
    slopes, lowest, best = np.zeros(shape), np.inf, Y[held]
    for penalty in _PENALTIES[1:]:  # From simple to flexible, for as long as that helps.
        penalties = np.append(np.full(len(axes.T), penalty), 0.01)[:, None]
        steps = 1 / np.sqrt(strengths[:, None] / 10 + penalties)
        limits = {"maxiter": 30, "ftol": 1e-4}
        solved = minimize(
            cost, (slopes / steps).ravel(), (penalties, steps), "L-BFGS-B", True, options=limits
        )
        slopes = steps * solved.x.reshape(shape)
        pairs = zip(splits, np.split(slopes, len(splits), axis=1), strict=True)
        chances = np.concatenate([probabilities(features[rows] @ part) for (_, rows), part in pairs])
        loss = -weights[held] @ np.log((chances * Y[held]).sum(axis=1) + 1e-300)
        if loss >= lowest:
            break
        lowest, best = loss, chances
    return best


def linear_inputs(X: Floats, codes: NDArray[np.int64]) -> Floats:
    """Standardised inputs (n, k) for raw rows (n, d). Those with `codes` (d,) become flags."""
    plain = X[:, codes == 0] / 2
    plain -= np.median(plain, axis=0)
    plain /= np.abs(plain).max(axis=0).clip(1e-300)  # First, so that the squares cannot overflow.
    parts = [plain / plain.std(axis=0).clip(1e-300)]
    for column in X[:, codes > 0].T:
        values, counts = np.unique(column, return_counts=True)
        common = np.argsort(-counts, kind="stable")[: _BASELINE_FLAGS // np.count_nonzero(codes) + 1]
        parts.append(2.0 * (column[:, None] == values[common]))
    return np.hstack(parts)


def _axes(rows: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues (r,) and eigenvectors (k, r) of rowsᵀ rows, by the shorter side of rows (n, k)."""
    if len(rows) < rows.shape[1]:
        _, sizes, axes = np.linalg.svd(rows, full_matrices=False)
        return sizes**2, axes.T
    strengths, axes = np.linalg.eigh(rows.T @ rows)
    return strengths.clip(0), axes
