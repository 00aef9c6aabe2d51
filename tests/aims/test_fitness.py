"""A fitness of one's own: its rows, and the local search that serves it."""

import numpy as np
import pandas as pd
import pytest
from samples import QUICK, rmse

from rbf_evo import Config, Objective, compare, evolve


def pinball(network, X, y):
    misses = y - network.predict(X)
    return np.maximum(0.9 * misses, -0.1 * misses).mean()


def test_an_open_refiner_climbs_the_fitness_and_not_the_loss(rng):
    X = rng.random((500, 1))
    y = np.sin(5 * X[:, 0]) + 0.4 * rng.normal(size=500)
    network = evolve(X, y, Config(fitness=pinball, units=(1, 5)), seed=0, generations=3).best
    assert np.mean(y < network.predict(X)) == pytest.approx(0.9, abs=0.05)


def test_a_fitness_that_agrees_with_the_loss_keeps_its_gradient(wave):
    own, plain = (
        evolve(*wave, Config(fitness=it, units=8, validation=0, population=3), seed=0, generations=0).best
        for it in (rmse, "loss")
    )
    assert rmse(own, *wave) < 1.1 * rmse(plain, *wave)


def test_local_search_gets_the_training_rows_and_the_score_the_others(rng):
    table = pd.DataFrame({"x": rng.random(60), "town": ["Brno", "Plzeň"] * 30})
    y, seen = np.arange(60) / 7, set()

    def fitness(network, X, y):
        seen.add(frozenset(y))
        return rmse(network, X, y)

    config, held = QUICK.replace(fitness=fitness, validation=None), (table[45:], y[45:])
    result = evolve(table[:45], y[:45], config, validation_data=held, seed=0, generations=0, workers=1)
    assert seen == {frozenset(y[:45]), frozenset(y[45:])}
    assert result.rows[-1].fitness[0] == pytest.approx(rmse(result.best, *held))


def test_repeated_rows_are_repeated_and_other_weights_must_be_named(wave):
    X, y = (np.r_[it, it[:40]] for it in wave)
    config, weights = QUICK.replace(validation=0, refine=None), np.linspace(1, 2, 200)
    result = evolve(X, y, config.replace(fitness=pinball), seed=0, generations=0)
    assert result.rows[-1].fitness[0] == pytest.approx(pinball(result.best, X, y))
    with pytest.raises(ValueError, match="must name sample_weight too"):
        evolve(X, y, config.replace(fitness=pinball), sample_weight=weights)

    def weighted(network, X, y, sample_weight):
        return np.average(network.predict(X) != y, weights=sample_weight)

    labels = np.where(y > 0, "up", "down")
    result = evolve(X, labels, config.replace(fitness=weighted), sample_weight=weights, seed=0, generations=0)
    assert result.rows[-1].fitness[0] == pytest.approx(weighted(result.best, X, labels, weights))


def test_a_study_keeps_its_test_rows_from_it_and_notes_a_fitness_that_holds_its_own(wave):
    seen = []

    def fitness(network, X, y):
        seen.append(set(y))
        return rmse(network, X, y)

    options = {"seeds": 1, "generations": 0, "workers": 1}
    outcome = compare(*wave, {"named": QUICK.replace(fitness=fitness)}, **options)
    assert len(seen[-1]) == 32 and all(it == seen[-1] or not it & seen[-1] for it in seen)
    assert "has seen them" not in str(outcome)
    configs = {"closed": QUICK.replace(fitness=lambda it, X=wave[0]: rmse(it, X, wave[1])), "plain": QUICK}
    assert "The fitness of 'closed' does not name `X` and `y`" in str(compare(*wave, configs, **options))


def test_an_objective_has_no_rows_to_name():
    with pytest.raises(ValueError, match="no rows or targets, so leave out fitness"):
        evolve(Objective(lambda network: 0.0, [(0, 1)]), config=Config(fitness=pinball))
