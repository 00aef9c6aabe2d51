"""The evolution strategy."""

import random
from copy import deepcopy

import numpy as np
import pytest

import rbf_evo
from rbf_evo import Config, Objective

GRID = np.linspace(-1, 1, 30)[:, None]


def test_a_child_with_other_units_inherits_the_step_and_the_covariance():
    def along_level(learned):
        """The direction that lifts all answers alike."""
        direction = learned.effects.mean(axis=0)
        return direction / np.linalg.norm(direction)

    random.seed(0)
    task = Objective(lambda network: np.abs(network.predict(GRID) - GRID[:, 0] ** 2).mean(), [(-1, 1)])
    config = Config(depth=13, mutation=rbf_evo.Operator("relocate_unit", count=3))
    toolbox = rbf_evo.make_toolbox(task, config=config)
    parent = toolbox.individual()
    level = along_level(parent.strategy)
    narrow = np.eye(len(level)) - 0.99 * np.outer(level, level)
    parent.strategy = parent.strategy._replace(step=0.001, covariance=narrow)
    (child,) = toolbox.mutate(deepcopy(parent))
    level = along_level(child.strategy)
    assert level @ child.strategy.covariance @ level < 0.2 and 0.0005 < child.strategy.step < 0.002


@pytest.mark.parametrize("scale", [0.01, 100])
def test_the_step_finds_the_scale_of_the_outputs(scale):
    wanted = scale * (1 + GRID[:, 0] ** 2)
    task = Objective(lambda network: np.abs(network.predict(GRID) - wanted).mean(), [(-1, 1)])
    assert rbf_evo.evolve(task, seed=0, evaluations=2000).rows[-1].fitness[0] < 0.1 * scale


def test_it_fits_a_quantile_of_data_by_the_pinball_loss():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (400, 1))
    y = np.sin(X[:, 0]) + (0.3 + 0.08 * X[:, 0]) * rng.normal(size=400)

    def pinball(network):
        gaps = y - network.predict(X)
        return np.maximum(0.9 * gaps, -0.1 * gaps).mean()

    config = Config(fitness=pinball, refine="evolution_strategy", units=(4, 8), validation=0)
    network = rbf_evo.evolve(X, y, config, seed=0, evaluations=3000, workers=1).best
    truth = np.sin(X[:, 0]) + 1.2816 * (0.3 + 0.08 * X[:, 0])
    assert np.std(network.predict(X) - truth) < 0.12 and 0.85 < np.mean(y < network.predict(X)) < 0.95
