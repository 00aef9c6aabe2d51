"""Columns whose single values matter."""

import numpy as np
import pandas as pd
import pytest
from samples import QUICK, rmse

import rbf_evo
from rbf_evo.data.dataset import make_dataset

pytestmark = pytest.mark.filterwarnings("ignore::rbf_evo.model.columns.CellWarning")


def shops(rng, rows):
    X = pd.DataFrame({"shop": rng.integers(100, 160, rows), "age": rng.integers(18, 80, rows)})
    return X, np.random.default_rng(1).normal(size=160)[X.shop] + np.sin(X.age.to_numpy() / 6)


def test_only_a_number_that_zigzags_gets_levels(rng):
    X, truth = shops(rng, 2000)
    for noise in (0.01, 1):
        columns = make_dataset(X, truth + noise * rng.normal(size=2000), None).columns
        assert columns.input_names == ["shop", "shop level", "age"]
    assert make_dataset(X, np.sin(X.age / 6) * X.shop, None).columns.all_numeric
    assert make_dataset(X, rng.normal(size=2000), None).columns.all_numeric


def test_levels_are_learned_stored_and_exported(rng, tmp_path):
    X, truth = shops(rng, 2000)
    network = rbf_evo.evolve(X, truth + 0.1 * rng.normal(size=2000), QUICK, seed=0, generations=0).best
    assert rmse(network, *shops(rng, 500)) < 0.1
    odd = pd.DataFrame({"shop": [100, 120.5, 5, 160, 9000, -3, np.nan], "age": 40})
    network.save(tmp_path / "model.json")
    np.testing.assert_array_equal(rbf_evo.load(tmp_path / "model.json").predict(odd), network.predict(odd))
    network.export(tmp_path / "model.py", "python")
    exec((tmp_path / "model.py").read_text(), exported := {"__name__": "model"})
    np.testing.assert_allclose(exported["predict"](odd.to_numpy()), network.predict(odd), rtol=1e-9)


def test_a_small_design_with_text_is_as_exact_as_with_flags(rng):
    X = pd.DataFrame({"load": rng.uniform(1, 2, 300), "alloy": np.resize(list("abcde"), 300)})
    y = (X.load ** X.alloy.map(dict(zip("abcde", [1, 3, 2, 0.5, -1], strict=True)))).to_numpy()
    text, flags = (
        rmse(rbf_evo.evolve(it[:40], y[:40], seed=0).best, it[40:], y[40:])
        for it in (X, pd.get_dummies(X, dtype=float))
    )
    assert text < 2 * flags


def test_a_new_level_is_outside_unless_rare_ones_are_usual(rng):
    X = pd.DataFrame({"town": [f"t{k}" for k in rng.zipf(1.4, 400)], "kind": np.resize(list("abcd"), 400)})
    network = rbf_evo.evolve(X, rng.normal(size=400), QUICK, seed=0, generations=0).best
    new = pd.DataFrame({"town": ["t1", "nowhere", "t1"], "kind": ["a", "a", "z"]})
    assert network.outside(new).tolist() == [False, False, True]
