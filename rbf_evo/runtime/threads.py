"""Threads that a run can walk away from.

Python waits at exit for those of a ThreadPoolExecutor, so an operator that hangs on one would keep
the process alive after Ctrl-C.
"""

import ctypes
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import Any

from .cores import pin_blas
from .randomness import GLOBALS_LOCK

_GRACE = 0.5  # Seconds that a task gets to give up.


class Threads(Executor):
    """Up to `count` daemon threads, each started when it is first needed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.threads: list[threading.Thread] = []
        self.jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self.idle = threading.Semaphore(0)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self.jobs.put((future, lambda: function(*arguments, **options)))
        if not self.idle.acquire(blocking=False) and len(self.threads) < self.count:
            self.threads.append(threading.Thread(target=self._serve, name="rbf_evo", daemon=True))
            self.threads[-1].start()
        return future

    def _serve(self) -> None:
        pin_blas()
        while job := self.jobs.get():
            future, call = job
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
            del job, future, call  # An idle thread must not keep a result alive.
            self.idle.release()

    def finish(self, seconds: float = threading.TIMEOUT_MAX) -> list[threading.Thread]:
        """Let the threads end when the jobs are done, and return those that have not after `seconds`."""
        for _ in self.threads:
            self.jobs.put(None)
        deadline = time.monotonic() + seconds
        while (busy := [it for it in self.threads if it.is_alive()]) and time.monotonic() < deadline:
            busy[0].join(0.05)  # In short waits, which Ctrl-C can end on Windows too.
        return busy

    def abandon(self) -> None:
        """Raise SystemExit in tasks that do not end. Left running, one would slow a notebook for good."""
        for thread in self.finish(_GRACE):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
            )
        GLOBALS_LOCK.take_from(self.finish(_GRACE))
