"""The functions of a program that NumPy lacks. The Python export copies those that it needs."""

# mypy: allow-untyped-defs

import numpy as np


def distances(z, centers, metrics):
    """Squared distances (n, h) from rows (n, d) to centres (h, d), by metrics (h, d) or (h, d, d)."""
    apart = z.T.copy() - centers[:, :, None]
    apart = metrics @ apart if metrics.ndim == 3 else metrics[:, :, None] * apart
    return np.einsum("jkn,jkn->jn", apart, apart).T


def search(knots, x):
    """For rising knots (w, t), the piece (n, w) that holds each x (n, w), as a place in a flat (w, t + 1)."""
    pieces = [np.searchsorted(row, cells, side="right") for row, cells in zip(knots, x.T, strict=True)]
    return np.column_stack(pieces) + (knots.shape[1] + 1) * np.arange(len(knots))


def whole(x, count):
    """Whole numbers (n, w) as places in a table of `count` entries."""
    return x.astype(int).clip(0, count - 1)


def softmax(logits):
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def likeliest(logits):
    return logits.argmax(axis=1)[:, None]
