"""A search against an `Objective`, and what its open settings become."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..evolution.ending import Finalist
from ..evolution.result import FrontRow
from ..evolution.search import Search
from ..genome.individual import NORMS
from ..kernels import forward
from ..model.scaling import Scaling
from ..model.target import Target
from ..settings.config import Config
from ..settings.operator import BoundOperator, Operator
from . import operators, tuning
from .kit import Simulation
from .objective import Objective

_FOR_ROWS = ("task", "scaling", "loss", "regularization", "validation", "search_rows", "set_aside")
_NEED_TARGETS = {
    "refine": ("gradient", "lbfgs", "levenberg_marquardt", "descent", "three_step", "weights"),
    "finish": ("distil",),
}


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
            operator = Operator(operators.Cost(self.objective), operator.share)
        return super().bind(stage, operator)

    def row(self, finalist: Finalist) -> FrontRow:
        network, votes = finalist
        return FrontRow(network.with_arrays(), None, None, max(votes, key=votes.__getitem__).fitness)


def prepare(objective: Objective, config: Config, seed: int, **data: Any) -> SimulatedSearch:
    """`data` are the caller's arguments for rows, which must all be None."""
    _refuse_what_needs_rows(config, data)
    config, m = _settled(config), objective.outputs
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
        patience=tuning.PATIENCE if config.refine else tuning.PATIENCE_UNREFINED,
        trials=tuning.TRIALS,
        founders=tuning.FOUNDERS,
        objective=objective,
    )


def _refuse_what_needs_rows(config: Config, data: dict[str, Any]) -> None:
    usual = Config()
    found = [name for name, value in data.items() if value is not None]
    # Zero switches a thing off, which it is.
    found += [name for name in _FOR_ROWS if getattr(config, name) not in (getattr(usual, name), 0)]
    found += ["extrapolation='trend'"] * (config.extrapolation == "trend")
    for stage, names in _NEED_TARGETS.items():
        given = getattr(config, stage)
        found += [f"{stage}={it.name!r}" for it in (() if given == "auto" else given) if it.name in names]
    if found:
        raise ValueError(f"an Objective has no rows or targets, so leave out {', '.join(found)}")


def _settled(config: Config) -> Config:
    config = config.settle(
        population=tuning.POPULATION + (config.elite or 1) - 1,
        refine="evolution_strategy",
        units=config.unit_range,
        activation="gaussian",
    )
    mutations = [Operator(name, share) for name, share in tuning.MUTATIONS.items()]
    if not config.refine:  # What no refiner learns, mutation must.
        mutations = [*mutations[1:], Operator(operators.shake, 10)]
    return config.settle(
        offspring=max(1, config.population // 2),
        depth=tuning.DEPTH,
        initializer=operators.random_slopes,
        selection=operators.youngest,
        crossover="spatial",  # "pooled" would keep a parent's own units, which give its answers exactly.
        mutation=mutations,
        survival=Operator("generational", elite=config.elite or 1),
        finish="best",
    ).replace(rounds=1)  # Further rounds are earned by a score, which would cost calls.
