"""A search against an `Objective`, and what its open settings become."""

from dataclasses import dataclass
from typing import Any, get_type_hints

import numpy as np

from ..evolution.result import FrontRow
from ..evolution.search import Search
from ..evolution.state import Finalist
from ..genome.individual import NORMS
from ..kernels import forward
from ..model.scaling import Scaling
from ..model.target import Target
from ..problems.objective import Objective
from ..problems.problem import Problem
from ..problems.simulation import Simulation
from ..problems.watched import Cost
from ..settings.config import Config
from ..settings.operator import STAGES, BoundOperator, Operator
from . import defaults

_FOR_ROWS = ("task", "scaling", "loss", "regularization", "validation", "search_rows", "set_aside")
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
    _refuse_what_needs_rows(config, data)
    config, m = defaults.for_objective(config), objective.outputs
    low, high = np.array(objective.inputs).T
    table = Scaling.identity(len(low)).table
    table[forward.OFFSET], table[forward.SCALE] = low / 2 + high / 2, (high - low) / 12**0.5
    kit = Simulation(
        scaling=Scaling(table),
        target=Target(np.zeros(m), np.ones(m), flat=m == 1),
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
        patience=defaults.patience_for_objective(config),
        trials=_TRIALS,
        founders=_FOUNDERS,
        objective=objective,
    )


def _refuse_what_needs_rows(config: Config, data: dict[str, Any]) -> None:
    usual = Config()
    found = [name for name, value in data.items() if value is not None]
    # Zero switches a thing off, which it is.
    found += [name for name in _FOR_ROWS if getattr(config, name) not in (getattr(usual, name), 0)]
    found += ["extrapolation='trend'"] * (config.extrapolation == "trend")
    for stage in STAGES:
        given = () if getattr(config, stage) == "auto" else getattr(config, stage)
        found += [f"{stage}={it.name!r}" for it in given if _needs_targets(BoundOperator(stage, it))]
    if found:
        raise ValueError(f"an Objective has no rows or targets, so leave out {', '.join(found)}")


def _needs_targets(operator: BoundOperator) -> bool:
    """A built-in says so by taking a `Problem`, and not just any `Kit`. Stacking needs them too."""
    return operator.built_in and (
        get_type_hints(operator.function).get("problem") is Problem or operator.label in ("distil", "kriging")
    )
