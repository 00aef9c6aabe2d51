"""The training loss's gradient by an individual's own vector, for users' optimisers."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING

import numpy as np

from ...genome.individual import Individual
from ...genome.vector import parts
from ...kernels.compile import Floats
from ...kernels.objective import evaluate
from .packed import Packed
from .packing import triangle

if TYPE_CHECKING:
    from .problem import Problem


def loss_and_gradient(problem: Problem, individual: Individual) -> tuple[float, Floats]:
    """See `Problem.loss_and_gradient`."""
    plain = deepcopy(individual)
    plain.sharpness = 1.0
    packed = Packed(problem.with_settings(regularization=0.0), plain, every_input=True)
    packed.objective.ridge[:] = 0.0
    by_parameter = np.empty_like(packed.parameters)
    value = evaluate(packed.objective, packed.parameters, by_parameter, False)

    # The kernels' shapes are symmetric, and a genome's need not be. So start from their moments:
    # with S = Σ g (x − c)(x − c)ᵀ, the derivative by any A = C/b is 2 A S.
    (h, d), centers, factors = plain.centers.shape, plain.centers, plain.factors()
    mass, first, second = np.split(packed.objective.coefficients[1], [1, 1 + d], axis=1)
    if plain.norm == "full":
        scatter, (rows, columns) = np.empty((h, d, d)), triangle(d)
        scatter[:, rows, columns] = scatter[:, columns, rows] = second
        cross = (first - mass / 2 * centers)[:, :, None] * centers[:, None]
        by_factor = 2 * factors @ (scatter - cross - cross.mT)
    else:
        by_factor = 2 * factors * (second - (2 * first - mass * centers) * centers)
    plain.centers, packed.parameters = packed.units(by_parameter)[:, :d], by_parameter
    packed.store_weights()
    slopes = plain.arrays() | {
        "widths": -(by_factor * factors).reshape(h, -1).sum(axis=1),
        "norms": (by_factor.T / individual.widths).T,
    }
    layout = parts(individual)
    if plain.norm == "diagonal":  # `factors` drops their signs.
        slopes["norms"] = slopes["norms"] * np.sign(layout["norms"])
    return value, np.concatenate([slopes[name].ravel() for name in layout])
