"""Who lives on into the next generation."""

from ..settings.config import Config
from .state import Candidate, by_fitness, useful_sizes


def survivors(
    parents: list[Candidate], children: list[tuple[Candidate, Candidate | None]], config: Config
) -> list[Candidate]:
    """The next population, best first, from the last one and from (child, its first parent) pairs.

    With `elite` set, that many parents compete with the children, and the rest only fill gaps.
    Otherwise each child first competes with its own parent, which keeps the lines of descent apart.
    """
    born = [child for child, _ in children]
    if config.elite is not None:
        return by_fitness(
            (by_fitness(parents[: config.elite] + born) + parents[config.elite :])[: config.population]
        )
    beaten = set()
    for child, parent in children:
        if parent is not None:
            weaker, stronger = (parent, child) if child.fitness <= parent.fitness else (child, parent)
            if stronger.size <= weaker.size:
                beaten.add(weaker)
    pool = by_fitness([candidate for candidate in parents + born if candidate not in beaten])
    # Half the places go by fitness. Small networks that nothing as small beats come next.
    half, small = -(-config.population // 2), useful_sizes(pool)
    order = dict.fromkeys(pool[:half] + small[::-2] + small + pool)
    return by_fitness(list(order)[: config.population])


def migrate(islands: list[list[Candidate]]) -> list[list[Candidate]]:
    """Around the ring, each island's best takes the place of the next island's worst."""
    return [
        island
        if not island or not before or any(before[0].lead == native.lead for native in island)
        else by_fitness([*island[:-1], before[0]])
        for before, island in zip(islands[-1:] + islands[:-1], islands, strict=True)
    ]
