"""What one fold's rows say about each input: where a curve may bend, and what each code is worth."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Rows
from ..data.synthetic import varied_inputs
from ..kernels import warping
from ..kernels.compile import Floats
from ..kernels.warps import CODED, END, HEIGHTS, INPUT, KNOTS, SLOPES, START, Index
from ..model.columns import Columns
from ..model.scaling import Scaling
from ..model.warps import Warp, Warps
from .screening import Screen

#: The knots of an input's curve, and about the fraction of the rows that one of its slopes moves.
_KNOTS, _CURVE_REACH = 17, 0.02
#: Of the variance between a category's means, at least this fraction counts as real. From zero, a code's
#: value would have no gradient.
_LEAST_CODE_EFFECT = 0.1
_SCREEN_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Inputs:
    """`codes` (d,) is how many codes each input takes, or 0 for a number. `scaling` has no warps."""

    rows: Rows
    scaling: Scaling
    codes: Index

    @classmethod
    def of(cls, rows: Rows, scaling: Scaling, columns: Columns | None) -> Inputs:
        d = rows.X.shape[1]
        codes = np.zeros(d, np.int64) if columns is None else np.asarray(columns.codes, np.int64)
        return cls(rows, Scaling(np.where(codes > 0, Scaling.identity(d).table, scaling.table)), codes)

    @property
    def first_scaling(self) -> Scaling:
        """The scaling that individuals start from."""
        return Scaling(self.scaling.table, Warps.of(self.lookups))

    @cached_property
    def varied(self) -> NDArray[np.bool_]:
        """Which inputs (d,) are numbers with values between their ends."""
        return varied_inputs(self.rows.X, np.flatnonzero(self.codes))

    @cached_property
    def counts(self) -> dict[int, Floats]:
        """For each coded input, how many typical rows each code has."""
        weights = self.rows.tempered_weights / self.rows.tempered_weights.mean()
        return {
            place: np.bincount(self.rows.X[:, place].astype(np.intp), weights, self.codes[place]).astype(
                float
            )
            for place in np.flatnonzero(self.codes).tolist()
        }

    @cached_property
    def lookups(self) -> dict[int, Warp]:
        """For each coded input, its codes' mean targets along the direction in which they differ most."""
        if not self.codes.any():
            return {}
        weights = self.rows.tempered_weights / self.rows.tempered_weights.mean()
        Y = self.rows.Y - np.average(self.rows.Y, axis=0, weights=weights)
        found = {}
        for place, counts in self.counts.items():
            codes, seen = self.rows.X[:, place].astype(np.intp), np.maximum(counts, 1e-9)
            sums = np.column_stack([np.bincount(codes, weights * column, len(counts)) for column in Y.T])
            axis = np.linalg.svd(sums / np.sqrt(seen)[:, None], full_matrices=False)[2][0]
            axis = axis * np.sign(axis[np.abs(axis).argmax()])
            means = sums @ axis / seen
            # Random effects: a code's mean counts for as much as its rows outweigh the noise.
            total, between = np.average((Y @ axis) ** 2, weights=weights), counts @ means**2 / counts.sum()
            by_chance = max(total - between, 0.0) * np.count_nonzero(counts) / counts.sum()
            real = max(between - by_chance, _LEAST_CODE_EFFECT * between) + 1e-300
            found[place] = Warp.lookup(
                means * counts / (seen + (total - real) / real) / (between + 1e-300) ** 0.5
            )
        return found

    def knots(self, place: int, table: Floats) -> Floats:
        """Quantiles of an input's z under a scaling's `table`, in which a repeated value counts less."""
        cells = self.rows.X[:: 1 + len(self.rows) // 20_000, [place]]
        values, repeats = np.unique(Scaling(table[:, [place]]).apply(cells)[1], return_counts=True)
        if len(values) > _KNOTS:
            ranks = np.sqrt(repeats).cumsum()
            values = values[np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _KNOTS))]
        return values[np.append(True, np.diff(values) > 1e-6)]

    @cached_property
    def screen(self) -> Screen:
        rows = self.rows[:: self.stride]
        return Screen(self.first_scaling.apply(rows.X)[1], rows.Y)

    @property
    def stride(self) -> int:
        """Every so-manyth row is screened: a fair sample, since rows are in the order of their hashes."""
        return -(-len(self.rows) // _SCREEN_ROWS)

    def curves(self, places: Iterable[int], table: Floats, ranks: float) -> dict[int, Warp]:
        """Curves for the numbers with more than two values: straight at `ranks` 0, and to their ranks
        at 1."""
        knots = {place: self.knots(place, table) for place in places if not self.codes[place]}
        straight = Warps.of({k: Warp(it, it, np.ones_like(it)) for k, it in knots.items() if len(it) > 2})
        return from_parameters(straight, self.priors(straight, ranks)[0])

    def priors(self, warps: Warps, ranks: float) -> tuple[Floats, Floats]:
        """For each of the warps' parameters (size,): where its prior pulls it, and the fraction of rows it
        moves."""
        prior, reach = np.zeros((2, warps.table.shape[1]))
        for place, start, end, coded in warps.index.tolist():
            if coded:
                prior[start:end] = self.lookups[place].heights
                reach[start:end] = (self.counts[place] + 1) / len(self.rows)
            else:
                prior[start:end] = -ranks * np.log(np.gradient(warps.table[KNOTS, start:end]))
                reach[start:end] = _CURVE_REACH
        return prior, reach


def to_parameters(warps: Warps, prior: Floats) -> Floats:
    """The warps' parameters (size,); see `kernels.warping`. A curve's are shifted to lie nearest its
    prior."""
    parameters = warps.table[HEIGHTS].copy()
    for start, end in warps.index[warps.index[:, CODED] == 0][:, [START, END]].tolist():
        logs = np.log(warps.table[SLOPES, start:end])
        parameters[start:end] = logs + (prior[start:end] - logs).mean()
    return parameters


def from_parameters(warps: Warps, parameters: Floats) -> dict[int, Warp]:
    """The reverse of `to_parameters`."""
    table = warps.table.copy()
    warping.set_warps(warping.Warping(warps.index, table, np.empty((0, 0, 0)), False), parameters.copy())
    return {
        place: warp if warp.coded else Warp.curve(warp.knots, warp.slopes, warp.heights[0])
        for place, warp in zip(
            warps.index[:, INPUT].tolist(), Warps(warps.index, table).values(), strict=True
        )
    }
