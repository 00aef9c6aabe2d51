"""A few ellipsoids around the training rows, which show the holes between them."""

import numpy as np

from ..kernels.compile import Floats
from ..model.uncertainty import Clusters

#: The rows are wrapped in this many ellipsoids, each this much larger than its own rows need.
_CLUSTERS, _CLUSTER_MARGIN = 16, 1.3
#: An uncertainty reads at most this many inputs. Its cost and its file grow with their square.
MOST_INPUTS = 48
#: A centre is the mean of at least this many rows, so that it gives none of them away.
_FEWEST = 4


def clusters_of(U: Floats, drift: Floats) -> Clusters | None:
    """For scaled inputs U (n, d), along which the outputs may stray by `drift` (d, m) for each unit.

    Distances count each input by its drift, so one that does not matter makes no holes.
    """
    stretch = np.sqrt(np.square(drift).mean(axis=1))
    used = np.argsort(-stretch, kind="stable")[:MOST_INPUTS]
    if len(U) < 4 * _FEWEST or not stretch.any():
        return None
    cells = [np.ascontiguousarray((U[:, used] * stretch[used]).T)]
    extents = [np.ptp(cells[0], axis=1)]
    while len(cells) < _CLUSTERS:
        sizes = [it.max() * (cell.shape[1] >= 2 * _FEWEST) for it, cell in zip(extents, cells, strict=True)]
        if not max(sizes):
            break
        place = int(np.argmax(sizes))
        cell, axis = cells.pop(place), extents.pop(place).argmax()
        # At the middle of its extent, which tends to fall in a gap if there is one.
        below = np.count_nonzero(cell[axis] < (cell[axis].min() + cell[axis].max()) / 2)
        cut = min(max(int(below), _FEWEST), cell.shape[1] - _FEWEST)
        for part in np.split(np.argsort(cell[axis], kind="stable"), [cut]):
            cells.append(cell[:, part])
            extents.append(np.ptp(cells[-1], axis=1))

    means = np.array([cell.mean(axis=1) for cell in cells])
    radii = np.array([np.linalg.norm(cell.T - cell.mean(axis=1), axis=1).max() for cell in cells])
    # Where inputs take few values, a cluster may be a single point. The next one is no hole.
    apart = np.linalg.norm(means[:, None] - means, axis=2)
    halfway = np.where(apart > 0, apart, np.inf).min(axis=1) / 2
    usual, radii = (
        float(np.median(np.maximum(radii, halfway))),
        np.where(radii > 1e-9 * halfway, radii, halfway),
    )
    if not 0 < usual < np.inf:
        return None
    radii = _CLUSTER_MARGIN * np.maximum(radii, usual)
    centers, metrics = np.zeros((2, len(cells), U.shape[1]))
    centers[:, used] = means / np.where(stretch[used] > 0, stretch[used], 1)
    metrics[:, used] = stretch[used] / radii[:, None]
    growth = _CLUSTER_MARGIN * usual * np.linalg.norm(drift, axis=0) / np.linalg.norm(stretch)
    return Clusters(centers, metrics, growth)
