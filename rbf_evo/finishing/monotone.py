"""Making a finished network monotone everywhere.

Local search has punished falls at a sample of places. Here a search for the steepest fall takes turns with
the least change of the output weights that ends all falls found so far.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ..aims.pairs import mixed_places
from ..data.dataset import Indices, Rows, thinned
from ..kernels.compile import Floats
from ..model.extrapolation import Extrapolation
from ..model.network import RBFNetwork
from ..model.scaling import Scaling
from ..model.warps import Warps

#: A fall is too steep if over the whole box it would add up to this fraction of the target's range.
_TOLERANCE = 2e-4
#: Of so many random places, the worst few each take so many steps downhill, and two more for each input.
_PLACES, _CLIMBERS, _STEPS = 6000, 200, 30
#: The search ends when so many of its rounds in a row find nothing.
_ROUNDS, _QUIET_ROUNDS = 40, 2
#: The units are followed for this fraction of a range past the rows. They must be monotone there too.
_REACH = 0.01
_ROWS, _RISE, _RIDGE = 2000, 1e-4, 1e-7
_OUTWARD = np.array([[-1], [1]])


def make_monotone(network: RBFNetwork, monotone: dict[int, int], rows: Rows) -> None:
    """Edit a network of these rows to rise (1) or fall (-1) along the inputs at these places."""
    ends = np.array([rows.X.min(axis=0), rows.X.max(axis=0)])
    if network.beyond is not None:
        network.beyond, ends = _monotone_trends(network.beyond, monotone, ends)
    # To the search, a category's value is a number like any other.
    X, warps = rows.X[thinned(np.arange(len(rows)), _ROWS)], dict(network.scaling.warps)
    for k in network.scaling.warps.coded_inputs.tolist():
        heights = warps.pop(k).heights
        X[:, k], ends[:, k] = heights[X[:, k].astype(int)], (heights.min(), heights.max())
    plain = network.with_arrays(beyond=None, scaling=Scaling(network.scaling.table, Warps.of(warps)))
    _end_falls(_Box(plain, monotone, ends, np.ptp(rows.Y, axis=0).clip(1e-300)), X)
    network.weights, network.linear, network.bias = plain.weights, plain.linear, plain.bias


def _monotone_trends(
    beyond: Extrapolation, monotone: dict[int, int], ends: Floats
) -> tuple[Extrapolation, Floats]:
    """With trends that start at the rows' `ends` (2, d) and go the right way; and the farthest values (2, d)
    that the units then read."""
    is_held = np.abs(beyond.edge) < np.finfo(float).max
    reach = np.where(is_held, np.minimum(beyond.reach, _REACH * np.diff(ends, axis=0)), beyond.reach)
    ways, share = _OUTWARD * [monotone.get(k, 0) for k in range(ends.shape[1])], reach / beyond.reach
    trend = np.where(ways[:, :, None] * beyond.trend < 0, 0, beyond.trend) * share[:, :, None]
    fade = beyond.fade * share * (ways == 0)
    edge = np.where(is_held, ends, beyond.edge)
    beyond = replace(
        beyond, edge=edge, reach=reach, damping=beyond.damping * share, fade=fade, trend=trend, pull=0 * trend
    )
    return beyond, ends + _OUTWARD * reach * is_held


def _end_falls(box: "_Box", X: Floats) -> None:
    """Change the answers at the raw rows X as little as may be."""
    network, rng = box.network, np.random.default_rng(0)
    basis, start = network.basis(X)[0], np.vstack([network.weights, network.linear, network.bias])
    root: Any = np.linalg.cholesky(basis.T @ basis / len(X) + _RIDGE * np.eye(len(start)))
    rises, quiet = np.empty((0, len(start))), 0
    for _ in range(_ROUNDS):
        places, ways, falls = box.steepest_falls(X, rng)
        quiet = quiet + 1 if falls.max() < _TOLERANCE else 0
        if quiet == _QUIET_ROUNDS:
            return
        if not quiet:
            ahead, behind = (network.basis(it)[0] for it in box.pairs(places[falls > 0], ways[falls > 0]))
            rises = np.vstack([rises, ahead - behind])
            weights = np.column_stack([_nearest_rising(it, root, rises) for it in start.T])
            network.weights, network.linear, (network.bias,) = np.split(weights, [network.n_units, -1])
    box.tilt(*box.steepest_falls(X, rng)[:2])


def _nearest_rising(weights: Floats, root: Floats, rises: Floats) -> Floats:
    """The w (k,) with rises @ w ≥ 0 and the least ‖rootᵀ (w − weights)‖, by the dual of that problem."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    normals = solve_triangular(root, rises.T, lower=True)
    normals /= np.linalg.norm(normals, axis=0) + 1e-300
    pushes = nnls(normals, -root.T @ weights, maxiter=30 * normals.shape[1] + 1000)[0]
    return weights + solve_triangular(root.T, normals @ pushes)


class _Box:
    """A place is a row (d,) of the unit cube, which spans the raw `ends` (2, d) as the units see them.
    Its way is the number of a monotone input."""

    def __init__(self, network: RBFNetwork, monotone: dict[int, int], ends: Floats, ranges: Floats) -> None:
        self.network, self.ranges, self.scaling = network, ranges, network.scaling
        self.inputs, self.signs = np.array([*monotone.items()]).T
        self.low, high = self.scaling.apply(ends)[1]
        self.sizes = high - self.low

    def pairs(self, places: Floats, ways: Indices) -> list[Floats]:
        """Raw rows (q, d) just ahead of and just behind each place."""
        moves = np.zeros(places.shape)
        moves[np.arange(len(places)), self.inputs[ways]] = _RISE / 2 * self.signs[ways]
        return [self.scaling.raw(self.low + self.sizes * it) for it in (places + moves, places - moves)]

    def falls(self, places: Floats, ways: Indices) -> Floats:
        """The steepest fall (q,) of any output, as a fraction of its range for the box's length."""
        network = self.network
        ahead, behind = (network.target.unbent(network.outputs(it)) for it in self.pairs(places, ways))
        return ((behind - ahead) / self.ranges).max(axis=1) / _RISE

    def steepest_falls(self, X: Floats, rng: Generator) -> tuple[Floats, Indices, Floats]:
        """Some places (q, d) with their ways and falls (q,), after a search from near the raw rows X, from
        near the centres and from anywhere."""
        shape = _PLACES // 3, X.shape[1]
        near = self.scaling.apply(mixed_places(X, self.scaling, shape[0], rng))[1]
        scatter = rng.normal(size=shape) * self.sizes * 0.1 ** rng.uniform(0.5, 3, (shape[0], 1))
        places = np.vstack([near, np.resize(self.network.centers, shape) + scatter]) - self.low
        places = np.vstack(
            [places / np.where(self.sizes, self.sizes, 1), rng.uniform(-0.2, 1.2, shape)]
        ).clip(0, 1)
        ways = rng.integers(len(self.inputs), size=len(places))
        falls = self.falls(places, ways)
        # The worst of each batch, for the very worst may all lie in one valley.
        worst = falls.reshape(_CLIMBERS, -1).argmax(axis=1) + np.arange(_CLIMBERS) * (_PLACES // _CLIMBERS)
        starts = places, ways, falls = places[worst], ways[worst], falls[worst]
        for _ in range(_STEPS + 2 * min(shape[1], 50)):
            moves = rng.normal(size=places.shape) * 0.1 ** rng.uniform(0, 2, (len(places), 1))
            trials = (places + moves * (rng.random(places.shape) < 3 / shape[1])).clip(0, 1)
            found = self.falls(trials, ways)
            places, falls = np.where((found > falls)[:, None], trials, places), np.maximum(found, falls)
        return np.vstack([starts[0], places]), np.r_[ways, ways], np.r_[starts[2], falls]

    def tilt(self, places: Floats, ways: Indices) -> None:
        """The last resort: add to the linear term twice what ends the falls at these places."""
        (ahead, higher), (behind, lower) = map(self.network.basis, self.pairs(places, ways))
        steps = np.abs(ahead - behind)[np.arange(len(ways)), self.network.n_units + self.inputs[ways]]
        needed = (lower - higher) / steps[:, None].clip(1e-300)
        for way, (k, sign) in enumerate(zip(self.inputs, self.signs, strict=True)):
            self.network.linear[k] += 2 * sign * needed[ways == way].max(axis=0, initial=0)
