import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import QUICK, bits

from rbf_evo import evolve
from rbf_evo.data.dataset import make_dataset
from rbf_evo.data.splits import make_folds

X, Y = np.arange(60.0).reshape(20, 3) ** 1.1, np.arange(20.0)


def changed(values, place, cell):
    values = values.astype(object if isinstance(cell, str) or cell is None else float)
    values[place] = cell
    return values


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": changed(X, (4, 2), np.nan)}, "X has NaN at row 4, column 2"),
        ({"X": changed(X, (7, 0), -np.inf)}, "X has infinity at row 7, column 0"),
        ({"X": changed(X, (1, 1), "n/a")}, "'n/a', not a number, at row 1, column 1"),
        ({"X": np.ma.masked_equal(X, 1)}, "masked cell at row 0, column 1"),
        ({"X": [[1, 2], [3]], "y": [1, 2]}, "differ in length"),
        ({"X": X[:, 0]}, "Reshape"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X": pd.DataFrame(X[:0]), "y": Y[:0]}, "no rows"),
        ({"y": Y[1:]}, "y has 19 rows, but its X has 20"),
        ({"y": changed(Y, 3, np.nan)}, "y has NaN at row 3"),
        ({"y": ["a"] * 9 + [np.nan] + ["b"] * 10}, "missing value .* at row 9"),
        ({"y": pd.Series(["a"] * 19 + [None])}, "missing value .* at row 19"),
        ({"y": changed(Y, 6, "six")}, "mixes text and numbers: row 6"),
        ({"y": [*range(19), "x"]}, "mixes text and numbers: row 19"),
        ({"y": ["a"] * 20}, "only one class, 'a'"),
        ({"sample_weight": np.ones(3)}, "sample_weight has the shape"),
        ({"sample_weight": changed(Y, 2, -1)}, "negative at row 2"),
        ({"sample_weight": 0 * Y}, "zero in every row"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"groups": np.zeros(20)}, "distinct rows or groups"),
        ({"validation_data": (X[:, :2], Y)}, "2 columns"),
        ({"validation_data": (X, Y.astype(str))}, "one holds labels"),
        ({"validation_data": X}, "must be a pair"),
        ({"seed": -1}, "seed must be"),
        ({"generations": 1.5}, "generations must be"),
        ({"max_time": np.nan}, "max_time must be"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_input_is_named_before_any_search(arguments, message):
    with pytest.raises(ValueError, match=message):
        evolve(**({"X": X, "y": Y} | arguments), callbacks=[lambda generation: pytest.fail("it searched")])


@pytest.mark.parametrize(
    "labels",
    [
        pd.DataFrame({"y": pd.Categorical(Y % 2)}),
        np.array(list(Y > 9), dtype=object),
        np.array(["a", "bb"] * 10, dtype=np.dtypes.StringDType()),
    ],
)
def test_labels_of_any_type_imply_classification(labels):
    assert len(make_dataset(X, labels, None).target.labels) == 2


def test_row_order_and_repeats_in_place_of_weights_change_nothing(wave, rng):
    X, y = wave
    weights = rng.integers(0, 3, len(y))
    order = rng.permutation(np.repeat(np.arange(len(y)), weights))
    weighted = evolve(X, y, QUICK, sample_weight=weights, seed=0, generations=1)
    assert bits(evolve(X[order], y[order], QUICK, seed=0, generations=1)) == bits(weighted)


@given(st.integers(12, 400), st.sampled_from([None, 0.3, 3]), st.booleans())
def test_repeated_inputs_and_groups_stay_on_one_side(n, validation, grouped):
    rng = np.random.default_rng(n)
    kinds = np.r_[np.arange(n), rng.integers(n, size=n)]
    groups = kinds // 3 if grouped else kinds
    data = make_dataset(kinds[:, None], rng.normal(size=2 * n), None, groups=groups if grouped else None)
    folds = make_folds(data, validation, 10_000, rng)
    assert folds
    for train, held in folds:
        assert sorted([*train, *held]) == list(range(2 * n))
        assert len(train) and len(held)
        sides = [set(data.rows.X[rows, 0] // (3 if grouped else 1)) for rows in (train, held)]
        assert not sides[0] & sides[1]


def test_a_sample_of_many_rows_keeps_a_rare_class_in_training(rng):
    labels = np.arange(50_000) % 2
    labels[:3] = 2
    data = make_dataset(rng.normal(size=(50_000, 1)), labels, "classification")
    ((train, held),) = make_folds(data, None, 4000, rng)
    assert 3700 < len(train) + len(held) < 4300
    assert data.rows.Y[train, 2].sum() >= 2


def test_own_validation_rows_are_the_ones_scored(wave):
    X, y = wave
    seen = []

    def fitness(individual, *, problem):
        seen.append(problem)
        return 1.0

    evolve(
        X[:100],
        y[:100],
        QUICK.replace(validation=None, fitness=fitness, refine="gradient"),
        validation_data=(X[100:], y[100:]),
        generations=0,
    )
    assert sorted(seen[0].validation.X[:, 0]) == sorted(X[100:, 0])
    assert sorted(seen[0].rows.X[:, 0]) == sorted(X[:100, 0])
