"""A whole run."""

import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from typing import Any

from deap import tools
from numpy.typing import ArrayLike

from ..checkpoint.store import Checkpoint
from ..evolution.budget import Budget
from ..evolution.generation import advance
from ..evolution.progress import Generation, Progress, on_terminal
from ..evolution.result import FrontRow, OperatorReport, Result
from ..evolution.state import State
from ..evolution.tasks import Context
from ..kernels.distances import feature_count
from ..model.network import RBFNetwork
from ..runtime.cores import single_threaded_blas
from ..runtime.workers import open_workers
from ..settings.config import Config, whole_number
from ..supervised.adoption import check_adoptable
from ..supervised.finish import finish
from ..supervised.setup import Search, prepare

_BRIEF_WORK = 1e7  # Operations in one refinement, below which a thread costs more than it saves.


def evolve(
    X: Any,
    y: ArrayLike,
    config: Config | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    validation_data: tuple[Any, ArrayLike] | None = None,
    initial: Sequence[RBFNetwork] = (),
    seed: int | None = None,
    generations: int | None = None,
    max_time: float | None = None,
    target_error: float | None = None,
    workers: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    callbacks: Sequence[Callable[[Generation], Any]] = (),
    progress: bool | None = None,
) -> Result:
    """Evolve RBF networks for inputs X (n, d), an array or a DataFrame, and targets y (n,) or (n, m).

    sample_weight (n,): each row's relative importance.
    groups (n,): rows of one group stay on one side of every split.
    validation_data: (X, y) to score candidates on, in place of splits. The last fit sees them too.
    initial: networks that join the first generation; their weights are solved anew.
    seed: with the data and the config it fixes the result. By default a new one, kept in the result.
    generations, max_time (seconds), target_error (an RMSE or an error rate): stop at the first
        that is met. Without any, the run stops when progress stalls.
    workers: a number of threads (by default all cores), an executor or a Dask client.
    checkpoint: a file to save the run in and to continue it from.
    callbacks: each is called with every `Generation`, and stops the run by returning True.
    progress: whether to report on standard error; by default, if that is a terminal.
    """
    budget = Budget(generations, max_time, target_error)
    initial = [initial] if isinstance(initial, RBFNetwork) else list(initial)
    callbacks = [*callbacks] if isinstance(callbacks, Iterable) else [callbacks]
    if not all(map(callable, callbacks)):
        raise TypeError(f"callbacks must be functions, not {callbacks!r}")
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        store = None if checkpoint is None else stack.enter_context(Checkpoint(checkpoint))
        seed = settled_seed(store.seed if store and seed is None else seed)
        search = prepare(
            X,
            y,
            config,
            seed,
            target_error,
            sample_weight=sample_weight,
            groups=groups,
            validation_data=validation_data,
        )
        for network in initial:
            check_adoptable(network, search.whole)
        pool = stack.enter_context(
            open_workers(workers, Context.of(search), lambda: search.whole.halt.fill(1), _is_brief(search))
        )
        state = store.resume(search, initial, generations) if store else State()
        if on_terminal() if progress is None else progress:
            callbacks.append(stack.enter_context(closing(Progress())))
        started = time.perf_counter() - (state.seconds[-1] if state.seconds else 0)

        while not (stopped := budget.reason_to_stop(state, search.validated)):
            state = advance(search, state, pool, initial, target_error)
            state = replace(state, seconds=[*state.seconds, time.perf_counter() - started])
            # A generation cut short by the target is not what a longer run would have had.
            if store and not budget.met(state):
                store.offer(state)
            if any([callback(_generation(search, state)) for callback in callbacks]):  # noqa: C419
                stopped = "callback"
                break
        if store:
            store.flush()
        return _result(search, state, finish(search, state.hall, pool, target_error), stopped)


def settled_seed(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)


def _is_brief(search: Search) -> bool:
    problem = search.folds[0]
    (n, d), h = problem.rows.X.shape, problem.max_units
    features = feature_count(d, d * (d + 1) // 2 if "full" in problem.norms else d)
    built_in = all(plugin.built_in for plugin in search.plugins["refine"] + search.plugins["fitness"])
    depth = problem.depth if search.plugins["refine"] else 1
    return built_in and depth * n * h * (4 * features + h + 60) < _BRIEF_WORK


def _generation(search: Search, state: State) -> Generation:
    record = state.records[-1]
    population = [deepcopy(candidate.lead) for island in state.islands for candidate in island]
    return Generation(
        record["gen"],
        deepcopy(state.hall[0].lead),
        record["error"],
        search.validated,
        population,
        dict(record),
        state.seconds[-1],
    )


def _result(search: Search, state: State, rows: list[FrontRow], stopped: str) -> Result:
    logbook = tools.Logbook()
    logbook.header = list(state.records[0])
    for record in state.records:
        logbook.record(**record)
    operators = [
        OperatorReport(stage, plugin.label, *state.tallies[plugin.label][:4])
        for stage in ("crossover", "mutation", "refine")
        for plugin in search.plugins[stage]
    ]
    return Result(rows, logbook, operators, state.shares, state.seconds, stopped, search.seed, search.config)
