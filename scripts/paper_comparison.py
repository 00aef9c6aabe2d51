"""The learning methods of Neruda and Kudová (2002), compared on two spirals and Iris.

All fit formula (3), with no bias or linear term, to one-hot targets by least squares.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
from demo import two_spirals
from sklearn.datasets import load_iris

from rbf_evo import Config, Operator, evolve, plot, train

BASE = Config(task="regression", bias=False, linear=False, validation=0, regularization=0, scaling="standard")
NORMS = {"Euclidean": "euclidean", "weighted": "full"}


def methods(effort):
    """Each takes X, Y, a config and a seed, and returns a network."""
    steps, generations = max(1, int(2000 * effort)), max(1, int(100 * effort))
    descent = Operator("descent", depth=steps)

    def alone(method):
        return lambda X, Y, config, seed: train(X, Y, config, method, seed=seed)

    def evolved(generations, **settings):
        def run(X, Y, config, seed):
            return evolve(
                X, Y, config.replace(**settings), seed=seed, generations=generations, workers=1
            ).best

        return run

    genetic = evolved(
        generations, population=20, offspring=19, elite=1, initializer="random_rows", selection="roulette",
        crossover="ordered_one_point", mutation="ordered_additive",
        crossover_share=0.5, adapt_shares=False, refine=None,
    )  # fmt: skip
    return {
        "three-step": alone("three_step"),
        "three-step, overlap error": alone(Operator("three_step", widths="overlap")),
        "gradient (momentum)": alone(descent),
        "genetic algorithm": genetic,
        "three-step, then gradient": alone(["three_step", descent]),
        "genetic, then gradient": lambda X, Y, config, seed: train(
            X, Y, config, descent, initial=genetic(X, Y, config, seed), seed=seed
        ),
        "memetic, three-step": evolved(generations // 5, refine="three_step"),
        "memetic, momentum": evolved(generations // 10, refine="descent"),
        "memetic, default refiner": evolved(generations // 20),
    }


def tasks(seed):
    """Units, training rows and the rows that accuracy is taken on: a held-out third for Iris."""
    X, y = two_spirals()
    yield "two spirals", 20, (X, y), (X, y)
    X, y = load_iris(return_X_y=True)
    test = np.random.default_rng(seed).permutation(len(y)) < len(y) // 3
    yield "Iris", 3, (X[~test], y[~test]), (X[test], y[test])


def measure(seeds, effort):
    """For each task, norm and method, the medians of training RMSE, accuracy and seconds."""
    runs = {}
    train(*two_spirals())  # Loads the kernels before any clock starts.
    for seed in range(seeds):
        for (task, units, (X, y), (X_test, y_test)), norm in product(tasks(seed), NORMS):
            Y, config = np.eye(y.max() + 1)[y], BASE.replace(units=units, norm=NORMS[norm])
            for name, method in methods(effort).items():
                start = time.process_time()
                network = method(X, Y, config, seed)
                seconds = time.process_time() - start
                error = np.sqrt(np.mean((network.predict(X) - Y) ** 2))
                accuracy = np.mean(network.predict(X_test).argmax(axis=1) == y_test)
                runs.setdefault((task, norm), {}).setdefault(name, []).append((error, accuracy, seconds))
    return {
        case: {name: np.median(rows, axis=0) for name, rows in found.items()} for case, found in runs.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=Path("output/paper_comparison.png"))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on all steps and generations")
    arguments = parser.parse_args()
    figure = plot.new_figure(12, 4.5)
    results = measure(arguments.seeds, arguments.effort)
    names = list(methods(1))

    print("| training RMSE / accuracy / ms | " + " | ".join(map(", ".join, results)) + " |")
    print("| --- " * (1 + len(results)) + "|")
    for name in names:
        cells = (f"{e:.3f} / {a:.0%} / {1e3 * s:.0f}" for e, a, s in (it[name] for it in results.values()))
        print(f"| {name} | " + " | ".join(cells) + " |")

    for ax, ((task, norm), found) in zip(figure.subplots(1, 4, sharex=True), results.items(), strict=True):
        for name, marker in zip(names, "osD^vP<>*", strict=True):
            ax.scatter(found[name][2], found[name][0], marker=marker, s=70, label=name)
        ax.set(title=f"{task}, {norm} norm", xlabel="seconds", xscale="log")
    figure.axes[0].set_ylabel("median training RMSE")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.out, dpi=90)


if __name__ == "__main__":
    main()
