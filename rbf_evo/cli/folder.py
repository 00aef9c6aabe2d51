"""The folder that holds one run."""

import io
from contextlib import suppress
from pathlib import Path

from ..checkpoint import snapshot
from ..evolution.result import Result
from ..model.atomic import write_atomically
from .output import write_csv


class RunFolder:
    """A new or empty folder, or one with a checkpoint. Whose that is, the checkpoint itself decides."""

    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint, self.lock = path, path / "checkpoint", path / "checkpoint.lock"
        self.existed, self.resumed = path.exists(), self.checkpoint.is_file()
        if self.existed and not path.is_dir():
            raise NotADirectoryError(f"{path} is a file: give --out a folder")
        if self.resumed:  # Before a lock file is put beside it: other programs use this name too.
            snapshot.read(self.checkpoint)
        elif self.existed:
            others = sorted(it.name for it in path.iterdir() if it != self.lock and it.name[0] != ".")
            if others:
                raise FileExistsError(
                    f"{path} holds other files, such as {others[0]!r}, and no run to resume: "
                    "give --out a new or empty folder"
                )

    def discard(self) -> None:
        """Take back what a run that failed at its start has made."""
        with suppress(OSError):
            self.checkpoint.unlink(missing_ok=True)
            self.lock.unlink(missing_ok=True)
            if not self.existed:
                self.path.rmdir()

    def write(self, name: str, text: str) -> None:
        # A file's name may hold bytes that are no text.
        write_atomically(self.path / name, text.encode(errors="replace"))

    def save(self, result: Result, toml: str) -> None:
        """Write the networks, the history and the config, over those of the run's earlier stops."""
        result.best.save(self.path / "model.json")
        front = self.path / "front"
        front.mkdir(exist_ok=True)
        files = {front / f"units_{network.n_units:03}.json": network for network in result.front}
        for path, network in files.items():
            network.save(path)
        for path in set(front.glob("units_*.json")) - set(files):
            if path.stem.removeprefix("units_").isdigit():
                path.unlink()
        self.write("history.csv", _history(result))
        self.write("config.toml", toml)


def _history(result: Result) -> str:
    rows = "training" if result.rows[0].validation_error is None else "validation"
    names = {"gen": "generation", "nevals": "evaluations", "error": f"{rows}_error"}
    names |= {key: f"{key}_fitness" for key in ("min", "avg", "max", "best")}
    keys, text = result.logbook.header, io.StringIO()
    write_csv(
        text,
        [*(names.get(key, key) for key in keys), "seconds"],
        zip(*(result.logbook.select(key) for key in keys), result.seconds, strict=True),
    )
    return text.getvalue()
