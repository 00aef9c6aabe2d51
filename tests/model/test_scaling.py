import numpy as np
import pytest
from scipy import stats

from rbf_evo.model.scaling import Scaling


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1.7e9), (1e300, 0), (1e-300, 0)])
def test_ordinary_columns_are_standardised(rng, scale, offset):
    plain = np.column_stack([rng.normal(size=500), rng.uniform(size=500), rng.random(500) < 0.02])
    X = plain * scale + offset
    expected = stats.zscore(plain)
    expected[:, 2] = 2 * (plain[:, 2] - plain[:, 2].mean())  # A flag's step is 2, however rare it is.
    for scaled in Scaling.fit(X).apply(X):
        np.testing.assert_allclose(scaled, expected, atol=1e-5)


def test_skew_is_straightened_for_the_units_alone(rng):
    X = rng.lognormal(0, 2, (1000, 1)) * [1, -1]
    scaling = Scaling.fit(X)
    straight, warped = scaling.apply(X)
    assert np.abs(stats.skew(warped)).max() < 0.7
    np.testing.assert_allclose(straight, stats.zscore(X))
    np.testing.assert_allclose(scaling.raw(warped), X, atol=1e-9)


def test_a_constant_column_is_ignored_at_any_value():
    scaling = Scaling.fit(np.full((20, 1), 0.1))
    assert not np.any(scaling.apply(np.array([[0.1], [500.0]])))
