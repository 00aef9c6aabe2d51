"""Random streams, and lending the global generators to code in DEAP's classic style."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Any

import numpy as np
from numpy.random import Generator


class _Lock:
    """A reentrant lock that can be taken from a thread that hangs, so that the next run can go on."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holders: list[threading.Thread] = []  # One thread, once for each entry.

    def __enter__(self) -> None:
        me = threading.current_thread()
        with self._changed:
            self._changed.wait_for(lambda: not self._holders or self._holders[0] is me)
            self._holders.append(me)

    def __exit__(self, *failure: object) -> None:
        with self._changed, suppress(ValueError):  # It may have been taken away.
            self._holders.remove(threading.current_thread())
            self._changed.notify_all()

    def take_from(self, threads: list[threading.Thread]) -> None:
        with self._changed:
            self._holders = [it for it in self._holders if it not in threads]
            self._changed.notify_all()


GLOBALS_LOCK = _Lock()
_borrowers: list[int] = []


def stream(seed: int, *place: int) -> Generator:
    """The random stream for one place in a run. No stream depends on what others have drawn."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=place))


def global_state() -> tuple[Any, ...]:
    """A value that changes whenever `random` or `numpy.random` is drawn from."""
    _, keys, *position = np.random.get_state()
    return random.getstate(), np.asarray(keys).tobytes(), position


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for one thread at a time, and put them back afterwards."""
    with GLOBALS_LOCK:
        states = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        _borrowers.append(threading.get_ident())
        try:
            yield
        finally:
            _borrowers.remove(threading.get_ident())
            random.setstate(states[0])
            np.random.set_state(states[1])


def has_globals() -> bool:
    """Whether this thread is inside `seeded_globals`. It must then not wait for one that may need them."""
    return threading.get_ident() in _borrowers


def with_own_random(function: Any, seed: int) -> Callable[..., Any]:
    """A copy of a function whose whole module draws from a private `random`, which threads cannot disturb.

    It draws what it would under `seeded_globals`. The module must keep no state.
    """
    names = function.__globals__ | {"random": random.Random(seed)}
    for name, value in names.items():
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            names[name] = FunctionType(value.__code__, names, name, value.__defaults__, value.__closure__)
    return names[function.__name__]
