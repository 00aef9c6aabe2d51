"""Does evolution beat restarting a gradient method? And which of its parts matter?"""

import time

import datasets
import numpy as np

from rbf_evo import Config, evolve
from rbf_evo.operators.initializer import varied

#: Each problem's size and norm.
PROBLEMS = {
    "two_spirals": (12, "full"),
    "peaks": (8, "full"),
    "mackey_glass": (12, "diagonal"),
    "airfoil": (16, "diagonal"),
    "concrete": (12, "diagonal"),
    "yacht": (8, "diagonal"),
}
RESTARTS = [(refiner, depth) for refiner in ("levenberg_marquardt", "lbfgs") for depth in (100, 400, 1600)]


def problem(folder, name):
    """X, y and the config. All are least-squares fits, since a spiral's error rate soon reaches 0."""
    X, y = datasets.two_spirals() if name == "two_spirals" else datasets.split(folder, name, 0)[:2]
    units, norm = PROBLEMS[name]
    return X, y.astype(float), Config(units=units, norm=norm, validation=0, regularization=0)


def restarts(X, y, config, refiner, depth, seed, seconds):
    """The lowest training RMSE of independent starts, by the same kernels, within the time."""

    def start_afresh(individual, *, rng, problem):
        return (varied(rng=rng, problem=problem, slot=0),)

    config = config.replace(
        population=1, offspring=1, crossover=None, mutation=start_afresh, refine=refiner, depth=depth
    )
    return curve(X, y, config, seed, seconds)


def curve(X, y, config, seed, seconds):
    """The CPU seconds at the end of each generation, and the lowest training RMSE by then."""
    points, start = [], time.process_time()

    def watch(generation):
        points.append((time.process_time() - start, generation.error))
        return points[-1][0] > seconds

    evolve(X, y, config, seed=seed, generations=10**9, workers=1, callbacks=[watch])
    return np.array(points).T


def median_at(curves, seconds):
    return float(np.median([errors[times <= seconds].min(initial=np.inf) for times, errors in curves]))


def time_to_reach(curves, error):
    """When the median over the seeds first reaches the error."""
    return float(np.median([times[errors <= error].min(initial=np.inf) for times, errors in curves]))
