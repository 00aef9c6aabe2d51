"""The error between the rows of a design, anywhere in their box.

Held-out rows say little of that. Those of a crowd or a sweep have close neighbours, and an outer one has to
be extrapolated to. So the network is asked about places in the box, and four witnesses are heard.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.synthetic import box_rows
from ..evolution.state import Candidate
from ..kernels.compile import Floats
from ..kriging.forms import refitted
from ..kriging.process import Process
from ..model.network import RBFNetwork
from ..problems.validation import Validation

#: How much of each witness's error counts. A fold has a fifth fewer rows than the network, so it parts from
#: it by more than the network does from the truth. Halving the gap between two sweeps divides the error by 8.
_OF_FOLDS, _OF_HELD_OUT, _OF_SWEEPS = 0.7, 0.3, 0.125
#: An input is swept if its values have this many rows each. So many such inputs, and values of each, are tried.
_ROWS_PER_SWEEP, _MOST_SWEPT = 2.5, 3
#: Held-out rows are not typical if two networks differ in the box by this many times their errors on them.
_CLEAR_LEAD, _UNTYPICAL = 2.0, 5.0
_PLACES, _REFIT = 400, 10


class Between(NamedTuple):
    """The `process` that a network follows, raw rows `X` (q, d) in its box, and the RMSE (m,) to expect there,
    in the target's units."""

    process: Process
    X: Floats
    errors: Floats


def between_rows(
    network: RBFNetwork, process: Process, validation: Validation, weights: Mapping[Candidate, float]
) -> Between:
    """For a network that was made from candidates with these `weights`."""
    X, rows = process.design.box_rows(_PLACES), validation.rows
    own = network.target.unbent(network.outputs(X))
    # A fold that goes wild counts as missing by the target's range.
    apart = (validation.answers(weights, X) - own).clip(-(span := np.ptp(rows.Y, axis=0)), span)
    squares = process.expected_squares(float(np.median(process.noises)), X)
    squares += _OF_FOLDS**2 * np.square(apart).mean(axis=(0, 1))
    squares += _OF_HELD_OUT**2 * rows.fractions @ np.square(validation.outputs(weights) - rows.Y)
    squares += _OF_SWEEPS**2 * _across_sweeps(process)
    return Between(process, X, np.sqrt(squares) * process.design.target.scale)


def is_beaten(kriged: Candidate, best: Candidate, validation: Validation) -> bool:
    """Whether a network with a unit on every exact row loses to the `best`. Its likelihood vouches for it, so
    that takes a clear lead, on held-out rows that are typical of the box."""
    if kriged.loss <= _CLEAR_LEAD * best.loss:
        return False
    X = box_rows(validation.rows.X, validation.folds[0].inputs.varied, _PLACES, np.random.default_rng(0))
    apart = np.subtract(*(validation.answers({it: 1}, X).mean(axis=0) for it in (kriged, best)))
    return bool(
        np.mean(apart**2)
        < _UNTYPICAL**2 * np.mean((validation.outputs({kriged: 1}) - validation.rows.Y) ** 2)
    )


def _across_sweeps(process: Process) -> Floats:
    """The squared errors (m,) at whole sweeps that are left out, summed over the swept inputs."""
    design, squares = process.design, np.zeros(len(process.levels))
    levels = {k: np.unique(design.rows.X[:, k]) for k in np.flatnonzero(design.varied)}
    swept = [k for k, values in levels.items() if _ROWS_PER_SWEEP * len(values) <= len(design.rows)]
    for k in sorted(swept, key=lambda k: len(levels[k]))[:_MOST_SWEPT]:
        inner, misses = levels[k][1:-1], []
        for value in inner[:: -(-len(inner) // _MOST_SWEPT)]:
            held = design.rows.X[:, k] == value
            rest = replace(design, rows=design.rows[~held], whole=design)
            if len(rest.rows) > 3 and np.ptp(rest.rows.Y, axis=0).any():
                without = Process(rest, refitted(rest, process.kernel, _REFIT)[0])
                answers = without.unbent(without.means(rest.view_of(without.kernel, design.rows.X[held])))
                misses.append(np.square(answers - design.rows.Y[held]).mean(axis=0))
        squares += np.minimum(np.mean(misses or [0], axis=0), np.ptp(design.rows.Y, axis=0) ** 2)
    return squares
