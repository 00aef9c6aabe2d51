import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from joblib import Parallel, delayed
from samples import QUICK, bits
from threadpoolctl import threadpool_info, threadpool_limits

from rbf_evo import compare, evolve
from rbf_evo.runtime.cores import usable_cores
from rbf_evo.runtime.workers import open_workers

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
    assert 1 <= sum(sent) <= 4 * 2 < len(sent) / 4  # Each has two tasks under way, and may start late.


def test_the_first_tasks_run_side_by_side_and_the_processes_end(tmp_path):
    def meet(folder, count):
        """Returns only when `count` processes are in here at once."""
        (folder / str(os.getpid())).touch()
        for _ in range(6000):
            if len(list(folder.iterdir())) == count:
                return os.getpid()
            time.sleep(0.01)
        raise TimeoutError

    with open_workers("processes:2", tmp_path, lambda: None) as pool:
        pids = set(pool.run(meet, [(2,)] * 4))
    assert len(pids - {os.getpid()}) == 2
    assert not any(map(psutil.pid_exists, pids))


def test_processes_by_name_serve_a_bare_script_and_modules_off_the_path(tmp_path):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops" / "my_ops.py").write_text("def keep(it):\n    return (it,)\n")
    (tmp_path / "script.py").write_text(f"""
import sys, numpy as np, rbf_evo
sys.path.append({str(tmp_path / "ops")!r})
import my_ops
sys.path.pop()
X = np.random.default_rng(0).normal(size=(60, 2))
config = rbf_evo.Config(units=(1, 4), population=3, refine=["gradient", my_ops.keep, lambda it: (it,)])
for workers in (1, "processes:2"):
    result = rbf_evo.evolve(X, X[:, 0] ** 2, config, seed=0, generations=1, workers=workers)
    print(result.best.predict(X).tolist())
""")
    here, there = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True).splitlines()
    assert here == there


@pytest.mark.parametrize("workers", ["four", "processes:0", "processes:many", "processes:", 0, 1.5])
def test_workers_that_mean_nothing_are_refused(wave, workers):
    with pytest.raises(ValueError, match="workers must be"):
        run(wave, workers=workers)


def test_what_cannot_be_sent_is_named(wave, processes):
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"cannot be sent to another process .*lock"):
        evolve(*wave, QUICK.replace(refine=lambda it: lock and (it,)), workers=processes)


@pytest.mark.parametrize(
    ("workers", "hang"),
    [(1, "time.sleep(10**6)"), (2, "while True: pass"), ("processes:1", "while True: pass")],
)
def test_one_ctrl_c_ends_an_operator_that_hangs(workers, hang):
    program = f"""
import os, threading, time, numpy as np, rbf_evo
def hang(individual):
    os.write(1, b"%d\\n" % os.getpid())
    {hang}
y = np.arange(40.0)
try:
    rbf_evo.evolve(y[:, None], y, rbf_evo.Config(refine=hang), workers={workers!r})
except KeyboardInterrupt:
    start = time.process_time()
    time.sleep(0.2)
    print("idle" if time.process_time() - start < 0.02 else "busy")
    config = rbf_evo.Config(units=2, population=2, refine=lambda it: (np.random.rand() and it,))
    rbf_evo.evolve(y[:, None], y, config, generations=0)  # The next run needs the global generators.
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes, start_new_session=True) as process:
        try:
            worker = int(process.stdout.readline())
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, out.split()[-1], "Traceback" in err) == (0, "idle", False)
    assert not psutil.pid_exists(worker)


def test_compare_spreads_over_processes(wave, processes):
    errors = [
        compare(*wave, {"a": CONFIG}, seeds=3, generations=1, workers=w).errors("a") for w in (1, processes)
    ]
    assert (errors[0] == errors[1]).all()


@contextmanager
def local_cluster(**options):
    import dask
    from distributed import Client, LocalCluster

    options |= {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "silence_logs": 60}
    manager = "distributed.scheduler.active-memory-manager"
    with (
        dask.config.set({f"{manager}.start": True, f"{manager}.interval": "20ms"}),
        LocalCluster(threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        assert client.amm.running()
        yield cluster, client


def test_a_run_outlives_all_its_dask_workers(wave):
    with local_cluster(n_workers=2) as (_, client):
        victims = set()

        def replace_all(generation):
            if generation.number == 0:
                client.restart()
            elif generation.number == 1:
                victims.update(client.run(os.getpid).values())
                for victim in victims:
                    os.kill(victim, signal.SIGKILL)

        assert run(wave, workers=client, callbacks=[replace_all]) == run(wave, workers=1)
        assert len(victims - set(client.run(os.getpid).values())) == 2


def test_a_cluster_may_start_with_no_workers_and_be_named_by_its_address(wave):
    with local_cluster(n_workers=0, processes=False) as (cluster, _):
        cluster.adapt(minimum=0, maximum=2, interval="50ms")
        # No lambdas: they would be blamed when Dask's threads in this process draw from `random`.
        places = cluster.scheduler_address, 1
        remote, local = (evolve(*wave, QUICK, seed=0, generations=3, workers=it) for it in places)
        assert bits(remote) == bits(local)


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
