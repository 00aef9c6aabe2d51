"""A whole run."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from typing import Any

from deap import tools
from numpy.typing import ArrayLike

from ..aims.equation import Equation
from ..checkpoint.store import Checkpoint
from ..evolution import loop
from ..evolution.budget import Budget
from ..evolution.ending import finish
from ..evolution.progress import Generation, Progress, on_terminal
from ..evolution.result import FrontRow, OperatorReport, Result
from ..evolution.search import Search
from ..evolution.shares import Tally
from ..evolution.state import State
from ..model.ensemble import members_of
from ..model.network import RBFNetwork
from ..problems.objective import Objective
from ..runtime.cores import single_threaded_blas
from ..runtime.workers import open_workers
from ..searches.forward import forward_error, widen
from ..searches.supervised import SupervisedSearch
from ..settings.config import Config
from .setup import make_search


def evolve(
    X: Any,
    y: ArrayLike | None = None,
    config: Config | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    validation_data: tuple[Any, ArrayLike] | None = None,
    gradients: ArrayLike | None = None,
    equations: Sequence[Equation] = (),
    initial: Sequence[RBFNetwork] = (),
    seed: int | None = None,
    generations: int | None = None,
    evaluations: int | None = None,
    max_time: float | None = None,
    target_error: float | None = None,
    workers: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    callbacks: Sequence[Callable[[Generation], Any]] = (),
    stats: Any = None,
    progress: bool | None = None,
) -> Result:
    """Evolve RBF networks for inputs X (n, d), an array or a DataFrame, and targets y (n,) or (n, m);
    or for an `Objective` in place of both.

    sample_weight (n,): each row's relative importance.
    groups (n,): rows of one group stay on one side of every split.
    validation_data: (X, y) to score candidates on, in place of splits. The last fit sees them too.
    gradients: known derivatives of y, shaped like `network.gradient(X)`, with NaN for the others.
    equations: each an `Equation` whose mean squared residual, times its weight, is added to the loss.
    initial: networks that join the first generation; their weights are solved anew.
    seed: with the data and the config it fixes the result. By default a new one, kept in the result.
    generations, evaluations (calls of the fitness), max_time (seconds), target_error (an RMSE or an
        error rate): stop at the first that is met. Without any, the run stops when progress stalls.
    workers: a number of threads (by default all cores), "processes" or "processes:N", an executor,
        or a Dask client or its scheduler's address. An objective's cost is by default called from this
        thread alone.
    checkpoint: a file to save the run in and to continue it from.
    callbacks: each is called with every `Generation`, and stops the run by returning True.
    stats: DEAP's `Statistics` or `MultiStatistics`, for columns of your own in the logbook.
    progress: whether to report on standard error; by default, if that is a terminal.
    """
    budget = Budget(generations, max_time, target_error, evaluations)
    initial = [initial] if isinstance(initial, RBFNetwork) else initial
    initial = [network for model in initial for network in members_of(model)]
    callbacks = [*callbacks] if isinstance(callbacks, Iterable) else [callbacks]
    if not all(map(callable, callbacks)):
        raise TypeError(f"callbacks must be functions, not {callbacks!r}")
    if stats is not None and not hasattr(stats, "compile"):
        raise TypeError(f"stats must be DEAP's Statistics or MultiStatistics, not {stats!r}")
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        store = None if checkpoint is None else stack.enter_context(Checkpoint(checkpoint))
        data: dict[str, Any] = {
            "sample_weight": sample_weight,
            "groups": groups,
            "validation_data": validation_data,
        }
        aims: dict[str, Any] = {"gradients": gradients, "equations": equations}
        stored = store.setup(X, y, seed, **data) if store else {"seed": seed}
        search = make_search(X, y, config, target_error=target_error, **aims, **data, **stored)
        for network in initial:
            search.pooled.check_adoptable(network)
        # A cost often steps one shared simulator, which threads would corrupt without a sign.
        here = search.is_brief or (isinstance(X, Objective) and not X.equations and workers in (None, 1))
        pool = stack.enter_context(open_workers(workers, search.evaluator, search.halt, here))
        state = store.resume(search, config or Config(), initial, generations) if store else State()
        if on_terminal() if progress is None else progress:
            callbacks.append(stack.enter_context(closing(Progress())))

        def watch(state: State) -> bool:
            if store and not state.cut:
                store.offer(state)
            return any([callback(_generation(search, state)) for callback in callbacks])  # noqa: C419

        state, stopped = loop.run(search, state, budget, pool, initial, stats, watch)
        if store:
            store.flush()
        state = loop.judge_last(search, state, budget, pool)
        finalists = finish(
            search, state.hall_of_fame, pool, state.work, target_error, budget.evaluations_left(state)
        )
        rows, account = search.conclude(finalists)
        result = _result(search, state, rows, account, stopped)
        return _with_findings(result, search) if isinstance(search, SupervisedSearch) else result


def _generation(search: Search, state: State) -> Generation:
    record = state.records[-1] | state.statistics[-1]
    return Generation(
        state.generation - 1,
        deepcopy(state.hall_of_fame[0].lead),
        state.records[-1]["error"],
        search.validated,
        [deepcopy(individual) for individual in state.population],
        record,
        state.seconds[-1],
    )


def _with_findings(result: Result, search: SupervisedSearch) -> Result:
    rows, notes = search.data.set_aside
    if forward := forward_error(search):
        for network in result.front:
            widen(network, forward, search.data)
        result, notes = replace(result, forward_error=forward.error), [forward.note, *notes]
    return replace(result, set_aside=rows, notes=notes)


def _result(search: Search, state: State, rows: list[FrontRow], account: Any, stopped: str) -> Result:
    logbook = tools.Logbook()
    logbook.header = list(state.records[-1] | state.statistics[-1])
    for record, own in zip(state.records, state.statistics, strict=True):
        logbook.record(**record | own)
    operators = [
        OperatorReport(stage, operator.label, *state.tallies.get(operator.label, Tally())[:4])
        for stage in ("crossover", "mutation", "refine")
        for operator in search.operators[stage]
    ]
    return Result(
        rows,
        logbook,
        operators,
        state.shares,
        state.seconds,
        stopped,
        search.seed,
        search.config,
        account,
        cut_short=state.late,
    )
