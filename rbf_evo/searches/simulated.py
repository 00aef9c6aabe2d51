"""A search against an `Objective`, and what its open settings become."""

from dataclasses import dataclass
from typing import Any

from ..evolution.result import FrontRow
from ..evolution.search import Search
from ..evolution.state import Finalist
from ..genome.individual import NORMS
from ..problems.objective import Objective
from ..problems.simulation import Simulation
from ..problems.watched import Cost
from ..settings.config import Config
from ..settings.operator import BoundOperator, Operator
from . import defaults
from .limits import refuse_what_needs_rows

#: Each parameter costs a Jacobian one call, so least squares starts with a few wide units.
_FOR_LEAST_SQUARES: dict[str, Any] = {"first_units": 3, "width": 1.5}
#: The first generation is a random search among linear networks. One call each finds a slope to climb
#: on most plateaus.
_FOUNDERS = 40
#: The calls that judge a network under noise: with the usual depth, a tenth of all.
_TRIALS = 3


@dataclass(frozen=True, kw_only=True)
class SimulatedSearch(Search):
    objective: Objective

    def identity(self) -> dict[str, Any]:
        objective = self.objective
        return {
            "cost": objective.cost,
            "inputs": [*map(list, objective.inputs)],
            "outputs": objective.outputs,
            "least_squares": objective.least_squares,
            "equations": [],
        }

    def bind(self, stage: str, operator: Operator) -> BoundOperator:
        """The cost is this problem's loss and its error."""
        if stage == "fitness" and operator.name in ("loss", "error"):
            operator = Operator(Cost(self.objective), operator.share)
        return super().bind(stage, operator)

    def row(self, finalist: Finalist) -> FrontRow:
        network, weights = finalist
        return FrontRow(network.with_arrays(), None, None, max(weights, key=weights.__getitem__).fitness)


def prepare(objective: Objective, config: Config, seed: int, **data: Any) -> SimulatedSearch:
    """`data` are the caller's arguments for rows, which must all be None."""
    refuse_what_needs_rows(config, data, Simulation)
    config = defaults.for_least_squares(config) if objective.least_squares else config
    config = defaults.for_objective(config)
    kit = Simulation(
        scaling=objective.scaling,
        target=objective.target.bounded(*config.bounds or ()),
        **(_FOR_LEAST_SQUARES if objective.least_squares else {}),
        min_units=config.unit_range[0],
        max_units=config.unit_range[1],
        norms=(config.norm,) if config.norm else NORMS[:2],
        activation=config.activation or "gaussian",
        bias=config.bias,
        linear=config.linear,
        depth=config.depth,
    )
    return SimulatedSearch(
        config=config,
        seed=seed,
        folds=[kit],
        pooled=kit,
        patience=defaults.patience_for_objective(config, objective.least_squares),
        trials=_TRIALS,
        founders=_FOUNDERS,
        objective=objective,
    )
