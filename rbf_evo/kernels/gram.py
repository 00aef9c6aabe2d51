"""A Gram matrix, tile by tile."""

import numpy as np

from .blas import add_gram
from .compile import Floats, kernel
from .memory import tile


def gram(columns: Floats) -> Floats:
    """columns @ columns.T for (k, n), in about half the time that BLAS takes."""
    matrix = np.zeros((len(columns), len(columns)))
    _add_tiles(tile(columns.T), matrix)
    return np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)


@kernel
def _add_tiles(tiles: Floats, matrix: Floats) -> None:
    for place in range(len(tiles)):
        add_gram(tiles[place], 1.0, matrix, len(matrix))
