"""Surrogates from a few dozen runs of a simulator, against two kinds of kriging."""

import warnings

import numpy as np
import uqtestfuns
from scipy.stats import gmean, norm, qmc
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from smt.surrogate_models import KRG
from tables import markdown, timed

from rbf_evo import evolve

FUNCTIONS = ["Borehole", "WingWeight", "OTLCircuit", "Piston", "RobotArm"]
FUNCTIONS += ["Ishigami", "Friedman6D", "DetteCurved", "Franke1", "Forrester1D"]
SEEDS, NOISE, FLOOR = (0, 1, 2), 0.05, 1e-4
REACH = norm.ppf(0.95)


def runs(name, count, seed):
    function = getattr(uqtestfuns, name)()
    shares = 0.005 + 0.99 * qmc.LatinHypercube(function.input_dimension, seed=seed).random(count)
    X = np.column_stack(
        [it.icdf(column) for it, column in zip(function.prob_input.marginals, shares.T, strict=True)]
    )
    return X, function(X)


# Each model returns a function from rows to predictions and the ends of 90% intervals.


def ours(X, y, seed):
    result = evolve(X, y, seed=seed, workers=1)
    return lambda rows: (
        result.best.predict(rows),
        *result.best.predict_interval(rows, 0.9),
        result.account.error,
    )


def gp(X, y, seed, restarts=4):
    kernel = ConstantKernel() * RBF(np.ones(X.shape[1])) + WhiteKernel(1e-2, (1e-10, 10))
    model = GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=restarts, random_state=seed
    )
    model.fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    return lambda rows: normal(*model.predict((rows - X.mean(axis=0)) / X.std(axis=0), return_std=True))


def smt(X, y, seed):
    model = KRG(print_global=False, seed=seed)
    model.set_training_values(X, y)
    model.train()
    return lambda rows: normal(model.predict_values(rows)[:, 0], model.predict_variances(rows)[:, 0] ** 0.5)


def normal(mean, sd):
    return mean, mean - REACH * sd, mean + REACH * sd, np.nan


def one_design(model, name, count, noisy):
    """Over the seeds: the error, seconds, coverage, interval score, and test error over the stated one."""
    warnings.simplefilter("ignore")
    ours(*runs("Franke1", 15, 0), 0)  # Loads the compiled kernels.
    test, truth = runs(name, 1000, 99)
    spread, figures = truth.std(), []
    for seed in SEEDS:
        (X, y), rng = runs(name, count, seed), np.random.default_rng(seed)
        y, seen = (it + noisy * NOISE * spread * rng.normal(size=len(it)) for it in (y, truth))
        answer, seconds = timed(lambda: model(X, y, seed))  # noqa: B023
        mean, low, high, stated = answer(test)
        outside = np.maximum(low - seen, 0) + np.maximum(seen - high, 0)
        sizes = rmse(mean, truth), np.mean(high - low + 20 * outside), rmse(mean, seen), stated
        error, interval, met, stated = np.maximum(np.array(sizes) / spread, FLOOR)
        figures.append([error, seconds, np.mean(outside == 0), interval, met / stated])
    columns = np.transpose(figures)
    return [np.mean(it) if place in (1, 2) else gmean(it) for place, it in enumerate(columns)]


def rmse(a, b):
    return float(np.sqrt(np.mean((a - b) ** 2)))


def score(mine, theirs):
    return float(gmean(np.clip(mine / theirs, 0.5, 2)))


def designs(options):
    sizes = {name: max(runs(name, 1, 0)[0].shape[1], 3) for name in FUNCTIONS}
    cases = [(name, times * size) for name, size in sizes.items() for times in (5, 15)]
    found, summary = {}, []

    def figures(model, some, noisy):
        missing = [task for case in some if (task := (model, *case, noisy)) not in found]
        if missing:
            found.update(zip(missing, options.map(one_design, *zip(*missing, strict=True)), strict=True))
        return np.transpose([found[model, *case, noisy] for case in some])

    # KRG takes many times as long as the others, so it gets the smaller designs alone.
    for label, peer, some, noisy in (
        ("GP", gp, cases, False),
        ("GP, with noise", gp, cases, True),
        ("KRG, smaller designs", smt, cases[::2], False),
    ):
        mine, theirs = figures(ours, some, noisy), figures(peer, some, noisy)
        errors = [score(mine[0], theirs[0]), float(max(mine[0] / theirs[0]))]
        seconds = [float(it[1].sum()) for it in (mine, theirs)]
        intervals = [f"{it[2].mean():.0%}" for it in (mine, theirs)] + [score(mine[3], theirs[3])]
        summary.append([label, *errors, *seconds, *intervals, float(gmean(mine[4]))])
    header = ["against", "score", "worst ratio", "our seconds", "its seconds", "our coverage", "its coverage"]
    columns = (ours, False), (gp, False), (smt, False), (ours, True), (gp, True)
    rows = [[*case, *(found.get((it, *case, noisy), [None])[0] for it, noisy in columns)] for case in cases]
    return {
        "designs": markdown([*header, "interval score", "test error over stated"], summary),
        "design errors": markdown(
            ["function", "runs", "rbf_evo", "GP", "KRG", "rbf_evo, noise", "GP, noise"], rows
        ),
    }


def damped_wave(X):
    """An oscillation at 200 times, for its frequency, damping, phase and drift (n, 4), each in [0, 1]."""
    time, (frequency, damping, phase, drift) = np.linspace(0, 1, 200), X.T[:, :, None]
    return np.exp(-(0.5 + 2 * damping) * time) * np.cos((6 + 6 * frequency) * time + phase) + drift * time**2


def plume(X):
    """A drifting, spreading pulse at 200 places, for its source, speed, diffusion, mass and age (n, 5)."""
    place, (source, speed, diffusion, mass, age) = np.linspace(0, 1, 200), X.T[:, :, None]
    variance = 0.01 + 0.02 * (0.5 + diffusion) * (0.5 + age)
    middle = 0.2 + 0.2 * source + 0.25 * speed * (0.5 + age)
    return (1 + mass) * np.exp(-((place - middle) ** 2) / (2 * variance)) / np.sqrt(variance)


def pca_with_gp(X, Y, each):
    """The components that hold all but a millionth of the variance, with one GP for all or one for `each`."""
    pca = PCA(1 - 1e-6).fit(Y)
    parts = pca.transform(Y)
    answers = [gp(X, part, 0, 0 if each else 4) for part in (parts.T if each else [parts])]
    return lambda rows: (pca.inverse_transform(np.column_stack([it(rows)[0] for it in answers])),)


def one_field(field, inputs):
    warnings.simplefilter("ignore")
    X, test = qmc.LatinHypercube(inputs, seed=0).random(150), qmc.LatinHypercube(inputs, seed=99).random(1000)
    Y, truth, row = field(X), field(test), [field.__name__.replace("_", " ")]
    ours(X[:20], Y[:20], 0)
    for fit in (
        lambda: ours(X, Y, 0),
        lambda: pca_with_gp(X, Y, False),
        lambda: pca_with_gp(X, Y, True),
    ):
        answer, seconds = timed(fit)
        row += [rmse(answer(test)[0], truth) / rmse(truth.mean(axis=0), truth), seconds]
    return row


def measure(options):
    header = ["field", "rbf_evo", "seconds", "PCA, one GP", "seconds", "PCA, a GP each", "seconds"]
    return designs(options) | {
        "fields": markdown(header, options.map(one_field, [damped_wave, plume], [4, 5]))
    }
