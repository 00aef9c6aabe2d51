"""A network's parts in the form that all exports compute with."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.compile import Floats
from ..columns import Columns
from ..network import RBFNetwork


def metrics(network: RBFNetwork) -> Floats:
    """Each unit's R with s = ‖R(z − c)‖²: diagonals (h, d), or upper triangles (h, d, d) at half the cost."""
    norms = network.compact_norms
    if norms.ndim == 2:
        return norms / network.widths[:, None]
    return np.asarray(np.linalg.qr(norms / network.widths[:, None, None], mode="r"))


class Recipe(NamedTuple):
    """How a row of codes, one for each source column, gives the inputs. Each array is (d,).

    An input reads the code at `source`. That is missing if it is NaN, or if `levels` is not
    negative and it is not a whole number below `levels`; the input is then `fill`. Otherwise it
    is the code itself where `take` is VALUE, and elsewhere whether the code equals `take`.
    """

    source: NDArray[np.int64]
    levels: NDArray[np.int64]
    take: NDArray[np.int64]
    fill: Floats


def recipe(columns: Columns) -> Recipe:
    rows = [
        (place, len(column.levels) if column.kind == "category" else -1, take, fill)
        for place, column in enumerate(columns.sources)
        for take, fill, *_ in column.inputs
    ]
    source, levels, take, fill = np.array(rows).T
    return Recipe(source.astype(np.int64), levels.astype(np.int64), take.astype(np.int64), fill)
