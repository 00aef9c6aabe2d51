"""The error of predicting forward in time.

Validation rows lie between training rows, so their error says little about next year. And the chosen
network has seen the latest rows, down to where its units sit. So a brief search starts afresh
from the earlier rows, and its network is tested on the latest fifth. Only the encoding of the
columns is taken over, which knows nothing of the target.
"""

from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset, Indices
from ..evolution import loop
from ..evolution.budget import Budget
from ..evolution.ending import finish
from ..evolution.state import State
from ..kernels.losses import class_indices
from ..model.columns.column import VALUE
from ..runtime.workers import Workers
from ..settings.config import Config
from .setup import prepare
from .supervised import SupervisedSearch

#: What is taken over. The user's own operators are not: their calls may be dear, and are counted.
_RECIPE = (
    *("task", "units", "norm", "activation", "bias", "linear", "scaling", "loss", "regularization"),
    *("set_aside", "extrapolation"),
)
#: The brief fit to the earlier rows takes this many at most.
_FORWARD_ROWS = 4000
_LEAST_EARLIER, _MOST_LATER, _FOLDS = 16, 20_000, 3


class Forward(NamedTuple):
    error: float
    note: str


def forward_error(search: SupervisedSearch) -> Forward | None:
    """None without a date that parts the rows, and for a search that was told to hold none out."""
    data = search.data
    if not search.validated or (split := _split_by_date(data)) is None:
        return None
    name, earlier, later = split
    classes = data.target.labels is not None
    y = class_indices(data.rows.Y) if classes else data.target.values(data.rows.Y.copy())
    if classes and np.ptp(y[earlier]) == 0:
        return None
    config = Config(**{key: getattr(search.config, key) for key in _RECIPE}, finish="refit")
    known: dict[str, Any] = {"sample_weight": data.rows.weights[earlier], "encoded_by": data.columns}
    brief = prepare(data.rows.X[earlier], y[earlier], config, search.seed, most_folds=_FOLDS, **known)
    workers = Workers(brief.evaluator)
    state, _ = loop.run(brief, State(), Budget(0), workers, (), None, lambda _: False)
    network = brief.row(finish(brief, state.hall_of_fame, workers, state.work)[-1]).network

    answers = network.target.decode(network.outputs(data.rows.X[later]))
    fractions = data.rows.weights[later] / data.rows.weights[later].sum()
    if classes:
        error = float(fractions @ (answers != y[later]))
    else:
        error = float(
            np.hypot.reduce((answers - y[later]) * np.sqrt(fractions / y.shape[1])[:, None], axis=None)
        )
    figure = f"{error:,.0f}" if 1000 <= error < 1e9 else f"{error:.4g}"
    return Forward(
        error,
        f"Forward in time, expect an {'error rate' if classes else 'RMSE'} of about {figure}: that of a "
        f"brief fit to the earlier rows by {name!r}, on the latest fifth.",
    )


def _split_by_date(data: Dataset) -> tuple[str, Indices, Indices] | None:
    """The name of the date column with the most values, and the earlier and the later rows by it."""
    sources = data.columns.sources if data.columns else ()
    inputs = [(column, it) for column in sources for it in column.inputs]
    dates = {
        k: column.name for k, (column, it) in enumerate(inputs) if column.kind == "date" and it.take == VALUE
    }
    if not dates:
        return None
    place = max(dates, key=lambda k: len(np.unique(data.rows.X[:, k])))
    rows = np.argsort(data.rows.X[:, place], kind="stable")
    times = data.rows.X[rows, place]
    cut = int(np.searchsorted(times, times[len(rows) * 4 // 5]))  # One date stays on one side.
    if cut < max(_LEAST_EARLIER, len(rows) / 2):
        return None
    return dates[place], _thinned(rows[:cut], _FORWARD_ROWS), _thinned(rows[cut:], _MOST_LATER)


def _thinned(rows: Indices, most: int) -> Indices:
    """At random, because every kth row could miss a weekday."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
