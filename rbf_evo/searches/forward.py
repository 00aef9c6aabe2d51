"""The error of predicting forward in time.

Validation rows lie between training rows, so their error says little about next year. And the chosen
network has seen the latest rows, down to where its units sit. So a brief search starts afresh
from the earlier rows, and its network is tested on the latest fifth. Only the encoding of the
columns is taken over, which knows nothing of the target.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset, Indices
from ..evolution import loop
from ..evolution.budget import Budget
from ..evolution.ending import finish
from ..evolution.state import State
from ..finishing.account import Quality, figure
from ..kernels.compile import Floats
from ..kernels.losses import class_indices
from ..model.columns.column import VALUE
from ..model.network import RBFNetwork
from ..runtime.workers import Workers
from ..settings.config import Config
from .setup import prepare
from .supervised import SupervisedSearch

#: What is taken over. The user's own operators are not: their calls may be dear, and are counted.
_RECIPE = (
    *("task", "units", "norm", "activation", "bias", "linear", "scaling", "loss", "regularization"),
    *("set_aside", "extrapolation", "bounds"),
)
#: The brief fit to the earlier rows takes this many at most.
_FORWARD_ROWS = 4000
_LEAST_EARLIER, _MOST_LATER, _FOLDS = 16, 20_000, 3
#: A test is one path of the series, whose rows all err together. Nine in ten stay within this many times the
#: worse of two.
_COVERAGE, _UNLUCKY = 0.9, 1.5


class _Test(NamedTuple):
    """Later rows, `ahead` (v,) of the last date that was known, with their `weights` (v,). The `actual` and
    `predicted` values are (v, m), or class numbers (v,)."""

    ahead: Floats
    weights: Floats
    actual: NDArray[Any]
    predicted: NDArray[Any]


class Forward(NamedTuple):
    """The `error` on the latest rows and a `note` that tells of it, the date's `input`, and all `tests`."""

    error: float
    note: str
    input: int
    tests: list[_Test]


def forward_error(search: SupervisedSearch) -> Forward | None:
    """None without a date that parts the rows, and for a search that was told to hold none out."""
    data, classes = search.data, search.data.target.labels is not None
    if not search.validated or (place := _date_input(data)) is None:
        return None
    if data.columns is None or (latest := _test(search, place, 5)) is None:
        return None
    _, weights, actual, predicted = latest
    if classes:
        error, earlier = float(np.average(predicted != actual, weights=weights)), None
    else:
        # One test of a wandering series may be lucky, so the intervals rest on two.
        error, earlier = Quality.of_values(actual, predicted, weights).error, _test(search, place, 4)
    return Forward(
        error,
        f"Forward in time, expect an {'error rate' if classes else 'RMSE'} of about {figure(error)}: that of "
        f"a brief fit to the earlier rows by {data.columns.owners[place]!r}, on the latest fifth.",
        place,
        [latest, earlier] if earlier else [latest],
    )


def _test(search: SupervisedSearch, place: int, fifth: int) -> _Test | None:
    """On that fifth of the rows, in the order of an input, after a brief fit to those before it."""
    data, classes = search.data, search.data.target.labels is not None
    times = data.rows.X[:, place]
    rows = np.argsort(times, kind="stable")
    cut = int(np.searchsorted(times[rows], times[rows[len(rows) * (fifth - 1) // 5]]))  # No date is split.
    y = class_indices(data.rows.Y) if classes else data.target.values(data.rows.Y.copy())
    earlier, later = (
        _thinned(rows[:cut], _FORWARD_ROWS),
        _thinned(rows[cut : len(rows) * fifth // 5], _MOST_LATER),
    )
    if cut < max(_LEAST_EARLIER, len(rows) / 2) or (classes and np.ptp(y[earlier]) == 0):
        return None
    config = Config(**{key: getattr(search.config, key) for key in _RECIPE}, finish="refit")
    known: dict[str, Any] = {"sample_weight": data.rows.weights[earlier], "encoded_by": data.columns}
    brief = prepare(data.rows.X[earlier], y[earlier], config, search.seed, most_folds=_FOLDS, **known)
    workers = Workers(brief.evaluator)
    state, _ = loop.run(brief, State(), Budget(0), workers, (), None, lambda _: False)
    network = brief.row(finish(brief, state.hall_of_fame, workers, state.work)[-1]).network
    predicted = network.target.decode(network.outputs(data.rows.X[later]))
    return _Test(times[later] - times[rows[cut - 1]], data.rows.weights[later], y[later], predicted)


def widen(network: RBFNetwork, forward: Forward, data: Dataset) -> None:
    """Let a network's intervals open past the last date as fast as the errors grew in the test."""
    if network.uncertainty is None or (noise := network.uncertainty.noise) is None:
        return
    domain, times = network.uncertainty.domain, data.rows.X[:, forward.input]
    latest = data.rows.X[np.argsort(times, kind="stable")[-len(forward.tests[0].ahead) :]]
    known = network.uncertainty.deviations(latest, *network.basis(latest)).mean(axis=0)
    down, up = noise.multipliers(_COVERAGE)

    def rate(test: _Test) -> Floats:
        """The drift (m,) at which the intervals would have held the test's rows."""
        stretch = network.target.stretch(network.target.encode(np.maximum(test.actual, test.predicted)))
        misses = (test.actual - test.predicted) / (stretch * np.minimum(-down, up).clip(0.5) + 1e-300)
        return np.quantile(np.sqrt((misses**2 - known**2).clip(0)) / test.ahead[:, None], _COVERAGE, axis=0)

    drift, high = noise.drift.copy(), domain.high.copy()
    fastest = _UNLUCKY * np.max([rate(test) for test in forward.tests], axis=0)
    drift[forward.input], high[forward.input] = np.hypot(drift[forward.input], fastest), times.max()
    network.uncertainty = replace(
        network.uncertainty, domain=replace(domain, high=high), noise=replace(noise, drift=drift)
    )


def _date_input(data: Dataset) -> int | None:
    """That of the date column with the most values."""
    inputs = [
        (column, it) for column in (data.columns.sources if data.columns else ()) for it in column.inputs
    ]
    dates = [k for k, (column, it) in enumerate(inputs) if column.kind == "date" and it.take == VALUE]
    return max(dates, key=lambda k: len(np.unique(data.rows.X[:, k])), default=None)


def _thinned(rows: Indices, most: int) -> Indices:
    """At random, because every kth row could miss a weekday."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
