"""What is worked out once the networks of a run are final: their uncertainty, and the account."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ... import tuning
from ...evolution.ending import Finalist
from ...kernels.compile import Floats
from ...model.labels import plain_labels
from ...model.network import RBFNetwork
from ...model.target import Target, probabilities
from ...model.uncertainty import Uncertainty
from ..data.dataset import Indices
from . import baselines
from .account import Account, Quality
from .calibration import HeldOut, calibrate

if TYPE_CHECKING:
    from ..search import SupervisedSearch

_MOST_POINTS = 3000


def answers(search: SupervisedSearch, network: RBFNetwork, X: Floats) -> Floats:
    """A finished network's logits or predictions (n, m) on the scale of `Y`, through its own link and
    floor."""
    return _relinked(network.outputs(X), network.target, search.data.target)


def _relinked(outputs: Floats, old: Target, new: Target) -> Floats:
    return outputs if old == new else new.encode(old.values(outputs.copy()))


def held_out(search: SupervisedSearch, finalist: Finalist) -> HeldOut | None:
    if not search.validated:
        return None
    places = np.concatenate([held for _, held in search.splits])
    return HeldOut(places, search.held_outputs(finalist.votes))


def uncertainty_of(
    search: SupervisedSearch, network: RBFNetwork, held: HeldOut | None, most_rows: int
) -> Uncertainty:
    """From about `most_rows` rows at most, of which those that were held out take up to half."""
    rows = search.data.rows
    most_rows = min(most_rows, max(500, tuning.BAND_CELLS // rows.Y.shape[1]))
    kept = _thinned(np.arange(len(rows)), most_rows)
    if held is not None:
        some = _thinned(
            np.arange(len(held.places)), max(len(held.places) * most_rows // len(rows), most_rows // 2)
        )
        kept = np.union1d(kept, held.places[some])
        held = HeldOut(np.searchsorted(kept, held.places[some]), held.outputs[some])
    # The units are shared by all outputs, and a prior holds most of their parameters.
    own = network.n_units + network.n_inputs * network.linear.any() + 1
    shared = max(network.n_parameters / len(network.bias) - own, 0) / (1 + 3 * search.whole.prior_share)
    freedom = min(own + shared, search.data.groups.max() + 1 if not search.data.grouped else np.inf)
    rows = replace(rows, Y=_relinked(rows.Y, search.data.target, network.target))
    if held is not None:  # Another link's answer may lie below all that this one can give.
        outputs = (
            np.maximum(held.outputs, search.data.rows.Y.min(axis=0))
            if network.target.is_bent
            else held.outputs
        )
        held = held._replace(outputs=_relinked(outputs, search.data.target, network.target))
    return calibrate(network, rows, kept, held, freedom * len(kept) / len(rows))


def account_of(search: SupervisedSearch, network: RBFNetwork, held: HeldOut | None) -> Account:
    rows, target = search.data.rows, replace(search.data.target, floor=network.target.floor)
    splits = search.splits or [(_thinned(np.arange(len(rows)), tuning.BASELINE_ROWS),) * 2]
    places = np.concatenate([part for _, part in splits])
    outputs = answers(search, network, rows.X[places]) if held is None else held.outputs
    weights = rows.weights[places] if held is None else search.held_rows.weights

    splits = [(_thinned(train, tuning.BASELINE_ROWS), part) for train, part in splits]
    used = np.unique(np.concatenate([part for split in splits for part in split]))
    splits = [(np.searchsorted(used, train), np.searchsorted(used, part)) for train, part in splits]
    codes = network.columns.codes if network.columns else np.zeros(network.n_inputs, np.int64)
    inputs = baselines.linear_inputs(rows.X[used], codes)
    if target.labels is None:
        count = len(network.bias)
        names = list(target.names or [f"output {place + 1}" for place in range(count)])
        values, predicted = search.data.target.values(rows.Y[used]), target.values(outputs.copy())
        # In a unit of their own size, so that no square overflows.
        unit, judge, solve = np.abs(values).max(axis=0).clip(1e-300), Quality.of_values, baselines.ridge
    else:
        names = list(map(str, plain_labels(target.labels)))
        values = rows.Y[used] if len(names) > 2 else np.column_stack([1 - rows.Y[used], rows.Y[used]])
        predicted, unit, judge, solve = probabilities(outputs), 1.0, Quality.of_chances, baselines.logistic
    given = values / unit, rows.weights[used], splits
    actual = values[np.searchsorted(used, places)]
    ours, linear, constant = (
        judge(actual, it, weights)
        for it in (predicted, unit * solve(inputs, *given), unit * baselines.constant(*given))
    )
    if held is not None:
        ours = _expected(ours, len(places))
    shown = _thinned(np.arange(len(places)), _MOST_POINTS)
    return Account(
        ours, linear, constant, len(places), held is not None, names, actual[shown], predicted[shown]
    )


def _expected(held: Quality, rows: int) -> Quality:
    """On new rows, from the figures on the held-out rows that picked the winners."""
    factor = 1 + min(tuning.ERROR_LUCK / rows, 0.5)
    if held.log_loss is None:
        return Quality.of_parts(factor * held.parts)
    # No mistake in a few rows does not mean that there will be none.
    return Quality(min(max(factor * held.error, 0.5 / rows), 1), held.parts, factor * held.log_loss)


def _thinned(places: Indices, most: int) -> Indices:
    """A fair sample, since the rows are in the order of their hashes."""
    return places if len(places) <= most else places[np.arange(most) * len(places) // most]
