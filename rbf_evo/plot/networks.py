"""Pictures of a network on rows that the caller gives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .canvas import (
    MOST_NAMED_CLASSES,
    axes,
    confusion_of,
    legend,
    palette,
    predicted_against_actual,
    short,
    some_rows,
    target_name,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..kernels.compile import Floats
    from ..model.network import RBFNetwork

_MOST_BARS, _PIXELS = 20, 240
_LONGEST_AXIS = 30  # In scaled space, where the rows lie within about 3. An ignored input has no end.


def surface(
    network: RBFNetwork, X: Any, y: ArrayLike | None = None, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """A two-input network's answers around the rows X (n, 2), which y (n,) or (n, m) colours.

    Each unit is drawn as its centre, and the curve at one width from it.
    """
    from ..kernels.losses import probabilities

    if network.n_inputs != 2:
        raise ValueError(f"a surface needs a network with 2 inputs, and this one has {network.n_inputs}")
    ax, rows = axes(ax), np.asarray(network.numeric(X), float)
    margin = 0.08 * np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1)
    low, high = rows.min(axis=0) - margin, rows.max(axis=0) + margin
    grid = np.meshgrid(*np.linspace(low, high, _PIXELS).T)
    outputs = network.outputs(np.stack(grid, axis=-1).reshape(-1, 2))
    place: Any = {"extent": (low[0], high[0], low[1], high[1]), "origin": "lower", "aspect": "auto"}
    some = some_rows(len(rows))
    marks: Any = {
        "s": 16,
        "edgecolors": "white",
        "linewidths": 0.5,
        "zorder": 3,
        "rasterized": len(rows) > 500,
    }
    if network.labels is None:
        values = network.target.decode(outputs).reshape(_PIXELS, _PIXELS, -1)[..., output]
        image = ax.imshow(values, **place)
        ax.figure.colorbar(image, ax=ax).set_label(target_name(network, output), parse_math=False)
        colours = "black" if y is None else image.to_rgba(_column(y, output)[some])
        ax.scatter(rows[some, 0], rows[some, 1], c=colours, **marks)
    else:
        count = len(network.labels)
        hues = palette(count)
        mixed = probabilities(outputs) @ hues
        ax.imshow(
            (0.6 + 0.4 * mixed).clip(0, 1).reshape(_PIXELS, _PIXELS, 3), interpolation="bilinear", **place
        )
        classes = _classes(network, network.predict(X) if y is None else y)[some]
        handles = [ax.scatter(*rows[some][classes == k].T, color=hues[k], **marks) for k in range(count)]
        if count <= MOST_NAMED_CLASSES:
            legend(ax, handles, network.labels.tolist(), loc="upper left", bbox_to_anchor=(1, 1))
    for curve in _ellipses(network):
        ax.plot(*curve.T, color="black", linewidth=0.7, alpha=0.6)
    ax.scatter(*network.scaling.raw(network.centers).T, marker="+", color="black", linewidths=0.9, zorder=4)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    across, up = map(short, network.columns.input_names if network.columns else ("input 0", "input 1"))
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up, parse_math=False)
    return ax


def predictions(
    network: RBFNetwork, X: Any, y: ArrayLike, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Predicted against actual values, for rows X (n, d) and one output of y (n,) or (n, m)."""
    if network.labels is not None:
        raise ValueError("predictions is for regression: draw a classifier with confusion")
    actual, predicted = _column(y, output), _column(network.predict(X), output)
    return predicted_against_actual(axes(ax), actual, predicted, target_name(network, output))


def confusion(network: RBFNetwork, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """How many of the rows X (n, d) of each class y (n,) get each prediction. Colour is the class's share."""
    if network.labels is None:
        raise ValueError("confusion is for classifiers: draw a regression with predictions")
    actual, predicted = _classes(network, y), _classes(network, network.predict(X))
    return confusion_of(axes(ax), actual, predicted, network.labels.tolist())


def influence(network: RBFNetwork, X: Any, *, ax: Axes | None = None) -> Axes:
    """The inputs with the largest shares of `network.influence` on the rows X (n, d)."""
    ax, influence = axes(ax), network.influence(X)
    shown = list(influence)[:_MOST_BARS]
    ax.barh(range(len(shown)), [100 * influence[name] for name in shown])
    names = [f"input {name}" if isinstance(name, int) else short(name) for name in shown]
    ax.set_yticks(range(len(shown)), names, parse_math=False)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel(
        "share of the influence, %"
        + f" (top {len(shown)} of {len(influence)})" * (len(shown) < len(influence))
    )
    return ax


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
