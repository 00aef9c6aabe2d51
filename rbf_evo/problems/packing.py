"""An individual as the kernels' parameter vector, and back."""

import numpy as np

from ..genome.individual import Individual, Shrinkage
from ..kernels.compile import Floats
from ..kernels.jets import triangle

#: Towards the origin: just enough that a centre cannot drift off along an input that its unit ignores.
_CENTER_PULL = 0.1
#: A full norm has many entries off its diagonal, so each is held closer.
_OFF_DIAGONAL = 5.0


def pack_units(individual: Individual, used: np.ndarray) -> Floats:
    """The units as rows (h, p), on the `used` inputs alone; see `kernels.distances`."""
    factors = individual.factors()
    if individual.norm == "euclidean":
        factors = factors[:, :1]
    elif individual.norm == "full":
        skew = (factors != factors.mT).any(axis=(1, 2))
        if skew.any():  # The symmetric root of AᵀA gives the same distances.
            squares, axes = np.linalg.eigh(factors[skew].mT @ factors[skew])
            factors[skew] = (axes * np.sqrt(squares.clip(0))[:, None]) @ axes.mT
        factors = factors[:, *used[triangle(len(used))]]
    else:
        factors = factors[:, used]
    return np.concatenate([individual.centers[:, used], factors], axis=1)


def unpack_units(units: Floats, individual: Individual, used: np.ndarray) -> None:
    (h, d), (centers, shapes) = individual.centers.shape, np.split(units, [len(used)], axis=1)
    individual.centers = individual.centers.copy()
    individual.centers[:, used] = centers
    if individual.norm == "full":
        factors, (rows, columns) = np.zeros((h, d, d)), used[triangle(len(used))]
        factors[:, rows, columns] = factors[:, columns, rows] = shapes
    else:
        factors = np.zeros((h, d))
        factors[:, used] = shapes
    individual.set_factors(factors)


def unit_prior(shrinkage: Shrinkage, d: int, p: int) -> Floats:
    """The stiffness and the sharing (2, p) of each parameter of a unit; see `kernels.penalty`."""
    prior = np.empty((2, p))
    prior[:, :d] = [[_CENTER_PULL], [0.0]]
    prior[:, d:] = [[shrinkage.smoothness], [shrinkage.sharing]]
    prior[:, 2 * d :] *= 2 * _OFF_DIAGONAL  # Each stands twice in the matrix,
    if p == d + 1:
        prior[:, d] *= d  # and a Euclidean unit's one number d times.
    return prior


def step_scales(units: Floats, d: int) -> Floats:
    """Natural step sizes (h p,): a narrow unit moves its centre less, and its shape more."""
    shapes = units[:, d:]
    sharpness = np.sqrt(np.square(shapes).sum(axis=1, keepdims=True) * (d if shapes.shape[1] == 1 else 1))
    sharpness = sharpness + 0.5 * sharpness.mean() + 0.1
    scales = np.empty_like(units)
    scales[:, :d] = 2 / sharpness
    scales[:, d:] = 0.15 * sharpness / (d**0.5 if shapes.shape[1] == 1 else 1)
    scales[:, 2 * d :] *= 0.7
    return scales.ravel()
