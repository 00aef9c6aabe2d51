"""Learned warps of single inputs: a rising curve for a number, or a value for each code of a category."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from ..kernels.compile import Floats
from ..kernels.warps import CODED, INPUT, Index
from .arrays import Finite
from .export.program import Program
from .part import Part, read


class _Lookup(msgspec.Struct):
    input: int
    values: Annotated[Floats, "k"]


class _Curve(msgspec.Struct):
    input: int
    knots: Annotated[Floats, "k"]
    slopes: Annotated[Floats, "k"]
    start: Finite


class Warp(NamedTuple):
    """One input's warp g, with arrays (k,).

    A curve passes through `heights` at its rising `knots`, with positive `slopes` that change linearly
    in between and stay as they are past the ends. If it is `coded`, g(z) = heights[⌊z⌋], any z out of
    range takes the last height, and the other arrays mean nothing.
    """

    knots: Floats
    heights: Floats
    slopes: Floats
    coded: bool = False

    @classmethod
    def curve(cls, knots: Floats, slopes: Floats, start: float) -> Warp:
        rises = np.diff(knots) * (slopes[1:] + slopes[:-1]) / 2
        return cls(knots, start + np.concatenate([[0.0], rises.cumsum()]), slopes)

    @classmethod
    def lookup(cls, values: Floats) -> Warp:
        return cls(np.arange(len(values), dtype=float), values, np.zeros(len(values)), True)

    def derivative(self, z: Floats) -> Floats:
        return np.interp(z, self.knots, self.slopes)

    def curvature(self, z: Floats) -> Floats:
        bends = np.r_[0, np.diff(self.slopes) / np.diff(self.knots), 0]
        return bends[np.searchsorted(self.knots, z, side="right")]

    def invert(self, values: Floats) -> Floats:
        """The z (n,) that give these values (n,); for codes, the nearest."""
        if self.coded:
            order = np.argsort(self.heights, kind="stable")
            middles = (self.heights[order[1:]] + self.heights[order[:-1]]) / 2
            return self.knots[order[np.searchsorted(middles, values)]]
        piece = np.maximum(np.searchsorted(self.heights, values, side="right") - 1, 0)
        rise, slope = values - self.heights[piece], self.slopes[piece]
        bends = np.append(np.diff(self.slopes) / np.diff(self.knots), 0.0)[piece] * (rise > 0)
        # The root of slope r + bend r² / 2 = rise, in the form that does not cancel.
        return self.knots[piece] + 2 * rise / (slope + np.sqrt(np.abs(slope**2 + 2 * bends * rise)))


@dataclass(frozen=True, eq=False)
class Warps(Mapping[int, Warp], Part):
    """The warps of those inputs that have one, by the input's place, packed for `kernels.warps`."""

    index: Index = field(default_factory=lambda: np.empty((0, 4), np.int64))
    table: Floats = field(default_factory=lambda: np.empty((3, 0)))

    def __post_init__(self) -> None:  # Kernels need writable copies, even of a memory map.
        object.__setattr__(self, "index", np.array(self.index, dtype=np.int64, order="C"))
        object.__setattr__(self, "table", np.array(self.table, dtype=float, order="C"))

    def __reduce__(self) -> tuple[type, tuple[Index, Floats]]:
        return Warps, (self.index, self.table)

    @classmethod
    def of(cls, warps: Mapping[int, Warp]) -> Warps:
        if not warps:
            return cls()
        places = sorted(warps)
        ends = np.cumsum([0, *(len(warps[place].knots) for place in places)])
        index = np.column_stack([places, ends[:-1], ends[1:], [warps[place].coded for place in places]])
        return cls(index, np.concatenate([warps[place][:3] for place in places], axis=1))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Warps)
            and np.array_equal(self.index, other.index)
            and np.array_equal(self.table, other.table)
        )

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator[int]:
        return iter(self.index[:, INPUT].tolist())

    def __getitem__(self, place: int) -> Warp:
        row = int(np.searchsorted(self.index[:, INPUT], place))
        if row == len(self) or self.index[row, INPUT] != place:
            raise KeyError(place)
        _, start, end, coded = self.index[row].tolist()
        knots, heights, slopes = self.table[:, start:end]
        return Warp(knots, heights, slopes, bool(coded))

    @property
    def coded_inputs(self) -> Index:
        return self.index[self.index[:, CODED] > 0, INPUT]

    def stored(self) -> Any:
        return [
            {"input": place, "values": it.heights.tolist()}
            if it.coded
            else {
                "input": place,
                "knots": it.knots.tolist(),
                "slopes": it.slopes.tolist(),
                "start": it.heights.item(0),
            }
            for place, it in self.items()
        ]

    @classmethod
    def from_stored(cls, record: Any, sizes: dict[str, int]) -> Warps:
        warps = {}
        for entry in record:
            it: Any = read(entry, _Lookup if "values" in entry else _Curve, sizes)
            coded = isinstance(it, _Lookup)
            if not 0 <= it.input < sizes["d"] or not len(it.values if coded else it.knots):
                raise ValueError(f"the warp of input {it.input} is empty, or the network has no such input")
            if not coded and ((np.diff(it.knots) <= 0).any() or (it.slopes <= 0).any()):
                raise ValueError(f"the warp of input {it.input} does not rise")
            warps[it.input] = Warp.lookup(it.values) if coded else Warp.curve(it.knots, it.slopes, it.start)
        return cls.of(warps)

    def export(self, program: Program) -> None:
        """Warp those columns of `z`, and give `u` the same."""
        for coded, steps in ((False, _export_curves), (True, _export_lookups)):
            if warps := {place: warp for place, warp in self.items() if warp.coded == coded}:
                steps(program, list(warps), list(warps.values()))


def _export_lookups(program: Program, places: list[int], warps: list[Warp]) -> None:
    sizes = np.array([len(warp.heights) for warp in warps], float)
    if sizes.sum() > 2 ** (np.finfo(program.inner).nmant + 1):
        raise ValueError(f"{program.inner} cannot tell {sizes.sum():,.0f} categories apart")
    program.add(
        f"""
        code = z[:, CODED]
        entry = whole(FIRST + where((code >= 0.0) & (code < LAST), floor(code), LAST), {int(sizes.sum())})
        u[:, CODED] = VALUES[entry]
        z[:, CODED] = u[:, CODED]""",
        coded=places,
        first=sizes.cumsum() - sizes,
        last=sizes - 1,
        values=np.concatenate([warp.heights for warp in warps]),
    )


def _export_curves(program: Program, places: list[int], warps: list[Warp]) -> None:
    pieces = [
        (warp.knots, warp.heights, np.r_[warp.slopes[0], warp.slopes], np.diff(warp.slopes) / 2)
        for warp in warps
    ]
    program.add("point = z[:, CURVED]", curved=places)
    program.piecewise([(*it[:3], np.r_[0, it[3] / np.diff(it[0]), 0]) for it in pieces])
    program.add("u[:, CURVED] = curve\nz[:, CURVED] = curve", curved=places)
