"""What there is to say about a table's rows, gathered over any number of chunks."""

from typing import Any

from .spelling import fold, listed, text


class Remarks:
    """Sentences that each name some rows, in the order in which they were first made."""

    def __init__(self) -> None:
        self._said: dict[str, tuple[int, list[Any], str]] = {}

    def add(self, words: str, rows: Any = None, cells: Any = None) -> None:
        """Say `words` of the labels `rows` (n,), if there are any, and quote some `cells` (n,), a Series."""
        if rows is None:
            self._said[words] = 0, [], ""
        elif len(rows):
            count, first, quoted = self._said.get(words, (0, [], ""))
            quoted = quoted or ("" if cells is None else "; it has " + examples(cells))
            self._said[words] = count + len(rows), [*first, *rows[: 8 - len(first)].tolist()], quoted

    def lines(self) -> list[str]:
        return [
            f"{words} row{'s' * (count > 1)} {listed(rows)}{_more(count - len(rows))}{quoted}"
            if count
            else words
            for words, (count, rows, quoted) in self._said.items()
        ]


def _more(count: int) -> str:
    return f" and {count:,} more" * bool(count)


def examples(cells: Any, most: int = 5) -> str:
    """The first few cells of a Series with their rows."""
    return ", ".join(f"{text(cell)[:60]!r} in row {row}" for row, cell in cells.iloc[:most].items())


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def look_alikes(words: tuple[str, ...]) -> list[str]:
    """A remark on the first groups of words that are probably one word typed in several ways."""
    groups: dict[str, list[str]] = {}
    for word in words:
        groups.setdefault(fold(word).rstrip("."), []).append(word)
    return [f"{listed(it)} look alike but are kept apart" for it in groups.values() if len(it) > 1][:8]
