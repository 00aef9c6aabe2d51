import numpy as np
import pytest


@pytest.fixture
def rings():
    X = np.random.default_rng(2).normal(size=(120, 2))
    return X, np.where(np.hypot(*X.T) < 1.1, "in", "out")
