"""One network, with no population."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from deap import tools
from numpy.typing import ArrayLike

from ..evolution.ending import refined
from ..genome.individual import Individual
from ..model.network import RBFNetwork
from ..operators.initializer import random_rows
from ..runtime.cores import single_threaded_blas
from ..runtime.randomness import stream
from ..runtime.workers import open_workers
from ..searches.setup import prepare
from ..settings.config import USUAL_DEPTH, Config
from .setup import checked_config, settled_seed

_CURVE_POINTS = 16
#: There are no generations to add up short searches, so the one search is this much longer.
_LONGER = 5


def train(
    X: Any,
    y: ArrayLike,
    config: Config | None = None,
    method: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    initial: RBFNetwork | None = None,
    seed: int | None = None,
    return_curve: bool = False,
) -> Any:
    """Fit one network to all rows of X (n, d) and y (n,) or (n, m), with refiners run in a chain.

    `method` takes what `Config.refine` takes, and defaults to it. The network starts from the
    units of `initial`, or on random rows with the most units that the config allows: within a
    range, at most one per 3 rows.

    With `return_curve`, the result is (network, curve). The curve is a DEAP `Logbook` with the `refiner`,
    its `depth`, the `work` so far and the training `loss` and `error`. Each point is a run of its
    own to that depth, so it serves any refiner, and takes about four times as long.
    """
    config = checked_config(config)
    config = config.settle(activation=getattr(initial, "activation", None))
    refiners = config.refine if method is None else method
    config = config.replace(refine=refiners, validation=0, depth=_LONGER * (config.depth or USUAL_DEPTH))
    with single_threaded_blas():
        search = prepare(X, y, config, settled_seed(seed), sample_weight=sample_weight)
        problem, rng, curve = search.whole, stream(search.seed), tools.Logbook()
        if initial is None:
            individual = random_rows(rng=rng, problem=problem, units=problem.ample_units)
        else:
            problem.check_adoptable(initial)
            individual = problem.adopt(initial, rng)

        def note(refiner: str, depth: int, point: Individual) -> None:
            if return_curve:
                curve.record(refiner=refiner, depth=depth, work=point.work, **problem.score(point)._asdict())

        note("start", 0, individual)
        steps = np.geomspace(1, config.depth, _CURVE_POINTS).round().astype(int).tolist()
        for place, refiner in enumerate(search.evaluator.refiners):
            start, evaluator = deepcopy(individual), replace(search.evaluator, refiners=[refiner])
            with open_workers(1, evaluator, search.halt) as worker:
                for depth in sorted(set(steps)) if return_curve else [config.depth]:
                    (individual,) = worker.run(refined, [(start, depth, stream(search.seed, place), None)])
                    note(refiner.label, depth, individual)
        network = search.extrapolated(individual.as_network())
    curve.header = ["refiner", "depth", "work", "loss", "error"]
    return (network, curve) if return_curve else network
