"""One entrant on one problem with one seed: what a worker does."""

import time
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from ..api.evolve import evolve
from ..api.setup import make_search
from ..evolution.progress import Generation
from ..evolution.result import OperatorReport, Result
from ..genome.fitness import most_isolated_first
from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..model.network import RBFNetwork
from ..settings.config import Config
from . import baselines
from .data_set import DataSet
from .limits import Limits
from .simulation import Simulation

_MOST_TESTED = 50  # Of a front's networks.
_NONE = np.empty(0)


class Run(NamedTuple):
    """One entrant on one seed.

    `error`, `metric` and `front` are test figures. `front` (networks, objectives) has the values of a
    cost or a fitness of the user's own, the chosen network's last. `duration` is in seconds,
    finishing included.

    The curves have an entry per generation: the `work`, `seconds` and `evaluations` so far, and the lowest
    error (`curve`) and first objective (`fitness_curve`) that the search had then seen. A baseline has
    no curves, operators or network.
    """

    error: float
    units: int = 0
    work: Floats = _NONE
    seconds: Floats = _NONE
    curve: Floats = _NONE
    evaluations: Floats = _NONE
    fitness_curve: Floats = _NONE
    metric: float | None = None
    front: Floats = _NONE
    duration: float = 0.0
    operators: tuple[OperatorReport, ...] = ()
    network: RBFNetwork | None = None

    @property
    def generations(self) -> int:
        """After the first population."""
        return max(0, len(self.work) - 1)


class Contest(NamedTuple):
    """A problem, and the configs and estimators that can run on it."""

    problem: DataSet | Simulation
    entrants: dict[str, Any]

    @property
    def configs(self) -> dict[str, Config]:
        return {name: it for name, it in self.entrants.items() if isinstance(it, Config)}


def run_one(contest: Contest, name: str, seed: int, limits: Limits) -> Run:
    entrant, (training, test) = contest.entrants[name], contest.problem.split(seed)
    started = time.perf_counter()
    if not isinstance(entrant, Config):
        assert isinstance(training, DataSet)
        model = baselines.fitted(entrant, training.X, training.y, training.weights, seed)
        duration = time.perf_counter() - started
        return Run(test.error(model, seed), metric=test.measured(model, seed), duration=duration)

    last: dict[str, Generation] = {}

    def watch(generation: Generation) -> bool:
        last["generation"] = generation
        return limits.work is not None and generation.record["work"] >= limits.work

    arguments: dict[str, Any] = {**training.arguments(entrant), "seed": seed}
    result = evolve(**arguments, **limits.for_evolve(), workers=1, progress=False, callbacks=[watch])
    duration, front = time.perf_counter() - started, _NONE
    own_fitness = result.config.has_own_fitness
    if own_fitness or isinstance(test, Simulation):
        front = test.fitness(make_search(**arguments), _finalists(result, last["generation"]))
    work, curve, evaluations, best = np.array(result.logbook.select("work", "error", "nevals", "best"), float)
    return Run(
        float(front[-1, 0]) if front.size and not own_fitness else test.error(result.best, seed),
        result.best.n_units,
        work,
        np.array(result.seconds),
        curve,
        evaluations.cumsum(),
        best,
        test.measured(result.best, seed),
        front,
        duration,
        tuple(result.operators),
        result.best,
    )


def _finalists(result: Result, last: Generation) -> list[Individual]:
    """The chosen network, after the rest of the front if there are several objectives. A fitness may
    read genes, so each network gets those of the individual that is nearest in size and fitness."""
    rows = result.rows[:-1] if len(result.objective_names) > 1 else []
    if len(rows) > _MOST_TESTED:
        rows = [rows[place] for place in most_isolated_first([it.fitness for it in rows])[:_MOST_TESTED]]
    individuals = []
    for row in [*rows, result.rows[-1]]:
        size = row.network.n_units
        source = min(
            [last.best, *last.population],
            key=lambda it: (it.n_units != size, it.fitness.values != row.fitness),
        )
        individual = deepcopy(source)
        if individual.n_units != size:
            individual.keep_units(np.arange(size) % individual.n_units)
        elif individual.norm == "full":
            individual.canonicalize()  # As finishing did, which orders the units.
        vars(individual).update(vars(deepcopy(row.network)))
        individuals.append(individual)
    return individuals
