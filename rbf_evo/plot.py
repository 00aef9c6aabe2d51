"""Pictures of runs and networks. Each function draws on `ax`, or on a new pyplot figure, and returns it."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .evolution.result import Result
    from .kernels.compile import Floats
    from .model.network import RBFNetwork
    from .study.comparison import Comparison

_MOST_POINTS, _MOST_BARS, _MOST_NAMED_CLASSES, _LONGEST_NAME = 3000, 20, 20, 32
_PIXELS = 240
_LONGEST_AXIS = 30  # In scaled space, where the rows lie within about 3. An ignored input has no end.


def new_figure(width: float = 6, height: float = 4.2) -> Figure:
    """A figure to save, in inches. It opens no window and does not touch pyplot or its backend."""
    return _matplotlib("figure").Figure((width, height), layout="constrained")


def convergence(result: Result | Comparison, *, against: str | None = None, ax: Axes | None = None) -> Axes:
    """The lowest error so far against "generations", "work" or "seconds".

    For a comparison, each config's median and quartiles, against "work" or "seconds".
    """
    from .choices import one_of
    from .study.comparison import Comparison

    ax = _axes(ax)
    units = {"work": "floating-point operations", "seconds": "seconds"}
    if isinstance(result, Comparison):
        against, lines, lowest = one_of("axis", against or "work", units), [], []
        for name in result.runs:
            points, (lower, median, upper) = result.curves(name, against)
            lines += ax.plot(points, median, marker="o", markevery=[-1])
            ax.fill_between(points, lower, upper, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
            lowest += [lower.min(), upper.max()]
        _legend(ax, lines, list(result.runs))
        _error_axis(ax, "error that the search optimised\n(median and quartiles)", lowest)
    else:
        units["generations"] = "generation"
        against = one_of("axis", against or "generations", units)
        generations, work, errors = result.logbook.select("gen", "work", "error")
        spent = {"generations": generations, "work": work, "seconds": result.seconds}[against]
        ax.plot(spent, errors, drawstyle="steps-post", marker="o" if len(errors) < 30 else "", markersize=4)
        validated = result.rows[0].validation_error is not None
        rows, remark = ("validation", "\n(optimised by the search)") if validated else ("training", "")
        _error_axis(ax, f"{rows} {result.error_name}{remark}", errors)
        ax.locator_params("x", integer=against == "generations", min_n_ticks=1)
    ax.set_xlabel(units[against])
    return ax


def front(result: Result, *, ax: Axes | None = None) -> Axes:
    """The error of the best network of each size, with the chosen one ringed."""
    ax = _axes(ax)
    sizes = [network.n_units for network in result.front]
    curves: dict[str, list[Any]] = {"training": [row.training_error for row in result.rows]}
    if result.rows[0].validation_error is not None:
        curves["validation (optimised by the search)"] = [row.validation_error for row in result.rows]
    for name, errors in curves.items():
        ax.plot(sizes, errors, marker="o", markersize=4, label=name)
    last = [errors[-1] for errors in curves.values()]
    ax.plot(sizes[-1:] * len(last), last, "o", markersize=11, fillstyle="none", color="black", label="chosen")
    _error_axis(ax, result.error_name, list(curves.values()))
    ax.locator_params("x", integer=True, min_n_ticks=1)
    ax.set_xlabel("units")
    ax.legend()
    return ax


def surface(
    network: RBFNetwork, X: Any, y: ArrayLike | None = None, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """A two-input network's answers around the rows X (n, 2), which y (n,) or (n, m) colours.

    Each unit is drawn as its centre, and the curve at one width from it.
    """
    from .model.target import probabilities

    if network.n_inputs != 2:
        raise ValueError(f"a surface needs a network with 2 inputs, and this one has {network.n_inputs}")
    ax, rows = _axes(ax), np.asarray(network.numeric(X), float)
    margin = 0.08 * np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1)
    low, high = rows.min(axis=0) - margin, rows.max(axis=0) + margin
    grid = np.meshgrid(*np.linspace(low, high, _PIXELS).T)
    outputs = network.outputs(np.stack(grid, axis=-1).reshape(-1, 2))
    place: Any = {"extent": (low[0], high[0], low[1], high[1]), "origin": "lower", "aspect": "auto"}
    some = _some(len(rows))
    dots: Any = {
        "s": 16,
        "edgecolors": "white",
        "linewidths": 0.5,
        "zorder": 3,
        "rasterized": len(rows) > 500,
    }
    if network.labels is None:
        values = network.target.decode(outputs).reshape(_PIXELS, _PIXELS, -1)[..., output]
        image = ax.imshow(values, **place)
        ax.figure.colorbar(image, ax=ax).set_label(_target_name(network, output), parse_math=False)
        colours = "black" if y is None else image.to_rgba(_column(y, output)[some])
        ax.scatter(rows[some, 0], rows[some, 1], c=colours, **dots)
    else:
        count = len(network.labels)
        palette = _palette(count)
        mixed = probabilities(outputs) @ palette
        ax.imshow(
            (0.6 + 0.4 * mixed).clip(0, 1).reshape(_PIXELS, _PIXELS, 3), interpolation="bilinear", **place
        )
        classes = _classes(network, network.predict(X) if y is None else y)[some]
        handles = [ax.scatter(*rows[some][classes == k].T, color=palette[k], **dots) for k in range(count)]
        if count <= _MOST_NAMED_CLASSES:
            _legend(ax, handles, network.labels.tolist(), loc="upper left", bbox_to_anchor=(1, 1))
    for curve in _ellipses(network):
        ax.plot(*curve.T, color="black", linewidth=0.7, alpha=0.6)
    ax.scatter(*network.scaling.raw(network.centers).T, marker="+", color="black", linewidths=0.9, zorder=4)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    across, up = map(_short, network.columns.input_names if network.columns else ("input 0", "input 1"))
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up, parse_math=False)
    return ax


def predictions(
    network: RBFNetwork, X: Any, y: ArrayLike, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Predicted against actual values, for rows X (n, d) and one output of y (n,) or (n, m)."""
    if network.labels is not None:
        raise ValueError("predictions is for regression: draw a classifier with confusion")
    ax, name = _axes(ax), _target_name(network, output)
    actual, predicted = _column(y, output), _column(network.predict(X), output)
    some = _some(len(actual))
    ax.scatter(actual[some], predicted[some], s=12, alpha=0.6, linewidths=0, rasterized=len(actual) > 500)
    ends = [actual.min(), actual.max()]
    ax.plot(ends, ends, color="black", linewidth=0.8)
    ax.set_xlabel(f"actual {name}", parse_math=False)
    ax.set_ylabel(f"predicted {name}", parse_math=False)
    return ax


def confusion(network: RBFNetwork, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """How many of the rows X (n, d) of each class y (n,) get each prediction. Colour is the class's share."""
    if network.labels is None:
        raise ValueError("confusion is for classifiers: draw a regression with predictions")
    ax, count = _axes(ax), len(network.labels)
    counts = np.zeros((count, count), int)
    np.add.at(counts, (_classes(network, y), _classes(network, network.predict(X))), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if count <= _MOST_NAMED_CLASSES:
        names = [_short(label) for label in network.labels.tolist()]
        slant: Any = {"rotation": 40, "ha": "right"} if count * max(map(len, names)) > 40 else {}
        ax.set_xticks(range(count), names, parse_math=False, **slant)
        ax.set_yticks(range(count), names, parse_math=False)
        for row, column in np.argwhere(counts):
            colour, size = "white" if shares[row, column] > 0.55 else "black", min(10, 110 / count)
            ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=size)
    ax.set(xlabel="predicted class", ylabel="actual class")
    return ax


def influence(network: RBFNetwork, X: Any, *, ax: Axes | None = None) -> Axes:
    """The inputs with the largest shares of `network.influence` on the rows X (n, d)."""
    ax, shares = _axes(ax), network.influence(X)
    shown = list(shares)[:_MOST_BARS]
    ax.barh(range(len(shown)), [100 * shares[name] for name in shown])
    names = [f"input {name}" if isinstance(name, int) else _short(name) for name in shown]
    ax.set_yticks(range(len(shown)), names, parse_math=False)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel(
        "share of the influence, %" + f" (top {len(shown)} of {len(shares)})" * (len(shown) < len(shares))
    )
    return ax


def operator_shares(result: Result, *, ax: Axes | None = None) -> Axes:
    """Each crossover's and mutation's share of the offspring, in each generation."""
    ax, names = _axes(ax), list(result.shares[-1])
    if names:
        # Each generation is a band, so the last one needs its right edge.
        shares = [[100 * step.get(name, 0) for step in [*result.shares, result.shares[-1]]] for name in names]
        edges = np.arange(len(result.shares) + 1) - 0.5
        bands = ax.stackplot(edges, shares, step="post", colors=_palette(len(names)).tolist())
        _legend(ax, bands[::-1], names[::-1], loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xlabel="generation", ylabel="share of the offspring, %", ylim=(0, 100), xmargin=0)
    ax.locator_params("x", integer=True, min_n_ticks=1)
    return ax


def _matplotlib(module: str) -> Any:
    try:
        return import_module(f"matplotlib.{module}")
    except ImportError as error:
        raise ImportError('pictures need matplotlib, in the plot extra: pip install ".[plot]"') from error


def _axes(ax: Axes | None) -> Axes:
    return _matplotlib("pyplot").subplots(layout="constrained")[1] if ax is None else ax


def _ellipses(network: RBFNetwork) -> list[Floats]:
    """For each unit, the raw points (200, 2) where ‖C (z − c)‖ = b."""
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    # On a copy, since reading `norms` changes how a network stores them.
    _, stretches, directions = np.linalg.svd(network.with_arrays().norms / network.widths[:, None, None])
    radii = 1 / stretches.clip(1 / _LONGEST_AXIS)
    return [
        network.scaling.raw(curve)
        for curve in network.centers[:, None] + (circle * radii[:, None]) @ directions
    ]


def _error_axis(ax: Axes, label: str, errors: ArrayLike) -> None:
    ax.set_ylabel(label)
    ax.grid(alpha=0.3)
    if 0 < 20 * np.min(errors) < np.max(errors):
        ax.set_yscale("log")


def _legend(ax: Axes, handles: Sequence[Any], names: Sequence[Any], **place: Any) -> None:
    # Matplotlib hides a label that starts with _, and reads $...$ as a formula.
    legend = ax.legend(handles, ["name"] * len(names), fontsize="small", **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_short(name), parse_math=False)


def _short(name: Any) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def _target_name(network: RBFNetwork, output: int) -> str:
    return _short(network.target.names[output]) if network.target.names else "value"


def _column(values: ArrayLike, place: int) -> Floats:
    array = np.asarray(values, float)
    return array.reshape(len(array), -1)[:, place]


def _classes(network: RBFNetwork, labels: ArrayLike) -> np.ndarray:
    """Each label's place (n,) among the network's."""
    places = {label: place for place, label in enumerate(np.asarray(network.labels).tolist())}
    try:
        return np.array([places[label] for label in np.ravel(labels).tolist()])
    except KeyError as error:
        raise ValueError(f"y has the label {error}, which the network does not know") from None


def _palette(count: int) -> Floats:
    """Colours (count, 3)."""
    colormaps = _matplotlib("cm")
    colours = colormaps.tab10(np.arange(count)) if count <= 10 else colormaps.turbo(np.linspace(0, 1, count))
    return colours[:, :3]


def _some(count: int) -> np.ndarray:
    """The places of as many rows as a picture can show."""
    return np.random.default_rng(0).permutation(count)[:_MOST_POINTS]
