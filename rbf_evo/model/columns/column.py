"""One column of a table: what kind it is, and how its cells become numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...choices import one_of
from ...kernels.compile import Floats
from ..arrays import Finite
from . import spelling
from .calendar import DAY, MONDAY, WEEK, YEAR, Clock, clock_of, local, shown_periods, zone_of
from .cells import distinct, kind_of, native, sample, stored_seconds, word_counts
from .remarks import Remarks, counted, examples, look_alikes
from .spelling import BLANKS, NO_VALUE, listed, text

if TYPE_CHECKING:
    from pandas import Series

KINDS = ("number", "flag", "date", "category")
#: A category with more levels has one input, with a learned value for each. In a table of up to the last
#: number of rows there are more flags: kriging cannot learn such values.
_MOST_FLAGS, _MOST_FLAGS_ON_FEW, _FEW_ROWS = 3, 8, 700
_MANY_LEVELS = 10
_EXPECTED = {"number": "numbers", "flag": "true or false", "date": "dates such as 2024-01-31"}
_CYCLES = {DAY: "time of day", WEEK: "weekday", YEAR: "season"}
#: What an input takes from its column, where it is not the test for one level.
VALUE, WAVE, WHOLE_DAYS, IS_MISSING = -1, -3, -4, -5
#: Version 1 marked gaps by the test for this code, which a cell of −2 also passes. Its models learned so.
OLD_MARK = -2
_level_finder = lru_cache(16)(spelling.level_finder)


class Input(NamedTuple):
    """One numeric input. A missing cell gives `fill`, and any other what `take` makes of its code.

    VALUE is the code itself, and IS_MISSING is 0. A level's place is whether the code equals it.
    With t = (local time − phase) mod period, WAVE is cos(2π t / period) and WHOLE_DAYS is ⌊t / 86400⌋.
    """

    take: int
    fill: Finite
    period: float = 0.0
    phase: Finite = 0.0

    def of(self, times: Floats) -> Floats:
        """An input with a period (n,), at local times (n,)."""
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

    def check(self) -> None:
        """Raise a ValueError unless its inputs are of the kinds that it can give."""
        forms = {(take, 0.0) for take in (IS_MISSING, OLD_MARK, VALUE, *range(len(self.levels)))}
        if one_of("kind", self.kind, KINDS) == "date":
            forms |= {(WAVE, DAY), (WHOLE_DAYS, WEEK), (WAVE, YEAR)}
        if any((it.take, it.period) not in forms for it in self.inputs):
            raise ValueError(f"the field 'inputs' does not suit a {self.kind} column")

    @classmethod
    def fit(cls, name: str, cells: Series) -> Column:
        cells = native(cells)
        column = cls(name, kind_of(cells))
        if column.kind == "category":
            counts = word_counts(cells)
            ordered = cells.dtype.name == "category" and cells.cat.ordered
            words = dict.fromkeys(map(text, cells.cat.categories)) if ordered else sorted(counts)
            # A text that one row has teaches nothing, and may be private.
            column = replace(column, levels=tuple(w for w in words if counts[w] > 1 and w not in BLANKS))
        elif column.kind == "date" and stored_seconds(sample(cells)) is None:
            column = replace(column, day_first=column.order(cells))
        codes = column.read(cells)[0]
        known = codes[~np.isnan(codes)]
        count, gaps = len(column.levels), len(codes) - len(known)
        coded = count > (_MOST_FLAGS_ON_FEW if len(codes) <= _FEW_ROWS else _MOST_FLAGS)
        marked = gaps >= max(5, len(codes) / 10) and len(known) > 0 and not coded
        if coded:
            # The rare levels share one value, and so have larger errors. The mark lets the intervals know.
            marked = count >= _MANY_LEVELS and gaps >= max(5, len(codes) / 50)
            inputs = [Input(VALUE, float(count))]
        elif column.kind == "category":
            fractions = np.bincount(known.astype(int), minlength=count) / max(len(known), 1)
            inputs = [Input(place, 0.0 if marked else float(fractions[place])) for place in range(count)]
            inputs = inputs[1:] if count == 2 and not marked else inputs
        else:
            inputs = [Input(VALUE, _median(known))]
        if column.kind == "date":
            if cells.dtype.kind == "M":
                clock = clock_of(cells.dt.tz)
            else:
                moments = (spelling.moment(word, column.day_first) for word in word_counts(sample(cells)))
                clock = clock_of(zone_of(list(filter(None, moments))))
            if cycles := _cycles(local(known, clock)):
                column, inputs = replace(column, clock=clock), inputs + cycles
        if marked or not inputs:
            inputs.append(Input(IS_MISSING, 1.0))
        return replace(column, inputs=tuple(inputs), gaps=gaps)

    @property
    def is_open(self) -> bool:
        """Whether it has many levels, and rows with none of them. A new level is then nothing unusual."""
        return len(self.levels) >= _MANY_LEVELS and self.gaps > 1

    @property
    def codes(self) -> list[int]:
        """For each input, how many whole numbers from 0 it takes if they only name something, else 0."""
        counts = {VALUE: len(self.levels) + 1 if self.kind == "category" else 0, WHOLE_DAYS: 7}
        found = [counts.get(it.take, 0) for it in self.inputs]
        return [*found[:-1], int(self.inputs[-1].fill) + 1] if self.has_levels else found

    @property
    def has_levels(self) -> bool:
        """Whether it is a number that comes again as its last input, to name a level below the `fill`."""
        return self.kind == "number" and len(self.inputs) > 1 and self.inputs[-1].take == VALUE

    def input_name(self, it: Input) -> str:
        if it.take >= 0:
            return f"{self.name}={self.levels[it.take]}"
        if self.has_levels and it is self.inputs[-1]:
            return f"{self.name} level"
        if it.take == WAVE:
            return f"{self.name} {_CYCLES[it.period]} {'sine' if it.phase else 'cosine'}"
        return self.name + {VALUE: "", WHOLE_DAYS: " weekday"}.get(it.take, " missing")

    def order(self, cells: Series) -> bool | None:
        """Whether dates such as 01/02/2024 start with the day: as these cells show, or as in training."""
        return spelling.is_day_first(list(word_counts(cells)), self.day_first)

    @cached_property
    def _places(self) -> dict[str, float]:
        return {level: place for place, level in enumerate(self.levels)}

    def code(self, cell: Any, day_first: bool | None = None) -> float:
        """The code of one cell that is not missing, or NaN. A category must be spelled as in training."""
        if self.kind == "category":
            return self._places.get(text(cell), math.nan)
        if self.kind == "date":
            return spelling.seconds(text(cell), day_first)
        if type(cell) in (float, int, bool):
            return float(cell)
        return (spelling.flag if self.kind == "flag" else spelling.number)(text(cell))

    def read(self, cells: Series, remarks: Remarks | None = None) -> tuple[Floats, NDArray[np.bool_]]:
        """The cells' codes (n,), NaN where there is none, and which of those cells were not blank.

        `remarks` are told of such stray cells, and of gaps if training had none.
        """
        cells = native(cells)
        codes = stored_seconds(cells) if self.kind == "date" else None
        if self.kind in ("number", "flag") and (stored := cells.dtype.kind) in "biufm":
            codes = (cells.dt.total_seconds() if stored == "m" else cells).to_numpy(float, na_value=np.nan)
        codes, strays = self._read_words(cells) if codes is None else (codes, np.zeros(len(cells), bool))
        if np.isfinite(codes).all():
            return codes, strays
        if (infinite := np.isinf(codes)).any():
            raise ValueError(f"infinity in row {cells.index[infinite.argmax()]}, column {self.name!r}")
        if remarks is not None:
            known = _EXPECTED.get(self.kind) or f"among its {len(self.levels):,} repeated categories"
            about = f"column {self.name!r} has cells that are not {known}, treated as missing in"
            remarks.add(about, cells.index[strays], cells[strays])
            if not self.gaps:
                gaps = cells.index[np.isnan(codes) & ~strays]
                remarks.add(f"column {self.name!r} has missing cells, filled in", gaps)
        return codes, strays

    def _read_words(self, cells: Series) -> tuple[Floats, NDArray[np.bool_]]:
        places, values = distinct(cells)
        day_first = self.order(cells) if self.kind == "date" else None
        codes = np.array([self.code(value, day_first) for value in values], dtype=float)
        blanks = BLANKS if self.kind == "category" else NO_VALUE
        unread = [it for it in np.flatnonzero(np.isnan(codes)) if text(values[it]).lower() not in blanks]
        words = [text(values[it]) for it in unread]
        if self.kind == "category" and words:
            codes[unread] = list(map(_level_finder(self.levels), words))
        strays = np.zeros(len(values), bool)
        strays[unread] = np.isnan(codes[unread])
        if self.kind == "date" and day_first is None:
            for place in (it for it, word in zip(unread, words, strict=True) if spelling.moment(word, True)):
                raise ValueError(
                    f"column {self.name!r} has dates that may start with the day or the month, "
                    f"{examples(cells[places == place], 1)}: write them like 2024-01-31"
                )
        codes, strays = codes[places], strays[places]
        if self.kind != "category" and strays.sum() > max(3, np.isfinite(codes).sum()):
            raise ValueError(
                f"column {self.name!r} must hold {_EXPECTED[self.kind]}, but has {examples(cells[strays], 2)}"
            )
        return codes, strays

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
        if self.has_levels:
            facts.append("a number, whose single values also have effects of their own")
        if self.gaps:
            fill = {"category": "", "date": " with the median"}.get(self.kind)
            fill = f" with the median, {self.inputs[0].fill:g}" if fill is None else fill
            mark = (
                ", and marked by an extra input"
                if {IS_MISSING, OLD_MARK} & {it.take for it in self.inputs}
                else ""
            )
            facts.append(f"{counted(self.gaps, 'missing cell')} filled{fill}{mark}")
        return [f"column {self.name!r}: {'; '.join(facts)}"] if facts else []


def _median(values: Floats) -> float:
    return float(np.partition(values, middle := (len(values) - 1) // 2)[middle]) if len(values) else 0.0


def _cycles(times: Floats) -> list[Input]:
    """Inputs for the cycles that local times (n,) show."""
    inputs, times = [], np.unique(times)
    periods, times = shown_periods(times), times[:10_000]
    for period in periods:
        if period == WEEK:
            weekday = Input(WHOLE_DAYS, 0.0, WEEK, MONDAY)
            inputs.append(weekday._replace(fill=_median(weekday.of(times))))
        else:
            inputs += [Input(WAVE, 0.0, period, phase) for phase in (period / 4, 0.0)]
    return [it for it in inputs if np.ptp(it.of(times)) > 0.1]
