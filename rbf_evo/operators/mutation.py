"""Mutations: each edits an individual in place and returns it in a tuple.

Structural ones respect the problem's size limits: at a limit they make up for their change.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..choices import one_of
from ..genome.individual import Individual, Shrinkage
from ..supervised.kriging import variation
from ..supervised.kriging.problem import kernel_of, kriging_problem
from ..genome.kit import Kit, usual_width
from ..model.scaling import Scaling
from ..model.warps import Warps
from ..supervised.problem import Problem

Single = tuple[Individual]


def move_centers(individual: Individual, *, rng: Generator, step: float = 0.3, rate: float = 0.2) -> Single:
    """Move a share `rate` of the centres by about `step` widths."""
    units, d = _some_units(individual, rng, rate), individual.n_inputs
    reach = individual.widths[units, None].clip(max=d**0.5) / d**0.5
    individual.centers[units] += step * reach * rng.normal(size=(len(units), d))
    return (individual,)


def scale_widths(individual: Individual, *, rng: Generator, step: float = 0.3, rate: float = 0.2) -> Single:
    """Multiply some widths by a log-normal factor."""
    units = _some_units(individual, rng, rate)
    individual.widths[units] *= rng.lognormal(0, step, len(units))
    return (individual,)


def perturb_norms(individual: Individual, *, rng: Generator, step: float = 0.3, rate: float = 0.2) -> Single:
    """Stretch some units along their axes and, with full norms, shear them."""
    units, factors, d = _some_units(individual, rng, rate), individual.factors(), individual.n_inputs
    if individual.norm == "full":
        factors[units] += step / d**0.5 * factors[units] @ rng.normal(size=(len(units), d, d))
    else:
        factors[units] *= rng.lognormal(0, step, (len(units), d))
    individual.set_factors(factors)
    return (individual,)


def perturb_weights(
    individual: Individual, *, rng: Generator, step: float = 0.1, rate: float = 0.2
) -> Single:
    """Add noise to some output weights. Only of use without a refiner, which would solve them anew."""
    units = _some_units(individual, rng, rate)
    individual.weights[units] += step * rng.normal(size=individual.weights[units].shape)
    return (individual,)


def additive(individual: Individual, *, rng: Generator, step: float = 0.2, rate: float = 0.1) -> Single:
    """The genetic algorithm's mutation: a small change to every parameter of some units."""
    units = _some_units(individual, rng, rate)
    factors, size = individual.factors(), step * rng.random()
    for values in (individual.centers, factors, individual.weights):
        values[units] += size * rng.normal(size=values[units].shape)
    individual.set_factors(factors)
    return (individual,)


def ordered_additive(
    individual: Individual, *, rng: Generator, step: float = 0.2, rate: float = 0.1
) -> Single:
    """The canonical form of `additive`: no unit moves past its neighbours in the order."""
    individual.canonicalize()
    before = individual.centers[:, 0].copy()
    additive(individual, rng=rng, step=step, rate=rate)
    borders = np.concatenate([[-np.inf], (before[1:] + before[:-1]) / 2, [np.inf]])
    inside = (borders[:-1] < individual.centers[:, 0]) & (individual.centers[:, 0] < borders[1:])
    individual.centers[:, 0] = np.where(inside, individual.centers[:, 0], before)
    individual.canonicalize()
    return (individual,)


def add_unit(individual: Individual, *, rng: Generator, problem: Kit, count: int | None = None) -> Single:
    """Add units where the residual is large: `count`, or a random few. Drop as many if there is no room."""
    problem.hold(individual)
    count = min(count or _few(individual, rng), problem.max_units)
    surplus = individual.n_units + count - problem.max_units
    if surplus > 0:
        problem.select_units(individual, max(1, individual.n_units - surplus))
        problem.solve_weights(individual)
    problem.grow(individual, count, rng)
    return _solved(individual, rng, problem)


def drop_unit(individual: Individual, *, rng: Generator, problem: Kit, count: int | None = None) -> Single:
    """Drop the least useful units: `count`, or a random few."""
    problem.hold(individual)
    problem.select_units(individual, max(1, individual.n_units - (count or _few(individual, rng))))
    return _solved(individual, rng, problem)


def relocate_unit(
    individual: Individual, *, rng: Generator, problem: Kit, count: int | None = None
) -> Single:
    """Take out random units, useful or not, and add as many where the residual is then large."""
    problem.hold(individual)
    size = individual.n_units
    count = min(count or _few(individual, rng), size)
    leaving = rng.choice(size, count, replace=False)
    if count < size:
        individual.remove_units(leaving)
        problem.solve_weights(individual)
    problem.grow(individual, count, rng)
    individual.keep_units(np.arange(individual.n_units)[-size:])
    return _solved(individual, rng, problem)


def split_unit(individual: Individual, *, rng: Generator, problem: Kit) -> Single:
    """Replace a unit by two narrower ones side by side."""
    problem.hold(individual)
    if individual.n_units >= max(2, problem.max_units):
        problem.select_units(individual, individual.n_units - 1)
    unit, d = rng.integers(individual.n_units), individual.n_inputs
    shift = 0.4 * min(individual.widths[unit] / d**0.5, 1) * rng.normal(size=d)
    individual.widths[unit] *= 0.8
    individual.weights[unit] *= 0.5
    individual.take_units(individual, [unit])
    individual.centers[unit] += shift
    individual.centers[-1] -= shift
    return _solved(individual, rng, problem)


def merge_units(individual: Individual, *, rng: Generator, problem: Kit) -> Single:
    """Replace a random unit and its nearest neighbour by one between them."""
    problem.hold(individual)
    if individual.n_units > 1:
        unit, factors = rng.integers(individual.n_units), individual.factors()
        distances = np.square(individual.centers - individual.centers[unit]).sum(axis=1)
        distances[unit] = np.inf
        pair = np.array([unit, distances.argmin()])
        individual.centers[unit] = individual.centers[pair].mean(axis=0)
        individual.weights[unit] = individual.weights[pair].sum(axis=0)
        factors[unit] = 0.9 * factors[pair].mean(axis=0)
        individual.set_factors(factors)
        individual.remove_units(pair[1])
    return _solved(individual, rng, problem)


def change_norm(individual: Individual, *, rng: Generator, problem: Kit) -> Single:
    """Switch to the next richer or simpler kind of norm that the problem allows."""
    problem.hold(individual)
    place = problem.norms.index(problem.nearest_norm(individual.norm))
    others = [norm for other, norm in enumerate(problem.norms) if abs(other - place) == 1]
    if others:
        individual.norm = others[rng.integers(len(others))]
        individual.set_factors(individual.factors())
    return _solved(individual, rng, problem)


def change_shrinkage(individual: Individual, *, rng: Generator, step: float = 0.8) -> Single:
    """Scale the shrinkage genes, partly together and partly each on its own."""
    factors = rng.lognormal(0, step) * rng.lognormal(0, step, len(individual.shrinkage))
    individual.shrinkage = Shrinkage(*(factors * individual.shrinkage).clip(0, 1e8).tolist())
    return (individual,)


def drop_inputs(individual: Individual, *, rng: Generator, problem: Kit) -> Single:
    """Ignore the inputs that the units and the linear term use least, and shrink unused inputs harder."""
    problem.hold(individual)
    if individual.norm != "euclidean":
        factors, d = individual.factors(), individual.n_inputs
        use = np.square(factors).reshape(-1, d).mean(axis=0) ** 0.5
        kept = use >= rng.uniform(0.1, 0.6) * use.max()
        linear = np.abs(individual.linear).max(axis=1)
        individual.keep_inputs(kept | (linear > 0.3 * max(linear.max(), 0.3)))
        individual.shrinkage = individual.shrinkage._replace(
            selection=min(3 * individual.shrinkage.selection, 1e8)
        )
    return _solved(individual, rng, problem)


def add_ridge(individual: Individual, *, problem: Kit) -> Single:
    """Give a kernel one more direction across the inputs, along which its units are narrow."""
    if "full" in problem.norms:
        individual.kernel = variation.with_ridge(
            kriging_problem(problem).design.sample, kernel_of(individual)
        )
    return (individual,)


def add_bump(individual: Individual, *, rng: Generator, problem: Kit) -> Single:
    """Give a kernel a free unit, with a centre and widths of its own."""
    individual.kernel = variation.with_bump(
        kriging_problem(problem).design.sample, kernel_of(individual), rng
    )
    return (individual,)


def change_kernel(
    individual: Individual, *, rng: Generator, problem: Kit, gene: str | None = None, to: str | None = None
) -> Single:
    """Change a kernel's "activation", "curved", "link" or "log_inputs"; by default one of the last two.

    It becomes `to` unless it is that already, and otherwise any other value.
    """
    choices, kernel = kriging_problem(problem).choices, kernel_of(individual)
    genes = [one_of("gene", gene, choices)] if gene else ["link", "log_inputs"]
    changes = [{name: it} for name in genes for it in choices[name] if it != getattr(kernel, name)]
    changes = [change for change in changes if to in change.values()] or changes or [{}]
    individual.kernel = kernel._replace(**changes[rng.integers(len(changes))])
    return (individual,)


def add_inputs(individual: Individual, *, rng: Generator, problem: Problem) -> Single:
    """Bring back, or make the units heed, the few inputs that best explain the residuals."""
    if individual.norm != "euclidean":
        evidence, factors, used = (
            problem.input_evidence(individual),
            individual.factors(),
            individual.used_inputs,
        )
        chosen = np.argsort(-evidence * rng.lognormal(0, 0.2, len(evidence)))[
            : max(1, min(3, (evidence > 1).sum()))
        ]
        scales = np.einsum("jkk->jk", factors) if individual.norm == "full" else factors
        scales[:, chosen] = np.maximum(
            np.abs(scales[:, chosen]), 0.5 / usual_width(len(used), individual.n_units)
        )
        individual.set_factors(factors)
        new = np.setdiff1d(chosen, used)
        individual.centers[:, new] = problem.some_places(individual.n_units, rng)[:, new]
    return _solved(individual, rng, problem)


def change_curves(individual: Individual, *, rng: Generator, problem: Kit, rate: float = 0.5) -> Single:
    """Take away the curves of a share `rate` of the inputs, or give them fresh ones at another `ranks`."""
    own, used = individual.scaling, individual.used_inputs
    chosen = rng.permutation(used)[: max(1, round(rate * len(used)))].tolist()
    if len(own.warps) > len(own.warps.coded_inputs) and rng.random() < 0.4:
        kept = {place: warp for place, warp in own.warps.items() if warp.coded or place not in chosen}
        individual.set_scaling(Scaling(own.table, Warps.of(kept)))
    else:
        individual.ranks = float(np.clip(individual.ranks + rng.normal(0, 0.3), 0, 1))
        problem.set_curves(individual, chosen)
    return _solved(individual, rng, problem)


def change_activation(individual: Individual, *, rng: Generator, problem: Kit) -> Single:
    """Switch to another of the activations that the problem allows."""
    if others := [name for name in problem.other_activations if name != individual.activation]:
        individual.activation = others[rng.integers(len(others))]
    return _solved(individual, rng, problem)


def change_loss(individual: Individual, *, rng: Generator, problem: Problem) -> Single:
    """Train on another of the losses that the problem allows: squared, robust, or through a logarithmic
    link."""
    if others := [name for name in (None, *problem.other_losses) if name != individual.loss]:
        problem.set_loss(individual, others[rng.integers(len(others))])
    return _solved(individual, rng, problem)


def renew_units(individual: Individual, *, rng: Generator, problem: Kit, step: float = 0.5) -> Single:
    """Start afresh from units on random rows that all have the mean shape, with the shrinkage changed
    by `step`.

    What was learned of the inputs stays, and what was learned of the noise goes. The child errs
    differently from its parent, which is what a committee needs.
    """
    problem.hold(individual)
    factors, size = individual.factors(), individual.n_units
    if individual.norm == "full":
        squares, axes = np.linalg.eigh((factors.mT @ factors).mean(axis=0))
        shape = (axes * np.sqrt(np.abs(squares))) @ axes.T * factors.any(axis=0)
    else:
        shape = np.sqrt(np.square(factors).mean(axis=0))
    count = int(
        np.clip(round(size * rng.lognormal(0.2, 0.3)), problem.min_units, max(size, problem.ample_units))
    )
    individual.keep_units(np.arange(count) % size)
    individual.centers, individual.weights = problem.some_places(count, rng), 0 * individual.weights
    individual.set_factors(np.repeat(shape[None], count, axis=0))
    change_shrinkage(individual, rng=rng, step=step)
    return _solved(individual, rng, problem)


def unchanged(individual: Individual) -> Single:
    """No change, so that local search goes on from where it stopped."""
    return (individual,)


def _some_units(individual: Individual, rng: Generator, rate: float) -> NDArray[np.intp]:
    """Each unit with probability `rate`, and at least one."""
    draws = rng.random(individual.n_units)
    return np.flatnonzero(draws <= max(rate, draws.min()))


def _few(individual: Individual, rng: Generator) -> int:
    """From one to a third of the units, small counts more often."""
    return int((1.5 + individual.n_units / 3) ** rng.random())


def _solved(individual: Individual, rng: Generator, problem: Kit) -> Single:
    problem.fit_size(individual, rng)
    problem.solve_weights(individual)
    return (individual,)
