"""Tables as analysts have them, against CatBoost's defaults, side by side on one core."""

import time
from functools import partial

import datasets
import numpy as np
import pandas as pd
from tables import markdown, timed

from rbf_evo import Config, evolve

#: The share of CatBoost's time that the hurried fit gets as `max_time`. Its last fit comes on top.
HURRY = 0.3


def catboost(task, X, y, X_test, y_test):
    """Its test loss, and the CPU and wall seconds of its fit."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, X_test = pd.DataFrame(X), pd.DataFrame(X_test)
    texts = list(X.select_dtypes(exclude=["number", "bool"]))
    X, X_test = (
        it.fillna(dict.fromkeys(texts, "")).astype(dict.fromkeys(texts, object)) for it in (X, X_test)
    )
    kind = CatBoostRegressor if task == "regression" else CatBoostClassifier
    model = kind(verbose=0, thread_count=1, cat_features=texts, allow_writing_files=False)
    start, seconds = time.perf_counter(), timed(lambda: model.fit(X, y))[1]
    wall = time.perf_counter() - start
    return (
        datasets.loss(model, None if task == "regression" else model.classes_, X_test, y_test),
        seconds,
        wall,
    )


def one_split(name, seed, folder):
    task, (X, y, X_test, y_test) = datasets.task_of(name), datasets.split(folder, name, seed)
    evolve(*datasets.smooth("peaks", 600, 0), generations=0, workers=1)  # Loads the kernels.
    *figures, wall = catboost(task, X, y, X_test, y_test)
    for max_time in (None, HURRY * wall):
        result, seconds = timed(
            partial(evolve, X, y, Config(task=task), seed=seed, workers=1, max_time=max_time)
        )
        figures += [
            datasets.loss(result.best, result.best.labels, X_test, y_test),
            seconds,
            result.best.n_units,
        ]
    return figures


def measure(options):
    runs = [(name, seed, options.data) for name in datasets.ALL_TABLES for seed in datasets.SEEDS]
    found = np.reshape(options.map(one_split, *zip(*runs, strict=True)), (len(datasets.ALL_TABLES), -1, 8))
    theirs, their_seconds, ours, seconds, units, hurried, hurried_seconds, _ = found.mean(axis=1).T
    columns = [ours, theirs, ours / theirs, units, seconds, their_seconds]
    summary = [
        [
            label,
            datasets.score(loss, theirs),
            max(loss / theirs),
            datasets.geometric_mean(spent / their_seconds),
        ]
        for label, loss, spent in (("default", ours, seconds), ("with `max_time`", hurried, hurried_seconds))
    ]
    return {
        "catboost": markdown(["fit", "score", "worst table", "share of CatBoost's time"], summary),
        "catboost tables": markdown(
            ["table", "ours", "CatBoost", "ratio", "units", "seconds", "CatBoost's seconds"],
            [
                [name, *figures]
                for name, figures in zip(datasets.ALL_TABLES, np.transpose(columns).tolist(), strict=True)
            ],
        ),
    }
