"""The loop: breed, develop, survive, record."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from ..model.network import RBFNetwork
from ..runtime.randomness import stream
from ..runtime.workers import Workers
from . import judging
from .breeding import breed, found, variation_shares
from .budget import Budget
from .generation import SELECT, Brood, develop, survive
from .search import Search
from .shares import Ledger
from .state import State, hall_of_fame_among


def run(
    search: Search,
    state: State,
    budget: Budget,
    workers: Workers,
    initial: Sequence[RBFNetwork],
    stats: Any,
    watch: Callable[[State], bool],
) -> tuple[State, str]:
    """The last state, and why it is the last. `watch` sees each one, and stops the run by returning True."""
    started = time.perf_counter() - (state.seconds[-1] if state.seconds else 0)
    deadline = inf if budget.max_time is None else started + budget.max_time
    while not (reason := budget.reason_to_stop(search, state)):
        state = advance(search, state, budget, deadline, workers, initial)
        state = replace(
            state,
            statistics=[*state.statistics, {} if stats is None else stats.compile(state.population)],
            seconds=[*state.seconds, time.perf_counter() - started],
        )
        if watch(state):
            return state, "callback"
    return state, reason


def advance(
    search: Search,
    state: State,
    budget: Budget,
    deadline: float,
    workers: Workers,
    initial: Sequence[RBFNetwork],
) -> State:
    """The state one generation on."""
    left = budget.evaluations_for_search(search, state)
    state, calls = judging.judge_rivals(search, state, workers)
    ledger = Ledger(search.operators, state.tallies)
    shares, births = variation_shares(search, ledger), []
    for island in range(search.config.islands):
        if state.generation:
            rng = stream(search.seed, island, state.generation, SELECT)
            births += breed(search, island, state.islands[island], shares, ledger, rng)
        else:
            births += found(search, island, initial, ledger)
    brood = develop(search, state, births, budget, left - calls, deadline, ledger, workers)
    calls += brood.evaluations
    state = replace(
        state,
        islands=survive(search, state, brood, ledger),
        hall_of_fame=hall_of_fame_among(state.hall_of_fame + brood.scored),
        tallies=ledger.tallies,
        shares=[*state.shares, shares],
        cut=state.cut or brood.cut,
        late=brood.late,
    )
    record = _record(state, brood)
    if search.trials:
        state, more, record["error"] = judging.probe(
            search, state, budget.evaluations_left(state) - calls, budget.is_met_by(record["error"]), workers
        )
        calls += more
    return replace(state, records=[*state.records, record | {"nevals": calls}])


def judge_last(search: Search, state: State, budget: Budget, workers: Workers) -> State:
    """The state to finish from. Under noise its best few meet again, which the last record pays for."""
    if budget.is_met_by(state.records[-1]["error"]):
        return state
    state, calls = judging.final(search, state, budget.evaluations_left(state), workers)
    *earlier, last = state.records
    return replace(state, records=[*earlier, last | {"nevals": last["nevals"] + calls}])


def _record(state: State, brood: Brood) -> dict[str, Any]:
    firsts = [individual.fitness.values[0] for individual in state.population]
    best, *others = map(min, zip(*(candidate.objectives for candidate in state.hall_of_fame), strict=True))
    return {
        "gen": state.generation,
        "nevals": brood.evaluations,
        "min": min(firsts),
        "avg": sum(firsts) / len(firsts),
        "max": max(firsts),
        "best": best,
        **{f"best_{number}": value for number, value in enumerate(others, 2)},
        "error": min(candidate.error for candidate in state.hall_of_fame),
        "units": state.hall_of_fame[0].size,
        "work": brood.work + state.work,
    }
