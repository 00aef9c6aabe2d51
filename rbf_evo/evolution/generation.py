"""One generation's children: developing them on the workers, and who lives on."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any

from ..genome.fitness import WORST
from ..genome.individual import Individual
from ..runtime.randomness import stream
from ..runtime.workers import Workers
from .breeding import Birth, conceive
from .budget import Budget
from .calls import OperatorError, select
from .evaluator import Effort, Evaluator, Outcome
from .judging import common_seeds
from .search import Search
from .shares import Ledger, normalized
from .state import Candidate, State, by_fitness

#: With fewer children than this, the workers get single calls of a costly fitness, not whole children.
_FEW_CHILDREN = 8
#: The stages that have a random stream of their own.
SELECT, VARY, REFINE, SURVIVE = range(4)


@dataclass
class Brood:
    """`scored` are the refined children. `heirs` are those that each island gets: the same ones, or
    without Lamarckian inheritance their unrefined genomes. `cut` says that a budget had a hand in it,
    and `late` that it was the clock."""

    heirs: list[list[Candidate]]
    scored: list[Candidate] = field(default_factory=list)
    evaluations: int = 0
    work: float = 0.0
    cut: bool = False
    late: bool = False


def develop(
    search: Search,
    state: State,
    births: list[Birth],
    budget: Budget,
    left: float,
    deadline: float,
    ledger: Ledger,
    workers: Workers,
) -> Brood:
    """Conceive, refine and score the children, up to the one that meets the target or uses up the
    evaluations that are `left`, or up to the `deadline` on `time.perf_counter`."""
    config, folds = search.config, range(len(search.folds))
    seeds = common_seeds(search, state)
    wanted = [_effort(search, state.generation, birth, seeds) for birth in births]
    efforts = _afforded(wanted, left, len(folds))
    # Who does the work changes no result.
    few = search.trials and len(efforts) < _FEW_CHILDREN
    developers, helpers = (Workers(search.evaluator), workers) if few else (workers, None)
    genomes: list[Individual] = []

    def tasks() -> Iterator[tuple[Any, ...]]:
        # Lazily, so that workers refine one child while the next is bred.
        for number, (birth, effort) in enumerate(zip(births, efforts, strict=False)):
            place = search.seed, birth.island, state.generation
            for fold in folds:
                genome = conceive(birth, fold, search.folds[fold], stream(*place, VARY, birth.slot))
                genomes.append(genome)
                genome.birth = state.generation, number
                genome.founder = genome.founder if birth.parents else genome.birth
                genome.parent = birth.parents[0].lead.birth if birth.parents else None
                yield fold, genome, effort, stream(*place, REFINE, birth.slot), helpers

    if any(effort.evaluations > 1 for effort in wanted):  # No count of evaluations could repeat such a cut.
        deadline = inf
    brood, developed = Brood([[] for _ in range(config.islands)], cut=efforts != wanted), []
    with developers.map(Evaluator.develop, tasks()) as results:
        outcomes: list[Outcome] = []
        for outcome in results:
            outcomes.append(outcome)
            if len(outcomes) == len(folds):
                developed.append(outcomes)
                outcomes = []
            if not developed:
                continue
            error = search.pooled.pool_errors([it.score.error for it in developed[-1]])
            brood.late = time.perf_counter() > deadline
            if brood.late or (not seeds and budget.is_met_by(error)):  # A few trials prove nothing.
                brood.cut = True
                break

    count = _count_objectives(search, state, developed)
    for number, (birth, outcomes) in enumerate(zip(births, developed, strict=False)):
        child, work = pooled(search, outcomes, count), sum(it.individual.work for it in outcomes)
        _credit(ledger, birth, child, outcomes, work)
        brood.scored.append(child)
        brood.evaluations += sum(outcome.evaluations for outcome in outcomes)
        brood.work += work
        if not config.lamarckian:  # The fitness is earned by the refined network, but the genes stay.
            child = replace(child, members=tuple(genomes[number * len(folds) + fold] for fold in folds))
        brood.heirs[birth.island].append(child)
    return brood


def survive(search: Search, state: State, brood: Brood, ledger: Ledger) -> list[list[Candidate]]:
    """Each island's next population, best first, from its parents and children. Then migration, if due."""
    config, islands = search.config, []
    for island, children in enumerate(brood.heirs):
        pool = (state.islands[island] if state.generation else []) + children
        survival = ledger.next_turn(normalized(search.operators["survival"]))
        rng = stream(search.seed, island, state.generation, SURVIVE)
        places = select(
            survival, [it.lead for it in pool], min(config.population, len(pool)), rng, search.folds[0]
        )
        islands.append(by_fitness(pool[place] for place in places))
    if not state.generation or state.generation % config.migration_interval:
        return islands
    # Around the ring, each island's best takes the place of the next island's worst.
    return [
        island
        if any(before[0].lead == native.lead for native in island)
        else by_fitness([*island[:-1], before[0]])
        for before, island in zip(islands[-1:] + islands[:-1], islands, strict=True)
    ]


def _effort(search: Search, generation: int, birth: Birth, seeds: tuple[int, ...]) -> Effort:
    config = search.config
    refined = stream(search.seed, birth.island, generation, SELECT, birth.slot).random() < config.refine_share
    rounds = refined * (config.rounds if birth.parents else not search.founders)
    evaluations = (len(seeds) or 1) + search.evaluator.most_evaluations(rounds)
    return Effort(rounds, birth.parents[0].loss if birth.parents else 0.0, evaluations, seeds)


def _afforded(wanted: list[Effort], left: float, folds: int) -> list[Effort]:
    """The evaluations that are left, dealt out beforehand so that the workers' timing cannot matter."""
    efforts = []
    for effort in wanted:
        if left < folds * (len(effort.seeds) or 1):
            break
        efforts.append(
            effort if effort.evaluations * folds <= left else effort._replace(evaluations=left // folds)
        )
        left -= efforts[-1].evaluations * folds
    return efforts


def _count_objectives(search: Search, state: State, developed: list[list[Outcome]]) -> int:
    """A lone NaN or infinity may stand for a whole tuple."""
    found = [it.objectives for it in state.hall_of_fame[:1]] + [
        it.objectives for each in developed for it in each
    ]
    counts = {len(objectives) for objectives in found if objectives != (WORST,)} or {1}
    if len(counts) > 1 or (state.hall_of_fame and counts != {len(found[0])}):
        fitness = search.operators["fitness"][0]
        raise OperatorError(f"{fitness} must always return the same number of objectives")
    return counts.pop()


def pooled(search: Search, outcomes: list[Outcome], count: int) -> Candidate:
    """One child's networks of all folds as a candidate with `count` objectives."""
    rows = [(WORST,) * count if it.objectives == (WORST,) else it.objectives for it in outcomes]
    return Candidate(
        tuple(outcome.individual for outcome in outcomes),
        tuple(WORST if WORST in column else sum(column) / len(column) for column in zip(*rows, strict=True)),
        sum(outcome.score.loss for outcome in outcomes) / len(outcomes),
        search.pooled.pool_errors([outcome.score.error for outcome in outcomes]),
    )


def _credit(ledger: Ledger, birth: Birth, child: Candidate, outcomes: list[Outcome], work: float) -> None:
    """An operator is credited with the objective on which its child gained most over the parents."""
    bars = map(min, zip(*(it.objectives for it in birth.parents or [child]), strict=True))
    before, after = max(
        zip(bars, child.objectives, strict=True),
        key=lambda pair: (pair[0] - pair[1]) / (abs(pair[1]) + 1e-300),
    )
    for operator in birth.operators:
        ledger.note(operator.label, before, after, work)
    for step in (step for outcome in outcomes for step in outcome.steps):
        ledger.note(*step)
