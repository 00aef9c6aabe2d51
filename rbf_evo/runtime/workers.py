"""Where tasks run: here, on threads, on an executor or on a Dask cluster. Results come in order."""

import pickle
import threading
import uuid
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import cloudpickle

from ..settings.config import whole_number
from .cores import single_threaded_blas, usable_cores

_AHEAD_OF_REMOTE = 1024


class Workers:
    """Runs `function(context, *task)` for each task, one after another in the calling thread."""

    def __init__(self, context: Any) -> None:
        self.context = context

    def map(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> closing[Any]:
        """Results in the tasks' order. Leaving the `with` block cancels the tasks that are left."""
        return closing(self._results(function, tasks))

    def run(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> list[Any]:
        with self.map(function, tasks) as results:
            return list(results)

    def _results(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Any:
        for task in tasks:
            yield function(self.context, *task)


class _Pool(Workers):
    """On an executor that shares our memory, with up to `ahead` tasks under way."""

    def __init__(self, context: Any, executor: Any, ahead: int) -> None:
        self.context, self.executor, self.ahead = context, executor, ahead

    def _results(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Any:
        pending: deque[tuple[Any, tuple[Any, ...]]] = deque()
        try:
            for task in tasks:
                pending.append((self._submit(function, task), task))
                while pending and (len(pending) >= self.ahead or pending[0][0].done()):
                    yield self._collect(function, *pending.popleft())
            while pending:
                yield self._collect(function, *pending.popleft())
        finally:
            for future, _ in pending:
                future.cancel()

    def _submit(self, function: Callable[..., Any], task: tuple[Any, ...]) -> Any:
        return self.executor.submit(single_threaded_blas()(function), self.context, *task)

    def _collect(self, function: Callable[..., Any], future: Any, task: tuple[Any, ...]) -> Any:
        return future.result()


class _Processes(_Pool):
    """On any other executor. Tasks name the context; only a process that lacks it is sent it."""

    def __init__(self, context: Any, executor: Executor) -> None:
        super().__init__(context, executor, _AHEAD_OF_REMOTE)
        self.token, self.payload = uuid.uuid4().hex, cloudpickle.dumps(context)

    def _submit(self, function: Callable[..., Any], task: tuple[Any, ...]) -> Any:
        return self.executor.submit(_run_remotely, self.token, None, function, task)

    def _collect(self, function: Callable[..., Any], future: Any, task: tuple[Any, ...]) -> Any:
        found, result = future.result()
        if not found:  # The context may have arrived since, so ask again before sending it.
            found, result = self._submit(function, task).result()
        if not found:
            found, result = self.executor.submit(
                _run_remotely, self.token, self.payload, function, task
            ).result()
        return result


class _Cluster(_Pool):
    """On a Dask client. Every worker gets the context, so a run outlives any but the last of them."""

    def __init__(self, context: Any, client: Any) -> None:
        super().__init__(context, client, _AHEAD_OF_REMOTE)
        self.token = uuid.uuid4().hex
        self.payload = client.scatter(cloudpickle.dumps(context), broadcast=True, hash=False)

    def _submit(self, function: Callable[..., Any], task: tuple[Any, ...]) -> Any:
        # As one opaque object, or Dask would search the task for keys and collections.
        return self.executor.submit(
            _run_pickled, self.token, self.payload, pickle.dumps((function, task)), pure=False
        )


_contexts: OrderedDict[str, Any] = OrderedDict()
_contexts_lock = threading.Lock()


def _run_remotely(
    token: str, payload: bytes | None, function: Callable[..., Any], task: Any
) -> tuple[bool, Any]:
    with _contexts_lock:
        if token not in _contexts:
            if payload is None:
                return False, None
            _contexts[token] = pickle.loads(payload)
            if len(_contexts) > 4:
                _contexts.popitem(last=False)
        _contexts.move_to_end(token)
        context = _contexts[token]
    with single_threaded_blas():
        return True, function(context, *task)


def _run_pickled(token: str, payload: bytes, call: bytes) -> Any:
    return _run_remotely(token, payload, *pickle.loads(call))[1]


@contextmanager
def open_workers(
    workers: Any, context: Any, stop: Callable[[], None], brief: bool = False
) -> Iterator[Workers]:
    """`workers` is a number of threads, None for all cores, an executor or a Dask client.

    `stop` must make running tasks give up. `brief` tasks are not worth handing to a thread.
    """
    if hasattr(workers, "scatter"):
        yield _Cluster(context, workers)
    elif isinstance(workers, ThreadPoolExecutor):
        yield _Pool(context, workers, _AHEAD_OF_REMOTE)
    elif isinstance(workers, Executor):
        yield _Processes(context, workers)
    else:
        count = usable_cores() if workers is None else whole_number("workers", workers, 1)
        if brief:
            yield Workers(context)
            return
        # Even one worker gets a thread: a kernel cannot be interrupted, but waiting for it can.
        executor = ThreadPoolExecutor(count, "rbf_evo")
        try:
            yield _Pool(context, executor, 1 if count == 1 else 4 * count)
        except BaseException:
            stop()
            executor.shutdown(wait=False, cancel_futures=True)
            raise
        executor.shutdown(cancel_futures=True)
