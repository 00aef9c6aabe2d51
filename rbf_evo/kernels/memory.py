"""How kernels' arrays are laid out."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from .compile import Floats

_TILE_ROWS = 256


class Tiles(NamedTuple):
    """Training rows cut into tiles of t rows, stored by column. Padding rows weigh nothing."""

    inputs: Floats  # (tiles, d, t)
    tail: Floats  # (tiles, k - h, t)
    targets: Floats  # (tiles, m, t)
    weights: Floats  # (tiles, t)
    # Squared error weighs the rows the same at every step, so the tail's weighted products with
    # itself (k - h, k - h) are fixed. For other losses this is empty.
    tail_gram: Floats
    halt: Floats  # (1,): another thread sets it to make kernels give up at once
    # From this tile on, a row of the first half stands for its difference from the same row of the second.
    paired: int = sys.maxsize


def tile_rows(n: int) -> int:
    """How many of n rows go in one tile."""
    return -(-n // (8 * -(-n // _TILE_ROWS))) * 8


def tile(columns: Floats, rows: int = 0) -> Floats:
    """Rows (n, c) as tiles (tiles, c, t), padded with zeros. By default t is `tile_rows`."""
    (n, width), rows = columns.shape, rows or tile_rows(len(columns))
    count, whole = -(-n // rows), n // rows
    tiles = aligned((count, width, rows))
    tiles[:whole] = columns[: whole * rows].reshape(whole, rows, width).transpose(0, 2, 1)
    tiles[whole:] = 0.0
    tiles[whole : whole + 1, :, : n - whole * rows] = columns[whole * rows :].T
    return tiles


def aligned(shape: tuple[int, ...]) -> Floats:
    """An empty array that starts on a cache line, where vector loads are fastest."""
    size = math.prod(shape)
    memory = np.empty(size + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + size].reshape(shape)


def aligned_copy(values: Floats) -> Floats:
    copy = aligned(values.shape)
    copy[:] = values
    return copy


@intrinsic
def view(typing_context: Any, array: Any, shape: Any) -> Any:
    """The start of a contiguous array in another shape: `reshape` without its slow-to-compile checks."""
    result = types.Array(types.float64, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        target = context.make_array(result)(context, builder)
        sizes = [builder.extract_value(values[1], axis) for axis in range(len(shape))]
        strides = [source.itemsize]
        for size in sizes[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        context.populate_array(
            target, data=source.data, shape=sizes, strides=strides, itemsize=source.itemsize, meminfo=None
        )
        return target._getvalue()

    return result(array, shape), generate
