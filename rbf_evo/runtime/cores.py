"""How many cores to use, and keeping BLAS to one thread on each."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_originals: list[list[int]] = []  # The caller's counts, once for each current user of the pin.


def usable_cores() -> int:
    """The cores that this process may use, or one inside a parallel loop such as GridSearchCV's."""
    from joblib import cpu_count, parallel

    if parallel.get_active_backend()[0].nesting_level:
        return 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cpu_count(), int(allowed))) if allowed.isdigit() else cpu_count()


@cache
def _libraries() -> list[Any]:
    from ..kernels import blas  # noqa: F401  (SciPy's BLAS must be loaded before it can be found.)

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(counts: list[int]) -> None:
    # threadpoolctl ignores all threads but the one that last set OpenBLAS, unless told to forget it.
    for library, count in zip(_libraries(), counts, strict=True):
        if library.get_num_threads() != count:
            OpenBLASController.clear_controlling_thread(force=True)
            library.set_num_threads(count)
            OpenBLASController.clear_controlling_thread(force=True)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The BLAS thread count changes the last bits of a sum, so every computation pins it to 1.

    Some libraries keep one count for the process, so only the last of overlapping users restores
    it. Others keep one for each thread, so every user sets it.
    """
    with _lock:
        _originals.append(_originals[0] if _originals else [it.get_num_threads() for it in _libraries()])
        _set_threads([1] * len(_libraries()))
    try:
        yield
    finally:
        with _lock:
            counts = _originals.pop()
            if not _originals:
                _set_threads(counts)
