"""How a network's answers depend on its inputs."""

from typing import Any

import numpy as np

from ..kernels.compile import Floats
from .arrays import finite_floats
from .base import Model
from .network import RBFNetwork
from .target import probabilities

_MOST_ROWS = 2000


def slopes(network: RBFNetwork, rows: Floats) -> tuple[Floats, Floats]:
    """See `Model.slopes`."""
    (n, d), (h, m) = rows.shape, network.weights.shape
    details = np.empty((2 * h + d, n))
    outputs, by_distance = network.outputs(rows, details), details[:h]
    held = rows if network.beyond is None else network.beyond.held(rows)
    scaled, norms = network.scaling.apply(held)[1].T, network.compact_norms
    by_scaled = np.zeros((m, d * n))
    block = max(1, min(h, 2**18 // (d * n + 1)))
    for start in range(0, h, block):
        units = slice(start, start + block)
        # ds/dz = 2 CᵀC (z − c) / b²
        pulls = scaled - network.centers[units, :, None]
        norm = norms[units]
        pulls = norm[:, :, None] ** 2 * pulls if norm.ndim == 2 else (norm.mT @ norm) @ pulls
        pulls *= by_distance[units, None]
        by_scaled += (2 * network.weights[units].T / network.widths[units] ** 2) @ pulls.reshape(
            len(norm), -1
        )
    by_straight, by_warped = network.scaling.derivatives(held)
    result = by_scaled.reshape(m, d, n).transpose(2, 0, 1) * by_warped[:, None]
    result += network.linear.T * by_straight[:, None]
    if network.beyond is not None:
        network.beyond.chain(rows, result)
    return outputs, result


def gradient(network: Model, rows: Floats) -> Floats:
    """See `Model.gradient`."""
    outputs, result = network.slopes(rows)
    if network.labels is None:
        result *= network.target.slopes(outputs)[:, :, None]
        return result[:, 0] if network.target.flat else result
    if outputs.shape[1] == 1:
        result = np.concatenate([np.zeros_like(result), result], axis=1)
    shares = probabilities(outputs)[:, :, None]
    return shares * (result - (shares * result).sum(axis=1, keepdims=True))


def influence(network: Model, X: Any) -> dict[str | int, float]:
    """Shares of the mean squared change in the answers when an input is taken from another row.

    This is Sobol's total effect. Unlike a mean gradient, it is also right for flags and categories.
    """
    rows = network.numeric(X)
    if len(rows) < 2:
        raise ValueError("influence needs at least two rows")
    rng = np.random.default_rng(0)
    rows = finite_floats(rows, "X")[rng.permutation(len(rows))[:_MOST_ROWS]]
    owners: list[Any] = list(range(rows.shape[1])) if network.columns is None else network.columns.owners

    def answers(inputs: Floats) -> Floats:
        outputs = network.outputs(inputs)
        if network.labels is not None:
            return probabilities(outputs)
        return network.target.values(outputs) / np.where(network.target.scale != 0, network.target.scale, 1)

    before, effects = answers(rows), {}
    for name in dict.fromkeys(owners):
        swapped = np.where([owner == name for owner in owners], np.roll(rows, 1, axis=0), rows)
        effects[name] = float(np.mean((answers(swapped) - before) ** 2))
    total = sum(effects.values()) or 1.0
    return {name: effects[name] / total for name in sorted(effects, key=lambda name: -effects[name])}
