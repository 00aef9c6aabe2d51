import random
import threading
from functools import partial

import numpy as np
import pytest
from deap import tools
from samples import EXACT, QUICK, bits, rmse

from rbf_evo import Config, Individual, Operator, OperatorError, check_operator, evolve


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"norm": "diagnal"}, "unknown norm 'diagnal': did you mean 'diagonal'"),
        ({"task": "ranking"}, "unknown task"),
        ({"units": (9, 2)}, "units must be"),
        ({"units": 0}, "units must be"),
        ({"units": 2.5}, "units must be"),
        ({"validation": 1}, "validation must be"),
        ({"regularization": -1}, "regularization must be"),
        ({"refine_share": 2}, "refine_share must be"),
        ({"population": True}, "population must be"),
        ({"bias": "no"}, "bias must be"),
        ({"mutation": "add_units"}, "did you mean 'add_unit'"),
        ({"mutation": "no_such_module:f"}, "cannot load the mutation operator 'no_such_module:f'"),
        ({"mutation": Operator("move_centers", stp=1)}, "did you mean 'step'"),
        ({"mutation": 3}, "mutation takes"),
        ({"crossover": lambda individual: (individual,)}, "does not fit its stage"),
        ({"selection": []}, "selection needs"),
        ({"popsize": 3}, "unknown setting 'popsize'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Config(**settings)


def test_config_is_frozen_and_survives_plain_data():
    config = Config(units=[2, 9], mutation=["add_unit", {"name": "move_centers", "share": 2, "step": 0.1}])
    assert Config(**config.to_dict()) == config
    with pytest.raises(AttributeError):
        config.units = 3


def test_a_users_function_runs_at_every_stage(wave):
    calls = set()

    def noting(stage, function):
        def operator(*arguments, rng, problem, mark):
            calls.add((stage, mark))
            return function(problem, *arguments)

        return Operator(operator, mark=7)

    stages = {
        "initializer": lambda problem: problem.new_individual(problem.X[:3]),
        "crossover": lambda problem, a, b: (a, b),
        "mutation": lambda problem, a: (a,),
        "selection": lambda problem, individuals, k: individuals[:k],
        "refine": lambda problem, a: (a,),
        "fitness": lambda problem, a: problem.score(a).loss,
        "survival": lambda problem, individuals, k: individuals[-k:],
        "finish": lambda problem, individuals: individuals[0],
    }
    evolve(
        *wave,
        QUICK.replace(**{stage: noting(stage, f) for stage, f in stages.items()}),
        seed=0,
        generations=2,
    )
    assert calls == {(stage, 7) for stage in stages}


def test_module_and_function_by_name(wave):
    named = EXACT.replace(mutation="rbf_evo.operators.mutation:add_unit")
    assert bits(evolve(*wave, named, seed=0, generations=2)) == bits(
        evolve(*wave, EXACT.replace(mutation="add_unit"), seed=0, generations=2)
    )


@pytest.mark.parametrize("config", [EXACT, QUICK])
def test_a_users_fitness_decides(wave, config):
    priced = config.replace(fitness=["loss", Operator("size", share=10)], mutation="drop_unit")
    assert evolve(*wave, priced, seed=0, generations=10).best.n_units == 1


def test_a_nan_fitness_never_wins(wave):
    def fitness(individual, *, problem):
        return np.nan if individual.n_units > 6 else problem.score(individual).loss

    assert evolve(*wave, EXACT.replace(fitness=fitness), seed=0, generations=4).best.n_units <= 6


@pytest.mark.parametrize(
    "selector",
    [
        partial(tools.selTournament, tournsize=3),
        partial(tools.selDoubleTournament, fitness_size=2, parsimony_size=1.4, fitness_first=True),
        *(
            getattr(tools, f"sel{name}")
            for name in ["Best", "Random", "Roulette", "NSGA2", "SPEA2", "Lexicase", "TournamentDCD"]
        ),
        tools.selAutomaticEpsilonLexicase,
        lambda individuals, k: tools.selTournament(individuals, k, 2),
    ],
)
def test_stock_selectors_repeat_and_leave_global_randomness_alone(wave, selector):
    runs = []
    for ambient in (1, 2):
        random.seed(ambient)
        before = random.getstate()
        runs.append(
            bits(evolve(*wave, EXACT.replace(population=5, selection=selector), seed=0, generations=3))
        )
        assert random.getstate() == before
    assert runs[0] == runs[1]


def test_a_stock_selector_is_not_disturbed_by_a_thread_that_draws(wave):
    config = EXACT.replace(selection=partial(tools.selTournament, tournsize=2))
    expected, done, draws = bits(evolve(*wave, config, seed=0, generations=5)), threading.Event(), []

    def draw():
        while not done.wait(1e-4):
            draws.append(random.random())

    random.seed(3)
    thread = threading.Thread(target=draw)
    thread.start()
    result = evolve(*wave, config, seed=0, generations=5)
    done.set()
    thread.join()
    alone = random.Random(3)
    assert bits(result) == expected
    assert draws == [alone.random() for _ in draws]


def no_tuple(individual):
    return individual


def wrong_shape(individual):
    individual.centers = np.vstack([individual.centers, individual.centers[:1]])
    return (individual,)


def makes_nan(individual):
    individual.widths[0] = np.nan
    return (individual,)


def raises(individual):
    raise KeyError("oops")


def aliasing(first, second):
    second.bias = first.bias
    return first, second


def global_numpy(individual):
    individual.centers += np.random.normal()
    return (individual,)


def global_python(individual):
    individual.centers += random.random()
    return (individual,)


def unseeded(individual):
    individual.centers += np.random.default_rng().normal()
    return (individual,)


FAULTS = [(no_tuple, "tuple"), (wrong_shape, "shape"), (makes_nan, "NaN"), (raises, "KeyError")]


@pytest.mark.parametrize(
    ("operator", "fault"),
    [
        *FAULTS,
        (aliasing, "alias"),
        (global_numpy, "global"),
        (global_python, "global"),
        (unseeded, "different results"),
    ],
)
def test_check_operator_names_the_fault(operator, fault):
    with pytest.raises(OperatorError, match=f"'{operator.__name__}'.*{fault}"):
        check_operator(operator)


@pytest.mark.parametrize(("operator", "fault"), FAULTS)
@pytest.mark.parametrize("stage", ["mutation", "refine"])
def test_a_run_names_the_failing_operator(wave, stage, operator, fault):
    with pytest.raises(OperatorError, match=f"{stage} operator '{operator.__name__}'.*{fault}"):
        evolve(*wave, QUICK.replace(**{stage: operator}), generations=1)


def test_an_operator_in_deaps_classic_style_repeats(wave):
    config = EXACT.replace(mutation=[global_numpy, global_python])
    assert bits(evolve(*wave, config, seed=0, generations=3)) == bits(
        evolve(*wave, config, seed=0, generations=3)
    )


def ruin(individual):
    individual.weights += 100
    return (individual,)


def test_shares_are_kept_to_or_follow_the_gain(wave):
    config = EXACT.replace(
        mutation=["add_unit", Operator(ruin, share=3)], crossover=None, refine=None, units=(1, 60)
    )
    fixed, adaptive = (
        evolve(*wave, config.replace(adapt_shares=on), seed=0, generations=8) for on in (False, True)
    )
    assert [(it.name, it.uses) for it in fixed.operators] == [("add_unit", 6), ("ruin", 18)]
    useful, useless = adaptive.operators
    assert useful.uses > useless.uses > 0
    assert useful.successes > 0 == useless.successes
    assert useful.gain_per_work > 0 == useless.gain_per_work


def test_an_individual_built_by_hand_joins_the_problem_or_is_refused(wave):
    def by_hand(*, problem, outputs=1):
        return Individual(
            problem.X[:6].round().astype(int), np.ones(6), np.ones((6, 3)), np.zeros((6, outputs))
        )

    X, y = 100 * wave[0] + 500, wave[1]
    result = evolve(X, y, EXACT.replace(initializer=by_hand), seed=0, generations=1)
    assert result.rows[-1].training_error == pytest.approx(rmse(result.best, X, y))
    with pytest.raises(OperatorError, match=r"'by_hand'.*weights has the shape \(6, 4\)"):
        evolve(X, y, EXACT.replace(initializer=Operator(by_hand, outputs=4)))


def test_a_mutation_sees_its_parents_fitness_and_may_pick_no_units(wave):
    seen = []

    def idle(individual):
        seen.append(individual.fitness.values[0])
        individual.remove_units([])
        individual.take_units(individual, [])
        return (individual,)

    result = evolve(*wave, QUICK.replace(mutation=idle), seed=0, generations=1)
    assert result.logbook[0]["min"] <= min(seen) <= max(seen) <= result.logbook[0]["max"]


def test_a_callback_cannot_damage_the_run(wave):
    def vandal(generation):
        generation.best.centers += 1

    assert bits(evolve(*wave, EXACT, seed=0, generations=2, callbacks=[vandal])) == bits(
        evolve(*wave, EXACT, seed=0, generations=2)
    )


@pytest.mark.parametrize("refine", [None, "three_step"])
def test_full_norms_are_used_without_a_gradient_refiner(wave, refine):
    config = EXACT.replace(norm="full", refine=refine, units=6)
    assert evolve(*wave, config, seed=0, generations=30).best.norm_kind == "full"
