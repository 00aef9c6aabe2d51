"""A process as an RBF network: with a unit on every row, or with a few units that hold no row."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import subset
from ..kernels.activations import ACTIVATIONS
from ..kernels.compile import Floats
from ..model.network import RBFNetwork
from .design import GRID, SAMPLE_ROWS, trend_mixture
from .process import Process

#: The ridge on a sparse network's narrow units, as a fraction of the process's squared error.
_SPIKE_PENALTY = 0.1


def _frame(process: Process, centers: Floats) -> RBFNetwork:
    """A network with zero weights: the kernel's units at scaled centres (h, d), its trends' and its bumps."""
    kernel, design, d = process.kernel, process.design, centers.shape[1]
    places, scales = [centers], []
    if kernel.curved:
        middle, reach = design.box(kernel)
        along = np.eye(d)[design.varied].repeat(len(GRID), axis=0)
        places.append(middle + along * reach * np.resize(GRID, len(along))[:, None])
        scales.append(along / (reach * ACTIVATIONS[kernel.activation].trend_width))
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
        target=design.link(kernel)[0],
    )


def _feature_map(process: Process) -> Floats:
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
    """The network whose answers are the process's means."""
    weights = _feature_map(process) @ (process.features.T @ process.weights)
    weights[: len(process.weights)], weights[-1] = process.weights, process.averager @ process.outputs
    network = _frame(process, process.view.Z)
    return _with_weights(network, np.arange(network.n_units), weights, process)


def variance(process: Process, network: RBFNetwork) -> tuple[Floats, Floats, float]:
    """`factors` (r, k), `signs` (r,) and a `rest` for which the process's variance over its `levels` is
    rest + Σ signs (factors · b)², with b the network's basis. That is exact for the network `on_rows`."""
    design, n = process.design, len(process.weights)
    if np.array_equal(network.centers[:n], process.view.Z):
        features = _feature_map(process)
        covariances = features @ process.features.T
        covariances[:n] = np.eye(n)
        known = process.inverse @ covariances.T
        bias = (np.eye(len(features))[-1] - process.ones @ known) / np.linalg.norm(process.ones)
        return np.vstack([known, features.T, bias]), np.repeat([-1.0, 1.0], [n, features.shape[1] + 1]), 1.0
    # Any other network follows a root of the covariance. What it cannot follow is the same everywhere.
    X = np.concatenate([design.rows.X[:SAMPLE_ROWS], design.checks])
    strengths, axes = np.linalg.eigh(process.variances_at(design.view_of(process.kernel, X), joint=True))
    basis, root = network.basis(X)[0], axes * np.sqrt(strengths.clip(0))
    fitted = np.linalg.solve(_gram(basis, network.n_units, _error(process)), basis.T @ root)
    factors = np.asarray(np.linalg.qr(fitted.T, mode="r"))
    return factors, np.ones(len(factors)), float(np.square(root - basis @ fitted).sum(axis=1).mean())


def _error(process: Process) -> float:
    """The squared error that it expects of itself."""
    return float(process.levels.mean() / np.mean(1 / process.left_out_variances))


def _gram(basis: Floats, units: int, error: float) -> Floats:
    """The normal equations' matrix (k, k) for a basis (q, k), with a ridge. Wide units need large weights
    that cancel. On a narrow one they would be a spike between the rows."""
    gram, narrowness = (
        basis.T @ basis,
        np.exp(-40 * basis.mean(axis=0).clip(0)) * (np.arange(basis.shape[1]) < units),
    )
    return gram + np.diag(_SPIKE_PENALTY * error * narrowness + 1e-12 * (len(basis) + gram.diagonal()))


def sparse(process: Process, units: int) -> RBFNetwork:
    """The process's means, followed by that many of its trends' units and of its own at synthetic rows."""
    design, checks = process.design, process.design.view(process.kernel, of_checks=True)
    pool = _frame(process, np.resize(checks.Z, (max(units, len(checks.Z)), checks.Z.shape[1])))
    basis, h = pool.basis(np.concatenate([design.rows.X, design.checks]))[0], pool.n_units
    outputs = np.concatenate([process.means(process.view), process.means(checks)])
    gram, right = _gram(basis, h, _error(process)), outputs.T @ basis
    free = np.arange(len(gram)) < h
    kept = np.flatnonzero(subset.choose(gram, right, ~free, free, len(gram) - h + units))
    weights = np.asarray(np.linalg.solve(gram[np.ix_(kept, kept)], right.T[kept]), float)
    return _with_weights(pool, kept[:units], weights, process)


def _with_weights(
    network: RBFNetwork, units: NDArray[np.intp], weights: Floats, process: Process
) -> RBFNetwork:
    """Some of a network's units, with the weights (units + d + 1, m) that give the process's outputs."""
    h, (_, gain, shift) = len(units), process.design.link(process.kernel)
    return network.with_arrays(
        centers=network.centers[units],
        widths=network.widths[units],
        norms=network.compact_norms[units],
        weights=gain * weights[:h],
        linear=gain * weights[h:-1],
        bias=gain * weights[-1] + shift,
    )
