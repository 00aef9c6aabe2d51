"""Noise on the parameters."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...genome.individual import Individual


def move_centers(
    individual: Individual, *, rng: Generator, step: float = 0.3, rate: float = 0.2
) -> tuple[Individual]:
    """Move a fraction `rate` of the centres by about `step` widths."""
    units, d = _some_units(individual, rng, rate), individual.n_inputs
    reach = individual.widths[units, None].clip(max=d**0.5) / d**0.5
    individual.centers[units] += step * reach * rng.normal(size=(len(units), d))
    return (individual,)


def scale_widths(
    individual: Individual, *, rng: Generator, step: float = 0.3, rate: float = 0.2
) -> tuple[Individual]:
    """Multiply some widths by a log-normal factor."""
    units = _some_units(individual, rng, rate)
    individual.widths[units] *= rng.lognormal(0, step, len(units))
    return (individual,)


def perturb_norms(
    individual: Individual, *, rng: Generator, step: float = 0.3, rate: float = 0.2
) -> tuple[Individual]:
    """Stretch some units along their axes and, with full norms, shear them."""
    units, factors, d = _some_units(individual, rng, rate), individual.factors(), individual.n_inputs
    step *= rng.random()  # The weights fit the old shape, so it is mostly the small steps that survive.
    if individual.norm == "full":
        factors[units] += step / d**0.5 * factors[units] @ rng.normal(size=(len(units), d, d))
    else:
        factors[units] *= rng.lognormal(0, step, (len(units), d))
    individual.set_factors(factors)
    return (individual,)


def perturb_weights(
    individual: Individual, *, rng: Generator, step: float = 0.1, rate: float = 0.2
) -> tuple[Individual]:
    """Add noise to some output weights. Only of use without a refiner, which would solve them anew."""
    units = _some_units(individual, rng, rate)
    individual.weights[units] += step * rng.normal(size=individual.weights[units].shape)
    return (individual,)


def additive(
    individual: Individual, *, rng: Generator, step: float = 0.2, rate: float = 0.1
) -> tuple[Individual]:
    """The genetic algorithm's mutation: a small change to every parameter of some units."""
    units = _some_units(individual, rng, rate)
    factors, size = individual.factors(), step * rng.random()
    for values in (individual.centers, factors, individual.weights):
        values[units] += size * rng.normal(size=values[units].shape)
    individual.set_factors(factors)
    return (individual,)


def ordered_additive(
    individual: Individual, *, rng: Generator, step: float = 0.2, rate: float = 0.1
) -> tuple[Individual]:
    """The canonical form of `additive`: no unit moves past its neighbours in the order."""
    individual.canonicalize()
    before = individual.centers[:, 0].copy()
    additive(individual, rng=rng, step=step, rate=rate)
    borders = np.concatenate([[-np.inf], (before[1:] + before[:-1]) / 2, [np.inf]])
    inside = (borders[:-1] < individual.centers[:, 0]) & (individual.centers[:, 0] < borders[1:])
    individual.centers[:, 0] = np.where(inside, individual.centers[:, 0], before)
    individual.canonicalize()
    return (individual,)


def shake(individual: Individual, *, rng: Generator, step: float = 0.1) -> tuple[Individual]:
    """Add noise to all weights, the linear term and the bias, of a size that is log-normal around `step`."""
    vector = individual.to_vector("weights")
    individual.set_vector(vector + step * rng.lognormal() * rng.normal(size=len(vector)), "weights")
    return (individual,)


def unchanged(individual: Individual) -> tuple[Individual]:
    """No change, so that local search goes on from where it stopped."""
    return (individual,)


def _some_units(individual: Individual, rng: Generator, rate: float) -> NDArray[np.intp]:
    """Each unit with probability `rate`, and at least one."""
    draws = rng.random(individual.n_units)
    return np.flatnonzero(draws <= max(rate, draws.min()))
