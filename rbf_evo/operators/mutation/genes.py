"""Changes to the genes that local search does not learn."""

import numpy as np
from numpy.random import Generator

from ...genome.individual import Individual, Shrinkage
from ...genome.kit import Kit, usual_width
from ...model.scaling import Scaling
from ...model.warps import Warps
from ...problems.problem import Problem


def change_norm(individual: Individual, *, rng: Generator, problem: Kit) -> tuple[Individual]:
    """Switch to the next richer or simpler kind of norm that the problem allows."""
    problem.hold(individual)
    place = problem.norms.index(problem.nearest_norm(individual.norm))
    others = [norm for other, norm in enumerate(problem.norms) if abs(other - place) == 1]
    if others:
        individual.norm = others[rng.integers(len(others))]
        individual.set_factors(individual.factors())
    return problem.repaired(individual, rng)


def change_shrinkage(individual: Individual, *, rng: Generator, step: float = 0.8) -> tuple[Individual]:
    """Scale the shrinkage genes, partly together and partly each on its own."""
    factors = rng.lognormal(0, step) * rng.lognormal(0, step, len(individual.shrinkage))
    individual.shrinkage = Shrinkage(*(factors * individual.shrinkage).clip(0, 1e8).tolist())
    return (individual,)


def change_curves(
    individual: Individual, *, rng: Generator, problem: Kit, rate: float = 0.5
) -> tuple[Individual]:
    """Take away the curves of a fraction `rate` of the inputs, or give them fresh ones at another `ranks`."""
    own, used = individual.scaling, individual.used_inputs
    chosen = rng.permutation(used)[: max(1, round(rate * len(used)))].tolist()
    if len(own.warps) > len(own.warps.coded_inputs) and rng.random() < 0.4:
        kept = {place: warp for place, warp in own.warps.items() if warp.coded or place not in chosen}
        individual.set_scaling(Scaling(own.table, Warps.of(kept)))
    else:
        individual.ranks = float(np.clip(individual.ranks + rng.normal(0, 0.3), 0, 1))
        problem.set_curves(individual, chosen)
    return problem.repaired(individual, rng)


def change_activation(individual: Individual, *, rng: Generator, problem: Kit) -> tuple[Individual]:
    """Switch to another of the activations that the problem allows."""
    if others := [name for name in problem.other_activations if name != individual.activation]:
        individual.activation = others[rng.integers(len(others))]
    return problem.repaired(individual, rng)


def change_loss(individual: Individual, *, rng: Generator, problem: Problem) -> tuple[Individual]:
    """Train on another of the losses that the problem allows: squared, robust, or through a logarithmic
    link."""
    if others := [name for name in (None, *problem.other_losses) if name != individual.loss]:
        problem.set_loss(individual, others[rng.integers(len(others))])
    return problem.repaired(individual, rng)


def drop_inputs(individual: Individual, *, rng: Generator, problem: Kit) -> tuple[Individual]:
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
    return problem.repaired(individual, rng)


def add_inputs(individual: Individual, *, rng: Generator, problem: Problem) -> tuple[Individual]:
    """Bring back, or make the units heed, the few inputs that best explain the residuals."""
    if individual.norm != "euclidean":
        evidence, used = problem.input_evidence(individual), individual.used_inputs
        count = np.clip((evidence > 1).sum(), 1, 3)
        chosen = np.argsort(-evidence * rng.lognormal(0, 0.2, len(evidence)))[:count]
        factors, least = individual.factors(), 0.5 / usual_width(len(used), individual.n_units)
        scales = np.einsum("jkk->jk", factors) if individual.norm == "full" else factors
        scales[:, chosen] = np.maximum(np.abs(scales[:, chosen]), least)
        individual.set_factors(factors)
        new = np.setdiff1d(chosen, used)
        individual.centers[:, new] = problem.some_places(individual.n_units, rng)[:, new]
    return problem.repaired(individual, rng)
