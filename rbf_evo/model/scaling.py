"""How numeric inputs are scaled for a network."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from ..kernels import forward
from ..kernels.compile import Floats
from .export.program import Program
from .part import Part, read
from .warps import Warps

FIELDS = ("low", "high", "offset", "scale", "bend", "pivot", "gain", "shift")
_Stored = msgspec.defstruct("_Scaling", [(name, Annotated[Floats, "d"]) for name in FIELDS])
_LARGEST = float(np.finfo(float).max)
_LEVELS = (np.arange(200) + 0.5) / 200
_NORMAL_SCORES = np.array([NormalDist().inv_cdf(level) for level in _LEVELS])
_BENDS = 2.0 ** np.arange(0, 21)


@dataclass(frozen=True, eq=False)
class Scaling(Part):
    """Per input, a raw x becomes

        u = (clip(x, low, high) − offset) / scale                        for the linear term,
        z = gain · asinh(bend · (u − pivot)) + shift, or u if bend is 0,   for the units.

    `table` (8, d) holds one row for each name in FIELDS. Where an input has one of the learned `warps`,
    both the linear term and the units see that warp of z.
    Only constant inputs and fill values are clipped, but networks from version 1 files clip all.
    """

    table: Floats
    warps: Warps = field(default_factory=Warps)

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", np.array(self.table, dtype=float, order="C"))

    def __reduce__(self) -> tuple[type, tuple[Floats, Warps]]:
        return Scaling, (self.table, self.warps)  # Kernels need the writable copy, even of a memory map.

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Scaling)
            and np.array_equal(self.table, other.table)
            and self.warps == other.warps
        )

    @classmethod
    def identity(cls, inputs: int) -> "Scaling":
        return cls(np.tile([[-_LARGEST], [_LARGEST], [0], [1], [0], [0], [1], [0]], inputs))

    @classmethod
    def fit(cls, X: Floats, warp: bool = True) -> "Scaling":
        """Standardise the columns of X (n, d); `warp` straightens skew."""
        return cls(np.column_stack([_fit_column(np.sort(column), warp) for column in X.T]))

    @property
    def fences(self) -> Floats:
        """`low` and `high` (2, d) of the inputs that vary, and no limits for the rest."""
        low, high = self.table[:2]
        return np.where(low < high, self.table[:2], [[-_LARGEST], [_LARGEST]])

    def fenced(self, limits: Floats) -> "Scaling":
        """The same scaling, clipped to limits (2, d) as well."""
        return Scaling(np.concatenate([self.table[:2].clip(*limits), self.table[2:]]), self.warps)

    def unfenced(self) -> "Scaling":
        """The same scaling with no clipping."""
        return Scaling(
            np.concatenate([self.identity(self.table.shape[1]).table[:2], self.table[2:]]), self.warps
        )

    def unbent(self) -> "Scaling":
        """The same scaling with no asinh."""
        table = self.table.copy()
        table[forward.BEND :] = self.identity(table.shape[1]).table[forward.BEND :]
        return Scaling(table, self.warps)

    def apply(self, X: Floats) -> tuple[Floats, Floats]:
        """Return u and z, each (n, d), for finite raw rows (n, d)."""
        straight, warped = np.empty((2, *X.shape[::-1]))
        forward.scale_rows(
            np.require(X, float, ["C", "W"]), self.table, self.warps.index, self.warps.table, straight, warped
        )
        return straight.T, warped.T

    def derivatives(self, X: Floats) -> tuple[Floats, Floats]:
        """Return du/dx and dz/dx, each (n, d), at raw rows (n, d)."""
        low, high, _, scale, bend, pivot, gain, _ = self.table
        straight = ((low <= X) & (high >= X) & (low < high)) / scale
        u, z = Scaling(self.table).apply(X)
        warped = straight * np.where(bend == 0, 1, gain * bend / np.hypot(1, bend * (u - pivot)))
        for place, warp in self.warps.items():
            straight[:, place] = warped[:, place] = warped[:, place] * warp.derivative(z[:, place])
        return straight, warped

    def curvatures(self, X: Floats) -> tuple[Floats, Floats]:
        """Return d²u/dx² and d²z/dx², each (n, d), at raw rows (n, d)."""
        plain, (bend, pivot) = Scaling(self.table), self.table[[forward.BEND, forward.PIVOT]]
        (u, z), (by_u, by_z) = plain.apply(X), plain.derivatives(X)
        steepness = bend / np.hypot(1, bend * (u - pivot))
        straight, warped = np.zeros_like(u), -by_z * by_u * steepness**2 * (u - pivot)
        for k, warp in self.warps.items():
            warped[:, k] = warp.derivative(z[:, k]) * warped[:, k] + warp.curvature(z[:, k]) * by_z[:, k] ** 2
            straight[:, k] = warped[:, k]
        return straight, warped

    def raw(self, Z: Floats) -> Floats:
        """The raw rows (n, d) that the units see as Z (n, d), such as a network's centres."""
        _, _, offset, scale, bend, pivot, gain, shift = self.table
        bent = bend != 0
        straight = np.array(Z, dtype=float)
        for place, warp in self.warps.items():
            straight[:, place] = warp.invert(straight[:, place])
        angles = np.clip((straight - shift) / gain, -50, 50)[:, bent]
        straight[:, bent] = pivot[bent] + np.sinh(angles) / bend[bent]
        return straight * scale + offset

    def stored(self) -> Any:
        """Without the warps, which the file holds apart."""
        return dict(zip(FIELDS, self.table.tolist(), strict=True))

    @classmethod
    def from_stored(cls, record: Any, sizes: dict[str, int]) -> Self:
        low, high, _, scale, *_ = table = np.array(msgspec.structs.astuple(read(record, _Stored, sizes)))
        if not scale.all() or (low > high).any():
            raise ValueError("the scaling has a scale of 0, or a low above its high")
        return cls(table)

    def export(self, program: Program) -> None:
        """`x` to `u` for the linear term and `z` for the units."""
        table = dict(zip(FIELDS, self.table, strict=True))
        clips = (np.abs(self.table[:2]) < np.finfo(float).max).any()
        program.add(
            f"u = inner(({'minimum(maximum(x, LOW), HIGH)' if clips else 'x'} - OFFSET) * PER_SCALE)",
            program.outer,
            per_scale=1 / table["scale"],
            **table,
        )
        bent = np.flatnonzero(table["bend"])
        program.add("z = copy(u)" if len(bent) or self.warps else "z = u")
        if len(bent):
            text = "z[:, BENT] = GAIN * asinh(BEND * (u[:, BENT] - PIVOT)) + SHIFT"
            program.add(text, bent=bent, **{name: values[bent] for name, values in table.items()})
        self.warps.export(program)


def mean_and_spread(values: Floats) -> tuple[float, float]:
    """The mean and standard deviation, safe from overflow and underflow. A constant has spread 0."""
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 0.0
    size = high / 2 - low / 2
    unit = (values / 2 - low / 2) / size
    return float(2 * (low / 2 + size * unit.mean())), float(2 * (size * unit.std()))


def _fit_column(cells: Floats, warp: bool) -> list[float]:
    """One column of the table, from sorted cells."""
    offset, scale = mean_and_spread(cells)
    if scale == 0:  # Nothing can be learned about a constant input, so it is held constant.
        return [offset, offset, offset, 1.0, 0.0, 0.0, 1.0, 0.0]
    if warp and ((cells == cells[0]) | (cells == cells[-1])).all():
        scale = cells[-1] / 2 - cells[0] / 2  # By its deviation, a rare flag would lie far from every unit.
    bending = _fit_warp((cells - offset) / scale) if warp else None
    return [-_LARGEST, _LARGEST, offset, scale, *(bending or (0.0, 0.0, 1.0, 0.0))]


def _fit_warp(cells: Floats) -> tuple[float, float, float, float] | None:
    """The asinh that makes sorted, standardised cells look most normal, if they are far from it."""
    quantiles = cells[(_LEVELS * len(cells)).astype(int)]
    low, lower, middle, upper, high = quantiles[[0, 50, 100, 149, -1]]
    # Only a long tail squeezes the bulk of a column together. Flags and codes have no bulk.
    if upper - lower > 0.8 or len(np.unique(quantiles[50:150])) < 5:
        return None
    pivots, bends = (grid.ravel() for grid in np.meshgrid([low, middle, high], _BENDS))
    candidates = np.vstack([quantiles, np.arcsinh(bends[:, None] * (quantiles - pivots[:, None]))])
    misfit = 1 - (candidates * _NORMAL_SCORES).mean(axis=1) / candidates.std(axis=1) / _NORMAL_SCORES.std()
    best = int(np.argmax(misfit <= misfit.min() + 0.003)) - 1  # The gentlest of the good ones.
    if best < 0:
        return None
    mean, spread = mean_and_spread(np.arcsinh(bends[best] * (cells - pivots[best])))
    return bends[best], pivots[best], 1 / spread, -mean / spread
