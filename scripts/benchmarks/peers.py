"""The peers, each fitted on standardised inputs and targets.

evorbf pins an old NumPy, so it runs in another interpreter, which calls this file as a script.
"""

import json
import subprocess
import sys
import warnings
from typing import NamedTuple

import datasets
import numpy as np
from sklearn import ensemble, gaussian_process, svm
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from tables import seconds, timed
from threadpoolctl import threadpool_limits


class Outcome(NamedTuple):
    test_error: float
    training_error: float
    seconds: float
    size: int
    batch_seconds: float  # To predict the test rows, per row.
    row_seconds: float  # To predict one row.


def fit_svm(X, y, task, seed):
    model = svm.SVC() if task == "classification" else svm.SVR(epsilon=0.05)
    grid = {"C": [1, 10, 100], "gamma": [g / X.shape[1] for g in (0.25, 1, 4)]}
    search = GridSearchCV(model, grid, cv=3, refit=False).fit(X[:2000], y[:2000])
    model.set_params(**search.best_params_).fit(X, y)
    return model, len(model.support_)


def fit_boosting(X, y, task, seed):
    if task == "classification":
        return ensemble.HistGradientBoostingClassifier(random_state=seed).fit(X, y), 0
    return ensemble.HistGradientBoostingRegressor(random_state=seed).fit(X, y), 0


def fit_gaussian_process(X, y, task, seed):
    kernels = gaussian_process.kernels
    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(X.shape[1])) + kernels.WhiteKernel(0.1)
    return gaussian_process.GaussianProcessRegressor(kernel, random_state=seed).fit(X, y), len(X)


def fit_erbf(X, y, task, seed):
    from erbf import ERBFRegressor

    return ERBFRegressor(random_state=seed).fit(X, y), 40


def fit_evorbf(X, y, task, seed):
    from evorbf import NiaRbfClassifier, NiaRbfRegressor

    kind, objective = (NiaRbfClassifier, "F1S") if task == "classification" else (NiaRbfRegressor, "MSE")
    model = kind(
        size_hidden=25,
        regularization=True,
        obj_name=objective,
        optim="OriginalWOA",
        optim_params={"epoch": 50, "pop_size": 20},
        verbose=False,
        seed=seed,
    )
    model.fit(X, y)
    return model, 25


def fit_interpolator(X, y, task, seed):
    from types import SimpleNamespace

    from scipy.interpolate import RBFInterpolator

    return SimpleNamespace(predict=RBFInterpolator(X, y)), len(X)


FITTERS = {
    "svm": fit_svm,
    "boosting": fit_boosting,
    "gp": fit_gaussian_process,
    "erbf": fit_erbf,
    "evorbf": fit_evorbf,
    "interpolator": fit_interpolator,
}


def run(peer, folder, name, seed, python=None):
    """Fit one peer on one split, on one core; `python` names another interpreter to do it in."""
    if python:
        command = [python, __file__, peer, str(folder), name, str(seed)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return Outcome(*json.loads(printed.splitlines()[-1]))
    task = datasets.task_of(name)
    X, y, X_test, y_test = datasets.split(folder, name, seed)
    scaler = StandardScaler().fit(X)
    mean, spread = (y.mean(), y.std()) if task == "regression" else (0, 1)
    target = (y - mean) / spread if task == "regression" else y
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if peer == "evorbf":  # Imports and compilation are not part of a peer's time.
            __import__(peer)
        if peer == "erbf":
            fit_erbf(X[:100], target[:100], task, seed)
        (model, size), fit_seconds = timed(lambda: FITTERS[peer](scaler.transform(X), target, task, seed))
        errors = [
            datasets.error(task, truth, np.ravel(model.predict(scaler.transform(rows))) * spread + mean)
            for rows, truth in ((X_test, y_test), (X, y))
        ]
        rows = scaler.transform(X_test)
        timed_too = peer in ("svm", "erbf") and task == "regression" and seed == 0
        speeds = prediction_times(model, rows) if timed_too else (0, 0)
    return Outcome(*errors, fit_seconds, size, *speeds)


def prediction_times(model, X):
    """Seconds per row in a batch of 5,000 rows like X, and for a single row."""
    batch = X[np.arange(5000) % len(X)]
    return seconds(lambda: model.predict(batch), 0.05) / len(batch), seconds(
        lambda: model.predict(X[:1]), 0.02
    )


if __name__ == "__main__":
    peer, folder, name, seed = sys.argv[1:]
    print(json.dumps(run(peer, folder, name, int(seed))))
