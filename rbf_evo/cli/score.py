"""rbf-evo score"""

import warnings
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from ..evolution.result import table as as_table
from ..model.base import Model
from ..model.columns import CellWarning
from ..model.columns.remarks import counted
from ..model.columns.spelling import flag, listed, text
from ..model.file import load
from ..model.labels import plain_labels
from ..tables.scoring import read_for_scoring
from .output import say
from .parser import READING, given

_COVERAGE = 0.9


def run(arguments: Namespace) -> None:
    network = load(arguments.model)
    warnings.simplefilter("ignore", CellWarning)  # The notes say the same, once.
    X, y, notes = read_for_scoring(arguments.data, network, **given(arguments, "target", *READING))
    say(*notes)
    if network.valid_uncertainty and (outside := int(network.outside(X).sum())):
        say(f"outside what the model has seen: {counted(outside, 'row')} of {len(y):,}")
    parts = _regression(network, X, y) if network.labels is None else _classification(network, X, y)
    print("\n\n".join(as_table([[_cell(it) for it in line] for line in part]) for part in parts))


def _regression(network: Model, X: Any, y: pd.DataFrame) -> list[list[list[Any]]]:
    actual = y.to_numpy(float)
    pair, each = (actual, network.predict(X).reshape(actual.shape)), {"multioutput": "raw_values"}
    lines = [
        ["", *y.columns],
        ["rows", *[len(y)] * y.shape[1]],
        ["RMSE", *metrics.root_mean_squared_error(*pair, **each)],
        ["MAE", *metrics.mean_absolute_error(*pair, **each)],
        ["median absolute error", *metrics.median_absolute_error(*pair, **each)],
        ["R2", *(metrics.r2_score(*pair, **each) if len(y) > 1 else [np.nan] * y.shape[1])],
    ]
    if network.valid_uncertainty:
        low, high = (end.reshape(actual.shape) for end in network.predict_interval(X, _COVERAGE))
        lines.append(
            [f"share in the {_COVERAGE:.0%} interval", *((low <= actual) & (actual <= high)).mean(0)]
        )
        lines.append(["mean width of that interval", *(high - low).mean(axis=0)])
    return [lines]


def _classification(network: Model, X: Any, y: pd.DataFrame) -> list[list[list[Any]]]:
    assert network.labels is not None
    names, actual = _classes(plain_labels(network.labels), y.iloc[:, 0])
    chances = network.predict_proba(X)
    known, predicted, places = chances.shape[1], chances.argmax(axis=1), range(len(names))
    if len(names) > known:
        say(f"the model does not know {listed(names[known:])}: those rows count as wrong, with a chance of 0")
    precision, recall, f1, counts = metrics.precision_recall_fscore_support(
        actual, predicted, labels=places, zero_division=np.nan
    )
    chances = np.pad(chances, ((0, 0), (0, len(names) - known)))
    overall = [
        ["", y.columns[0]],
        ["rows", len(y)],
        ["accuracy", metrics.accuracy_score(actual, predicted)],
        ["error rate", metrics.zero_one_loss(actual, predicted)],
        ["balanced accuracy", np.nanmean(recall)],
        ["log loss", metrics.log_loss(actual, chances, labels=places)],
    ]
    if len(names) == 2 and counts.all():
        overall.append(["ROC AUC", metrics.roc_auc_score(actual, chances[:, 1])])
    by_class = zip(names, counts.astype(int), precision, recall, f1, strict=True)
    return [overall, [["class", "rows", "precision", "recall", "F1"], *map(list, by_class)]]


def _classes(labels: list[Any], cells: pd.Series) -> tuple[list[str], np.ndarray]:
    """The names of the model's classes and then of any others, and each cell's place (n,) among them."""
    places = {text(label): place for place, label in enumerate(labels)}
    spellings: dict[Any, int] = {}
    for cell in cells.unique().tolist():
        same = [it for it in labels if isinstance(it, bool) and it == flag(text(cell))]
        spellings[cell] = places.setdefault(text(same[0] if same else cell), len(places))
    return list(places), cells.map(spellings).to_numpy(int)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:.6g}"
    return " ".join(str(value).splitlines())
