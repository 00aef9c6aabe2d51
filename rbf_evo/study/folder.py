"""A study's folder: which study it belongs to, and the runs that have finished. All of it is JSON."""

import hashlib
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..checkpoint.fingerprint import fingerprint, steady
from ..checkpoint.lock import LockedPath
from ..evolution.result import OperatorReport
from ..model.atomic import write_atomically
from ..model.document import checksum
from ..model.file import from_document
from ..settings.config import Config
from ..settings.operator import STAGES, BoundOperator
from .limits import Limits
from .runs import Contest, Run

FORMAT, VERSION = "rbf_evo study", 2
#: A problem's name, an entrant's name and a seed.
Key = tuple[str, str, int]


class Folder:
    """Locked from entry to exit. A study may come back with more or fewer problems, entrants and seeds,
    but a name that has a finished run must mean what it meant."""

    def __init__(
        self, path: str | PathLike[str], contests: dict[str, Contest], limits: dict[str, Limits]
    ) -> None:
        self.path, self.contests, self.given = Path(path), contests, limits
        self.problems = {name: contest.problem.identity() for name, contest in contests.items()}
        self.index = self.path / "study.json"
        self.lock = LockedPath(self.index)
        self.stored: dict[str, Any] = {"identities": {}, "budgets": {}}

    def __enter__(self) -> Self:
        if self.path.is_file():
            raise NotADirectoryError(f"{self.path} is a file, but a study's checkpoint is a folder")
        others = (it for it in self.path.glob("*") if it != self.lock.lock_file and it.name[0] != ".")
        if not self.index.exists() and any(others):
            raise ValueError(
                f"the folder {self.path} holds other files and no study: name a new or empty one"
            )
        self.lock.__enter__()
        try:
            self.stored = _read(self.index) if self.index.exists() else self.stored
            self.identities = self._identities()
            if found := self._differences():
                raise ValueError(f"the folder {self.path} is of another study: {'; '.join(found)}")
            _write(self.index, self.stored)  # A folder that cannot be written fails now.
        except BaseException:
            self.lock.__exit__()
            raise
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure:  # The run that was cut short may have been the first to touch some state.
                self._write_index()
        finally:
            self.lock.__exit__()

    def budget(self, problem: str) -> Limits | None:
        """That of the problem's finished runs."""
        stored = self.stored["budgets"].get(problem)
        return None if stored is None else Limits(**stored)

    def load(self, key: Key) -> Run | None:
        if not (file := self._file(key)).exists():
            return None
        fields = _read(file)["run"]
        fields["operators"] = tuple(OperatorReport(*it) for it in fields["operators"])
        fields["network"] = fields["network"] and from_document(fields["network"])
        fields |= {name: np.array(it, float) for name, it in fields.items() if isinstance(it, list)}
        return Run(**fields)

    def save(self, key: Key, run: Run, limits: Limits) -> None:
        problem, name, seed = key
        for subject in (_subject(problem), _subject(problem, name)):
            self.stored["identities"].setdefault(subject, self.identities[subject])
        self.stored["budgets"][problem] = limits.given()
        self._write_index()
        fields = run._asdict() | {"network": run.network and run.network.document()}
        self._file(key).parent.mkdir(exist_ok=True)
        _write(self._file(key), {"problem": problem, "config": name, "seed": seed, "run": fields})

    def _write_index(self) -> None:
        # What has changed since the start is state of the user's code, such as a counter.
        for subject, now in self._identities().items():
            for known in (self.identities, self.stored["identities"]):
                if subject in known:
                    known[subject]["code"] = steady(known[subject]["code"], now["code"])
        _write(self.index, self.stored)

    def _file(self, key: Key) -> Path:
        # The digest tells apart names that a file system would not.
        words = [re.sub(r"[^A-Za-z0-9]+", "_", str(part))[:40] for part in key if part != ""]
        digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:12]
        return self.path / "runs" / f"{'-'.join(words)}-{digest}.json"

    def _identities(self) -> dict[str, dict[str, Any]]:
        """For each problem and each of its entrants: "settings" to show, and digests of "code" and data."""
        found = {}
        for problem, contest in self.contests.items():
            parts = self.problems[problem] | {"the budget": str(self.given[problem]) or "the default"}
            metric = contest.problem.metric
            parts["metric"] = metric and (vars(metric.function) if metric.is_scorer else metric.function)
            found[_subject(problem)] = _identity(parts)
            for name, entrant in contest.entrants.items():
                found[_subject(problem, name)] = _identity(_parts_of(entrant))
        return found

    def _differences(self) -> list[str]:
        """Only what both have is compared, so a setting that a later version adds does not bar a resume."""
        found = []
        for subject, now in self.identities.items():
            then = self.stored["identities"].get(subject, now)
            changes = [
                f"{key} was {value} and is now {now['settings'][key]}"
                for key, value in then["settings"].items()
                if now["settings"].get(key, value) != value
            ] or [
                f"{path.replace('/', '.')} changed"
                for path, digest in then["code"].items()
                if now["code"].get(path, digest) != digest
            ]
            found += [f"in {subject}, {', '.join(changes)}"] * bool(changes)
        return found


def _subject(problem: str, name: str | None = None) -> str:
    if name is None:
        return f"the problem {problem!r}" if problem else "the problem"
    return f"{name!r} on {problem!r}" if problem else repr(name)


def _parts_of(entrant: Any) -> dict[str, Any]:
    if not isinstance(entrant, Config):
        parameters = {key: _spelled(value) for key, value in entrant.get_params().items()}
        return {"the kind": type(entrant).__name__, "the estimator": type(entrant), **parameters}
    parts: dict[str, Any] = {"the kind": "Config", **vars(entrant)}
    for stage in (stage for stage in STAGES if parts[stage] != "auto"):
        operators = [BoundOperator(stage, it) for it in parts[stage]]
        parts[stage] = repr([(it.label, it.share, *it.parameters) for it in operators])
        parts |= {f"{stage} {place + 1} ({it.label})": it for place, it in enumerate(operators)}
    return parts


def _spelled(value: Any) -> Any:
    """A splitter has no `get_params`, and a fingerprint would know it by its class alone."""
    return repr(value) if hasattr(value, "get_n_splits") else value


def _identity(parts: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, str] = {}
    code: dict[str, str] = {}
    for name, value in parts.items():
        is_plain = all(it is None or np.isscalar(it) for it in (value if type(value) is tuple else [value]))
        settings[name] = str(value) if is_plain else "given"
        if isinstance(value, BoundOperator):
            code |= fingerprint(name, value.function, value.parameters)
        elif not is_plain:
            # A fingerprint reads all of its subject's own package. Within a list, a library counts by name.
            borrowed = hasattr(value, "get_params") or str(getattr(value, "__module__", "")).startswith(
                "sklearn"
            )
            code |= fingerprint(name, [value] if borrowed else value, {})
    return {"settings": settings, "code": code}


def _write(path: Path, content: dict[str, Any]) -> None:
    document = json.loads(
        json.dumps(content | {"format": FORMAT, "version": VERSION}, default=lambda it: it.tolist())
    )
    write_atomically(path, json.dumps(document | {"checksum": checksum(document)}).encode())


def _read(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        document = None
    if isinstance(document, dict) and document.get("format") == FORMAT:
        if document.get("version") not in range(1, VERSION + 1):
            raise ValueError(f"{path} has the format version {document.get('version')!r}: upgrade rbf_evo")
        if document.get("checksum") == checksum(document):
            for identity in document.get("identities", {}).values() if document["version"] == 1 else ():
                if identity["settings"].get("rounds") == "8":  # That was also how it stored an open one.
                    del identity["settings"]["rounds"]
            return document
    remedy = "name another folder" if path.name == "study.json" else "delete it, and that run is made again"
    raise ValueError(f"{path} is damaged, or no file of a study: {remedy}")
