"""Numbers as people write them: with decimal commas, grouped digits or an accountant's minus."""

import re
from collections.abc import Iterable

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


def decimal_mark(words: Iterable[str]) -> str | None:
    """The decimal mark of these words, if some can be read with it alone and none only with the other."""
    marks = set()
    for word in words:
        if "." in word or "," in word:
            possible = [mark for mark in _OTHER if respelled(word, mark)]
            marks.update(possible if len(possible) == 1 else [])
    return marks.pop() if len(marks) == 1 else None


def plain(word: str, mark: str | None) -> str | None:
    """A number respelled, and any other word as it is. None for the likes of 1,234 if `mark` is unknown."""
    point, comma = respelled(word, "."), respelled(word, ",")
    if point and comma and point != comma:
        return comma if mark == "," else point if mark == "." or "." in word else None
    return point or comma or word
