"""The benchmark's data sets, its splits and its score."""

from pathlib import Path

import numpy as np

REGRESSION = ["abalone", "airfoil", "auto_mpg", "concrete", "energy", "kin8nm", "naval", "power_plant"]
REGRESSION += ["protein", "wine_quality_red", "yacht"]
CLASSIFICATION = ["banana", "glass", "ionosphere", "iris", "pendigits", "phoneme", "pima", "satimage"]
CLASSIFICATION += ["segment", "vehicle", "vowel", "wdbc"]
TABLES = {
    "regression": [
        "ames",
        "car_prices",
        "check_times",
        "computers",
        "deliveries",
        "diamonds",
        "doctor_visits",
    ],
    "classification": ["attrition", "cells", "credit", "email", "job_length", "loans", "phone_churn"],
}
TABLES["regression"] += ["ridership", "saratoga", "wages"]
ALL_TABLES = TABLES["regression"] + TABLES["classification"]
SMOOTH = ["peaks", "friedman1", "ishigami", "mackey_glass"]
SEEDS = (0, 1, 2)
MOST_TRAINING_ROWS = 10_000


def task_of(name):
    return (
        "classification"
        if name in (*CLASSIFICATION, *TABLES["classification"], "two_spirals")
        else "regression"
    )


def read(folder, name):
    """Return X (n, d) and y (n,) from FOLDER/TASK/NAME.csv or FOLDER/tables/NAME.csv.gz."""
    if name in ALL_TABLES:
        import pandas as pd

        X = pd.read_csv(Path(folder, "tables", f"{name}.csv.gz"))
        return X, X.pop("target").to_numpy()
    path = Path(folder, task_of(name), f"{name}.csv")
    cells = np.loadtxt(path, delimiter=",", skiprows=1, dtype=str)
    X, y = cells[:, :-1].astype(float), cells[:, -1]
    if task_of(name) == "classification":
        return X, np.unique(y, return_inverse=True)[1]
    return X, y.astype(float)


def split(folder, name, seed):
    """Return X_train, y_train, X_test, y_test."""
    if name in SMOOTH:
        X, y = smooth(name, 3000, seed)
        return X[:1000], y[:1000], X[1000:], y[1000:]
    X, y = read(folder, name)
    order = np.random.RandomState(seed).permutation(len(y))
    test, train = order[: len(y) // 5], order[len(y) // 5 :][:MOST_TRAINING_ROWS]
    return X.take(train, axis=0), y[train], X.take(test, axis=0), y[test]


def error(task, y, predicted):
    """RMSE or misclassification rate."""
    if task == "classification":
        return float(np.mean(predicted != y))
    return float(np.sqrt(np.mean((predicted - y) ** 2)))


def loss(model, labels, X, y):
    """RMSE or, for a model with `labels`, the log loss with probabilities held above 1e-6."""
    if labels is None:
        return error("regression", y, model.predict(X))
    chances = (model.predict_proba(X) * (y[:, None] == np.asarray(labels))).sum(axis=1)
    return float(-np.log(chances.clip(1e-6)).mean())


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def score(ours, theirs):
    """Geometric mean of error ratios, each clipped to [0.5, 2] so that no one set decides."""
    return geometric_mean(np.clip(np.divide(ours, theirs), 0.5, 2))


def two_spirals(density=1):
    """Wieland's spirals: 194 points at density 1."""
    i = np.arange(96 * density + 1) / density
    angle, radius = i * np.pi / 16, 6.5 * (104 - i) / 104
    arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([arm, -arm]), np.repeat([0, 1], len(arm))


def smooth(name, rows, seed):
    """Noise-free rows of a standard test function."""
    rng = np.random.RandomState(seed)
    if name == "peaks":
        X = rng.uniform(-3, 3, (rows, 2))
        a, b = X.T
        return X, (
            3 * (1 - a) ** 2 * np.exp(-(a**2) - (b + 1) ** 2)
            - 10 * (a / 5 - a**3 - b**5) * np.exp(-(a**2) - b**2)
            - np.exp(-((a + 1) ** 2) - b**2) / 3
        )
    if name == "friedman1":
        X = rng.uniform(0, 1, (rows, 10))
        a, b, c, d, e = X.T[:5]
        return X, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    if name == "ishigami":
        X = rng.uniform(-np.pi, np.pi, (rows, 3))
        a, b, c = X.T
        return X, np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)
    series = mackey_glass(rows + 24, start=1.2 + 0.01 * seed)
    return np.column_stack([series[lag : lag + rows] for lag in (0, 6, 12, 18)]), series[24:]


def mackey_glass(length, start, delay=17, substeps=10, settle=200):
    """The Mackey-Glass series at whole times, by Euler steps, after it has settled."""
    x = [start] * (delay * substeps + 1)
    for _ in range((length + settle) * substeps):
        past = x[-1 - delay * substeps]
        x.append(x[-1] + (0.2 * past / (1 + past**10) - 0.1 * x[-1]) / substeps)
    return np.array(x[::substeps][-length:])
