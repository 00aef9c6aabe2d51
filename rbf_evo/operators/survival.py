"""Survivals: each picks the next population, k at most, from the parents and their children."""

from collections.abc import Sequence

from ..genome.fitness import most_isolated_first, non_dominated
from ..genome.individual import Individual


def rivalry(individuals: Sequence[Individual], k: int) -> list[Individual]:
    """A child or parent that the other dominates drops out, which keeps the lines of descent apart.

    Half the places then go by the first objective, and the rest first to those that nothing dominates.
    """
    by_birth, beaten = {it.birth: it for it in individuals if it.birth is not None}, set()
    for child in individuals:
        if child.parent is not None and (parent := by_birth.get(child.parent)) is not None:
            if parent.fitness.dominates(child.fitness):
                beaten.add(id(child))
            elif child.fitness == parent.fitness or child.fitness.dominates(parent.fitness):
                beaten.add(id(parent))
    pool = _ranked([it for it in individuals if id(it) not in beaten])
    values = [it.fitness.values for it in pool]
    front = non_dominated(values)
    spread = [front[place] for place in most_isolated_first([values[place] for place in front])]
    order = dict.fromkeys([*range(min(-(-k // 2), len(pool))), *spread, *range(len(pool))])
    return [pool[place] for place in order][:k]


def leaders(
    individuals: Sequence[Individual], k: int, *, count: int = 2, within: float = 0.05
) -> list[Individual]:
    """The best `count` that differ in their first objective, and lie `within` that fraction of the very
    best."""
    distinct = {it.fitness.values[0]: it for it in _ranked(list(individuals))}
    best = next(iter(distinct))
    return [it for value, it in distinct.items() if value <= best + within * abs(best)][: min(k, count)]


def generational(individuals: Sequence[Individual], k: int, *, elite: int = 1) -> list[Individual]:
    """The children and the best `elite` parents. The other parents only fill the places that are left."""
    born = [it.birth[0] if it.birth else -1 for it in individuals]
    children = [it for it, generation in zip(individuals, born, strict=True) if generation == max(born)]
    parents = _ranked(
        [it for it, generation in zip(individuals, born, strict=True) if generation < max(born)]
    )
    return (_ranked(parents[:elite] + children) + parents[elite:])[:k]


def _ranked(individuals: list[Individual]) -> list[Individual]:
    return sorted(individuals, key=lambda it: it.fitness.values)
