"""What is plugged in is what runs."""

import functools
import random
import threading

import numpy as np
import pytest
from deap import tools
from samples import EXACT, QUICK, bits, rmse

from rbf_evo import Config, Operator, OperatorError, evolve
from rbf_evo.settings.operator import STAGES, BoundOperator


def wrapped(stage, operator):
    function = BoundOperator(stage, operator).function

    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return Operator(wrapper, operator.share, **operator.parameters)


@pytest.mark.parametrize("config", [QUICK, EXACT, QUICK.replace(validation=None, elite=1)])
@pytest.mark.parametrize("stage", STAGES)
def test_a_wrapped_built_in_gives_the_same_bits(wave, stage, config):
    plain = evolve(*wave, config, seed=0, generations=2)
    wrappers = {stage: [wrapped(stage, operator) for operator in getattr(plain.config, stage)]}
    settled = {"finish": plain.config.finish, "refine": plain.config.refine}
    again = evolve(*wave, config.replace(**settled | wrappers), seed=0, generations=2)
    assert bits(again)[:3] == bits(plain)[:3]
    assert all(it.name.endswith("wrapper") for it in getattr(again.config, stage))


@pytest.mark.parametrize("config", [QUICK, EXACT, QUICK.replace(validation=None, fitness="error")])
def test_the_results_config_is_settled_and_repeats_the_run(wave, config):
    result = evolve(wave[0], wave[1] > 0, config, seed=0, generations=2)
    assert "auto" not in result.config.to_dict().values()
    assert bits(
        evolve(wave[0], wave[1] > 0, Config(**result.config.to_dict()), seed=0, generations=2)
    ) == bits(result)


def test_no_regularization_is_the_limit_of_a_little(wave):
    none, little = (
        evolve(*wave, QUICK.replace(regularization=it), seed=0, generations=2) for it in (0, 1e-200)
    )
    np.testing.assert_allclose(none.best.predict(wave[0]), little.best.predict(wave[0]), atol=1e-9)


def test_a_users_fitness_is_that_of_the_returned_network_and_is_shown(wave):
    X, y = wave

    def pinball(network):
        misses = y - network.predict(X)
        return np.maximum(0.9 * misses, -0.1 * misses).mean()

    def shift(individual, *, rng):
        individual.bias += 0.2 * rng.normal()
        return (individual,)

    config = QUICK.replace(validation=None, refine=None, fitness=pinball, mutation=shift, crossover=None)
    result = evolve(X, y, config, seed=0, generations=30)
    assert result.rows[-1].fitness[0] == result.logbook[-1]["best"] == pytest.approx(pinball(result.best))
    assert 0.8 < np.mean(y < result.best.predict(X)) < 0.97
    assert "fitness" in str(result) and f"{pinball(result.best):.4g}" in str(result)


@pytest.mark.parametrize("finish", ["auto", "best", "refit", "distil"])
def test_without_a_refiner_no_centre_ever_moves(wave, finish):
    def on_rows(*, problem, rng):
        return problem.new_individual(problem.X[rng.choice(len(problem.X), 6, replace=False)])

    config = QUICK.replace(initializer=on_rows, refine=None, mutation="drop_unit", finish=finish)
    for network in evolve(*wave, config, seed=0, generations=2).front:
        centers = network.scaling.raw(network.centers)
        assert np.abs(centers[:, None] - wave[0]).sum(axis=2).min(axis=1).max() < 1e-9


def test_a_finisher_of_ones_own_trains_with_the_runs_refiners(wave):
    def mark(individual):
        individual.bias += 1
        return (individual,)

    def twice(individuals, *, ending):
        return ending.refine(ending.refine(individuals[0]))

    found, finished = (
        evolve(*wave, EXACT.replace(refine=mark, finish=it), seed=0, generations=0).best
        for it in ("best", twice)
    )
    assert finished.bias == pytest.approx(found.bias + 2)
    with pytest.raises(OperatorError, match="finish operator.*must return a network"):
        evolve(*wave, EXACT.replace(finish=lambda individuals: None), generations=0)


def test_the_front_is_every_non_dominated_tuple_and_survives_a_checkpoint(wave, tmp_path):
    everyone = set()

    def three(network):
        values = rmse(network, *wave), network.n_units, np.abs(network.predict(wave[0][:1]))[0]
        everyone.add(values)
        return values

    config = EXACT.replace(fitness=three, refine="gradient", survival=tools.selNSGA2)
    result = evolve(*wave, config, seed=0, generations=6)
    expected = {a for a in everyone if not any(b != a and all(np.less_equal(b, a)) for b in everyone)}
    assert {row.fitness for row in result.rows} == expected
    assert result.rows[-1].fitness == min(expected)
    assert [result.logbook[-1][key] for key in ("best", "best_2", "best_3")] == list(
        np.min([*everyone], axis=0)
    )
    for row in result.rows:
        assert three(row.network) == pytest.approx(row.fitness)
    config = config.replace(fitness=lambda it: (rmse(it, *wave), len(it), it.widths.max()))
    for generations in (2, 6):
        resumed = evolve(*wave, config, seed=0, generations=generations, checkpoint=tmp_path / "run")
    assert bits(resumed) == bits(evolve(*wave, config, seed=0, generations=6))


def test_a_lone_nan_stands_for_a_tuple_but_other_lengths_are_refused(wave):
    config = EXACT.replace(fitness=lambda it: np.nan if len(it) > 6 else (1 / len(it), 0, 0))
    assert evolve(*wave, config, seed=0, generations=2).best.n_units <= 6
    with pytest.raises(OperatorError, match="same number of objectives"):
        evolve(*wave, EXACT.replace(fitness=lambda it: (1.0,) * len(it)), seed=0)


def test_users_statistics_are_columns_and_chapters(wave):
    sizes, seen = tools.Statistics(len), []
    sizes.register("largest", max)
    logbook = evolve(*wave, QUICK, seed=0, generations=2, stats=sizes, callbacks=[seen.append]).logbook
    assert logbook.select("largest") == [max(map(len, it.population)) for it in seen]
    assert "largest" in str(logbook)
    chapters = evolve(
        *wave, QUICK, seed=0, generations=2, stats=tools.MultiStatistics(size=sizes)
    ).logbook.chapters
    assert chapters["size"].select("largest") == logbook.select("largest")


def greedy(individual, *, fitness):
    while True:
        fitness(individual)


@pytest.mark.parametrize("refine", ["gradient", greedy])
@pytest.mark.parametrize("budget", [3, 20, 101])
def test_a_budget_in_evaluations_is_used_up_and_never_passed(wave, tmp_path, budget, refine):
    calls = []

    def counted(individual, *, problem):
        calls.append(1)
        return problem.score(individual).loss

    config = EXACT.replace(fitness=counted, refine=refine)
    result = evolve(*wave, config, seed=0, evaluations=budget)
    assert len(calls) == sum(result.logbook.select("nevals")) == budget
    config = config.replace(fitness="loss")
    for evaluations in (budget // 2, budget):
        resumed = evolve(*wave, config, seed=0, evaluations=evaluations, checkpoint=tmp_path / "run")
    assert bits(resumed) == bits(evolve(*wave, config, seed=0, evaluations=budget))


def test_crossover_and_mutation_each_act_by_their_own_chance(wave):
    seen = []

    def cross(first, second):
        first.history = "x"
        return first, second

    def mutate(individual):
        individual.history = getattr(individual, "history", "") + "m"
        return (individual,)

    def fitness(individual):
        seen.append(vars(individual).pop("history", ""))
        return 1.0

    config = EXACT.replace(
        crossover=cross, mutation=mutate, refine=None, fitness=fitness, units=1, offspring=100
    )
    evolve(*wave, config.replace(crossover_share=0.5, mutation_share=0.8), seed=0, generations=6)
    shares = [seen[4:].count(history) / 600 for history in ("xm", "m", "x", "")]
    assert shares == pytest.approx([0.4, 0.4, 0.1, 0.1], abs=0.06)


@pytest.mark.parametrize("draw", [random.random, np.random.normal])
def test_a_refiner_that_draws_globally_repeats_on_any_workers(wave, draw):
    def jiggle(individual, *, rng):
        individual.centers += 0.1 * draw()
        return (individual,)

    config = EXACT.replace(refine=[jiggle, "gradient"])
    assert len({repr(bits(evolve(*wave, config, seed=0, generations=3, workers=n))) for n in (1, 2, 3)}) == 1


def test_a_refiner_that_starts_to_draw_later_is_refused(wave):
    def late(individual):
        individual.centers += random.random() if individual.birth[0] else 0
        return (individual,)

    with pytest.raises(OperatorError, match="'late' uses global randomness"):
        evolve(*wave, EXACT.replace(refine=late), seed=0, generations=3, workers=1)


def test_refiners_that_do_not_draw_run_side_by_side(wave):
    both = threading.Barrier(2, timeout=60)

    def meet(individual):
        if individual.birth[0]:
            both.wait()
        return (individual,)

    result = evolve(
        *wave, EXACT.replace(refine=meet, offspring=2, rounds=1), seed=0, generations=1, workers=2
    )
    assert result.logbook[-1]["nevals"] == 2 and not both.broken


def test_the_canonical_genetic_algorithm_goes_on_by_default(wave):
    config = Config(
        units=6,
        selection="roulette",
        elite=1,
        crossover="ordered_one_point",
        mutation="ordered_additive",
        refine=None,
    )
    errors = evolve(*wave, config, seed=0).logbook.select("best")
    assert len(errors) > 50 and errors[-1] < errors[2]
