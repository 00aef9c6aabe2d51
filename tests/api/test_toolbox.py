import multiprocessing
import pickle
import random

import numpy as np
import pytest
from deap import algorithms, base, creator, gp, tools
from samples import EXACT, QUICK, rmse

from rbf_evo import Individual, Operator, make_toolbox

LOOPS = {
    "eaSimple": lambda *start, **extras: algorithms.eaSimple(*start, 0.4, 0.5, 4, **extras),
    "eaMuPlusLambda": lambda *start, **extras: algorithms.eaMuPlusLambda(*start, 8, 8, 0.3, 0.6, 4, **extras),
    "eaMuCommaLambda": lambda *start, **extras: algorithms.eaMuCommaLambda(
        *start, 8, 12, 0.3, 0.6, 4, **extras
    ),
}


@pytest.fixture
def toolbox(wave):
    random.seed(0)
    return make_toolbox(*wave, EXACT)


def scored(toolbox, n=8):
    population = toolbox.population(n=n)
    for individual in population:
        individual.fitness.values = toolbox.evaluate(individual)
    return population


@pytest.mark.parametrize("loop", LOOPS)
def test_stock_loops_improve_and_every_fitness_is_its_genomes(wave, toolbox, loop):
    hall, population = tools.HallOfFame(3), scored(toolbox)
    start = min(individual.fitness.values for individual in population)[0]
    population, _ = LOOPS[loop](population, toolbox, halloffame=hall, verbose=False)
    assert hall[0].fitness.values[0] < start
    for individual in [*population, *hall]:
        assert individual.fitness.values == pytest.approx((rmse(individual, *wave), individual.n_units))


def test_nsga2_with_a_pareto_front_and_a_history(toolbox):
    history, front, population = tools.History(), tools.ParetoFront(), scored(toolbox)
    toolbox.register("select", tools.selNSGA2)
    toolbox.decorate("mate", history.decorator)
    toolbox.decorate("mutate", history.decorator)
    history.update(population)
    LOOPS["eaMuPlusLambda"](population, toolbox, halloffame=front, verbose=False)
    sizes = [len(individual) for individual in front]
    assert len(sizes) > 1 and sizes == sorted(sizes, reverse=True)
    assert history.genealogy_history[front[0].history_index] == front[0]
    assert history.getGenealogy(front[0])[front[0].history_index]


def test_mig_ring(toolbox):
    islands = [scored(toolbox, 4) for _ in range(3)]
    emigrant = tools.selBest(islands[0], 1)[0]
    tools.migRing(islands, 1, tools.selBest)
    assert emigrant in islands[1] and emigrant not in islands[0]


def test_a_spawned_pool_gives_the_serial_result(wave):
    def run(mapper):
        random.seed(1)
        toolbox = make_toolbox(*wave, QUICK.replace(mutation=["add_unit", lambda it: (it,)]))
        toolbox.register("map", mapper)
        population, _ = LOOPS["eaSimple"](toolbox.population(4), toolbox, verbose=False)
        refined = [individual for (individual,) in toolbox.map(toolbox.refine, population)]
        return refined, list(toolbox.map(toolbox.evaluate, refined))

    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert run(pool.map) == run(map)


def test_evaluate_is_pure_and_refine_returns_its_work(toolbox):
    individual = toolbox.individual()
    before, (error, _) = pickle.dumps(individual), toolbox.evaluate(individual)
    assert pickle.dumps(individual) == before
    (refined,) = toolbox.refine(individual)
    assert not refined.fitness.valid
    assert toolbox.evaluate(refined)[0] < error


def test_a_broken_network_gets_a_finite_penalty_on_every_objective(toolbox):
    population, hall = scored(toolbox), tools.HallOfFame(1)
    population[-1].weights[0] = np.nan
    population[-1].fitness.values = toolbox.evaluate(population[-1])
    hall.update(population)
    tools.emo.assignCrowdingDist(population)
    assert all(1e50 < value < np.inf for value in population[-1].fitness.values)
    assert hall[0].fitness.values[0] < 1
    assert not np.isnan([individual.fitness.crowding_dist for individual in population]).any()


def test_clones_are_equal_independent_and_whole(toolbox):
    first, other = scored(toolbox, 2)
    first.history_index, first.notes = 5, [1]
    clone = toolbox.clone(first)
    assert (clone == first) is True and (other == first) is False and (first == "x") is False
    assert (clone.fitness.values, clone.history_index, clone.notes) == (first.fitness.values, 5, [1])
    assert clone.notes is not first.notes and clone.scaling is first.scaling
    clone.centers[0] += 1
    del clone.fitness.values
    assert clone != first and first.fitness.valid


def test_selectors_with_conditions(wave, toolbox):
    population = scored(toolbox, 6)
    assert len(tools.selDoubleTournament(population, 3, 2, 1.4, True)) == 3
    clones = [toolbox.clone(individual) for individual in population]  # These have no crowding distance.
    assert len(make_toolbox(*wave, EXACT.replace(selection=tools.selTournamentDCD)).select(clones, 7)) == 7
    picks = make_toolbox(*wave, EXACT.replace(selection=tools.selRoulette)).select(population, 200)
    assert np.mean([it.fitness.values[0] for it in picks]) < np.mean(
        [it.fitness.values[0] for it in population]
    )


def test_mating_an_alias_with_itself(toolbox):
    individual = toolbox.individual()
    first, second = toolbox.mate(individual, individual)
    assert not np.shares_memory(first.centers, second.centers)


def test_pickle_keeps_the_class_and_creator_can_subclass(wave, toolbox):
    individual = scored(toolbox, 1)[0]
    copy = pickle.loads(pickle.dumps(individual))
    assert type(copy) is Individual and type(copy.fitness) is type(individual.fitness) and copy == individual
    creator.create("ErrorOnly", base.Fitness, weights=(-1.0,))
    creator.create("Tagged", Individual, fitness=creator.ErrorOnly, tags=list)
    own = make_toolbox(*wave, EXACT, individual_class=creator.Tagged)
    population, _ = LOOPS["eaSimple"](own.population(4), own, verbose=False)
    assert {(type(it), type(it.fitness), len(it.fitness.values)) for it in population} == {
        (creator.Tagged, creator.ErrorOnly, 1)
    }


def test_the_toolbox_survives_plain_pickle(toolbox):
    individual = toolbox.individual()
    assert pickle.loads(pickle.dumps(toolbox)).evaluate(individual) == toolbox.evaluate(individual)


def test_a_baldwinian_toolbox_scores_a_refined_copy(wave):
    toolbox = make_toolbox(*wave, EXACT.replace(lamarckian=False))
    (individual,) = toolbox.population(1)
    before = toolbox.clone(individual)
    assert toolbox.evaluate(individual)[0] < 0.5 * rmse(individual, *wave)
    assert individual == before


def test_an_individual_of_another_problem_is_refused(wave, toolbox):
    with pytest.raises(RuntimeError, match="does not have the inputs and outputs of this problem"):
        make_toolbox(wave[0], np.arange(160) % 5, EXACT.replace(task="classification")).refine(
            toolbox.individual()
        )


def test_penalties_decorate_evaluate_for_any_number_of_objectives(wave):
    toolbox = make_toolbox(*wave, EXACT.replace(fitness=lambda it: (1, 2, len(it))))
    small, large = toolbox.individual(2), toolbox.individual(0)
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda it: len(it) < 4, 50, len))
    assert (toolbox.evaluate(small), toolbox.evaluate(large)) == ((1, 2, 1), (58, 58, 58))
    toolbox = make_toolbox(*wave, EXACT)
    small, large = toolbox.individual(2), toolbox.individual(0)
    expected = toolbox.evaluate(small)
    toolbox.decorate("evaluate", tools.ClosestValidPenalty(lambda it: len(it) < 4, lambda it: small, 1))
    assert toolbox.evaluate(large) == expected


def test_a_static_limit_holds_through_a_stock_loop_and_finish(wave):
    random.seed(0)
    toolbox = make_toolbox(*wave, EXACT.replace(initializer=Operator("random_rows", units=3)))
    for name in ("mate", "mutate", "refine"):
        toolbox.decorate(name, gp.staticLimit(len, 4))
    population, _ = LOOPS["eaMuPlusLambda"](toolbox.population(8), toolbox, verbose=False)
    assert max(map(len, population)) == 4
    assert rmse(toolbox.finish(population), *wave) == pytest.approx(
        min(it.fitness.values for it in population)[0]
    )


def test_a_decorator_sees_only_the_callers_arguments(toolbox):
    seen = []

    def spy(function):
        return lambda *arguments: seen.append(len(arguments)) or function(*arguments)

    first, second = population = scored(toolbox, 2)
    calls = {"finish": [population], "select": [population, 1], "survive": [population, 1], "individual": []}
    calls |= {
        "population": [1],
        "evaluate": [first],
        "mate": [first, second],
        "mutate": [first],
        "refine": [first],
    }
    for name, arguments in calls.items():
        toolbox.decorate(name, spy)
        getattr(toolbox, name)(*arguments)
    assert seen == [len(arguments) for arguments in calls.values()]


def test_finish_respects_a_penalty_and_otherwise_fits_all_rows(wave):
    random.seed(0)
    toolbox = make_toolbox(*wave, QUICK.replace(depth=40))
    population = scored(toolbox)
    assert rmse(toolbox.finish(population), *wave) < min(rmse(it, *wave) for it in population)
    toolbox = make_toolbox(*wave, EXACT)
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda it: len(it) < 4, 50))
    assert toolbox.finish(scored(toolbox)).n_units < 4
