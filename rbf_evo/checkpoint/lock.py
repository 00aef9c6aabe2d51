"""Who may write a checkpoint."""

import os
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout


class LockedPath(os.PathLike[str]):
    """A checkpoint's path, locked from entry to exit. The system lifts the lock if the process dies.

    It may be entered again, so a caller that holds it can hand it to `evolve`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.lock_file = Path(path), Path(f"{Path(path)}.lock")
        self._lock = FileLock(self.lock_file, timeout=0)

    def __fspath__(self) -> str:
        return str(self.path)

    def __enter__(self) -> Self:
        if self.path.is_dir():
            raise IsADirectoryError(f"the checkpoint {self.path} is a folder: name a file")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise RuntimeError(f"another run is using the checkpoint {self.path}") from None
        return self

    def __exit__(self, *failure: object) -> None:
        self._lock.release()
