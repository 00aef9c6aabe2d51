"""Judging networks again, where the fitness may be noisy: in a search that has `trials`.

The fitness counts as noisy once it has given one network two values. From then on, each generation
judges its parents and children on the same new random numbers, so that no luck is inherited.
"""

from copy import deepcopy
from dataclasses import replace

from ..genome.fitness import WORST, mean_objectives
from ..runtime.randomness import stream
from ..runtime.workers import Workers
from .evaluator import Evaluator
from .search import Search
from .state import Candidate, State, by_fitness, hall_of_fame_among

#: The last contest is among this many, and takes these calls. Fewer take part if its heat could not give each
#: the last number of trials.
_FINALISTS, FINAL_CALLS, _FEWEST_TRIALS = 6, 72, 4
#: The trials that confirm a `target_error`.
_CONFIRMING_TRIALS = 24
_JUDGE = 2**31 + 1  # In a stream's place, where an island's number would stand.
_RIVALS, _PROBE, _HEAT, _FINAL = range(4)


def common_seeds(search: Search, state: State) -> tuple[int, ...]:
    """The seeds that this generation's rivals all meet; none in a search without trials."""
    return _seeds(search, state, _RIVALS, search.trials if state.noisy else min(search.trials, 1))


def rivals(search: Search, state: State) -> list[Candidate]:
    """Those that the next generation judges again. Without Lamarckian inheritance, the parents are not the
    networks that earned their fitness."""
    parents = [it for island in state.islands for it in island] if search.config.lamarckian else []
    # A checkpoint, or a network's return from a worker, makes copies.
    return (
        list({it.lead.birth: it for it in state.hall_of_fame[:1] + parents}.values()) if state.noisy else []
    )


def judge_rivals(search: Search, state: State, workers: Workers) -> tuple[State, int]:
    """The state with its rivals judged on this generation's seeds, and the calls that took."""
    return _judged_again(search, state, rivals(search, state), common_seeds(search, state), workers)


def probe(search: Search, state: State, left: float, met: bool, workers: Workers) -> tuple[State, int, float]:
    """After a generation: the state, knowing its leaders and whether the fitness is noisy; the calls that
    took; and the leader's error. If it has `met` the target, that is from many trials."""
    leader, calls = state.hall_of_fame[0], 0
    if not state.noisy and left >= 1:
        (again,), calls = _judged([leader], _seeds(search, state, _PROBE, 1), workers), 1
        state = replace(state, noisy=again.objectives != leader.objectives)
    if state.noisy:
        earlier = [it for it in state.leaders if it.lead.birth != leader.lead.birth]
        state = replace(state, leaders=[*earlier, leader][-_FINALISTS:])
    if state.noisy and met and (trials := int(min(_CONFIRMING_TRIALS, left - calls))):
        (leader,) = _judged([leader], _seeds(search, state, _PROBE, 1 + trials)[1:], workers)
        calls += trials
    return state, calls, leader.error


def final(search: Search, state: State, left: float, workers: Workers) -> tuple[State, int]:
    """The state after a longer contest, within the evaluations that are `left`. A heat is among the best
    and the latest leaders, as a line can stray. Its best two then meet on numbers that did not pick them."""
    entrants = by_fitness(rivals(search, state))[:_FINALISTS] + state.leaders[::-1]
    calls = int(min(left, FINAL_CALLS))
    most = max(2, min(_FINALISTS, calls // (2 * _FEWEST_TRIALS)))
    few, heat = list({it.lead.birth: it for it in entrants}.values())[:most], 0
    if len(few) > 2:
        seeds = _seeds(search, state, _HEAT, calls // (2 * len(few)))
        few, heat = by_fitness(_judged(few, seeds, workers))[:2], len(few) * len(seeds)
    seeds = _seeds(search, state, _FINAL, (calls - heat) // max(len(few), 1))
    state, calls = _judged_again(search, state, few, seeds, workers)
    return state, heat + calls


def _seeds(search: Search, state: State, purpose: int, count: int) -> tuple[int, ...]:
    return tuple(stream(search.seed, _JUDGE, state.generation, purpose).integers(2**63, size=count).tolist())


def _judged_again(
    search: Search, state: State, candidates: list[Candidate], seeds: tuple[int, ...], workers: Workers
) -> tuple[State, int]:
    calls = len(candidates) * len(seeds)
    fresh = {it.lead.birth: it for it in _judged(candidates, seeds, workers)} if calls else {}
    best = min((it.objectives[0] for it in fresh.values()), default=WORST)
    if best == WORST:  # Numbers on which all fail tell none apart.
        return state, calls
    # An old value may hold a place on the front, but not beat those that have just been earned.
    others = [it for it in state.hall_of_fame if it.lead.birth not in fresh and it.objectives[0] > best]
    islands = state.islands
    if search.config.lamarckian:
        islands = [by_fitness(fresh.get(it.lead.birth, it) for it in island) for island in islands]
    return replace(state, islands=islands, hall_of_fame=hall_of_fame_among([*fresh.values(), *others])), calls


def _judged(candidates: list[Candidate], seeds: tuple[int, ...], workers: Workers) -> list[Candidate]:
    evaluations = iter(
        workers.run(Evaluator.judge, [(0, it.lead, seed) for it in candidates for seed in seeds])
    )
    judged = []
    for candidate in candidates:
        values = mean_objectives([next(evaluations).objectives for _ in seeds], len(candidate.objectives))
        judged.append(Candidate((deepcopy(candidate.lead),), values, values[0], values[0]))
    return judged
