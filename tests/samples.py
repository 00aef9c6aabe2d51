"""Small problems and quick settings that many tests share."""

import numpy as np

from rbf_evo import Config
from rbf_evo.searches.setup import prepare
from rbf_evo.settings.operator import STAGES, built_ins

QUICK = Config(units=(1, 8), population=4, offspring=3, depth=12, validation=2)
EXACT = QUICK.replace(validation=0, regularization=0)


def problem_of(X, y, **settings):
    return prepare(X, y, EXACT.replace(**settings), 0).folds[0]


def rmse(network, X, y):
    return np.sqrt(np.mean((network.predict(X) - y) ** 2))


def bits(result):
    """Everything that a seed must fix."""
    arrays = [values.tobytes() for network in result.front for values in network.arrays().values()]
    return arrays, list(result.logbook), result.operators, [row[1:] for row in result.rows]


def two_spirals():
    i = np.arange(97)
    arm = 6.5 * (104 - i) / 104 * np.array([np.sin(i * np.pi / 16), np.cos(i * np.pi / 16)])
    return np.vstack([arm.T, -arm.T]), np.repeat(["left", "right"], 97)


def free_unit_operators(stages=STAGES):
    """The (stage, name) of each built-in, less those that take a kernel or a vector of errors."""
    others = ("kriging", "likelihood", "add_ridge", "add_bump", "change_kernel", "least_squares")
    return [(stage, name) for stage in stages for name in built_ins(stage) if name not in others]
