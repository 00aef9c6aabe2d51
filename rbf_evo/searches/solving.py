"""A search for a network that solves the equations of an `Objective`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..aims.equation import Equation
from ..aims.residuals import Place, Residuals
from ..evolution.result import FrontRow
from ..evolution.search import Search
from ..evolution.state import Finalist
from ..genome.individual import NORMS, Individual
from ..kernels.activations import ACTIVATIONS
from ..model.columns import Columns
from ..model.scaling import Scaling
from ..model.target import Target
from ..problems.equations import Equations
from ..problems.objective import Objective
from ..settings.config import Config
from . import defaults
from .limits import check_equations, refuse_what_needs_rows

#: Past this many inputs, full norms have too many parameters for Levenberg-Marquardt.
MOST_INPUTS_FOR_FULL_NORMS = 4
#: Matérn's units fit a first network well, but their higher derivatives bar the last digits.
_SMOOTH = tuple(it for it in ACTIVATIONS if it != "matern")


@dataclass(frozen=True, kw_only=True)
class SolvingSearch(Search):
    objective: Objective
    pooled: Equations

    def identity(self) -> dict[str, Any]:
        inputs, outputs = [*map(list, self.objective.inputs)], self.objective.outputs
        return {"inputs": inputs, "outputs": outputs, **identity_of(self.pooled.equations)}

    def row(self, finalist: Finalist) -> FrontRow:
        network, weights = finalist
        network = network.as_network() if isinstance(network, Individual) else network.with_arrays()
        return FrontRow(network, None, None, max(weights, key=weights.__getitem__).fitness)


def prepare(objective: Objective, config: Config, seed: int, **data: Any) -> SolvingSearch:
    """`data` are the caller's arguments for rows, which must all be None."""
    refuse_what_needs_rows(config, data, Equations)
    config, d = defaults.for_equations(config), len(objective.inputs)
    scaling, target = objective.scaling, objective.target.bounded(*config.bounds or ())
    places = places_of(objective.equations, d, None)
    kit = Equations(
        equations=residuals_of(objective.equations, places, scaling, target),
        scaling=scaling,
        target=target,
        min_units=config.unit_range[0],
        max_units=config.unit_range[1],
        norms=(config.norm,) if config.norm else NORMS[: 3 if 1 < d <= MOST_INPUTS_FOR_FULL_NORMS else 2],
        activation=config.activation or "gaussian",
        other_activations=() if config.activation else _SMOOTH,
        bias=config.bias,
        linear=config.linear,
        depth=config.depth,
    )
    check_equations(config, kit)
    patience = defaults.patience_for_equations(config)
    return SolvingSearch(
        config=config, seed=seed, folds=[kit], pooled=kit, patience=patience, objective=objective
    )


def places_of(equations: Sequence[Equation], inputs: int, columns: Columns | None) -> list[Place]:
    return [Place.of(it.where, f"equation {k}", inputs, columns) for k, it in enumerate(equations)]


def residuals_of(
    equations: Sequence[Equation], places: list[Place], scaling: Scaling, target: Target
) -> tuple[Residuals, ...]:
    """Checked for networks with this scaling and target."""
    pairs = enumerate(zip(equations, places, strict=True))
    found = tuple(Residuals(it, f"the residual of equation {k}", place, scaling) for k, (it, place) in pairs)
    for residuals in found:
        residuals.check(target)
    return found


def identity_of(equations: Sequence[Residuals]) -> dict[str, Any]:
    """See `Search.identity`."""
    plain = [
        f"weight {it.equation.weight} on points with the checksum {it.place.checksum}" for it in equations
    ]
    return {"equations": plain} | {it.name: it.equation.residual for it in equations}
