"""What runs follows from the settings, never from a count of rows or from how an operator was spelled."""

import numpy as np
import pytest
from samples import QUICK, bits, rmse
from scipy.stats import qmc

from rbf_evo import Config, Objective, Operator, evolve, make_toolbox
from rbf_evo.operators import finish, fitness
from rbf_evo.problems.kriged import kernel_of
from rbf_evo.refine import gradient
from rbf_evo.searches.setup import prepare


def design(rows, seed=0):
    X = 1 + qmc.LatinHypercube(3, seed=seed).random(rows)
    return X, X[:, 0] ** 2 * np.sin(2 * X[:, 1]) / X[:, 2]


def idle_crossover(first, second):
    return first, second


def idle_mutation(individual):
    return (individual,)


@pytest.mark.parametrize("setting", [{"crossover": idle_crossover}, {"mutation": idle_mutation}], ids=min)
def test_an_operator_that_does_nothing_costs_nothing(setting):
    plain, idled = (evolve(*design(30), config, seed=0) for config in (Config(), Config(**setting)))
    assert idled.config.validation == plain.config.validation
    assert rmse(idled.best, *design(300, 1)) < 1.5 * rmse(plain.best, *design(300, 1))


@pytest.mark.parametrize("gene", ["centers", "widths", "weights", "bias"])
def test_an_edit_of_a_kriging_network_is_what_gets_judged(gene):
    made, judged = [], []

    def edit(individual):
        getattr(individual, gene)[0] *= 1.5
        made.append(getattr(individual, gene).tobytes())
        return (individual,)

    def watch(individual):
        if kernel_of(individual) is None:  # Or else the default refiner would rebuild it from its kernel.
            judged.append(getattr(individual, gene).tobytes())
        return (individual,)

    config = Config(
        initializer="kriging", mutation=edit, crossover=None, refine=watch, population=2, offspring=2
    )
    evolve(*design(20), config, seed=0, generations=1, workers=1)
    assert len(made) == 10
    assert set(made) <= set(judged)


def test_an_edit_of_the_kernel_rebuilds_the_network():
    def narrow(individual):
        individual.kernel.scales[:] += 1
        return (individual,)

    toolbox = make_toolbox(*design(20), Config(initializer="kriging", mutation=narrow, refine=idle_mutation))
    (parent,) = toolbox.population(1)
    (child,) = toolbox.mutate(toolbox.clone(parent))
    assert kernel_of(child).scales == pytest.approx(parent.kernel.scales + 1)
    assert not np.array_equal(child.predict([[1.5] * 3]), parent.predict([[1.5] * 3]))


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_settled_config_does_not_turn_on_one_more_row(rng, noise):
    X, y = design(501)
    y = y + noise * rng.normal(size=501)
    configs = [prepare(X[:rows], y[:rows], Config(), 0).config for rows in (30, 160, 161, 500, 501)]
    assert all(config == configs[0] for config in configs)


def test_the_first_generation_has_every_kind_of_candidate(rng):
    X, y = design(40)
    seen = []
    evolve(X, y + 0.1 * rng.normal(size=40), seed=0, generations=0, callbacks=seen.append)
    population = seen[0].population
    predictions = [it.predict(X) for it in population]
    plane = np.column_stack([X, np.ones(40)])
    curvatures = [np.std(it - plane @ np.linalg.lstsq(plane, it)[0]) for it in predictions]
    assert {kernel_of(it) is None for it in population} == {True, False}
    assert min(map(np.std, predictions)) < 0.01 * y.std()
    assert any(
        bent < 0.01 * y.std() < np.std(it) / 10 for bent, it in zip(curvatures, predictions, strict=True)
    )


@pytest.mark.parametrize(
    ("stage", "name", "function"),
    [("finish", "best", finish.best), ("fitness", "loss", fitness.loss), ("refine", "gradient", gradient)],
    ids=["finish", "fitness", "refine"],
)
def test_a_name_and_its_function_are_one_search(stage, name, function):
    spellings = name, function, Operator(function), f"{function.__module__}:{name}"
    config = QUICK.replace(validation=None)
    runs = [
        bits(evolve(*design(30), config.replace(**{stage: it}), seed=0, generations=1)) for it in spellings
    ]
    assert all(run == runs[0] for run in runs)


def test_rounds_stay_as_they_were_set():
    assert prepare(*design(20), Config(rounds=3), 0).config.rounds == 3
    task = Objective(lambda network: float(network.predict([[0.5]])[0] - 1) ** 2, inputs=[(0, 1)], outputs=1)
    assert evolve(task, config=Config(rounds=3, depth=8), seed=0, generations=1).config.rounds == 3
