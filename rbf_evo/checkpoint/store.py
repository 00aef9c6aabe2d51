"""A run's checkpoint: when it is written, and whether it belongs to this run."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from typing import Any, Self

from ..evolution.search import Search
from ..evolution.state import State
from ..model.atomic import write_atomically
from ..model.network import RBFNetwork
from ..settings.config import Config
from . import snapshot
from .fingerprint import steady
from .identity import code_of, differences, identity_of
from .lock import LockedPath
from .values import Stored, Writer
from .version1 import Version1
from .version2 import Version2

_READERS: dict[int, Any] = {1: Version1, 2: Version2, snapshot.VERSION: Stored}
_TIME_FRACTION = 0.02


class Checkpoint:
    """Holds the path's lock from entry to exit. Make the search with its `setup`, `resume`
    it, and `offer` each new state."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.lock = path if isinstance(path, LockedPath) else LockedPath(path)
        self.path = self.lock.path
        self.stored: Any = None  # One of _READERS.
        self.unsaved: State | None = None
        self.next_save = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.lock)
            if self.path.exists():
                read = snapshot.read(self.path)
                with snapshot.refusing_damage(self.path):
                    self.stored = _READERS[read.version](read)
            stack.callback(self.flush)  # So that Ctrl-C or an error loses only the generation in progress.
            self._held = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._held.close()

    def setup(self, X: Any, y: Any, seed: int | None, **extras: Any) -> dict[str, Any]:
        """The `seed` and `frame` to make the search with. Version 1 stored no frame, and needs the data."""
        if self.stored is None:
            return {"seed": seed}
        frame = self.stored.frame(X, y, **extras)
        seed = self.stored.snapshot.document["identity"]["seed"] if seed is None else seed
        return {"seed": seed} | ({"frame": frame} if frame and y is not None else {})

    def resume(
        self, search: Search, config: Config, initial: Sequence[RBFNetwork], generations: int | None
    ) -> State:
        """The stored state, or an empty one if the file is new. `config` is the one that was given."""
        self.search, self.identity = search, identity_of(search, config, initial)
        if self.stored is None:
            self.offer(State())  # A path that cannot be written fails now, not after the first generation.
            return State()
        with snapshot.refusing_damage(self.path):
            then, now = self.stored.identities(self.identity, search, initial)
            found = differences(then, now)
        if found:
            raise ValueError(f"the checkpoint {self.path} is of another run: {'; '.join(found)}")
        self.identity["settings"] |= then["settings"]
        if self.stored.snapshot.version > 1:  # What was once found to be state stays out.
            self.identity["code"] = {path: it for path, it in now["code"].items() if path in then["code"]}
        with snapshot.refusing_damage(self.path):
            state: State = self.stored.state(search)
        if generations is not None and state.generation - 1 > generations:
            raise ValueError(
                f"the checkpoint {self.path} is already at generation {state.generation - 1}, "
                f"past generations={generations}"
            )
        self.stored = None
        return state

    def offer(self, state: State) -> None:
        """Save the state now, or later if saving has had its part of the time."""
        self.unsaved = state
        if time.perf_counter() >= self.next_save:
            self.flush()

    def flush(self) -> None:
        state, self.unsaved = self.unsaved, None
        if state is not None:
            start, writer = time.perf_counter(), Writer()
            self.identity["code"] = steady(self.identity["code"], code_of(self.search))
            parts = {"frame": writer.plain(self.search.frame), "state": writer.plain(state)}
            document = {"identity": self.identity, **parts, "objects": writer.objects}
            write_atomically(self.path, snapshot.encode(document, writer.blocks))
            self.next_save = start + (time.perf_counter() - start) / _TIME_FRACTION
