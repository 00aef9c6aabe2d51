"""How a network answers as one input varies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..choices import suggestion
from .canvas import (
    axes,
    legend,
    matplotlib,
    palette,
    short,
    some_rows,
    target_name,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..kernels.compile import Floats
    from ..model.network import RBFNetwork

_STEPS, _MOST_LEVELS, _MOST_CURVES = 120, 12, 6


def response(
    network: RBFNetwork,
    X: Any,
    name: str | int,
    *,
    output: int = 0,
    coverage: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """The answers over the values that one column has in the rows X, with the others at typical values.

    `name` is as in `network.influence`. A regression shows one output, with its interval if the
    network has one. A classifier shows the probabilities that change most, or the rarer of two.
    """
    from ..kernels.losses import probabilities

    given = np.asarray(network.numeric(X), float)
    rows, steps, levels = _sweep(network, given, name)
    ax, style = axes(ax), "-" if levels is None else "o"
    if network.labels is None:
        ax.plot(steps, network.target.values(network.outputs(rows))[:, output], style)
        if network.valid_uncertainty:
            low, high = (end[:, output] for end in network.interval(rows, coverage))
            if levels is None:
                ax.fill_between(steps, low, high, alpha=0.2, linewidth=0)
            else:
                ax.vlines(steps, low, high, alpha=0.2, linewidth=10)
        ax.set_ylabel(target_name(network, output), parse_math=False)
    else:
        chances = probabilities(network.outputs(rows))
        changing = np.argsort(-np.ptp(chances, axis=0), kind="stable")[:_MOST_CURVES]
        rarest = probabilities(network.outputs(given[some_rows(len(given))])).mean(axis=0).argmin()
        shown = [rarest] if chances.shape[1] == 2 else sorted(changing)
        hues = palette(chances.shape[1])
        lines = [ax.plot(steps, chances[:, place], style, color=hues[place])[0] for place in shown]
        legend(ax, lines, network.labels[shown].tolist())
        ax.set_ylabel("probability")
        ax.set_ylim(0, 1.08 * chances[:, shown].max() or 1)
    if levels is not None:
        slant: Any = {"rotation": 40, "ha": "right"} if sum(len(it) + 2 for it in levels) > 40 else {}
        ax.set_xticks(steps, [short(level) for level in levels], parse_math=False, **slant)
        ax.set_xlim(-0.5, len(levels) - 0.5)
    elif steps.dtype.kind == "M":
        dates = matplotlib("dates")
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
    else:
        ax.locator_params("x", nbins=4)
    ax.set_xlabel(f"input {name}" if network.columns is None else short(name), parse_math=False)
    ax.grid(alpha=0.3)
    return ax


def _sweep(network: RBFNetwork, rows: Floats, name: str | int) -> tuple[Floats, np.ndarray, list[str] | None]:
    """Numeric rows (t, d) that differ in one column, their places (t,) on the axis, and any names."""
    from ..model.columns import Columns
    from ..model.columns.column import VALUE

    owners: list[Any] = list(range(rows.shape[1])) if network.columns is None else network.columns.owners
    if name not in owners:
        known = [*dict.fromkeys(map(str, owners))]
        raise ValueError(f"there is no input {name!r}: {suggestion(name, known)}")
    sources = {column.name: column for column in network.columns.sources} if network.columns else {}
    places = {owner: np.flatnonzero([it == owner for it in owners]) for owner in [name, *sources]}
    typical = np.quantile(rows, 0.5, axis=0, method="lower")
    for column in sources.values():
        if column.kind == "category":  # The commonest level.
            kinds, counts = np.unique(rows[:, places[column.name]], axis=0, return_counts=True)
            typical[places[column.name]] = kinds[counts.argmax()]

    source, cells = sources.get(str(name)), rows[:, places[name]]
    if source and source.kind == "category":
        options = Columns((source,)).expand(np.arange(len(source.levels), dtype=float)[None])
        counts = np.array([(cells == option).all(axis=1).sum() for option in options])
        shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
        swept = np.tile(typical, (len(shown), 1))
        swept[:, places[name]] = options[shown]
        return swept, np.arange(len(shown)), [source.levels[level] for level in shown]

    # A date's cycles stay at their typical values, so its curve is the trend.
    first = [it.take for it in source.inputs].index(VALUE) if source else 0
    values = np.unique(cells[:, first])
    low, high = np.quantile(cells[:, first], [0.002, 0.998])
    steps = values if len(values) <= 2 else np.linspace(low, high, _STEPS)
    swept = np.tile(typical, (len(steps), 1))
    swept[:, places[name][first]] = steps
    if source and source.kind == "date":
        return swept, steps.astype("M8[s]"), None
    if len(values) <= 2:
        return swept, np.arange(len(steps)), [f"{value:g}" for value in steps]
    return swept, steps, None
