"""Where tasks run: here, on threads, in other processes or on a Dask cluster. Results come in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from ..choices import whole_number
from .cores import single_threaded_blas, usable_cores
from .randomness import has_globals
from .remote import Cluster, Remote, dask_client, local_processes
from .threads import Threads

_MOST_UNDER_WAY = 1024  # Tasks, where the number of workers is not ours to know.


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
    """Runs `call(function, *task)` on an executor's threads, with up to `ahead` tasks under way."""

    def __init__(self, context: Any, executor: Executor, call: Callable[..., Any], ahead: int) -> None:
        self.context, self.executor, self.call, self.ahead = context, executor, call, ahead

    def _results(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Any:
        if has_globals():
            yield from super()._results(function, tasks)
            return
        pending: deque[Future[Any]] = deque()
        try:
            for task in tasks:
                pending.append(self.executor.submit(self.call, function, *task))
                while pending and (len(pending) >= self.ahead or pending[0].done()):
                    yield _first_result(pending)
            while pending:
                yield _first_result(pending)
        finally:
            for future in pending:
                future.cancel()


def _first_result(pending: deque[Future[Any]]) -> Any:
    while not pending[0].done():
        with suppress(TimeoutError):  # In short waits, which Ctrl-C can end on Windows too.
            pending[0].exception(timeout=0.2)
    return pending.popleft().result()


def check_workers(workers: Any) -> None:
    """Raise a ValueError unless `open_workers` takes this."""
    if isinstance(workers, str):
        kind, colon, count = workers.partition(":")
        if (colon and not (count.isdecimal() and int(count))) if kind == "processes" else not colon:
            raise ValueError(
                'workers must be a number of threads, "processes", "processes:N" with N from 1 up, '
                f"or a Dask scheduler's address like tcp://HOST:8786, not {workers!r}"
            )
    elif not (workers is None or isinstance(workers, Executor) or hasattr(workers, "scatter")):
        whole_number("workers", workers, 1)


@contextmanager
def open_workers(
    workers: Any, context: Any, stop: Callable[[], None], brief: bool = False
) -> Iterator[Workers]:
    """`workers` is a number of threads, "processes:N", an executor, or a Dask client or its address.
    None is a thread for each core, and "processes" a process for each.

    `stop` must make running tasks give up. `brief` tasks are not worth handing to a thread.
    """

    def here(function: Callable[..., Any], *task: Any) -> Any:
        return function(context, *task)

    check_workers(workers)
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        if isinstance(workers, ThreadPoolExecutor):
            yield _Pool(context, workers, single_threaded_blas()(here), _MOST_UNDER_WAY)
        elif isinstance(workers, str | Executor) or hasattr(workers, "scatter"):
            yield _elsewhere(workers, context, stack)
        elif brief:
            yield Workers(context)
        else:
            # Even one worker gets a thread: a kernel cannot be interrupted, but waiting for it can.
            threads = Threads(usable_cores() if workers is None else int(workers))
            try:
                yield _Pool(context, threads, here, 1 if threads.count == 1 else 4 * threads.count)
                threads.finish()
            except BaseException:
                stop()
                threads.abandon()
                raise


def _elsewhere(workers: Any, context: Any, stack: ExitStack) -> Workers:
    """Workers in other processes. Each task under way has a thread here, which waits for it."""
    if isinstance(workers, str):
        kind, _, count = workers.partition(":")
        opened = (
            local_processes(int(count or usable_cores())) if kind == "processes" else dask_client(workers)
        )
        workers = stack.enter_context(opened)
    remote = (Remote if isinstance(workers, Executor) else Cluster)(context, workers)
    # Two for each process, so that none idles. More would only send the context more often.
    threads = Threads(2 * getattr(workers, "_max_workers", _MOST_UNDER_WAY // 2))
    stack.callback(threads.finish, 0)
    stack.callback(remote.close)
    return _Pool(context, threads, remote.call, _MOST_UNDER_WAY)
