"""A network from another run as an individual of this one."""

import numpy as np

from ..genome.individual import Individual
from ..model.network import RBFNetwork
from .problem import Problem


def check_adoptable(network: RBFNetwork, problem: Problem) -> None:
    if not isinstance(network, RBFNetwork):
        raise TypeError(f"initial takes RBFNetworks, not {network!r}")
    d = problem.rows.X.shape[1]
    if network.n_inputs != d:
        raise ValueError(f"an initial network takes {network.n_inputs} inputs, but X gives {d}")
    if network.columns and problem.columns and network.columns.owners != problem.columns.owners:
        raise ValueError(
            f"an initial network reads the columns {network.columns.names}, but X has {problem.columns.names}"
        )


def adopt(network: RBFNetwork, problem: Problem, rng: np.random.Generator) -> Individual:
    """The same units in this problem's scaled space, with the weights solved for its rows.

    Where either scaling warps an input, a unit keeps its shape as seen from its centre.
    """
    check_adoptable(network, problem)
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
