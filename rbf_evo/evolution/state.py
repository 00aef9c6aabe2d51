"""All that a run remembers between generations. A checkpoint is this and nothing more."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..genome.individual import Individual
from .shares import Tally


@dataclass(frozen=True, eq=False)
class Candidate:
    """One line of descent, as one network per fold.

    The members were bred by the same operators with the same random numbers, each on its own
    fold's training rows. So the pooled `fitness` and `error` cross-validate the whole recipe.
    The first member stands for all in selection.
    """

    members: tuple[Individual, ...]
    fitness: float
    error: float

    def __post_init__(self) -> None:
        for member in self.members:
            member.fitness.values = self.fitness, self.size

    @property
    def lead(self) -> Individual:
        return self.members[0]

    @property
    def size(self) -> int:
        return self.lead.n_units


@dataclass(frozen=True)
class State:
    """`records` has one entry for each finished generation. `hall` holds the best candidates ever
    scored: the best at each useful size, and the best few of any size."""

    islands: list[list[Candidate]] = field(default_factory=list)
    hall: list[Candidate] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)
    records: list[dict[str, Any]] = field(default_factory=list)
    shares: list[dict[str, float]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)


def by_fitness(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda it: (it.fitness, it.size))


def by_error(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda it: (it.error, it.size))


def useful_sizes(ranked: Iterable[Candidate]) -> list[Candidate]:
    """Of candidates ranked best first, those that no smaller or equal one beats; smallest first."""
    front: list[Candidate] = []
    for candidate in ranked:
        if not front or candidate.size < front[-1].size:
            front.append(candidate)
    return front[::-1]
