"""The results on one problem."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import comb, nan
from typing import TYPE_CHECKING, Any

import numpy as np

from ..choices import one_of
from ..evolution.result import table
from ..kernels.compile import Floats
from . import notes, statistics
from .limits import Limits
from .runs import Run
from .standings import Standings, figure

if TYPE_CHECKING:
    from pandas import DataFrame

AXES = ("work", "seconds", "evaluations")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Standings):
    """`runs` has a list for each name, in the order of `seeds`. Each run had the same `budget`."""

    runs: dict[str, list[Run]]
    seeds: list[int]
    budget: Limits
    terms: notes.Terms

    @property
    def held_out(self) -> bool:
        """Whether the scores are on cases that the searches never saw."""
        return self.terms.held_out

    @property
    def measure(self) -> str:
        """What `scores` are."""
        name = self.terms.measure.name
        return f"IGD+ of {name}" if self._by_fronts else name

    def errors(self, name: str) -> Floats:
        """The chosen networks' errors (seeds,): RMSEs, misclassification rates or an Objective's costs."""
        return np.array([run.error for run in self.runs[one_of("config", name, self.runs)]])

    def scores(self, name: str) -> Floats:
        """What is ranked (seeds,): the metric, or else the fitness that all share, or else the error."""
        return self._scores[one_of("config", name, self.runs)].copy()

    def blocks(self) -> dict[str, Floats]:
        return {name: self.terms.measure.sign * scores for name, scores in self._scores.items()}

    @property
    def ranking(self) -> list[str]:
        """The names, best median score first."""
        blocks = self.blocks()
        return sorted(blocks, key=lambda name: np.median(blocks[name]))

    def p_value(self, first: str, second: str) -> float:
        """Of a two-sided rank test that the two do equally well, not corrected.

        Scores on test rows are paired by their split, and get Wilcoxon's signed-rank test, which needs
        6 seeds to reach 0.05. Others get the Mann-Whitney test.
        """
        return statistics.p_value(self.scores(first), self.scores(second), self.terms.paired)

    def curves(self, name: str, against: str = "work") -> tuple[Floats, Floats]:
        """100 points of "work", "seconds" or "evaluations", and the quartiles (3, 100) there of the search's
        lowest error or, if all configs share a fitness of your own, its first objective."""
        one_of("axis", against, AXES)
        if one_of("config", name, self.runs) not in self.searches:
            raise ValueError(f"{name!r} is a baseline, which has no curves")
        runs = [
            (getattr(run, against), run.fitness_curve if self.terms.one_fitness else run.curve)
            for run in self.runs[name]
        ]
        start = max(spent[0] for spent, _ in runs)
        points = np.linspace(start, max(spent[-1] for spent, _ in runs), 100)
        values = [curve[np.searchsorted(spent, points, side="right") - 1] for spent, curve in runs]
        return points, np.quantile(values, [0.25, 0.5, 0.75], axis=0)

    @property
    def axis(self) -> str:
        """That of `AXES` which the budget counts, or "work"."""
        return "evaluations" if self.budget.evaluations else "seconds" if self.budget.max_time else "work"

    @property
    def searches(self) -> list[str]:
        """The names that are not baselines."""
        return [name for name, runs in self.runs.items() if runs[0].network is not None]

    def to_frame(self) -> DataFrame:
        """A row for each run. `fitness` is the front's lowest value of each objective of your own."""
        import pandas as pd

        count = max(run.front.shape[-1] for runs in self.runs.values() for run in runs)
        objectives = ["fitness"] if count == 1 else [f"fitness {number + 1}" for number in range(count)]
        rows = []
        for name, runs in self.runs.items():
            for seed, run, score in zip(self.seeds, runs, self._scores[name], strict=True):
                lowest = [*(run.front.min(axis=0) if run.front.size else ()), *[nan] * count]
                row = {"config": name, "seed": seed, "score": score, "error": run.error}
                row |= dict(zip(objectives, lowest, strict=False)) | _spending(run)
                rows.append(row | {"seconds": run.duration})
        return pd.DataFrame(rows)

    def operator_frame(self) -> DataFrame:
        """A row for each crossover, mutation and refiner in each run, as in `result.operators`."""
        import pandas as pd

        rows = [
            (name, seed, *report)
            for name, runs in self.runs.items()
            for seed, run in zip(self.seeds, runs, strict=True)
            for report in run.operators
        ]
        columns = ["config", "seed", "stage", "operator", "uses", "successes", "gain", "work"]
        return pd.DataFrame(rows, columns=columns)

    def summary(self) -> DataFrame:
        """A row for each name, best first: the quartiles of its scores, and the medians of the rest."""
        runs = self.to_frame().drop(columns="seed").groupby("config")
        frame = runs.median().loc[self.ranking]
        for place, (column, level) in enumerate((("lower quartile", 0.25), ("upper quartile", 0.75)), 1):
            frame.insert(place, column, runs["score"].quantile(level))
        return frame

    def table(self) -> str:
        frame, p_values, source = self.summary(), self._against_best(), self.terms.measure.source
        objectives = [column for column in frame if column.startswith("fitness")]
        beside = (
            {}
            if source == "fitness" and not self._by_fronts
            else dict(zip(objectives[:4], objectives, strict=False))
        )
        if frame.get("fitness", frame["score"]).equals(frame["error"]):  # A cost is both.
            beside.pop("fitness", None)
        if self.terms.measure.name != self.terms.error_name:
            beside["error"] = self.terms.error_name
        lines = [["config", f"median {self.measure}", "quartiles", *beside.values(), "units", "generations"]]
        lines[0] += ["evaluations", "fewest uses", "Gflop", "seconds", "p against best"]
        for name, row in frame.iterrows():
            quartiles = f"{figure(row['lower quartile'])} to {figure(row['upper quartile'])}"
            counts = [
                row["units"],
                row["generations"],
                row["evaluations"],
                min(self.uses(name).values(), default=nan),
            ]
            figures = [figure(row["score"]), quartiles, *(figure(row[column]) for column in beside)]
            figures += [
                *(figure(it, 9) for it in counts),
                figure(row["work"] / 1e9, 3),
                f"{row['seconds']:.2f}",
            ]
            lines.append([name, *figures, p_values[name]])
        return table(lines)

    def uses(self, name: str) -> dict[str, float]:
        """How often each crossover, mutation and refiner ran, as the median of the runs."""
        runs = self.runs[one_of("config", name, self.runs)]
        by_operator = zip(*(run.operators for run in runs), strict=True)
        return {reports[0].name: float(np.median([it.uses for it in reports])) for reports in by_operator}

    @property
    def cautions(self) -> list[str]:
        """The notes on what could make the comparison unfair."""
        idle = [note for name, runs in self.runs.items() for note in notes.on_uses(name, runs)]
        return [*idle, *notes.on_work(self.terms, self.budget, self.runs), *self.terms.notes]

    @property
    def heading(self) -> str:
        budget = f", each with {self.budget}" if self.searches else ""
        direction = " Higher is better." * self.terms.measure.higher_is_better
        return f"{len(self.seeds)} seed{'s' * (len(self.seeds) > 1)}{budget}.{direction}"

    @property
    def notes(self) -> list[str]:
        count, pairs = len(self.seeds), comb(len(self.runs), 2)
        test = "Wilcoxon's signed-rank test" if self.terms.paired else "the Mann-Whitney test"
        lines = [
            self.heading + f" The p-values are of {test}{', Holm-corrected' * (pairs > 1)}." * bool(pairs)
        ]
        lines += notes.on_power(
            count, "seed", 2 * pairs / (2**count if self.terms.paired else comb(2 * count, count))
        )
        for name in self.ranking:
            uses = ", ".join(f"{label} {count:g}" for label, count in self.uses(name).items())
            lines += [f"Median uses in {name!r}: {uses}."] * bool(uses)
        return lines + self.cautions

    def _effects(self, first: str, second: str) -> tuple[float, float]:
        a, b = (self.blocks()[name] for name in (first, second))
        chance = statistics.a12(a, b)
        return chance, statistics.rank_biserial(a, b) if self.terms.paired else 2 * chance - 1

    @property
    def _by_fronts(self) -> bool:
        several = any(run.front.shape[-1] > 1 for runs in self.runs.values() for run in runs)
        return several and self.terms.measure.source == "fitness"

    @cached_property
    def _scores(self) -> dict[str, Floats]:
        every, source = [run for runs in self.runs.values() for run in runs], self.terms.measure.source
        values: Any
        if self._by_fronts:
            count = max(run.front.shape[1] for run in every)  # A lone NaN may stand for a whole tuple.
            values = statistics.front_distances([it.front + np.zeros(count) for it in every])
        else:
            values = [it.front[-1, 0] if source == "fitness" else getattr(it, source) for it in every]
        return dict(zip(self.runs, np.reshape(values, (len(self.runs), -1)), strict=True))


def _spending(run: Run) -> dict[str, Any]:
    if run.network is None:
        return dict.fromkeys(["units", "generations", "evaluations", "work"], nan)
    counts = {"units": run.units, "generations": run.generations, "evaluations": int(run.evaluations[-1])}
    return counts | {"work": run.work[-1]}
