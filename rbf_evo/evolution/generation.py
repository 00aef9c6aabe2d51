"""One generation: select, vary, refine, score, survive."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from deap import tools

from ..genome.individual import Individual
from ..kernels import losses
from ..model.network import RBFNetwork
from ..runtime.workers import Workers
from ..settings.operator import Plugin
from ..supervised.adoption import adopt
from ..supervised.setup import Search
from . import shares as sharing
from .calls import select, stream, transform
from .shares import Tally
from .state import Candidate, State, by_error, by_fitness, useful_sizes
from .survival import migrate, survivors
from .tasks import Outcome, develop

_SELECT, _VARY, _REFINE = range(3)
_HALL = 8

_STATISTICS = tools.Statistics(lambda individual: individual.fitness.values[0])
for _name, _function in (("min", min), ("avg", lambda values: sum(values) / len(values)), ("max", max)):
    _STATISTICS.register(_name, _function)


class _Birth(NamedTuple):
    """The plan for one child. Without an operator it is a copy of its parent, or the `given` network."""

    island: int
    slot: int
    operator: Plugin | None
    parents: Sequence[Candidate] = ()
    given: RBFNetwork | None = None


def advance(
    search: Search, state: State, workers: Workers, initial: Sequence[RBFNetwork], target_error: float | None
) -> State:
    """The state one generation on. The generation ends early at a child that meets `target_error`."""
    config, generation, folds = search.config, len(state.records), range(len(search.folds))
    tallies = {p.label: Tally() for stage in search.plugins.values() for p in stage} | state.tallies
    shares = _variation_shares(search, tallies)
    births = [
        birth
        for island in range(config.islands)
        for birth in (
            _breed(search, state, island, shares, tallies)
            if generation
            else _found(search, island, initial, tallies)
        )
    ]
    genomes: list[Individual] = []

    def tasks() -> Iterator[tuple[Any, ...]]:
        # Lazily, so that workers refine one child while the next is bred.
        for birth in births:
            place = birth.island, generation
            rounds = config.rounds if birth.parents and not search.validated else 1
            rival = birth.parents[0].fitness if birth.parents else 0.0
            for fold in folds:
                genomes.append(_conceive(search, birth, fold, stream(search.seed, *place, _VARY, birth.slot)))
                rng = stream(search.seed, *place, _REFINE, birth.slot)
                refined = rng.random() < config.refine_share
                yield fold, genomes[-1], rounds if refined else 0, rival, rng

    children: list[list[tuple[Candidate, Candidate | None]]] = [[] for _ in range(config.islands)]
    scored, work = [], state.records[-1]["work"] if generation else 0.0
    with workers.map(develop, tasks()) as results:
        for number, birth in enumerate(births):
            outcomes = [next(results) for _ in folds]
            child = _pooled(search, outcomes)
            spent = sum(member.work for member in child.members)
            work += spent
            _credit(tallies, birth, child, outcomes, spent)
            scored.append(child)
            if not config.lamarckian:  # The fitness is earned by the refined network, but the genes stay.
                child = replace(child, members=tuple(genomes[number * len(folds) + fold] for fold in folds))
            children[birth.island].append((child, birth.parents[0] if birth.parents else None))
            if target_error is not None and child.error <= target_error:
                break

    parents = state.islands or [[] for _ in children]
    islands = [survivors(*pair, config) for pair in zip(parents, children, strict=True)]
    if generation and generation % config.migration_interval == 0:
        islands = migrate(islands)
    hall = _hall(search, state.hall + scored)
    record = {
        "gen": generation,
        "nevals": len(scored),
        **_STATISTICS.compile([candidate.lead for island in islands for candidate in island]),
        "best": hall[0].fitness,
        "error": min(candidate.error for candidate in hall),
        "units": hall[0].size,
        "work": work,
    }
    return State(islands, hall, tallies, [*state.records, record], [*state.shares, shares], state.seconds)


def _variation_shares(search: Search, tallies: dict[str, Tally]) -> dict[str, float]:
    crossovers, mutations = search.plugins["crossover"], search.plugins["mutation"]
    crossing = search.config.crossover_share if crossovers and mutations else float(bool(crossovers))
    shares = sharing.normalized(mutations, 1 - crossing) | sharing.normalized(crossovers, crossing)
    shares = {label: share for label, share in shares.items() if share}
    return sharing.adapted(shares, tallies) if search.config.adapt_shares else shares


def _turn(search: Search, shares: dict[str, float], tallies: dict[str, Tally]) -> Plugin:
    label = sharing.next_turn(shares, tallies)
    return next(plugin for stage in search.plugins.values() for plugin in stage if plugin.label == label)


def _found(
    search: Search, island: int, initial: Sequence[RBFNetwork], tallies: dict[str, Tally]
) -> list[_Birth]:
    """Plans for an island's first generation: the caller's networks, and a population of new ones."""
    size, shares = search.config.population, sharing.normalized(search.plugins["initializer"])
    given = [_Birth(island, size + slot, None, given=network) for slot, network in enumerate(initial)]
    return given + [_Birth(island, slot, _turn(search, shares, tallies)) for slot in range(size)]


def _breed(
    search: Search, state: State, island: int, shares: dict[str, float], tallies: dict[str, Tally]
) -> list[_Birth]:
    population, count = state.islands[island], search.config.offspring
    rng = stream(search.seed, island, len(state.records), _SELECT)
    selection = _turn(search, sharing.normalized(search.plugins["selection"]), tallies)
    operators = [_turn(search, shares, tallies) if shares else None for _ in range(count)]
    mating = [operator is not None and operator.stage == "crossover" for operator in operators]
    places = select(selection, [c.lead for c in population], count + sum(mating), rng, search.folds[0])
    births = []
    for slot, (operator, mates) in enumerate(zip(operators, mating, strict=True)):
        pair = [places[slot], places.pop()] if mates else [places[slot]]
        if mates and pair[0] == pair[1]:  # Crossing with itself would change nothing.
            pair[1] = (pair[0] + 1 + int(rng.integers(max(1, len(population) - 1)))) % len(population)
        births.append(_Birth(island, slot, operator, [population[place] for place in pair]))
    return births


def _conceive(search: Search, birth: _Birth, fold: int, rng: np.random.Generator) -> Individual:
    problem = search.folds[fold]
    if birth.given is not None:
        return adopt(birth.given, problem, rng)
    genomes = [deepcopy(parent.members[fold]) for parent in birth.parents]
    for genome in genomes:
        genome.work = 0.0
    if birth.operator is not None:
        genomes = transform(birth.operator, *genomes, rng=rng, problem=problem, slot=birth.slot)
    del genomes[0].fitness.values
    genomes[0].work = sum(genome.work for genome in genomes)
    return genomes[0]


def _pooled(search: Search, outcomes: list[Outcome]) -> Candidate:
    """One candidate from its members' outcomes. An RMSE pools as a root mean square."""

    def pool(values: list[float], root: bool) -> float:
        return float(np.hypot.reduce(values)) / len(values) ** 0.5 if root else sum(values) / len(values)

    problem = search.whole
    is_rmse = problem.loss == losses.SQUARED and all(it.fitness == it.score.loss for it in outcomes)
    return Candidate(
        tuple(outcome.individual for outcome in outcomes),
        pool([outcome.fitness for outcome in outcomes], is_rmse),
        pool([outcome.score.error for outcome in outcomes], not problem.is_classification),
    )


def _credit(
    tallies: dict[str, Tally], birth: _Birth, child: Candidate, outcomes: list[Outcome], work: float
) -> None:
    if birth.operator is not None:
        before = min((parent.fitness for parent in birth.parents), default=child.fitness)
        tallies[birth.operator.label] = tallies[birth.operator.label].after(before, child.fitness, work)
    for step in (step for outcome in outcomes for step in outcome.steps):
        tallies[step.label] = tallies[step.label].after(step.before, step.after, step.work)


def _hall(search: Search, candidates: list[Candidate]) -> list[Candidate]:
    """Best first: the best few, and the best at each useful size by fitness and by error."""
    ranked = by_fitness(candidates)
    kept = {
        *ranked[: _HALL if search.validated else 1],
        *useful_sizes(ranked),
        *useful_sizes(by_error(ranked)),
    }
    return [candidate for candidate in ranked if candidate in kept]
