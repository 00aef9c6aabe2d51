"""An `Objective` as one problem of a study. Its test is on random numbers that no search met."""

import inspect
from dataclasses import dataclass
from typing import Any, Self

from ..api.setup import make_search
from ..evolution.calls import objectives_of
from ..evolution.search import Search
from ..kernels.compile import Floats
from ..model.network import RBFNetwork
from ..problems.objective import Objective
from ..settings.config import Config
from .metrics import Metric
from .retrial import mean_of_fresh_draws


@dataclass(frozen=True)
class Simulation:
    """It answers as a `DataSet` does."""

    objective: Objective
    metric: Metric | None

    unit, held_out, task, weights = "evaluations", True, None, None

    def __post_init__(self) -> None:
        if self.metric and (self.metric.is_scorer or not self.metric.takes(None, **self._for_metric(None))):
            raise ValueError(
                "the metric for an Objective must take (network) or (network, *, rng): "
                "to give it to other problems alone, pass a dict of metrics by problem"
            )

    def split(self, seed: int) -> tuple[Self, Self]:
        return self, self

    def arguments(self, config: Config) -> dict[str, Any]:
        return {"X": self.objective, "y": None, "config": config}

    def identity(self) -> dict[str, Any]:
        it = self.objective
        return {"task": "an Objective", "cost": it.cost, "inputs": str(it.inputs), "outputs": it.outputs}

    def error(self, network: RBFNetwork, seed: int) -> float:
        """The cost, or its first objective."""
        search = make_search(self.objective, None, None, seed)
        return float(self.fitness(search, [network.with_arrays()])[0, 0])

    def measured(self, network: RBFNetwork, seed: int) -> float | None:
        if (metric := self.metric) is None:
            return None
        noisy = bool(self._for_metric(None))
        values = mean_of_fresh_draws(
            lambda it, rng: metric(it, **self._for_metric(rng)), [network], seed, noisy
        )
        return float(values[0, 0])

    def fitness(self, search: Search, individuals: list[Any]) -> Floats:
        """The search's objectives (individuals, objectives)."""
        operators = search.operators["fitness"]
        noisy = self.objective.takes_rng or (
            search.config.has_own_fitness and any("rng" in it.wants for it in operators)
        )
        return mean_of_fresh_draws(
            lambda it, rng: objectives_of(operators, it, rng, search.pooled), individuals, search.seed, noisy
        )

    def _for_metric(self, rng: Any) -> dict[str, Any]:
        assert self.metric
        return {"rng": rng} if "rng" in inspect.signature(self.metric.function).parameters else {}
