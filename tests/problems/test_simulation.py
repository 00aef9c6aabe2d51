"""Changes of structure with no targets."""

import random
from copy import deepcopy

import numpy as np
import pytest

import rbf_evo
from rbf_evo.operators import crossover, mutation
from rbf_evo.problems.watched import Notes

# A ring that lies mostly outside the ranges that the objective declares.
ANGLES = np.linspace(0, 2 * np.pi, 200)
RING = np.column_stack([3 + np.cos(ANGLES), np.sin(ANGLES)])


def cost(network):
    return np.mean([(network.predict(row[None])[0] - row[1] ** 2) ** 2 for row in RING[::3]])


@pytest.fixture(scope="module")
def family():
    random.seed(0)
    toolbox = rbf_evo.make_toolbox(
        rbf_evo.Objective(cost, [(-1, 2.5), (-1, 1)]), config=rbf_evo.Config(depth=25)
    )
    parents = toolbox.population(2)
    for seed, parent in enumerate(parents):  # Weights that no operator has seen.
        parent.weights = np.random.default_rng(seed).normal(size=parent.weights.shape)
    return toolbox.problem, parents


def disturbance(parent, child):
    return np.std(child.predict(RING) - parent.predict(RING)) / np.std(parent.predict(RING))


@pytest.mark.parametrize(
    ("name", "change", "most"),
    [("add_unit", 1, 1e-9), ("split_unit", 1, 0.02), ("drop_unit", -1, 0.02), ("merge_units", -1, 0.05)]
    + [("relocate_unit", 0, 0.05)],
)
def test_a_mutation_changes_the_structure_and_hardly_the_function(family, name, change, most):
    problem, (parent, _) = family
    for seed in range(5):
        (child,) = getattr(mutation, name)(deepcopy(parent), rng=np.random.default_rng(seed), problem=problem)
        assert child != parent and np.sign(len(child) - len(parent)) == change
        assert disturbance(parent, child) < most


def test_crossovers_mix_units_and_hardly_change_the_functions(family):
    problem, parents = family
    for children in (
        crossover.pooled(*deepcopy(parents), problem=problem),
        crossover.spatial(
            *deepcopy(parents), rng=np.random.default_rng(0), problem=problem.seen_by(parents[0])
        ),
    ):
        for parent, child in zip(parents, children, strict=True):
            assert disturbance(parent, child) < 0.05
    assert np.isin(children[0].centers, parents[1].centers).any()


def test_units_go_where_the_network_is_asked(family):
    problem, (parent, _) = family
    (child,) = mutation.add_unit(deepcopy(parent), rng=np.random.default_rng(0), problem=problem, count=20)
    radii = np.hypot(*(child.scaling.raw(child.centers) - [3, 0]).T)
    assert np.abs(radii - 1)[-20:].max() < 0.05 and np.abs(radii - 1).max() < 0.3


def test_dropping_spares_the_units_that_matter(family):
    problem, (parent, _) = family
    child = deepcopy(parent)
    child.weights[:] = 0
    child.weights[[2, 5]] = 1
    mutation.drop_unit(child, rng=np.random.default_rng(0), problem=problem, count=len(child) - 2)
    assert child.centers.tolist() == parent.centers[[2, 5]].tolist()


def test_notes_sample_a_long_episode_evenly_in_bounded_memory():
    notes = Notes()
    for step in range(20_000):
        notes.add(np.array([[step]], float))
    counts = np.histogram(notes.rows(), 4, (0, 20_000))[0]
    assert len(notes.batches) < 200 and counts.min() > 0.8 * counts.max()
