"""The default fit on hundreds of small problems. Here the worst cases count for more than the mean."""

import warnings

import datasets
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import scale
from sweep_problems import FAMILIES, problem
from tables import markdown, timed

from rbf_evo import evolve

COUNT = 200
#: An error below this share of a constant's counts as that share.
FLOORS = {"tables": 0.02, "measurements": 0.02, "simulations": 1e-4}


def rivals(family, X, y, new_X, new_y):
    """The test losses of a constant, a linear model and the peer: a forest, or for simulations a process."""
    flags = pd.get_dummies(pd.concat(map(pd.DataFrame, (X, new_X))), dtype=float)
    X, new_X = np.split(scale(flags.fillna(flags.median())), [len(y)])
    if y.dtype != float:
        models = [
            LogisticRegression(max_iter=1000),
            RandomForestClassifier(min_samples_leaf=3, random_state=0),
        ]
        shares = pd.Series(y).value_counts(normalize=True)
        losses = [datasets.loss(it.fit(X, y), it.classes_, new_X, new_y) for it in models]
        return [-np.log(shares[new_y]).mean(), *losses]
    peer = RandomForestRegressor(min_samples_leaf=3, random_state=0)
    if family == "simulations":
        kernel = 1.0 * Matern(np.full(X.shape[1], 3.0), nu=2.5) + WhiteKernel(1e-5, (1e-10, 1))
        peer = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=1, random_state=0)
    losses = [
        datasets.loss(it.fit(X, y), None, new_X, new_y) for it in (RidgeCV(np.geomspace(1e-3, 1e4)), peer)
    ]
    return [datasets.error("regression", new_y, y.mean()), *losses]


def one_problem(family, number):
    warnings.simplefilter("ignore")  # Of gaps in new rows, and of the peers' convergence.
    name, X, y, new_X, new_y = problem(family, number)
    result, seconds = timed(lambda: evolve(X, y, seed=0, workers=1))
    network = result.best
    found = dict(zip(("constant", "linear", "peer"), rivals(family, X, y, new_X, new_y), strict=True))
    found |= {"name": name, "ours": datasets.loss(network, network.labels, new_X, new_y), "seconds": seconds}
    if network.labels is None:
        low, high = network.predict_interval(new_X, 0.9)
        found["covered"] = np.mean(np.abs(new_y - new_y.clip(low, high)) <= 1e-6 * y.std())
        found["bias"] = abs(np.delete(network.predict(X) - y, result.set_aside).mean()) / y.std()
        found["stated"] = result.account.error or 0.0
    return found


def figures(family, found):
    ours, peer, linear, stated = (
        found[it].clip(lower=FLOORS[family] * found.constant) for it in ("ours", "peer", "linear", "stated")
    )
    bar = 3 * peer if family == "simulations" else 1.25 * np.maximum(peer, linear)
    return {
        "score against the peer": datasets.score(ours, peer),
        "worst error over a constant's": (ours / found.constant).max(),
        "over 1.25 times a constant's error": int((ours > 1.25 * found.constant).sum()),
        "clearly worse than the rivals": int((ours > bar).sum()),
        "a biased mean": int((found.bias > 0.1).sum()),
        "states under a third of its error": int((stated < ours / 3).sum()),
        "states over ten times its error": int((stated > 10 * ours).sum()),
        "the interval covers under 70%": int((found.covered < 0.7).sum()),
        "mean coverage, %": 100 * found.covered.mean(),
        "seconds for a fit": found.seconds.mean(),
    }


def measure(options, count=COUNT):
    columns = [
        figures(family, pd.DataFrame(options.map(one_problem, [family] * count, range(count))))
        for family in FAMILIES
    ]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return {"sweep": markdown([f"of {count} problems", *FAMILIES], rows)}
