"""What one name or cell says. The Python export copies this file, so it uses only the standard library."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

BLANKS = {"", "?"}
#: These mean "missing" only among numbers and dates. As a category, NA may be North America.
NO_VALUE = BLANKS | {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "<null>", "none", "-", "--", "."}
FLAGS = {"false": 0.0, "true": 1.0}
DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<!\.)\d\d)(?!\S)(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_NAMED_MONTH = re.compile(r"(\d\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3,9} \d\d?,? )(\d{4}|\d\d)(?!\S)(.*)")
_CLOCK = re.compile(r"[ T]+(\d\d?)(:\d\d\S*?) ?([AP]M)?", re.IGNORECASE)
_TIME = re.compile(r"(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def text(cell: Any) -> str:
    """A cell or a name without padding, and with one spelling of each accent and whole number."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell)).strip().strip("\0")


def fold(word: str) -> str:
    """What is left of a word when case, spacing and the width of letters do not count."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split())


def number(word: str) -> float:
    """The number that a word spells, the seconds of a time such as 8:30:00, or NaN."""
    try:
        return math.nan if "_" in word else float(word.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        found = _TIME.fullmatch(word)
        return 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3] or 0) if found else math.nan


def flag(word: str) -> float:
    """1 for true, 0 for false, the number that a word spells, or NaN."""
    return FLAGS.get(word.lower(), number(word))


def moment(word: str, day_first: bool | None) -> datetime | None:
    """The date and time that a word spells, if any."""
    if found := _YEAR_FIRST.fullmatch(word):
        year, month, day, clock = found.groups()
    elif found := DAY_AND_MONTH.fullmatch(word):
        month, _, day, year, clock = found.groups()
        if day_first is None and day != month:
            return None
        if day_first:
            day, month = month, day
    elif found := _NAMED_MONTH.fullmatch(word):
        start, year, clock = found.groups()
        day, name = sorted(re.findall(r"\w+", start.lower()), key=len)
        month = str(_MONTHS.index(name[:3]) + 1 if name[:3] in _MONTHS else 0)
    else:
        return None
    if len(year) == 2:
        year = ("19" if int(year) > 68 else "20") + year
    if found := _CLOCK.fullmatch(clock):
        hour, rest, half = found.groups()
        clock = f"T{int(hour) % 12 + 12 * (half.upper() == 'PM') if half else hour:0>2}{rest}"
    with suppress(ValueError):
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{clock.replace(' UTC', 'Z')}")
    return None


def seconds(word: str, day_first: bool | None) -> float:
    """A date as seconds since 1970, or NaN. One with no time zone counts as UTC."""
    found = moment(word, day_first)
    return found.replace(tzinfo=found.tzinfo or UTC).timestamp() if found else math.nan


def is_day_first(words: Sequence[str], otherwise: bool | None) -> bool | None:
    """Whether dates such as 01/02/2024 start with the day, as most of those that can tell say."""
    votes = 0
    for found in filter(None, map(DAY_AND_MONTH.fullmatch, words)):
        votes += (int(found[1]) > 12 or found[2] == ".") - (int(found[3]) > 12)
    return votes > 0 if votes else otherwise


def level_finder(levels: Sequence[str]) -> Callable[[str], float]:
    """A function from a word to its place among the levels, or NaN.

    Case and a number's spelling count only where two levels differ in nothing else, since
    whatever read the table may have turned 007 into 7.
    """

    def key(word: str) -> str | float:
        value = number(word)
        return value if abs(value) < 2**53 else fold(word)

    exact = {level: place for place, level in enumerate(levels)}
    counts = Counter(map(key, levels))
    loose = {key(level): place for level, place in exact.items() if counts[key(level)] == 1}
    return lambda word: exact.get(word, loose.get(key(word), math.nan))


def find_columns(wanted: Sequence[str], labels: Sequence[Any], others: Sequence[str] = ()) -> list[int]:
    """The place of each wanted name among a table's labels. `others` are known to name other columns."""

    def key(name: str) -> str:
        return fold(name).lstrip("# ") or fold(name)  # A header may be written as a comment.

    names = [text(label) for label in labels]
    rivals = Counter(map(key, {*wanted, *others}))
    alike: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        alike.setdefault(key(name), []).append(place)
    places, missing = [], []
    for name in wanted:
        near = alike.get(key(name), [])
        found = [place for place in near if names[place] == name]
        if not found and rivals[key(name)] == 1:
            found = near
        if len(found) > 1:
            raise ValueError(f"the table has {len(found)} columns named {name!r}: rename or remove one")
        places += found
        missing += [] if found else [name]
    if missing:
        raise ValueError(f"the table has no column {listed(missing)}; its columns are {listed(names, 20)}")
    return places


def listed(values: Sequence[Any], most: int = 8) -> str:
    """The first few values, for a message."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(repr, values[:most])) + rest
