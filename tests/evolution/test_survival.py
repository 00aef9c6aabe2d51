import numpy as np
import pytest
from deap import tools
from hypothesis import given
from hypothesis import strategies as st
from samples import EXACT

from rbf_evo import Individual, Operator, evolve
from rbf_evo.genome.fitness import non_dominated
from rbf_evo.operators.survival import generational, rivalry


def scored(loss, size, birth=(0, 0), parent=None):
    individual = Individual([[loss]] * size, [1] * size, [[1]] * size, [[0]] * size)
    individual.fitness.values, individual.birth, individual.parent = (loss, size), birth, parent
    return individual


def test_a_child_displaces_its_own_parent_and_not_a_weaker_stranger():
    parent, stranger, child = scored(2, 5), scored(3, 5, (0, 1)), scored(1, 5, (1, 0), (0, 0))
    assert rivalry([parent, stranger, child], 2) == [child, stranger]


def test_a_better_but_larger_child_lives_beside_its_parent():
    parent, stranger, child = scored(2, 5), scored(3, 5, (0, 1)), scored(1, 6, (1, 0), (0, 0))
    assert rivalry([parent, stranger, child], 2) == [child, parent]


def test_half_the_places_go_first_to_small_networks():
    large, small = [scored(loss, 9, (0, loss)) for loss in (1, 2, 3, 4)], scored(8, 1)
    assert rivalry([*large, small], 4) == [*large[:2], small, large[2]]


def test_worse_children_replace_all_but_the_elite():
    parents, children = [scored(loss, 1) for loss in (3, 1, 2)], [scored(loss, 1, (1, 0)) for loss in (8, 9)]
    assert generational(parents + children, 3, elite=1) == [parents[1], *children]


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=30))
def test_non_dominated_agrees_with_deap(rows):
    population = [scored(0, 1) for _ in rows]
    for individual, row in zip(population, rows, strict=True):
        individual.fitness.values = row
    (first,) = tools.sortNondominated(population, len(rows), first_front_only=True)
    assert [rows[place] for place in non_dominated(rows)] == sorted({it.fitness.values for it in first})


def three(individual, *, problem):
    return problem.score(individual).loss, individual.n_units, np.abs(individual.weights).sum()


@pytest.mark.parametrize(
    "selector",
    [
        tools.selNSGA2,
        tools.selSPEA2,
        tools.selLexicase,
        Operator(tools.selNSGA3, ref_points=tools.uniform_reference_points(3, 2)),
    ],
)
def test_the_next_population_is_exactly_what_survival_picks(wave, selector):
    selector, picked, seen = selector if isinstance(selector, Operator) else Operator(selector), [], []

    def watched(individuals, k):
        picked.append((len(individuals), selector.function(individuals, k, **selector.parameters)))
        return picked[-1][1]

    config = EXACT.replace(fitness=three, survival=watched, selection=tools.selTournamentDCD)
    result = evolve(*wave, config, seed=0, generations=4, callbacks=[seen.append])
    assert [offered for offered, _ in picked] == [4, 7, 7, 7, 7]
    for (_, picks), generation in zip(picked, seen, strict=True):
        assert sorted(it.fitness.values for it in picks) == [
            it.fitness.values for it in generation.population
        ]
    direct = evolve(*wave, config.replace(survival=selector), seed=0, generations=4)
    assert direct.rows[-1].fitness == result.rows[-1].fitness
