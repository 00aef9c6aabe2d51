"""What one problem's results and several problems' have in common: ranks, tests and tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernels.compile import Floats
from . import statistics

if TYPE_CHECKING:
    from pandas import DataFrame


class Standings(ABC):
    """Entrants are ranked within each block: a seed of one problem, or a problem by its median score."""

    @property
    @abstractmethod
    def ranking(self) -> list[str]:
        """The names, best first."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What must be known to read the table."""

    @abstractmethod
    def table(self) -> str:
        """What is printed, without the notes."""

    @abstractmethod
    def p_value(self, first: str, second: str) -> float:
        """Of a two-sided rank test that the two do equally well, not corrected."""

    @abstractmethod
    def blocks(self) -> dict[str, Floats]:
        """Each entrant's scores (blocks,), negated if higher ones are better."""

    @abstractmethod
    def _effects(self, first: str, second: str) -> tuple[float, float]:
        """A12, and the rank-biserial correlation."""

    @property
    def mean_ranks(self) -> dict[str, float]:
        """Best first, from 1."""
        blocks = self.blocks()
        ranks = statistics.mean_ranks(np.column_stack(list(blocks.values()))).tolist()
        return dict(sorted(zip(blocks, ranks, strict=True), key=lambda pair: pair[1]))

    def friedman(self) -> statistics.Test:
        """The `statistic` and `pvalue` of Friedman's test that all do equally well."""
        return statistics.friedman(np.column_stack(list(self.blocks().values())))

    def pairwise(self) -> DataFrame:
        """A row for each pair, the better one `first`: its `p`, `Holm p` and two effect sizes."""
        import pandas as pd

        rows = [(*pair, self.p_value(*pair), *self._effects(*pair)) for pair in combinations(self.ranking, 2)]
        frame = pd.DataFrame(rows, columns=["first", "second", "p", "A12", "rank-biserial"])
        frame.insert(3, "Holm p", statistics.holm(frame["p"].to_numpy(float)))
        return frame

    def cliques(self, level: float = 0.05) -> list[list[str]]:
        """The longest stretches of `mean_ranks` within which no corrected test tells two apart."""
        names, pairs = list(self.mean_ranks), self.pairwise()
        differing = pairs[pairs["Holm p"] <= level]
        apart = set(map(frozenset, zip(differing["first"], differing["second"], strict=True)))
        cliques, reached = [], 0
        for start in range(len(names)):
            end = start + 1
            while end < len(names) and not any({it, names[end]} in apart for it in names[start:end]):
                end += 1
            if end > max(reached, start + 1):
                cliques.append(names[start:end])
            reached = end
        return cliques

    def _against_best(self) -> dict[str, str]:
        """The best is known only afterwards, so the correction is for all pairs."""
        pairs, best = self.pairwise(), self.ranking[0]
        own = pairs[pairs["first"] == best]
        return {best: ""} | {name: f"{p:.3g}" for name, p in zip(own["second"], own["Holm p"], strict=True)}

    def __repr__(self) -> str:
        return "\n".join([self.table(), *self.notes])


def figure(value: Any, digits: int = 4) -> str:
    return "" if value != value else f"{value:.{digits}g}"
