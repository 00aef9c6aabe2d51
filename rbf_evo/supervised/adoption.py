"""A network from another run as an individual of this one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..genome.individual import Individual
from ..model.network import RBFNetwork

if TYPE_CHECKING:
    from .problem import Problem


def adopt(network: RBFNetwork, problem: Problem, rng: np.random.Generator) -> Individual:
    """The same units in this problem's scaled space, with the weights solved for its rows.

    Where either scaling warps an input, a unit keeps its shape as seen from its centre.
    """
    old, new = network.scaling.unfenced(), problem.scaling.unfenced()
    places = old.raw(network.centers)
    individual = problem.new_individual(new.apply(places)[1], norm=network.norm_kind)
    norms = network.compact_norms
    stretch = old.derivatives(places)[1] / new.derivatives(places)[1] / network.widths[:, None]
    individual.set_factors(norms * (stretch[:, None] if norms.ndim == 3 else stretch))
    problem.fit_size(individual, rng)
    problem.solve_weights(individual)
    problem.calibrate(individual)
    return individual
