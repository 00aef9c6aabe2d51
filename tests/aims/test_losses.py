"""Losses that are written in NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import slopes_by_differences
from samples import EXACT, QUICK, bits, problem_of, rmse
from scipy.stats import norm
from sklearn.linear_model import PoissonRegressor, QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import rbf_evo
from rbf_evo import Config, Operator, evolve
from rbf_evo.operators.initializer import random_rows
from rbf_evo.problems.packed import Packed
from rbf_evo.searches.setup import prepare

UPPER = Operator("quantile", level=0.9)


def fit(X, y, config, **options):
    return evolve(X, y, config, **{"seed": 0, "workers": 1, "generations": 1} | options)


def squares(y, predicted):
    return (y - predicted) ** 2


@pytest.fixture
def fan(rng):
    """Rows whose noise grows along the first input, and their 0.9 quantiles."""
    X = rng.random((3000, 2))
    mean, spread = np.sin(5 * X[:, 1]), 0.1 + 0.6 * X[:, 0]
    return X, mean + spread * rng.normal(size=3000), mean + spread * norm.ppf(0.9)


def test_a_quantile_follows_the_true_one_and_the_account_states_its_loss(fan):
    X, y, truth = fan
    result = fit(X[:1000], y[:1000], Config(loss=UPPER, units=(1, 12)))
    predicted = result.best.predict(X[1000:])
    assert rmse(result.best, X[1000:], truth[1000:]) < 0.15
    assert np.mean(y[1000:] < predicted) == pytest.approx(0.9, abs=0.03)
    assert result.account.error == pytest.approx(mean_pinball_loss(y[1000:], predicted, alpha=0.9), rel=0.15)
    assert result.account.losses[2] == pytest.approx(
        mean_pinball_loss(y, np.full(3000, np.quantile(y, 0.9)), alpha=0.9), rel=0.1
    )
    training = mean_pinball_loss(y[:1000], result.best.predict(X[:1000]), alpha=0.9)
    assert result.rows[-1].training_error == pytest.approx(training)
    assert "Expect a 0.9 quantile loss of about" in str(result)


@pytest.mark.parametrize("loss", ["quantile", "poisson"])
def test_solved_weights_are_as_good_as_scikit_learns_on_the_same_basis(rng, loss):
    X = rng.random((400, 2))
    y = rng.poisson(np.exp(2 * X[:, 0] + np.sin(4 * X[:, 1]))).astype(float)
    problem = problem_of(X, y, loss=UPPER if loss == "quantile" else loss)
    individual = random_rows(rng=rng, problem=problem, units=4)
    basis = individual.basis(X)[0][:, :-1]
    peer = (
        QuantileRegressor(quantile=0.9, alpha=0)
        if loss == "quantile"
        else PoissonRegressor(alpha=0, tol=1e-8, max_iter=999)
    )
    best = problem.loss.function(y, peer.fit(basis, y).predict(basis)).mean()
    assert best * (1 - 1e-6) < problem.score(individual).loss < 1.01 * best


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    "loss",
    [UPPER, "poisson", "relative", "max", lambda y, p: np.linalg.norm(np.atleast_2d((y - p).T), axis=0) ** 2],
)
def test_the_gradient_is_that_of_the_value(rng, loss, outputs):
    X = rng.random((300, 2))
    problem = problem_of(
        X, np.exp(X + 0.3 * rng.normal(size=(300, 2)))[:, :outputs], loss=loss, monotone={0: -1}
    )
    individual = random_rows(rng=rng, problem=problem, units=3)
    individual.weights += 0.1

    def value(vector):
        individual.set_vector(vector)
        return problem.loss_and_gradient(individual)[0]

    vector, gradient = individual.to_vector(), problem.loss_and_gradient(individual)[1]
    np.testing.assert_allclose(
        gradient, slopes_by_differences(value, vector), atol=1e-5 * np.abs(gradient).max()
    )


@pytest.mark.parametrize("rows", [50, 40_000])
def test_squared_error_as_a_function_gives_the_built_ins_weights_and_slopes(rng, rows):
    X = rng.random((rows, 2))
    y, found = np.sin(4 * X[:, 0]) * X[:, 1], []
    for loss in ("squared", squares):
        problem = problem_of(X, y, loss=loss, units=60)
        individual = random_rows(rng=np.random.default_rng(0), problem=problem, units=4 if rows < 100 else 60)
        individual.widths *= 0.3
        packed = Packed(problem, individual)
        gradient = packed.units(packed.solve_weights()[1]).ravel()
        packed.store_weights()
        found.append((individual.predict(X), gradient / np.abs(gradient).max()))
    np.testing.assert_allclose(found[0][0], found[1][0], atol=1e-6)
    np.testing.assert_allclose(found[0][1], found[1][1], atol=1e-4)


@pytest.mark.parametrize("loss", ["poisson", lambda y, predicted: predicted - y * np.log(predicted)])
def test_a_loss_with_no_value_below_zero_gets_positive_answers_everywhere(rng, loss):
    X = rng.random((600, 2))
    rate = np.exp(6 * X[:, 0] - 4)
    network = fit(X, rng.poisson(rate).astype(float), QUICK.replace(loss=loss)).best
    assert np.median(np.abs(np.log(network.predict(X) / rate))) < 0.15
    assert network.predict(100 * rng.normal(size=(100, 2))).min() > 0


def test_a_relative_loss_holds_over_eight_decades(rng):
    X = rng.random((900, 2))
    y = 10 ** (7 * X[:, 0] + np.sin(3 * X[:, 1]))
    network = fit(X[:600], (y * rng.lognormal(0, 0.03, 900))[:600], Config(loss="relative")).best
    assert np.abs(network.predict(X[600:]) / y[600:] - 1).mean() < 0.015


def test_the_largest_error_falls_below_that_of_least_squares():
    x = np.linspace(-1, 1, 300)[:, None]
    y, config = np.abs(x[:, 0] - 0.2), EXACT.replace(units=3, depth=60)
    results = [fit(x, y, config.replace(loss=it), generations=3) for it in ("max", "squared")]
    largest, plain = (np.abs(it.best.predict(x) - y).max() for it in results)
    assert largest < 0.6 * plain
    assert results[0].rows[-1].training_error == pytest.approx(largest)


def test_the_function_gets_the_targets_to_the_bit(rng):
    X, y, seen = rng.random((80, 1)), rng.choice([0, 0.1, 1e6 / 3], 80), set()

    def loss(y, predicted):
        seen.update(y)
        y += 1
        return (y - 1 - predicted) ** 2

    fit(X, y, QUICK.replace(loss=loss))
    assert seen == {0, 0.1, 1e6 / 3}


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda y, p: np.mean((y - p) ** 2), r"a value for each row.* shape \(\)"),
        (lambda y, p: (y[:, None] - p) ** 2, "a value for each row"),
        (lambda y, p: np.c_[y, p], "must return the shape"),
        (lambda y, p: np.log(p - y), "NaN or infinity at the start"),
        (lambda y, p: (y - p) ** 2 / y.var(), "rows depend on each other"),
        (lambda y, p: np.cumsum(y - p) ** 2, "rows depend on each other"),
        (lambda y, p: np.ones(160) * (y - p) ** 2, "failed on 81 rows"),
        (lambda y, p: y - p, "has no minimum"),
        (lambda y: y, r"cannot be called with \(y, predicted\)"),
        ("poisson", "targets from 0 up"),
        ("quantil", "did you mean 'quantile'"),
        (Operator("quantile", level=90), "level"),
        (Operator("quantile", 0.9), "has no share"),
        (Operator("squared", level=0.9), "takes no parameters"),
    ],
)
def test_an_unfit_loss_is_refused_before_the_run(wave, loss, message):
    with pytest.raises(ValueError, match=message):
        evolve(*wave, Config(loss=loss), callbacks=[lambda _: pytest.fail("it ran")])


def test_an_error_within_a_kernels_call_comes_out(rng, wave):
    calls = []

    def loss(y, predicted):
        calls.append(1)
        if len(calls) == limit:
            raise KeyError("late")
        return (y - predicted) ** 2

    limit = 0
    problem = problem_of(*wave, loss=loss, depth=50)
    individual = random_rows(rng=rng, problem=problem, units=5)
    limit = len(calls) + 15
    with pytest.raises(ValueError, match="KeyError: 'late'"):
        rbf_evo.refine.lbfgs(individual, problem=problem)


def test_a_run_repeats_on_any_workers_and_resumes_with_the_same_loss_alone(wave, tmp_path):
    config, path = QUICK.replace(loss=UPPER, monotone={2: 1}, bounds=(-1, None)), tmp_path / "run"
    whole = bits(fit(*wave, config, generations=2))
    assert bits(fit(*wave, config, generations=2, workers="processes:2")) == whole
    fit(*wave, config, checkpoint=path)
    assert bits(fit(*wave, config, generations=2, checkpoint=path)) == whole
    with pytest.raises(ValueError, match="loss was"):
        fit(*wave, config.replace(loss=Operator("quantile", level=0.8)), checkpoint=path)
    fit(*wave, QUICK.replace(loss=lambda y, p: (y - p) ** 2), checkpoint=tmp_path / "own")
    with pytest.raises(ValueError, match="code of loss changed"):
        fit(*wave, QUICK.replace(loss=lambda y, p: abs(y - p)), checkpoint=tmp_path / "own")


def test_the_toolbox_the_estimator_and_train_follow_the_loss(fan):
    (X, y, _), config = (it[:600] for it in fan), QUICK.replace(loss=UPPER)
    toolbox = rbf_evo.make_toolbox(X, y, config)
    for model in (
        toolbox.finish(toolbox.population(4)),
        rbf_evo.RBFRegressor(config=config, generations=0, random_state=0).fit(X, y),
        rbf_evo.train(X, y, config, seed=0),
    ):
        assert np.mean(y < model.predict(X)) == pytest.approx(0.9, abs=0.06)


def test_a_study_ranks_by_a_loss_that_all_share(wave):
    configs = {"one": QUICK.replace(loss=UPPER, units=1), "few": QUICK.replace(loss=UPPER)}
    outcome = rbf_evo.compare(*wave, configs, seeds=1, generations=0, test_share=0, workers=1)
    network = outcome.runs["few"][0].network
    assert outcome.measure == "training 0.9 quantile loss"
    assert outcome.scores("few")[0] == pytest.approx(
        mean_pinball_loss(wave[1], network.predict(wave[0]), alpha=0.9)
    )
    assert "differ in their loss" in str(
        rbf_evo.compare(*wave, configs | {"mean": QUICK}, seeds=1, generations=0, workers=1)
    )


def test_a_stack_of_means_becomes_a_quantile_too():
    rng = np.random.default_rng(1)
    X = np.c_[rng.random((3150, 2)), rng.integers(2, size=3150)]
    y = 100 / (1 + np.exp(10 * X[:, 0] - 3 - 4 * X[:, 1])) + 5 * rng.normal(size=3150)
    network = fit(
        X[:300], y[:300], Config(loss=UPPER, initializer="kriging", population=3), generations=0
    ).best
    assert np.mean(y[300:] < network.predict(X[300:])) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("level", [-1, 7])
def test_a_loss_may_take_the_logarithms_of_counts(rng, level):
    X = rng.random((1500, 2))
    truth = 4 * np.sin(4 * X[:, 0]) * X[:, 1] + level
    config = Config(loss=lambda y, predicted: np.exp(predicted) - y * predicted, units=(1, 12))
    assert rmse(fit(X, 1.0 * rng.poisson(np.exp(truth)), config).best, X, truth) < 0.25 * truth.std()


def test_a_loss_of_logits_does_about_as_well_as_the_classifier(rng):
    def log_loss(y, predicted):
        return np.logaddexp(0, predicted) - y * predicted

    X = rng.random((6000, 2))
    y = rng.logistic(4 * np.sin(4 * X[:, 0]) * X[:, 1] - 1) > 0
    own = fit(X[:1500], 1.0 * y[:1500], Config(loss=log_loss)).best.predict(X[1500:])
    plain = fit(X[:1500], y[:1500], Config()).best.outputs(X[1500:])[:, 0]
    assert log_loss(y[1500:], own).mean() < 1.02 * log_loss(y[1500:], plain).mean()


@given(st.floats(0.05, 0.95), st.floats(-3, 3), st.floats(0.01, 2))
def test_a_rounded_corner_is_hubers(level, miss, step):
    problem = problem_of([[0], [1]], [-1.0, 1.0], loss=Operator("quantile", level=level))
    _, slopes, _ = problem.loss.model((step, np.ones(1)), problem.rows.Y + miss, problem.rows)
    np.testing.assert_allclose(2 * slopes, np.clip(0.5 + miss / step, 0, 1) - level, atol=1e-9)


@pytest.mark.parametrize(("loss", "gain"), [("squared", 0.015), (UPPER, 0.015), (squares, 0.03)])
def test_a_search_gives_up_at_the_same_gain_in_the_errors_whatever_their_power(wave, loss, gain):
    assert prepare(*wave, Config(loss=loss), 0).patience.gain == pytest.approx(gain)
