import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import EXACT, QUICK, rmse
from scipy.stats import wilcoxon
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rbf_evo import Config, Operator, OperatorError, compare, evolve

BRIEF = {"seeds": 2, "generations": 1, "workers": 1}


def rows_of_test(X, **options):
    """Each seed's test rows, as `compare` shows them to a metric."""
    seen = []

    def metric(y, predicted, sample_weight=None):
        seen.append(y.astype(int))
        return 0

    compare(X, np.arange(len(X)), {"any": DummyRegressor()}, metric=metric, **BRIEF | options)
    return seen


def test_configs_are_ranked_at_an_equal_budget(wave):
    configs = {"plain": EXACT.replace(refine=None), "memetic": EXACT}
    outcome = compare(*wave, configs, seeds=6, work=3e7)
    assert outcome.ranking == ["memetic", "plain"]
    assert outcome.p_value(*configs) == wilcoxon(*map(outcome.errors, configs)).pvalue < 0.05
    for run in outcome.runs["plain"]:
        assert run.work[-2] < 3e7 <= run.work[-1]
    assert (np.diff(outcome.curves("plain")[1]) <= 0).all()
    again = compare(*wave, configs, seeds=6, work=3e7, workers=1)
    assert (again.errors("memetic") == outcome.errors("memetic")).all()


def test_a_run_is_that_of_evolve_and_keeps_its_network_and_record(wave):
    outcome = compare(*wave, {"only": EXACT}, seeds=[4], generations=1, test_share=0)
    result, (run,) = evolve(*wave, EXACT, seed=4, generations=1), outcome.runs["only"]
    assert run.error == pytest.approx(rmse(result.best, *wave)) == rmse(run.network, *wave)
    assert list(run.operators) == result.operators
    assert outcome.operator_frame()["uses"].tolist() == [it.uses for it in result.operators]
    assert "median training error" in str(outcome)


def test_the_default_budget_is_equal_and_gives_a_rare_operator_its_turns(wave):
    rare = QUICK.replace(mutation=[Operator("move_centers", 40), "scale_widths"], adapt_shares=False)
    configs = {"rare": rare, "cheap": QUICK.replace(depth=6)}
    outcome = compare(*wave, configs, seeds=2, workers=1)
    assert outcome.operator_frame()["uses"].min() >= 1
    for runs in outcome.runs.values():
        assert all(run.work[-2] < outcome.budget.work <= run.work[-1] for run in runs)
    assert "never ran" not in str(outcome)


def test_an_operator_that_never_ran_is_named(wave):
    outcome = compare(*wave, {"a": QUICK.replace(mutation="add_unit", crossover=None)}, seeds=2, work=1)
    assert "In 'a', add_unit never ran" in str(outcome)
    assert outcome.summary()["generations"].tolist() == [0]


def test_a_budget_in_evaluations_is_exact(wave):
    configs = {"a": EXACT, "b": EXACT.replace(offspring=5)}
    outcome = compare(*wave, configs, seeds=2, evaluations=12, workers=1)
    assert outcome.to_frame()["evaluations"].tolist() == [12] * 4


def test_code_that_work_cannot_count_is_named(wave):
    def polish(individual):
        return (individual,)

    configs = {"ours": EXACT, "mine": EXACT.replace(refine=polish)}
    with pytest.warns(UserWarning, match="cannot count the code of polish"):
        outcome = compare(*wave, configs, seeds=1, work=3e6)
    assert "cannot count your own code: polish in 'mine'" in str(outcome)
    assert "cannot count" not in str(compare(*wave, configs, **BRIEF))
    assert "cannot count" not in str(compare(*wave, {"ours": EXACT}, seeds=1, work=3e6))


def absolute(individual, *, problem):
    return np.abs(problem.residuals(individual)).mean() * problem.target.scale[0]


def test_a_shared_fitness_is_what_is_ranked_and_it_is_taken_on_the_test_rows(wave):
    X, y = wave
    outcome = compare(X, y, {"a": QUICK.replace(fitness=absolute)}, **BRIEF)
    for run, score, rows in zip(outcome.runs["a"], outcome.scores("a"), rows_of_test(X), strict=True):
        assert score == pytest.approx(np.abs(run.network.predict(X[rows]) - y[rows]).mean())
    assert "median test fitness" in str(outcome)


def test_a_fitness_can_turn_the_ranking_round(wave):
    configs = {str(units): EXACT.replace(units=units, fitness="size") for units in (8, 1)}
    outcome = compare(*wave, configs, **BRIEF)
    assert outcome.ranking == ["1", "8"] and (outcome.errors("8") < outcome.errors("1")).all()
    assert (outcome.curves("8")[1] == 8).all()


def test_a_classifiers_fitness_sees_the_test_labels(rings):
    outcome = compare(*rings, {"a": QUICK.replace(fitness="error")}, **BRIEF)
    assert outcome.scores("a") == pytest.approx(outcome.errors("a"))


def test_a_fitness_may_read_genes(wave):
    def start(*, problem, rng):
        individual = problem.new_individual(problem.some_places(3, rng))
        individual.unit_genes["price"] = np.full(3, 2.0)
        return individual

    config = EXACT.replace(initializer=start, fitness=lambda it: it.unit_genes["price"].sum())
    outcome = compare(*wave, {"a": config}, **BRIEF)
    assert outcome.scores("a").tolist() == [2 * run.units for run in outcome.runs["a"]]


def test_configs_with_different_fitnesses_are_ranked_by_error(wave):
    outcome = compare(*wave, {"usual": EXACT, "small": EXACT.replace(fitness="size")}, **BRIEF)
    assert (outcome.scores("small") == outcome.errors("small")).all()
    assert outcome.summary().loc["small", "fitness"] == np.median([it.units for it in outcome.runs["small"]])
    assert "differ in their fitness" in str(outcome)


@pytest.mark.parametrize(("prices", "measure"), [((2, 2), "fitness"), ((2, 3), "test error")])
def test_fitnesses_from_one_factory_are_one_if_their_arguments_are(wave, prices, measure):
    def priced(price):
        return lambda individual: price * individual.n_units

    configs = {name: EXACT.replace(fitness=priced(it)) for name, it in zip("ab", prices, strict=True)}
    assert compare(*wave, configs, seeds=1, generations=0).measure == measure


def test_several_objectives_are_ranked_by_the_whole_front(wave):
    def both(individual, *, problem):
        return problem.score(individual).error, individual.n_units

    configs = {"point": EXACT.replace(fitness=both, units=8), "front": EXACT.replace(fitness=both)}
    outcome = compare(*wave, configs, **BRIEF)
    assert outcome.ranking == ["front", "point"] and "IGD+" in str(outcome)
    assert all(run.front[-1] == pytest.approx((run.error, run.units)) for run in outcome.runs["front"])


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        (metrics.mean_absolute_error, metrics.mean_absolute_error),
        (metrics.r2_score, metrics.r2_score),
        (partial(metrics.r2_score, force_finite=False), metrics.r2_score),
        ("r2", metrics.r2_score),
        (metrics.make_scorer(metrics.r2_score), metrics.r2_score),
    ],
)
def test_a_metric_ranks_the_right_way_round_and_gets_the_weights(wave, rng, metric, oracle):
    (X, y), weights = wave, rng.uniform(0.1, 3, 160)
    outcome = compare(
        X, y, {"mean": DummyRegressor(), "rbf": QUICK}, metric=metric, sample_weight=weights, **BRIEF
    )
    assert outcome.ranking == ["rbf", "mean"] == list(outcome.mean_ranks)
    rows, run = rows_of_test(X)[0], outcome.runs["rbf"][0]
    test = {"y_true": y[rows], "y_pred": run.network.predict(X[rows]), "sample_weight": weights[rows]}
    assert outcome.scores("rbf")[0] == pytest.approx(oracle(**test))
    assert run.error == pytest.approx(metrics.root_mean_squared_error(**test))


@pytest.mark.parametrize("metric", ["neg_log_loss", metrics.log_loss])
def test_a_metric_that_needs_probabilities_gets_them(rings, metric):
    (X, y), outcome = rings, compare(*rings, {"rbf": QUICK}, metric=metric, **BRIEF)
    rows, network = rows_of_test(X)[0], outcome.runs["rbf"][0].network
    assert outcome.scores("rbf")[0] == pytest.approx(
        -metrics.log_loss(y[rows], network.predict_proba(X[rows]))
    )


def test_a_metric_of_nan_is_the_worst(wave):
    def metric(y, predicted):
        return np.nan if np.ptp(predicted) == 0 else 5

    outcome = compare(*wave, {"mean": DummyRegressor(), "line": LinearRegression()}, metric=metric, **BRIEF)
    assert outcome.ranking == ["line", "mean"] and "nan" not in str(outcome)


def test_groups_and_repeated_inputs_stay_on_one_side(rng):
    X, groups = rng.normal(size=(60, 2)), np.repeat([f"g{it}" for it in range(20)], 3)
    X[3::6] = X[::6]  # This ties each group to its neighbour.
    for rows in rows_of_test(X, groups=groups, seeds=5):
        assert np.unique(rows // 6, return_counts=True)[1].tolist() == [6, 6]


def test_a_baseline_is_fitted_to_the_training_rows_with_their_weights(wave, rng):
    (X, y), weights = wave, rng.uniform(0.1, 3, 160)
    line = make_pipeline(StandardScaler(), LinearRegression())
    outcome = compare(X, y, {"line": line, "near": KNeighborsRegressor()}, sample_weight=weights, **BRIEF)
    test = np.isin(np.arange(160), rows_of_test(X)[0])
    predicted = LinearRegression().fit(X[~test], y[~test], weights[~test]).predict(X[test])
    expected = metrics.root_mean_squared_error(y[test], predicted, sample_weight=weights[test])
    assert outcome.errors("line")[0] == pytest.approx(expected)
    assert [note.split()[0] for note in outcome.notes if "no weights" in note] == ["'near'"]


def test_a_random_baseline_repeats(wave):
    first, second = (compare(*wave, {"trees": ExtraTreesRegressor(3)}, **BRIEF) for _ in range(2))
    assert (first.errors("trees") == second.errors("trees")).all()


def test_several_problems_give_what_each_gives_alone(wave, rings, capsys):
    frame = pd.DataFrame(rings[0], columns=["u", "v"], index=np.arange(120)[::-1]).assign(
        side=["a", "b"] * 60
    )
    problems = {"wave": wave, "rings": rings, "table": (frame, frame["u"].abs())}
    configs = {"rbf": QUICK, "plain": QUICK.replace(refine=None)}
    study = compare(
        problems, configs, seeds=2, generations={"wave": 1, "rings": 0, "table": 1}, progress=True
    )
    assert "12/12" in capsys.readouterr().err
    assert (study["wave"].errors("rbf") == compare(*wave, configs, **BRIEF).errors("rbf")).all()
    runs = pd.read_csv(io.StringIO(study.to_frame().to_csv(index=False)))
    assert runs["problem"].tolist() == np.repeat(list(problems), 4).tolist()
    assert runs["generations"].tolist() == np.repeat([1, 0, 1], 4).tolist()
    assert "rings: In 'rbf'" in str(study) and r"\begin{tabular}" in study.summary().to_latex()


def test_a_baseline_skips_problems_of_another_kind(wave, rings):
    configs = {"pair": (LinearRegression(), LogisticRegression()), "mean": DummyRegressor()}
    study = compare({"wave": wave, "rings": rings}, configs=configs, **BRIEF)
    assert list(study["rings"].runs) == ["pair"] and study.mean_ranks == study["wave"].mean_ranks
    assert "The ranks leave out 'rings'" in str(study)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"configs": {"a": "svm"}}, r"configs\['a'\] must be a Config or"),
        ({"configs": {"a": LinearRegression}}, "must be a Config or"),
        ({"configs": {"a": LogisticRegression()}}, "'a' cannot run on 'wave', which is regression"),
        ({"configs": {"a": Config(task="regression")}, "task": "classification"}, "task must be the same"),
        ({"seeds": [1, 1]}, "a number twice"),
        ({"work": {"wav": 1}}, "did you mean 'wave'"),
        ({"evaluations": 0}, "the problem 'wave': evaluations must be"),
        ({"metric": "r3"}, "unknown metric 'r3'"),
        ({"metric": lambda network: 0}, "must take two arguments"),
        ({"metric": lambda y, predicted: y}, "must return one number"),
        ({"metric": lambda y, predicted: 0, "sample_weight": np.ones(160)}, "must take `sample_weight`"),
        ({"sample_weight": np.ones(3)}, "sample_weight has the shape"),
        ({"groups": np.zeros(160)}, "none can be tested on"),
    ],
)
def test_bad_input_is_named(wave, options, message):
    with pytest.raises(ValueError, match=message):
        compare({"wave": wave}, **{"configs": {"a": QUICK}} | BRIEF | options)


def test_a_failing_run_is_named(wave):
    with pytest.raises(OperatorError, match="'b' on 'wave', seed 0: the mutation"):
        compare({"wave": wave}, {"b": QUICK.replace(mutation=lambda it: 1 / 0)}, **BRIEF)
