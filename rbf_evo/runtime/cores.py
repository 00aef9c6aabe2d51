"""How many cores to use, and keeping BLAS to one thread on each."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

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


def _setter(library: Any) -> Callable[[int], Any]:
    """OpenBLAS is asked directly: threadpoolctl 3.8 heeds only one thread, and runs start in any."""
    if library.internal_api != "openblas" or library.threading_layer == "openmp":
        return library.set_num_threads
    names = (f"{vendor}openblas_set_num_threads{bits}" for vendor in ("", "scipy_") for bits in ("", "64_"))
    found = (getattr(library.dynlib, name) for name in names if hasattr(library.dynlib, name))
    return next(found, library.set_num_threads)


def _set_threads(counts: list[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=True):
        if library.get_num_threads() != count:
            _setter(library)(count)


def pin_blas() -> None:
    """Hold BLAS to one thread, and never restore it: for a thread that serves `single_threaded_blas`."""
    _set_threads([1] * len(_libraries()))


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The BLAS thread count changes the last bits of a sum, so every computation pins it to 1.

    Some libraries keep one count for the process, so only the last of overlapping users restores
    it. Others keep one for each thread, so every user sets it.
    """
    with _lock:
        _originals.append(_originals[0] if _originals else [it.get_num_threads() for it in _libraries()])
        pin_blas()
    try:
        yield
    finally:
        with _lock:
            counts = _originals.pop()
            if not _originals:
                _set_threads(counts)
