import numpy as np
import pandas as pd
import pytest
from samples import QUICK, bits, rmse

from rbf_evo import evolve
from rbf_evo.data.outliers import find_outliers


def set_aside(X, y, classes=False):
    X = np.reshape(X, (len(y), -1)).astype(float)
    Y = np.reshape(y, (len(y), -1)).astype(float)
    return find_outliers(X, Y, np.ones(len(X)), np.ones(X.shape[1], bool), classes).rows.tolist()


def wavy(rng, n=200):
    X = rng.uniform(-2, 2, (n, 3))
    return X, np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 2] + 0.05 * rng.normal(size=n)


def fit(X, y, config=QUICK, **options):
    return evolve(X, y, config, seed=0, generations=0, workers=1, **options)


@pytest.mark.parametrize("n", [40, 2000])
@pytest.mark.parametrize("column", [0, 2, 3], ids=["wavy input", "linear input", "target"])
@pytest.mark.parametrize("cells", [[9999], [-999] * 4, [-999, 9999, 1e7], [1234.5], [1.7e308, -1.7e308]])
def test_gross_cells_are_found(rng, n, column, cells):
    table = np.column_stack(wavy(rng, n))
    table[: len(cells), column] = cells
    assert set_aside(table[:, :3], table[:, 3]) == list(range(len(cells)))


def test_codes_are_found_in_whole_rows_in_runs_and_in_a_skewed_target(rng):
    X, y = wavy(rng, 500)
    assert set_aside(np.r_[X, [[-999] * 3]], np.r_[X[:, 2], -999]) == [500]
    assert set_aside(np.arange(500), np.r_[y[:400], [-999] * 100]) == list(range(400, 500))
    assert set_aside(X, np.r_[np.exp(y[:499]), -99]) == [499]
    for code in (-999, 9999):
        assert set_aside(X, np.r_[1e6 * np.exp(y[:498] / 2), code, code]) == [498, 499]
    assert set_aside(X, np.column_stack([y, np.r_[y[:499], 9999]])) == [499]


@pytest.mark.parametrize("n", [200, 2000])
def test_heavy_tails_and_rare_flags_are_left_alone(rng, n):
    rare = np.arange(n) % 25 == 0
    for tail in (
        rng.lognormal(0, 2, n),
        rng.pareto(1.5, n),
        rng.standard_t(2, n),
        rare * rng.lognormal(8, 1.5, n),
        rng.gamma(2, 50, n) + rare * rng.lognormal(9, 1, n),
        rare * 9999.0,
    ):
        assert set_aside(rng.random(n), tail) == set_aside(tail, rng.random(n)) == []


@pytest.mark.parametrize("far", [[300], [6000], [9999], [5000, 7000]])
@pytest.mark.parametrize("law", [lambda x: 3 * x, lambda x: 500 - x / 2])
def test_far_rows_on_a_line_are_true(rng, far, law):
    x = np.r_[rng.uniform(30, 120, 100), far]
    assert set_aside(x, law(x) + rng.normal(size=len(x))) == []


@pytest.mark.parametrize(
    "law", [np.log, np.square, lambda x: (x - 75) ** 2, lambda x: np.sin(x) + 50 * (x > 999)]
)
def test_far_rows_on_a_curve_are_true(rng, law):
    x = np.r_[rng.uniform(30, 120, 100), 5000, 7000]
    assert set_aside(x, law(x) + 0.01 * rng.normal(size=len(x))) == []


def test_far_targets_in_one_corner_are_true(rng):
    X, y = wavy(rng, 1000)
    corner = np.argsort(X[:, 0])[:4]
    y[corner] = rng.uniform(5000, 9000, 4)
    assert set_aside(X, y) == []
    assert len(set_aside(X, rng.permutation(y))) == 4


def test_far_inputs_are_true_if_they_share_a_class(rng):
    paid, labels = np.r_[rng.uniform(10, 100, 400), 5000, 6000, 7000, 8000], np.arange(404) % 2
    assert set_aside(paid, labels, classes=True) == [400, 401, 402, 403]
    assert set_aside(paid, (np.arange(404) % 10 == 0) | (paid > 1000), classes=True) == []
    assert set_aside(paid, np.r_[labels[:403], 2], classes=True) == []


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_setting_rows_aside_is_deleting_them(rng, task):
    X, y = wavy(rng)
    y = y if task == "regression" else y > 0
    X[7, 0], X[20:22] = 9999, [0.5, -999, 0.5]
    y[21] = y[20]
    result = fit(X, y)
    assert result.set_aside == [7, 20, 21]
    assert "7 (column 0), 20 (column 1), 21 (column 1)" in str(result)
    assert bits(result) == bits(fit(np.delete(X, [7, 20, 21], 0), np.delete(y, [7, 20, 21])))


def test_a_code_that_was_set_aside_is_answered_as_at_the_edge(rng):
    x = rng.uniform(30, 120, 100)
    network = fit(np.r_[x, 9999][:, None], np.r_[3 * x, 200] + rng.normal(size=101)).best
    edge = network.beyond.edge[1, 0]
    assert x.max() <= edge < 135
    np.testing.assert_allclose(network.predict([[200], [9999], [99999]]), [600, 3 * edge, 3 * edge], 0.03)


def test_rows_are_named_by_their_labels_and_without_their_cells(rng):
    X, y = wavy(rng)
    X[3, 1], y[150] = 54321, 76543
    table = pd.DataFrame(X, columns=["a", "b", "c"], index=[f"r{i}" for i in range(200)])
    result = fit(table[:140], y[:140], QUICK.replace(validation=None), validation_data=(table[140:], y[140:]))
    assert result.set_aside == ["r3"]
    assert "r3 ('b')" in str(result)
    assert "1 validation row" in str(result)
    assert "r150 (target)" in str(result)
    assert "54321" not in str(result)
    assert result.rows[-1].validation_error < 1


@pytest.mark.parametrize(
    "settings", [{"set_aside": False}, {"validation": 0, "regularization": 0}, {"scaling": "standard"}]
)
def test_every_row_is_kept_on_request(rng, settings):
    X, y = wavy(rng, 30)
    y[7] = 9999
    assert fit(X, y).config.set_aside is True
    result = fit(X, y, QUICK.replace(**settings))
    assert (result.set_aside, result.config.set_aside) == ([], False)
    assert result.rows[-1].training_error == pytest.approx(rmse(result.best, X, y))


def test_far_rows_that_no_line_joins_are_still_fitted(rng):
    count = np.r_[rng.integers(0, 2, 300), 100, 200, 400][:, None]
    network = fit(count, 100 * np.sqrt(count[:, 0]) + rng.normal(size=303), None).best
    np.testing.assert_allclose(network.predict([[100], [400]]), [1000, 2000], rtol=0.03)


def test_a_true_far_row_is_fitted_and_does_not_blur_the_others(rng):
    def law(x):
        return 3 * x[:, 0] + 30 * np.sin(x[:, 0] / 8)

    X, between = np.r_[rng.uniform(30, 120, 100), 3000][:, None], np.array([[400.0], [2000], [3000]])
    network = evolve(X, law(X) + rng.normal(0, 5, 101), seed=0, generations=0, workers=1).best
    assert rmse(network, X[:100], law(X[:100])) < 5
    np.testing.assert_allclose(network.predict(between), law(between), rtol=0.15)


@pytest.mark.parametrize("fill", [-1e30, -8888, 777, 9.97e36])
@pytest.mark.parametrize("count", [3, 20, 90])
def test_a_targets_fill_values_are_found_scattered_or_in_a_patch(rng, fill, count):
    X, y = wavy(rng, 300)
    for rows in (np.arange(count), np.sort(np.argsort(X[:, 0] + X[:, 1])[:count])):
        assert set_aside(X, np.where(np.isin(np.arange(300), rows), fill, y)) == rows.tolist()


def test_zeros_and_levels_that_the_inputs_explain_are_no_fill_values(rng):
    X, y = wavy(rng, 300)
    is_off = X[:, 0] > 1.4
    assert set_aside(X, np.where(is_off, 0, 1000 + y)) == []
    assert set_aside(X, np.where(is_off, 500, 5 * rng.integers(1, 5, 300))) == []


@pytest.mark.parametrize("fill", [-3.4e38, 8888])
def test_an_inputs_many_fill_values_become_a_level_of_their_own(rng, fill):
    X = rng.uniform(0, 3, (400, 2))
    y, unknown = np.sin(2 * X[:, 0]) + X[:, 1], X.copy()
    unknown[:, 1] = fill
    result = fit(np.r_[unknown[:60], X[60:]], y + 0.05 * rng.normal(size=400), None)
    assert result.set_aside == []
    assert rmse(result.best, X, y) < 0.15
    low, high = result.best.predict_interval(unknown)
    assert np.mean((low < y) & (y < high)) > 0.75
    assert np.median(high - low) < 6


def test_a_far_input_that_repeats_on_a_line_stays_where_it_is(rng):
    x = np.r_[rng.uniform(30, 120, 100), [5000] * 20][:, None]
    network = fit(x, 3 * x[:, 0] + rng.normal(size=120), None).best
    assert network.predict([[2000]]).item() == pytest.approx(6000, rel=0.1)
