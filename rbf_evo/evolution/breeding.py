"""Who is born: which operators act on which parents."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

from numpy.random import Generator

from ..genome.individual import Individual
from ..genome.kit import Kit
from ..model.network import RBFNetwork
from ..settings.operator import BoundOperator
from .calls import select, transform
from .search import Search
from .shares import Ledger, normalized
from .state import Candidate


class Birth(NamedTuple):
    """The plan for one child: `operators` act in turn on copies of its parents, or it is the `given`
    network."""

    island: int
    slot: int
    operators: Sequence[BoundOperator] = ()
    parents: Sequence[Candidate] = ()
    given: RBFNetwork | None = None


def found(search: Search, island: int, initial: Sequence[RBFNetwork], ledger: Ledger) -> list[Birth]:
    """Plans for an island's first generation: the caller's networks, and a population of new ones."""
    size = max(search.config.population, search.founders)
    shares = normalized(search.operators["initializer"])
    given = [Birth(island, size + slot, given=network) for slot, network in enumerate(initial)]
    return given + [Birth(island, slot, [ledger.next_turn(shares)]) for slot in range(size)]


def variation_shares(search: Search, ledger: Ledger) -> dict[str, float]:
    """The share of the children that each crossover and mutation is to act on."""
    config, crossovers, mutations = search.config, search.operators["crossover"], search.operators["mutation"]
    if config.mutation_share is None:
        crossing = config.crossover_share if crossovers and mutations else float(bool(crossovers))
        rivals = [normalized(mutations, 1 - crossing) | normalized(crossovers, crossing)]
    else:
        rivals = [
            normalized(mutations, config.mutation_share),
            normalized(crossovers, config.crossover_share),
        ]
    adapt = ledger.adapted if config.adapt_shares else dict
    return {label: share for group in rivals for label, share in adapt(group).items()}


def breed(
    search: Search,
    island: int,
    population: list[Candidate],
    shares: dict[str, float],
    ledger: Ledger,
    rng: Generator,
) -> list[Birth]:
    """Plans for an island's children."""
    count = search.config.offspring
    chains = [_chain(search, shares, ledger, rng) for _ in range(count)]
    mating = [bool(chain) and chain[0].stage == "crossover" for chain in chains]
    selection = ledger.next_turn(normalized(search.operators["selection"]))
    places = select(selection, [it.lead for it in population], count + sum(mating), rng, search.folds[0])
    births = []
    for slot, (chain, mates) in enumerate(zip(chains, mating, strict=True)):
        pair = [places[slot], places.pop()] if mates else [places[slot]]
        if mates and pair[0] == pair[1]:  # Crossing with itself would change nothing.
            pair[1] = (pair[0] + 1 + int(rng.integers(max(1, len(population) - 1)))) % len(population)
        births.append(Birth(island, slot, chain, [population[place] for place in pair]))
    return births


def _chain(search: Search, shares: dict[str, float], ledger: Ledger, rng: Generator) -> list[BoundOperator]:
    """One crossover or mutation; or, with a `mutation_share`, a crossover and a mutation, each by chance."""
    if search.config.mutation_share is None:
        return [ledger.next_turn(shares)] if shares else []
    stages = (
        {it.label: shares[it.label] for it in search.operators[stage] if it.label in shares}
        for stage in ("crossover", "mutation")
    )
    return [ledger.next_turn(stage) for stage in stages if rng.random() < sum(stage.values())]


def conceive(birth: Birth, fold: int, problem: Kit, rng: Generator) -> Individual:
    """A child's genome for one fold."""
    if birth.given is not None:
        return problem.adopt(birth.given, rng)
    genomes = [deepcopy(parent.members[fold]) for parent in birth.parents]
    for genome in genomes:
        genome.work = 0.0
    for operator in birth.operators:
        child, *others = transform(operator, *genomes, rng=rng, problem=problem, slot=birth.slot)
        child.work += sum(other.work for other in others)
        genomes = [child]
    del genomes[0].fitness.values
    return genomes[0]
