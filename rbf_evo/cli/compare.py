"""rbf-evo compare"""

import io
import warnings
from argparse import Namespace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from .. import plot
from ..api.config_file import Settings, read_config
from ..model.atomic import write_atomically
from ..model.columns import CellWarning
from ..study.compare import compare
from .output import as_text, say, write_csv
from .parser import COLUMNS, READING, given

_NOT_COMPARED = ("objective", "validation_data", "initial")
_OPTIONS = ("seeds", "work", "generations", "evaluations", "max_time", "test_share", "metric")


def run(arguments: Namespace) -> None:
    if arguments.plot and not Path(arguments.plot).parent.is_dir():
        raise FileNotFoundError(f"there is no folder {Path(arguments.plot).parent} for the plot")
    paths = [arguments.data, *arguments.configs]
    first_config = next((place for place, it in enumerate(paths) if it.lower().endswith(".toml")), 1) or 1
    files = _read_configs(paths[first_config:], given(arguments, *COLUMNS, *READING))
    several = first_config > 1
    figure = arguments.plot and plot.new_figure(9 if several else 6)  # A missing extra fails before the runs.
    warnings.simplefilter("ignore", CellWarning)
    tables = {}
    for name, path in _named(paths[:first_config]).items():
        tables[name] = next(iter(files.values())).read(path)
        say(*(f"{name}: " * several + note for note in tables[name].notes))
    configs = {name: settings.config for name, settings in files.items()}
    if len(configs) == 1:
        configs["(defaults)"] = Settings().config
    options = given(arguments, *_OPTIONS, "workers") | {"checkpoint": arguments.out}
    if ":" in options.get("metric", ""):
        options["metric"] = resolve_name(options["metric"])
    for key in ("task", "sample_weight", "groups"):
        options[key] = {name: getattr(data, key) for name, data in tables.items()}
    study = compare({name: (data.X, data.y) for name, data in tables.items()}, configs=configs, **options)
    outcome = study if several else study[next(iter(tables))]
    print(outcome.table(), flush=True)
    say(*outcome.notes)
    if arguments.out:
        for name, frame in (("runs", study.to_frame()), ("operators", study.operator_frame())):
            _write(Path(arguments.out) / f"{name}.csv", frame)
    if figure:
        (plot.critical_difference if several else plot.convergence)(outcome, ax=figure.subplots())
        figure.savefig(arguments.plot)


def _named(paths: list[str]) -> dict[str, str]:
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise ValueError(f"{twice[0]} is given twice")
    stems = [Path(path).stem for path in paths]
    return dict(zip(stems if len(set(stems)) == len(stems) else paths, paths, strict=True))


def _read_configs(paths: list[str], options: dict[str, Any]) -> dict[str, Settings]:
    """Each file's settings under its name. All must read the data alike."""
    files = [read_config(path).replace(**options) for path in paths]
    for path, settings in zip(paths, files, strict=True):
        if unusable := [key for key in _NOT_COMPARED if key in settings.data | settings.run]:
            raise ValueError(f"{path}: compare cannot use {unusable[0]}: remove that key")
        if settings.run:
            say(f"{path}: compare does not use its {', '.join(settings.run)}")
    shared: dict[str, object] = {}
    for path, settings in zip(paths, files, strict=True):
        for key, value in (settings.data | {"task": settings.config.task}).items():
            if value is not None and shared.setdefault(key, value) != value:
                raise ValueError(f"{path} has {key} = {value!r}, but an earlier config has {shared[key]!r}")
    return {name: settings.replace(**shared) for name, settings in zip(_named(paths), files, strict=True)}


def _write(path: Path, frame: Any) -> None:
    text, cells = io.StringIO(), frame.astype(object).where(frame.notna(), "")
    write_csv(text, frame.columns, (map(as_text, row) for row in cells.itertuples(index=False)))
    write_atomically(path, text.getvalue().encode())
