"""Equations, alone and beside data; and costs that give a vector of errors."""

import numpy as np
import pytest
from oracle import NORMS, PHI, slopes_by_differences
from samples import QUICK, bits, rmse
from scipy.integrate import solve_ivp

import rbf_evo
from rbf_evo import Config, Equation, Objective, evolve
from rbf_evo.operators.initializer import random_rows

SMALL, BOX = Config(units=(1, 12), depth=15, rounds=2), [(0, 1), (0, 2)]


def fit(X, y=None, config=SMALL, **options):
    return evolve(X, y, config=config, **{"seed": 0, "workers": 1, "generations": 1} | options)


def warmth(x):
    return np.sin(np.pi * x[:, 0]) * np.exp(-0.1 * np.pi**2 * x[:, 1])


def heat(du, d2u):
    return du[:, 1] - 0.1 * d2u[:, 0, 0]


def known(x, u):
    return u - warmth(x)


EDGES = [Equation(it, known) for it in ([(0, 1), (0, 0)], [(0, 0), (0, 2)], [(1, 1), (0, 2)])]
HEAT = Objective([Equation(BOX, heat), *EDGES], BOX)


def test_the_heat_equation_is_solved_and_its_fitness_is_true_of_new_points(rng):
    result, X = fit(HEAT), rng.random((20_000, 2)) * [1, 2]
    network = result.best
    assert rmse(network, X, warmth(X)) < 1e-4
    edges = [X * [1, 0], X * [0, 1], X * [0, 1] + [1, 0]]
    parts = [heat(network.gradient(X), network.hessian(X)), *(known(it, network.predict(it)) for it in edges)]
    assert 0.9 < result.rows[-1].fitness[0] / np.mean(np.square(parts), axis=1).sum() ** 0.5 < 1.5


def test_a_nonlinear_system_ties_its_outputs_together():
    def rates(u):
        return np.stack([u[..., 0] * (1 - u[..., 1]), u[..., 1] * (u[..., 0] - 1)], axis=-1)

    flow, start = (
        Equation([(0, 4)], lambda u, du: du[..., 0] - rates(u)),
        Equation([(0, 0)], lambda u: u - [2, 0.5]),
    )
    times = np.linspace(0, 4, 50)
    truth = solve_ivp(lambda _, u: rates(u), (0, 4), [2, 0.5], t_eval=times, rtol=1e-10, atol=1e-10).y.T
    assert rmse(fit(Objective([flow, start], [(0, 4)], outputs=2)).best, times[:, None], truth) < 1e-4


@pytest.mark.parametrize("beside", [None, "squared", "poisson"])
@pytest.mark.parametrize(("activation", "norm"), list(zip(PHI, 2 * list(NORMS), strict=False)))
def test_the_model_is_that_of_the_networks_own_derivatives(rng, activation, norm, beside):
    def residual(x, u, du, d2u):
        return np.c_[
            u[:, 0] * du[:, 1, 0] + d2u[:, 0, 0, 1] * x[:, 0], np.tanh(d2u[:, 1, 1, 1]) - du[:, 0, 1]
        ]

    X, config = rng.random((30, 2)), Config(activation=activation, norm=norm, units=3)
    equation = Equation(X, residual, weight=2)
    if beside:
        config = config.replace(loss=beside, validation=0)
        problem = rbf_evo.make_toolbox(X, np.exp(X), config, equations=[equation]).problem
    else:
        problem = rbf_evo.make_toolbox(Objective([equation], BOX, 2), config=config).problem
    individual = random_rows(rng=rng, problem=problem)
    individual.set_vector(individual.to_vector() + 0.1 * rng.normal(size=len(individual.to_vector())))
    fit = problem.collocation(individual)
    expected = residual(X, individual.predict(X), individual.gradient(X), individual.hessian(X))
    np.testing.assert_allclose(
        fit.current.residuals.reshape(2, -1) / fit.sampled[0].roots, expected.T, atol=1e-9
    )
    _, gradient, jacobian = fit.model(3)
    by_differences = slopes_by_differences(lambda it: fit.trial(it).residuals, fit.current.parameters)
    np.testing.assert_allclose(jacobian.T, by_differences, atol=1e-5 * np.abs(jacobian).max())
    by_differences = slopes_by_differences(lambda it: np.array(fit.trial(it).value), fit.current.parameters)
    np.testing.assert_allclose(gradient, by_differences, atol=1e-5 * np.abs(gradient).max())


def test_units_and_points_go_where_the_residual_is(rng):
    peak = Equation(BOX, lambda x, u: u - np.exp(-200 * np.square(x - [0.8, 0.4]).sum(axis=1)))
    problem = rbf_evo.make_toolbox(Objective([peak], BOX), config=SMALL).problem
    individual = problem.new_individual([[-1.0, 1.0]], 0.5)
    points = problem.equations[0].sample(individual, 400)
    near = np.linalg.norm(points.X - [0.8, 0.4], axis=1) < 0.1
    assert near.mean() > 0.1
    assert points.weights[near].sum() == pytest.approx(np.pi * 0.1**2 / 2, rel=0.3)
    problem.grow(individual, 1, rng)
    assert np.linalg.norm(individual.scaling.raw(individual.centers)[1] - [0.8, 0.4]) < 0.1
    problem.solve_weights(individual)
    new = individual.centers[1].copy()
    problem.select_units(individual, 1)
    assert np.array_equal(individual.centers, [new])


def test_an_equation_carries_data_to_where_there_is_none(rng):
    """All rows are from the start, so the second input is constant in them."""
    X, new = rng.random((40, 2)) * [1, 0], rng.random((500, 2)) * [1, 2]
    y = warmth(X) + 0.01 * rng.normal(size=40)
    network = fit(X, y, QUICK, equations=[Equation(BOX, heat), *EDGES[1:]]).best
    assert rmse(network, new, warmth(new)) < 0.02


def test_points_to_pass_through_may_have_values_of_their_own(wave):
    points, values = np.array([[0.0, 0, 0], [1, 1, 1]]), np.array([0.3, 0.1])
    network = fit(*wave, QUICK, equations=[Equation(points, lambda u: u - values, weight=100)]).best
    np.testing.assert_allclose(network.predict(points), values, atol=1e-3)
    assert rmse(network, *wave) < 0.2


def test_a_run_repeats_on_any_workers_and_resumes_with_the_same_equations_alone(tmp_path):
    config, path = SMALL.replace(units=(1, 5), depth=3), tmp_path / "run"
    whole = bits(fit(HEAT, config=config, generations=2))
    line = Objective([Equation(BOX, lambda x, du: du - x)], BOX)
    assert bits(fit(line, config=config, workers="processes:2")) == bits(fit(line, config=config))
    fit(HEAT, config=config, checkpoint=path)
    assert bits(fit(HEAT, config=config, generations=2, checkpoint=path, workers=2)) == whole
    for other, message in (
        (Equation(BOX, heat, 2), "equations was"),
        (Equation(BOX, known), "equation 0 changed"),
    ):
        with pytest.raises(ValueError, match=message):
            fit(Objective([other, *EDGES], BOX), config=config, checkpoint=path)


def test_a_study_and_a_warm_start_take_equations():
    configs = {"one": SMALL.replace(units=1, depth=3), "six": SMALL.replace(units=6, depth=10)}
    outcome = rbf_evo.compare(HEAT, configs, seeds=1, generations=0)
    assert outcome.scores("six")[0] < 0.1 * outcome.scores("one")[0]
    start = outcome.runs["six"][0].network
    again = fit(HEAT, config=SMALL.replace(units=6, depth=1, rounds=1), initial=[start], generations=0)
    assert again.rows[-1].fitness[0] < 1.05 * outcome.scores("six")[0]


@pytest.mark.parametrize(
    ("where", "residual", "message"),
    [
        (BOX, lambda u: u.sum(), "a value for each row"),
        (BOX, lambda x, u: u - x[:, :1], "a value for each row"),
        (BOX, lambda u: np.log(u), "equation 0 gives NaN or infinity at the start"),
        (BOX, lambda u: u - u.mean(), "rows depend on each other"),
        (BOX, lambda u: np.gradient(u), "rows depend on each other"),
        (BOX, lambda du: du[:, 2], "IndexError"),
        ([(0, 1)] * 3, known, "a list of 2 pairs"),
        ([(0, 1), (2, 0)], known, "input 1 has its low above its high"),
        ((0, 1), known, "could be either"),
        (BOX, lambda x, y: y, "can name x, u, du and d2u"),
        (BOX, lambda x: x, "must name u"),
    ],
)
def test_an_unfit_equation_is_refused_before_the_run(where, residual, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evolve(Objective([Equation(where, residual)], BOX), callbacks=[lambda _: pytest.fail("it ran")])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"refine": "lbfgs"}, "leave out refine='lbfgs'"),
        ({"refine": "least_squares"}, "needs an Objective with least_squares=True"),
        ({"units": 2000}, "4,000 parameters"),
        ({"loss": "max"}, "leave out loss"),
    ],
)
def test_settings_that_cannot_serve_equations_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        evolve(HEAT, config=Config(**settings))


def free_run(step):
    state, path = np.array([[0.1], [1.0], [-1.5]]), []
    for time in range(25):
        path.append(state := step(state).reshape(-1, 1) + 0.5 * np.sin(time))
    return np.array(path)


def test_a_free_running_model_is_identified_and_every_call_counts():
    seen, calls = free_run(lambda x: 0.9 * np.sin(x)), []

    def errors(network):
        calls.append(1)
        return free_run(network.predict) - seen

    result = evolve(Objective(errors, [(-2, 2)], least_squares=True), seed=0, evaluations=500)
    assert len(calls) == sum(result.logbook.select("nevals")) <= 500
    assert result.rows[-1].fitness[0] == pytest.approx(np.sqrt(np.mean(errors(result.best) ** 2)))
    assert result.rows[-1].fitness[0] < 1e-4


def test_least_squares_needs_a_vector():
    with pytest.raises(rbf_evo.OperatorError, match="must return an array of errors"):
        evolve(Objective(lambda network: 1.0, [(0, 1)], least_squares=True))
