"""A whole run as a TOML file: how to read its data, its `Config`, and its budget."""

import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from importlib.machinery import PathFinder
from math import inf
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import msgspec
from numpy.typing import ArrayLike

from ..choices import suggestion, whole_number
from ..evolution.budget import Budget
from ..evolution.result import Result
from ..model.file import load
from ..problems.objective import Objective
from ..runtime.workers import check_workers
from ..settings.config import Config
from ..settings.operator import STAGES
from .evolve import evolve

if TYPE_CHECKING:
    from ..tables import TrainingData

_TEXT, _SWITCH, _NUMBER = (str, "text in quotes"), (bool, "true or false"), (int | float, "a number")
_COLUMN = str | int, "a column's name or number"
#: The keys besides those of Config, each with its type and that type's name for a message.
_DATA_KEYS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["target", "drop", "keep", "sample_weight", "groups"], _COLUMN),
    **dict.fromkeys(["validation_data", "separator", "decimal", "sheet", "encoding"], _TEXT),
    **{"header": _SWITCH, "skip": (int, "a whole number of rows")},
}
_RUN_KEYS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["seed", "generations", "evaluations", "max_time", "target_error"], _NUMBER),
    **dict.fromkeys(
        ["objective", "equations", "gradients", "checkpoint", "callbacks", "stats", "initial"], _TEXT
    ),
    "workers": (int | str, 'a number of threads, "processes:N" or a Dask scheduler\'s address'),
    "progress": _SWITCH,
}
_KINDS = _DATA_KEYS | _RUN_KEYS | {"import_from": _TEXT}
_LISTS = ("target", "drop", "keep", "callbacks", "initial", "import_from")
_PATHS = ("validation_data", "checkpoint", "initial", "import_from")
_CONFIG_KEYS = [setting.name for setting in fields(Config)]


@dataclass(frozen=True)
class Settings:
    """What a TOML file holds. `data` has the keys that say how to read a data file, and `run` those
    of `evolve`. `import_from` are the folders that had the modules of its "module:function" names."""

    config: Config = field(default_factory=Config)
    data: dict[str, Any] = field(default_factory=dict)
    run: dict[str, Any] = field(default_factory=dict)
    import_from: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        Budget(*map(self.run.get, ("generations", "max_time", "target_error", "evaluations")))
        whole_number("seed", self.run.get("seed", 0), 0)
        check_workers(self.run.get("workers"))

    def replace(self, **values: Any) -> "Settings":
        """A copy with some keys changed. None removes a key of the data or the run."""

        def changed(old: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
            return {key: value for key in keys if (value := values.get(key, old.get(key))) is not None}

        config = self.config.replace(**{key: value for key, value in values.items() if key not in _KINDS})
        return replace(
            self, config=config, data=changed(self.data, _DATA_KEYS), run=changed(self.run, _RUN_KEYS)
        )

    def with_loss(self, name: str) -> "Settings":
        """A copy with a built-in loss, or a "module:function" from the working directory."""
        homes = [_import(module, [*self.import_from, os.getcwd()]) for module in _modules({"loss": name})]
        return replace(
            self.replace(loss=name),
            import_from=tuple(dict.fromkeys([*self.import_from, *filter(None, homes)])),
        )

    def evolve(self, X: Any = None, y: ArrayLike | None = None, **arguments: Any) -> Result:
        """`rbf_evo.evolve` on X (n, d) and y (n,) or (n, m), or on an objective: by default the file's.

        `arguments` win, but callbacks add up.
        """
        run = dict(self.run)
        if (name := run.pop("objective", None)) is not None:
            if X is not None or self.data:
                raise ValueError(f"the settings have objective = {name!r}, which takes the place of data")
            X = _objective(name)
        elif X is None:
            raise ValueError('give X and y, or an Objective; or set objective = "module:name"')
        callbacks = [*map(_callback, self.run.get("callbacks", ())), *arguments.pop("callbacks", ())]
        initial = [load(path) for path in self.run.get("initial", ())]
        run |= {key: resolve_name(run[key]) for key in ("stats", "equations", "gradients") if key in run}
        arguments = {"config": self.config, **run, "initial": initial, **arguments}
        arguments["callbacks"] = callbacks
        return evolve(X, y, **arguments)

    def read(self, path: str | os.PathLike[str]) -> "TrainingData":
        """Read a data file as these settings say."""
        from ..tables import read_for_training, read_for_validation

        options = dict(self.data)
        second_file = options.pop("validation_data", None)
        data = read_for_training(path, task=self.config.task, **options)
        if second_file is None:
            return data
        shared = {key: options.get(key) for key in ("header", "separator", "decimal", "encoding", "skip")}
        held = read_for_validation(second_file, data, **shared)
        return replace(data, validation_data=(held.X, held.y), notes=data.notes + held.notes)

    def fit(self, data: "TrainingData", **arguments: Any) -> Result:
        """Evolve networks for what `read` gave. They can then read files of that layout."""
        extras = {key: getattr(data, key) for key in ("sample_weight", "groups", "validation_data")}
        result = self.replace(task=data.task).evolve(data.X, data.y, **extras | arguments)
        for network in result.front:  # A resumed run keeps the columns that it began with.
            network.columns = replace(network.columns or data.columns, layout=data.columns.layout)
        return result

    def to_toml(self, folder: str | os.PathLike[str] = ".") -> str:
        """All settings, as the text of a file in `folder`. TOML has no None, so such keys are left out."""
        import tomli_w

        values: dict[str, Any] = (
            self.run | self.data | self.config.to_dict() | {"import_from": list(self.import_from) or None}
        )
        values = {key: value for key, value in values.items() if value is not None}
        if self.config.monotone:
            values["monotone"] = {str(name): sign for name, sign in self.config.monotone.items()}
        if self.config.bounds:
            values["bounds"] = [
                b if a is None else a for a, b in zip(self.config.bounds, (-inf, inf), strict=True)
            ]
        for stage in STAGES:
            if values[stage] != "auto":
                values[stage] = [
                    it["name"] if it == {"name": it["name"], "share": 1} else it for it in values[stage]
                ]
        return tomli_w.dumps(_with_paths(values, lambda path: _seen_from(folder, path)))


def read_config(path: str | os.PathLike[str]) -> Settings:
    """Read a TOML file of settings. This imports the modules that it names, and so runs their code.

    Paths in it start at its folder. Modules are sought there, and in the working directory.
    """
    folder = Path(path).resolve().parent
    try:
        written = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        values = {key: _checked(key, value) for key, value in written.items()}
        values = _with_paths(values, lambda name: str(folder / name))
        folders = [*values.pop("import_from", []), str(folder), os.getcwd()]
        homes = [_import(module, folders) for module in _modules(values)]
        for name in values.get("callbacks", ()):
            _callback(name)
        if "objective" in values:
            _objective(values["objective"])
        return Settings(import_from=tuple(dict.fromkeys(filter(None, homes)))).replace(**values)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error


def _checked(key: str, value: Any) -> Any:
    if key in _CONFIG_KEYS:
        return value
    if key not in _KINDS:
        if isinstance(value, dict) and "name" not in value:
            raise ValueError(f"unknown section [{key}]: write its keys at the top of the file, in no section")
        raise ValueError(f"unknown key {key!r}: {suggestion(key, [*_CONFIG_KEYS, *_KINDS])}")
    kind, wanted = _KINDS[key]
    try:
        items = [
            msgspec.convert(it, kind) for it in (value if key in _LISTS and type(value) is list else [value])
        ]
    except msgspec.ValidationError:
        raise ValueError(f"{key} takes {wanted}, not {value!r}") from None
    return items if key in _LISTS else value


def _with_paths(values: dict[str, Any], move: Callable[[str], str]) -> dict[str, Any]:
    paths = {key: values[key] for key in _PATHS if key in values}
    return values | {
        key: list(map(move, path)) if key in _LISTS else move(path) for key, path in paths.items()
    }


def _seen_from(folder: str | os.PathLike[str], path: str) -> str:
    try:
        return os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return os.path.realpath(path)


def _modules(values: dict[str, Any]) -> Iterator[str]:
    """The module of each "module:function"."""
    for setting in map(
        values.get, [*STAGES, "loss", "callbacks", "stats", "objective", "equations", "gradients"]
    ):
        for item in setting if isinstance(setting, list) else [setting]:
            name = item.get("name") if isinstance(item, dict) else item
            if isinstance(name, str) and ":" in name:
                yield name.partition(":")[0]


def _import(module: str, folders: list[str]) -> str | None:
    """Import a module, and return which of the folders had it. The search then finds it by name."""
    top = module.partition(".")[0]
    specs = ((folder, PathFinder.find_spec(top, [folder])) for folder in folders)
    home, spec = next(((folder, spec) for folder, spec in specs if spec), (None, None))
    if spec and spec.origin and top in sys.modules:
        loaded = getattr(sys.modules[top], "__file__", None)
        if not loaded or os.path.realpath(loaded) != os.path.realpath(spec.origin):
            raise ValueError(f"another module named {top!r} is already in use: rename {spec.origin}")
    # Only for this import, or the user's files could shadow the libraries that are imported later.
    usual_path, sys.path = sys.path, [*folders, *sys.path]
    try:
        import_module(module)
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == top
        hint = f"; put {top}.py beside this file or in the working directory" if missing else ""
        raise ValueError(f"cannot import {module!r}: {type(error).__name__}: {error}{hint}") from error
    finally:
        sys.path = usual_path
    return home


def _objective(name: str) -> Objective:
    module, _, path = name.partition(":")
    found = getattr(import_module(module), path, None) if path else None
    if not isinstance(found, Objective):
        raise ValueError(f"objective must be the 'module:name' of an rbf_evo.Objective, and {name!r} is not")
    return found


def _callback(name: str) -> Callable[..., Any]:
    module, colon, path = name.partition(":")
    if not colon:
        raise ValueError(f"a callback is written 'module:function', not {name!r}")
    function: Any = import_module(module)
    for part in path.split("."):
        function = getattr(function, part, None)
    if not callable(function):
        known = [key for key, value in vars(import_module(module)).items() if callable(value)]
        raise ValueError(f"there is no callback {name!r}" + f": {suggestion(path, known)}" * bool(known))

    def named_on_failure(generation: Any) -> Any:
        try:
            return function(generation)
        except Exception as error:
            raise RuntimeError(
                f"the callback {name!r} failed with {type(error).__name__}: {error}"
            ) from error

    return named_on_failure
