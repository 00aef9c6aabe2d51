"""Small designs: the maths against independent oracles, and what `evolve` makes of few rows."""

from dataclasses import replace

import numpy as np
import pytest
from oracle import PHI, slopes_by_differences
from samples import bits, rmse
from scipy.spatial.distance import cdist
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct

import rbf_evo
from rbf_evo import Config, evolve
from rbf_evo.data.dataset import make_dataset
from rbf_evo.kernels.activations import radial
from rbf_evo.kriging import networks
from rbf_evo.kriging.design import Design
from rbf_evo.kriging.evidence import criterion, loosened
from rbf_evo.kriging.kernel import Kernel
from rbf_evo.kriging.likelihood import Derivatives, likeliest
from rbf_evo.kriging.process import Process
from rbf_evo.searches.setup import prepare

ACTIVATIONS = [name for name in PHI if name != "multiquadric"]


def design(rows, inputs, seed=0):
    return qmc.LatinHypercube(inputs, seed=seed).random(rows)


def wave(X):
    return np.sin(4 * X[:, 0]) * np.cos(2 * X[:, 1]) + X[:, 1]


def fit(X, y, config=None, **options):
    return evolve(X, y, config, seed=0, **options)


def design_of(X, y, **extras):
    data = make_dataset(X, y, None, **extras)
    return Design(data.rows, data.scaling, data.target, tuple(ACTIVATIONS))


def rich_process(rng, activation, link):
    """Every kind of gene, two outputs and uneven weights."""
    X = 1 + 3 * design(25, 3)
    Y = np.column_stack([X.prod(axis=1), 3 + np.sin(X.sum(axis=1))])
    kernel = Kernel.usual(3, activation, True, link, True)._replace(
        ridges=np.zeros((1, 3)), bumps=np.zeros((2, 7))
    )
    kernel = kernel.with_vector(kernel.vector() + 0.4 * rng.normal(size=len(kernel.vector())))
    return Process(design_of(X, Y, sample_weight=rng.uniform(1, 3, 25)), kernel)


def rows_held(network, X):
    return int((cdist(network.scaling.apply(X)[1], network.centers).min(axis=1) < 1e-6).sum())


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_radial_functions_and_their_slopes(activation):
    squares = np.geomspace(0.01, 30, 20)
    values, slopes = radial(activation, squares.copy())
    np.testing.assert_allclose(values, PHI[activation](np.sqrt(squares)))
    np.testing.assert_allclose(slopes, (radial(activation, squares + 1e-7)[0] - values) / 1e-7, rtol=1e-4)


@pytest.mark.parametrize(
    ("activation", "link"), [*zip(ACTIVATIONS, ["bent", "log", "none", "bent"], strict=True)]
)
def test_the_gradient_matches_differences_and_the_network_is_the_mean(rng, activation, link):
    process = rich_process(rng, activation, link)
    rows, kernel = process.design, process.kernel

    def objective(vector):
        trial = kernel.with_vector(vector)
        return np.array(Process(rows, trial).deviance + trial.prior()[0])

    gradient = Derivatives(process).gradient() + kernel.prior()[1]
    np.testing.assert_allclose(gradient, slopes_by_differences(objective, kernel.vector(), 1e-4), atol=1e-4)
    means = rows.target.values(process.unbent(process.means(rows.view(kernel, of_checks=True))))
    np.testing.assert_allclose(networks.on_rows(process).predict(rows.checks), means, rtol=1e-7)


def test_means_and_variances_are_those_of_scikit_learns_process():
    X = design(20, 2)
    rows = design_of(X, wave(X))
    kernel = Kernel.usual(2, "gaussian", False, "none", False)
    process, view = Process(rows, kernel), rows.view(kernel, of_checks=True)
    prior = RBF(np.exp(-kernel.scales) / 2**0.5) + np.exp(-1) * DotProduct(1) + ConstantKernel(1e6)
    oracle = GaussianProcessRegressor(prior, alpha=np.exp(-7), optimizer=None).fit(
        process.view.Z, rows.T[:, 0]
    )
    mean, sd = oracle.predict(view.Z, return_std=True)
    np.testing.assert_allclose(process.means(view)[:, 0], mean, atol=1e-5)
    np.testing.assert_allclose(process.variances_at(view), sd**2, rtol=1e-3)
    np.testing.assert_allclose(process.variances_at(view, joint=True).diagonal(), sd**2, rtol=1e-3)


def test_the_gain_from_further_rows_is_that_of_fitting_them():
    X = design(16, 2)
    rows = design_of(X, wave(X))
    kernel = Kernel.usual(2, "matern", False, "none", False)

    def answer(known, place):
        part = replace(rows, rows=rows.rows[known], whole=rows)
        process = Process(part, kernel)
        return process, process.unbent(process.means(part.view_of(kernel, rows.rows.X[[place]])))

    gains = answer(np.arange(12), 0)[0].gain_from(rows.rows[12:])
    for place, gain in enumerate(gains, 12):
        expected = answer(np.delete(np.arange(16), place), place)[1] - answer(np.arange(12), place)[1]
        assert gain == pytest.approx(expected[0], abs=1e-5)


def test_each_fold_refits_the_kernel_without_the_rows_that_judge_it(rng):
    X = design(25, 3)
    search = prepare(X, wave(X) + 0.1 * rng.normal(size=25), Config(), 0)
    kernel = likeliest(search.whole.guide, Kernel.usual(3, "gaussian", False, "none", False), 50)[0].kernel

    def cost(process):
        return process.deviance + process.kernel.prior()[0]

    for fold in search.folds:
        assert cost(fold.kriging.process(kernel)) < cost(Process(fold.kriging.design, kernel)) - 1e-3


def test_the_criterion_allows_for_the_refit_when_a_row_is_left_out(monkeypatch):
    """A kernel that was fitted to all rows makes their errors look too small. The oracle fits it afresh."""
    monkeypatch.setattr("rbf_evo.kriging.evidence._PLAIN_ERROR", 1.0)
    monkeypatch.setattr("rbf_evo.kriging.evidence._EXPECTED_ERROR", 0.0)
    usual = Kernel.usual(6, "gaussian", False, "none", False)

    def log_error(rows, process_of):
        misses = []
        for place in range(18):
            own = process_of(replace(rows, rows=rows.rows[np.arange(18) != place], whole=rows))
            answer = own.unbent(own.means(own.design.view_of(own.kernel, rows.rows.X[[place]])))
            misses.append(answer - rows.rows.Y[place])
        return np.log(np.mean(np.square(misses))) / 2

    def log_errors(seed):
        X = design(18, 6, seed)
        rows = design_of(X, wave(X) + 0.1 * np.random.default_rng(seed).normal(size=18))
        process = likeliest(rows, usual, 100)[0]
        flattered = log_error(rows, lambda part: Process(part, process.kernel))
        return flattered, log_error(rows, lambda part: likeliest(part, usual, 100)[0]), criterion(process)

    flattered, refitted, ours = np.mean([log_errors(seed) for seed in range(5)], axis=0)
    assert abs(ours - refitted) < 0.5 * (refitted - flattered)


def test_the_criterion_integrates_over_the_kernels_numbers(rng, monkeypatch):
    """Occam's factor is the posterior's volume over the prior's. The oracle takes it by differences."""
    monkeypatch.setattr("rbf_evo.kriging.evidence._PLAIN_ERROR", 0.0)
    X = design(60, 3)
    rows = design_of(X, wave(X) + np.sin(5 * X[:, 2]) + 0.05 * rng.normal(size=60))
    process = likeliest(rows, Kernel.usual(3, "gaussian", False, "none", False), 100)[0]
    penalty, _, prior = process.kernel.prior()

    def gradient(vector):
        return Derivatives(Process(rows, process.kernel.with_vector(vector))).gradient()

    posterior = prior + slopes_by_differences(gradient, process.kernel.vector(), 1e-4)
    occam = (np.linalg.slogdet(posterior)[1] - np.linalg.slogdet(prior)[1]) / 2
    ours = 59 * (criterion(process) - np.log(rows.span[1][0])) - process.deviance - penalty
    assert ours == pytest.approx(occam, rel=0.1)


def test_weights_are_no_larger_than_the_precision_needs():
    x = np.linspace(0, 1, 40)[:, None]
    search = prepare(x, np.sin(3 * x[:, 0]), Config(), 0)
    kernel = Kernel.usual(1, "gaussian", False, "none", False)._replace(noise=np.full(1, -35.0))
    kernel = kernel._replace(scales=np.full(1, -1.5))
    tight, made = Process(search.whole.guide, kernel), search.whole.kriging.process(kernel)
    assert np.abs(made.weights).sum() < 0.1 * np.abs(tight.weights).sum()
    assert np.std(made.weights[:, 0] * made.left_out_variances) < 1e-5
    assert loosened(made) is made


def test_regularization_is_a_factor_on_a_kernels_noise():
    X, kernel = design(20, 2), Kernel.usual(2, "gaussian", False, "none", False)
    usual, tenfold = (
        prepare(X, wave(X), Config(regularization=it), 0).whole.kriging.process(kernel) for it in (1, 10)
    )
    assert tenfold.noises == pytest.approx(10 * usual.noises)


def test_a_short_wave_from_six_exact_points_a_cycle():
    x, grid = np.linspace(0, 1, 30)[:, None], np.linspace(0, 1, 500)[:, None]
    result = fit(x, np.cos(30 * x[:, 0]))
    assert result.config.validation == "leave_one_out"
    assert rmse(result.best, grid, np.cos(30 * grid[:, 0])) < 0.01
    assert rows_held(result.best, x) == 30


def test_a_noisy_yearly_cycle(rng):
    month = rng.permutation(168).astype(float)[:, None]
    truth = 3 * np.sin(month[:, 0] * np.pi / 6)
    assert rmse(fit(month[:130], truth[:130] + rng.normal(size=130)).best, month[130:], truth[130:]) < 1


@pytest.mark.parametrize(
    ("function", "limit"),
    [
        (lambda X: -((1 + 9 * X) ** [2, -1, 0.5, -1.5]).prod(axis=1), 0.001),
        (lambda X: np.sin(6 * X[:, 0]) + np.exp(2 * X[:, 1]) + (2 * X[:, 2] - 1) ** 4, 0.005),
        (lambda X: np.sin(X @ [3, -2, 2, 1]), 0.02),
        (lambda X: X @ [1, 2, 3, 4], 1e-4),
    ],
    ids=["power law", "sum of curves", "ridge", "plane"],
)
def test_structure_is_found_from_forty_rows(function, limit):
    X, fresh = design(40, 4), 0.02 + 0.96 * design(500, 4, 1)
    network = fit(1 + 9 * X, function(X)).best
    assert rmse(network, 1 + 9 * fresh, function(fresh)) < limit * function(fresh).std()


@pytest.mark.parametrize(("rows", "noise"), [(12, 0.05), (40, 0.02), (40, 1), (120, 0.05)])
def test_no_network_of_noisy_data_holds_a_row(rng, rows, noise):
    X, seen = design(rows, 2), []
    result = fit(X, wave(X) + noise * rng.normal(size=rows), callbacks=lambda it: seen.extend(it.population))
    assert [rows_held(it, X) for it in result.front + seen] == [0] * len(result.front + seen)
    assert result.best.n_units <= 64


@pytest.mark.parametrize(
    "target",
    [
        lambda x, noise: np.exp(8 * x + 0.05 * noise),
        lambda x, noise: (x > 0.5) * (x - 0.5) * (1 + 0.2 * noise),
    ],
    ids=["in proportion", "in half of the rows"],
)
def test_noise_that_spares_the_small_targets_is_still_noise(rng, target):
    X = design(50, 2)
    assert rows_held(fit(X, target(X[:, 0], rng.normal(size=50))).best, X) == 0


def test_narrow_units_leave_no_spike_between_noisy_rows():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3040, 1)) + 0.3 * rng.normal(size=(3040, 8))
        y = np.exp(0.3 * X[:, 0] + 0.3 * rng.normal(size=3040))
        assert fit(X[:40], y[:40]).best.predict(X[40:]).max() < 3 * y.max()


def test_free_units_win_on_a_step_among_many_rows():
    X, fresh = design(100, 2), design(2000, 2, 1)
    y, truth = (1.0 * (it @ [1, 0.5] > 0.7) for it in (X, fresh))
    kriged = fit(X, y, Config(initializer="kriging", mutation="change_kernel", crossover=None))
    assert rmse(fit(X, y).best, fresh, truth) < 0.9 * rmse(kriged.best, fresh, truth)


def test_one_noisy_output_among_exact_ones_keeps_the_rows_out(rng):
    X = design(50, 2)
    Y = np.column_stack([wave(X), X.sum(axis=1), X[:, 0] ** 2, X[:, 0] + 0.1 * rng.normal(size=50)])
    network, fresh = fit(X, Y).best, design(200, 2, 1)
    assert rows_held(network, X) == 0
    assert np.std(network.predict(fresh)[:, 0] - wave(fresh)) < 0.02


@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_band_and_the_stated_error_hold_on_new_rows(rng, noise, tmp_path):
    fresh, covered, ratios = design(500, 2, 99), [], []
    for seed in range(5):
        X = design(20, 2, seed)
        y, answers = (wave(it) + noise * rng.normal(size=len(it)) for it in (X, fresh))
        result = fit(X, y)
        result.best.save(tmp_path / "model.json")
        low, high = rbf_evo.load(tmp_path / "model.json").predict_interval(fresh)
        covered.append(np.mean((low <= answers) & (answers <= high)))
        ratios.append(rmse(result.best, fresh, answers) / result.account.error)
    assert 0.8 < np.mean(covered) < 0.99
    assert 0.5 < np.median(ratios) < 2


def test_the_band_is_narrow_at_exact_rows_and_wide_in_a_gap():
    x = np.r_[np.linspace(0, 0.3, 10), np.linspace(0.7, 1, 10)][:, None]
    at_row, in_gap, outside = fit(x, np.sin(20 * x[:, 0])).best.predict([x[4], [0.5], [3]], return_std=True)[
        1
    ]
    assert 10 * at_row < in_gap < outside


def test_a_field_shares_one_kernel():
    def field(X):
        return np.sin(X[:, :1] + (1 + X[:, 1:]) * np.linspace(0, 3, 60)) * np.linspace(0, 1, 60)

    X, fresh = design(40, 2), design(200, 2, 1)
    result = fit(X, field(X))
    assert rmse(result.best, fresh, field(fresh)) < 1e-3
    assert result.account.network.parts.shape == (60,)
    assert result.account.network.parts[0] == 0


def test_the_rows_are_held_only_if_exact(rng):
    X = design(200, 2)
    assert rows_held(fit(X, wave(X), generations=0).best, X) == 200
    assert rows_held(fit(X, wave(X) + 0.05 * rng.normal(size=200), generations=0).best, X) == 0
    assert rows_held(fit(X, wave(X), Config(validation=5, population=3), generations=0).best, X) == 0


@pytest.mark.parametrize(
    "settings", [{"norm": "euclidean"}, {"refine": None}, {"linear": False}, {"loss": "robust"}], ids=str
)
def test_no_kriging_network_is_made_that_a_setting_forbids(settings):
    X, seen = design(20, 2), []
    result = fit(X, wave(X), Config(population=2, depth=3, **settings), generations=0, callbacks=seen.append)
    assert result.config.validation is None
    assert not any(it.kernel for it in seen[0].population)


def test_kriging_networks_keep_to_the_units():
    X, seen = design(20, 2), []
    result = fit(
        X, wave(X), Config(units=(2, 6), population=2, depth=3), generations=0, callbacks=seen.append
    )
    assert any(it.kernel for it in seen[0].population)
    assert all(2 <= it.n_units <= 6 for it in [*seen[0].population, *result.front])


def test_what_it_can_honour_it_does():
    X = 1 + design(30, 2)
    network = fit(X, wave(X), Config(activation="matern", norm="diagonal", scaling="standard")).best
    assert (network.activation, network.norm_kind) == ("matern", "diagonal")
    assert not network.scaling.table[4].any()
    sized = fit(X, wave(X), Config(validation="leave_one_out", units=9))
    assert [network.n_units for network in sized.front] == [9]


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({"validation": "leave_one_out", "task": "classification"}, {}, "is for regression"),
        ({"validation": "leave_one_out"}, {"groups": np.arange(20) // 2}, "groups"),
        ({"validation": "leave_one_out", "linear": False}, {}, "the linear term"),
        ({"initializer": "kriging", "validation": 0}, {}, "validation='leave_one_out' asks for it"),
    ],
)
def test_settings_that_clash_are_named(settings, options, cause):
    X = design(20, 2)
    with pytest.raises((ValueError, RuntimeError), match=cause):
        fit(X, np.round(3 * wave(X)), Config(**settings), **options)


def test_a_run_repeats_from_its_config_on_any_workers_and_across_a_resume(rng, tmp_path):
    X = design(25, 2)
    y = wave(X) + 0.02 * rng.normal(size=25)
    whole = fit(X, y, generations=2, workers=1)
    assert bits(fit(X, y, whole.config, generations=2, workers=2)) == bits(whole)
    fit(X, y, generations=1, checkpoint=tmp_path / "run.ckpt")
    assert bits(fit(X, y, generations=2, checkpoint=tmp_path / "run.ckpt")) == bits(whole)


def test_an_earlier_network_may_join():
    X, fresh = design(30, 2), design(200, 2, 1)
    earlier = fit(X[:20], wave(X[:20])).best
    assert rmse(fit(X, wave(X), initial=[earlier]).best, fresh, wave(fresh)) < rmse(
        earlier, fresh, wave(fresh)
    )


def test_no_unit_sits_on_a_noisy_row_whose_inputs_are_tied_together(rng):
    x = rng.random((60, 1))
    search = prepare(np.hstack([x, 2 * x]), np.sin(5 * x[:, 0]) + 0.1 * rng.normal(size=60), Config(), 0)
    checks = search.whole.guide.checks
    assert np.abs(checks[:, None] - search.data.rows.X).max(axis=2).min() > 1e-4
