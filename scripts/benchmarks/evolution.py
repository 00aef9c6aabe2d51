"""Does evolution beat restarting a gradient method? And which of its parts matter?"""

import time

import datasets
import numpy as np
from tables import markdown

from rbf_evo import Config, evolve
from rbf_evo.operators.initializer import varied

#: Each problem's size and norm.
PROBLEMS = {
    "two_spirals": (12, "full"),
    "peaks": (8, "full"),
    "mackey_glass": (12, "diagonal"),
    "airfoil": (16, "diagonal"),
    "concrete": (12, "diagonal"),
    "yacht": (8, "diagonal"),
}
# Levenberg-Marquardt stops by itself when it has converged, which is mostly before a depth of 1,500.
RESTART = "levenberg_marquardt", 1500
ABLATIONS = {
    "no crossover": {"crossover": None},
    "no structural mutation": {"mutation": ["move_centers", "scale_widths"]},
    "no local search": {"refine": "weights"},
}
SEEDS, SECONDS = range(9), 8.0


def problem(folder, name):
    """X, y and the config. All are least-squares fits, since a spiral's error rate soon reaches 0."""
    X, y = datasets.two_spirals() if name == "two_spirals" else datasets.split(folder, name, 0)[:2]
    units, norm = PROBLEMS[name]
    return X, y.astype(float), Config(units=units, norm=norm, validation=0, regularization=0)


def restarts(X, y, config, refiner, depth, seed, seconds):
    """Like `curve`, for independent starts by the same kernels."""

    def start_afresh(individual, *, rng, problem):
        return (varied(rng=rng, problem=problem, slot=1, screen=False),)

    config = config.replace(
        population=1,
        offspring=1,
        crossover=None,
        mutation=start_afresh,
        refine=refiner,
        depth=depth,
        rounds=1,
    )
    return curve(X, y, config, seed, seconds)


def curve(X, y, config, seed, seconds, goal=0.0):
    """The CPU seconds at the end of each generation, and the lowest training RMSE by then.

    From a quarter of the time on, it stops at the `goal`.
    """
    points, start = [], time.process_time()

    def watch(generation):
        points.append((time.process_time() - start, generation.error))
        return points[-1][0] > (seconds / 4 if generation.error <= goal else seconds)

    evolve(X, y, config, seed=seed, generations=10**9, workers=1, callbacks=[watch])
    return np.array(points).T


def median_at(curves, seconds):
    return float(np.median([errors[times <= seconds].min(initial=np.inf) for times, errors in curves]))


def time_to_reach(curves, error):
    """When the median over the seeds first reaches the error."""
    return float(np.median([times[errors <= error].min(initial=np.inf) for times, errors in curves]))


def one_problem(name, options):
    """The row of the race against restarts, and the row of the ablation."""
    X, y, config = problem(options.data, name)
    evolve(X, y, config, generations=0, workers=1)  # Loads the kernels.
    goal = median_at([restarts(X, y, config, *RESTART, seed, SECONDS) for seed in SEEDS], SECONDS)
    curves = [curve(X, y, config, seed, SECONDS, goal) for seed in SEEDS]
    share, quarter = time_to_reach(curves, goal) / SECONDS, median_at(curves, SECONDS / 4)
    race = [
        name,
        "{} {}".format(*PROBLEMS[name]),
        goal,
        quarter,
    ]
    reduced = [
        [curve(X, y, config.replace(**settings), seed, SECONDS / 4) for seed in SEEDS[:5]]
        for settings in ABLATIONS.values()
    ]
    return [*race, share if share <= 1 else "not reached"], [
        name,
        *(median_at(it, SECONDS / 4) / quarter for it in reduced),
    ]


def spirals(units):
    X, y = datasets.two_spirals()
    dense, answers = datasets.two_spirals(4)
    config = Config(task="classification", units=units, norm="full", validation=0, regularization=0)
    runs = [evolve(X, y, config, seed=seed, target_error=0, max_time=20, workers=1) for seed in range(10)]
    solved = [run for run in runs if (run.best.predict(X) == y).all() and run.seconds[-1] <= 20]
    figures = [(run.seconds[-1], np.mean(run.best.predict(dense) == answers)) for run in solved]
    medians = np.median(figures, axis=0).tolist() if solved else [None, None]
    return [units, runs[0].best.n_parameters, f"{len(solved)} of 10", *medians]


def measure(options):
    races, ablations = zip(*options.map(one_problem, PROBLEMS, [options] * len(PROBLEMS)), strict=True)
    means = [datasets.geometric_mean(column) for column in list(zip(*ablations, strict=True))[1:]]
    header = [
        "problem",
        "units",
        f"restarts' RMSE at {SECONDS:g} s",
        f"ours at {SECONDS / 4:g} s",
    ]
    return {
        "restarts": markdown([*header, "share of the time to reach theirs"], races),
        "ablation": markdown(["problem", *ABLATIONS], [*ablations, ["geometric mean", *means]]),
        "spirals": markdown(
            [
                "units",
                "parameters",
                "seeds that fit all 194",
                "median seconds",
                "accuracy on the dense spirals",
            ],
            options.map(spirals, [7, 8, 11]),
        ),
    }
