"""Local search with no gradient: DEAP's CMA-ES, in coordinates that suit an RBF network.

Overlapping units make the weights ill-conditioned, which CMA-ES would take thousands of calls to learn.
So its coordinates are combinations of weights whose effects on the outputs, where the network is asked,
are orthogonal and alike in size; and a few random changes of the units' centres and shapes.

What it has learned is kept in terms of those effects, not of parameters. A child with other units
takes over as much of it as its own coordinates can express.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from deap import cma
from numpy.random import Generator

from ..choices import number, whole_number
from ..genome.individual import Individual, set_vectors
from ..genome.kit import LEAST_SPREAD, Kit
from ..kernels.compile import Floats

#: The calls in one of its batches. Larger ones were no better on any control task, and slower on the easy.
_SAMPLES = 12
#: How far a unit's weight, a slope (per deviation of its input) and the bias may go for their effect.
_UNIT_REACH, _SLOPE_REACH, _BIAS_REACH = 7.0, 0.9, 0.6
#: Past this many inputs, most random changes of the units only harm. Their reach then starts smaller, by
#: the cube of the ratio, and grows by this factor from child to child: the linear gains come first.
_FEW_INPUTS, _REACH_GROWTH = 3, 1.07
#: A combination of weights with a smaller fraction of a full effect is left out, as are any past this many.
_WEAKEST_EFFECT, _MOST_COORDINATES = 1e-4, 80
#: The random changes of shape in each search; their effect, against that of a combination of weights; and
#: the most that one step along one may deform the units.
_SHAPE_CHANGES, _SHAPE_EFFECT, _MOST_DEFORMATION = 3, 0.3, 0.05
#: A child's step is scattered by this much in its logarithm, so that selection has a say in it.
_STEP_SCATTER = 0.1
#: Without noise it may also be halved for each generation that the parent has stood, up to this often.
_MOST_HALVINGS = 10
#: Under noise, a step above this multiple of the first adapts this much more slowly than DEAP's. On control
#: tasks it ran away.
_DAMPED_FROM, _STEP_DAMPING = 1.15, 4.0
#: The fraction of the outputs' random swelling that is taken back, and the most that one batch shrinks them.
_PULL, _MOST_PULL = 1.5, 0.03
#: The step grows by this factor after a batch of equal values, up to this many times the outputs' size.
_PLATEAU_GROWTH, _LARGEST_STEP = 1.3, 10.0
_SHAPE = ("centers", "widths", "norms")
_NUDGE = 1e-4


class Learned(NamedTuple):
    """`step` is a sample's root mean square change of the outputs, and `reach` how far the units' weights
    may go for it. The r combinations of weights had the `effects` (k, r) at the raw `places` (k, d).
    With m outputs, `covariance` is (rm, rm), and the two evolution `paths` are (2, rm)."""

    step: float
    reach: float
    places: Floats
    effects: Floats
    covariance: Floats
    paths: Floats


class _Sample(list[float]):
    """What `cma.Strategy.update` sorts, highest fitness first."""

    fitness: float


def evolution_strategy(
    individual: Individual,
    *,
    rng: Generator,
    problem: Kit,
    fitness: Any,
    samples: int = _SAMPLES,
    step: float | None = None,
) -> tuple[Individual]:
    """CMA-ES against the run's fitness, for `depth` calls, in batches of `samples` that meet the same
    random numbers. `step` is the first root mean square change of the scaled outputs. Children inherit
    `individual.strategy`. Several objectives are weighed against each other at random."""
    samples = whole_number("samples", samples, 4)
    calls = int(min(problem.depth, fitness.left))
    if vars(individual).get("unplaced") and calls:  # One call shows where its units belong.
        fitness(individual)
        fitness.tell(individual, problem)
        calls -= 1
    pairs = min(samples, calls) // 2
    if pairs < 2:
        return (individual,)
    first_step = problem.first_step(individual) if step is None else number("step", step)
    learned: Learned | None = vars(individual).pop("strategy", None)
    step = learned.step * rng.lognormal(0, _STEP_SCATTER) if learned else first_step
    if individual.birth and individual.parent and not fitness.noisy:
        # A parent that has stood unbeaten for long has most likely been tried with too large a step.
        stood = min(individual.birth[0] - individual.parent[0] - 1, _MOST_HALVINGS)
        step *= 2 ** rng.uniform(-stood, min(stood, 1))
    places, m = problem.places(individual), len(individual.bias)
    reach = learned.reach * _REACH_GROWTH if learned else _first_reach(individual, step)
    reach = min(reach, _UNIT_REACH)
    combinations, effects = _combinations(individual, places, reach, rng)
    outputs, basis = individual.outputs(places), _basis(individual, places)
    largest = _LARGEST_STEP * max(first_step, _size(outputs))
    shapes = _shape_changes(individual, places, outputs, step, _SHAPE_EFFECT * _size(effects), rng)
    count = effects.shape[1] * m
    strategy = _strategy(count + len(shapes), step, pairs, rng)
    strategy.damps *= _STEP_DAMPING if fitness.noisy and step > _DAMPED_FROM * first_step else 1
    if learned:
        _inherit(strategy, learned, _basis(individual, learned.places) @ combinations, m)
    shape, weights = individual.to_vector(_SHAPE), individual.to_vector("weights")

    def moved(points: Floats) -> Floats:
        """The weights (k, w) at points (k, size)."""
        changes = combinations @ points[:, :count].reshape(len(points), -1, m)
        return weights + changes.reshape(len(points), -1)

    def move(clones: list[Individual], points: Floats) -> list[Individual]:
        vectors = np.hstack([shape + points[:, count:] @ shapes, moved(points)])
        set_vectors(clones, vectors, (*_SHAPE, "weights"))
        return clones

    taste = None
    for _ in range(calls // (2 * pairs)):
        # Mirrored pairs, of which only the better counts: that cancels noise and leaves the step unbiased.
        offsets = strategy.sigma * rng.normal(size=(pairs, strategy.dim)) @ strategy.BD.T
        points = strategy.centroid + np.concatenate([offsets, -offsets])
        found = fitness.each(move([copy(individual) for _ in points], points))
        values = np.array([it * (max(map(len, found)) // len(it)) for it in found])
        if (values == values[0]).all():  # A plateau: look farther.
            strategy.sigma *= _PLATEAU_GROWTH
        else:
            if taste is None or len(taste) != values.shape[1]:
                taste = rng.dirichlet(np.full(values.shape[1], 0.5))
            ranks = (values[:, None] > values).sum(axis=1) @ taste
            strategy.update([_winner(points[pair::pairs], ranks[pair::pairs]) for pair in range(pairs)])
            # Random steps alone would swell the outputs until all actions saturate. This takes that back.
            (middle,) = moved(strategy.centroid[None])
            size = _size(basis @ middle.reshape(-1, m))
            swelling = strategy.sigma**2 / strategy.mueff / (size**2 + 1e-300)
            weights = weights - min(_PULL * swelling / 2, _MOST_PULL) * middle
        strategy.sigma = min(max(strategy.sigma, 1e-12 * first_step), largest)
    move([individual], strategy.centroid[None])
    # The covariance's size moves into the step, where a child's new coordinates share it.
    scale = np.trace(strategy.C[:count, :count]) / count
    paths = np.array([strategy.ps, strategy.pc / scale**0.5])[:, :count]
    vars(individual)["strategy"] = Learned(
        float(strategy.sigma * scale**0.5), reach, places, effects, strategy.C[:count, :count] / scale, paths
    )
    return (individual,)


def _strategy(size: int, step: float, pairs: int, rng: Generator) -> cma.Strategy:
    strategy = cma.Strategy(np.zeros(size), step, lambda_=2 * pairs, mu=pairs)
    strategy.ps = rng.normal(size=size)  # As under random selection. An empty path would shrink the step.
    strategy.update_count = 1000  # So the path is not taken for one that is still filling.
    return strategy


def _inherit(strategy: cma.Strategy, learned: Learned, effects: Floats, outputs: int) -> None:
    """Carry what was learned over to coordinates that have these `effects` (k, r) at its places."""
    gram = effects.T @ effects
    ridge = (1e-4 * np.trace(gram) / len(gram) + 1e-300) * np.eye(len(gram))
    left, sizes, right = np.linalg.svd(
        np.linalg.solve(gram + ridge, effects.T @ learned.effects), full_matrices=False
    )
    # A map that stretches nothing keeps the covariance positive definite.
    carry = np.zeros((strategy.dim, len(learned.covariance)))
    carry[: len(gram) * outputs] = np.kron(left * np.minimum(sizes, 1) @ right, np.eye(outputs))
    strategy.C = strategy.C + carry @ (learned.covariance - np.eye(carry.shape[1])) @ carry.T
    strategy.ps += carry @ (learned.paths[0] - carry.T @ strategy.ps)
    strategy.pc = carry @ learned.paths[1]
    variances, strategy.B = np.linalg.eigh(strategy.C)
    strategy.diagD = np.sqrt(np.maximum(variances, 1e-12))
    strategy.BD = strategy.B * strategy.diagD


def _winner(points: Floats, ranks: Floats) -> _Sample:
    sample = _Sample(points[ranks.argmin()].tolist())
    sample.fitness = -ranks.min()
    return sample


def _basis(individual: Individual, places: Floats) -> Floats:
    return individual.basis(places)[0][:, individual.free_columns()]


def _first_reach(individual: Individual, step: float) -> float:
    """Units that have been fitted already may move by as much as they weigh."""
    usual = _UNIT_REACH * (_FEW_INPUTS / individual.n_inputs) ** 3
    return max(usual, _size(individual.weights) / (step + 1e-300))


def _combinations(
    individual: Individual, places: Floats, unit_reach: float, rng: Generator
) -> tuple[Floats, Floats]:
    """Combinations (w, r) of one output's weights, and their effects (k, r), whose mean squares add up to 1.

    They are drawn as from the posterior of a ridge regression on the places: an effect that only large
    weights can make is weak.
    """
    basis, h = individual.basis(places)[0], individual.n_units
    spreads = np.sqrt(basis[:, h:-1].var(axis=0) + LEAST_SPREAD**2)
    free = individual.free_columns()
    reach = np.concatenate([np.full(h, unit_reach), _SLOPE_REACH / spreads, [_BIAS_REACH]])
    reach, basis = reach[free], basis[:, free]
    strengths, axes = np.linalg.eigh((basis * reach).T @ (basis * reach) / len(basis))
    kept = np.flatnonzero(strengths >= min(_WEAKEST_EFFECT, strengths[-1]))
    # The rest wait for another child. DEAP's update takes time in the cube of the size.
    kept = np.sort(rng.permutation(kept)[: max(1, _MOST_COORDINATES // len(individual.bias))])
    combinations = reach[:, None] * axes[:, kept] / np.sqrt(strengths[kept] + 1)
    combinations /= max(_size(basis @ combinations) * len(kept) ** 0.5, 0.1)
    return combinations, basis @ combinations


def _shape_changes(
    individual: Individual, places: Floats, outputs: Floats, step: float, effect: float, rng: Generator
) -> Floats:
    """Random changes (q, size) of the centres, widths and norms, each about as strong as a combination of
    weights, whose `effect` is given, unless one `step` of that would deform the units."""
    parts = individual.vector_parts(_SHAPE)
    reach = np.minimum(individual.widths / individual.n_inputs**0.5, 1)[:, None]
    scales = {"centers": reach, "widths": 1.0, "norms": np.abs(parts.get("norms", 0))}
    scale = np.concatenate([np.broadcast_to(scales[name], it.shape).ravel() for name, it in parts.items()])
    changes = scale * rng.normal(size=(_SHAPE_CHANGES, len(scale)))
    shape, nudged = individual.to_vector(_SHAPE), copy(individual)
    for change in changes:
        nudged.set_vector(shape + _NUDGE * change, _SHAPE)
        slope = _size(nudged.outputs(places) - outputs) / _NUDGE
        change /= max(slope / (effect + 1e-300), step / _MOST_DEFORMATION, 1e-300)
    return changes


def _size(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))
