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
from ..model.network import RBFNetwork

#: A fall is too steep if over the whole box it would add up to this fraction of the target's range.
_TOLERANCE = 2e-4
#: Of so many random places, the worst few each take so many steps downhill.
_PLACES, _CLIMBERS, _STEPS = 6000, 200, 40
_ROUNDS, _ROWS, _RISE, _RIDGE = 30, 2000, 1e-4, 1e-7


def make_monotone(network: RBFNetwork, monotone: dict[int, int], rows: Rows) -> None:
    """Edit a network of these rows to rise (1) or fall (-1) along the inputs at these places."""
    beyond, network.beyond, rng = network.beyond, None, np.random.default_rng(0)
    ends = np.array([rows.X.min(axis=0), rows.X.max(axis=0)])
    if beyond is not None:  # Past its edges, a network reads no input further out than this.
        is_held = np.abs(beyond.edge) < np.finfo(float).max
        ends = np.where(is_held, beyond.edge + is_held * beyond.reach * [[-1], [1]], ends)
        ways = np.outer([-1, 1], [monotone.get(k, 0) for k in range(network.n_inputs)])
        trend, pull = (np.where(ways[:, :, None] * it < 0, 0, it) for it in (beyond.trend, beyond.pull))
        beyond = replace(beyond, trend=trend, pull=pull, fade=beyond.fade * (ways == 0))
    box = _Box(network, monotone, ends, np.ptp(rows.Y, axis=0).clip(1e-300))
    X = rows.X[thinned(np.arange(len(rows)), _ROWS)]
    basis, start = network.basis(X)[0], np.vstack([network.weights, network.linear, network.bias])
    root: Any = np.linalg.cholesky(basis.T @ basis / len(X) + _RIDGE * np.eye(len(start)))
    rises, quiet = np.empty((0, len(start))), 0
    for _ in range(_ROUNDS):
        places, ways, falls = box.steepest_falls(X, rng)
        quiet = quiet + 1 if falls.max() < _TOLERANCE else 0
        if quiet == 2:
            break
        if not quiet:
            ahead, behind = (network.basis(it)[0] for it in box.pairs(places[falls > 0], ways[falls > 0]))
            rises = np.vstack([rises, ahead - behind])
            weights = np.column_stack([_nearest_rising(it, root, rises) for it in start.T])
            network.weights, network.linear, (network.bias,) = np.split(weights, [network.n_units, -1])
    else:
        box.tilt(*box.steepest_falls(X, rng)[:2])
    network.beyond = beyond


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
        self.codes = {k: len(self.scaling.warps[k].heights) for k in self.scaling.warps.coded_inputs.tolist()}

    def pairs(self, places: Floats, ways: Indices) -> list[Floats]:
        """Raw rows (q, d) just ahead of and just behind each place."""
        moves = np.zeros(places.shape)
        moves[np.arange(len(places)), self.inputs[ways]] = _RISE / 2 * self.signs[ways]
        pairs = [self.scaling.raw(self.low + self.sizes * it) for it in (places + moves, places - moves)]
        for rows in pairs:
            for k, count in self.codes.items():
                rows[:, k] = np.minimum(np.floor(places[:, k] * count), count - 1)
        return pairs

    def falls(self, places: Floats, ways: Indices) -> Floats:
        """The steepest fall (q,) of any output, as a fraction of its range for the box's length."""
        network = self.network
        ahead, behind = (network.target.unbent(network.outputs(it)) for it in self.pairs(places, ways))
        return ((behind - ahead) / self.ranges).max(axis=1) / _RISE

    def steepest_falls(self, X: Floats, rng: Generator) -> tuple[Floats, Indices, Floats]:
        """Some places (q, d) with their ways and falls (q,), after a search from near the raw rows X, from
        the centres and from anywhere."""
        near = self.scaling.apply(mixed_places(X, self.scaling, _PLACES // 2, rng))[1]
        centers = np.resize(self.network.centers, (_PLACES // 6, X.shape[1]))
        centers = centers + rng.normal(size=centers.shape) * self.sizes * 0.1 ** rng.uniform(
            1, 3, (len(centers), 1)
        )
        places = (np.vstack([near, centers]) - self.low) / np.where(self.sizes, self.sizes, 1)
        places = np.vstack([places, rng.uniform(-0.1, 1.1, (_PLACES // 3, X.shape[1]))]).clip(0, 1)
        places[:, [*self.codes]] = rng.random((len(places), len(self.codes)))
        ways = rng.integers(len(self.inputs), size=len(places))
        falls = self.falls(places, ways)
        # The worst of each batch, for the very worst may all lie in one valley.
        worst = falls.reshape(-1, _CLIMBERS).argmax(axis=0) * _CLIMBERS + np.arange(_CLIMBERS)
        starts = places, ways, falls = places[worst], ways[worst], falls[worst]
        for _ in range(_STEPS):
            moves = rng.normal(size=places.shape) * 0.1 ** rng.uniform(0.3, 2.3, (len(places), 1))
            trials = (places + moves * (rng.random(places.shape) < 3 / places.shape[1])).clip(0, 1)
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
