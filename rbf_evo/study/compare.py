"""A whole study with one call."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from typing import Any

from ..choices import number, one_of, whole_number
from ..evolution.progress import on_terminal
from ..problems.objective import Objective
from ..runtime.workers import check_workers, open_workers
from ..settings.config import Config
from . import baselines
from .comparison import Comparison
from .data_set import DataSet
from .folder import Folder
from .limits import Limits
from .metrics import Metric
from .notes import shared_loss, terms_of
from .runs import Contest
from .schedule import naming, run_all
from .simulation import Simulation
from .study import Study


def compare(
    X: Any,
    y: Any = None,
    configs: Mapping[str, Any] | None = None,
    *,
    seeds: int | Iterable[int] = 8,
    work: Any = None,
    generations: Any = None,
    evaluations: Any = None,
    max_time: Any = None,
    test_share: Any = 0.2,
    metric: Any = None,
    task: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    workers: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: bool | None = None,
) -> Any:
    """Run each named config once for each seed, at one budget, and test what it returns.

    The problem is X (n, d) and y (n,) or (n, m), or an `Objective`; either gives a `Comparison`. A dict of
    named problems, each (X, y) or an `Objective`, gives a `Study`. Then each option from `work` to
    `groups` may be a dict by problem too.

    configs: names, each with a `Config` or, as a baseline, a scikit-learn estimator.
    work (floating-point operations), generations, evaluations, max_time (seconds): each run stops at the
        first that is met. By default all get what the dearest config needs to give each operator its turns.
    test_share: of the rows, which all configs of one seed are tested on. With 0, the training rows are.
    metric: what to rank by; by default the error, or a `loss` or `fitness` that all configs share.
        `metric(y, predicted)` or, for an `Objective`, `metric(network)` is minimised.
        A scikit-learn scorer, or its name, is maximised.
    task: "regression" or "classification", where neither y nor the configs tell.
    sample_weight (n,), groups (n,): as in `evolve`. They hold for the test rows too.
    workers: as in `evolve`. They take whole runs. With an `Objective`, the default is this thread alone.
    checkpoint: a folder that keeps each finished run. The same call then makes only those that are missing.
    progress: whether to report on standard error; by default, if that is a terminal.
    """
    if configs is None and isinstance(y, Mapping):
        y, configs = None, y
    entrants, numbers = _entrants(configs), _seeds(seeds)
    check_workers(workers)
    several = isinstance(X, Mapping)
    if several and (y is not None or not X or not all(isinstance(name, str) and name for name in X)):
        raise ValueError("several problems are a dict of names, as text, each with (X, y) or an Objective")
    problems = X if several else {"": X if y is None and isinstance(X, Objective) else (X, y)}
    budget = {"work": work, "generations": generations, "evaluations": evaluations, "max_time": max_time}
    options = {"metric": metric, "task": task, "sample_weight": sample_weight, "groups": groups}
    given, extras = _by_problem(problems, budget), _by_problem(problems, options | {"test_share": test_share})

    contests, limits, terms = {}, {}, {}
    for name, problem in problems.items():  # Bad input is refused before any run.
        with naming(name):
            limits[name] = Limits(**given[name])
            contests[name] = _contest(problem, entrants, **extras[name])
        terms[name] = terms_of(name, contests[name], numbers[0], limits[name])
    _check_coverage(contests, entrants)

    with ExitStack() as stack:
        folder = None if checkpoint is None else stack.enter_context(Folder(checkpoint, contests, limits))
        # A cost often steps one shared simulator, which threads would corrupt without a sign.
        here = workers in (None, 1) and any(isinstance(it, Objective) for it in problems.values())
        pool = stack.enter_context(open_workers(workers, contests, lambda: None, here))
        shown = on_terminal() if progress is None else progress
        budgets, runs = run_all(contests, numbers, limits, pool, folder, shown)
    comparisons = {
        problem: Comparison(
            {name: [runs[problem, name, seed] for seed in numbers] for name in contest.entrants},
            numbers,
            budgets[problem],
            terms[problem],
        )
        for problem, contest in contests.items()
    }
    return Study(comparisons) if several else comparisons[""]


def _entrants(configs: Any) -> dict[str, Any]:
    if not isinstance(configs, Mapping) or not configs or not all(isinstance(name, str) for name in configs):
        raise ValueError("configs must be a dict of at least one name, as text, and its Config")
    for name, entrant in configs.items():
        if not isinstance(entrant, Config) and not baselines.is_baseline(entrant):
            raise ValueError(
                f"configs[{name!r}] must be a Config or a scikit-learn estimator, not {entrant!r}"
            )
    return dict(configs)


def _seeds(seeds: Any) -> list[int]:
    numbers = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 1))
    seeds = [whole_number("a seed", seed, 0) for seed in numbers]
    if not seeds or len(set(seeds)) < len(seeds):  # A repeat would count one run as two in the tests.
        raise ValueError("seeds has a number twice" if seeds else "seeds is empty")
    return seeds


def _by_problem(problems: Mapping[str, Any], options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each problem's options. One that is no dict holds for all."""
    chosen: dict[str, dict[str, Any]] = {name: {} for name in problems}
    for option, value in options.items():
        if isinstance(value, Mapping) and "" in problems:
            raise ValueError(f"{option} is a dict, but there is only one problem")
        for name, it in (value if isinstance(value, Mapping) else dict.fromkeys(problems, value)).items():
            chosen[one_of(f"problem in {option}:", name, problems)][option] = it
    return chosen


def _contest(
    problem: Any,
    entrants: dict[str, Any],
    metric: Any = None,
    task: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    test_share: float = 0.2,
) -> Contest:
    tasks = {task, *(it.task for it in entrants.values() if isinstance(it, Config))} - {None}
    if len(tasks) > 1:
        raise ValueError(
            f"the task must be the same for all configs, but {sorted(map(str, tasks))} are given"
        )
    metric, test_share = None if metric is None else Metric.of(metric), number("test_share", test_share, 0.9)
    posed: DataSet | Simulation
    if isinstance(problem, Objective):
        if sample_weight is not None or groups is not None:
            raise ValueError("an Objective has no rows, so it takes no sample_weight or groups")
        posed = Simulation(problem, metric)
    elif isinstance(problem, tuple | list) and len(problem) == 2 and not isinstance(problem[0], Objective):
        metric = metric or shared_loss([it for it in entrants.values() if isinstance(it, Config)])
        posed = DataSet.of(
            problem[0], problem[1], sample_weight, groups, next(iter(tasks), None), metric, test_share
        )
    else:
        raise ValueError("a problem must be X and y, or an Objective alone; in a dict, the pair (X, y)")
    able = {
        name: it if isinstance(it, Config) else baselines.for_task(it, posed.task)
        for name, it in entrants.items()
    }
    return Contest(posed, {name: it for name, it in able.items() if it is not None})


def _check_coverage(contests: dict[str, Contest], entrants: dict[str, Any]) -> None:
    """A baseline may skip the problems that are not of its kind, as long as the rest can be ranked."""
    counts = [len(it.entrants) for it in contests.values()]
    if min(counts) and max(counts) == len(entrants):
        return
    problem, contest = min(contests.items(), key=lambda pair: len(pair[1].entrants))
    name = next(name for name in entrants if name not in contest.entrants)
    raise ValueError(
        f"the baseline {name!r} cannot run on {repr(problem) if problem else 'this problem'}, which is "
        f"{contest.problem.task or 'an Objective'}: leave it out, set `task`, or give a pair "
        "(regressor, classifier)"
    )
