"""The error between the rows of a design, anywhere in their box.

Held-out rows say little of that. Those of a crowd or a sweep have close neighbours, and an outer one has to
be extrapolated to. Each of these estimates is blind to something, so the largest counts:

- the process's own variance, which trusts its kernel;
- the folds' held-out errors, and how far their networks part from the last one in the box;
- the errors at a whole sweep that is left out;
- how far the answers rest on bumps, each of which a few rows have shaped.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..evolution.state import Candidate
from ..kernels.compile import Floats
from ..kriging.forms import REFIT, refitted
from ..kriging.process import Process
from ..model.network import RBFNetwork
from ..problems.validation import Validation

#: The factors on the estimates. Folds share most of their rows, so they agree more than they are right.
#: Halving the gap between two sweeps divides the error by 3 or more.
_OF_DISAGREEMENT, _OF_HELD_OUT, _OF_SWEEPS, _OF_BUMPS = 1.7, 0.6, 0.3, 0.6
#: An input is swept if its values have this many rows each. So many inputs, and values of each, are tried.
_ROWS_PER_SWEEP, _MOST_SWEPT = 2.5, 3
#: Held-out rows are not typical if two networks differ in the box by this many times their errors on them.
_CLEAR_LEAD, _UNTYPICAL = 2.0, 5.0
#: A 90% interval's width in RMSEs. A few places make most of a design's error, but not between sweeps.
_WIDTH, _EVEN_WIDTH = 1.75, 3.3


class Between(NamedTuple):
    """The `process` that a network follows, raw rows `X` (q, d) in its box, and the RMSE (m,) to expect
    there, with the least mean `widths` (m,) of 90% intervals; both in the target's units."""

    process: Process
    X: Floats
    errors: Floats
    widths: Floats


def between_rows(
    network: RBFNetwork, process: Process, validation: Validation, weights: Mapping[Candidate, float]
) -> Between:
    """For a network that was made from candidates with these `weights`."""
    X, rows = validation.box, validation.rows

    def expected(it: Process) -> Floats:
        return it.expected_squares(float(np.median(it.noises)), X)

    squares, span = expected(process), np.ptp(rows.Y, axis=0)
    held = rows.fractions @ np.square(validation.outputs(weights, False) - rows.Y)
    # A fold that goes wild counts as missing by the target's range.
    apart = (validation.answers(weights, X) - network.target.unbent(network.outputs(X))).clip(-span, span)
    of_folds = _OF_DISAGREEMENT**2 * np.square(apart).mean(axis=(0, 1))
    of_folds += _OF_HELD_OUT**2 * held
    # A fold has fewer rows. The process knows how much of its error the others take away.
    on_fewer = np.mean(
        [expected(it.required_kriging().process(process.kernel)) for it in validation.folds], 0
    )
    of_folds *= (squares / (on_fewer + 1e-300)).clip(max=1)
    across = process.design.remembered(("sweeps", process.kernel.key), lambda: _across_sweeps(process))
    of_sweeps, of_bumps = _OF_SWEEPS**2 * across, _OF_BUMPS**2 * _without_bumps(process, X)
    squares = np.max([squares, of_folds, of_sweeps, of_bumps], axis=0)
    # No answer within the targets' range is far worse than a constant.
    squares = np.minimum(squares, np.maximum(rows.fractions @ rows.Y**2, held))
    widths = np.maximum(_WIDTH * np.sqrt(squares), _EVEN_WIDTH * np.sqrt(np.minimum(of_sweeps, squares)))
    return Between(process, X, *np.array([np.sqrt(squares), widths]) * process.design.target.scale)


def is_beaten(kriged: Candidate, best: Candidate, validation: Validation) -> bool:
    """Whether a network with a unit on every exact row loses to the `best`. Its likelihood vouches for it, so
    that takes a clear lead, on held-out rows that are typical of the box."""
    if kriged.loss <= _CLEAR_LEAD * best.loss:
        return False
    apart = np.subtract(*(validation.answers({it: 1}, validation.box).mean(axis=0) for it in (kriged, best)))
    misses = validation.outputs({kriged: 1}) - validation.rows.Y
    return bool(np.mean(apart**2) < _UNTYPICAL**2 * np.mean(misses**2))


def _without_bumps(process: Process, X: Floats) -> Floats:
    """How far, as mean squares (m,) at raw rows (q, d), the answers move if the bumps are taken away."""
    design, kernel = process.design, process.kernel
    if not kernel.bumps.size:
        return np.zeros(len(process.levels))
    plain = Process(design, refitted(design, kernel._replace(bumps=kernel.bumps[:0]), REFIT)[0])
    return np.square(plain.answers(X) - process.answers(X)).mean(axis=0)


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
                without = Process(rest, refitted(rest, process.kernel, REFIT)[0])
                misses.append(
                    np.square(without.answers(design.rows.X[held]) - design.rows.Y[held]).mean(axis=0)
                )
        squares += np.minimum(np.mean(misses or [0], axis=0), np.ptp(design.rows.Y, axis=0) ** 2)
    return squares
