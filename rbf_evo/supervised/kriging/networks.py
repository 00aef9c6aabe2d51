"""A process as an RBF network: with a unit on every row, or with a few free units that hold no row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import tuning
from ...kernels.compile import Floats
from ...model.network import RBFNetwork
from .design import GRID, trend_mixture
from .process import Process

_ROUNDING = 1e-12  # Just above that in a Gram matrix.


def frame(process: Process, centers: Floats) -> RBFNetwork:
    """A network with zero weights: the kernel's units at scaled centres (h, d), its trends' and its bumps."""
    kernel, design, d = process.kernel, process.design, centers.shape[1]
    places, scales = [centers], []
    if kernel.curved:
        middle, reach = design.box(kernel)
        along = np.eye(d)[design.varied].repeat(len(GRID), axis=0)
        places.append(middle + along * reach * np.resize(GRID, len(along))[:, None])
        scales.append(along / (reach * tuning.TREND_WIDTHS[kernel.activation]))
    places.append(kernel.bumps[:, :d])
    shared, others = np.exp(kernel.scales), np.concatenate([*scales, np.exp(kernel.bumps[:, d:-1])])
    if kernel.ridges.size:
        shared = np.asarray(np.linalg.qr(np.vstack([np.diag(shared), kernel.ridges]), mode="r"))
        others = others[:, :, None] * np.eye(d)
    factors = np.concatenate([np.broadcast_to(shared, (len(centers), *shared.shape)), others])
    widths = np.sqrt(d / np.square(factors).reshape(len(factors), -1).sum(axis=1))
    return RBFNetwork(
        np.concatenate(places),
        widths,
        (factors.T * widths).T,
        np.zeros((len(factors), len(process.levels))),
        activation=kernel.activation,
        scaling=design.scaling_for(kernel),
        target=design.target_for(kernel),
    )


def feature_map(process: Process) -> Floats:
    """The matrix (h + d + 1, p) that turns the basis of the network `on_rows` into the process's features."""
    kernel, design, (n, d, degree) = process.kernel, process.design, process.view.trends.shape
    lines, bumps, terms = design.lines(kernel), len(kernel.bumps), d * degree
    linear, trends = np.zeros((d + 1, d, degree)), np.zeros((0, terms))
    linear[np.arange(d), np.arange(d), 0] = lines / (design.box(kernel)[1] if kernel.curved else 1)
    if kernel.curved:
        trends = np.kron(np.eye(d)[design.varied], trend_mixture(kernel.activation))
        trends[:, ::degree] *= ~lines
    result = np.zeros((n + len(trends) + bumps + d + 1, terms + bumps))
    result[n : n + len(trends), :terms], result[-d - 1 :, :terms] = trends, linear.reshape(d + 1, terms)
    result[n + len(trends) : -d - 1, terms:] = np.eye(bumps)
    return result * np.sqrt(process.variances)


def on_rows(process: Process) -> RBFNetwork:
    """The network whose outputs are the process's means."""
    weights = feature_map(process) @ (process.features.T @ process.weights)
    weights[: len(process.weights)], weights[-1] = process.weights, process.averager @ process.outputs
    network = frame(process, process.view.Z)
    return _with_weights(network, np.arange(network.n_units), weights)


class Lesson(NamedTuple):
    """Raw rows `X` (q, d), the `outputs` (q, m) to give there, and the `emphasis` (q,) on each miss.

    `variance` is that of the teacher's own errors.
    """

    X: Floats
    outputs: Floats
    emphasis: Floats
    variance: float


class Students:
    """Networks of a pool's most useful units, fitted to a lesson by least squares.

    Units are chosen one at a time, by what they take off the squared misses of the `aims` (q, e).
    `order` lists them: as many as `sizes` allows and as bring the mean squared length of a miss below 1,
    or until no unit helps much.
    """

    def __init__(self, pool: RBFNetwork, lesson: Lesson, sizes: tuple[int, int], aims: Floats) -> None:
        self.pool, self.lesson, h = pool, lesson, pool.n_units
        basis = pool.basis(lesson.X)[0]
        self.basis = basis * lesson.emphasis[:, None]
        # Wide units need large weights that cancel. On a narrow one they would be a spike between the rows.
        narrowness = np.r_[np.exp(-40 * basis[:, :h].mean(axis=0)), np.zeros(pool.n_inputs + 1)]
        rounding = _ROUNDING * (len(basis) + np.square(self.basis).sum(axis=0))
        self.penalties = tuning.SPIKE_PENALTY * lesson.variance * narrowness + rounding
        columns = np.column_stack([self.basis[:, :h], aims * lesson.emphasis[:, None]])
        tail = self.basis[:, h:]
        columns -= tail @ _ridge(tail, columns, self.penalties[h:])
        gram = columns[:, :h].T @ columns
        pivots, right = gram.diagonal() + self.penalties[:h], gram[:, h:].copy()
        left, factor = np.square(columns[:, h:]).sum(), np.zeros((sizes[1], h))
        order: list[int] = []
        while len(order) < min(sizes[1], h) and (len(order) < sizes[0] or left > len(tail)):
            gains = (right * right).sum(axis=1) / pivots
            gains[order] = -1
            unit, root = (best := int(gains.argmax())), np.sqrt(pivots[best])
            if len(order) >= sizes[0] and gains[unit] < tuning.LEAST_UNIT_GAIN * left:
                break
            row = factor[len(order)] = (gram[unit, :h] - factor[:, unit] @ factor) / root
            right -= row[:, None] * (right[unit] / root)
            pivots, left = np.maximum(pivots - row * row, self.penalties[:h]), left - gains[unit]
            order.append(unit)
        self.order = np.array(order)

    def solve(self, size: int, values: Floats) -> Floats:
        """The weights (size + d + 1, e) on a student's basis that come nearest to values (q, e)."""
        columns = np.r_[self.order[:size], self.pool.n_units : self.basis.shape[1]]
        return _ridge(self.basis[:, columns], values * self.lesson.emphasis[:, None], self.penalties[columns])

    def network(self, size: int) -> RBFNetwork:
        return _with_weights(self.pool, self.order[:size], self.solve(size, self.lesson.outputs))


def _ridge(columns: Floats, values: Floats, penalties: Floats) -> Floats:
    return np.asarray(np.linalg.solve(columns.T @ columns + np.diag(penalties), columns.T @ values), float)


def _with_weights(network: RBFNetwork, units: NDArray[np.intp], weights: Floats) -> RBFNetwork:
    """Some of a network's units, with weights (units + d + 1, m) on their basis."""
    h = len(units)
    return network.with_arrays(
        centers=network.centers[units],
        widths=network.widths[units],
        norms=network.compact_norms[units],
        weights=weights[:h],
        linear=weights[h:-1],
        bias=weights[-1],
    )
