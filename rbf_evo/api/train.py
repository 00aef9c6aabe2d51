"""One network, with no population."""

from typing import Any

from numpy.typing import ArrayLike

from ..evolution.calls import stream
from ..evolution.tasks import Context, refine
from ..model.network import RBFNetwork
from ..operators.initializer import random_rows
from ..runtime.cores import single_threaded_blas
from ..runtime.workers import open_workers
from ..settings.config import Config
from ..supervised.adoption import adopt
from ..supervised.setup import prepare
from .evolve import settled_seed

_DEPTH_FACTOR = 5  # With no generations to add up short searches, the one search is longer.


def train(
    X: Any,
    y: ArrayLike,
    config: Config | None = None,
    method: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    initial: RBFNetwork | None = None,
    seed: int | None = None,
) -> RBFNetwork:
    """Fit one network to all rows of X (n, d) and y (n,) or (n, m), with refiners run in a chain.

    `method` takes what `Config.refine` takes, and defaults to it. The network starts from the
    units of `initial`, or on random rows with the most units that the config allows: within a
    range, at most one per 3 rows.
    """
    config = Config() if config is None else config
    refiners = config.refine if method is None else method
    config = config.replace(refine=refiners, validation=0, depth=_DEPTH_FACTOR * config.depth)
    with single_threaded_blas():
        search = prepare(X, y, config, settled_seed(seed), sample_weight=sample_weight)
        problem, rng = search.whole, stream(search.seed)
        units = max(problem.min_units, min(problem.max_units, len(problem.rows) // 3))
        start = (
            random_rows(rng=rng, problem=problem, units=units)
            if initial is None
            else adopt(initial, problem, rng)
        )
        with open_workers(1, Context.of(search), lambda: problem.halt.fill(1)) as worker:
            return worker.run(refine, [(start, rng, problem)])[0].as_network()
