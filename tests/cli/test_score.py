import re

import numpy as np
import pandas as pd
import pytest

import rbf_evo
from rbf_evo import RBFNetwork
from rbf_evo.model.target import Target


def figures(out):
    lines = (re.split(r"\s{2,}", line.strip()) for line in out.splitlines())
    return {name: values for name, *values in lines}


def test_a_regression_is_scored_on_the_rows_that_have_a_target(houses, fit, command):
    fit()
    houses.loc[3, "price"] = np.nan
    houses[["price", "noise", "town", "area"]].to_csv("new.csv", index=False)
    status, out, err = command("score run new.csv")
    misses = (houses["price"] - rbf_evo.load("run/model.json").predict(houses)).dropna()
    found = figures(out)
    assert (status, found["rows"]) == (0, ["59"]) and "without a target" in err
    assert float(found["RMSE"][0]) == pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-5)
    assert float(found["MAE"][0]) == pytest.approx(np.abs(misses).mean(), rel=1e-5)
    assert float(found["R2"][0]) == pytest.approx(
        1 - np.mean(misses**2) / houses["price"].var(ddof=0), rel=1e-5
    )

    houses.to_csv("bare.csv", index=False, header=False)
    assert figures(command("score run bare.csv").out)["RMSE"] == found["RMSE"]
    houses.rename(columns={"price": "paid"}).to_csv("renamed.csv", index=False)
    assert "no column 'price'" in command("score run renamed.csv").err
    assert figures(command("score run renamed.csv --target paid").out)["RMSE"] == found["RMSE"]


@pytest.mark.parametrize(
    ("labels", "cells"),
    [
        (["no", "yes"], ["no", "yes"]),
        ([False, True], ["FALSE", "TRUE"]),
        ([2.0, 4.0], [2, 4]),
        (["07", "8"],) * 2,
    ],
)
def test_a_classifier_of_an_array_is_scored_by_class(command, labels, cells):
    target = Target(np.zeros(1), np.ones(1), np.array(labels))
    RBFNetwork([[0]], [1], [[1]], [[0]], linear=[[1]], target=target).save("model.json")
    x, second = np.array([-2, -1, 1, 2, 3.0]), np.array([0, 1, 0, 1, 1])
    pd.DataFrame({"x": x, "y": np.array(cells)[second]}).to_csv("new.csv", index=False)
    out = command("score model.json new.csv").out
    found = figures(out)
    assert (found["accuracy"], found["balanced accuracy"]) == (["0.6"], ["0.583333"])
    assert float(found["log loss"][0]) == pytest.approx(
        np.log1p(np.exp(x * (1 - 2 * second))).mean(), rel=1e-5
    )
    assert found["ROC AUC"] == ["0.833333"]
    assert out.splitlines()[-1].split()[1:] == ["3", "0.666667", "0.666667", "0.666667"]


def test_a_class_that_the_model_does_not_know_counts_as_wrong(houses, fit, command):
    fit("--target town")
    houses.assign(town="Zlín").to_csv("new.csv", index=False)
    _, out, err = command("score run new.csv")
    assert figures(out)["accuracy"] == ["0"] and "does not know 'Zlín'" in err
