"""Giving finished networks a sober trend past their rows: the numbers of `model.extrapolation.Extrapolation`.

Nothing is refitted. Inside the rows a network is the best account of the data that there is, so
the evidence is its own profile along each input, which runs through some of the outer rows:

- reach: a profile that bends quickly says little about what comes next, and exact data say more;
- trend: its mean slope, as far as that slope also carries from the inner rows to the outer ones;
- pull: a profile that keeps crossing its own line will return to that line.

Distances are in units of an input's range. Sides come first in all shapes, and the low one is 0.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..data.outliers import amounts
from ..kernels.compile import Floats
from ..model.extrapolation import Extrapolation
from ..model.network import RBFNetwork

#: A target that is never negative is held at zero if this many of its values lie within two errors of that.
_ROWS_AT_FLOOR = 5
#: Profiles run through this many outer rows. With half as many, the reach hangs on which were drawn.
_PROBES = 12
#: A profile costs as much as predicting 2,000 rows. Lesser inputs get a line's slope and this reach.
_MOST_PROFILES, _PLAIN_REACH = 24, 0.1
#: A slope counts as far as it carries to these fractions of outer rows, on average, and by this factor at
#: most.
_OUTER_FRACTIONS, _MOST_CARRIED = (0.05, 0.15, 0.4), 1.5
#: The reach, in lengths of a profile's straight runs. With fewer levels than the second number, it is half a
#: step.
_REACH, _FEW_LEVELS = 0.4, 20
#: Inputs' separate effects have up to this many times the outputs' variance, unless they are collinear.
_USUAL_CANCELLING = 10
#: With more digits of accuracy the units hold unchanged for a while, up to this fraction of the range.
_EXACT_DIGITS, _MOST_FREE = 2, 0.5
#: All hold for a gap or two between rows, but for at most this many straight runs. An edge may be a wall.
_FREE_RUNS = 20
_LARGEST = float(np.finfo(float).max)
_OUTWARD = np.array([[-1.0], [1.0]])
_STEPS = 64  # Of a profile, across the range.
_GRID = np.arange(-_STEPS, 7) / _STEPS  # Outward from an edge.
_INSIDE = _GRID[: _STEPS + 1] + 0.5
_CUBICS = np.linalg.qr(np.vander(_INSIDE, 4, increasing=True))[0].T  # A level, a line, a bend and an S.
_NEAR_EDGE = _GRID >= -0.3
_SAMPLE_ROWS, _OUTER_ROWS = 1000, 64
_UNKNOWN_ERROR = 0.1
#: A line stays straight for ever up to this relative error. Past it, it does for this many ranges times the
#: ratio of signal to noise.
_SURE, _STRAIGHT = 0.3, 0.15
_MOST_CELLS = 4000  # Profiles times inputs: each probe is a whole row, so wide tables get fewer.
#: exp(−4²) of the trend is left at a cell that was set aside, or this many ranges out if that is nearer.
_FADED, _FAINT = 4, 1e6


class Extrapolator:
    """Gives any network that was fitted to these data its floor and its `beyond`."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.values = data, data.target.values(data.rows.Y.copy())
        self.outskirts = _Outskirts(data.rows.X, self.values, data)

    def apply(self, network: RBFNetwork, error: float | None) -> None:
        """`error` is its validation error, if it has one."""
        data, relative = self.data, None
        if error is not None and network.labels is None:
            # Counts and amounts are never negative. That matters if several lie within the error of zero.
            stops = self.values.min(axis=0) > -1e-9 * data.target.scale
            stops &= (self.values < 2 * error).sum(axis=0) >= _ROWS_AT_FLOOR
            floor, ceiling = network.target.floor, network.target.ceiling
            network.target = replace(network.target, floor=np.where(stops, np.clip(0, floor, ceiling), floor))
            relative = error / spread if (spread := float(data.target.scale.max())) else None
        if data.isolated.any():
            rest = _Outskirts(data.rows.X[~data.isolated], self.values[~data.isolated], data)
            if rest.bridge(network, data.rows.X[data.isolated], relative):
                return
        self.outskirts.settle(network, relative)


class _Outskirts:
    """The outer rows of raw inputs X (n, d) with raw or one-hot targets Y (n, m), for any network
    fitted to them. They are all or most of the `data`."""

    def __init__(self, X: Floats, Y: Floats, data: Dataset) -> None:
        ends, columns, limits = np.array([X.min(axis=0), X.max(axis=0)]), data.columns, data.outliers.limits
        self.fenced = ends == data.scaling.fences
        halves = ends[1] / 2 - ends[0] / 2
        usable = (halves > 1e-300) & (np.abs(ends).max(axis=0) < _LARGEST / 8)
        self.inputs = inputs = np.flatnonzero(amounts(columns, X.shape[1]) & usable)
        self.ends, self.ranges = ends[:, inputs], 2 * halves[inputs]
        away = np.abs(limits[:, inputs] - self.ends)
        self.fading = _FADED / np.where(
            away < np.inf, np.minimum(away, _FAINT * self.ranges) / self.ranges, np.inf
        )
        stride = -(-len(X) // max(_SAMPLE_ROWS, 2 * X.shape[1]))
        self.sample, self.targets, self.profiled = X[::stride], Y[::stride], np.arange(len(inputs))
        if len(inputs) > _MOST_PROFILES:
            positions = (self.sample[:, inputs] - self.ends[0]) / self.ranges
            positions -= positions.mean(axis=0)
            ridge = 0.01 * np.eye(min(positions.shape))
            if len(inputs) <= len(positions):
                self.to_slopes = np.linalg.solve(positions.T @ positions + ridge, positions.T)
            else:
                self.to_slopes = np.linalg.solve(positions @ positions.T + ridge, positions).T
            effects = np.abs(self.to_slopes @ self.targets).sum(axis=1) * positions.std(axis=0)
            count = min(_MOST_PROFILES, 1 + _MOST_CELLS // X.shape[1])
            self.profiled = np.sort(np.argsort(-effects, kind="stable")[:count])
        self.probes = _Probes(self.sample, ends, inputs[self.profiled])
        # Where an input repeats a few levels, no held-out row tested the network off them.
        levels = np.array([len(np.unique(self.sample[:, k])) for k in self.probes.inputs])
        self.most_reach = np.where(levels < min(_FEW_LEVELS, len(self.sample) / 5), 0.5 / levels, np.inf)

    def settle(self, network: RBFNetwork, error: float | None) -> None:
        """Set the network's `beyond`. `error` is its held-out RMSE over the target's deviation, if known."""
        network.beyond, profiled, m = None, self.profiled, len(network.bias)
        if not len(self.inputs):
            return
        error = _UNKNOWN_ERROR if error is None else error
        # New rows fall outside by a gap or two by chance, and are to be answered as those inside are.
        free = np.full(self.ends.shape, 2 / len(self.sample))
        reach = np.full_like(free, _PLAIN_REACH)
        slope, pull = np.zeros((2, *reach.shape, m))
        outputs = _outputs(network, self.sample)
        if len(profiled) < len(self.inputs):
            used = network.linear.any(axis=1) | network.compact_norms.reshape(-1, network.n_inputs).any(0)
            slope[:] = _OUTWARD[:, :, None] * (self.to_slopes @ outputs) * np.take(used, self.inputs)[:, None]

        profiles = self.probes.along(network, _GRID[None, None])
        wandering = self._wandering(network, outputs, profiles)
        length, cancelling = _straight_length(profiles), _cancelling(profiles, outputs)
        # Effects that cancel among the rows magnify the error as soon as the inputs part.
        exact = max(-np.log10(np.clip(cancelling * error, 1e-9, 1)) - _EXACT_DIGITS, 0)
        free[:, profiled] = np.minimum(free[:, profiled], _FREE_RUNS * length)
        free[:, profiled] += np.minimum(2 * length * exact**2, _MOST_FREE)
        reach[:, profiled] = np.minimum(_REACH * length, self.most_reach)
        level, slope[:, profiled], straightness, returning = _lines(profiles, wandering, error)
        stop = (free + reach)[:, profiled, None]
        stopped = self.probes.along(network, stop).mean(axis=(2, 3))
        pull[:, profiled] = returning * (level + slope[:, profiled] * stop - stopped)
        slope[:, profiled] *= returning * straightness + (1 - returning) * self._carried(network, slope)
        if (doubt := 1 - _USUAL_CANCELLING / cancelling) > 0:
            # What is left of large slopes must still cancel, though each was cut by a fraction of its own.
            slope[:, profiled] *= 1 - doubt * (1 - np.minimum(self._carried(network, slope), 1))
            pull *= 1 - doubt

        # All this was on the target's scale. The link's slope there, 1 + bend · value, leads back.
        bend, stops = network.target.bend, np.broadcast_to(outputs.mean(axis=0), slope.shape).copy()
        stops[:, profiled] = stopped
        gain = np.maximum(1 + bend * stops, 0.01)
        slope, pull = slope / gain, pull / gain
        np.divide(np.log1p(np.maximum(bend * pull, -0.9)), bend, out=pull, where=bend != 0)
        edge, trend = self.ends + _OUTWARD * free * self.ranges, slope * reach[:, :, None]
        # Through a log link a straight line would grow exponentially. This keeps it straight.
        damping = np.maximum(trend * bend, 0).max(axis=2)
        # The less a network explains, the sooner its line flattens to a logarithm.
        damping += reach * np.maximum(error - _SURE, 0) ** 2 / (_STRAIGHT * max(1 - error**2, 0.02))
        arrays = edge, reach * self.ranges, damping, reach * self.fading, trend, pull
        whole = [np.zeros((2, network.n_inputs, *it.shape[2:])) for it in arrays]
        whole[0][:], whole[1][:] = _OUTWARD * _LARGEST, 1
        for every, some in zip(whole, arrays, strict=True):
            every[:, self.inputs] = some
        whole[0] = np.where(self.fenced, _OUTWARD * _LARGEST, whole[0])  # Past it, all is one fill value.
        network.beyond = Extrapolation(*whole)

    def bridge(self, network: RBFNetwork, isolated: Floats, error: float | None) -> bool:
        """Like `settle`, with trends that lead to the network's own answers for `isolated` rows (k, d).

        No row tells what its units do on the way there. Returns whether straight lines could get there.
        """
        network.beyond = None
        wanted = network.outputs(isolated)
        self.settle(network, error)
        if (beyond := network.beyond) is None:
            return False
        per_range = np.zeros_like(beyond.reach)
        per_range[:, self.inputs] = beyond.reach[:, self.inputs] / self.ranges
        runs = (beyond.runs(isolated) * per_range).reshape(len(isolated), -1)
        slopes = np.linalg.lstsq(runs, wanted - network.outputs(isolated))[0]
        trend = beyond.trend + slopes.reshape(beyond.trend.shape) * per_range[:, :, None]
        network.beyond = replace(beyond, trend=trend)
        return np.allclose(network.outputs(isolated), wanted, rtol=0.01, atol=2 * min(error or 0, 0.1) + 1e-6)

    def _wandering(self, network: RBFNetwork, outputs: Floats, profiles: Floats) -> Floats:
        """How far (k, m), from 0 to 1, the residuals run in streaks along each input, as in a series.

        A network may have followed the streaks, so what a profile has beyond a cubic counts as residual.
        """
        if network.labels is not None:
            return np.zeros((len(self.profiled), 1))
        probes, mean = self.probes, profiles[1, :, :, : len(_INSIDE)].mean(axis=1).swapaxes(1, 2)
        places = (np.sort(self.sample[:, probes.inputs], axis=0) - probes.ends[0]) / probes.ranges
        steps = np.rint(_STEPS * places).astype(int).T[:, None]
        wiggles = np.take_along_axis(mean - mean @ _CUBICS.T @ _CUBICS, steps, axis=2)
        residuals = self.targets - network.target.offset - network.target.scale * outputs
        signs = np.sign(residuals[probes.orders].swapaxes(1, 2) + network.target.scale[:, None] * wiggles)
        signs -= signs.mean(axis=2, keepdims=True)
        return np.clip(5 * (_cosine(signs[..., 1:], signs[..., :-1]) - 2 / len(outputs) ** 0.5), 0, 1)

    def _carried(self, network: RBFNetwork, slope: Floats) -> Floats:
        """The fraction (2, k, m) of the slopes that leads from the inner rows' box to the outer rows'
        outputs.

        All inputs move at once, as they do in the data, so slopes that only cancel each other do not count.
        """
        probes = self.probes
        steps = (probes.outer - probes.inner)[..., self.inputs] / self.ranges
        expected = (np.maximum(-steps, 0) @ slope[0] + np.maximum(steps, 0) @ slope[1]).swapaxes(3, 4)
        found = (_outputs(network, probes.outer) - _outputs(network, probes.inner)).swapaxes(3, 4)
        fractions = _ratio(np.vecdot(found, expected), np.vecdot(expected, expected)).clip(0, _MOST_CARRIED)
        return (fractions * _cosine(found, expected) ** 2).mean(axis=2)


class _Probes:
    """The rows at which networks are asked about k of their inputs.

    `anchors` (2, k, p, d) are outer rows of each input. `outer` (2, k, q, r, d) are more of them, for
    each of _OUTER_FRACTIONS, and `inner` the same rows moved into the box of all the other rows.
    `orders` (k, n) sort the sample by each input.
    """

    def __init__(self, sample: Floats, ends: Floats, inputs: NDArray[np.intp]) -> None:
        self.inputs, self.ends, self.ranges = inputs, ends[:, inputs], ends[1, inputs] - ends[0, inputs]
        (n, d), self.orders = sample.shape, np.argsort(sample[:, inputs].T, kind="stable")
        places = np.linspace(0, n // 4, _PROBES if d > 1 else 1).astype(int)
        self.anchors = np.empty((2, len(inputs), len(places), d))
        self.outer, self.inner = np.empty((2, 2, len(inputs), len(_OUTER_FRACTIONS), _OUTER_ROWS, d))
        for side, place in np.ndindex(2, len(inputs)):
            order = self.orders[place, :: -1 if side else 1]
            columns = np.ascontiguousarray(sample[order].T)
            depths = -_OUTWARD[side] * columns[inputs[place]]
            self.anchors[side, place] = sample[order[places]]
            for i, fraction in enumerate(_OUTER_FRACTIONS):
                # Equal values stay together, and there are rows on both sides of the cut.
                count = np.searchsorted(depths, depths[int(fraction * n)]) or np.sum(depths == depths[0]) % n
                rows = sample[order[np.arange(_OUTER_ROWS) * count // _OUTER_ROWS]]
                self.outer[side, place, i] = rows
                self.inner[side, place, i] = rows.clip(columns[:, count:].min(1), columns[:, count:].max(1))

    def along(self, network: RBFNetwork, distances: Floats) -> Floats:
        """The outputs (2, k, p, g, m) with each anchor moved to distances (2, k, g) outside its edge."""
        cells = self.ends[:, :, None] + (_OUTWARD * self.ranges)[:, :, None] * distances
        profiles = []
        for place, k in enumerate(self.inputs):
            rows = np.repeat(self.anchors[:, place, :, None], cells.shape[2], axis=2)
            rows[..., k] = cells[:, place, None]
            profiles.append(_outputs(network, rows))
        return np.stack(profiles, axis=1)


def _outputs(network: RBFNetwork, rows: Floats) -> Floats:
    """Logits, or standardised values with any link undone, (..., m) for rows (..., d)."""
    outputs, bend = network.outputs(rows.reshape(-1, rows.shape[-1])), network.target.bend
    if network.target.is_bent:
        np.divide(np.expm1(np.minimum(bend * outputs, 30)), bend, out=outputs, where=bend != 0)
    return outputs.reshape(*rows.shape[:-1], -1)


def _lines(profiles: Floats, wandering: Floats, error: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Of the line through each mean profile, each (2, k, m): its level at the edge, its outward slope,
    the fraction of the profile that it explains, and how surely the profile returns to it."""
    mean = profiles[:, :, :, : len(_INSIDE)].mean(axis=2).swapaxes(2, 3)
    middle, slope = mean.mean(axis=3), mean @ _INSIDE / (_INSIDE @ _INSIDE)
    rest = mean - middle[..., None] - slope[..., None] * _INSIDE
    # A single curve or bend is still correlated by over 0.5 with itself an eighth of the range on.
    returning = np.clip(1 - 2 * _cosine(rest[..., _STEPS // 8 :], rest[..., : -_STEPS // 8]), 0, 1)
    # The slow swings of a series can pass for a curve, but are seldom as smooth as a cubic.
    smooth = _ratio(np.square(rest @ _CUBICS[2:].T).sum(axis=3) / len(_INSIDE), rest.var(axis=3) + error**2)
    uneven = np.clip(4 * (1 - smooth), 0, 1)
    returning = np.maximum(returning, wandering * uneven)
    return middle + slope / 2, slope, 1 - _ratio(rest.var(axis=3), mean.var(axis=3)), returning


def _straight_length(profiles: Floats) -> Floats:
    """The distance (2, k) over which slopes near the edge change by as much as they vary anywhere."""
    slopes = np.diff(profiles[:, :, :, : len(_INSIDE)], axis=3) * _STEPS
    bends = np.diff(profiles[:, :, :, _NEAR_EDGE], 2, axis=3) * _STEPS**2
    variety = (slopes.var(axis=(2, 3)) + 1e-4 * np.square(slopes).mean(axis=(2, 3))).sum(axis=2)
    length = np.sqrt(_ratio(variety, np.square(bends).mean(axis=(2, 3)).sum(axis=2))).clip(1e-3, 0.5)
    return length**2 / np.hypot(length, 0.1)  # Quick wiggles are noise more often than not.


def _cancelling(profiles: Floats, outputs: Floats) -> float:
    """The variance of the inputs' separate effects over that of the outputs (n, m); at least 1."""
    effects = profiles[:, :, :, : len(_INSIDE)].var(axis=3).mean(axis=(0, 2)).sum()
    return max(float(_ratio(effects, outputs.var(axis=0).sum())), 1)


def _cosine(a: Floats, b: Floats) -> Floats:
    return _ratio(np.vecdot(a, b), np.sqrt(np.vecdot(a, a) * np.vecdot(b, b)))


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / (below + 1e-30)
