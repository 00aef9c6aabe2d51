"""Random streams, and lending the global generators to code in DEAP's classic style."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numpy as np
from numpy.random import Generator

GLOBALS_LOCK = threading.RLock()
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
            _borrowers.pop()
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
