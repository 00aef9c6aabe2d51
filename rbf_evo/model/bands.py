"""A network's uncertainty in the target's own units. Each answer is a function of raw rows (n, d)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from .target import MOST_EXPONENT
from .uncertainty import Noise, Uncertainty

if TYPE_CHECKING:
    from .base import Model

Answer = Callable[[Floats], NDArray[Any]]


def stored(network: Model) -> Uncertainty | None:
    """The network's uncertainty, unless units have since been added or removed."""
    sizes = network.n_units, network.n_inputs, len(network.target.offset)
    return network.uncertainty if network.uncertainty and network.uncertainty.suits(*sizes) else None


def values_and_deviations(network: Model) -> Answer:
    """Predictions and standard deviations, along a last axis of 2."""
    uncertainty, target = _with_noise(network, "return_std")[0], network.target

    def answer(rows: Floats) -> Floats:
        basis, outputs = network.basis(rows)
        # By the link's slope, and not the floor's: an answer held at the floor is no surer for it.
        slopes = np.abs(target.scale) * np.exp(np.minimum(target.bend * outputs, MOST_EXPONENT))
        deviations = slopes * uncertainty.deviations(rows, basis, outputs)
        return np.stack([target.decode(outputs), deviations[:, 0] if target.flat else deviations], axis=-1)

    return answer


def interval(network: Model, coverage: float) -> Answer:
    """The low and high ends, along a last axis of 2."""
    uncertainty, noise = _with_noise(network, "predict_interval")
    sides = noise.multipliers(coverage)

    def answer(rows: Floats) -> Floats:
        basis, outputs = network.basis(rows)
        deviations = uncertainty.deviations(rows, basis, outputs)
        return np.stack([network.target.decode(outputs + side * deviations) for side in sides], axis=-1)

    return answer


def outside(network: Model) -> Answer:
    uncertainty = required(network, "outside")
    return lambda rows: uncertainty.outside(rows, network.basis(rows)[0])


def required(network: Model, use: str) -> Uncertainty:
    uncertainty = stored(network)
    if uncertainty is None:
        raise ValueError(
            f"{use} needs a network as `evolve` or `rbf-evo fit` made it from data. This one has no stored "
            "uncertainty: it was built, trained, averaged or changed in another way, or comes from a "
            "version 1 file. Fit it again to get one"
        )
    return uncertainty


def _with_noise(network: Model, use: str) -> tuple[Uncertainty, Noise]:
    if network.labels is not None:
        raise ValueError(f"{use} is for regression: a classifier gives its uncertainty by predict_proba")
    uncertainty = required(network, use)
    assert uncertainty.noise is not None
    return uncertainty, uncertainty.noise
