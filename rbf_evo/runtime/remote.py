"""Calls in other processes, which keep a run's context so that it need not go with every task."""

import os
import pickle
import signal
import sys
import threading
import uuid
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

from .cores import single_threaded_blas

_KEPT_CONTEXTS = 4
_contexts: OrderedDict[str, Any] = OrderedDict()
_contexts_lock = threading.Lock()


class Remote:
    """On an executor. A task names the context, and is sent again with it if its process lacks it.

    `call` waits for its answer. Many threads call it at once, so no process waits for another's copy.
    """

    def __init__(self, context: Any, executor: Any) -> None:
        self.executor, self.token = executor, uuid.uuid4().hex
        try:
            self.payload = cloudpickle.dumps(context)
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(
                f"an operator or a cost holds something that cannot be sent to another process ({error}): "
                "make that inside the function, or use threads"
            ) from error
        self.under_way: set[Any] = set()
        self.delivered = self.closed = False

    def call(self, function: Callable[..., Any], *task: Any) -> Any:
        # As bytes: an executor's own pickle cannot send lambdas, and Dask would search a task for keys.
        return pickle.loads(self._answer(cloudpickle.dumps((function, task))))

    def close(self) -> None:
        self.closed = True
        for future in list(self.under_way):
            future.cancel()

    def _answer(self, call: bytes) -> bytes:
        answer = self._run(_serve, None, call) if self.delivered else None
        answer = answer or self._run(_serve, self.payload, call)
        self.delivered = True
        return answer

    def _run(self, serve: Callable[..., Any], payload: Any, call: bytes, **options: Any) -> Any:
        future = self.executor.submit(serve, self.token, payload, call, **options)
        self.under_way.add(future)
        try:
            if self.closed:
                future.cancel()
            return future.result()
        finally:
            self.under_way.discard(future)


class Cluster(Remote):
    """On a Dask client. The context is a task's result, so the scheduler can always make it again.

    Scattered data would be lost with the last worker that had it, and needs a worker to start with.
    Only a task that is sent again depends on the context, so Dask does not crowd the others on the
    few workers where its memory manager has left a copy.
    """

    def __init__(self, context: Any, client: Any) -> None:
        super().__init__(context, client)
        self.lock = threading.Lock()
        self.source = self._upload()

    def close(self) -> None:
        super().close()
        self.source.release()

    def _upload(self) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.executor.submit(bytes, self.payload, key=f"rbf_evo-context-{uuid.uuid4().hex}")

    def _ready_source(self) -> Any:
        with self.lock:
            if self.source.cancelled():
                self.source = self._upload()
            self.source.exception()  # Waits: a task that overtook the upload would be cancelled.
            return self.source

    def _answer(self, call: bytes) -> bytes:
        while True:
            try:
                answer, worker = self._run(_serve_on_dask, None, call, pure=False)
                there = {"workers": [worker], "allow_other_workers": True}
                return answer or self._run(_serve_on_dask, self._ready_source(), call, pure=False, **there)[0]
            except CancelledError:  # `Client.restart` cancels everything.
                if self.closed or self.executor.status != "running":
                    raise


def _serve(token: str, payload: bytes | None, call: bytes) -> bytes | None:
    """The call's result, or None if this process lacks the context."""
    with _contexts_lock:
        if token not in _contexts:
            if payload is None:
                return None
            _contexts[token] = pickle.loads(payload)
            if len(_contexts) > _KEPT_CONTEXTS:
                _contexts.popitem(last=False)
        _contexts.move_to_end(token)
        context = _contexts[token]
    function, task = pickle.loads(call)
    with single_threaded_blas():
        return cloudpickle.dumps(function(context, *task))


def _serve_on_dask(token: str, payload: bytes | None, call: bytes) -> tuple[bytes | None, str]:
    from distributed import get_worker

    return _serve(token, payload, call), get_worker().address


@contextmanager
def local_processes(count: int) -> Iterator[Any]:
    """An executor of new processes, which are killed at the end. Loky's need no `__main__` guard."""
    from joblib.externals.loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        count,
        initializer=_start_process,
        initargs=(os.getpid(), _module_folders()),
        env={"OMP_NUM_THREADS": "1"},
    )
    try:
        yield executor
    finally:
        executor.shutdown(kill_workers=True)


def _module_folders() -> list[str]:
    """Where the loaded modules came from. Those beside a TOML file are not on `sys.path`."""
    specs = (
        getattr(module, "__spec__", None) for name, module in sys.modules.copy().items() if "." not in name
    )
    files = (spec for spec in specs if spec and spec.has_location)
    return sorted({str(Path(it.origin).parents[it.submodule_search_locations is not None]) for it in files})


def _start_process(parent: int, folders: list[str]) -> None:
    def follow_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches them all, and the parent answers it.
    threading.Thread(target=follow_parent, daemon=True).start()  # Or a killed run would leave them behind.
    sys.path += [folder for folder in folders if folder not in sys.path]


def dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError('a Dask scheduler needs the dask extra: pip install ".[dask]"') from error
    return Client(address, set_as_default=False)
