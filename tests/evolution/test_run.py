import pickle
import random

import numpy as np
import pytest
from deap import tools
from samples import EXACT, QUICK, bits, rmse, two_spirals

from rbf_evo import Config, average, evolve, load


def test_the_result_tells_the_truth(wave):
    result = evolve(*wave, QUICK, seed=0, generations=3)
    sizes = [network.n_units for network in result.front]
    assert sizes == sorted(set(sizes))
    assert result.best in result.front
    assert isinstance(result.logbook, tools.Logbook)
    assert result.logbook.select("gen") == [0, 1, 2, 3]
    assert result.logbook.select("min") == sorted(result.logbook.select("min"), reverse=True)
    for network, training, *_ in result.rows:
        assert training == pytest.approx(rmse(network, *wave))
    text = str(result)
    assert text.count("*") == 2 and "validation RMSE" in text and "generations" in text and "test" not in text


def test_one_seed_gives_one_result_and_global_randomness_is_left_alone(wave):
    runs = []
    for ambient, seed in ((1, 0), (2, 0), (2, 1)):
        random.seed(ambient)
        np.random.seed(ambient)
        before = pickle.dumps((random.getstate(), np.random.get_state()))
        runs.append(bits(evolve(*wave, QUICK, seed=seed, generations=2)))
        assert pickle.dumps((random.getstate(), np.random.get_state())) == before
    assert runs[0] == runs[1] != runs[2]


def test_an_unseeded_run_reports_the_seed_that_repeats_it(wave):
    first = evolve(*wave, QUICK, generations=1)
    assert bits(evolve(*wave, QUICK, seed=first.seed, generations=1)) == bits(first)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"generations": 0}, "generations"),
        ({"evaluations": 9}, "evaluations"),
        ({"max_time": 0}, "max_time"),
        ({"target_error": 0.2}, "target_error"),
        ({"callbacks": [lambda generation: generation.number == 2], "generations": 9}, "callback"),
        ({}, "stagnation"),
    ],
)
def test_each_way_to_stop_is_named(wave, arguments, reason):
    assert evolve(*wave, EXACT.replace(units=4), seed=0, **arguments).stopped == reason


def test_a_budget_replaces_the_default_rule_and_an_impossible_target_still_ends(wave, monkeypatch):
    monkeypatch.setattr("rbf_evo.evolution.budget._PATIENCE_FOR_TARGET", (50, 0.01, 2000, 1e6, 0))
    config = EXACT.replace(units=1, offspring=1)
    assert len(evolve(*wave, config, seed=0, generations=60).logbook) == 61
    assert evolve(*wave, config, seed=0, target_error=0).stopped == "stagnation"


def test_target_error_is_in_the_targets_own_units(wave):
    X, y = wave[0], 1000 * wave[1]
    assert rmse(evolve(X, y, EXACT, seed=0, target_error=60).best, X, y) <= 60


def test_two_spirals_with_eleven_units():
    X, y = two_spirals()
    best = evolve(
        X, y, Config(units=11, norm="full", validation=0, regularization=0), seed=0, target_error=0
    ).best
    assert best.n_units == 11
    assert (best.predict(X) == y).all()


def test_progress_shows_on_a_terminal_only(wave, capsys, monkeypatch):
    evolve(*wave, QUICK, generations=1)
    capsys.readouterr()
    evolve(*wave, QUICK, generations=1)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    evolve(*wave, QUICK, generations=1)
    assert "\rgeneration 0: best validation error" in capsys.readouterr().err


def test_many_outputs_keep_their_units_and_a_constant_one_stays_constant(wave):
    X, y = wave
    Y = np.column_stack([1e6 * y, 1e-6 * X[:, 0] + 5, np.full(len(y), 7.0)])
    predicted = evolve(X, Y, QUICK.replace(depth=60), seed=0, generations=1).best.predict(X)
    assert (np.abs(predicted - Y).mean(axis=0) <= 0.2 * Y.std(axis=0)).all()


def test_without_bias_and_linear_term_the_network_is_formula_three(wave):
    best = evolve(*wave, QUICK.replace(bias=False, linear=False), seed=0, generations=1).best
    assert not best.bias.any() and not best.linear.any()


@pytest.mark.parametrize("units", [3, (2, 5)])
@pytest.mark.parametrize("norm", ["euclidean", "diagonal"])
def test_size_and_norm_settings_hold_for_the_whole_front(wave, units, norm):
    config = QUICK.replace(units=units, norm=norm)
    for network in evolve(*wave, config, seed=0, generations=2).front:
        assert config.unit_range[0] <= network.n_units <= config.unit_range[1]
        assert network.norm_kind in ("euclidean", norm)


def test_networks_of_two_runs_average_and_survive_saving(wave, tmp_path):
    X, y = wave
    networks = [evolve(X, y, QUICK, seed=seed, generations=0).best for seed in (0, 1)]
    average(networks).save(tmp_path / "both.json")
    np.testing.assert_allclose(
        load(tmp_path / "both.json").predict(X), np.mean([it.predict(X) for it in networks], axis=0)
    )


def test_a_saved_network_seeds_a_run_on_other_data(wave):
    X, y = wave
    earlier = evolve(X, y, EXACT, seed=0, generations=4).best
    rows = X[:, 0] > -1
    result = evolve(X[rows], y[rows], EXACT.replace(refine=None), seed=0, generations=0, initial=[earlier])
    assert rmse(result.best, X[rows], y[rows]) <= rmse(earlier, X[rows], y[rows])
    with pytest.raises(ValueError, match="takes 3 inputs, but X gives 2"):
        evolve(X[:, :2], y, initial=[earlier])


def test_migration_carries_the_best_round_the_ring(wave):
    def copies_of_the_best(interval):
        seen = []
        config = EXACT.replace(
            islands=3, migration_interval=interval, crossover=None, mutation=None, refine=None
        )
        evolve(*wave, config, seed=0, generations=2, callbacks=[seen.append])
        islands = [seen[-1].population[start : start + 4] for start in (0, 4, 8)]
        return sum(seen[-1].best in island for island in islands)

    assert (copies_of_the_best(1), copies_of_the_best(5)) == (3, 1)


def test_baldwinian_search_keeps_the_genes_but_returns_the_refined_network(wave):
    seen = []
    result = evolve(*wave, EXACT.replace(lamarckian=False), seed=0, generations=2, callbacks=[seen.append])
    fittest = seen[-1].population[0]
    assert rmse(fittest, *wave) > 1.5 * fittest.fitness.values[0]
    assert rmse(result.best, *wave) == pytest.approx(fittest.fitness.values[0])


def test_refine_share_is_the_share_of_children_refined(wave):
    config = EXACT.replace(refine="weights", refine_share=0.25, rounds=1, offspring=20)
    (report,) = (it for it in evolve(*wave, config, seed=0, generations=10).operators if it.stage == "refine")
    assert 35 < report.uses < 70


def test_the_canonical_genetic_algorithm_makes_progress(wave):
    config = EXACT.replace(
        units=6, population=16, offspring=15, elite=1, refine=None,
        selection="roulette", crossover="ordered_one_point", mutation="ordered_additive",
    )  # fmt: skip
    errors = evolve(*wave, config, seed=0, generations=40).logbook.select("min")
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.95 * errors[0]


def test_many_rows_are_searched_on_a_sample_and_finished_on_all(rng):
    X, sizes = rng.normal(size=(5000, 2)), []

    def spy(individual, *, problem):
        sizes.append(len(problem.X))
        return (individual,)

    config = QUICK.replace(search_rows=500, refine=["gradient", spy], finish="refit")
    evolve(X, np.sin(X[:, 0]), config, seed=0, generations=0)
    assert max(sizes[:-1]) < 600 and sizes[-1] == 5000


def test_wide_data_avoids_full_norms_and_an_impossible_request_is_refused(rng):
    X = rng.normal(size=(40, 500))
    assert evolve(X, X[:, 0], QUICK, seed=0, generations=0).best.compact_norms.ndim == 2
    with pytest.raises(MemoryError, match=r"about [\d,]+ GB.*norm='diagonal'"):
        evolve(np.tile(X, 20), X[:, 0], Config(norm="full"))
