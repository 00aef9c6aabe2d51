"""How many cores to use, and keeping BLAS to one thread on each."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_pins: list[Any] = []


def usable_cores() -> int:
    """The cores that this process may use, or one inside a parallel loop such as GridSearchCV's."""
    from joblib import cpu_count, parallel

    if parallel.get_active_backend()[0].nesting_level:
        return 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cpu_count(), int(allowed))) if allowed.isdigit() else cpu_count()


@cache
def _controller() -> ThreadpoolController:
    from ..kernels import blas  # noqa: F401  (SciPy's BLAS must be loaded before it can be found.)

    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The BLAS thread count changes the last bits of a sum, so every computation pins it to 1.

    The pin is process-wide: the first of any overlapping users sets it, and the last lifts it.
    """
    with _lock:
        _pins.append(_pins[0] if _pins else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            pin = _pins.pop()
            if not _pins:
                pin.restore_original_limits()
