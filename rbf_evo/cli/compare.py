"""rbf-evo compare"""

import warnings
from argparse import Namespace
from pathlib import Path

from .. import plot
from ..api.config_file import Settings, read_config
from ..model.columns import CellWarning
from ..study.comparison import compare
from .output import say
from .parser import COLUMNS, READING, given

_NOT_COMPARED = ("sample_weight", "groups", "validation_data", "initial")


def run(arguments: Namespace) -> None:
    if arguments.plot and not Path(arguments.plot).parent.is_dir():
        raise FileNotFoundError(f"there is no folder {Path(arguments.plot).parent} for the plot")
    files = _read_configs(arguments)
    workers = Settings().replace(workers=arguments.workers).run.get("workers")
    figure = plot.new_figure() if arguments.plot else None  # A missing extra fails before the runs.
    warnings.simplefilter("ignore", CellWarning)
    data = next(iter(files.values())).read(arguments.data)
    say(*data.notes)
    configs = {name: settings.config.replace(task=data.task) for name, settings in files.items()}
    if len(configs) == 1:
        configs["(defaults)"] = Settings().config.replace(task=data.task)
    options = given(arguments, "seeds", "work", "generations", "max_time", "test_share")
    comparison = compare(data.X, data.y, configs, workers=workers, **options)
    print(comparison)
    if figure:
        plot.convergence(comparison, ax=figure.subplots())
        figure.savefig(arguments.plot)


def _read_configs(arguments: Namespace) -> dict[str, Settings]:
    """Each file's settings under its name. All must read the data alike."""
    paths, options = arguments.configs, given(arguments, *COLUMNS, *READING)
    stems = [Path(path).stem for path in paths]
    names = stems if len(set(stems)) == len(stems) else paths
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
    return {name: settings.replace(**shared) for name, settings in zip(names, files, strict=True)}
