"""Whether the 90% intervals hold, and whether the printed error is the one that new rows show."""

import datasets
import numpy as np
from tables import markdown

from rbf_evo import Config, evolve

COVERAGE = 0.9
SETS = {
    "regression": datasets.REGRESSION + datasets.TABLES["regression"],
    "classification": datasets.CLASSIFICATION + datasets.TABLES["classification"],
}


def winkler(y, low, high):
    """The mean interval score: the width, and a penalty on the distance by which a row is missed."""
    return np.mean(high - low + 2 / (1 - COVERAGE) * np.abs(y - y.clip(low, high)))


def one_split(task, name, folder, seed):
    X, y, new_X, new_y = datasets.split(folder, name, seed)
    result = evolve(X, y, Config(task=task), seed=seed, workers=1)
    network, account = result.best, result.account
    predicted = network.predict(new_X)
    errors = [datasets.error(task, new_y, predicted), account.error]
    if task == "classification":
        chances = (network.predict_proba(new_X) * (new_y[:, None] == network.labels)).sum(axis=1)
        return [*errors, -np.log(chances.clip(1e-6)).mean(), account.network.log_loss]
    low, high = network.predict_interval(new_X, COVERAGE)
    # Chosen on the test rows themselves, so no even band of one width around the predictions is better.
    half = np.quantile(np.abs(new_y - predicted), COVERAGE)
    scores = winkler(new_y, low, high), winkler(new_y, predicted - half, predicted + half)
    return [*errors, *scores, np.mean((low <= new_y) & (new_y <= high)), network.outside(new_X).mean()]


def measure(options, seeds=datasets.SEEDS):
    means = {}
    for task, names in SETS.items():
        runs = [(task, name, options.data, seed) for name in names for seed in seeds]
        found = np.array(options.map(one_split, *zip(*runs, strict=True)))
        means[task] = found.reshape(len(names), len(seeds), -1).mean(axis=1).T

    test, printed, ours, constant, covered, outside = means["regression"]
    values = np.array([100 * covered, ours / constant, 100 * outside, test / printed])
    test, printed, test_loss, printed_loss = means["classification"]
    classes = np.array([test, printed, test_loss, printed_loss, test_loss / printed_loss])
    return {
        "intervals": _table(
            ["coverage, %", "interval score over a constant band's", "outside, %", "test over printed RMSE"],
            "regression",
            values,
            seeds,
        ),
        "printed": _table(
            ["test error rate", "printed", "test log loss", "printed", "test over printed log loss"],
            "classification",
            classes,
            seeds,
        ),
    }


def _table(header, task, columns, seeds):
    rows = [list(row) for row in zip(SETS[task], *columns, strict=True)]
    rows.append(["**mean**", *columns.mean(axis=1)])
    ratios = [
        datasets.geometric_mean(it) if " over " in name else None
        for name, it in zip(header, columns, strict=True)
    ]
    return markdown([f"set (splits: {len(seeds)})", *header], [*rows, ["**geometric mean**", *ratios]])
