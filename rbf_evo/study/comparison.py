"""Several configs over several seeds at one budget."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..api.evolve import evolve
from ..choices import number, whole_number
from ..evolution.budget import Budget
from ..evolution.result import table
from ..kernels.compile import Floats
from ..model.arrays import as_array, is_table
from ..runtime.randomness import stream
from ..runtime.workers import open_workers
from ..settings.config import Config
from ..supervised.setup import prepare

_USUAL_WORK = 2e10


class Run(NamedTuple):
    """One config on one seed. The curves have an entry per generation: the work and the seconds so
    far, and the lowest error that the search had then seen."""

    error: float
    units: int
    work: Floats
    seconds: Floats
    curve: Floats


@dataclass(frozen=True, repr=False)
class Comparison:
    """`runs` has a list for each config's name, in the order of `seeds`. Their errors are on rows
    that the searches never saw if `held_out`, and otherwise on the training rows."""

    runs: dict[str, list[Run]]
    seeds: list[int]
    held_out: bool

    def errors(self, name: str) -> Floats:
        """The chosen networks' errors (seeds,): RMSEs or misclassification rates."""
        return np.array([run.error for run in self.runs[name]])

    @property
    def ranking(self) -> list[str]:
        """The names, lowest median error first."""
        return sorted(self.runs, key=lambda name: np.median(self.errors(name)))

    def p_value(self, first: str, second: str) -> float:
        """Of a two-sided rank test that the two do equally well.

        Held-out errors are paired by their split, and get Wilcoxon's signed-rank test, which needs
        6 seeds to reach 0.05. Training errors get the Mann-Whitney test.
        """
        from scipy import stats

        a, b = self.errors(first), self.errors(second)
        if (a == b).all():
            return 1.0
        return float((stats.wilcoxon(a, b) if self.held_out else stats.mannwhitneyu(a, b)).pvalue)

    def curves(self, name: str, against: str = "work") -> tuple[Floats, Floats]:
        """100 points of "work" or "seconds", and the quartiles (3, 100) of the search's error at each."""
        runs = [(getattr(run, against), run.curve) for run in self.runs[name]]
        start = max(spent[0] for spent, _ in runs)
        points = np.linspace(start, max(spent[-1] for spent, _ in runs), 100)
        errors = [curve[np.searchsorted(spent, points, side="right") - 1] for spent, curve in runs]
        return points, np.quantile(errors, [0.25, 0.5, 0.75], axis=0)

    def __repr__(self) -> str:
        kind, best = "test" if self.held_out else "training", self.ranking[0]
        lines = [
            ["config", f"median {kind} error", "quartiles", "units", "Gflop", "seconds", "p against best"]
        ]
        for name in self.ranking:
            lower, median, upper = np.quantile(self.errors(name), [0.25, 0.5, 0.75])
            units, work, seconds = np.median(
                [(r.units, r.work[-1], r.seconds[-1]) for r in self.runs[name]], axis=0
            )
            figures = (
                f"{median:.4g}",
                f"{lower:.4g} to {upper:.4g}",
                f"{units:g}",
                f"{work / 1e9:.3g}",
                f"{seconds:.2f}",
            )
            lines.append([name, *figures, "" if name == best else f"{self.p_value(best, name):.2g}"])
        return table(lines)


def compare(
    X: Any,
    y: ArrayLike,
    configs: Mapping[str, Config],
    *,
    seeds: int | Iterable[int] = 8,
    work: float | None = None,
    generations: int | None = None,
    max_time: float | None = None,
    test_share: float = 0.2,
    workers: Any = None,
) -> Comparison:
    """Run each named config on X (n, d) and y (n,) or (n, m), once for each seed.

    Each run stops after the generation that uses up `work` (floating-point operations),
    `generations` or `max_time`. The default, 2e10 operations, is fair to configs whose generations
    differ in cost, and repeats to the bit. For each seed, all configs are tested on the same
    `test_share` of the rows; with 0 they are compared by training error. `workers` is as in
    `evolve`, and takes whole runs.
    """
    if (
        not isinstance(configs, Mapping)
        or not configs
        or not all(isinstance(name, str) and isinstance(config, Config) for name, config in configs.items())
    ):
        raise ValueError("configs must be a dict of at least one name, as text, and its Config")
    numbers = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 1))
    seeds = [whole_number("a seed", seed, 0) for seed in numbers]
    if not seeds:
        raise ValueError("seeds is empty")
    if work is None and generations is None and max_time is None:
        work = _USUAL_WORK
    Budget(generations, max_time)
    limits = {"generations": 10**9 if generations is None else generations, "max_time": max_time}
    # Bad input is refused before any run, and the task is settled while y still has its type.
    tasks = {name: prepare(X, y, config, 0).data.task for name, config in configs.items()}
    trial = _Trial(
        X if is_table(X) else as_array(X, "X"),
        as_array(y, "y"),
        {name: config.replace(task=tasks[name]) for name, config in configs.items()},
        limits,
        np.inf if work is None else number("work", work),
        number("test_share", test_share, 0.9),
        np.zeros(1),
    )
    with open_workers(workers, trial, lambda: trial.halt.fill(1)) as pool:
        runs = iter(pool.run(_run, [(name, seed) for name in configs for seed in seeds]))
    return Comparison({name: [next(runs) for _ in seeds] for name in configs}, seeds, test_share > 0)


class _Trial(NamedTuple):
    X: Any
    y: np.ndarray
    configs: dict[str, Config]
    limits: dict[str, Any]
    work: float
    test_share: float
    halt: Floats


def _run(trial: _Trial, name: str, seed: int) -> Run:
    X, y = trial.X, trial.y
    test = _test_rows(X, trial.test_share, seed)
    result = evolve(
        X[~test], y[~test], trial.configs[name], seed=seed, workers=1, progress=False, **trial.limits,
        callbacks=[lambda generation: generation.record["work"] >= trial.work or trial.halt[0]],
    )  # fmt: skip
    rows = test if test.any() else ~test
    predicted = result.best.predict(X[rows])
    if result.best.labels is None:
        error = np.sqrt(np.mean(np.square(predicted - y[rows].astype(float))))
    else:
        error = np.mean(predicted != y[rows].ravel())
    work, curve = map(np.array, result.logbook.select("work", "error"))
    return Run(float(error), result.best.n_units, work, np.array(result.seconds), curve)


def _test_rows(X: Any, share: float, seed: int) -> np.ndarray:
    """A mask (n,). Rows with the same inputs fall on the same side."""
    import pandas as pd

    kinds = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X), index=False))[0]
    count = kinds.max() + 1
    return (stream(seed, 0).permutation(count) < share * count)[kinds]
