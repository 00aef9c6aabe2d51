"""The results on several problems."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import comb
from typing import TYPE_CHECKING

import numpy as np

from ..choices import one_of
from ..evolution.result import table
from ..kernels.compile import Floats
from . import notes, statistics
from .comparison import Comparison
from .runs import Run
from .standings import Standings

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class Study(Standings):
    """`study[problem]` is that problem's `Comparison`.

    Ranks and tests are over the problems that all entrants ran on, each by its median score. If that is
    a single problem, they are over its seeds.
    """

    problems: dict[str, Comparison]

    def __getitem__(self, problem: str) -> Comparison:
        if problem not in self.problems:
            raise KeyError(f"there is no problem {problem!r}, only {', '.join(map(repr, self.problems))}")
        return self.problems[problem]

    def __iter__(self) -> Iterator[str]:
        return iter(self.problems)

    @property
    def runs(self) -> dict[str, dict[str, list[Run]]]:
        """By problem and name, in the order of the seeds."""
        return {problem: it.runs for problem, it in self.problems.items()}

    @property
    def ranking(self) -> list[str]:
        """The names, best mean rank first."""
        return list(self.mean_ranks)

    def blocks(self) -> dict[str, Floats]:
        parts = [it.blocks() for it in self._ranked.values()]
        if len(parts) == 1:
            return parts[0]
        return {name: np.array([np.median(part[name]) for part in parts]) for name in parts[0]}

    def p_value(self, first: str, second: str) -> float:
        """Of Wilcoxon's signed-rank test on the problems' relative differences, not corrected."""
        if self._lone:
            return self._lone.p_value(first, second)
        return statistics.p_value(*self._relative(first, second), paired=True)

    def to_frame(self) -> DataFrame:
        """A row for each run."""
        return self._stacked(Comparison.to_frame)

    def operator_frame(self) -> DataFrame:
        """A row for each crossover, mutation and refiner in each run."""
        return self._stacked(Comparison.operator_frame)

    def summary(self) -> DataFrame:
        """The median scores: a row for each problem, and a column for each name, best first."""
        medians = self.to_frame().groupby(["problem", "config"])["score"].median().unstack()
        return medians.loc[list(self.problems), self.ranking]

    def table(self) -> str:
        parts = [f"{problem}: {it.heading}\n{it.table()}" for problem, it in self.problems.items()]
        p_values, best = self._against_best(), self.ranking[0]
        lines = [["config", "mean rank", "A12 of best", "p against best"]]
        for name, rank in self.mean_ranks.items():
            effect = "" if name == best else f"{self._effects(best, name)[0]:.2f}"
            lines.append([name, f"{rank:.2f}", effect, p_values[name]])
        return "\n\n".join([*parts, table(lines)])

    @property
    def notes(self) -> list[str]:
        count, pairs = len(self._ranked), comb(len(self.ranking), 2)
        over = f"the seeds of {next(iter(self._ranked))!r}" if self._lone else f"{count} problems"
        lines = [f"Friedman's test over {over}: p = {self.friedman().pvalue:.3g}. Pairs are Holm-corrected."]
        lines = lines * bool(pairs) + (
            [] if self._lone else notes.on_power(count, "problem", 2 * pairs / 2**count)
        )
        if skipped := [repr(problem) for problem in self.problems if problem not in self._ranked]:
            lines.append(f"The ranks leave out {', '.join(skipped)}, where a baseline cannot run.")
        places: dict[str, list[str]] = {}
        for problem, comparison in self.problems.items():
            for note in comparison.cautions:
                places.setdefault(note, []).append(problem)
        return lines + [f"{', '.join(problems)}: {note}" for note, problems in places.items()]

    @property
    def _ranked(self) -> dict[str, Comparison]:
        most = max(len(it.runs) for it in self.problems.values())
        return {problem: it for problem, it in self.problems.items() if len(it.runs) == most}

    @property
    def _lone(self) -> Comparison | None:
        first, *others = self._ranked.values()
        return None if others else first

    def _relative(self, first: str, second: str) -> tuple[Floats, Floats]:
        blocks = self.blocks()
        return statistics.relative(*(blocks[one_of("config", name, blocks)] for name in (first, second)))

    def _effects(self, first: str, second: str) -> tuple[float, float]:
        if self._lone:
            return self._lone._effects(first, second)
        chance = np.mean([it._effects(first, second)[0] for it in self._ranked.values()])
        return float(chance), statistics.rank_biserial(*self._relative(first, second))

    def _stacked(self, frame_of: Callable[[Comparison], DataFrame]) -> DataFrame:
        import pandas as pd

        frames = {problem: frame_of(it) for problem, it in self.problems.items()}
        return pd.concat(frames, names=["problem"]).reset_index("problem").reset_index(drop=True)
