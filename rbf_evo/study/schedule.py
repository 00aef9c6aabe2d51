"""Making all of a study's runs."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

from ..api.setup import make_search
from ..evolution.calls import OperatorError
from ..runtime.workers import Workers
from .folder import Folder, Key
from .limits import Limits, need_of
from .runs import Contest, Run, run_one


def run_all(
    contests: dict[str, Contest],
    seeds: list[int],
    given: dict[str, Limits],
    workers: Workers,
    folder: Folder | None,
    progress: bool,
) -> tuple[dict[str, Limits], dict[Key, Run]]:
    """Each problem's budget, and all runs. Those that the folder has are not made again."""
    from tqdm import tqdm

    # Seed by seed, so that an entrant that fails does so early.
    keys = [
        (problem, name, seed) for seed in seeds for problem, it in contests.items() for name in it.entrants
    ]
    runs = {key: run for key in keys if folder and (run := folder.load(key))}
    budgets = {problem: (folder and folder.budget(problem)) or it for problem, it in given.items()}

    def all_of(
        function: Any, tasks: list[tuple[Any, ...]], what: str, done: int = 0
    ) -> Generator[Any, None, None]:
        bar = tqdm(
            desc=what,
            total=done + len(tasks),
            initial=done,
            unit="run",
            smoothing=0,
            disable=not (progress and tasks),
        )
        with bar, workers.map(function, tasks) as results:
            for task, result in zip(tasks, results, strict=True):
                yield task[:3], result
                bar.set_postfix_str(_place(*task[:3]), refresh=False)
                bar.update()

    open_ones = [problem for problem, it in budgets.items() if not it.given() and contests[problem].configs]
    trials = [(problem, name, seeds[0]) for problem in open_ones for name in contests[problem].configs]
    needs = dict(all_of(_trial, trials, "trials, to set the budget"))
    for problem in open_ones:
        own = [need for key, need in needs.items() if key[0] == problem]
        budgets[problem] = Limits.enough_for(own, contests[problem].problem.unit)

    missing = [(*key, budgets[key[0]]) for key in keys if key not in runs]
    with closing(all_of(_run, missing, "runs", len(runs))) as finished:
        for key, run in finished:
            runs[key] = run
            if folder:
                folder.save(key, run, budgets[key[0]])
    return budgets, runs


def _trial(contests: dict[str, Contest], problem: str, name: str, seed: int) -> dict[str, float]:
    with naming(problem, name, seed):
        training, _ = contests[problem].problem.split(seed)
        return need_of(make_search(**training.arguments(contests[problem].configs[name]), seed=seed))


def _run(contests: dict[str, Contest], problem: str, name: str, seed: int, limits: Limits) -> Run:
    with naming(problem, name, seed):
        return run_one(contests[problem], name, seed, limits)


def _place(problem: str, name: str, seed: int) -> str:
    return f"{name!r}{f' on {problem!r}' * bool(problem)}, seed {seed}"


@contextmanager
def naming(problem: str, *run: Any) -> Iterator[None]:
    """Make an error say which problem, or which entrant and seed on it, it is about."""
    try:
        yield
    except Exception as error:
        place = _place(problem, *run) if run else problem and f"the problem {problem!r}"
        if place and type(error) in (ValueError, TypeError, RuntimeError, MemoryError, OperatorError):
            error.args = (f"{place}: {error}",)
        elif place:  # Another library's error may not build its text from `args`.
            error.add_note(f"It arose in {place}.")
        raise
