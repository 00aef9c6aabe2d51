"""The loop: breed, develop, survive, record."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..model.network import RBFNetwork
from ..runtime.randomness import stream
from ..runtime.workers import Workers
from .breeding import breed, found, variation_shares
from .budget import Budget
from .generation import SELECT, Brood, develop, survive
from .search import Search
from .shares import Ledger
from .state import State, hall_of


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
    while not (reason := budget.reason_to_stop(search, state)):
        state = advance(search, state, budget, workers, initial)
        state = replace(
            state,
            statistics=[*state.statistics, {} if stats is None else stats.compile(state.population)],
            seconds=[*state.seconds, time.perf_counter() - started],
        )
        if watch(state):
            return state, "callback"
    return state, reason


def advance(
    search: Search, state: State, budget: Budget, workers: Workers, initial: Sequence[RBFNetwork]
) -> State:
    """The state one generation on."""
    ledger = Ledger(search.operators, state.tallies)
    shares, births = variation_shares(search, ledger), []
    for island in range(search.config.islands):
        if state.generation:
            rng = stream(search.seed, island, state.generation, SELECT)
            births += breed(search, island, state.islands[island], shares, ledger, rng)
        else:
            births += found(search, island, initial, ledger)
    brood = develop(search, state, births, budget, ledger, workers)
    state = replace(
        state,
        islands=survive(search, state, brood, ledger),
        hall=hall_of(state.hall + brood.scored),
        tallies=ledger.tallies,
        shares=[*state.shares, shares],
        cut=state.cut or brood.cut,
    )
    return replace(state, records=[*state.records, _record(state, brood)])


def _record(state: State, brood: Brood) -> dict[str, Any]:
    firsts = [individual.fitness.values[0] for individual in state.population]
    best, *others = map(min, zip(*(candidate.objectives for candidate in state.hall), strict=True))
    return {
        "gen": state.generation,
        "nevals": brood.evaluations,
        "min": min(firsts),
        "avg": sum(firsts) / len(firsts),
        "max": max(firsts),
        "best": best,
        **{f"best_{number}": value for number, value in enumerate(others, 2)},
        "error": min(candidate.error for candidate in state.hall),
        "units": state.hall[0].size,
        "work": brood.work + (state.records[-1]["work"] if state.records else 0.0),
    }
