import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from samples import QUICK, bits
from threadpoolctl import threadpool_info, threadpool_limits

from rbf_evo import compare, evolve
from rbf_evo.runtime.cores import usable_cores

# Lambdas, which plain pickle cannot send, both where children are bred and where they are refined.
CONFIG = QUICK.replace(
    islands=2,
    migration_interval=1,
    mutation=["add_unit", lambda it: (it,)],
    refine=["gradient", lambda it: (it,)],
)


def run(data, **arguments):
    return bits(evolve(*data, CONFIG, seed=0, generations=3, **arguments))


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_any_number_of_threads_gives_the_same_bits(wave):
    with ThreadPoolExecutor(2) as pool:
        assert run(wave, workers=1) == run(wave, workers=2) == run(wave, workers=5) == run(wave, workers=pool)


def test_processes_give_the_same_bits_and_keep_the_data(wave, processes, monkeypatch):
    sent, submit = [], processes.submit
    monkeypatch.setattr(processes, "submit", lambda *call: sent.append(call[2] is not None) or submit(*call))
    assert run(wave, workers=processes) == run(wave, workers=1)
    assert 1 <= sum(sent) < len(sent) / 8


def test_compare_spreads_over_processes(wave, processes):
    errors = [
        compare(*wave, {"a": CONFIG}, seeds=3, generations=1, workers=w).errors("a") for w in (1, processes)
    ]
    assert (errors[0] == errors[1]).all()


def test_a_dask_worker_killed_mid_run_changes_nothing(wave):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, silence_logs=60) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))

        def kill(generation):
            if generation.number == 1:
                os.kill(victim, signal.SIGKILL)

        assert run(wave, workers=client, callbacks=[kill]) == run(wave, workers=1)
        assert victim not in client.run(os.getpid).values()


def test_two_fits_in_two_threads_and_the_callers_blas_setting(rng):
    X = rng.normal(size=(25_000, 4))  # Enough rows for threaded BLAS to change a sum.
    data, config = (X, np.sin(X[:, 0])), QUICK.replace(validation=0, population=2, depth=3)

    def fit(seed):
        return bits(evolve(*data, config, seed=seed, generations=seed))

    with threadpool_limits(1):
        expected = [fit(0), fit(1)]
    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fit, [0, 1])) == expected
        assert {it["num_threads"] for it in threadpool_info() if it["user_api"] == "blas"} == {2}


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_one_core_inside_a_parallel_loop(backend):
    assert Parallel(2, backend)(delayed(usable_cores)() for _ in range(2)) == [1, 1]
