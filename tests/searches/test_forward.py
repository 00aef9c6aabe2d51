import numpy as np
import pandas as pd
import pytest
from samples import QUICK

from rbf_evo import evolve


def fit(X, y, config=QUICK):
    return evolve(X, y, config, seed=0, generations=0, workers=1)


@pytest.fixture
def months(rng):
    """A table in no order, and the number of each row's month."""
    number = rng.permutation(200)
    return pd.DataFrame({"day": pd.date_range("2000-01-01", periods=200, freq="MS")[number]}), number


@pytest.mark.parametrize("jump", [0, 50])
def test_the_latest_rows_are_unseen(rng, months, jump):
    X, number = months
    result = fit(X, 0.1 * number + jump * (number >= 160) + rng.normal(size=200))
    assert result.forward_error == pytest.approx(np.hypot(1, jump), abs=0.5)
    assert f"Forward in time, expect an RMSE of about {result.forward_error:.4g}" in str(result)


def test_a_classifier_gets_an_error_rate(rng, months):
    X, number = months
    X["size"] = rng.normal(size=200)
    X["shop"] = np.where(number < 180, None, "new")
    labels = np.where((X["size"] > 0) ^ (number >= 160), "yes", "no")
    assert fit(X, labels).forward_error > 0.8


def test_there_is_none_without_an_earlier_and_a_later(rng, months):
    X, number = months
    y = rng.normal(size=200)
    assert fit(pd.DataFrame({"number": number}), y).forward_error is None
    assert fit(X.assign(day=X["day"].max(), number=number), y).forward_error is None
    assert fit(X, number >= 180).forward_error is None
    assert fit(X, y, QUICK.replace(validation=0)).forward_error is None


def test_the_users_fitness_is_not_called_for_it(rng, months):
    calls = []
    config = QUICK.replace(fitness=lambda individual: calls.append(1) or float(individual.n_units))
    result = fit(months[0], rng.normal(size=200), config)
    assert result.forward_error is not None
    assert len(calls) == sum(result.logbook.select("nevals"))
