"""A run's checkpoint: who may write it, when it is written, and whether it belongs to this run."""

import dis
import hashlib
import inspect
import json
import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from ..evolution.search import Search
from ..evolution.state import State
from ..model.atomic import write_atomically
from ..model.network import RBFNetwork
from . import snapshot
from .lock import LockedPath

_TIME_SHARE = 0.02


class Checkpoint:
    """Holds the path's lock from entry to exit. The system lifts it if the process dies."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.lock = path if isinstance(path, LockedPath) else LockedPath(path)
        self.stored: snapshot.Snapshot | None = None
        self.identity: dict[str, Any] = {}
        self.unsaved: State | None = None
        self.next_save = 0.0

    def __enter__(self) -> "Checkpoint":
        self.lock.__enter__()
        try:
            self.stored = snapshot.read(self.path) if self.path.exists() else None
        except BaseException:
            self.lock.__exit__()
            raise
        return self

    def __exit__(self, *failure: object) -> None:
        try:
            self.flush()  # So that Ctrl-C or an error loses only the generation in progress.
        finally:
            self.lock.__exit__()

    @property
    def seed(self) -> int | None:
        return None if self.stored is None else self.stored.identity["seed"]

    def resume(self, search: Search, initial: Sequence[RBFNetwork], generations: int | None) -> State:
        """The stored state, or an empty one if the file is new."""
        self.identity = _identity(search, initial)
        if self.stored is None:
            self.offer(State())  # A path that cannot be written fails now, not after the first generation.
            return State()
        if differences := _differences(self.stored.identity, self.identity):
            raise ValueError(f"the checkpoint {self.path} is of another run: {'; '.join(differences)}")
        state = self.stored.restore(search)
        if generations is not None and len(state.records) - 1 > generations:
            raise ValueError(
                f"the checkpoint {self.path} is already at generation {len(state.records) - 1}, "
                f"past generations={generations}"
            )
        return state

    def offer(self, state: State) -> None:
        """Save the state now, or later if saving has had its share of the time."""
        self.unsaved = state
        if time.perf_counter() >= self.next_save:
            self.flush()

    def flush(self) -> None:
        state, self.unsaved = self.unsaved, None
        if state is not None:
            start = time.perf_counter()
            write_atomically(self.path, snapshot.encode(self.identity, state))
            self.next_save = start + (time.perf_counter() - start) / _TIME_SHARE


def _identity(search: Search, initial: Sequence[RBFNetwork]) -> dict[str, Any]:
    """All that decides the course of a run, as JSON would store it."""
    own = [plugin for stage in search.operators.values() for plugin in stage if not plugin.built_in]
    identity = {
        "seed": search.seed,
        **{key: it for key, it in search.config.to_dict().items() if key != "finish"},
        **search.identity(),
        "hashes": search.identity()["hashes"]
        | {f"the code of {plugin.label}": _code_digest(plugin.function) for plugin in own}
        | {"the initial networks": [network.centers for network in initial]},
    }
    return json.loads(json.dumps(identity, default=_plain))


def _differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """Only what was stored is compared, so a setting that a later version adds does not bar a resume."""
    found = [
        f"{key} was {value!r} and is now {now.get(key)!r}"
        for key, value in then.items()
        if key != "hashes" and value != "auto" and now.get(key) != value
    ]
    changed = [key for key, value in now["hashes"].items() if then["hashes"].get(key) != value]
    found += [
        f"{key} changed" if key.startswith("the ") else f"the values of {key} differ"
        for key in changed
        if key != "pairing"
    ]
    return found or ["the rows are paired with other targets or weights"] * len(changed)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return hashlib.sha256(repr(value.tolist()).encode()).hexdigest()[:16]
    return getattr(value, "__qualname__", type(value).__qualname__)  # A repr could hold an address.


def _code_digest(function: Any) -> str:
    """Tells two lambdas apart, and an operator from its edited self. Comments and layout do not count."""

    def parts(item: Any) -> Any:
        if isinstance(item, CodeType):
            return [item.co_code.hex(), item.co_names, [parts(constant) for constant in item.co_consts]]
        return sorted(map(repr, item)) if isinstance(item, frozenset) else repr(item)

    defaults = [p.default for p in inspect.signature(function).parameters.values()]
    code = getattr(function, "__code__", None)
    if code is not None:  # The numbers that a closure was made with; what it assigns to is state.
        assigned = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF"}
        closed = inspect.getclosurevars(function).nonlocals
        defaults += [
            it for name, it in closed.items() if name not in assigned and type(it) in (int, float, str)
        ]
    text = json.dumps([parts(code), defaults], default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
