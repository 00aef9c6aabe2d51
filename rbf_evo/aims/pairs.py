"""Slopes as differences between pairs of close rows, which the kernels fit beside the rows themselves."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..data.dataset import Rows, thinned
from ..kernels.compile import Floats
from ..kernels.forward import SCALE
from ..model.scaling import Scaling

#: A known slope is taken over twice this many deviations of its input.
_NUDGE = 1e-4
#: What a slope's error, for each deviation of its input, counts for beside a value's.
_SLOPE_WEIGHT = 0.1
_MOST_SLOPES = 20_000
#: A rise is taken over this fraction of its input's range, at so many places for each monotone input.
_RISE, _RISES, _MOST_RISES = 0.03, 256, 1024
#: What a fall of the target's deviation over the range counts for, beside a miss of that size in every row.
#: More would stall local search, and less would leave too much to `finishing.monotone`.
_FALL_WEIGHT = 1.5


class Pairs(NamedTuple):
    """The answers at the raw rows `ahead` (k, d) less those at `behind` are `wanted` (k, m), or anything
    where that is NaN, or at least that if `one_sided` (k,). They have the `weights` (k,) of a squared error,
    and lie near the scaled targets `Y` (k, m)."""

    ahead: Floats
    behind: Floats
    wanted: Floats
    one_sided: NDArray[np.bool_]
    weights: Floats
    Y: Floats

    def model(self, differences: Floats, bend: Floats) -> tuple[float, Floats, Floats]:
        """Like `Loss.model`, for the differences (k, m) of outputs before a link with this `bend` (m,)."""
        misses = np.nan_to_num(differences - self.wanted / np.maximum(1 + bend * self.Y, 1e-14))
        misses[self.one_sided[:, None] & (misses > 0)] = 0
        slopes = self.weights[:, None] * misses
        return 0.5 * np.vdot(slopes, misses), slopes, self.weights * (misses.any(axis=1) | ~self.one_sided)


def pairs_of(rows: Rows, scaling: Scaling, monotone: dict[int, int]) -> Pairs | None:
    """For the rows' known slopes, and for the inputs along which the answers are to rise (1) or fall (-1)."""
    parts = [_known_slopes(rows, scaling)] if rows.slopes is not None else []
    parts += [_rises(rows, scaling, monotone)] if monotone else []
    pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
    return pairs if pairs and len(pairs.weights) else None


def mixed_places(X: Floats, scaling: Scaling, count: int, rng: Generator) -> Floats:
    """Raw rows (count, d) from near those of X (n, d) to anywhere in their box, faces included."""
    shape, low, high = (count, X.shape[1]), X.min(axis=0), X.max(axis=0)
    anywhere = low + (high - low) * rng.uniform(-0.1, 1.1, shape).clip(0, 1)
    others = X[rng.integers(len(X), size=shape), np.arange(shape[1])]
    is_drawn = rng.random(shape) < 0.5
    is_drawn[:, scaling.warps.coded_inputs] = False
    is_moved = rng.random(shape) < rng.uniform(0, 2, (count, 1))
    return np.where(is_moved, np.where(is_drawn, anywhere, others), X[rng.integers(len(X), size=count)])


def _known_slopes(rows: Rows, scaling: Scaling) -> Pairs:
    assert rows.slopes is not None
    cells = np.argwhere(~np.isnan(rows.slopes).all(axis=1))
    which, inputs = cells[thinned(np.arange(len(cells)), _MOST_SLOPES)].T
    X, each = rows.X[which], np.arange(len(which))
    # As the units see it: where an asinh stretches an input, its deviation is a long way.
    steepness = np.maximum(scaling.derivatives(X)[1], 0.1 / scaling.table[SCALE])[each, inputs]
    ahead, behind = X.copy(), X.copy()
    ahead[each, inputs] += _NUDGE / steepness
    behind[each, inputs] -= _NUDGE / steepness
    wanted = rows.slopes[which, :, inputs] * (ahead - behind)[each, inputs, None]
    weights = _SLOPE_WEIGHT * rows.fractions[which] * len(cells) / max(len(which), 1) / (2 * _NUDGE) ** 2
    return Pairs(ahead, behind, wanted, np.zeros(len(which), bool), weights, rows.Y[which])


def _rises(rows: Rows, scaling: Scaling, monotone: dict[int, int]) -> Pairs:
    count = min(_RISES * len(monotone), _MOST_RISES)
    X, each = mixed_places(rows.X, scaling, count, np.random.default_rng(0)), np.arange(count)
    inputs, signs = np.resize(np.array([*monotone.items()]), (count, 2)).T
    Z, moves = scaling.apply(X)[1], np.zeros(X.shape)
    moves[each, inputs] = signs * _RISE / 2 * np.ptp(Z, axis=0)[inputs]
    ahead, behind = (np.where(moves != 0, scaling.raw(it), X) for it in (Z + moves, Z - moves))
    nothing = np.zeros((count, rows.Y.shape[1]))
    weights = np.full(count, _FALL_WEIGHT * len(monotone) / count / _RISE**2)
    return Pairs(ahead, behind, nothing, np.ones(count, bool), weights, nothing)
