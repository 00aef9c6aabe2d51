"""One column of a table: what kind it is, and how its cells become numbers."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.compile import Floats
from . import spelling
from .calendar import DAY, MONDAY, WEEK, YEAR, Clock, clock_of, local, shown_periods, zone_of
from .spelling import BLANKS, FLAGS, NO_VALUE, fold, listed

if TYPE_CHECKING:
    from pandas import Series

KINDS = ("number", "flag", "date", "category")
MOST_LEVELS = 32
MOST_ONE_HOT = 8
_CYCLES = {DAY: "time of day", WEEK: "weekday", YEAR: "season"}
#: What an input takes from its column, where it is not the test for one level.
VALUE, IS_MISSING, WAVE, WHOLE_DAYS = -1, -2, -3, -4


class Input(NamedTuple):
    """One numeric input. A missing cell gives `fill`, and any other what `take` makes of its code.

    VALUE is the code itself; IS_MISSING or a level's place is whether the code equals `take`.
    With t = (local time − phase) mod period, WAVE is cos(2π t / period) and WHOLE_DAYS is ⌊t / 86400⌋.
    """

    take: int
    fill: float
    period: float = 0.0
    phase: float = 0.0

    def of(self, codes: Floats, times: Floats) -> Floats:
        """The input (n,) for codes (n,) that are not missing, and the same codes as local times."""
        if not self.period:
            return codes if self.take == VALUE else codes == self.take
        elapsed = times - self.phase
        elapsed -= self.period * np.floor(elapsed / self.period)
        return np.cos(2 * np.pi / self.period * elapsed) if self.take == WAVE else np.floor(elapsed / DAY)


@dataclass(frozen=True)
class Column:
    """A cell is first read as one number, its code: itself, 0 or 1, seconds since 1970, or a level's place.

    `gaps` counts the training cells that had no code. `day_first` says how to read 01/02/2024.
    """

    name: str
    kind: str
    inputs: tuple[Input, ...] = ()
    levels: tuple[str, ...] = ()
    gaps: int = 0
    day_first: bool | None = None
    clock: Clock = ()

    @classmethod
    def fit(cls, name: str, cells: Series) -> Column:
        column = cls(name, kind_of(cells))
        if column.kind == "category":
            counts = word_counts(cells)
            ordered = cells.dtype.name == "category" and cells.cat.ordered
            words = dict.fromkeys(map(spelling.text, cells.cat.categories)) if ordered else sorted(counts)
            # A text that one row has teaches nothing, and may be private.
            column = replace(column, levels=tuple(w for w in words if counts[w] > 1 and w not in BLANKS))
        elif column.kind == "date" and cells.dtype.kind != "M":
            column = replace(column, day_first=spelling.is_day_first(list(word_counts(cells)), None))
        codes = column.read(cells)[0]
        known = codes[~np.isnan(codes)]
        count, gaps = len(column.levels), len(codes) - len(known)
        marked = gaps >= max(5, len(codes) / 10) and len(known) > 0 and count <= MOST_ONE_HOT
        if count > MOST_ONE_HOT:
            inputs = [Input(VALUE, float(count))]
        elif column.kind == "category":
            shares = np.bincount(known.astype(int), minlength=count) / max(len(known), 1)
            inputs = [Input(place, 0.0 if marked else float(shares[place])) for place in range(count)]
            inputs = inputs[1:] if count == 2 and not marked else inputs
        else:
            inputs = [Input(VALUE, _median(known))]
        if column.kind == "date":
            if cells.dtype.kind == "M":
                clock = clock_of(cells.dt.tz)
            else:
                moments = (spelling.moment(word, column.day_first) for word in word_counts(cells))
                clock = clock_of(zone_of(list(filter(None, moments))))
            if cycles := _cycles(local(known, clock)):
                column, inputs = replace(column, clock=clock), inputs + cycles
        if marked or not inputs:
            inputs.append(Input(IS_MISSING, 1.0))
        return replace(column, inputs=tuple(inputs), gaps=gaps)

    @property
    def codes(self) -> list[int]:
        """For each input, how many whole numbers from 0 it takes if they only name something, else 0."""
        counts = {VALUE: len(self.levels) + 1 if self.kind == "category" else 0, WHOLE_DAYS: 7}
        return [counts.get(it.take, 0) for it in self.inputs]

    def input_name(self, it: Input) -> str:
        if it.take >= 0:
            return f"{self.name}={self.levels[it.take]}"
        if it.take == WAVE:
            return f"{self.name} {_CYCLES[it.period]} {'sine' if it.phase else 'cosine'}"
        return self.name + {VALUE: "", IS_MISSING: " missing", WHOLE_DAYS: " weekday"}[it.take]

    def read(self, cells: Series) -> tuple[Floats, NDArray[np.bool_]]:
        """The cells' codes (n,), NaN where there is none, and which of those cells were not blank."""
        stored = cells.dtype.kind
        if self.kind == "date" and stored == "M":
            moments = (cells if cells.dt.tz is None else cells.dt.tz_convert(None)).to_numpy()
            codes = (moments.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        elif self.kind in ("number", "flag") and stored in "biufm":
            codes = (cells.dt.total_seconds() if stored == "m" else cells).to_numpy(float, na_value=np.nan)
        else:
            return self._read_words(cells)
        self._refuse_infinity(cells, codes)
        return codes, np.zeros(len(codes), bool)

    def _read_words(self, cells: Series) -> tuple[Floats, NDArray[np.bool_]]:
        places, words = _distinct_words(cells)
        read: Any = spelling.flag if self.kind == "flag" else spelling.number
        if self.kind == "category":
            read = spelling.level_finder(self.levels)
        elif self.kind == "date":
            day_first = spelling.is_day_first(words, self.day_first)
            read = partial(spelling.seconds, day_first=day_first)
        values = np.array([read(word) for word in words], dtype=float)
        blanks = BLANKS if self.kind == "category" else NO_VALUE
        codes = values[places]
        strays = (np.isnan(values) & [word.lower() not in blanks for word in words])[places]
        self._refuse_infinity(cells, codes)
        if self.kind == "date" and day_first is None:
            unclear = strays & np.array([not math.isnan(spelling.seconds(w, True)) for w in words])[places]
            if unclear.any():
                raise ValueError(
                    f"column {self.name!r} has dates that may start with the day or the month, "
                    f"{examples(cells, unclear, 1)}: write them like 2024-01-31"
                )
        if self.kind != "category" and strays.sum() > max(3, np.isfinite(codes).sum()):
            raise ValueError(
                f"column {self.name!r} must hold {self._expected}, but has {examples(cells, strays, 2)}"
            )
        return codes, strays

    def _refuse_infinity(self, cells: Series, codes: Floats) -> None:
        if (infinite := np.isinf(codes)).any():
            raise ValueError(f"infinity in row {cells.index[infinite.argmax()]}, column {self.name!r}")

    @property
    def _expected(self) -> str:
        return {"number": "numbers", "flag": "true or false", "date": "dates such as 2024-01-31"}[self.kind]

    def expand(self, codes: Floats, out: Floats) -> None:
        """Write this column's inputs (n, len(inputs)) for codes (n,)."""
        missing, times = np.isnan(codes), local(codes, self.clock)
        for place, it in enumerate(self.inputs):
            out[:, place] = np.where(missing, it.fill, it.of(codes, times))

    def complaints(self, cells: Series, codes: Floats, strays: NDArray[np.bool_]) -> list[str]:
        """A line about cells that could not be read, and one about gaps if training had none."""
        lines = []
        if strays.any():
            what = (
                f"has cells outside the {len(self.levels)} categories that the network knows"
                if self.kind == "category"
                else f"holds {self._expected}, but not everywhere"
            )
            lines.append(f"column {self.name!r} {what}; treated as missing: {examples(cells, strays)}")
        if not self.gaps and (empty := np.isnan(codes) & ~strays).any():
            lines.append(
                f"column {self.name!r} has missing cells, filled in {rows_named(cells.index[empty])}"
            )
        return lines

    def describe(self) -> list[str]:
        """What was decided about this column, unless it is plain numbers."""
        facts = []
        if self.kind == "category":
            facts.append(f"{counted(len(self.levels), 'category', 'categories')} ({listed(self.levels)})")
            facts += look_alikes(self.levels)
        elif self.kind == "date":
            order = {None: "", True: ", day first", False: ", month first"}[self.day_first]
            cycles = dict.fromkeys(_CYCLES[it.period] for it in self.inputs if it.period)
            facts.append(", ".join([f"dates{order}", "taken as time since 1970", *cycles]))
        elif self.kind == "flag":
            facts.append("true or false, taken as 1 or 0")
        if self.gaps:
            fill = {"category": "", "date": " with the median"}.get(self.kind)
            fill = f" with the median, {self.inputs[0].fill:g}" if fill is None else fill
            mark = ", and marked by an extra input" if self.inputs[-1].take == IS_MISSING else ""
            facts.append(f"{counted(self.gaps, 'missing cell')} filled{fill}{mark}")
        return [f"column {self.name!r}: {'; '.join(facts)}"] if facts else []


def _median(values: Floats) -> float:
    return float(np.quantile(values, 0.5, method="lower")) if len(values) else 0.0


def _cycles(times: Floats) -> list[Input]:
    """Inputs for the cycles that local times (n,) show."""
    inputs = []
    for period in shown_periods(times):
        if period == WEEK:
            weekday = Input(WHOLE_DAYS, 0.0, WEEK, MONDAY)
            inputs.append(weekday._replace(fill=_median(weekday.of(times, times))))
        else:
            inputs += [Input(WAVE, 0.0, period, phase) for phase in (period / 4, 0.0)]
    return [it for it in inputs if np.ptp(it.of(times, times)) > 0.1]


def kind_of(cells: Series) -> str:
    """Which of KINDS a column is. Text is a column of numbers or dates if only stray cells are not."""
    if cells.dtype.name == "category":
        return "category"
    if cells.dtype.kind in "biufmM":
        return {"b": "flag", "M": "date"}.get(cells.dtype.kind, "number")
    counts = {word: count for word, count in word_counts(cells).items() if word.lower() not in NO_VALUE}
    if counts and all(word.lower() in FLAGS for word in counts):
        return "flag"
    if len(counts) <= MOST_LEVELS and any(w.isdigit() and w[0] == "0" and len(w) > 1 for w in counts):
        return "category"  # Codes such as 007.
    total = sum(counts.values())
    numbers = [count for word, count in counts.items() if not math.isnan(spelling.number(word))]
    strays = total - sum(numbers)
    # With few distinct values, as in 1, 2, 3 and "more", a word is a level like the others.
    allowed = (total - 1) // 2 if len(numbers) > 12 else max(1, total // 20) if len(numbers) > 2 else 0
    if strays <= allowed:
        return "number"
    dates = sum(
        count
        for word, count in counts.items()
        if not (math.isnan(spelling.seconds(word, True)) and math.isnan(spelling.seconds(word, False)))
    )
    return "date" if 2 * dates > total else "category"


def word_counts(cells: Series) -> Counter[str]:
    """How often each cell's text occurs. A missing cell is the empty word."""
    places, words = _distinct_words(cells)
    counts: Counter[str] = Counter()
    for word, count in zip(words, np.bincount(places, minlength=len(words)).tolist(), strict=True):
        counts[word] += count
    return +counts


def _distinct_words(cells: Series) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's place (n,) in a list of words, so that each distinct cell is read once."""
    try:
        places, distinct = cells.factorize()
    except TypeError:
        raise ValueError(f"column {cells.name!r} has cells that hold several values, such as lists") from None
    return places + 1, ["", *map(spelling.text, distinct.tolist())]


def look_alikes(words: tuple[str, ...]) -> list[str]:
    """A remark on each group of words that are probably one word typed in several ways."""
    groups: dict[str, list[str]] = {}
    for word in words:
        groups.setdefault(fold(word).rstrip("."), []).append(word)
    return [f"{listed(group)} look alike but are kept apart" for group in groups.values() if len(group) > 1]


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def rows_named(rows: Any) -> str:
    """Row labels (an array or an Index) for a message."""
    return f"row{'s' * (len(rows) > 1)} {listed(rows.tolist())}"


def examples(cells: Series, chosen: NDArray[np.bool_], most: int = 5) -> str:
    """The first few chosen cells with their rows, for a message."""
    some = cells[chosen]
    shown = ", ".join(f"{spelling.text(cell)[:60]!r} in row {row}" for row, cell in some.iloc[:most].items())
    return shown + (f" and {len(some) - most:,} more" if len(some) > most else "")
