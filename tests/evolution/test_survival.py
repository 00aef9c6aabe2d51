from rbf_evo import Config, Individual
from rbf_evo.evolution.state import Candidate
from rbf_evo.evolution.survival import survivors


def candidate(fitness, size):
    return Candidate((Individual([[0]] * size, [1] * size, [[1]] * size, [[0]] * size),), fitness, fitness)


def test_a_child_displaces_its_own_parent_and_not_a_weaker_stranger():
    parent, stranger, child = candidate(2, 5), candidate(3, 5), candidate(1, 5)
    assert survivors([parent, stranger], [(child, parent)], Config(population=2)) == [child, stranger]


def test_a_better_but_larger_child_lives_beside_its_parent():
    parent, stranger, child = candidate(2, 5), candidate(3, 5), candidate(1, 6)
    assert survivors([parent, stranger], [(child, parent)], Config(population=2)) == [child, parent]


def test_half_the_places_go_first_to_small_networks():
    large = [candidate(fitness, 9) for fitness in (1, 2, 3, 4)]
    small = candidate(8, 1)
    assert survivors([*large, small], [], Config(population=4)) == [*large[:3], small]
