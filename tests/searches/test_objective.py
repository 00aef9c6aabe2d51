"""Runs with no data set."""

import random
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from deap import algorithms, tools

import rbf_evo
from rbf_evo import Config, Objective, OperatorError, evolve
from rbf_evo.genome.fitness import WORST

GRID = np.linspace(-3, 3, 25)[:, None]
SHORT = Config(depth=24)


def misfit(network):
    return float(np.mean((network.predict(GRID) - np.sin(2 * GRID[:, 0])) ** 2))


def noisy_misfit(network, *, rng):
    rows = rng.uniform(-3, 3, (8, 1))
    return np.mean((network.predict(rows) - np.sin(2 * rows[:, 0])) ** 2)


STEADY, NOISY = Objective(misfit, [(-3, 3)]), Objective(noisy_misfit, [(-3, 3)])


def counted(cost):
    calls = []

    def counting(network, *, rng):
        calls.append(rng.random())
        return cost(network, rng=rng) if cost is noisy_misfit else cost(network)

    return Objective(counting, [(-3, 3)]), calls


def same(a, b):
    return a.best.weights.tolist() == b.best.weights.tolist() and a.logbook == b.logbook


@pytest.mark.parametrize(("task", "calls"), [(STEADY, 1500), (NOISY, 3000)])
def test_it_learns_a_curve_from_its_cost_alone(task, calls):
    assert misfit(evolve(task, seed=0, evaluations=calls).best) < 0.02  # A straight line leaves 0.42.


def test_a_steady_cost_is_reported_exactly_and_never_gets_worse():
    result = evolve(STEADY, config=SHORT, seed=0, generations=8)
    assert [row.fitness for row in result.rows] == [(misfit(it), it.n_units) for it in result.front]
    best = result.logbook.select("best")
    assert best == sorted(best, reverse=True) and best[-1] == misfit(result.best) < best[0]


@pytest.mark.parametrize("cost", [misfit, noisy_misfit])
@pytest.mark.parametrize("limit", [1, 41, 52, 133])
@pytest.mark.parametrize(
    "settings", [{}, {"finish": "refit"}, {"population": 4, "islands": 2}, {"refine": None}]
)
def test_the_cost_is_never_called_more_than_allowed(cost, limit, settings):
    task, calls = counted(cost)
    result = evolve(task, config=SHORT.replace(**settings), seed=0, evaluations=limit)
    assert sum(result.logbook.select("nevals")) <= len(calls) <= limit
    assert "finish" in settings or sum(result.logbook.select("nevals")) == len(calls)


def test_rivals_meet_the_same_random_numbers_and_later_ones_new_numbers():
    task, calls = counted(noisy_misfit)
    ends = []
    evolve(task, config=SHORT, seed=0, generations=2, callbacks=[lambda _: ends.append(len(calls))])
    first, second = calls[ends[0] : ends[1]], calls[ends[1] : ends[2]]
    # Two batches of twelve samples, and three trials for each of two parents and their child.
    assert sorted(Counter(first).values()) == [3, 3, 3, 12, 12] and not set(first) & set(second)


def test_luck_is_neither_chosen_nor_reported():
    dice, values = np.random.default_rng(0), []

    def gamble(network):  # Noise that no common random numbers cancel.
        values.append(10 * misfit(network) + dice.normal())
        return values[-1]

    result = evolve(Objective(gamble, [(-3, 3)]), seed=0, evaluations=1500)
    true = 10 * misfit(result.best)
    assert true < 2.1 and abs(result.rows[-1].fitness[0] - true) < 0.6 < true - min(values)


def test_one_lucky_call_does_not_meet_a_target():
    task = Objective(lambda network, *, rng: 3 + 3 * rng.normal() * np.sign(network.bias[0]), [(0, 1)])
    assert evolve(task, config=SHORT, seed=0, generations=6, target_error=0.5).stopped == "generations"
    assert evolve(NOISY, seed=0, evaluations=3000, target_error=0.1).stopped == "target_error"


def test_noise_from_the_global_generators_is_noticed_and_repeats():
    task = Objective(lambda network: misfit(network) + random.random() + np.random.rand(), [(-3, 3)])
    first, second = (evolve(task, config=SHORT, seed=0, generations=2) for _ in range(2))
    assert same(first, second) and first.logbook[1]["nevals"] == 24 + 9


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_cost_that_is_no_number_is_the_worst(bad):
    task = Objective(lambda network: bad if network.linear[0, 0] > 0 else misfit(network), [(-3, 3)])
    result = evolve(task, config=SHORT, seed=0, generations=5)
    assert result.rows[-1].fitness[0] == misfit(result.best) < WORST and result.best.linear[0, 0] <= 0


class Fuse:
    calls, limit = 0, 0


def fragile(network, *, rng):
    Fuse.calls += 1
    if Fuse.calls == Fuse.limit:
        raise ZeroDivisionError("the simulator broke")
    return noisy_misfit(network, rng=rng)


def test_a_cost_that_raises_is_named_and_the_run_resumes(tmp_path):
    task, run = Objective(fragile, [(-3, 3)]), {"config": SHORT, "seed": 1, "evaluations": 300}
    Fuse.calls, Fuse.limit = 0, 150
    with pytest.raises(OperatorError, match="'cost' failed with ZeroDivisionError: the simulator broke"):
        evolve(task, checkpoint=tmp_path / "run", **run)
    resumed = evolve(task, checkpoint=tmp_path / "run", **run)
    assert Fuse.calls < 300 + 40 and same(resumed, evolve(NOISY, **run))
    with pytest.raises(ValueError, match="of another run"):
        evolve(Objective(fragile, [(-3, 4)]), checkpoint=tmp_path / "run", **run)


def test_a_larger_budget_extends_a_run(tmp_path):
    evolve(NOISY, config=SHORT, seed=1, evaluations=150, checkpoint=tmp_path / "run")
    extended = evolve(NOISY, config=SHORT, evaluations=300, checkpoint=tmp_path / "run")
    assert same(extended, evolve(NOISY, config=SHORT, seed=1, evaluations=300))


@pytest.mark.parametrize("config", [SHORT, SHORT.replace(population=16)])
@pytest.mark.parametrize("workers", [3, "processes:2"])
def test_workers_change_no_result(workers, config):
    task = Objective(lambda network, *, rng: abs(network.predict([[rng.normal()]])[0] - 1), [(-3, 3)])
    run = {"config": config, "seed": 2, "generations": 2}
    assert same(evolve(task, workers=workers, **run), evolve(task, **run))


def test_the_cost_stays_on_the_callers_thread_unless_workers_are_given():
    threads = []
    task = Objective(lambda network: threads.append(threading.get_ident()) or misfit(network), [(-3, 3)])
    evolve(task, config=SHORT, seed=0, generations=1)
    assert set(threads) == {threading.get_ident()}


def test_the_first_generation_and_local_search_both_run_side_by_side():
    met, company, numbers = [], threading.Barrier(2, timeout=20), iter(range(1000))

    def cost(network):
        if next(numbers) in (10, 11, 46, 47):  # Two founders, and two samples of a batch.
            met.append(company.wait())
        return misfit(network)

    with ThreadPoolExecutor(3) as pool:
        evolve(Objective(cost, [(-3, 3)]), config=SHORT, seed=0, generations=1, workers=pool)
    assert len(met) == 4


def test_several_objectives_give_a_front():
    def costs(network):
        answers = network.predict(GRID)
        return float(np.mean((answers - 1) ** 2)), float(np.mean((answers + 1) ** 2))

    result = evolve(Objective(costs, [(-3, 3)]), config=SHORT, seed=0, evaluations=1200)
    values = np.array([row.fitness for row in result.rows])
    assert values.tolist() == [list(costs(network)) for network in result.front]
    assert (np.diff(values[:, 0]) < 0).all() and (np.diff(values[:, 1]) > 0).all()
    # On the true front, the roots add up to 2.
    assert len(values) > 4 and np.median(np.sqrt(values).sum(axis=1)) < 2.2 and values.min(axis=0).max() < 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"units": 3, "norm": "full"},
        {"norm": "euclidean", "linear": False, "bias": False, "activation": "matern"},
    ]
    + [{"lamarckian": False}, {"survival": tools.selNSGA2, "population": 4}, {"initializer": "random_rows"}],
)
def test_settings_are_kept(settings):
    task = Objective(
        lambda net: np.square(net.predict(GRID * [1, -2]) - [1, 2]).mean(), [(-3, 3), (-6, 6)], 2
    )
    result = evolve(task, config=SHORT.replace(**settings), seed=0, generations=6)
    network = result.best
    assert task.cost(network) == result.rows[-1].fitness[0] < result.logbook[0]["best"]
    assert network.n_units == settings.get("units", network.n_units)
    assert (network.linear.any(), network.bias.any()) == ("linear" not in settings,) * 2
    assert same(result, evolve(task, config=result.config, seed=0, generations=6))


def test_a_run_goes_on_from_a_saved_network_or_one_fitted_to_data(tmp_path):
    found = evolve(STEADY, seed=0, evaluations=400).best
    found.save(tmp_path / "net.json")
    again = evolve(STEADY, seed=1, generations=0, initial=[rbf_evo.load(tmp_path / "net.json")])
    assert again.best.predict(GRID).tolist() == found.predict(GRID).tolist()
    taught = rbf_evo.train(GRID, np.sin(2 * GRID[:, 0]), Config(units=8), seed=0)
    assert misfit(evolve(STEADY, seed=1, generations=0, initial=[taught]).best) < misfit(taught) + 1e-3


def test_a_stock_loop_improves_on_its_first_population():
    random.seed(0)
    toolbox = rbf_evo.make_toolbox(NOISY, config=SHORT)
    population = toolbox.population(4)
    before = min(map(misfit, population))
    assert toolbox.evaluate(population[0]) == toolbox.evaluate(population[0])
    algorithms.eaMuPlusLambda(population, toolbox, 4, 4, 0.2, 0.8, 10, verbose=False)
    assert misfit(toolbox.finish(population)) < 0.7 * before


def test_the_cost_gets_a_copy_that_answers_like_any_network():
    def cost(network):
        plain = network.with_arrays()
        for row in (np.float32([[0.5, 2]]), np.array([[0.5, 2]]), [[1, 2]], np.ones((300, 2))):
            assert network.predict(row).tolist() == plain.predict(row).tolist()
        for row, message in ((np.array([[np.nan, 1]]), "NaN"), (np.ones((1, 3)), "columns")):
            with pytest.raises(ValueError, match=message):
                network.predict(row)
        network.linear[:] = np.nan
        network.weights = np.ones((99, 1))
        with pytest.raises(ValueError, match="weights has the shape"):
            network.predict(np.ones((1, 2)))
        return 0.0

    evolve(Objective(cost, [(0, 1), (0, 5)]), seed=0, evaluations=60).best.check()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Objective(3, [(0, 1)]), "cost must be a function"),
        (lambda: Objective(lambda a, b: 0, [(0, 1)]), "cost must take"),
        (lambda: Objective(misfit, (0, 1)), r"a \(low, high\) for each input"),
        (lambda: Objective(misfit, []), r"a \(low, high\) for each input"),
        (lambda: Objective(misfit, [(0, 1), (-np.inf, np.inf)]), "input 1 has the range"),
        (lambda: Objective(misfit, [(1, 1)]), "input 0 has the range"),
        (lambda: Objective(misfit, [(0, 1)], 0), "outputs"),
        (lambda: evolve(STEADY, Config()), "by name"),
        (lambda: evolve(STEADY, [1, 2]), "leave out y"),
        (lambda: evolve(STEADY, config=Config(refine="gradient", validation=5)), "validation, refine="),
        (lambda: evolve(Objective(lambda network: None, [(0, 1)])), "'cost' must return one number"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError, OperatorError), match=message):
        call()


def test_the_pendulum_script_draws_and_exports(tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "pendulum.py"
    subprocess.run([sys.executable, script, tmp_path, "--evaluations=60"], check=True)
    assert (tmp_path / "pendulum.gif").read_bytes().startswith(b"GIF")
    assert "predict" in (tmp_path / "pendulum.c").read_text(encoding="utf-8")
