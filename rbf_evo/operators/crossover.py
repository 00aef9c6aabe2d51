"""Crossovers: each edits two individuals in place and returns both.

Unless one says otherwise, a child keeps all but the units of the parent whose place it takes.
"""

from copy import deepcopy

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..genome.individual import Individual, Shrinkage
from ..genome.kit import Kit
from ..model.scaling import Scaling
from ..model.warps import Warps

Pair = tuple[Individual, Individual]


def one_point(first: Individual, second: Individual, *, rng: Generator) -> Pair:
    """Swap all units past a random unit boundary, weights included. The sizes swap too."""
    cut = rng.integers(1, max(2, min(first.n_units, second.n_units)))
    _swap(first, second, np.arange(first.n_units) >= cut, np.arange(second.n_units) >= cut)
    return first, second


def ordered_one_point(first: Individual, second: Individual, *, rng: Generator) -> Pair:
    """The canonical form of `one_point`: units stay in order, and the cut is one that keeps them so."""
    for parent in (first, second):
        parent.canonicalize()
    a, b = first.centers.tolist(), second.centers.tolist()
    cuts = [i for i in range(1, min(len(a), len(b))) if a[i - 1] <= b[i] and b[i - 1] <= a[i]]
    if cuts:
        cut = rng.choice(cuts)
        _swap(first, second, np.arange(len(a)) >= cut, np.arange(len(b)) >= cut)
    return first, second


def spatial(first: Individual, second: Individual, *, rng: Generator, problem: Kit) -> Pair:
    """Swap the units on one side of a random hyperplane through a random row."""
    for parent in (first, second):
        problem.hold(parent)
    normal = rng.normal(size=first.n_inputs)
    level = problem.X[rng.integers(len(problem.X))] @ normal
    sides = [parent.centers @ normal > level for parent in (first, second)]
    # The side with fewer of the first parent's units moves, so its child stays mostly its own.
    mine, theirs = sides if sides[0].mean() <= 0.5 else (~side for side in sides)
    if mine.any() or not theirs.all():
        _swap(first, second, mine, theirs)
    for child in (first, second):
        problem.fit_size(child, rng)
        problem.solve_weights(child)
    return first, second


def pooled(first: Individual, second: Individual, *, problem: Kit) -> Pair:
    """Each child takes the most useful of both parents' units, as many as it had."""
    for child, donor in ((first, second), (second, deepcopy(first))):
        problem.hold(child)
        size = child.n_units
        child.take_units(donor, np.arange(donor.n_units))
        child.weights[size:] = 0
        problem.select_units(child, size)
        problem.solve_weights(child)
    return first, second


def input_genes(first: Individual, second: Individual, *, rng: Generator, problem: Kit) -> Pair:
    """Each child keeps its units, and takes about half of the other's curves and other genes."""
    swapped, genes = rng.random(first.n_inputs) < 0.5, rng.random(3 + len(first.shrinkage)) < 0.5
    swapped &= (first.scaling.table == second.scaling.table).all(axis=0)  # A curve follows an input's asinh.
    for child, donor in ((first, second), (second, deepcopy(first))):
        own, theirs = child.scaling.warps, donor.scaling.warps
        # A code's value means nothing without the units that were fitted to it.
        warps = {k: warp for k, warp in own.items() if warp.coded or not swapped[k]}
        warps |= {k: warp for k, warp in theirs.items() if not warp.coded and swapped[k]}
        child.set_scaling(Scaling(child.scaling.table, Warps.of(warps)))
        child.ranks = (donor if genes[0] else child).ranks
        child.activation = (donor if genes[1] else child).activation
        problem.set_loss(child, (donor if genes[2] else child).loss)
        child.shrinkage = Shrinkage(*np.where(genes[3:], donor.shrinkage, child.shrinkage).tolist())
        problem.solve_weights(child)
    return first, second


def _swap(first: Individual, second: Individual, mine: NDArray[np.bool_], theirs: NDArray[np.bool_]) -> None:
    for child, leaving, donor, coming in (
        (first, mine, second, theirs),
        (second, theirs, deepcopy(first), mine),
    ):
        child.take_units(donor, coming)
        child.remove_units(np.flatnonzero(leaving))
