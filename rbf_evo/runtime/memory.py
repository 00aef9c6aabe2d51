"""How much memory a run may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

# By the controller's name in /proc/self/cgroup, which version 2 leaves empty: its folder and its limit.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def usable_memory(root: Path = Path("/")) -> int:
    """In bytes: the machine's memory, or less in a container or a batch job that is limited to less."""
    limits = [psutil.virtual_memory().total]
    for path in _limit_files(root):
        with suppress(OSError, ValueError):  # No such file, or "max".
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Those of this process's control groups, and of every group above them."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, place = line.split(":", 2)
        group = PurePosixPath(place.lstrip("/"))
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            folder, name = _LIMIT_FILES[controller]
            yield from (root / folder / level / name for level in (group, *group.parents))
