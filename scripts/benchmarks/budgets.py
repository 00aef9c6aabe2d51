"""Held-out loss against the budget: with evolution, without it, without crossover, and in a stock DEAP
loop."""

import random
import tempfile
import time
from functools import partial
from pathlib import Path

import datasets
import numpy as np
from boosting import catboost
from deap import algorithms
from tables import markdown, timed

from rbf_evo import Config, evolve, make_toolbox, plot

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "budgets.png"
#: A quarter of the sets, on the first split: each takes about forty default fits.
SETS = sorted(datasets.ALL_TABLES + datasets.REGRESSION + datasets.CLASSIFICATION)[2::4]
LONG = 10
CURVES = {
    "evolution": ["generation 0", "default", "3 × the work", f"{LONG} × the work"],
    "generation 0 alone": ["generation 0", f"{LONG} ×, generation 0 alone"],
    "CatBoost": ["CatBoost"],
}


def stock_loop(X, y, config, seconds):
    """`eaMuPlusLambda` for as long as `evolve` searched, and then `finish`."""
    random.seed(0)
    toolbox = make_toolbox(X, y, config)
    population, spent = timed(lambda: toolbox.population(12))
    while spent < seconds:
        (population, _), more = timed(
            partial(algorithms.eaMuPlusLambda, population, toolbox, 12, 6, 0.2, 0.8, 1, verbose=False)
        )
        spent += more
    return toolbox.finish(population)


def one_set(name, folder):
    """The test loss and the CPU seconds of each kind of run, by its name."""
    task, (X, y, X_test, y_test) = datasets.task_of(name), datasets.split(folder, name, 0)
    evolve(*datasets.smooth("peaks", 600, 0), generations=0, workers=1)  # Loads the kernels.
    config, figures = Config(task=task), {"CatBoost": catboost(task, X, y, X_test, y_test)[:2]}

    def note(label, network, seconds):
        figures[label] = datasets.loss(network, network.labels, X_test, y_test), seconds

    searched = {}  # The CPU seconds of each run before its last fit.

    def run(label, config, work=np.inf, after=None, **arguments):
        start = time.process_time() - searched.get(after, 0.0)

        def watch(generation):
            searched[label] = time.process_time() - start
            return generation.record["work"] >= work

        if work < np.inf:
            arguments["generations"] = 10**6
        searched[label] = searched.get(after, 0.0)
        result = evolve(X, y, config, seed=0, workers=1, callbacks=[watch], **arguments)
        note(label, result.best, time.process_time() - start)
        return result

    with tempfile.TemporaryDirectory() as scratch:  # A larger budget extends a run, as if asked for at first.
        resuming = {"checkpoint": Path(scratch, "run")}
        first = run("generation 0", config, generations=0, **resuming)
        work = run("default", config, after="generation 0", **resuming).logbook[-1]["work"]
        run("3 × the work", config, 3 * work, "default", **resuming)
        last = run(f"{LONG} × the work", config, LONG * work, "3 × the work", **resuming)
    work = last.logbook[-1]["work"]
    founders = round(first.config.population * work / first.logbook[0]["work"])
    run(f"{LONG} ×, generation 0 alone", config.replace(population=founders), generations=0)
    run(f"{LONG} ×, no crossover", config.replace(crossover=None), work)
    note("a stock loop", *timed(lambda: stock_loop(X, y, config, searched["default"])))
    print(name, figures, flush=True)
    return figures


def measure(options):
    sets = options.map(one_set, SETS, [options.data] * len(SETS))
    usual = np.array([figures["default"] for figures in sets])
    ratios = {label: np.array([figures[label] for figures in sets]) / usual for label in sets[0]}
    points = {
        label: (datasets.geometric_mean(it[:, 1]), datasets.score(it[:, 0], 1))
        for label, it in ratios.items()
    }
    figure = plot.new_figure()
    ax = figure.subplots()
    for name, labels in CURVES.items():
        ax.plot(*zip(*(points[label] for label in labels), strict=True), marker="o", label=name)
    ax.set(
        xscale="log", xlabel="time, over the default fit's", ylabel="held-out loss, over the default fit's"
    )
    ax.set_xticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
    ax.minorticks_off()
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(PICTURE, dpi=110)
    rows = [
        [label, score, float(ratios[label][:, 0].max()), spent] for label, (spent, score) in points.items()
    ]
    return {
        "budgets": markdown(["run", "loss over the default's", "worst set", "time over the default's"], rows)
    }
