"""A table's cells in the types that pandas has for them, and the kind of column that they make."""

from __future__ import annotations

import math
import re
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.compile import Floats
from .spelling import FLAGS, NO_VALUE, moment, number, text

if TYPE_CHECKING:
    from pandas import DataFrame, Series

#: Up to this many distinct cells such as 007 or 8:30 are names, and no measurements.
MOST_CODES = 32
CODE = re.compile(r"0\d+|\d+:\d\d")


def as_pandas(table: Any) -> DataFrame:
    """A table of any library, or an array of dates, with the types that it declares."""
    import pandas as pd
    import pyarrow as pa

    if isinstance(table, pd.DataFrame | np.ndarray):
        return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    if hasattr(table, "__arrow_c_stream__"):
        table = pa.table(table)
        # Older versions of Arrow cannot hand pandas the unsigned codes of polars' categories.
        fields = [
            it.with_type(pa.dictionary("int64", it.type.value_type, it.type.ordered))
            if pa.types.is_dictionary(it.type)
            else it
            for it in table.schema
        ]
        return table.cast(pa.schema(fields, table.schema.metadata)).to_pandas(date_as_object=False)
    return pd.DataFrame({name: np.asarray(table[name]) for name in table.columns})


def native(cells: Series) -> Series:
    """Periods as their starts, and Arrow's dates, categories and the like as pandas' own."""
    import pyarrow as pa

    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in column {cells.name!r}")
    if hasattr(cells.dtype, "pyarrow_dtype") and cells.dtype.kind != "U":
        return as_pandas(pa.table({"": pa.array(cells)}))[""].set_axis(cells.index).rename(cells.name)
    return cells.dt.start_time if cells.dtype.name.startswith("period") else cells


def stored_seconds(cells: Series) -> Floats | None:
    """Seconds since 1970 (n,), if the cells are typed dates, or ISO text all with or all without zones."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if cells.dtype.kind == "M":
        moments = (cells if cells.dt.tz is None else cells.dt.tz_convert(None)).to_numpy()
        return (moments.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    for zone in (None, "UTC"):
        with suppress(pa.ArrowException):
            words, stamp = pa.array(cells, pa.large_string()), pa.timestamp("us", zone)
            words = pc.if_else(pc.is_in(words, pa.array(["", "?", "NA"])), pa.scalar(None, words.type), words)
            words[:100].cast(stamp)  # A cast that fails is slow.
            return words.cast(stamp).cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    return None


def kind_of(cells: Series) -> str:
    """Which kind a column is. Text is a column of numbers or dates if only stray cells are not."""
    if cells.dtype.name == "category":
        return "category"
    if cells.dtype.kind in "biufmM":
        return {"b": "flag", "M": "date"}.get(cells.dtype.kind, "number")
    counts = word_counts(sample(cells))
    plainly_text = (
        sum(n for it, n in counts.items() if it[:1].isalpha() and it.lower() not in NO_VALUE | {*FLAGS}) > 800
    )
    if len(counts) < 200 and not plainly_text:  # A sample may miss the few words that decide.
        counts = word_counts(cells)
    counts = Counter({word: count for word, count in counts.items() if word.lower() not in NO_VALUE})
    if counts and all(word.lower() in FLAGS for word in counts):
        return "flag"
    if len(counts) <= MOST_CODES and any(map(CODE.fullmatch, counts)):
        return "category"
    total = counts.total()
    numbers = [count for word, count in counts.items() if not math.isnan(number(word))]
    # With few distinct values, as in 1, 2, 3 and "more", a word is a level like the others.
    allowed = (total - 1) // 2 if len(numbers) > 12 else max(1, total // 20) if len(numbers) > 2 else 0
    if total - sum(numbers) <= allowed:
        return "number"
    dates = sum(count for word, count in counts.items() if moment(word, True) or moment(word, False))
    return "date" if 2 * dates > total else "category"


def sample_slices(count: int) -> list[slice]:
    """Of so many rows, at most 1,000 from all over."""
    return (
        [slice(None)] if count <= 1000 else [slice(k * count // 10, k * count // 10 + 100) for k in range(10)]
    )


def sample(cells: Series) -> Series:
    import pandas as pd

    return cells if len(cells) <= 1000 else pd.concat([cells.iloc[it] for it in sample_slices(len(cells))])


def word_counts(cells: Series) -> Counter[str]:
    """How often each cell's text occurs. A missing cell is the empty word."""
    places, values = distinct(cells)
    counts: Counter[str] = Counter()
    for value, count in zip(values, np.bincount(places, minlength=len(values)).tolist(), strict=True):
        counts[text(value)] += count
    return +counts


def distinct(cells: Series) -> tuple[NDArray[np.intp], list[Any]]:
    """Each cell's place (n,) in a list of values, so that each is read once. Missing cells get 0."""
    if cells.dtype.name == "category" and len(cells) >= len(cells.cat.categories):
        return cells.array.codes + np.intp(1), ["", *cells.cat.categories.tolist()]
    try:
        places, values = cells.array.factorize()
    except (TypeError, NotImplementedError):
        raise ValueError(f"column {cells.name!r} has cells that hold several values, such as lists") from None
    return places + 1, ["", *values.tolist()]
