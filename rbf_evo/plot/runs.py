"""Pictures of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..choices import one_of
from .canvas import (
    axes,
    legend,
    palette,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..evolution.result import Result
    from ..study.comparison import Comparison

_UNITS = {"work": "floating-point operations", "seconds": "seconds", "evaluations": "evaluations"}


def convergence(
    result: Result | Comparison, *, against: str | None = None, objective: int = 0, ax: Axes | None = None
) -> Axes:
    """The lowest error so far against "generations", "work", "evaluations" or "seconds".

    For a fitness of your own, the lowest value of one `objective`. For a comparison, each config's
    median and quartiles, against any of the last three; by default what its budget counts.
    """
    from ..evolution.result import Result

    if hasattr(result, "problems"):
        raise TypeError("curves are drawn for one problem of a study: pass study[problem]")
    if not isinstance(result, Result):
        return _compared(axes(ax), result, one_of("axis", against or result.axis, _UNITS))
    units = _UNITS | {"generations": "generation"}
    against = one_of("axis", against or "generations", units)
    label, key = _objective_name(result, objective), f"best_{objective + 1}" if objective else "best"
    if not _has_own_fitness(result):
        validated = result.rows[0].validation_error is not None
        rows, remark = ("validation", "\n(optimised by the search)") if validated else ("training", "")
        label, key = f"{rows} {result.error_name}{remark}", "error"
    generations, work, values = result.logbook.select("gen", "work", key)
    evaluations = np.cumsum(result.logbook.select("nevals"))
    spending = {
        "generations": generations,
        "work": work,
        "evaluations": evaluations,
        "seconds": result.seconds,
    }
    ax, spent = axes(ax), spending[against]
    ax.plot(spent, values, drawstyle="steps-post", marker="o" if len(values) < 30 else "", markersize=4)
    _error_axis(ax, label, values)
    ax.locator_params("x", integer=against == "generations", min_n_ticks=1)
    ax.set_xlabel(units[against])
    return ax


def _compared(ax: Axes, comparison: Comparison, against: str) -> Axes:
    lines, lowest = [], []
    for name in comparison.searches:
        points, (lower, median, upper) = comparison.curves(name, against)
        lines += ax.plot(points, median, marker="o", markevery=[-1])
        ax.fill_between(points, lower, upper, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
        lowest += [lower.min(), upper.max()]
    legend(ax, lines, comparison.searches)
    what = "fitness" if comparison.terms.one_fitness else "error"
    _error_axis(ax, f"{what} that the search optimised\n(median and quartiles)", lowest)
    ax.set_xlabel(_UNITS[against])
    return ax


def front(result: Result, *, objectives: tuple[int, int] = (0, 1), ax: Axes | None = None) -> Axes:
    """The error or the fitness of the best network of each size, with the chosen one ringed.

    For a fitness with several objectives, the first of `objectives` against the second. Colour
    shows the next one, or the size if there is no other.
    """
    sizes = [network.n_units for network in result.front]
    if len(result.objective_names) > 1:
        return _trade_off(axes(ax), result, *objectives)
    curves: dict[str, list[Any]] = {"fitness": [row.fitness[0] for row in result.rows]}
    if not _has_own_fitness(result):
        curves = {"training": [row.training_error for row in result.rows]}
        if result.rows[0].validation_error is not None:
            curves["validation (optimised by the search)"] = [row.validation_error for row in result.rows]
    ax = axes(ax)
    for name, errors in curves.items():
        ax.plot(sizes, errors, marker="o", markersize=4, label=name)
    _ring(ax, sizes[-1:] * len(curves), [errors[-1] for errors in curves.values()])
    _error_axis(ax, "fitness" if _has_own_fitness(result) else result.error_name, list(curves.values()))
    ax.locator_params("x", integer=True, min_n_ticks=1)
    ax.set_xlabel("units")
    return ax


def _trade_off(ax: Axes, result: Result, up: int, across: int) -> Axes:
    names = [*result.objective_names, "units"]
    values = np.array([[*row.fitness, row.network.n_units] for row in result.rows]).T
    ax.set_xlabel(_objective_name(result, across))
    label, third = _objective_name(result, up), min(set(range(len(names))) - {up, across})
    ax.figure.colorbar(ax.scatter(values[across], values[up], c=values[third]), ax=ax, label=names[third])
    _ring(ax, values[across, -1:], values[up, -1:])
    _error_axis(ax, label, values[up])
    return ax


def operator_shares(result: Result, *, ax: Axes | None = None) -> Axes:
    """Each crossover's and mutation's share of the offspring, in each generation."""
    ax, names = axes(ax), list(result.shares[-1])
    if names:
        # Each generation is a band, so the last one needs its right edge.
        shares = [[100 * step.get(name, 0) for step in [*result.shares, result.shares[-1]]] for name in names]
        edges = np.arange(len(result.shares) + 1) - 0.5
        bands = ax.stackplot(edges, shares, step="post", colors=palette(len(names)).tolist())
        legend(ax, bands[::-1], names[::-1], loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xlabel="generation", ylabel="share of the offspring, %", ylim=(0, 100), xmargin=0)
    ax.locator_params("x", integer=True, min_n_ticks=1)
    return ax


def _has_own_fitness(result: Result) -> bool:
    return result.config.has_own_fitness or result.rows[0].training_error is None


def _objective_name(result: Result, place: int) -> str:
    names = result.objective_names
    if not 0 <= place < len(names):
        raise ValueError(f"there is no objective {place}: this run's are numbered from 0 to {len(names) - 1}")
    return names[place]


def _ring(ax: Axes, across: ArrayLike, up: ArrayLike) -> None:
    ax.plot(across, up, "o", markersize=11, fillstyle="none", color="black", label="chosen")
    ax.legend()


def _error_axis(ax: Axes, label: str, errors: ArrayLike) -> None:
    ax.set_ylabel(label)
    ax.grid(alpha=0.3)
    if 0 < 20 * np.min(errors) < np.max(errors):
        ax.set_yscale("log")
