"""A file's cells as text, before anything is known about their meaning."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

#: A million rows of Python strings would take four times the memory.
TEXT = np.dtypes.StringDType()
Texts = np.ndarray
_CHUNK_ROWS = 10_000


@dataclass
class Grid:
    """The `cells` (n, c) of the rows that are not empty, without padding.

    `rows` (n,) are their numbers in the file, from 1, and `lengths` (n,) how many cells each came with.
    """

    cells: Texts
    rows: NDArray[np.int64]
    lengths: NDArray[np.int64]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, records: Iterable[tuple[int, list[str]]]) -> "Grid":
        """From pairs of a row's number and its cells."""
        filled = (record for record in records if "".join(record[1]).strip())
        blocks, rows, lengths = [], [], []
        while chunk := list(islice(filled, _CHUNK_ROWS)):
            rows += [row for row, _ in chunk]
            lengths += [len(cells) for _, cells in chunk]
            width = max(lengths[-len(chunk) :])
            padded = [cells + [""] * (width - len(cells)) for _, cells in chunk]
            blocks.append(np.strings.strip(np.array(padded, dtype=TEXT)))
        whole = np.zeros((len(rows), max(lengths, default=0)), dtype=TEXT)
        for start in range(0, len(rows), _CHUNK_ROWS):
            block = blocks.pop(0)
            whole[start : start + len(block), : block.shape[1]] = block
        return cls(whole, np.array(rows, dtype=np.int64), np.array(lengths, dtype=np.int64))
