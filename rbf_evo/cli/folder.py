"""The folder that holds one run."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from ..checkpoint import snapshot
from ..checkpoint.lock import LockedPath
from ..evolution.result import Result
from ..model.atomic import write_atomically
from .output import as_text, write_csv


class RunFolder:
    """A new or empty folder, or one with a checkpoint. Whose that is, the checkpoint itself decides.

    Making one only refuses early a folder that will not do. Entering it takes the lock and looks
    again, since another run may have come and gone in between.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint = path, LockedPath(path / "checkpoint")
        self.resumed = self._holds_a_run()
        if self.resumed:  # Before a lock file is put beside it: other programs use this name too.
            snapshot.read(self.checkpoint.path)
        self.failures: list[str] = []
        self._made = self._discarded = False

    def __enter__(self) -> Self:
        with suppress(FileExistsError):
            self.path.mkdir(parents=True)
            self._made = True
        with ExitStack() as stack:
            stack.enter_context(self.checkpoint)
            self.resumed = self._holds_a_run()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._held.close()
        if self._made and self._discarded:
            with suppress(OSError):  # Only if it is empty.
                self.path.rmdir()

    def _holds_a_run(self) -> bool:
        if self.path.exists() and not self.path.is_dir():
            raise NotADirectoryError(f"{self.path} is a file: give --out a folder")
        others = sorted(it.name for it in self.path.glob("[!.]*") if it != self.checkpoint.lock_file)
        if others and not self.checkpoint.path.is_file():
            raise FileExistsError(
                f"{self.path} holds other files, such as {others[0]!r}, and no run to resume: "
                "give --out a new or empty folder"
            )
        return bool(others)

    def discard(self) -> None:
        """Take back what this process has made, if the run is its own."""
        if not self.resumed:
            self._discarded = True
            with suppress(OSError):
                self.checkpoint.path.unlink(missing_ok=True)
                self.checkpoint.lock_file.unlink()

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """The path of one of the run's files. A failure is noted, and does not cost the other files."""
        try:
            yield self.path / name
        except Exception as error:
            self.failures.append(f"{name} ({error})")

    def write(self, name: str, text: Callable[[], str]) -> None:
        with self.writing(name) as path:
            write_atomically(path, text().encode(errors="replace"))  # A file's name may be no text.

    def save(self, result: Result) -> None:
        """Write the networks and the history, over those of the run's earlier stops."""
        with self.writing("model.json") as path:
            result.best.save(path)
        with self.writing("front") as front:
            front.mkdir(exist_ok=True)
            files = dict(zip((front / name for name in _front_names(result)), result.front, strict=True))
            for path, network in files.items():
                network.save(path)
            for path in set(front.glob("units_*.json")) - set(files):
                if re.fullmatch(r"units(_\d+){1,2}", path.stem):
                    path.unlink()
        self.write("history.csv", lambda: _history(result))


def _front_names(result: Result) -> Iterator[str]:
    """With several objectives, a second network of one size is units_003_2.json."""
    seen: Counter[int] = Counter()
    for size in (network.n_units for network in result.front):
        seen[size] += 1
        yield f"units_{size:03}{f'_{seen[size]}' if seen[size] > 1 else ''}.json"


def _history(result: Result) -> str:
    rows = "training" if result.rows[0].validation_error is None else "validation"
    names = {"gen": "generation", "nevals": "evaluations", "error": f"{rows}_error"}
    names |= {"error": "cost"} if result.rows[0].training_error is None else {}
    names |= {key: f"{key}_fitness" for key in ("min", "avg", "max", "best")}
    chapters = result.logbook.chapters  # Those of a MultiStatistics.
    columns = {
        names.get(key, key): result.logbook.select(key)
        for key in result.logbook.header
        if key not in chapters
    }
    for name, chapter in chapters.items():
        columns |= {
            f"{name}_{key}": chapter.select(key) for key in chapter[-1] if key not in result.logbook[-1]
        }
    rows_of_cells = zip(*columns.values(), result.seconds, strict=True)
    write_csv(text := io.StringIO(), [*columns, "seconds"], (map(as_text, row) for row in rows_of_cells))
    return text.getvalue()
