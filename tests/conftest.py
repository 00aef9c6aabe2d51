import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def wave():
    """A smooth function of two of three inputs, with a little noise."""
    rng = np.random.default_rng(1)
    X = rng.uniform(-2, 2, (160, 3))
    return X, np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + 0.05 * rng.normal(size=len(X))
