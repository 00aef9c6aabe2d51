"""A network from another run as an individual of this one."""

import numpy as np

from ..data.dataset import Indices
from ..genome.individual import Individual
from ..genome.kit import Kit, usual_width
from ..model.network import RBFNetwork
from ..model.scaling import Scaling
from ..model.warps import Warp, Warps


def adopt(network: RBFNetwork, problem: Kit, rng: np.random.Generator) -> Individual:
    """The same units and curves in this problem's scaled space, with the weights solved for its rows.

    Where the scalings bend an input differently, a unit keeps its shape as seen from its centre. A table's
    inputs are matched by name, and the units start out wide along those that the network lacks.
    """
    mine, theirs = _matched(network, problem)
    old, new = network.scaling.unfenced(), problem.scaling.unfenced()
    warps = dict(new.warps)
    for place, source in zip(mine.tolist(), theirs.tolist(), strict=True):
        if source in old.warps and not old.warps[source].coded:
            ends = Scaling(old.table[:, [source]]), Scaling(new.table[:, [place]])
            if curve := _moved(old.warps[source], *ends):
                warps[place] = curve
    new = Scaling(new.table, Warps.of(warps))

    centers, known = problem.some_places(network.n_units, rng), old.raw(network.centers)
    places = problem.scaling.raw(centers)
    places[:, mine] = known[:, theirs]
    individual = problem.blank_individual(new.apply(places)[1], norm=network.norm_kind)
    individual.scaling = Scaling(problem.scaling.table, new.warps)
    before, after = old.derivatives(known)[1][:, theirs], new.derivatives(places)[1][:, mine]
    stretch = np.divide(before, after, out=np.ones_like(after), where=after != 0) / network.widths[:, None]
    norms, d = network.compact_norms, individual.n_inputs
    factors = np.full(centers.shape, 0.5 / usual_width(d, network.n_units))
    if norms.ndim == 3:
        factors = factors[:, None] * np.eye(d)
        factors[:, mine[:, None], mine] = norms[:, theirs[:, None], theirs] * stretch[:, None]
    else:
        factors[:, mine] = norms[:, theirs] * stretch
    individual.set_factors(factors)
    individual.linear[mine] = network.linear[theirs].any(axis=1, keepdims=True)  # These stay in use.
    if network.activation in problem.other_activations:
        individual.activation = network.activation
    problem.set_loss(individual, "logarithmic" if network.target.is_bent else None)
    problem.fit_size(individual, rng)
    problem.first_fit(individual)
    return individual


def _matched(network: RBFNetwork, problem: Kit) -> tuple[Indices, Indices]:
    """The places of the inputs that both have: in the problem, and in the network."""
    if network.columns is None or problem.columns is None:
        return np.arange(network.n_inputs), np.arange(network.n_inputs)
    names = problem.columns.input_names, network.columns.input_names
    _, mine, theirs = np.intersect1d(*names, return_indices=True)
    order = np.argsort(mine)
    return mine[order], theirs[order]


def _moved(curve: Warp, old: Scaling, new: Scaling) -> Warp | None:
    """The same curve after another scaling of its one input, unless that holds the input constant."""
    raw = old.raw(curve.knots[:, None])
    knots, stretch = new.apply(raw)[1][:, 0], new.derivatives(raw)[1][:, 0]
    if not (np.diff(knots) > 0).all():
        return None
    return Warp.curve(knots, curve.slopes * old.derivatives(raw)[1][:, 0] / stretch, curve.heights[0])
