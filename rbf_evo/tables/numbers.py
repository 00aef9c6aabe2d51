"""Numbers as people write them: with decimal commas, grouped digits or an accountant's minus."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.columns.cells import MOST_CODES
from ..model.columns.spelling import NO_VALUE, number

_OTHER = {".": ",", ",": "."}
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_STYLES = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+)([{mark}]\d*)?(?<=[\d.])([eE][-+]?\d+)?"
    )
    for mark, other in _OTHER.items()
}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．－＋", "0123456789.-+")
_NEGATIVE = re.compile(r"\(([\d.,\s]+)\)|([\d.,\s]+)-|\N{MINUS SIGN}(.+)")
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# Fortran writes 1.5D+02, and drops the letter before an exponent of three digits. But 3D2 is a code.
_FORTRAN = r"^([-+]?\d*\.\d*)(?:[dDqQ]([-+]?\d+)|([-+]\d\d\d))$|^([-+]?\d+)[dD]([-+]\d+)$"
#: A number or a date, in any style.
FIGURE = re.compile(r"[-+−(.,$€£]*\d([-+\d\s.,:/'eETZ)%]|[dD](?=[-+]))*|[-+]?inf")
#: A number with a currency or a unit beside it.
AMOUNT = re.compile(r"[-+]?[$€£¥] ?[-+]?\d[\d.,\s]*|[-+]?\d[\d.,\s]*[^\d\s.,][^\d]{0,11}[23]?")


def respelled(word: str, mark: str) -> str | None:
    """The word as Python spells that number, if it is one where `mark` is the decimal mark."""
    word = word.translate(_FULL_WIDTH)
    if negative := _NEGATIVE.fullmatch(word):
        word = "-" + "".join(filter(None, negative.groups()))
    if not _STYLES[mark].fullmatch(word):
        return None
    return re.sub(f"[{_OTHER[mark]}{_SPACES}]", "", word).replace(",", ".")


def decimal_mark(words: Collection[str]) -> str | None:
    """The decimal mark of these words, if some can be read with it alone and none only with the other."""
    commas = [word for word in words if "," in word or word.count(".") > 1]
    marks = [
        mark
        for mark, telling in ((".", words), (",", commas))
        if any(respelled(word, mark) and not respelled(word, _OTHER[mark]) for word in telling)
    ]
    return marks[0] if len(marks) == 1 else None


def is_measured(words: Collection[str]) -> bool:
    """Whether a column's first cells are so clearly measurements that their spelling cannot matter."""
    words = set(map(str.strip, words)) - {"", "?", "NA"}
    return (
        len(words) > MOST_CODES and all(map(re.compile(_PLAIN).match, words)) and decimal_mark(words) == "."
    )


def value(word: str, mark: str | None) -> float | None:
    """The number that a word spells, or NaN. None for the likes of 1,234 if `mark` is unknown."""
    if word[0].isalpha():
        return number(word)
    point, comma = respelled(word, "."), respelled(word, ",")
    if point and comma and point != comma and not mark and "." not in word:
        return None
    return number((comma or point if mark == "," else point or comma) or word)


def floats(cells: Any) -> np.ndarray | None:
    """Arrow text (n,) as floats, if all of it is plain numbers or null."""
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.float64())  # A cast that fails is slow.
        return cells.cast(pa.float64()).to_numpy()
    return None


def simple_floats(cells: Any, mark: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Trimmed Arrow text (n,) as floats wherever that is quick, and which cells (n,) are left to `value`."""
    cells = pc.if_else(
        pc.is_in(pc.ascii_lower(cells), pa.array(NO_VALUE)), pa.scalar(None, pa.string()), cells
    )
    if mark == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    if (values := floats(cells)) is not None:
        return values, np.zeros(len(cells), bool)
    cells = pc.replace_substring_regex(cells, _FORTRAN, r"\1\4e\2\3\5")
    plain = pc.match_substring_regex(cells, _PLAIN)
    values = pc.if_else(plain, cells, pa.scalar(None, pa.string())).cast(pa.float64())
    return values.to_numpy().copy(), ~plain.fill_null(True).to_numpy()
