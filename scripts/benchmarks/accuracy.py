"""The default fit against its peers: errors on unseen rows, and the times of the same runs."""

from pathlib import Path

import datasets
import numpy as np
import peers
from datasets import CLASSIFICATION, REGRESSION, SEEDS, SMOOTH, geometric_mean, score
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from tables import markdown, timed

from rbf_evo import Config, evolve

GAUSSIAN_PROCESS_SETS = ["airfoil", "auto_mpg", "concrete", "energy", "wine_quality_red", "yacht"]
# The test squared-error percentages of Prechelt's "pivot" networks, on each set's three splits.
PROBEN1 = {
    "cancer": (1.60, 3.40, 2.57),
    "glass": (9.75, 10.27, 10.91),
    "heart": (14.33, 14.43, 16.58),
    "hearta": (4.76, 4.52, 4.81),
}


def peers_of(name, options):
    if name in SMOOTH:
        return ["erbf", "interpolator"]
    names = ["svm", "boosting"] + ["erbf"] * (name in REGRESSION) + ["gp"] * (name in GAUSSIAN_PROCESS_SETS)
    return names + ["evorbf"] * bool(options.evorbf_python)


def one_split(name, seed, options):
    """Every figure of one split, by name."""
    task, (X, y, X_test, y_test) = datasets.task_of(name), datasets.split(options.data, name, seed)
    result, spent = timed(lambda: evolve(X, y, Config(task=task), seed=seed, workers=1))
    best = result.best
    figures = {
        "ours": datasets.error(task, y_test, best.predict(X_test)),
        "seconds": spent,
        "units": best.n_units,
    }
    for peer in peers_of(name, options):
        outcome = peers.run(
            peer, options.data, name, seed, options.evorbf_python if peer == "evorbf" else None
        )
        figures |= {
            peer: outcome.test_error,
            f"{peer} seconds": outcome.seconds,
            f"{peer} size": outcome.size,
        }
        if outcome.batch_seconds:
            batch, row = peers.prediction_times(best, X_test)
            figures |= {
                f"{peer} batch": outcome.batch_seconds / batch,
                f"{peer} row": outcome.row_seconds / row,
            }
        if peer in ("erbf", "evorbf") and name not in SMOOTH:
            config = Config(task=task, units=(1, 40), validation=0, regularization=0)
            goal = outcome.training_error
            race, spent = timed(lambda: evolve(X, y, config, seed=seed, workers=1, target_error=goal))  # noqa: B023
            figures[f"{peer} race"] = outcome.seconds / spent if race.stopped == "target_error" else np.nan
    if task == "classification":
        scaler = StandardScaler().fit(X)
        svc = CalibratedClassifierCV(
            peers.fit_svm(scaler.transform(X), y, task, seed)[0], cv=3, ensemble=False
        )
        theirs = svc.fit(scaler.transform(X), y).predict_proba(scaler.transform(X_test))
        for key, chances in (("log loss", best.predict_proba(X_test)), ("svm log loss", theirs)):
            figures[key] = log_loss(y_test, chances, labels=best.labels)
    return figures


def one_set(name, options):
    evolve(*datasets.smooth("peaks", 600, 0), generations=0)  # Loads the kernels.
    splits = [one_split(name, seed, options) for seed in SEEDS]
    return {key: float(np.mean([it[key] for it in splits if key in it])) for key in splits[0]}


def proben1(folder, name, split):
    """The squared-error percentage. Training and validation rows both train, under the default splits."""
    path = Path(folder, "proben1", f"{name}{split}.dt")
    header = {
        key: int(value) for key, value in (line.split("=") for line in path.read_text().splitlines()[:7])
    }
    cells, d, n = np.loadtxt(path, skiprows=7), header["bool_in"] + header["real_in"], header["test_examples"]
    X, Y = cells[:, :d], cells[:, d:]
    if Y.shape[1] > 1:
        answers = evolve(
            X[:-n], Y[:-n].argmax(axis=1), Config(task="classification"), seed=0, workers=1
        ).best.predict_proba(X[-n:])
    else:
        answers = evolve(X[:-n], Y[:-n], seed=0, workers=1).best.predict(X[-n:])
    return 100 * float(np.mean(np.square(answers - Y[-n:])))


def measure(options):
    names = REGRESSION + CLASSIFICATION + SMOOTH
    sets = dict(zip(names, options.map(one_set, names, [options] * len(names)), strict=True))

    def table(names, keys):
        return markdown(["set", *keys], [[name, *(sets[name].get(key) for key in keys)] for name in names])

    def columns(names, *keys):
        return [[sets[name][key] for name in names if all(k in sets[name] for k in keys)] for key in keys]

    def ratio(names, above, below):
        tops, bottoms = columns(names, above, below)
        return geometric_mean(np.divide(tops, bottoms)) if tops else None

    def mean(names, key):
        (values,) = columns(names, key)
        return geometric_mean(values) if values else None

    contests = [("regression", REGRESSION, peer) for peer in ("erbf", "svm", "boosting", "gp")]
    contests += [("classification", CLASSIFICATION, peer) for peer in ("svm", "boosting")]
    worst = max(sets[name]["ours"] / min(sets[name]["erbf"], sets[name]["svm"]) for name in REGRESSION)
    both, search = REGRESSION + CLASSIFICATION, "svm with its search"
    scores = [
        *(
            [f"{task}, against {peer}", score(*columns(names, "ours", peer))]
            for task, names, peer in contests
        ),
        ["regression, the worst set against the better of erbf and svm", worst],
        ["log loss, against a calibrated svm (unclipped)", ratio(CLASSIFICATION, "log loss", "svm log loss")],
        ["smooth functions, against erbf (unclipped)", ratio(SMOOTH, "ours", "erbf")],
        ["smooth functions, against the interpolator (unclipped)", ratio(SMOOTH, "ours", "interpolator")],
    ]
    speeds = [
        ["default fit", "evorbf", ratio(both, "evorbf seconds", "seconds")],
        ["default fit, regression", search, ratio(REGRESSION, "svm seconds", "seconds")],
        ["default fit, classification", search, ratio(CLASSIFICATION, "svm seconds", "seconds")],
        ["default fit, regression", "erbf", ratio(REGRESSION, "erbf seconds", "seconds")],
        ["reaching the peer's training error", "erbf", mean(REGRESSION, "erbf race")],
        ["reaching the peer's training error", "evorbf", mean(both, "evorbf race")],
        ["predict, 5,000 rows", "svm", mean(REGRESSION, "svm batch")],
        ["predict, 5,000 rows", "erbf", mean(REGRESSION, "erbf batch")],
        ["predict, one row", "svm", mean(REGRESSION, "svm row")],
    ]
    classic = [
        [name, *(f"{proben1(options.data, name, i):.2f} ({theirs})" for i, theirs in enumerate(published, 1))]
        for name, published in PROBEN1.items()
    ]
    ours = ["ours", "units", "seconds"]
    return {
        "scores": markdown(["score", "measured"], scores),
        "speeds": markdown(["task", "peer", "times as fast"], speeds),
        "regression": table(
            REGRESSION, [*ours, "erbf", "svm", "svm size", "svm seconds", "boosting", "gp", "evorbf"]
        ),
        "classification": table(
            CLASSIFICATION, [*ours, "svm", "svm size", "boosting", "evorbf", "log loss", "svm log loss"]
        ),
        "smooth": table(SMOOTH, [*ours, "erbf", "interpolator"]),
        "proben1": markdown(["set", "split 1", "split 2", "split 3"], classic),
    }
