"""An equation in one problem: its points, and its residuals and their slopes from a network's jets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from ..kernels.compile import Floats
from ..kernels.forward import SCALE
from ..kernels.jets import jet_size, symmetric, unit_jets
from ..model.arrays import as_rows, finite_floats, is_table
from ..model.columns import Columns
from ..model.network import RBFNetwork
from ..model.scaling import Scaling
from ..model.target import Target
from .equation import Equation
from .rowwise import by_row, check_rowwise

#: The points that a search may train on, and as many that judge it, in a box of one, two or more dimensions.
_POOL = 1024, 8192, 16384
#: Points are drawn in a box that is this much larger, and moved onto its faces: errors are largest there.
_OVERHANG = 0.01
#: A central difference's step, as a fraction of the size of the jets.
_NUDGE = 1e-5


class Points(NamedTuple):
    """Raw rows `X` (n, d), the same as the units see them, `Z` (d, n), and `weights` (n,) that sum to 1."""

    X: Floats
    Z: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Place:
    """Where an equation holds: at given raw `rows` (n, d), or in a `box` (2, d)."""

    rows: Floats | None = None
    box: Floats | None = None

    @classmethod
    def of(cls, where: Any, name: str, d: int, columns: Columns | None) -> "Place":
        try:
            if columns and (is_table(where) or not columns.all_numeric):
                cells = columns.encode(where)
            else:
                cells = np.array(where, float)
                if isinstance(where, list | tuple) and cells.ndim < 2:
                    raise ValueError(f"{where!r} could be either")
                if isinstance(where, list | tuple) and cells.shape == (d, 2):
                    return cls._of_box(finite_floats(cells, "it").T)
                if cells.shape[1:] == (2,) and isinstance(where, list) and isinstance(where[0], tuple):
                    raise ValueError(f"it has {len(cells)}")
            cells = finite_floats(as_rows(cells[:, None] if cells.ndim == d == 1 else cells, d), "it")
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"`where` of {name} must be an array of rows, or a list of {d} pairs (low, high): {error}"
            ) from None
        if not len(cells):
            raise ValueError(f"`where` of {name} has no rows")
        return cls(cells)

    @classmethod
    def _of_box(cls, box: Floats) -> "Place":
        if (box[0] > box[1]).any():
            raise ValueError(f"input {np.argmax(box[0] > box[1])} has its low above its high")
        return cls(box=box) if (box[0] < box[1]).any() else cls(box[:1])

    @property
    def dimensions(self) -> int:
        return 0 if self.box is None else int(np.count_nonzero(self.box[0] < self.box[1]))

    @property
    def checksum(self) -> int:
        return crc32(np.asarray(self.box if self.rows is None else self.rows).tobytes())

    def draw(self, seed: int) -> Floats:
        """The rows, or points (n, d) of the box. Any first few of those are evenly spread too."""
        from scipy.stats import qmc

        if self.box is None:
            assert self.rows is not None
            return self.rows
        (low, high), count = self.box, _POOL[min(self.dimensions, len(_POOL)) - 1]
        shares = np.zeros((count, len(low)))
        shares[:, low < high] = qmc.Sobol(self.dimensions, seed=seed).random(count)
        return (low + (high - low) * (shares * (1 + 2 * _OVERHANG) - _OVERHANG)).clip(low, high)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Jets are those of the scaled outputs by the scaled inputs, (m, c, n). The `scaling` has no bend."""

    equation: Equation
    name: str
    place: Place
    scaling: Scaling

    def points(self, X: Floats, weights: Floats | None = None) -> Points:
        weights = np.ones(len(X)) if weights is None else weights
        return Points(X, np.ascontiguousarray(self.scaling.apply(X)[1].T), weights / weights.sum())

    @cached_property
    def pool(self) -> Points:
        return self.points(self.place.draw(0))

    @cached_property
    def fresh(self) -> Points:
        """Those that judge a network. In a box, it is never trained on them."""
        return self.points(self.place.draw(1))

    def sample(self, network: RBFNetwork, count: int) -> Points:
        """About `count` points to train on: half spread evenly, and half where the network's residual is
        large. Their weights make up for that."""
        pool = self.pool
        if self.place.box is None or count >= len(pool.X):
            return pool
        sizes = self.sizes(network, pool)
        chances = sizes / sizes.sum()
        drawn = np.searchsorted(chances.cumsum(), (np.arange(count // 2) + 0.5) / (count // 2))
        kept, repeats = np.unique(np.r_[: count // 2, drawn], return_counts=True)
        return self.points(pool.X[kept], repeats / (1 + len(sizes) * chances[kept]))

    def sizes(self, network: RBFNetwork, points: Points) -> Floats:
        """How far off (n,) the network is at each point; positive and finite."""
        sizes = np.hypot.reduce(self.of(network, points), initial=0)
        return np.nan_to_num(sizes, nan=1e100).clip(1e-100, 1e100)

    def of(self, network: RBFNetwork, points: Points) -> Floats:
        """The residuals (k, n) of a network that has this scaling."""
        factors = network.metrics()
        metrics = factors.mT @ factors if factors.ndim == 3 else factors[:, None] ** 2 * np.eye(len(points.Z))
        weights = np.vstack([network.weights, network.linear, network.bias])
        jets = self.jets(points, network.activation, network.centers, metrics, weights)
        return self.at(points, jets, network.target)

    def jets(
        self, points: Points, activation: str, centers: Floats, metrics: Floats, weights: Floats
    ) -> Floats:
        """For `weights` (h + d + 1, m): the units', the linear term and the bias."""
        h, d = centers.shape
        jets = unit_jets(activation, points.Z, centers, metrics, weights[:h], self.equation.order)
        jets[:, 0] += weights[h:-1].T @ points.Z + weights[-1, :, None]
        if self.equation.order:
            jets[:, 1 : 1 + d] += weights[h:-1].T[:, :, None]
        return jets

    def at(self, points: Points, jets: Floats, target: Target) -> Floats:
        """The residuals (k, n)."""
        return self._call(*self._arguments(points.X, jets, target)).T

    def slopes(self, points: Points, jets: Floats, target: Target, size: Floats) -> Floats:
        """The residuals' derivatives (k, m, c, n) by the jets, which are of about that `size` (m,)."""
        (m, c, n), d, found = jets.shape, len(points.Z), {}
        orders = np.searchsorted([jet_size(d, it) for it in range(3)], np.arange(c), side="right")
        for s, e in np.ndindex(m, c):
            if target.is_bent or ("u", "du", "d2u")[orders[e]] in self.equation.names:
                step, sides = _NUDGE * (np.abs(jets[s, e]) + size[s]), []
                for sign in (1, -1):
                    moved = jets.copy()
                    moved[s, e] += sign * step
                    sides.append(self.at(points, moved, target))
                with np.errstate(all="ignore"):
                    found[s, e] = np.nan_to_num((sides[0] - sides[1]) / (2 * step), posinf=0, neginf=0)
        slopes = np.zeros((len(next(iter(found.values()))), m, c, n))
        for (s, e), values in found.items():
            slopes[:, s, e] = values
        return slopes

    def check(self, target: Target) -> None:
        """Raise a ValueError if the residual is unfit. The search starts from a constant."""
        X, rng = self.pool.X, np.random.default_rng(0)
        jets = np.zeros((len(target.offset), jet_size(X.shape[1], self.equation.order), len(X)))
        moved = X if self.place.box is None else X[::-1], 0.1 * rng.random(jets.shape)
        check_rowwise(
            self.name, self._call, self._arguments(X, jets, target), self._arguments(*moved, target)
        )
        if self.place.box is not None:
            self._call(*self._arguments(X[:9], jets[..., :9], target))

    def _arguments(self, X: Floats, jets: Floats, target: Target) -> list[Floats]:
        """Those that the residual names, in raw units. It may edit them."""
        (d, names), jets = (X.shape[1], self.equation.names), jets.transpose(2, 0, 1)
        f, by_z, steps = jets[..., 0], jets[..., 1 : 1 + d], self._steps
        stretch = target.stretch(f)[..., None] if target.is_bent else target.scale[:, None]
        found = {"u": target.offset + target.scale * target.unbent(f.copy())} if "u" in names else {}
        if "du" in names:
            found["du"] = by_z * (stretch * steps)
        if "d2u" in names:
            twice = symmetric(jets[..., 1 + d :], d)
            if target.is_bent:
                twice += target.bend[:, None, None] * by_z[..., None] * by_z[..., None, :]
            found["d2u"] = twice * (stretch[..., None] * np.outer(steps, steps))
        return [X.copy()] * ("x" in names) + [it[:, 0] if target.flat else it for it in found.values()]

    @cached_property
    def _steps(self) -> Floats:
        """dz/dx (d,)."""
        steps = 1 / self.scaling.table[SCALE]
        steps[self.scaling.warps.coded_inputs] = 0
        return steps

    def _call(self, *arguments: Floats) -> Floats:
        named = dict(zip(self.equation.names, arguments, strict=True))
        return by_row(self.name, lambda: self.equation.residual(**named), len(arguments[0]))
