"""The time of everything that users call, on small, large, wide and many-class data."""

import ctypes
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from deap import algorithms
from scaling import table_of
from tables import markdown, seconds, timed

import rbf_evo
from rbf_evo.kernels import forward, lbfgs, marquardt, subset
from rbf_evo.kernels.activations import CODES
from rbf_evo.problems import packed


def cases():
    X, y = table_of(3000, 10)
    return {
        "200 × 5": table_of(200, 5),
        "1,000 × 10": table_of(1000, 10),
        "20,000 × 10": table_of(20_000, 10),
        "1,000 × 200": table_of(1000, 200),
        "3,000 × 10, 20 classes": (X, np.digitize(y, np.quantile(y, np.arange(1, 20) / 20)).astype(str)),
    }


def kernel_share(X, y):
    """The share of a default run's time that passes inside compiled kernels, on one worker."""
    spent = []

    def clocked(kernel):
        def call(*arguments):
            result, duration = timed(lambda: kernel(*arguments), time.perf_counter)
            spent.append(duration)
            return result

        return call

    places = [(forward, "forward"), (lbfgs, "minimize"), (marquardt, "minimize"), (subset, "_choose")]
    places += [(packed, name) for name in ("settle", "evaluate", "normal_equations")]
    originals = [getattr(*place) for place in places]
    for place, original in zip(places, originals, strict=True):
        setattr(*place, clocked(original))
    total = timed(lambda: rbf_evo.evolve(X, y, seed=0, workers=1), time.perf_counter)[1]
    for place, original in zip(places, originals, strict=True):
        setattr(*place, original)
    return sum(spent) / total


def stock_loop(X, y):
    random.seed(0)
    toolbox = rbf_evo.make_toolbox(X, y)
    algorithms.eaMuPlusLambda(toolbox.population(12), toolbox, 12, 6, 0.2, 0.8, 2, verbose=False)


def exported(network, X, folder):
    """Seconds per row through the C and the ONNX export."""
    import onnxruntime

    network.export(folder / "model.onnx", "onnx")
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", settings)
    network.export(folder / "model.c", "c")
    library = Path(tempfile.mkdtemp(dir=folder), "model.so")
    subprocess.run(
        [
            "gcc",
            "-O3",
            "-march=native",
            "-fno-math-errno",
            "-shared",
            "-fPIC",
            folder / "model.c",
            "-o",
            library,
            "-lm",
        ],
        check=True,
    )
    predict, answers = ctypes.CDLL(library).rbf_predict, np.empty(len(X))
    arguments = (
        X.ctypes.data_as(ctypes.c_void_p),
        ctypes.c_size_t(len(X)),
        answers.ctypes.data_as(ctypes.c_void_p),
    )
    feed = {session.get_inputs()[0].name: X}
    return seconds(lambda: predict(*arguments)) / len(X), seconds(lambda: session.run(None, feed)) / len(X)


def one_case(X, y, folder):
    classes = y.dtype.kind == "U"
    estimator = (rbf_evo.RBFClassifier if classes else rbf_evo.RBFRegressor)(random_state=0, n_jobs=1)
    result, spent = timed(lambda: rbf_evo.evolve(X, y, seed=0, workers=1))
    best, batch = result.best, X[np.arange(5000) % len(X)]
    through_c, through_onnx = exported(best, batch, folder)
    return {
        "the chosen network": f"{best.n_units} {best.norm_kind}",
        "`evolve`, s": spent,
        "share outside kernels": f"{1 - kernel_share(X, y):.0%}",
        "estimator's `fit`, s": timed(lambda: estimator.fit(X, y))[1],
        "`train`, s": timed(lambda: rbf_evo.train(X, y, seed=0))[1],
        "`eaMuPlusLambda`, 2 generations, s": timed(lambda: stock_loop(X, y))[1],
        "`predict`, ns per row": 1e9 * seconds(lambda: best.predict(batch)) / len(batch),
        "`predict_proba`, ns per row": 1e9 * seconds(lambda: best.predict_proba(batch)) / len(batch)
        if classes
        else None,
        "`gradient`, ns per row": 1e9 * seconds(lambda: best.gradient(batch)) / len(batch),
        "C export, ns per row": 1e9 * through_c,
        "ONNX export, ns per row": 1e9 * through_onnx,
        "`predict`, one row, µs": 1e6 * seconds(lambda: best.predict(X[:1])),
        "estimator's `predict`, one row, µs": 1e6 * seconds(lambda: estimator.predict(X[:1])),
        "`save`, ms": 1e3 * seconds(lambda: best.save(folder / "model.json")),
        "`load`, ms": 1e3 * seconds(lambda: rbf_evo.load(folder / "model.json")),
    }


def by_activation():
    X, y = table_of(2000, 10)
    for activation in CODES:
        row = [activation]
        for norm in ("euclidean", "diagonal", "full"):
            config = rbf_evo.Config(units=32, norm=norm, activation=activation)
            network, spent = timed(partial(rbf_evo.train, X, y, config, "lbfgs", seed=0))
            row.append(f"{1e3 * spent:.0f} / {1e9 * seconds(partial(network.predict, X), 0.05) / len(X):.0f}")
        yield row


def commands(folder):
    X, y = table_of(1000, 10)
    np.savetxt(folder / "data.csv", np.c_[X, y], "%.6f", ",", header=",".join("abcdefghijy"), comments="")
    (folder / "a.toml").write_text("units = 8\n")
    (folder / "b.toml").write_text("units = 4\n")

    def run(*arguments, **variables):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=folder, env=os.environ | variables, check=True, capture_output=True
        )

    program = "import numpy, rbf_evo; X = numpy.random.default_rng(0).random((200, 4))\n"
    program += "rbf_evo.evolve(X[:, :3], X[:, 0] ** 2 + 0.1 * X[:, 3], seed=0)"
    fresh = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for label in ("first fit after an install", "the same fit in a later process"):
        yield [label, timed(lambda: run("-c", program, **fresh), time.perf_counter)[1]]
    for module in ("numpy", "rbf_evo"):
        yield [f"`import {module}`", seconds(partial(run, "-c", f"import {module}"))]
    for line in [
        "--help",
        "fit data.csv --target y --seed 0 --out run",
        "predict run/model.json data.csv",
        "show run/model.json",
        "export run/model.json --to c --out model.c",
        "compare data.csv a.toml b.toml --target y --seeds 2 --generations 1",
    ]:
        yield [
            f"`rbf-evo {line.split()[0]}`",
            timed(partial(run, "-m", "rbf_evo", *line.split()), time.perf_counter)[1],
        ]


def measure(options):
    rbf_evo.evolve(*table_of(600, 5), generations=1)  # Loads the kernels.
    with tempfile.TemporaryDirectory() as name:
        columns = {label: one_case(*data, Path(name)) for label, data in cases().items()}
        rows = [[key, *(column[key] for column in columns.values())] for key in next(iter(columns.values()))]
        return {
            "interfaces": markdown(["rows × inputs", *columns], rows),
            "activations": markdown(["activation", "euclidean", "diagonal", "full"], by_activation()),
            "commands": markdown(["process, 1,000 × 10 for commands", "seconds"], commands(Path(name))),
        }
