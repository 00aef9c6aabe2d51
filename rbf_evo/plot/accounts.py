"""Pictures of the predictions behind a run's account: those for held-out rows, if it had any."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .canvas import (
    axes,
    confusion_of,
    dots,
    predicted_against_actual,
    short,
    target_name,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..evolution.result import Result
    from ..finishing.account import Account


def held_out(result: Result, *, output: int = 0, ax: Axes | None = None) -> Axes:
    """Predicted against actual values of one output, or a classifier's confusion matrix."""
    account = _account(result)
    if account.is_classification:
        classes = account.actual.argmax(axis=1), account.predicted.argmax(axis=1)
        return confusion_of(axes(ax), *classes, account.names)
    actual, predicted = account.actual[:, output], account.predicted[:, output]
    return predicted_against_actual(axes(ax), actual, predicted, target_name(result.best, output))


def residuals(result: Result, *, output: int = 0, ax: Axes | None = None) -> Axes:
    """The errors of one output against its predictions."""
    account = _account(result)
    if account.is_classification:
        raise ValueError("residuals is for regression: draw a classifier with reliability")
    ax, predicted = axes(ax), account.predicted[:, output]
    dots(ax, predicted, account.actual[:, output] - predicted)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_xlabel(f"predicted {target_name(result.best, output)}", parse_math=False)
    ax.set_ylabel("actual less predicted")
    return ax


def reliability(result: Result, *, ax: Axes | None = None) -> Axes:
    """How often a class came true against the probability that it was given, in ten bins.

    With two classes it is the second, and otherwise each row's likeliest.
    """
    account = _account(result)
    if not account.is_classification:
        raise ValueError("reliability is for classifiers: draw a regression with residuals")
    two = len(account.names) == 2
    cells = np.arange(len(account.actual)), 1 if two else account.predicted.argmax(axis=1)
    chances, came = account.predicted[cells], account.actual[cells]
    bins = np.unique(np.minimum(10 * chances, 9).astype(int), return_inverse=True)[1]
    counts = np.bincount(bins)
    given, found = (np.bincount(bins, it) / counts for it in (chances, came))
    ax = axes(ax)
    ax.plot([0, 1], [0, 1], color="black", linewidth=0.8)
    ax.errorbar(given, found, 2 * np.sqrt(given * (1 - given) / counts), fmt="o")
    name = short(account.names[1]) if two else "the likeliest class"
    ax.set_xlabel(f"probability given to {name}", parse_math=False)
    ax.set(ylabel="share of rows where it was right", ylim=(-0.03, 1.03))
    return ax


def _account(result: Result) -> Account:
    if result.account is None:
        raise ValueError("this run had no rows of data, and so has no predictions to draw")
    return result.account
