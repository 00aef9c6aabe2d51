"""rbf-evo fit"""

import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path

from ..api.config_file import Settings, read_config
from ..evolution.calls import OperatorError
from ..evolution.progress import Generation
from ..evolution.result import Result
from ..model.columns import CellWarning
from ..tables import TrainingData
from . import report
from .folder import RunFolder
from .output import say
from .parser import COLUMNS, READING, given

_RUN = ("seed", "generations", "evaluations", "max_time", "target_error", "workers")


def run(arguments: Namespace) -> None:
    settings = read_config(arguments.config) if arguments.config else Settings()
    settings = settings.replace(**given(arguments, *COLUMNS, *READING, *_RUN))
    settings = settings.with_loss(arguments.loss) if arguments.loss else settings
    folder = RunFolder(Path(arguments.out))
    warnings.simplefilter("ignore", CellWarning)  # The notes say the same, once.
    if (arguments.data is None) != ("objective" in settings.run):
        raise ValueError('give either DATA or a --config that has objective = "module:name"')
    data = None if arguments.data is None else settings.read(arguments.data)
    notes = list(data.notes) if data else []
    if "checkpoint" in settings.run:
        notes.append(f"the config's checkpoint is not used: this run's is {folder.checkpoint.path}")
    with folder:
        # A folder that turns out to be another run's gets its one line, and no account of the data.
        if not folder.resumed:
            say(*notes)
        result = _evolve(settings, data, folder, notes)
        folder.save(result)
        folder.write("config.toml", lambda: _repeating(settings, result, folder.path))
        if data:
            folder.write("report.html", lambda: _report(arguments, settings, result, data))
    print(result, flush=True)
    if folder.failures:
        raise OSError(
            f"could not write {'; '.join(folder.failures)}. All else is in {folder.path}, "
            "and the same command tries again"
        )
    say(f"wrote {folder.path / 'model.json'}" + f" and {folder.path / 'report.html'}" * bool(data))


def _report(arguments: Namespace, settings: Settings, result: Result, data: TrainingData) -> str:
    pictures = {} if arguments.no_pictures else report.pictures(result, data)
    if pictures is None:
        say(report.NO_PICTURES)
    toml = _repeating(settings, result, Path(arguments.out))
    return report.page(Path(arguments.data).name, result, data, toml, pictures)


def _evolve(settings: Settings, data: TrainingData | None, folder: RunFolder, notes: list[str]) -> Result:
    unsaid = [*notes, f"resuming the run in {folder.path}"] if folder.resumed else []
    reached = 0

    def watch(generation: Generation) -> None:
        nonlocal reached
        reached = generation.number
        say(*unsaid)
        unsaid.clear()

    try:
        result = (partial(settings.fit, data) if data else settings.evolve)(
            checkpoint=folder.checkpoint, callbacks=[watch]
        )
    except (ValueError, TypeError, MemoryError, OSError, ImportError, OperatorError) as error:
        if not reached:  # Nothing is lost, and the mended command can use the folder.
            folder.discard()
        if folder.resumed and str(error).startswith("the checkpoint"):
            raise ValueError(f"{error}; to start a new run, give another --out") from error
        raise
    say(*unsaid)
    return result


def _repeating(settings: Settings, result: Result, folder: Path) -> str:
    """TOML that repeats the run. A clock would not stop it at the same place, so the count does."""
    settled = settings.replace(
        seed=result.seed,
        generations=len(result.logbook) - 1,
        task=result.config.task,
        max_time=None,
        workers=None,
        checkpoint=None,
    )
    count = "evaluations" if result.cut_short else "generations"
    if result.cut_short:
        settled = settled.replace(evaluations=sum(result.logbook.select("nevals")))
    source = "" if "objective" in settings.run else "DATA "
    heading = f"# To repeat this run: rbf-evo fit {source}--config THIS_FILE --out NEW_FOLDER\n"
    if "max_time" in settings.run:
        heading += f"# It had max_time = {settings.run['max_time']}, which `{count}` stands in for.\n"
    return heading + settled.to_toml(folder)
