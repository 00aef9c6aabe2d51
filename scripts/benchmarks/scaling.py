"""How a default run scales with workers, rows, inputs and units, and what a checkpoint costs."""

import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import datasets
import numpy as np
from tables import markdown, timed

from rbf_evo import Config, evolve


def table_of(n, d, seed=0):
    """Friedman's first function of five inputs, with noise of 1."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    a, b, c, e, f = X.T[:5]
    return X, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * e + 5 * f + rng.normal(size=n)


def wall(data, repeats=3, **arguments):
    return min(
        timed(lambda: evolve(*data, seed=0, **arguments), time.perf_counter)[1] for _ in range(repeats)
    )


def one_size(n, d, units, classes=0, max_time=None):
    """To be run in a process of its own, whose peak memory is then the run's."""
    evolve(*table_of(1000, 5), generations=0)  # Too many rows for kriging, whose memory would count.
    data, (X, y) = table_of(n, d), table_of(5000, d, 1)
    task = "classification" if classes else "regression"
    if classes:
        borders = np.quantile(y, np.arange(1, classes) / classes)
        data, y = (data[0], np.digitize(data[1], borders)), np.digitize(y, borders)
    config = Config(task=task, units=(1, units))
    result, spent = timed(lambda: evolve(*data, config, seed=0, max_time=max_time), time.perf_counter)
    error = datasets.error(task, y, result.best.predict(X))
    case = f"{n:,}" + f", {classes} classes" * bool(classes) + f", `max_time={max_time}`" * bool(max_time)
    return [case, d, units, spent, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000, error]


def measure(options):
    from distributed import Client, LocalCluster

    sizes = [(n, 10, 64) for n in (600, 1000, 10_000, 100_000, 10**6)]
    sizes += [(2000, d, 64) for d in (5, 20, 100, 500)] + [(10_000, 10, units) for units in (16, 256)]
    sizes += [(10**6, 10, 64, 10), (200, 200, 64), (200, 2000, 64), (200, 2000, 64, 0, 1), (300, 1000, 64)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        growth = [pool.submit(one_size, *size).result() for size in sizes]
    rows = []
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        for n in (30, 200, 1000, 3000, 10_000):
            data = table_of(n, 10)
            one, two, dask = (wall(data, workers=workers) for workers in (1, 2, client))
            saving = min(
                wall(data, 1, workers=1, checkpoint=os.path.join(folder, f"{n}-{i}")) for i in range(3)
            )
            result = evolve(*data, seed=0)
            tasks = result.operators[-1].uses
            rows.append([f"{n:,}", one, 1e3 * one / tasks, one / two, one / dask, f"{saving / one - 1:+.1%}"])
    return {
        "workers": markdown(
            [
                "rows",
                "seconds, 1 worker",
                "ms per task",
                "speed-up, 2 threads",
                "speed-up, 2 Dask workers",
                "checkpoint's cost",
            ],
            rows,
        ),
        "growth": markdown(
            ["rows", "inputs", "most units", "seconds", "peak MB", "test RMSE (noise: 1) or error rate"],
            growth,
        ),
    }
