import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rbf_evo
from rbf_evo import Config, RBFNetwork, plot
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target

X = np.random.default_rng(0).normal(size=(50, 2))
y = np.sin(2 * X[:, 0]) + 0.1 * X[:, 1]
SMALL = Config(units=(1, 4), population=3, depth=8)


@pytest.fixture(scope="module")
def result():
    return rbf_evo.evolve(X, y, SMALL, seed=0, generations=2)


@pytest.fixture
def ax():
    axes = plot.new_figure().subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), dpi=30)  # Text is only parsed when it is drawn.


def test_convergence(result, ax):
    assert plot.convergence(result, against="work", ax=ax) is ax
    assert ax.lines[0].get_xydata().T.tolist() == list(result.logbook.select("work", "error"))
    assert ax.get_ylabel() == "validation RMSE\n(optimised by the search)"


def test_convergence_of_a_comparison_keeps_names_as_text(ax):
    configs = {"_$a^$": SMALL, "b": SMALL.replace(units=1)}
    comparison = rbf_evo.compare(X, y, configs, seeds=2, generations=1, workers=1)
    plot.convergence(comparison, ax=ax)
    assert ax.lines[1].get_ydata().tolist() == comparison.curves("b")[1][1].tolist()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(configs)


def test_front(result, ax):
    training, validation, chosen = plot.front(result, ax=ax).lines
    assert training.get_xydata().tolist() == [[it.network.n_units, it.training_error] for it in result.rows]
    assert list(validation.get_ydata()) == [row.validation_error for row in result.rows]
    assert set(chosen.get_xdata()) == {result.best.n_units}


def test_without_validation_errors_are_called_training_errors(ax):
    fitted = rbf_evo.evolve(X, y, SMALL.replace(validation=0), seed=0, generations=0)
    assert plot.convergence(fitted, ax=ax).get_ylabel() == "training RMSE"


def test_an_ellipse_is_one_width_from_its_centre_in_raw_units(ax):
    rows = np.column_stack([np.exp(2 * X[:, 0]), 100 + 10 * X[:, 1]])
    scaling = Scaling.fit(rows)
    network = RBFNetwork([[0.2, -0.3]], [0.7], [[[1, 0.8], [0, 2]]], [[1]], scaling=scaling)
    plot.surface(network, rows, y, ax=ax)
    assert network.predict(ax.lines[0].get_xydata()) == pytest.approx(1 / np.e)


def test_the_surface_lies_under_its_points(ax):
    network = RBFNetwork([[1, -1]], [1], [[1, 0]], [[0]], linear=[[1], [10]])  # Its unit ignores an input.
    image = plot.surface(network, X, ax=ax).images[0]
    _, right, bottom, _ = image.get_extent()
    assert (image.origin, image.get_array()[0, -1]) == ("lower", pytest.approx(right + 10 * bottom))
    assert np.isfinite(ax.lines[0].get_xydata()).all()
    with pytest.raises(ValueError, match="2 inputs, and this one has 1"):
        plot.surface(RBFNetwork([[0]], [1], [[1]], [[1]]), X[:, :1], ax=ax)


def test_predictions(result, ax):
    points = plot.predictions(result.best, X, y, ax=ax).collections[0].get_offsets()
    assert sorted(points.tolist()) == sorted(np.column_stack([y, result.best.predict(X)]).tolist())


def test_confusion_has_actual_classes_as_rows(ax):
    target = Target(np.zeros(1), np.ones(1), np.array(["$_$", "up"]))
    network = RBFNetwork([[0]], [1], [[1]], [[0]], linear=[[1]], target=target)
    plot.confusion(network, [[-1], [1], [2], [3], [4], [5]], ["$_$"] * 3 + ["up"] * 3, ax=ax)
    assert {text.get_position(): text.get_text() for text in ax.texts} == {
        (0, 0): "1",
        (1, 0): "2",
        (1, 1): "3",
    }


def test_influence(result, ax):
    plot.influence(result.best, X, ax=ax)
    shares = list(result.best.influence(X).values())
    assert [bar.get_width() / 100 for bar in ax.patches] == pytest.approx(shares)
    assert ax.get_yticklabels()[0].get_text() == "input 0"


def test_a_fitness_of_your_own_is_what_the_run_shows(ax):
    own = SMALL.replace(fitness=lambda it: np.abs(it.predict(X) - y).max() - 5)
    result = rbf_evo.evolve(X, y, own, seed=0, generations=1, workers=1)
    assert list(plot.front(result, ax=ax).lines[0].get_ydata()) == [row.fitness[0] for row in result.rows]
    assert list(plot.convergence(result, ax=ax).lines[-1].get_ydata()) == result.logbook.select("best")


def test_several_objectives_are_drawn_against_each_other(ax):
    own = SMALL.replace(
        fitness=lambda it: (np.abs(it.predict(X) - y).max(), np.abs(it.weights).sum(), len(it))
    )
    result = rbf_evo.evolve(X, y, own, seed=0, generations=1, workers=1)
    points, values = plot.front(result, ax=ax).collections[0], np.array([row.fitness for row in result.rows])
    assert np.array_equal(points.get_offsets(), values[:, [1, 0]])
    assert np.array_equal(points.get_array(), values[:, 2])
    curve = plot.convergence(result, objective=2, ax=ax).lines[-1]
    assert list(curve.get_ydata()) == result.logbook.select("best_3")
    with pytest.raises(ValueError, match="no objective 3"):
        plot.front(result, objectives=(0, 3), ax=ax)


def test_held_out_predictions_are_not_those_of_the_last_fit(result, ax):
    actual, predicted = np.array(sorted(plot.held_out(result, ax=ax).collections[0].get_offsets().tolist())).T
    assert actual == pytest.approx(np.sort(y))
    assert sorted(predicted) == sorted(result.account.predicted[:, 0])
    assert np.square(predicted - actual).mean() > np.square(result.best.predict(X) - y).mean()
    misses = plot.residuals(result, ax=ax).collections[1].get_offsets()[:, 1]
    assert sorted(misses) == pytest.approx(sorted(actual - predicted))


def test_reliability_lies_near_the_diagonal(ax, rng):
    rows = rng.normal(size=(3000, 1))
    result = rbf_evo.evolve(rows, rng.logistic(size=3000) < rows[:, 0], SMALL, seed=0, generations=0)
    given, found = plot.reliability(result, ax=ax).lines[1].get_xydata()[2:-2].T
    assert found == pytest.approx(given, abs=0.15) and np.ptp(given) > 0.3


def test_a_response_holds_the_other_columns_at_typical_values(rng):
    table = pd.DataFrame({"size": rng.uniform(0, 4, 201), "town": rng.choice(["a", "$b$", "$b$", "c"], 201)})
    table["day"] = pd.date_range("2024-01-01", periods=201)
    values = table["size"] ** 2 + 5 * (table["town"] == "c") + rng.normal(size=201)
    network = rbf_evo.evolve(table.drop(columns="day"), values, SMALL, seed=0, generations=0).best
    curve, levels, days = plot.new_figure().subplots(3)
    sizes, answers = plot.response(network, table, "size", ax=curve).lines[0].get_data()
    rows = pd.DataFrame({"size": sizes, "town": "$b$"})
    assert answers == pytest.approx(network.predict(rows))
    assert set(curve.collections[0].get_paths()[0].vertices[:, 1]) == set(
        np.ravel(network.predict_interval(rows))
    )
    answers = plot.response(network, table, "town", ax=levels).lines[0].get_ydata()
    rows = pd.DataFrame(
        {"size": table["size"].median(), "town": [it.get_text() for it in levels.get_xticklabels()]}
    )
    assert answers == pytest.approx(network.predict(rows)) and len(rows) == 3
    dated = rbf_evo.evolve(table, values, SMALL, seed=0, generations=0).best
    assert plot.response(dated, table, "day", ax=days).lines[0].get_xdata()[0].astype(
        "M8[M]"
    ) == np.datetime64("2024-01")
    days.figure.savefig(io.BytesIO(), dpi=30)
    with pytest.raises(ValueError, match="did you mean 'size'"):
        plot.response(network, table, "sise", ax=days)


def test_operator_shares_fill_the_height(result, ax):
    plot.operator_shares(result, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()][::-1] == list(result.shares[-1])
    assert ax.collections[-1].get_paths()[0].vertices[:, 1].max() == pytest.approx(100)


def test_a_missing_extra_is_named(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\.\[plot\]"):
        plot.front(result)


def run_script(name, *arguments):
    script = Path(__file__).parents[1] / "scripts" / name
    return subprocess.run(
        [sys.executable, script, *arguments], check=True, capture_output=True, text=True
    ).stdout


def test_the_demo_solves_the_spirals(tmp_path):
    assert "the target error was reached" in run_script("demo.py", tmp_path / "spirals.png")
    with Image.open(tmp_path / "spirals.png") as picture:
        assert picture.size == (1320, 600)


def test_the_animation_is_small(tmp_path):
    run_script("animate_spirals.py", tmp_path / "spirals.gif", "--generations", "6")
    with Image.open(tmp_path / "spirals.gif") as animation:
        assert animation.n_frames > 1
        assert (tmp_path / "spirals.gif").stat().st_size / animation.n_frames < 600_000 / 12
