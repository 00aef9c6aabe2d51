"""All that a run remembers between generations. A checkpoint is this and nothing more."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..genome.fitness import most_isolated_first, non_dominated, with_size
from ..genome.individual import Individual
from ..model.network import RBFNetwork
from .shares import Tally

#: The hall of fame has the best few candidates, and the best of this many lines of descent. Kin err alike,
#: so a stack gains more from another line than from another child.
_BEST_FEW, _LINES = 5, 16
#: Generations up to this one have had too few tries to learn the validation rows.
EARLY = 3
MOST_ON_FRONT = 1000


@dataclass(frozen=True, eq=False)
class Candidate:
    """One line of descent, as one network per fold.

    The members were bred by the same operators with the same random numbers, each on its own fold.
    So their pooled `objectives`, `loss` and `error` cross-validate the whole recipe. The first member
    stands for all in selection and survival.
    """

    members: tuple[Individual, ...]
    objectives: tuple[float, ...]
    loss: float
    error: float

    def __post_init__(self) -> None:
        for member in self.members:
            member.fitness.values = self.fitness

    @property
    def fitness(self) -> tuple[float, ...]:
        return with_size(self.objectives, self.size)

    @property
    def lead(self) -> Individual:
        return self.members[0]

    @property
    def generation(self) -> int:
        return self.lead.birth[0] if self.lead.birth else 0

    @property
    def size(self) -> int:
        return self.lead.n_units


class Finalist(NamedTuple):
    """A finished network, and the candidates that it was made from, by their weight in it."""

    network: RBFNetwork
    weights: Mapping[Candidate, float]


@dataclass(frozen=True)
class State:
    """`hall_of_fame` holds the best candidates ever scored, best first. The lists below it have one entry for
    each finished generation; `statistics` are the user's own columns. A state is `cut` if a budget
    shortened a generation: a longer run would not have passed through it, so it is not saved. It is
    also `late` if that was the clock. It is `noisy` once the fitness has given one network two values,
    and then keeps its latest `leaders`."""

    islands: list[list[Candidate]] = field(default_factory=list)
    hall_of_fame: list[Candidate] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)
    records: list[dict[str, Any]] = field(default_factory=list)
    shares: list[dict[str, float]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    statistics: list[dict[str, Any]] = field(default_factory=list)
    cut: bool = False
    late: bool = False
    noisy: bool = False
    leaders: list[Candidate] = field(default_factory=list)

    @property
    def generation(self) -> int:
        """The number of the next generation."""
        return len(self.records)

    @property
    def population(self) -> list[Individual]:
        return [candidate.lead for island in self.islands for candidate in island]

    @property
    def work(self) -> float:
        return float(self.records[-1]["work"]) if self.records else 0.0

    @property
    def evaluations(self) -> int:
        return sum(record["nevals"] for record in self.records)


def by_fitness(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda it: (it.fitness, it.size))


def front_of(candidates: list[Candidate], by: str = "fitness") -> list[Candidate]:
    """Those that no other beats, by "fitness" or by "error" and size. The best comes last, so with one
    objective the smallest comes first."""
    ranked = by_fitness(candidates)
    values = [it.fitness if by == "fitness" else (it.error, it.size) for it in ranked]
    places = non_dominated(values)
    if len(places) > MOST_ON_FRONT:
        places = [places[i] for i in sorted(most_isolated_first([values[i] for i in places])[:MOST_ON_FRONT])]
    return [ranked[place] for place in reversed(places)]


def hall_of_fame_among(candidates: list[Candidate]) -> list[Candidate]:
    """Best first: the best few, the best of each founder's line, then and early on, and the fronts by
    fitness and by error."""
    ranked = by_fitness(candidates)
    lines = [
        by_fitness({it.lead.founder: it for it in reversed(among)}.values())[:_LINES]
        for among in (ranked, [it for it in ranked if it.generation <= EARLY])
    ]
    kept = {
        *ranked[:_BEST_FEW],
        *lines[0],
        *lines[1],
        *front_of(ranked),
        *front_of(ranked, "error"),
    }
    return [candidate for candidate in ranked if candidate in kept]
